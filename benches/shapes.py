"""Tables of many shapes, each far from the four workloads in one respect."""

import base64
import gzip
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

RNG = random.Random(7)
WORDS = ["".join(RNG.choices("abcdefghijklmnopqrstuvwxyz", k=RNG.randint(2, 11))) for _ in range(20_000)]
# No row repeats in a raced file, nor within a row group of a larger one.
BLOCK_BYTES = 100_000_000


@dataclass
class Shape:
    columns: str
    row: Callable[[], list[str]]
    properties: dict[str, str] = field(default_factory=dict)
    has_peers: bool = True
    mode: str = "strict"
    select: list[str] | None = None
    line_end: str = "\n"
    ending: str = "txt"

    def delimiter(self) -> str:
        return self.properties.get("field.delim", "\x01")

    def write(self, path: Path, size: int) -> int:
        """Writes about `size` bytes of text by repeating a block of rows if need be, and gives the true count."""
        RNG.seed(1)
        block = bytearray()
        while len(block) < min(size, BLOCK_BYTES):
            line = self.delimiter().join(self.row()) + self.line_end
            block += line.encode(self.properties.get("serialization.encoding", "utf-8"))
        stored, repeats = gzip.compress(block, 6) if self.ending == "gz" else block, max(1, round(size / len(block)))
        with path.open("wb") as file:
            file.writelines([stored] * repeats)
        return len(block) * repeats


def of(kind: str, count: int, cell: Callable[[], object], **more: object) -> Shape:
    columns = ", ".join(f"c{index} {kind}" for index in range(count))
    return Shape(columns, lambda: [str(cell()) for _ in range(count)], **more)  # type: ignore[arg-type]


def words(most: int, between: str = " ") -> str:
    return between.join(RNG.choices(WORDS, k=RNG.randint(1, most)))


def moment() -> datetime:
    return datetime(1990, 1, 1) + timedelta(seconds=RNG.randrange(10**9), microseconds=RNG.randrange(10**6))


def timestamp() -> str:
    return moment().isoformat(" ", "microseconds")[: RNG.choice([19, 21, 23, 26])]


def order() -> list[str]:
    price = f"{RNG.randrange(10**6) / 100:.2f}"
    return [str(RNG.randrange(10**9)), str(moment().date()), words(2), price, words(6), str(RNG.randrange(100))]


def nested(level: int) -> str:
    return (
        str(RNG.randrange(1000))
        if level == 8
        else chr(level + 1).join(nested(level + 1) for _ in range(RNG.randint(1, 2)))
    )


def union() -> str:
    return RNG.choice([f"0\x02{RNG.randrange(10**6)}", f"1\x02{words(2)}", f"2\x02{RNG.randrange(10**4) / 8}"])


def cjk() -> str:
    return "".join(chr(RNG.randrange(0x4E00, 0x9FA0)) for _ in range(RNG.randint(2, 30)))


def decimal() -> str:
    return f"{RNG.choice(['', '-'])}{RNG.randrange(10**27, 10**28)}.{RNG.randrange(10**10):010}"


ORDERS = "id bigint, day date, name string, price decimal(9,2), note string, quantity int"
PLAIN = "plain orders"
SHAPES = {
    PLAIN: Shape(ORDERS, order),
    "17-digit doubles": of("double", 8, lambda: RNG.uniform(-1000, 1000)),
    "doubles with exponents": of(
        "double", 8, lambda: f"{RNG.uniform(1, 9)}E{RNG.choice([-1, 1]) * RNG.randint(8, 99)}"
    ),
    "negative and 19-digit integers": of("bigint", 8, lambda: RNG.randrange(-(2**63), 2**63) >> RNG.choice([0, 0, 40])),
    "38-digit decimals": of("decimal(38,10)", 4, decimal),
    "timestamps of mixed precision": of("timestamp", 4, timestamp),
    "timestamp.formats": of(
        "timestamp",
        4,
        lambda: moment().strftime("%d/%m/%Y %H:%M:%S"),
        properties={"timestamp.formats": "dd/MM/yyyy HH:mm:ss"},
        has_peers=False,
    ),
    "one column": of("int", 1, lambda: RNG.randrange(10**6)),
    "2,000 columns": of("int", 2000, lambda: RNG.randrange(10**6)),
    "2 columns of 200": of("bigint", 200, lambda: RNG.randrange(10**9), select=["c7", "c150"]),
    "1 MB strings": Shape("id int, text string", lambda: ["1", " ".join(RNG.choices(WORDS, k=133_000))]),
    "arrays of 10,000": of("array<int>", 1, lambda: "\x02".join(str(RNG.randrange(10**6)) for _ in range(10_000))),
    "maps of 1,000 keys": of(
        "map<string,string>", 1, lambda: "\x02".join(f"k{key}\x03{words(1)}" for key in range(1000))
    ),
    "7 levels": of("array<" * 7 + "int" + ">" * 7, 2, lambda: nested(1)),
    "unions": of("uniontype<int,string,double>", 4, union, has_peers=False),
    "base64": of("binary", 3, lambda: base64.b64encode(RNG.randbytes(RNG.randint(8, 100))).decode(), has_peers=False),
    "CHAR and VARCHAR": Shape(
        "a char(12), b varchar(40), c char(2), d varchar(12)",
        lambda: [words(1).ljust(12), words(3), "US", cjk()[:12]],
        has_peers=False,
    ),
    "CJK": of("string", 4, cjk),
    "Latin-1": of(
        "string",
        4,
        lambda: words(5).replace("e", "é"),
        properties={"serialization.encoding": "latin1"},
        has_peers=False,
    ),
    "many escapes": of(
        "string", 4, lambda: words(6, "\\,"), properties={"field.delim": ",", "escape.delim": "\\"}, has_peers=False
    ),
    "commas": Shape(ORDERS, order, {"field.delim": ","}),
    "a delimiter of two bytes": Shape(
        ORDERS, order, {"serialization.lib": "MultiDelimitSerDe", "field.delim": "||"}, has_peers=False
    ),
    "CRLF": Shape(ORDERS, order, line_end="\r\n"),
    "ragged rows": Shape(ORDERS, lambda: order()[: RNG.choice([6] * 9 + [4])], mode="hive", has_peers=False),
    "gzip": Shape(ORDERS, order, ending="gz"),
}
