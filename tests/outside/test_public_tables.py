"""Other projects' Hive tables, against the rows that Hive reads from them."""

import json
import subprocess

import pyarrow as pa
import pytest
from canonical import arrow_rows, hive_rows
from conftest import NANOSECOND_TABLES, PUBLIC_TABLES


def test_the_tables_are_there():
    assert len(PUBLIC_TABLES) >= 59


@pytest.mark.parametrize("table", PUBLIC_TABLES, ids=lambda table: table.name)
def test_table(command, lazysimple, table):
    options = [table / "data", "--schema", table / "table.sql"]
    options += ["--timestamp-unit", "ns" if table.name in NANOSECOND_TABLES else "us"]
    hive = lazysimple("cat", *options, "--to=arrow", "--mode=hive")
    read = pa.ipc.open_stream(hive.stdout).read_all()
    expected = [json.loads(line) for line in (table / "expected.jsonl").read_bytes().splitlines()]
    assert arrow_rows(read, read.schema) == hive_rows(expected, read.schema)

    # Strict mode fails only for a kind of loss that Hive has too, and else loses no row.
    strict = subprocess.run([command, "cat", *options, "--to=arrow"], capture_output=True)
    lost = {line.split(b":")[0] for line in hive.stderr.splitlines()}
    if strict.returncode:
        cures = [b"`--allow " + kind + b"`" for kind in lost] + [b"`--skip-header 1`"] * (b"invalid" in lost)
        assert strict.returncode == 1 and any(cure in strict.stderr for cure in cures), strict.stderr
    elif not lost:
        assert strict.stdout == hive.stdout
    lazysimple("check", *options, status=int(bool(lost)))
