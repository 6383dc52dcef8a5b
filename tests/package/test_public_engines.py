"""Other projects' Hive tables through each engine, against the rows that Hive reads from them."""

import json

import lazysimple as ls
import pyarrow as pa
import pytest
from canonical import arrow_rows, hive_rows
from conftest import NANOSECOND_TABLES, PUBLIC_TABLES
from test_engines import ENGINES


@pytest.mark.filterwarnings("ignore::lazysimple.LossWarning")
@pytest.mark.parametrize("folder", PUBLIC_TABLES, ids=lambda folder: folder.name)
def test_table(folder):
    unit = "ns" if folder.name in NANOSECOND_TABLES else "us"
    arguments = {"source": folder / "data", "schema": folder / "table.sql", "mode": "hive", "timestamp_unit": unit}
    schema = ls.dataset(**arguments).schema
    expected = hive_rows(map(json.loads, (folder / "expected.jsonl").read_bytes().splitlines()), schema)
    assert arrow_rows(ls.read_table(**arguments), schema) == expected
    for run, source in ENGINES:
        found = run(source(**arguments), "SELECT * FROM t")
        found = pa.table(
            [column.cast(field.type) for column, field in zip(found.columns, schema, strict=True)], schema.names
        )
        assert arrow_rows(found, schema) == expected, run.__name__
