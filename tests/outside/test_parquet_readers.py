"""Five engines read a file with every kind of page equal to its source, also under filters that skip pages."""

import math
import random
from datetime import date, timedelta
from decimal import Decimal

import chdb
import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest
from conftest import spark_session

ROWS = 150_000
COLUMNS = """id bigint, phases int, word string, long string, ratio double, odd double, price decimal(9,2),
  large decimal(30,4), day date, flag boolean, sizes array<int>, item struct<sku:string,codes:array<bigint>>"""
NAMES = ["id", "phases", "word", "long", "ratio", "odd", "price", "large", "day", "flag", "sizes", "item"]
FILTERS = [
    "id BETWEEN 70000 AND 70010",
    "phases = 7",
    "phases IS NULL",
    "word >= 'é'",
    f"long > '{'p' * 70}148000'",
    "ratio = 0",
    "ratio < -100",
    "odd > 149000",
    "odd < 5",
    "price < -700",
    "large < -1000000",
    "day > DATE '2010-01-01'",
]


def row(id, rng):
    """`phases` repeats, then does not, then does again, so that its pages go from the dictionary and back."""
    phases = rng.randrange(2**31) if 40_000 <= id < 70_000 else None if 100_000 <= id < 135_000 else id % 10
    sizes = [None, [], [id % 5, None, 3]][id % 3]
    return [
        id,
        phases,
        rng.choice([None, "a", "zebra", f"w{id}", "été" if id > 120_000 else "b"]),
        f"{'p' * 70}{id:06}",
        -0.0 if id == 50_000 else 0.0 if id == 99_000 else (id - 5000.5) / 8,
        math.nan if id == 100 else float(id),
        Decimal(id - 75_000).scaleb(-2),
        Decimal((id - 75_000) ** 3).scaleb(-4),
        date(1970, 1, 1) + timedelta(id // 10),
        [True, False, None][id % 7 % 3],
        sizes,
        {"sku": None if id % 4 == 0 else f"s{id % 50}", "codes": [id, 1]},
    ]


def text(value, level=1):
    if isinstance(value, list | dict):
        items = value.values() if isinstance(value, dict) else value
        return chr(level).join(text(item, level + 1) for item in items)
    return "\\N" if value is None else str(value)


@pytest.fixture(scope="module")
def rows():
    rng = random.Random(1)
    return [row(id, rng) for id in range(ROWS)]


@pytest.fixture(scope="module", params=["snappy", "zstd"])
def file(request, rows, lazysimple, tmp_path_factory):
    folder = tmp_path_factory.mktemp("parquet")
    (folder / "t").write_text("".join(text(row) + "\n" for row in rows))
    lazysimple("convert", "t", "t.parquet", "--columns", COLUMNS, "--compression", request.param, cwd=folder)
    return folder / "t.parquet"


@pytest.fixture(scope="module", params=["pyarrow", "DuckDB", "Polars", "ClickHouse", "Spark"])
def select(request, tmp_path_factory):
    """Gives an engine's table of the rows that meet a condition."""

    def in_pyarrow(file, condition):
        return duckdb.from_arrow(pa.dataset.dataset(file)).filter(condition).to_arrow_table()

    def in_clickhouse(file, condition):
        result = chdb.query(f"SELECT * FROM file('{file}', Parquet) WHERE {condition}", "Arrow")
        return pa.ipc.open_file(result.bytes()).read_all()

    if request.param == "Spark":
        with spark_session("local[2]", tmp_path_factory.mktemp("spark")) as spark:
            yield lambda file, condition: spark.read.parquet(str(file)).where(condition).toArrow()
        return
    yield {
        "pyarrow": lambda file, condition: pq.read_table(file) if condition == "true" else in_pyarrow(file, condition),
        "DuckDB": lambda file, condition: duckdb.sql(f"FROM '{file}' WHERE {condition}").to_arrow_table(),
        "Polars": lambda file, condition: pl.scan_parquet(file).filter(pl.sql_expr(condition)).collect().to_arrow(),
        "ClickHouse": in_clickhouse,
    }[request.param]


def test_the_values_are_the_sources(select, file, rows, request):
    table = select(file, "true")
    order = pa.compute.sort_indices(table["id"]).to_pylist()
    for position, name in enumerate(NAMES):
        found, expected = table[name].to_pylist(), [row[position] for row in rows]
        # ClickHouse has no NULL array.
        if name == "sizes" and "ClickHouse" in request.node.name:
            expected = [sizes or [] for sizes in expected]
        assert repr([found[at] for at in order]) == repr(expected), name


def test_a_filter_gives_what_a_full_scan_does(select, file):
    whole = duckdb.from_arrow(pq.read_table(file)).to_arrow_table()
    connection = duckdb.connect()
    connection.execute("SET disabled_optimizers = 'filter_pushdown,statistics_propagation'")
    for condition in FILTERS:
        expected = connection.from_arrow(whole).filter(condition).project("id").to_arrow_table()["id"].to_pylist()
        found = select(file, condition)["id"].to_pylist()
        # Engines differ on whether NaN is greater than a number.
        assert set(found) - {100} == set(expected) - {100} and len(found) > 1, condition


def test_the_file_has_a_page_index_and_both_kinds_of_page(file):
    groups = [pq.read_metadata(file).row_group(at) for at in range(pq.read_metadata(file).num_row_groups)]
    assert all(group.column(0).has_column_index and group.column(0).has_offset_index for group in groups)
    assert any(group.column(1).has_dictionary_page for group in groups)
