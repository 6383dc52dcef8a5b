"""pyarrow and DuckDB read our Parquet."""

import base64
import json
import random

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from canonical import arrow_rows, hive_rows
from conftest import ROOT


def read_with_duckdb(path):
    return duckdb.read_parquet(str(path)).to_arrow_table()


def hive_cases():
    for line in (ROOT / "testdata/conformance/hive-4.1.jsonl").read_bytes().splitlines():
        case = json.loads(line)
        plain = not {"error", "serde", "extension"} & case.keys()
        # A command line cannot hold a NUL.
        if plain and case.get("differs_in") != "rows" and "\0" not in "".join(case["props"].values()):
            yield case


@pytest.mark.parametrize("group", sorted({case["id"].split("/")[0] for case in hive_cases()}))
def test_engines_see_the_rows_that_hive_read(lazysimple, tmp_path, group):
    for case in (case for case in hive_cases() if case["id"].startswith(group + "/")):
        out = tmp_path / f"{case['id'][-3:]}.parquet"
        options = [f"--property={key}={value}" for key, value in case["props"].items()]
        options += ["--mode=hive", "--columns", case["columns"], "--timestamp-unit", case.get("timestamp_unit", "us")]
        lazysimple("convert", "-", out, *options, input=base64.b64decode(case["input_b64"]))
        table = pq.read_table(out)
        expected = hive_rows(case["rows"], table.schema)
        assert arrow_rows(table, table.schema) == expected, case["id"]
        # DuckDB takes two NaN keys for a repeat, and keeps zoned timestamps in microseconds.
        if case["id"] not in {"map-key/002", "map-key/010", "local-time-zone/003"}:
            assert arrow_rows(read_with_duckdb(out), table.schema) == expected, case["id"]


@pytest.mark.parametrize("codec", ["snappy", "zstd", "gzip", "lz4", "none"])
def test_row_groups_keep_order_types_and_statistics(lazysimple, tmp_path, codec):
    rng = random.Random(1)
    rows = [
        {
            "id": index,
            "kind": rng.choice(["a", "bb", None, "a value of well over thirty-two bytes, é"]),
            "noise": rng.randbytes(40).hex(),
            "tags": [f"t{rng.randrange(300)}" for _ in range(rng.randrange(3))],
            "attrs": [(key, rng.randrange(10**9)) for key in rng.sample("pqrs", rng.randrange(3))],
        }
        for index in range(45_000)
    ]
    lines = (
        [
            str(r["id"]),
            r["kind"] or "\\N",
            r["noise"],
            "\2".join(r["tags"]),
            "\2".join(f"{k}\3{v}" for k, v in r["attrs"]),
        ]
        for r in rows
    )
    source, out = tmp_path / "table", tmp_path / "table.parquet"
    source.write_text("".join("\1".join(line) + "\n" for line in lines), encoding="utf-8")
    columns = "id bigint, kind string, noise string, tags array<string>, attrs map<string,int>"
    lazysimple("convert", source, out, "--columns", columns, "--compression", codec, "--threads=2")

    table, file = pq.read_table(out), pq.ParquetFile(out)
    assert table.to_pylist() == rows
    assert read_with_duckdb(out).to_pylist() == rows
    assert table.schema.field("kind").type == pa.string()
    assert [column.path for column in file.schema][3:] == [
        "tags.list.element",
        "attrs.key_value.key",
        "attrs.key_value.value",
    ]
    first, second = (file.metadata.row_group(index) for index in range(2))
    assert (second.column(0).statistics.min, second.column(0).statistics.max) == (first.num_rows, len(rows) - 1)
    assert (first.column(1).statistics.min, first.column(1).statistics.max) == ("a", "bb")
    assert [first.column(index).has_dictionary_page for index in range(4)] == [False, True, False, True]
    assert first.column(1).compression.lower().startswith(codec.replace("none", "uncompressed"))


@pytest.mark.parametrize("depth", [7, 30, 70, 153])
def test_deep_structs(lazysimple, tmp_path, depth):
    out = tmp_path / "deep.parquet"
    columns = "c " + "struct<a:" * depth + "int" + ">" * depth
    nesting = "--property=hive.serialization.extend.additional.nesting.levels=true"
    lazysimple("convert", "-", out, "--columns", columns, nesting, input=b"7\n")
    assert duckdb.sql(f"SELECT c{'.a' * depth} FROM '{out}'").fetchall() == [(7,)]
    if depth < 100:
        assert len(pq.read_table(out)) == 1
