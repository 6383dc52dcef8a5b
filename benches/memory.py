"""Prints the command's peak memory on a large input, from a file, a pipe and a table's directory."""

import argparse
import itertools
import os
import select
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import IO

import pyarrow
from harness import RELEASE, WORKLOADS, rust

JOBS = {"read": (["cat", "-", "--to=arrow"], 128), "convert": (["convert", "-", "-", "--to=parquet"], 512)}
PART_MEGABYTES = 200


def peak_mebibytes(arguments: list[str | Path], stdin: IO[bytes] | None = None, slow: bool = False) -> float:
    command = [RELEASE / "lazysimple", *arguments, "--threads=2"]
    process = subprocess.Popen(command, stdin=stdin, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    assert process.stdout
    peak = 0
    for count in itertools.count():
        if select.select([process.stdout], [], [], 0.01)[0] and not os.read(process.stdout.fileno(), 1 << 20):
            break
        # Not `getrusage`, whose figure starts from this interpreter's own.
        status = Path(f"/proc/{process.pid}/status").read_text().splitlines()
        peak = max([peak, *(int(line.split()[1]) for line in status if line.startswith("VmHWM"))])
        if slow and count % 4096 == 0:
            time.sleep(0.25)
    if process.wait():
        sys.exit(f"{arguments} failed")
    return peak / 1024


def stream_peak(arguments: list[str | Path], text: Path, piped: bool, slow: bool) -> float:
    with text.open("rb") as file:
        if not piped:
            return peak_mebibytes(arguments, file, slow)
        with subprocess.Popen(["cat"], stdin=file, stdout=subprocess.PIPE) as feeder:
            return peak_mebibytes(arguments, feeder.stdout, slow)


def generate(workload: str, megabytes: int, path: Path) -> None:
    with path.open("wb") as file:
        subprocess.run([RELEASE / "lazysimple-benches", "generate", workload, str(megabytes)], check=True, stdout=file)


def make_table(workload: str, megabytes: int, scratch: Path) -> list[str | Path]:
    """Makes partitions that are plain, gzip and zstd in turn, and returns the arguments that name the table."""
    parts = [scratch / name for name in ["part.txt", "part.gz", "part.zst"]]
    generate(workload, PART_MEGABYTES, parts[0])
    for part in parts[1:]:
        with pyarrow.output_stream(part, compression=None) as file:
            codec = pyarrow.Codec("gzip" if part.suffix == ".gz" else "zstd", 1)
            file.write(codec.compress(parts[0].read_bytes()))
    for number, part in zip(range(megabytes // PART_MEGABYTES), itertools.cycle(parts)):
        partition = scratch / "table" / f"part={number}"
        partition.mkdir(parents=True)
        (partition / part.name).hardlink_to(part)
    definition = scratch / "table.sql"
    definition.write_text(f"CREATE TABLE t ({rust('columns', workload)}) PARTITIONED BY (part int)")
    return [scratch / "table", "--schema", definition]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=WORKLOADS)
    parser.add_argument("--megabytes", type=int, default=5000)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    arguments = parser.parse_args()
    print("| job | workload | limit, MiB | file | file, slow | pipe | pipe, slow | table |\n" + "|---" * 8 + "|")
    for workload in arguments.workloads:
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            generate(workload, arguments.megabytes, scratch / "whole")
            table = make_table(workload, arguments.megabytes, scratch)
            table_jobs: dict[str, list[str | Path]] = {
                "read": ["cat", *table, "--to=arrow"],
                "convert": ["convert", *table, f"{scratch}/out/"],
            }
            for job in arguments.jobs:
                command, limit = JOBS[job]
                line: list[str | Path] = [*command, "--columns", rust("columns", workload)]
                ways = itertools.product([False, True], repeat=2)
                peaks = [*(stream_peak(line, scratch / "whole", *way) for way in ways), peak_mebibytes(table_jobs[job])]
                print(f"| {job} | {workload} | {limit} | {' | '.join(f'{peak:.0f}' for peak in peaks)} |", flush=True)


if __name__ == "__main__":
    main()
