"""Conversion between formats and of whole tables, also when it is interrupted."""

import bz2
import gzip
import os
import random
import resource
import signal
import subprocess
import time
import zlib
from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import ROOT, parquet_rows, streamed_rows

TABLE = pa.table({"n": [1, None], "tags": [["a", "b"], []], "kind": pa.array(["x", "x"]).dictionary_encode()})
TEXT = b"1\x01a\x02b\x01x\n\\N\x01\x01x\n"


def data_files(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("part-*")}


@pytest.mark.parametrize("ending", ["parquet", "arrow", "arrows"])
def test_between_text_and_columnar_files(lazysimple, tmp_path, ending):
    source = tmp_path / f"in.{ending}"
    with {"parquet": pq.ParquetWriter, "arrow": pa.ipc.new_file, "arrows": pa.ipc.new_stream}[ending](
        source, TABLE.schema
    ) as writer:
        writer.write_table(TABLE)
    lazysimple("convert", source, tmp_path / "out.txt", "--to", "text")
    assert (tmp_path / "out.txt").read_bytes() == TEXT

    back = tmp_path / f"back.{ending}"
    lazysimple("convert", tmp_path / "out.txt", back, "--columns=n bigint, tags array<string>, kind string")
    read = {"parquet": pq.read_table, "arrow": lambda path: pa.ipc.open_file(path).read_all()}
    assert read.get(ending, lambda path: pa.ipc.open_stream(path).read_all())(back).to_pylist() == TABLE.to_pylist()


def test_the_sample_table_comes_back_byte_for_byte(lazysimple, tmp_path):
    source = ROOT / "testdata/orders"
    lazysimple("convert", source, tmp_path / "t.parquet", "--schema", ROOT / "testdata/orders.sql")
    assert lazysimple("convert", tmp_path / "t.parquet", "-").stdout == (source / "000000_0").read_bytes()


@pytest.mark.parametrize(
    ("ending", "decompress"),
    [
        ("gz", gzip.decompress),
        ("bz2", bz2.decompress),
        ("deflate", zlib.decompress),
        ("zst", lambda data: pa.decompress(data, len(TEXT), "zstd")),
        ("snappy", lambda data: pa.decompress(data[8:], len(TEXT), "snappy")),
        ("lz4", lambda data: pa.decompress(data[8:], len(TEXT), "lz4_raw")),
    ],
)
def test_other_programs_read_our_codecs(lazysimple, tmp_path, ending, decompress):
    pq.write_table(TABLE, tmp_path / "t.parquet")
    lazysimple("convert", tmp_path / "t.parquet", tmp_path / f"t.{ending}")
    assert decompress((tmp_path / f"t.{ending}").read_bytes()) == TEXT


def test_a_value_that_would_not_read_back_leaves_no_text(lazysimple, tmp_path):
    pq.write_table(pa.table({"s": ["a", "b\nc"]}), tmp_path / "t.parquet")
    assert b"row 2, column s" in lazysimple("convert", tmp_path / "t.parquet", tmp_path / "t.txt", status=1).stderr
    assert os.listdir(tmp_path) == ["t.parquet"]
    assert lazysimple("convert", tmp_path / "t.parquet", "-", "--escape=\\").stdout == b"a\nb\\nc\n"


def test_int96_timestamps_are_never_wrapped_or_cut(lazysimple, tmp_path):
    for name, values, unit, other, text in [
        ("far", pa.array([[datetime(9999, 12, 31)]]), "us", "ns", b"9999-12-31 00:00:00\n"),
        ("fine", pa.array([1], pa.timestamp("ns")), "ns", "us", b"1970-01-01 00:00:00.000000001\n"),
    ]:
        pq.write_table(
            pa.table({"t": values}), tmp_path / name, use_deprecated_int96_timestamps=True, store_schema=False
        )
        assert lazysimple("convert", tmp_path / name, "-", "--timestamp-unit", unit).stdout == text
        failed = lazysimple("convert", tmp_path / name, "-", "--timestamp-unit", other, status=1)
        assert f"--timestamp-unit {unit}".encode() in failed.stderr


def test_a_table_goes_to_parquet_and_back(lazysimple, orders, tmp_path):
    out, back = tmp_path / "out", tmp_path / "back"
    lazysimple("convert", orders.path, out, *orders.schema, "--file-size=200KB")
    assert parquet_rows(out) == orders.rows
    sizes = [path.stat().st_size for path in data_files(out / "day=2024-05-01/region=a%2Fb")]
    assert len(sizes) > 1 and all(100_000 < size < 310_000 for size in sizes), sizes
    assert (out / "_SUCCESS").stat().st_mtime_ns >= max(data_files(out).values())

    lazysimple("convert", out, back, *orders.schema, "--compression=gzip", "--file-size=50KB")
    assert streamed_rows(lazysimple("cat", "--schema", back / "_CREATE_TABLE.sql", "--to=arrow")) == orders.rows
    lazysimple("convert", *orders.schema, tmp_path / "one.parquet")
    assert pq.read_table(tmp_path / "one.parquet").to_pylist() == orders.rows


def test_output_is_replaced_only_when_asked_and_the_source_never(lazysimple, orders, tmp_path):
    out = tmp_path / "out"
    convert = ["convert", orders.path, out, *orders.schema]
    lazysimple(*convert, "--file-size=50KB")
    before = data_files(out)
    assert b"from an earlier run" in lazysimple(*convert, "--file-size=50KB").stderr
    assert b"another setting for its file size" in lazysimple(*convert, status=1).stderr
    os.utime(orders.path / "day=2024-05-10/region=eu/000000_0")
    assert b"have since changed" in lazysimple(*convert, "--file-size=50KB", status=1).stderr
    lazysimple(*convert, "--overwrite", "--compression=bzip2", status=2)
    assert data_files(out) == before

    lazysimple(*convert, "--overwrite")
    assert parquet_rows(out) == orders.rows
    for name in ["thesis.tex", "part-list.docx", "202401_report.xlsx", "mine.parquet", "_lazysimple.log"]:
        (out / name).write_text("years of work")
        assert name.encode() in lazysimple(*convert, "--overwrite", status=2).stderr
        (out / name).unlink()
    os.symlink(orders.path, tmp_path / "link")
    for dest in [orders.path, orders.path / "sub", tmp_path, tmp_path / "link", f"{tmp_path}/absent/../orders/"]:
        assert b"source" in lazysimple("convert", orders.path, dest, *orders.schema, "--overwrite", status=2).stderr


def test_rejects_and_counts_survive_a_restart(lazysimple, orders, tmp_path):
    with (orders.path / "day=2024-05-01/region=eu/more/part-1").open("ab") as file:
        file.write(b"x\tbad\t1\r\n7\tshort")
    out, rejects = tmp_path / "out", tmp_path / "rejects"
    convert = ["convert", orders.path, out, *orders.schema, "--mode=hive", "--rejects", rejects]
    lazysimple(*convert)
    for path in [out / "_SUCCESS", rejects, max(data_files(out))]:
        path.unlink()
    assert b"invalid: 1 value in id" in lazysimple(*convert).stderr
    assert rejects.read_bytes() == b"x\tbad\t1\r\n7\tshort\n"


def assert_only_whole_files(out, orders):
    rows = parquet_rows(out) if data_files(out) else []
    assert all(row == orders.rows[row["id"]] for row in rows) and len({row["id"] for row in rows}) == len(rows)
    assert not (out / "_SUCCESS").exists() or len(rows) == len(orders.rows)


def test_a_job_killed_at_any_moment_is_finished_by_the_next(command, lazysimple, orders, tmp_path):
    rng, interrupted = random.Random(2), 0
    convert = ["convert", *orders.schema, "--file-size=20KB", "--overwrite"]
    start = time.monotonic()
    lazysimple(*convert, tmp_path / "out/")
    duration = time.monotonic() - start
    for _ in range(6):
        for _ in range(3):
            with subprocess.Popen([command, *convert, tmp_path / "out"], stderr=subprocess.DEVNULL) as job:
                time.sleep(rng.uniform(0, duration))
                job.kill()
            interrupted += job.returncode == -signal.SIGKILL
            assert_only_whole_files(tmp_path / "out", orders)
        lazysimple(*convert, tmp_path / "out")
        assert parquet_rows(tmp_path / "out") == orders.rows
    assert interrupted


def test_a_job_that_cannot_write_keeps_its_finished_files(lazysimple, orders, tmp_path):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))

    out = tmp_path / "out"
    convert = ["convert", orders.path, out, *orders.schema, "--partition=region=eu", "--threads=1"]
    assert (
        b"region=eu/part-00000.parquet: File too large"
        in lazysimple(*convert, preexec_fn=limit_file_size, status=1).stderr
    )
    assert_only_whole_files(out, orders)
    (finished,) = data_files(out).items()
    lazysimple(*convert)
    assert finished in data_files(out).items()
    assert parquet_rows(out) == [row for row in orders.rows if row["region"] == "eu"]


def test_a_full_disk(lazysimple, orders, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["sh", "-c", 'mount -t tmpfs -o size=400k tmpfs "$0"', disk], capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root")
    try:
        convert = ["convert", orders.path, disk, *orders.schema, "--file-size=50KB"]
        assert b"No space left" in lazysimple(*convert, status=1).stderr
        assert_only_whole_files(disk, orders)
        subprocess.run(["mount", "-o", "remount,size=10m", disk], check=True)
        assert b"from an earlier run" in lazysimple(*convert).stderr
        assert parquet_rows(disk) == orders.rows
    finally:
        subprocess.run(["umount", disk], check=True)


def test_a_source_behind_a_link_or_given_as_the_only_path_is_safe(lazysimple, orders, tmp_path):
    (orders.path / "day=2024-05-10").rename(tmp_path / "real")
    os.symlink(tmp_path / "real", orders.path / "day=2024-05-10")
    for dest in ["real", "real/region=eu/000000_0", "real/region=eu/new.parquet"]:
        assert (
            b"source"
            in lazysimple("convert", orders.path, tmp_path / dest, *orders.schema, "--overwrite", status=2).stderr
        )
    (tmp_path / "other.txt").write_text("1\tx\t1\n")
    assert b"give both" in lazysimple("convert", tmp_path / "other.txt", *orders.schema, "--overwrite", status=2).stderr


def test_earlier_output_outlives_a_run_that_fails_on_its_data(lazysimple, orders, tmp_path):
    convert = ["convert", orders.path, tmp_path / "out", *orders.schema]
    lazysimple(*convert)
    max(data_files(tmp_path / "out")).write_bytes(b"")
    lazysimple(*convert)
    with (orders.path / "day=2024-05-10/region=eu/000000_0").open("a") as file:
        file.write("x\ty\tz\n")
    lazysimple(*convert, "--overwrite", status=1)
    assert parquet_rows(tmp_path / "out") == orders.rows


def test_odd_columnar_files(lazysimple, tmp_path):
    pq.write_table(pa.Table.from_arrays([pa.array([1]), pa.array([2])], ["a", "a"]), tmp_path / "twice.parquet")
    assert lazysimple("convert", tmp_path / "twice.parquet", "-").stdout == b"1\x012\n"
    with pa.ipc.new_file(tmp_path / "t.arrow", TABLE.schema) as writer:
        writer.write_table(TABLE, max_chunksize=1)
    whole = (tmp_path / "t.arrow").read_bytes()
    (tmp_path / "t.arrow").write_bytes(whole[: whole.rindex(b"\xff\xff\xff\xff")])
    assert b"cut short" in lazysimple("convert", tmp_path / "t.arrow", "-", status=1).stderr
