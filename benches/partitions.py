"""Times second runs over many partitions, their memory, and what flushing to a disk costs."""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from harness import RELEASE, processor, rust
from memory import generate, peak_mebibytes

ROUNDS = 7
QUIET = subprocess.DEVNULL


def make_partitions(text: Path, table: Path, count: int) -> None:
    """Deals the lines of `text` to `count` partitions of one file."""
    lines = text.read_bytes().splitlines(keepends=True)
    for number in range(count):
        directory = table / f"day={number // 100}" / f"shard={number % 100}"
        directory.mkdir(parents=True)
        (directory / "000000_0").write_bytes(b"".join(lines[number::count]))


def timed(command: list[str | Path], before: Callable[[], object] = lambda: None) -> Callable[[], float]:
    def run() -> float:
        before()
        os.sync()
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=QUIET, stderr=QUIET)
        return time.perf_counter() - start

    return run


def report(title: str, timers: dict[str, Callable[[], float]]) -> None:
    """The contenders take turns."""
    rounds = [{name: timer() for name, timer in timers.items()} for _ in range(ROUNDS)]
    times = (f"{name} {min(seconds[name] for seconds in rounds) * 1000:,.0f} ms" for name in timers)
    print(f"{title}: {', '.join(times)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beside", type=Path, help="another build of the command, to time in turns with this one")
    arguments = parser.parse_args()
    ours = RELEASE / "lazysimple"
    builds = {"this build": ours} | ({"the other": arguments.beside} if arguments.beside else {})
    print(processor())
    with tempfile.TemporaryDirectory(dir="/dev/shm") as in_memory, tempfile.TemporaryDirectory(dir=RELEASE) as on_disk:
        memory, disk = Path(in_memory), Path(on_disk)
        columns = rust("columns", "lineitem")
        plain = ["--columns", columns]
        keyed = ["--columns", f"{columns}, day int, shard int"]
        generate("lineitem", 1000, memory / "large")
        generate("lineitem", 100, memory / "text")
        make_partitions(memory / "text", memory / "table", 10_000)

        jobs = [
            ("1 GB to one file", "large", "out/t.parquet", plain),
            ("1 GB to a directory", "large", "out/", plain),
            ("100 MB in 10,000 partitions", "table", "out/", keyed),
        ]
        for title, source, dest, schema in jobs:
            for name, place in [("tmpfs", memory), ("disk", disk)]:

                def empty(place: Path = place) -> None:
                    shutil.rmtree(place / "out", ignore_errors=True)
                    (place / "out").mkdir()

                line: list[str | Path] = ["convert", memory / source, f"{place}/{dest}", *schema]
                report(f"{title}, {name}", {it: timed([build, *line], empty) for it, build in builds.items()})

        again: list[str | Path] = [ours, "convert", memory / "table", f"{memory}/kept/", *keyed]
        timed(again)()
        changed = memory / "table/day=7/shard=7/000000_0"
        listing: list[str | Path] = ["find", memory / "table", memory / "kept", "-type", "f", "-printf", "%s %T@ %p\n"]
        sync = timed([*again, "--sync"], changed.touch)
        report("a second run", {"find": timed(listing), "unchanged": timed(again), "one changed": sync})

        make_partitions(memory / "text", memory / "many", 100_000)
        many: list[str | Path] = ["convert", memory / "many", f"{memory}/many-out/", *keyed]
        for title, flags in [("a first run", []), ("a second run", []), ("--overwrite", ["--overwrite"])]:
            print(f"100,000 partitions, {title}: {peak_mebibytes([*many, *flags]):.0f} MiB", flush=True)


if __name__ == "__main__":
    main()
