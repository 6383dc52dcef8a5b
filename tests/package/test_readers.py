"""Other engines read our output as we do. For those that need a JVM, the footer, the DDL or the bytes stand in."""

import bz2
import os
import re
from pathlib import Path

import duckdb
import polars
import pyarrow.parquet as pq
import pytest

pytestmark = pytest.mark.usefixtures("in_scratch")


@pytest.fixture
def convert(run, put):
    """Converts one row to Parquet in `out`. Gives the DDL without its LOCATION, and what the command said."""

    def convert(columns, row):
        put({"t/000000_0": row + "\n"})
        said = run("convert", "t", "out/", "--columns", columns, check=True).stderr
        [ddl] = [path.read_text() for path in Path().rglob("*.sql")]
        return re.sub("LOCATION '.*'", "", ddl), said

    return convert


def only_file():
    [path] = Path("out").rglob("*.parquet")
    return pq.read_metadata(path)


def test_duckdb_pyarrow_and_polars_read_the_directory(convert):
    """Polars needs the glob: it refuses a directory with any other file in it."""
    convert("id int", "1")
    assert pq.read_table("out").to_pylist() == [{"id": 1}]
    assert duckdb.sql("FROM read_parquet('out/**/*.parquet')").fetchall() == [(1,)]
    assert polars.read_parquet("out/**/*.parquet").rows() == [(1,)]


def test_the_footer_tells_hive_that_old_dates_are_proleptic(convert):
    """Without writer.date.proleptic, Hive 4's ETypeConverter takes days before October 1582 as Julian."""
    convert("born date", "0001-01-01")
    footer = only_file().metadata
    assert footer.get(b"writer.date.proleptic") == b"true", list(footer)


def test_spark_3_is_told_the_calendar_of_old_dates_or_the_user_is(convert):
    """With no Spark version in the footer, DataSourceUtils follows datetimeRebaseModeInRead, and Spark 3 throws."""
    ddl, said = convert("born date", "0001-01-01")
    footer = only_file().metadata
    is_marked = footer.get(b"org.apache.spark.version", b"") >= b"3"
    assert is_marked or re.search("RebaseMode|spark", ddl + said, re.IGNORECASE), list(footer)


def test_the_ddl_does_not_let_spark_shift_timestamps_without_a_word(convert):
    """Spark's TIMESTAMP is an instant; SPARK-36182 maps INT64 that is not adjusted to UTC to TIMESTAMP_NTZ."""
    ddl, said = convert("seen timestamp", "2024-05-01 12:00:00")
    assert re.search("timestamp_ntz|--for", ddl + said, re.IGNORECASE), ddl


def test_a_zoned_timestamp_gets_a_type_that_engines_take_or_a_word_about_it(convert):
    """Athena's data-types page has no zoned timestamp for DDL, and Spark had no such spelling before SPARK-55995."""
    ddl, said = convert("seen timestamp with local time zone", "2024-05-01 12:00:00 UTC")
    assert "time zone" not in ddl.lower() or re.search("--for|athena", ddl + said, re.IGNORECASE), ddl


def test_the_ddl_keeps_the_scheme_of_an_s3a_destination(run, put):
    """Hadoop 3's FileSystem knows s3a:// and has nothing for s3://; see apache/paimon#9814."""
    server = pytest.importorskip("moto.server").ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    try:
        url = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
        keys = {"aws_access_key_id": "key", "aws_secret_access_key": "secret"}
        s3 = pytest.importorskip("boto3").resource("s3", endpoint_url=url, region_name="us-east-1", **keys)
        bucket = s3.create_bucket(Bucket="lake")
        env = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
        env |= {name.upper(): value for name, value in keys.items()}
        env |= {"AWS_ENDPOINT_URL": url, "AWS_REGION": "us-east-1", "NO_PROXY": "127.0.0.1"}
        put({"t/000000_0": "1\n"})
        run("convert", "t", "s3a://lake/out/", "--columns=id int", env=env, check=True)
        [ddl] = [found.get()["Body"].read().decode() for found in bucket.objects.all() if found.key.endswith(".sql")]
    finally:
        server.stop()
    assert "s3a://lake/out" in ddl


def test_bzip2_text_is_one_stream(run, put):
    """aircompressor's CBZip2InputStream, which Trino uses, cannot go on after the end of the first stream."""
    text = b"".join(b"row number %d of the table\n" % number for number in range(60_000))
    put({"t/000000_0": text})
    run("convert", "t", "out.bz2", "--columns=line string", check=True)
    first_stream = bz2.BZ2Decompressor().decompress(Path("out.bz2").read_bytes())
    assert first_stream.count(b"\n") == 60_000
