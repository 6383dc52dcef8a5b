"""Thrift records against Apache's accelerated Python decoder, and text under an evolved schema against plain."""

import random
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import lazysimple
from apache_thrift import Person, Tweet, decode, encode
from harness import OURS, ROOT, command, in_python, race

IDL = ROOT / "testdata/tweets.thrift"
# Reordered, renamed, widened, and with a field added at each depth.
EVOLVED = """
struct Person {3: list<string> topics; 4: i32 age; 1: string handle; 2: binary full_name}
struct Tweet {4: required Person author; 2: required i64 id; 1: required string text; 3: i64 timestamp;
              6: string language; 5: i64 response_to_tweet_id}
"""


def results(folder: Path, rounds: int) -> Iterator[tuple[str, float, dict[str, float]]]:
    rng, path, schema = random.Random(1), folder / "records", f"{IDL}#Tweet"
    words = [rng.randbytes(rng.randint(2, 5)).hex() for _ in range(5000)]

    def text(most: int) -> str:
        return " ".join(rng.choices(words, k=rng.randint(1, most)))

    people = [Person(text(1), text(3), text(5).split()) for _ in range(5000)]
    tweets = [
        Tweet(text(20), 10**18 + n, 1_700_000_000_000 + n, rng.choice(people), rng.choice([None, 10**18 + n // 2]))
        for n in range(400_000)
    ]
    count, last = len(tweets), tweets[-1]
    encoded = {protocol: encode(tweets, protocol) for protocol in ("compact", "binary")}
    del tweets
    for protocol, data in encoded.items():
        path.write_bytes(data)
        ours = partial(lazysimple.read_table, path, schema, format="thrift", protocol=protocol)  # type: ignore[arg-type]
        if (len(table := ours()), table["text"][-1].as_py()) != (count, last.text):
            sys.exit(f"Apache Thrift and {OURS} disagree")
        timers = {OURS: in_python(ours), "Apache Thrift": in_python(partial(decode, data, Tweet, protocol))}
        yield f"Thrift records to Arrow, {protocol}", 5, race(timers, len(data), rounds)

    lines = folder / "tweets.txt"
    command("convert", path, lines, "--from=thrift", "--schema", schema)
    lines.write_bytes(lines.read_bytes() * 5)
    (folder / "evolved.thrift").write_text(EVOLVED)
    timers = {
        OURS: in_python(partial(lazysimple.read_table, lines, f"{folder}/evolved.thrift#Tweet", written_with=schema)),
        "our plain case": in_python(partial(lazysimple.read_table, lines, schema)),
    }
    yield "text under an evolved schema", 0.9, race(timers, lines.stat().st_size, rounds)
