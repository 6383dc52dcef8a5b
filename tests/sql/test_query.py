"""`lazysimple query`, in a build with the feature `sql`."""

from collections import Counter

from conftest import ROOT, streamed_rows


def test_the_tables_of_a_ddl_file_are_joined(lazysimple, orders, tmp_path):
    (tmp_path / "regions").write_text("eu,Europe\na/b,Both\n")
    ddl = orders.schema[1]
    ddl.write_text(
        f"{ddl.read_text()}; CREATE TABLE unused (a int) STORED AS ORC;"
        " CREATE TABLE geo.regions (code string, name string)"
        f" ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' LOCATION '{tmp_path}/regions'"
    )
    sql = "SELECT name, count(*) AS n FROM orders JOIN geo.regions ON region = code"
    sql += " WHERE sizes[1] = 0 GROUP BY 1 ORDER BY 1"
    counts = Counter(row["region"] for row in orders.rows if row["sizes"] == [0])
    expected = f"name,n\nBoth,{counts['a/b']}\nEurope,{counts['eu']}\n"
    assert lazysimple("query", sql, *orders.schema, "--to=csv").stdout.decode() == expected
    assert (
        streamed_rows(lazysimple("query", "SELECT * FROM orders ORDER BY id", *orders.schema, "--to=arrow"))
        == orders.rows
    )


def test_nested_values_print_as_cat_prints_them(lazysimple):
    table = [ROOT / "testdata/orders", "--schema", ROOT / "testdata/orders.sql"]
    for output in ["table", "jsonl", "csv"]:
        printed = lazysimple("query", "SELECT * FROM orders", *table, "--to", output).stdout
        assert printed == lazysimple("cat", *table, "--to", output).stdout


def test_failures_have_their_status(lazysimple, tmp_path):
    (tmp_path / "t").write_text("1\nx\n")
    table = [tmp_path / "t", "--columns", "a int"]
    assert b"t, line 2, byte 2, column a" in lazysimple("query", "SELECT sum(a) FROM t", *table, status=1).stderr
    assert b"invalid: 1 value in a" in lazysimple("query", "SELECT sum(a) FROM t", *table, "--mode=hive").stderr
    for sql in ["SELEC 1", "SELECT b FROM t", "SELECT * FROM other", f"COPY t TO '{tmp_path}/t.csv'"]:
        lazysimple("query", sql, *table, status=2)
