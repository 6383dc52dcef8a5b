"""Spark, Hive 2.3 and Hive 4.1, all in New York, read our Parquet through our DDL and give the text's values."""

import json
import os
import re
import subprocess
from decimal import Decimal

import pytest
from conftest import ROOT, spark_session

ZONE = "America/New_York"
COLUMNS = """id int, born date, seen timestamp, small decimal(9,2), medium decimal(18,4), large decimal(38,10),
  item struct<sku:string,sizes:array<int>>, attrs map<string,int>"""
# Year 1, both sides of the change of calendars, a daylight-saving gap and its overlap, and year 9999.
TIMES = ["0001-01-01 00:00:00", "1582-10-04 23:59:59", "1582-10-15 00:00:00", "1969-12-31 23:59:59.999999"]
TIMES += ["2024-03-10 02:30:00", "2024-11-03 01:30:00", "9999-12-31 23:59:59.999999"]
DECIMALS = ["-9999999.99", "99999999999999.9999", "-9999999999999999999999999999.9999999999"]
# The text of `item` and `attrs`, and their values.
NESTED = [
    ("a\x021\x03\\N\x032", "k\x03\\N\x02l\x031", {"sku": "a", "sizes": [1, None, 2]}, {"k": None, "l": 1}),
    ("\\N\x02\\N", "\\N", {"sku": None, "sizes": None}, None),
    ("\\N", "k\x032", None, {"k": 2}),
]
ROWS = [(str(id), time[:10], time, *DECIMALS, *NESTED[id % 3]) for id, time in enumerate(TIMES)]
EXPECTED = [[int(row[0]), *row[1:3], *map(Decimal, row[3:6]), *row[8:]] for row in ROWS]


@pytest.fixture
def convert(lazysimple, tmp_path):
    """Converts the rows in one partition, and gives the statements of the DDL."""
    (tmp_path / "text/day=2024-05-01").mkdir(parents=True)
    (tmp_path / "text/day=2024-05-01/0").write_text("".join("\x01".join(row[:8]) + "\n" for row in ROWS))
    (tmp_path / "t.sql").write_text(f"CREATE TABLE t ({COLUMNS}) PARTITIONED BY (day date)")

    def convert(*flags):
        lazysimple("convert", "text", "out/", "--schema=t.sql", *flags, cwd=tmp_path)
        return (tmp_path / "out/_CREATE_TABLE.sql").read_text().split(";")[:-1]

    return convert


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    with spark_session("local[2]", tmp_path_factory.mktemp("spark")) as session:
        yield session
        # The metastore lasts as long as the JVM, which other modules share.
        session.sql("DROP TABLE IF EXISTS t")


def spark_rows(spark, statements, zone=ZONE):
    spark.conf.set("spark.sql.session.timeZone", zone)
    spark.sql("DROP TABLE IF EXISTS t")
    for statement in statements:
        spark.sql(statement)
    columns = "id, string(born), string(seen), small, medium, large, item, attrs"
    rows = spark.sql(f"SELECT {columns} FROM t WHERE day = '2024-05-01' ORDER BY id").collect()
    return [list(row.asDict(recursive=True).values()) for row in rows]


@pytest.mark.parametrize("rebasing", ["CORRECTED", "EXCEPTION"], ids=["as Spark 4", "as Spark 3"])
def test_spark(spark, convert, rebasing):
    spark.conf.set("spark.sql.parquet.datetimeRebaseModeInRead", rebasing)
    assert spark_rows(spark, convert("--for=spark")) == EXPECTED


def test_hive_2_3(spark, convert):
    """Spark carries Hive 2.3's reader. Its timestamps are instants, so they are compared in UTC."""
    spark.conf.set("spark.sql.hive.convertMetastoreParquet", "false")
    assert spark_rows(spark, convert("--for=hive2"), "UTC") == EXPECTED
    assert "Scan hive" in spark.sql("EXPLAIN SELECT * FROM t").first()[0]


@pytest.mark.parametrize("flags", [[], ["--for=hive2"]], ids=["default", "hive2"])
def test_hive_4_1(convert, tmp_path, flags):
    ddl = convert(*flags)[0].partition("PARTITIONED BY")[0]
    names, types = zip(*re.findall(r"(?m)^  `(\w+)` (.*?),?$", ddl), strict=True)
    file = tmp_path / "out/day=2024-05-01/part-00000.parquet"
    command = [ROOT / "scripts/judge", "parquet", file, ",".join(names), ":".join(types).replace("`", "")]
    result = subprocess.run(command, env=os.environ | {"TZ": ZONE}, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-3000:]
    lines = (line for line in result.stdout.splitlines() if line.startswith("{"))
    assert [list(json.loads(line, parse_float=Decimal).values()) for line in lines] == EXPECTED
