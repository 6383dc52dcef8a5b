"""Polars, DuckDB and DataFusion on our sources, against the same engines on a table in memory."""

import random
import subprocess
import sys
from datetime import date

import datafusion
import duckdb
import lazysimple as ls
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pytest

TERMS = [
    "id < 31000",
    "id % 3 = 0",
    "id IN (5, 34001, 46000)",
    "note >= 'c'",
    "note LIKE 'a%'",
    "day = DATE '2024-05-01'",
    "day > DATE '2024-05-01'",
    "day BETWEEN DATE '2024-05-02' AND DATE '2024-05-09'",
    "day IS NULL",
    "region = 'eu'",
    "region <> 'eu'",
    "region IN ('a/b', 'none')",
    "region IS NULL",
    "region IS NOT NULL",
]


def condition(rng, depth=2):
    if depth == 0 or rng.random() < 0.3:
        return rng.choice(TERMS)
    form = rng.choice(["({} AND {})", "({} AND {})", "({} OR {})", "(NOT ({}))"])
    return form.format(condition(rng, depth - 1), condition(rng, depth - 1))


def in_duckdb(table, sql):
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.register("t", table)
    return connection.sql(sql).to_arrow_table()


def in_datafusion(table, sql):
    context = datafusion.SessionContext()
    context.register_table("t", table) if isinstance(table, ds.Dataset) else context.from_arrow(table, "t")
    return context.sql(sql).to_arrow_table()


def in_polars(table, sql):
    return (
        pl.SQLContext(t=table if isinstance(table, pl.LazyFrame) else pl.LazyFrame(table))
        .execute(sql)
        .collect()
        .to_arrow()
    )


ENGINES = [(in_duckdb, ls.dataset), (in_datafusion, ls.dataset), (in_polars, ls.scan_polars)]


@pytest.mark.parametrize(("run", "source"), ENGINES)
def test_random_filters_and_projections(orders, run, source):
    rng, whole, ours = random.Random(1), pa.Table.from_pylist(orders.rows), source(schema=orders.schema[1])
    for _ in range(100):
        names = rng.sample(["id", "note", "day", "region"], rng.randint(0, 4))
        sql = f"SELECT {', '.join(names) or 'count(*) AS n'} FROM t WHERE {condition(rng)}"
        found, expected = (pl.DataFrame(run(table, sql)).sort(pl.all()) for table in (ours, whole))
        assert found.equals(expected), sql
    assert run(ours, "SELECT count(*) FROM t")[0].to_pylist() == [len(whole)]
    assert run(ours, "SELECT sizes FROM t WHERE region = 'eu' LIMIT 2")[0].to_pylist() == [[0], [1]]


@pytest.mark.parametrize(("run", "source"), ENGINES)
def test_other_columns_and_partitions_are_not_parsed(tmp_path, run, source):
    for folder, text in [("n=1", "1\x01x\x015\n2\x01y\x016\n"), ("n=2", "x\x01x\x01x\n")]:
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "000000_0").write_text(text)
    table = source(tmp_path, "CREATE TABLE t (a int, val int, value int) PARTITIONED BY (n int)")
    assert run(table, "SELECT a FROM t WHERE n = 1 AND value > 5").to_pylist() == [{"a": 2}]
    with pytest.raises(Exception, match="n=2/000000_0, line 1, byte 0, column a"):
        run(table, "SELECT a FROM t")


def test_a_polars_limit_and_predicate_keep_their_order(orders):
    ours, whole = ls.scan_polars(schema=orders.schema[1]), pl.LazyFrame(pa.Table.from_pylist(orders.rows))
    is_eu = pl.col("region") == "eu"
    for query in [
        lambda t: t.head(30_010).filter(is_eu),
        lambda t: t.filter(is_eu).head(5),
        lambda t: t.with_row_index().filter(is_eu).slice(3, 4),
        lambda t: t.filter(pl.col("id") > pl.col("id").mean()),
        lambda t: t.sort("note").head(3),
        lambda t: t.filter(pl.lit(False)),
    ]:
        for engine in ["in-memory", "streaming"]:
            assert query(ours).collect(engine=engine).to_dicts() == query(whole).collect().to_dicts()


def test_the_dataset_behaves_as_pyarrows_does(orders):
    ours, theirs = ls.dataset(schema=orders.schema[1]), ds.dataset(pa.Table.from_pylist(orders.rows))
    is_late = ds.field("day") > date(2024, 5, 1)
    for query in [
        lambda d: d.filter(is_late).to_table(["region"], ds.field("id") < 35_000),
        lambda d: d.to_table({"twice": ds.field("id") * 2}, is_late),
        lambda d: d.to_table(["note"], ds.field(0) == 7),
        lambda d: d.head(31_000, ["id"]),
        lambda d: pa.table({"rows": [d.count_rows(), d.count_rows(is_late)]}),
    ]:
        assert query(ours).to_pylist() == query(theirs).to_pylist()


def test_no_member_of_the_dataset_crashes_python(orders):
    script = """
import contextlib, sys, lazysimple, pyarrow.dataset as ds
d = lazysimple.dataset(schema=sys.argv[1])
uses = [ds.Scanner.from_dataset, lambda d: ds.write_dataset(d, sys.argv[2], format="ipc"), repr]
uses += [lambda d, name=name: getattr(d, name)() for name in dir(d) if not name.startswith("__")]
for use in uses:
    with contextlib.suppress(Exception):
        use(d)
with contextlib.suppress(OSError):
    sys.exit(f"it has {ds.Scanner.from_dataset(d).count_rows()} rows")
"""
    subprocess.run([sys.executable, "-c", script, orders.schema[1], orders.path.parent / "out"], check=True)


@pytest.mark.parametrize("name", ["*", "^a$"])
def test_a_name_is_no_pattern_to_polars(tmp_path, name):
    (tmp_path / "t").write_text("1\x012\n3\x014\n")
    scan = ls.scan_polars(tmp_path / "t", pa.schema({name: pa.int32(), "a": pa.int32()}))
    assert scan.filter(pl.col("a") > 2).collect().to_dicts() == [{name: 3, "a": 4}]


def test_python_exits_cleanly_while_an_engine_reads_ahead(tmp_path):
    (tmp_path / "t").write_text("12345\n" * 5_000_000)
    program = "import sys, lazysimple; print(lazysimple.dataset(sys.argv[1], 'a int').scanner().head(1).to_pylist())"
    for _ in range(3):
        done = subprocess.run([sys.executable, "-c", program, tmp_path / "t"], capture_output=True, text=True)
        assert (done.returncode, done.stdout, done.stderr) == (0, "[{'a': 12345}]\n", "")
