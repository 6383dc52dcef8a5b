"""Spark reads what we write, through the definitions that we print."""

import pytest
from conftest import spark_session

DDL = r"""
CREATE TABLE {} (
  id bigint, note string, at timestamp, price decimal(9,2), code varchar(3), ratio double,
  tags array<string>, attrs map<string,int>, item struct<sku:string,sizes:array<int>>)
PARTITIONED BY (day date, region string)
ROW FORMAT DELIMITED FIELDS TERMINATED BY '\t' ESCAPED BY '\\' COLLECTION ITEMS TERMINATED BY '|'
STORED AS TEXTFILE LOCATION '{}'
"""
ROWS = r"""
SELECT id, concat('tab\t, bar| and é ', id), timestamp'2024-05-01 01:02:03.5' + make_interval(0, 0, 0, int(id)),
  id / 4, 'abc', id * 1e7, if(id % 5 = 0, null, array('a|b', string(id))), map('k', int(id), 'none', null),
  named_struct('sku', 'x', 'sizes', array(1, 2)), date'2024-05-01' + int(id % 2), array('a/b c', 'eu', null)[id % 3]
FROM range(3000)
"""


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    with spark_session("local[2]", tmp_path_factory.mktemp("spark")) as session:
        yield session


def test_spark_reads_our_parquet_and_our_text(spark, lazysimple, tmp_path):
    def rows():
        # For a text table, Spark gives a NULL string partition as the name of its directory.
        region = "nullif(region, '__HIVE_DEFAULT_PARTITION__')"
        return spark.sql(f"SELECT * EXCEPT (region), {region} FROM t ORDER BY id").collect()

    spark.sql(DDL.format("t", tmp_path / "source"))
    spark.sql(f"INSERT INTO t {ROWS}")
    expected = rows()
    assert len(expected) == 3000
    (tmp_path / "t.sql").write_text(spark.sql("SHOW CREATE TABLE t AS SERDE").first()[0])

    source = "source"
    for dest, options in [
        ("parquet", []),
        ("text", []),
        *((codec, ["--to=text", "--compression", codec]) for codec in ["gzip", "deflate", "bzip2", "snappy", "lz4"]),
    ]:
        lazysimple("convert", tmp_path / source, tmp_path / dest, "--schema", tmp_path / "t.sql", *options)
        spark.sql("DROP TABLE t")
        for statement in (tmp_path / dest / "_CREATE_TABLE.sql").read_text().split(";")[:-1]:
            spark.sql(statement)
        assert f"{tmp_path / dest}/day=" in spark.sql("SELECT input_file_name() FROM t").first()[0]
        assert rows() == expected, dest
        source = "parquet"
