"""Times the tables of `shapes.py` through every interface, and ranks them against the peers."""

import argparse
import os
import tempfile
import warnings
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import lazysimple
import pyarrow as pa
import pyarrow.parquet as pq
from harness import ENGINES, IN_MEMORY, OURS, Timer, check_equal, command, in_python, in_rust, processor, race, rust
from peers import Peer, Text, all_peers, timed_read
from shapes import PLAIN, SHAPES, Shape

RACED_BYTES = 100_000_000
RACED_JOBS = ["read", "convert", "write"]


class Discard:
    def write(self, data: bytes) -> int:
        return len(data)


class Input:
    def __init__(self, shape: Shape, folder: str, size: int) -> None:
        self.shape, self.path = shape, Path(folder) / f"table.{shape.ending}"
        self.size = shape.write(self.path, size)
        os.sync()
        properties = [f"--property={key}={value}" for key, value in shape.properties.items()]
        self.select = [f"--select={','.join(shape.select)}"] if shape.select else []
        self.for_rust = [self.path, shape.columns, *properties, *self.select, *["--hive"] * (shape.mode == "hive")]
        self.flags = ["--columns", shape.columns, f"--mode={shape.mode}", *properties]
        self.options: dict[str, Any] = {"schema": shape.columns, "properties": shape.properties, "mode": shape.mode}

    def against(self, peers: list[Peer], jobs: list[str]) -> dict[str, dict[str, float]]:
        """MB/s in each job. A peer that fails, or gives other values, is named and left out."""
        shape, out = self.shape, self.path.with_name("out.parquet")
        table = lazysimple.read_table(self.path, columns=shape.select, **self.options)
        schema = lazysimple.dataset(self.path, **self.options).schema
        text = Text(self.path, schema, False, shape.delimiter(), shape.select)

        def timer_of(peer: Peer, job: str) -> Timer | None:
            if job == "read":
                check_equal(peer.name, pa.table(peer.read(text)), table)
                return in_python(timed_read(peer, text))
            if job == "convert":
                peer.convert(text, out, "snappy")
                check_equal(peer.name, pq.read_table(out), table)
                return in_python(partial(peer.convert, text, out, "snappy"), out, repeats=2)
            writer = peer.writer(table, text)
            return writer and in_python(writer)

        speeds = {}
        for job in ["read"] if shape.select else jobs:
            timers = {OURS: in_rust(job, *self.for_rust, *["--out", out] * (job == "convert"))}
            for peer in peers if shape.has_peers else []:
                try:
                    if timer := timer_of(peer, job):
                        timers[peer.name] = timer
                except Exception as error:
                    print(f"left out of {job}, {shape.columns[:40]}: {peer.name}: {str(error)[:80]!r}", flush=True)
            speeds[job] = race(timers, self.size, 1)
            out.unlink(missing_ok=True)
        return speeds

    def through_interfaces(self) -> list[float]:
        """Seconds, in the order of `INTERFACES`."""
        repeats = 1 if self.size > 2 * RACED_BYTES else 3

        def best(job: Callable[[], object]) -> float:
            return in_python(job, repeats=repeats)()

        path, flags, options = self.path, self.flags, self.options
        arrow, names = path.with_name("table.arrow"), ", ".join(self.shape.select or ["*"])
        seconds = [
            float(rust("scan", *self.for_rust, "--repeats", repeats)),
            best(partial(command, "cat", path, "--to=arrow", *flags, *self.select)),
            best(lambda: deque(lazysimple.read_batches(path, columns=self.shape.select, **options), 0)),
            best(partial(command, "query", f"SELECT {names} FROM t", path, "--to=arrow", *flags, build=ENGINES)),
            float(
                rust("write", *(part for part in self.for_rust if part not in self.select), "--repeats", 1 + repeats)
            ),
        ]
        lazysimple.convert(path, arrow, overwrite=True, **options)
        os.sync()
        table, sink = pa.ipc.open_file(pa.OSFile(str(arrow))).read_all(), Discard()
        settings = [f"{key}={value}" for key, value in {**self.shape.properties, "mode": self.shape.mode}.items()]
        return [
            *seconds,
            best(partial(command, "convert", arrow, "-", *flags)),
            best(partial(lazysimple.write_table, table, sink, **options)),  # type: ignore[arg-type]
            float(rust(arrow, repeats, *settings, program=ENGINES / "copy")),
            best(partial(command, "convert", path, "-", "--to=parquet", *flags)),
        ]

    def other_commands(self) -> dict[str, float]:
        jobs = {
            "check": ["check", self.path, *self.flags],
            "schema infer": ["schema", "infer", self.path],
            "cat --to jsonl": ["cat", self.path, "--to=jsonl", *self.flags],
            "cat --to csv": ["cat", self.path, "--to=csv", *self.flags],
        }
        return race({name: in_python(partial(command, *job)) for name, job in jobs.items()}, self.size, 1)


INTERFACES = ["read: Rust", "command", "Python", "SQL", "write: Rust", "command", "Python", "SQL", "to Parquet"]


def print_table(heads: list[str], rows: list[list[str]]) -> None:
    print("", *(f"| {' | '.join(row)} |" for row in [heads, ["---"] * len(heads), *rows]), sep="\n", flush=True)


def rank(names: list[str], jobs: list[str], folder: str) -> None:
    peers = all_peers()
    names = list(dict.fromkeys([PLAIN, *names]))
    results = {name: Input(SHAPES[name], folder, RACED_BYTES).against(peers, jobs) for name in names}

    def standing(name: str, job: str) -> list[str]:
        if job not in results[name]:
            return ["", "", ""]
        (_, ours), *others = results[name][job].items()
        peer, speed = max(others, key=lambda other: other[1], default=("our plain case", results[PLAIN][job][OURS]))
        return [f"{ours:,.0f}", f"{ours / speed:.2f}", peer]

    heads = ["100 MB of", *(head for job in jobs for head in [f"{job}, MB/s", "ratio", "to"])]
    print_table(heads, [[name, *(cell for job in jobs for cell in standing(name, job))] for name in names])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES), metavar="NAME")
    parser.add_argument("--kilobytes", nargs="*", type=int, default=[1, 1000, 100_000, 1_000_000])
    parser.add_argument("--jobs", nargs="+", choices=RACED_JOBS, default=RACED_JOBS)
    parser.add_argument("--no-peers", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", lazysimple.LossWarning)
    print(f"{processor()}, {os.cpu_count()} cores.")
    with tempfile.TemporaryDirectory(dir=IN_MEMORY) as folder:
        if not arguments.no_peers:
            rank(arguments.shapes, arguments.jobs, folder)
        for kilobytes in arguments.kilobytes:
            rows, is_small = [], kilobytes <= 1000
            for name in arguments.shapes:
                table = Input(SHAPES[name], folder, kilobytes * 1000)
                seconds = table.through_interfaces()
                rows.append(
                    [name, *(f"{s * 1e3:.2f}" if is_small else f"{table.size / 1e6 / s:,.0f}" for s in seconds)]
                )
            print_table([f"{kilobytes:,} KB, in {'ms' if is_small else 'MB/s'}", *INTERFACES], rows)
        if not arguments.kilobytes:
            return
        speeds = Input(SHAPES[PLAIN], folder, RACED_BYTES).other_commands()
        print_table([PLAIN, "MB/s"], [[name, f"{speed:,.0f}"] for name, speed in speeds.items()])


if __name__ == "__main__":
    main()
