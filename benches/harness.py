"""Timers, races between them, and the check that contenders give the same values."""

import os
import platform
import re
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from peers import entry_type, is_nested

ROOT = Path(__file__).parent.parent
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
RELEASE, ENGINES = TARGET / "release", TARGET / "engines"
WORKLOADS = ["lineitem", "events", "sparse", "logs", "sales"]
OURS = "lazysimple"
REPEATS = 3
# We flush our files and the peers do not, so all write to memory.
IN_MEMORY = "/dev/shm"

Timer = Callable[[], float]


def rust(*arguments: object, program: Path = RELEASE / "lazysimple-benches") -> str:
    command = [str(program), *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def in_rust(*arguments: object) -> Timer:
    return lambda: float(rust(*arguments, "--repeats", REPEATS))


def in_python(job: Callable[[], object], output: Path | None = None, repeats: int = REPEATS) -> Timer:
    def once() -> float:
        if output:
            output.unlink(missing_ok=True)
        start = time.perf_counter()
        result = job()
        seconds = time.perf_counter() - start
        del result
        return seconds

    return lambda: min(once() for _ in range(repeats))


def command(*arguments: object, build: Path = RELEASE) -> None:
    quiet = subprocess.DEVNULL
    subprocess.run([build / "lazysimple", *map(str, arguments)], check=True, stdout=quiet, stderr=quiet)


def race(timers: dict[str, Timer], size: int, rounds: int) -> dict[str, float]:
    """MB a second. Contenders take turns, so that a busy moment hurts none alone."""
    times = [{name: timer() for name, timer in timers.items()} for _ in range(rounds)]
    return {name: size / 1e6 / min(seconds[name] for seconds in times) for name in timers}


def leaves(array: pa.Array, kind: pa.DataType) -> Iterator[pa.Array]:
    """The lengths and values in a column, whichever layout an engine gave it."""
    if pa.types.is_struct(kind):
        for child, field in zip(array.flatten(), kind, strict=True):
            yield from leaves(child, field.type)
    elif is_nested(kind):
        if pa.types.is_map(array.type):
            array = pa.ListArray.from_arrays(array.offsets, array.values)
        yield pc.list_value_length(array).cast(pa.int64())
        yield from leaves(array.flatten(), entry_type(kind) if pa.types.is_map(kind) else kind.value_type)
    else:
        yield array.cast(kind)


def in_order(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Whole rows, sorted by the columns that are not nested, or else by a hash."""
    keys = {field.name: table[at].cast(field.type) for at, field in enumerate(schema) if not is_nested(field.type)}
    if not keys:
        lists = (column.cast(field.type) for column, field in zip(table.columns, schema, strict=True))
        keys = {"hash": pl.DataFrame(pa.table(list(lists), names=schema.names)).hash_rows().to_arrow()}
    order = pc.sort_indices(pa.table(keys), [(name, "ascending") for name in keys])
    views = {pa.string_view(): pa.large_string()}
    plain = pa.schema(field.with_type(views.get(field.type, field.type)) for field in table.schema)
    return table.cast(plain).take(order)


def first_difference(theirs: pa.Table, ours: pa.Table) -> str | None:
    for column, expected, field in zip(theirs.columns, ours.columns, ours.schema, strict=True):
        pairs = zip(
            leaves(column.combine_chunks(), field.type), leaves(expected.combine_chunks(), field.type), strict=True
        )
        if not all(left.equals(right) for left, right in pairs):
            return str(field.name)
    return None


def check_equal(name: str, theirs: pa.Table, ours: pa.Table) -> None:
    """A peer may reorder whole rows to go faster."""
    if first_difference(theirs, ours) is None:
        return
    if column := first_difference(in_order(theirs, ours.schema), in_order(ours, ours.schema)):
        raise ValueError(f"{name} and {OURS} disagree on {column}")


def processor() -> str:
    about = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    name = re.search(r"cpu family\s*: (\d+)\nmodel\s*: (\d+)\nmodel name\s*: (.*)", about)
    return f"{name[3]} (family {name[1]}, model {name[2]})" if name else platform.machine()
