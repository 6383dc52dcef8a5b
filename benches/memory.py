"""Prints the command's peak memory on a large input, from a file and a pipe, to quick and slow consumers."""

import argparse
import itertools
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from compare import RELEASE, WORKLOADS, rust

JOBS = {"read": (["cat", "-", "--to=arrow"], 128), "convert": (["convert", "-", "-", "--to=parquet"], 512)}


def peak_mebibytes(arguments: list[str], text: Path, piped: bool, slow: bool) -> float:
    with text.open("rb") as file:
        feeder = subprocess.Popen(["cat"], stdin=file, stdout=subprocess.PIPE) if piped else None
        process = subprocess.Popen(
            [RELEASE / "lazysimple", *arguments, "--threads=2"],
            stdin=feeder.stdout if feeder else file,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
    assert process.stdout
    peak = 0
    for count in itertools.count():
        if not process.stdout.read(1 << 20):
            break
        # Not `getrusage`, whose figure starts from this interpreter's own.
        status = Path(f"/proc/{process.pid}/status").read_text().splitlines()
        peak = max([peak, *(int(line.split()[1]) for line in status if line.startswith("VmHWM"))])
        if slow and count % 256 == 0:
            time.sleep(0.5)
    if process.wait() or (feeder and feeder.wait()):
        sys.exit(f"{arguments} failed")
    return peak / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=WORKLOADS)
    parser.add_argument("--megabytes", type=int, default=5000)
    arguments = parser.parse_args()
    print("| job | workload | limit, MiB | file | file, slow | pipe | pipe, slow |\n|---|---|---|---|---|---|---|")
    for workload in arguments.workloads:
        with tempfile.NamedTemporaryFile() as file:
            generate = [str(RELEASE / "lazysimple-benches"), "generate", workload, str(arguments.megabytes)]
            subprocess.run(generate, check=True, stdout=file)
            for job, (command, limit) in JOBS.items():
                ways = itertools.product([False, True], repeat=2)
                line = [*command, "--columns", rust("columns", workload)]
                peaks = " | ".join(f"{peak_mebibytes(line, Path(file.name), *way):.0f}" for way in ways)
                print(f"| {job} | {workload} | {limit} | {peaks} |", flush=True)


if __name__ == "__main__":
    main()
