"""The Python package's own functions."""

import gzip
import io
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from decimal import Decimal

import lazysimple as ls
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import ROOT, parquet_rows

COLUMNS = "id bigint, tags array<string>, attrs map<string,decimal(5,2)>"
TEXT = b"1\x01a\x02b\x01k\x031.50\n2\x01\\N\x01\n"
ROWS = [{"id": 1, "tags": ["a", "b"], "attrs": [("k", Decimal("1.50"))]}, {"id": 2, "tags": None, "attrs": []}]
SCHEMA = pa.schema(
    {"id": pa.int64(), "tags": pa.list_(pa.string()), "attrs": pa.map_(pa.string(), pa.decimal128(5, 2))}
)


def test_every_kind_of_source_and_schema(tmp_path):
    path, ddl = tmp_path / "000000_0", tmp_path / "t.sql"
    path.write_bytes(TEXT)
    (tmp_path / "t.gz").write_bytes(gzip.compress(TEXT))
    ddl.write_text(f"CREATE TABLE t ({COLUMNS}) LOCATION '{path}'", encoding="utf-16")
    for schema in [COLUMNS, SCHEMA, ddl, str(ddl), ddl.read_text("utf-16")]:
        with path.open("rb") as plain, gzip.open(tmp_path / "t.gz") as unzipped:
            for source in [path, str(path), path.as_uri(), tmp_path / "*.gz", io.BytesIO(TEXT), plain, unzipped]:
                assert ls.read_table(source, schema=schema).to_pylist() == ROWS
    assert ls.read_table(schema=ddl, columns=["tags"], limit=1).to_pylist() == [{"tags": ["a", "b"]}]
    assert ls.read_table(io.BytesIO(b"id,n\n1,x\n")).to_pylist() == [{"id": 1, "n": "x"}]
    assert ls.read_table(path, COLUMNS).to_pandas()["id"].tolist() == [1, 2]
    assert "array<string>" in ls.infer_schema(path)
    with pytest.raises(TypeError, match="binary mode"):
        ls.read_table(io.StringIO(""), COLUMNS)


def test_a_partitioned_table_is_read_and_converted(orders, tmp_path):
    schema = orders.schema[1]
    assert ls.read_table(schema=schema).to_pylist() == orders.rows
    assert [row for batch in ls.read_batches(schema=schema) for row in batch.to_pylist()] == orders.rows
    columns = "id bigint, note string, sizes array<int>, day date"
    late = ls.read_table(
        orders.path, columns, delimiter="\t", partition_by=["day", "region"], partition="day>2024-05-02"
    )
    assert late.to_pylist() == [row for row in orders.rows if row["day"] > date(2024, 5, 2)]
    assert ls.convert(None, tmp_path / "out", schema).rows == len(orders.rows)
    assert parquet_rows(tmp_path / "out") == orders.rows
    assert ls.convert(None, tmp_path / "out", schema).rows == 0
    out = io.BytesIO()
    ls.convert(io.BytesIO(TEXT), out, COLUMNS)
    assert pq.read_table(out).to_pylist() == ROWS


def test_thrift(tmp_path):
    (tmp_path / "old.thrift").write_text("struct P {2: string name; 9: i32 gone}")
    options = {"schema": f"{ROOT}/testdata/tweets.thrift#Person", "protocol": "compact"}
    ls.convert(
        io.BytesIO(b"Ann\x015\n"), tmp_path / "r", to="thrift", written_with=f"{tmp_path}/old.thrift#P", **options
    )
    assert (tmp_path / "r").read_bytes() == b"\x28\x03Ann\x00"
    rows = ls.read_table(tmp_path / "r", format="thrift", **options).to_pylist()
    assert rows == [{"twitter_username": None, "full_name": "Ann", "interests": None}]


def test_errors_have_their_place_and_losses_are_told(tmp_path):
    path = tmp_path / "t"
    path.write_bytes(TEXT + b"3\x01a\x01k\x03x\n")
    for read in [
        ls.read_table,
        lambda *given: list(ls.read_batches(*given)),
        lambda *given: ls.dataset(*given).to_table(),
    ]:
        with pytest.raises(ls.DataError, match="`allow='invalid'`") as raised:
            read(path, COLUMNS)
        error = pickle.loads(pickle.dumps(raised.value))
        assert (error.file, error.line, error.column, error.kind) == (str(path), 3, "attrs.value", "invalid")
    with pytest.raises(Exception, match="t, line 3, byte 25, column attrs.value"):
        ls.scan_polars(path, COLUMNS).collect()
    with pytest.warns(ls.LossWarning, match="invalid: 1 in 'attrs.value'"):
        assert len(ls.read_table(path, COLUMNS, allow=["invalid"])) == 3
    assert ls.check(path, COLUMNS)["losses"][0]["first"][0]["line"] == 3

    for arguments, kind in [
        ({"schema": "id bigin"}, ls.UsageError),
        ({"schema": COLUMNS, "delimeter": ","}, ls.UsageError),
        ({"schema": COLUMNS, "columns": ["x"]}, ls.UsageError),
        ({"schema": "absent.sql"}, FileNotFoundError),
    ]:
        with pytest.raises(kind):
            ls.read_table(path, **arguments)
    with pytest.raises(FileNotFoundError):
        ls.read_table(tmp_path / "absent", COLUMNS)

    class Broken(io.RawIOBase):
        def read(self, size):
            raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        ls.read_table(Broken(), COLUMNS)


def test_writing(tmp_path):
    out, path = io.BytesIO(), tmp_path / "t.txt"
    ls.write_table(pa.Table.from_pylist(ROWS, SCHEMA), out)
    assert out.getvalue() == TEXT
    for frame in [pl.DataFrame, pd.DataFrame]:
        data = frame({"code": ["a", None], "ID": [1, 2]})
        ls.write_table(data, path, "id int, code char(2)", delimiter="|", overwrite=True)
        assert path.read_bytes() == b"1|a \n2|\\N\n"
    with pytest.raises(FileExistsError, match="overwrite=True"):
        ls.write_table(data, path)
    for bad, schema in [({"a": ["x", "y\n"]}, None), ({"a": [1.5]}, "a int"), ({"a": ["1e60"]}, "a float")]:
        with pytest.raises(ls.DataError) as raised:
            ls.write_table(pa.table(bad), path, schema, overwrite=True)
        assert raised.value.column == "a" and path.read_bytes() == b"1|a \n2|\\N\n"

    data = pa.table({"day": [date(2024, 5, 1), None], "id": [1, 2]})
    ls.write_table(data, tmp_path / "d", partition_by="day", compression="gzip")
    ls.write_table(data, tmp_path / "d", tmp_path / "d/_CREATE_TABLE.sql", append=True)
    for schema, options in [(None, {}), ("id bigint, day date", {}), (tmp_path / "d/_CREATE_TABLE.sql", {"null": ""})]:
        with pytest.raises(ls.UsageError, match="_CREATE_TABLE.sql"):
            ls.write_table(data, tmp_path / "d", schema, append=True, **options)
    with pytest.raises(ls.UsageError, match="Parquet"):
        ls.write_table(data, tmp_path / "t.parquet")
    assert len(list(tmp_path.glob("d/day=2024-05-01/*"))) == 2
    assert ls.read_table(schema=tmp_path / "d/_CREATE_TABLE.sql")["id"].to_pylist() == [1, 1, 2, 2]


@pytest.mark.parametrize(
    "job", ["convert(sys.stdin.buffer, sys.argv[1], 'a int')", "read_table('/dev/stdin', 'a int', columns=[])"]
)
def test_ctrl_c_stops_an_endless_job(tmp_path, job):
    script = f"import sys, lazysimple; lazysimple.convert; print(flush=True); lazysimple.{job}"
    with subprocess.Popen(["yes", "1"], stdout=subprocess.PIPE) as endless:
        arguments = [sys.executable, "-c", script, tmp_path / "out.parquet"]
        child = subprocess.Popen(arguments, stdin=endless.stdout, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        child.stdout.readline()
        time.sleep(0.5)
        child.send_signal(signal.SIGINT)
        try:
            assert b"KeyboardInterrupt" in child.communicate(timeout=20)[1]
        finally:
            endless.kill()
    assert not list(tmp_path.iterdir())


def test_the_gil_is_released(tmp_path):
    # Only another Python thread feeds the pipe, so holding the GIL would never end.
    os.mkfifo(pipe := tmp_path / "pipe")
    for job in [
        lambda: len(ls.read_table(pipe, COLUMNS)),
        lambda: ls.convert(pipe, tmp_path / "a.parquet", COLUMNS).rows,
    ]:
        feeder = threading.Timer(0.1, pipe.write_bytes, [TEXT * 50_000])
        feeder.start()
        assert job() == 100_000
        feeder.join()


def rows_of(path):
    return len(ls.read_table(path, COLUMNS)), ls.convert(path, io.BytesIO(), COLUMNS).rows


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_it_works_after_a_fork(tmp_path):
    (path := tmp_path / "t").write_bytes(TEXT * 300_000)
    assert rows_of(path) == (600_000, 600_000)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(rows_of, [path] * 3).get(120) == [(600_000, 600_000)] * 3


@pytest.mark.parametrize(
    ("data", "schema", "text"),
    [
        (pd.DataFrame({"id": [7, 8], "v": ["a", "b"]}).set_index("id"), None, "7\x01a\n8\x01b\n"),
        (pd.DataFrame({"v": list("abcd")}).iloc[[0, 1, 3]], None, "a\nb\nd\n"),
        (pd.DataFrame({"a": [5], "b": [19.99]}), "a decimal(9,2), b decimal(9,2)", "5.00\x0119.99\n"),
        (pl.DataFrame({"a": pl.Series(["x", None], dtype=pl.Categorical)}), "a string", "x\n\\N\n"),
        (pl.DataFrame({"a": ["2024-01-31"], "b": [[]]}), "a date, b array<string>", "2024-01-31\x01\n"),
        (pl.DataFrame({"a": [[1], None, [2, 3]]}).slice(1), "a array<int>", "\\N\n2\x023\n"),
        (pa.table({"a": [{"Y": None, "x": 1}, None]}), "a struct<x:int,y:string>", "1\x02\\N\n\\N\n"),
        (pa.table({"a": pa.array([[("k", 1)]], pa.map_(pa.string(), pa.int64()))}), "a map<string,int>", "k\x031\n"),
        (pa.table({"a": ["0xFF"]}), "a int", None),
        (pa.table({"a": [1_700_000_000]}), "a timestamp", None),
        (pa.table({"a": [[2**31]]}), "a array<int>", None),
        (pd.DataFrame({"a": [pd.Period("2024-01")]}), None, None),
    ],
)
def test_frames_are_fitted_to_the_schema_without_loss(data, schema, text):
    out = io.BytesIO()
    if text is None:
        with pytest.raises(ls.Error, match="column a"):
            ls.write_table(data, out, schema)
    else:
        ls.write_table(data, out, schema)
        assert out.getvalue().decode() == text


def test_a_relative_path_keeps_its_meaning(tmp_path, monkeypatch):
    (tmp_path / "t").write_bytes(TEXT)
    monkeypatch.chdir(tmp_path)
    rows = ls.dataset("t", COLUMNS)
    monkeypatch.chdir("/")
    assert rows.to_table().to_pylist() == ROWS


@pytest.mark.parametrize(
    ("values", "text"),
    [
        (pa.array([[1], [2, 3], None, [4]], pa.list_view(pa.int64())), b"1\n2\x023\n\\N\n4\n"),
        (pa.array([[1, 2], None], pa.list_(pa.int64(), 2)), b"1\x022\n\\N\n"),
        (pa.array([["x"], ["1"], ["y"]]).slice(1, 1), b"1\n"),
        (pa.array([["x"], ["1", None]], pa.list_(pa.dictionary(pa.int8(), pa.string()))).slice(1), b"1\x02\\N\n"),
    ],
)
def test_every_layout_of_list_is_cast_whole(values, text):
    ls.write_table(pa.table({"a": values}), out := io.BytesIO(), "a array<int>")
    assert out.getvalue() == text


def test_a_slice_of_maps_is_cast():
    maps = pa.array([[("k", "x")], [("k", "1")], None], pa.map_(pa.string(), pa.string()))
    ls.write_table(pa.table({"m": maps.slice(1)}), out := io.BytesIO(), "m map<string,int>")
    assert out.getvalue() == b"k\x031\n\\N\n"


def test_a_cast_is_in_the_tables_zone():
    data, zone = pa.table({"t": ["2024-01-01 12:00:00"]}), {"hive.local.time.zone": "Asia/Tokyo"}
    ls.write_table(data, out := io.BytesIO(), "t timestamp with local time zone", properties=zone)
    assert out.getvalue() == b"2024-01-01 12:00:00.0 Asia/Tokyo\n"


def test_appending_checks_types_and_keys_keep_their_order(tmp_path):
    data = pa.table({"id": [1], "a": ["x"], "b": ["y"]})
    ls.write_table(
        data, tmp_path, "create table t (id int) partitioned by (a string, b string)", partition_by=["b", "a"]
    )
    assert "`b` string,\n  `a` string" in (tmp_path / "_CREATE_TABLE.sql").read_text()
    with pytest.raises(ls.UsageError, match="types"):
        ls.write_table(data, tmp_path, "id string", partition_by=["b", "a"], append=True)


def test_every_option_of_a_table_is_a_keyword():
    assert {*ls.Options.__annotations__, "schema"} == {*ls._native.OPTION_NAMES, "properties"}


def test_a_table_is_synced(orders, tmp_path):
    out, schema = tmp_path / "out", orders.schema[1]
    ls.convert(None, out, schema)
    (orders.path / "day=2024-05-10/region=eu/000000_0").write_text("7\tx\t1\n")
    (orders.path / "day=2024-05-02").rename(tmp_path / "away")
    with pytest.raises(FileExistsError, match="sync=True"):
        ls.convert(None, out, schema)
    gone = ["day=2024-05-02/region=__HIVE_DEFAULT_PARTITION__"]
    assert ls.convert(None, out, schema, sync=True).partitions_gone == gone
    assert ls.convert(None, out, schema, sync=True, delete=True).partitions_removed == gone
    assert ls.read_table(out, exclude="region=a*").num_rows == 4051


@pytest.mark.parametrize("name", ["t.txt", "t/"])
def test_overwriting_keeps_permissions_and_spares_rows_and_the_schema(tmp_path, name):
    data, dest = pa.table({"id": [1]}), f"{tmp_path}/{name}"
    ls.write_table(data, dest)
    [file] = [tmp_path / name] if name == "t.txt" else tmp_path.glob("t/part-*")
    file.chmod(0o600)
    with pytest.raises(ls.DataError, match="has no rows"):
        ls.write_table(data[:0], dest, overwrite=True)
    ls.write_table(pa.table({"id": [2]}), dest, overwrite=True)
    [file] = [tmp_path / name] if name == "t.txt" else tmp_path.glob("t/part-*")
    assert (file.read_text(), file.stat().st_mode & 0o777) == ("2\n", 0o600)
    schema = tmp_path / ("t.txt" if name == "t.txt" else "t/_CREATE_TABLE.sql")
    schema.write_text("CREATE TABLE mine (id bigint)")
    with pytest.raises(ls.UsageError, match="schema's file"):
        ls.write_table(data, dest, schema, overwrite=True)


def test_several_writers_append_at_once(tmp_path):
    def append(number):
        data = pa.table({"id": [number] * 2, "k": ["a", "b"]})
        ls.write_table(data, tmp_path, "id bigint", partition_by="k", append=True)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(append, range(12)))
    assert sorted(ls.read_table(tmp_path, "id bigint")["id"].to_pylist()) == sorted([*range(12)] * 2)
