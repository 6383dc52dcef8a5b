"""What other tools leave in a table's directory gives the table's rows, or a refusal that names the true cause."""

import re
import struct
import zlib
from datetime import date, datetime
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

pytestmark = pytest.mark.usefixtures("in_scratch")

LZO_TABLE = """CREATE TABLE t ({})
STORED AS INPUTFORMAT 'com.hadoop.mapred.DeprecatedLzoTextInputFormat'
OUTPUTFORMAT 'org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat';
"""
TEXT = b"first\nsecond\n"
# The day that the Julian calendar calls 1500-01-01.
JULIAN_1500 = date(1500, 1, 10)


def lzop(text):
    """An lzop file of one stored block, and the index that holds the block's offset."""
    fields = struct.pack(">HHHBBIIIIB", 0x1010, 0x2060, 0x0940, 1, 5, 0, 0o100644, 0, 0, 0)
    header = b"\x89LZO\0\r\n\x1a\n" + fields + struct.pack(">I", zlib.adler32(fields))
    return header + struct.pack(">II", len(text), len(text)) + text + bytes(4), struct.pack(">Q", len(header))


def write_parquet(value, footer):
    table = pa.table({"at": [value]})
    with pq.ParquetWriter("t.parquet", table.schema, use_deprecated_int96_timestamps=True, store_schema=False) as file:
        file.write_table(table)
        file.add_key_value_metadata(footer)


def assert_read_or_refused(result, text, cause):
    if result.returncode:
        assert re.search(cause, result.stderr, re.IGNORECASE), result.stderr
    else:
        assert result.stdout == text


@pytest.mark.parametrize(
    ("columns", "text"),
    [("line string", "a\nb\n"), ("id int, name string", "1\x01a\n")],
    ids=["one column", "two columns"],
)
def test_the_index_beside_an_lzo_file_is_not_data(run, put, columns, text):
    """hadoop-lzo's DeprecatedLzoTextInputFormat always leaves .lzo.index files out."""
    data, index = lzop(text.encode())
    put({"t.sql": LZO_TABLE.format(columns), "t/000000_0.lzo": data, "t/000000_0.lzo.index": index})
    result = run("convert", "t", "-", "--schema=t.sql", "--to=text")
    assert (result.stdout, result.returncode) == (text, 0), result.stderr


def test_a_base_and_the_deltas_that_it_replaced_do_not_double_the_rows(run, put):
    """Hive's AcidUtils: after a compaction, base_N holds the rows of the deltas up to N, which stay until cleaned."""
    put(
        {
            "t/delta_0000001_0000001_0000/000000_0": "1\n",
            "t/delta_0000002_0000002_0000/000000_0": "2\n",
            "t/base_0000002/000000_0": "1\n2\n",
        }
    )
    result = run("convert", "t", "-", "--columns=id int", "--to=text")
    assert_read_or_refused(result, "1\n2\n", "transaction|acid")


def test_snappy_javas_framing_is_read_or_named(run, put):
    """snappy-java's SnappyCodec: a signature and two versions, then blocks that each follow their size."""
    block = pa.compress(TEXT, "snappy", asbytes=True)
    put({"t/0.snappy": b"\x82SNAPPY\0" + struct.pack(">III", 1, 1, len(block)) + block})
    result = run("convert", "t", "-", "--columns=line string", "--to=text")
    assert_read_or_refused(result, TEXT.decode(), "fram|snappy-java|hadoop")


def test_lz4_with_no_framing_is_read_or_named(run, put):
    """Athena's compression-formats page lists bare blocks among three kinds of LZ4."""
    put({"t/0.lz4": pa.compress(TEXT, "lz4_raw", asbytes=True)})
    result = run("convert", "t", "-", "--columns=line string", "--to=text")
    assert_read_or_refused(result, TEXT.decode(), "fram|hadoop")


def test_hives_int96_is_read_in_the_zone_of_its_writer(run):
    """Hive's ETypeConverter turns INT96 from UTC back into the zone in writer.time.zone."""
    write_parquet(datetime(2024, 5, 1, 16), {"writer.time.zone": "America/New_York"})
    assert_read_or_refused(run("convert", "t.parquet", "-", "--to=text"), "2024-05-01 12:00:00\n", "zone")


@pytest.mark.parametrize(
    "footer",
    [
        {"writer.date.proleptic": "false"},
        {"org.apache.spark.version": "3.5.1", "org.apache.spark.legacyDateTime": ""},
    ],
    ids=["hive", "spark"],
)
def test_an_old_date_is_read_in_the_calendar_that_the_footer_names(run, footer):
    """Hive's ETypeConverter and Spark's DataSourceUtils take such days as Julian before October 1582."""
    write_parquet(JULIAN_1500, footer)
    result = run("convert", "t.parquet", "-", "--to=text")
    assert_read_or_refused(result, "1500-01-01\n", "calendar|julian|proleptic|legacy")


def test_our_parquet_for_hive_2_reads_back(run, put):
    text = "1500-01-01\x011500-01-01 01:02:03.5\x029999-12-31 23:59:59\x01-1.25\n"
    put({"t": text})
    columns = "--columns=born date, seen array<timestamp>, price decimal(9,2)"
    run("convert", "t", "out/", columns, "--for=hive2", check=True)
    assert pq.read_table("out")["born"].to_pylist() == [JULIAN_1500]
    assert run("convert", "out", "-", check=True).stdout == text
    assert "other files" in run("schema", "show", "out", "--ddl", "--for=duckdb").stderr


def test_another_engine_changes_only_the_ddl(run, put):
    put({"t/day=1/0": "2024-05-01 12:00:00\n"})
    convert = ["convert", "t", "out/", "--columns=seen timestamp, day int"]
    run(*convert, check=True)
    assert "kept 1 file" in run(*convert, "--for=duckdb", check=True).stderr
    connection = duckdb.connect()
    connection.execute(Path("out/_CREATE_TABLE.sql").read_text())
    assert connection.sql("FROM out").fetchall() == [(datetime(2024, 5, 1, 12), 1)]
    assert '"seen" timestamp(6)' in run("schema", "show", "out", "--ddl", "--for=trino", check=True).stdout


def test_a_header_that_lacks_a_middle_column_does_not_shift_the_last(run, put):
    put({"t": "id,city\n1,Lima\n"})
    result = run("cat", "t", "--columns=id int, name string, city string", "--delimiter=,", "--skip-header=1")
    assert result.returncode == 1 and "order" in result.stderr
