"""Times lazysimple and its peers side by side, checks that all give the same values, and prints ratios."""

import argparse
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from peers import Peer, Text, all_peers, entry_type, is_nested

RELEASE = Path(os.environ.get("CARGO_TARGET_DIR", Path(__file__).parent.parent / "target")) / "release"
WORKLOADS = ["lineitem", "events", "sparse", "logs"]
OURS = "lazysimple"
REPEATS = 3

Timer = Callable[[], float]


def rust(*arguments: object) -> str:
    command = [str(RELEASE / "lazysimple-benches"), *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def in_rust(*arguments: object) -> Timer:
    return lambda: float(rust(*arguments, "--repeats", REPEATS))


def in_python(job: Callable[[], object], output: Path | None = None) -> Timer:
    def once() -> float:
        if output:
            output.unlink(missing_ok=True)
        start = time.perf_counter()
        result = job()
        seconds = time.perf_counter() - start
        del result
        return seconds

    return lambda: min(once() for _ in range(REPEATS))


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


def check_equal(name: str, theirs: pa.Table, ours: pa.Table) -> None:
    for column, expected, field in zip(theirs.columns, ours.columns, ours.schema, strict=True):
        pairs = zip(
            leaves(column.combine_chunks(), field.type), leaves(expected.combine_chunks(), field.type), strict=True
        )
        # A peer may reorder rows to go faster.
        if not all(left.equals(right) or left.sort().equals(right.sort()) for left, right in pairs):
            sys.exit(f"{name} and {OURS} disagree on {field.name}")


class Workload:
    def __init__(self, name: str, folder: Path, megabytes: int, rounds: int) -> None:
        self.name, self.folder, self.rounds = name, folder, rounds
        self.columns = rust("columns", name)
        path = folder / "table.txt"
        with path.open("wb") as file:
            subprocess.run([RELEASE / "lazysimple-benches", "generate", name, str(megabytes)], check=True, stdout=file)
            os.fsync(file.fileno())
        self.table = self.read_in_rust("read", path)
        self.text = Text(path, self.table.schema, any(column.null_count for column in self.table.columns))

    def read_in_rust(self, reader: str, path: Path) -> pa.Table:
        out = self.folder / "table.arrows"
        rust(reader, path, self.columns, "--repeats", 1, "--out", out)
        table = pa.ipc.open_stream(out.read_bytes()).read_all()
        out.unlink()
        return table

    def race(self, timers: dict[str, Timer]) -> dict[str, float]:
        """MB of text a second. Contenders take turns, so that a busy moment hurts none alone."""
        rounds = [{name: timer() for name, timer in timers.items()} for _ in range(self.rounds)]
        megabytes = self.text.path.stat().st_size / 1e6
        return {name: megabytes / min(times[name] for times in rounds) for name in timers}

    def report(self, job: str, speeds: dict[str, float], remark: str = "") -> None:
        ours, *others = speeds.values()
        peers = ", ".join(
            f"{name} {speed:,.0f}" for name, speed in sorted(list(speeds.items())[1:], key=lambda p: -p[1])
        )
        print(f"| {job} | {self.name} | **{ours / max(others):.2f}x** | {ours:,.0f} | {peers}{remark} |", flush=True)

    def read(self, peers: list[Peer]) -> None:
        timers = {OURS: in_rust("read", self.text.path, self.columns)}
        for peer in peers:
            check_equal(peer.name, pa.table(peer.read(self.text)), self.table)
            timers[peer.name] = in_python(partial(peer.read, self.text))
        if self.text.is_flat():
            check_equal("arrow-csv", self.read_in_rust("arrow-csv", self.text.path), self.table)
            timers["arrow-csv"] = in_rust("arrow-csv", self.text.path, self.columns)
        self.report("text to Arrow", self.race(timers))

    def convert(self, peers: list[Peer]) -> None:
        outputs = {name: self.folder / f"{name}.parquet" for name in [OURS, *(peer.name for peer in peers)]}
        timers = {OURS: in_rust("convert", self.text.path, self.columns, "--out", outputs[OURS])}
        for peer in peers:
            timers[peer.name] = in_python(partial(peer.convert, self.text, outputs[peer.name]), outputs[peer.name])
        speeds = self.race(timers)
        for name, output in outputs.items():
            check_equal(f"{name}'s Parquet", pq.read_table(output), self.table)
        size, *sizes = (output.stat().st_size for output in outputs.values())
        self.report("text to Parquet", speeds, f"; our file is {size / min(sizes):.2f}x the smallest")

    def write(self, peers: list[Peer]) -> None:
        out = self.folder / "written.txt"
        rust("write", self.text.path, self.columns, "--repeats", 1, "--out", out)
        if out.read_bytes() != self.text.path.read_bytes():
            sys.exit(f"{OURS} did not write the text that it read")
        timers = {OURS: in_rust("write", self.text.path, self.columns)}
        for peer in peers:
            if writer := peer.writer(self.table, self.text):
                text = writer()
                out.write_bytes(
                    b"".join(text) if isinstance(text, list) else text.bytes() if hasattr(text, "bytes") else text
                )
                check_equal(f"{peer.name}'s text", self.read_in_rust("read", out), self.table)
                timers[peer.name] = in_python(writer)
        self.report("Arrow to text", self.race(timers))

    def rows(self, _peers: list[Peer]) -> None:
        if self.text.is_flat():
            rounds = [map(float, rust("rows", self.name, self.text.path).split()) for _ in range(self.rounds)]
            read, write, csv_read, csv_write = (max(speeds) for speeds in zip(*rounds, strict=True))
            self.report("serde, reading", {OURS: read, "csv": csv_read})
            self.report("serde, writing", {OURS: write, "csv": csv_write})

    def codecs(self, _peers: list[Peer]) -> None:
        for ending in ["gz", "deflate", "zst", "snappy", "lz4", "bz2"]:
            path = self.folder / f"table.{ending}"
            convert = [
                str(RELEASE / "lazysimple"),
                "convert",
                str(self.text.path),
                str(path),
                "--columns",
                self.columns,
            ]
            subprocess.run(convert, check=True, stderr=subprocess.DEVNULL)
            timers = {OURS: in_rust("scan", path, self.columns), "the codec alone": in_rust("raw", path, self.columns)}
            self.report(f"one .{ending} file", self.race(timers))

    def files(self, _peers: list[Peer]) -> None:
        folder, lines = self.folder / "files", self.text.path.read_bytes().splitlines(keepends=True)
        folder.mkdir()
        for index in range(10_000):
            (folder / f"{index:06}_0").write_bytes(b"".join(lines[index::10_000]))
        os.sync()
        one, opening = in_rust("scan", self.text.path, self.columns), in_rust("raw", folder, self.columns)
        timers = {
            OURS: in_rust("scan", folder, self.columns),
            "twice one file, and opening": lambda: 2 * one() + opening(),
        }
        self.report("10,000 files", self.race(timers))

    def forms(self, _peers: list[Peer]) -> None:
        lines, path = self.text.path.read_bytes().splitlines(keepends=True), self.folder / "form.txt"

        def changed(every: int, change: Callable[[bytes], bytes]) -> bytes:
            return b"".join(change(line) if index % every == every - 1 else line for index, line in enumerate(lines))

        multi = ["--property=serialization.lib=MultiDelimitSerDe", "--property=field.delim=~|"]
        forms: dict[str, tuple[int, Callable[[bytes], bytes], list[str]]] = {
            "escapes": (10, lambda line: line.replace(b"e", b"\\\x01", 1), ["--property=escape.delim=\\"]),
            "another delimiter": (1, lambda line: line.replace(b"\x01", b"|"), ["--property=field.delim=|"]),
            "a delimiter of two bytes": (1, lambda line: line.replace(b"\x01", b"~|"), multi),
            "CRLF": (1, lambda line: line[:-1] + b"\r\n", []),
            "1% ragged rows": (100, lambda line: line[: line.rindex(b"\x01")] + b"\n", ["--hive"]),
            "1% bad cells": (max(100 // len(self.table.schema), 1), lambda line: b"x" + line, ["--hive"]),
        }
        for name, (every, change, options) in forms.items():
            path.write_bytes(changed(every, change))
            os.sync()
            timers = {OURS: in_rust("read", path, self.columns, *options)}
            self.report(name, self.race({**timers, "our plain case": in_rust("read", self.text.path, self.columns)}))

    def command(self, _peers: list[Peer]) -> None:
        out = self.folder / "command.parquet"
        convert = [str(RELEASE / "lazysimple"), "convert", str(self.text.path), str(out), "--columns", self.columns]
        timer = in_python(lambda: subprocess.run(convert, check=True, stderr=subprocess.DEVNULL), out)
        library = in_rust("convert", self.text.path, self.columns, "--out", out)
        self.report("the command, converting", self.race({OURS: timer, "our Rust API": library}))

    def threads(self, _peers: list[Peer]) -> None:
        read = partial(in_rust, "read", self.text.path, self.columns, "--threads")
        self.report("two threads", self.race({OURS: read(2), "one thread": read(1)}))


JOBS = ["read", "convert", "write", "rows", "threads", "command", "forms", "codecs", "files"]
# These take long, so they run on the first workload only.
ONE_WORKLOAD_JOBS = {"forms", "codecs", "files"}


def processor() -> str:
    about = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    name = re.search(r"cpu family\s*: (\d+)\nmodel\s*: (\d+)\nmodel name\s*: (.*)", about)
    return f"{name[3]} (family {name[1]}, model {name[2]})" if name else platform.machine()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=WORKLOADS)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS)
    parser.add_argument("--megabytes", type=int, default=300)
    parser.add_argument("--rounds", type=int, default=2)
    arguments = parser.parse_args()
    peers = all_peers()
    print(f"{processor()}, {os.cpu_count()} cores. " + ", ".join(f"{peer.name} {peer.version}" for peer in peers))
    print("\n| job | workload | ratio | our MB/s | peers' MB/s |\n|---|---|---|---|---|")
    for name in arguments.workloads:
        with tempfile.TemporaryDirectory() as folder:
            workload = Workload(name, Path(folder), arguments.megabytes, arguments.rounds)
            for job in arguments.jobs:
                if job not in ONE_WORKLOAD_JOBS or name == arguments.workloads[0]:
                    getattr(workload, job)(peers)


if __name__ == "__main__":
    main()
