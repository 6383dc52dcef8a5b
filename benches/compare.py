"""Times lazysimple and its peers side by side, checks that all give the same values, and prints ratios."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import lazysimple
import pyarrow as pa
import pyarrow.parquet as pq
import spark_race
import thrift_race
from chart import draw
from harness import (
    ENGINES,
    IN_MEMORY,
    OURS,
    RELEASE,
    ROOT,
    WORKLOADS,
    Timer,
    check_equal,
    command,
    in_python,
    in_rust,
    processor,
    race,
    rust,
)
from peers import Codec, Peer, Polars, Text, all_peers, timed_read
from polars.testing import assert_frame_equal

TPCH = {
    "Q1": """
        SELECT l_returnflag, l_linestatus, sum(l_quantity) AS a, sum(l_extendedprice) AS b,
          sum(l_extendedprice * (1 - l_discount)) AS c, sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) AS d,
          avg(l_quantity) AS e, avg(l_extendedprice) AS f, avg(l_discount) AS g, count(*) AS h
        FROM self WHERE l_shipdate <= DATE '1998-09-02' GROUP BY 1, 2 ORDER BY 1, 2""",
    "Q6": """
        SELECT sum(l_extendedprice * l_discount) FROM self
        WHERE l_shipdate >= DATE '1994-01-01' AND l_shipdate < DATE '1995-01-01'
          AND l_discount BETWEEN 0.05 AND 0.07 AND l_quantity < 24""",
}
RATIOS: dict[str, dict[str, float]] = {}


def report(job: str, workload: str, target: float, speeds: dict[str, float], remark: str = "") -> None:
    """The first speed is ours."""
    (_, ours), *others = speeds.items()
    others.sort(key=lambda peer: -peer[1])
    ratio = RATIOS.setdefault(job, {})[workload] = ours / others[0][1]
    peers = ", ".join(f"{name} {speed:,.0f}" for name, speed in others)
    verdict = f"{target}{'' if ratio >= target else ', **missed**'}"
    print(f"| {job} | {workload} | **{ratio:.2f}** | {verdict} | {ours:,.0f} | {peers}{remark} |", flush=True)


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
        return race(timers, self.text.path.stat().st_size, self.rounds)

    def report(self, job: str, target: float, speeds: dict[str, float], remark: str = "") -> None:
        report(job, self.name, target, speeds, remark)

    def read(self, peers: list[Peer]) -> None:
        timers = {OURS: in_rust("read", self.text.path, self.columns)}
        for peer in peers:
            check_equal(peer.name, pa.table(peer.read(self.text)), self.table)
            timers[peer.name] = in_python(timed_read(peer, self.text))
        if self.text.is_flat():
            check_equal("arrow-csv", self.read_in_rust("arrow-csv", self.text.path), self.table)
            timers["arrow-csv"] = in_rust("arrow-csv", self.text.path, self.columns)
        self.report("text to Arrow", 3, self.race(timers))

    def convert(self, peers: list[Peer], codec: Codec = "snappy") -> None:
        path, columns = self.text.path, self.columns
        outputs = {name: self.folder / f"{name}.parquet" for name in [OURS, *(peer.name for peer in peers)]}
        out = outputs[OURS]
        flags = [f"--columns={columns}", f"--compression={codec}"]
        ours = {
            OURS: in_rust("convert", path, columns, "--out", out, "--compression", codec),
            "the command": in_python(partial(command, "convert", path, out, *flags), out),
            "Python": in_python(partial(lazysimple.convert, path, out, columns, compression=codec), out),
        }
        timers = dict(ours)
        for peer in peers:
            job = partial(peer.convert, self.text, outputs[peer.name], codec)
            timers[peer.name] = in_python(job, outputs[peer.name])
        speeds = self.race(timers)
        for name, output in outputs.items():
            check_equal(f"{name}'s Parquet", pq.read_table(output), self.table)
        size, *sizes = (output.stat().st_size for output in outputs.values())

        fastest = max(speeds[peer.name] for peer in peers)
        remarks = [f"{name} {speeds.pop(name) / fastest:.2f}x" for name in ours if name != OURS]
        remarks.append(f"our file is {size / min(sizes):.2f}x the smallest")
        title = "text to Parquet" if codec == "snappy" else f"text to Parquet, {codec}"
        self.report(title, 1.5 if self.name == "logs" else 3, speeds, "; " + "; ".join(remarks))

    def zstd(self, peers: list[Peer]) -> None:
        self.convert(peers, "zstd")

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
        self.report("Arrow to text", 2, self.race(timers))

    def rows(self, _peers: list[Peer]) -> None:
        if self.name in {"lineitem", "sparse", "logs"}:
            rounds = [map(float, rust("rows", self.name, self.text.path).split()) for _ in range(self.rounds)]
            read, write, csv_read, csv_write = (max(speeds) for speeds in zip(*rounds, strict=True))
            self.report("serde, reading", 1.5, {OURS: read, "csv": csv_read})
            self.report("serde, writing", 1.5, {OURS: write, "csv": csv_write})

    def codecs(self, _peers: list[Peer]) -> None:
        for ending in ["gz", "deflate", "zst", "snappy", "lz4", "bz2"]:
            path = self.folder / f"table.{ending}"
            command("convert", self.text.path, path, "--columns", self.columns)
            timers = {OURS: in_rust("scan", path, self.columns), "the codec alone": in_rust("raw", path, self.columns)}
            self.report(f"one .{ending} file", 0.85, self.race(timers))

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
        self.report("10,000 files", 1, self.race(timers))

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
            self.report(
                name, 0.7, self.race({**timers, "our plain case": in_rust("read", self.text.path, self.columns)})
            )

    def interfaces(self, _peers: list[Peer]) -> None:
        path, out = self.text.path, self.folder / "out.parquet"
        library = {"our Rust API": in_rust("convert", path, self.columns, "--out", out)}
        timer = in_python(partial(command, "convert", path, out, "--columns", self.columns), out)
        self.report("the command, converting", 0.9, self.race({OURS: timer} | library))
        timer = in_python(partial(lazysimple.convert, path, out, self.columns), out)
        self.report("Python, converting", 0.9, self.race({OURS: timer} | library))
        timer = in_python(partial(lazysimple.read_table, path, self.columns))
        self.report(
            "Python, reading", 0.9, self.race({OURS: timer, "our Rust API": in_rust("read", path, self.columns)})
        )

    def polars(self, _peers: list[Peer]) -> None:
        if self.text.is_flat():
            ours, theirs = lazysimple.scan_polars(self.text.path, self.columns), Polars().scan(self.text)
            check_equal("scan_polars", pa.table(ours.collect()), self.table)
            self.report(
                "scan_polars", 2, self.race({OURS: in_python(ours.collect), "scan_csv": in_python(theirs.collect)})
            )

    def hive(self, _peers: list[Peer]) -> None:
        row_type = f"struct<{self.columns.replace(', ', ',').replace(' ', ':')}>"

        def theirs() -> float:
            timing = [str(ROOT / "scripts/judge"), "time", str(self.text.path), row_type]
            rows, seconds, _ = subprocess.run(timing, check=True, capture_output=True).stdout.split()
            if int(rows) != len(self.table):
                sys.exit(f"Hive and {OURS} disagree on the number of rows")
            return float(seconds)

        timers = {OURS: in_rust("read", self.text.path, self.columns, "--threads", 1), "Hive": theirs}
        self.report("text to Arrow, one thread", 8, race(timers, self.text.path.stat().st_size, 1))

    def tpch(self, _peers: list[Peer]) -> None:
        timing = [
            str(ENGINES / "lazysimple-engine-benches"),
            "--megabytes",
            str(self.text.path.stat().st_size // 10**6),
        ]
        for line in subprocess.run(timing, check=True, stdout=subprocess.PIPE).stdout.splitlines():
            job, speeds = json.loads(line)
            report(job, "lineitem", 2, dict(speeds))

        # Only its Python build has Polars' vectorised CSV reader, which needs a nightly compiler.
        scans = {OURS: lazysimple.scan_polars(self.text.path, self.columns), "scan_csv": Polars().scan(self.text)}
        for name, sql in TPCH.items():
            ours, theirs = (scan.sql(sql) for scan in scans.values())
            assert_frame_equal(ours.collect(), theirs.collect())
            timers = {OURS: in_python(ours.collect), "scan_csv": in_python(theirs.collect)}
            self.report(f"TPC-H {name}, Polars in Python", 2, self.race(timers))

    def spark(self, _peers: list[Peer]) -> None:
        self.report("Spark, text to Parquet", 3, spark_race.speeds(self.text.path, self.columns, len(self.table)))

    def thrift(self, _peers: list[Peer]) -> None:
        for job, target, speeds in thrift_race.results(self.folder, self.rounds):
            report(job, "tweets", target, speeds)

    def threads(self, _peers: list[Peer]) -> None:
        read = partial(in_rust, "read", self.text.path, self.columns, "--threads")
        self.report("two threads", 1.8, self.race({OURS: read(2), "one thread": read(1)}))


JOBS = ["read", "convert", "zstd", "write", "hive", "rows", "threads", "interfaces", "polars"]
# These take long, so they run with the first workload only.
ONE_WORKLOAD_JOBS = ["forms", "codecs", "files", "tpch", "thrift", "spark"]
JOBS += ONE_WORKLOAD_JOBS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=WORKLOADS)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS)
    parser.add_argument("--megabytes", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--chart", type=Path, help="draw the first three jobs into this SVG file")
    arguments = parser.parse_args()
    peers = all_peers()
    print(f"{processor()}, {os.cpu_count()} cores. " + ", ".join(f"{peer.name} {peer.version}" for peer in peers))
    print("\n| job | workload | ratio | target | our MB/s | peers' MB/s |\n|---|---|---|---|---|---|")
    for name in arguments.workloads:
        with tempfile.TemporaryDirectory(dir=IN_MEMORY) as folder:
            workload = Workload(name, Path(folder), arguments.megabytes, arguments.rounds)
            for job in arguments.jobs:
                if job not in ONE_WORKLOAD_JOBS or name == arguments.workloads[0]:
                    getattr(workload, job)(peers)
    if arguments.chart:
        draw({job: RATIOS[job] for job in ["text to Arrow", "text to Parquet", "Arrow to text"]}, arguments.chart)


if __name__ == "__main__":
    main()
