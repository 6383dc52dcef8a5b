"""Input past a limit, or hostile in its size, is refused or read within a cap on memory and time."""

import os
import resource
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

STRING = ["--columns", "s string"]


def capped(mebibytes):
    limit = mebibytes << 20
    return {"timeout": 120, "preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))}


def zstd(text):
    return pa.Codec("zstd").compress(text).to_pybytes()


@pytest.fixture
def endless_line(tmp_path):
    with (tmp_path / "line").open("wb") as file:
        file.truncate(10 << 30)
    return tmp_path / "line"


def test_ten_gigabytes_with_no_newline(lazysimple, endless_line, tmp_path):
    failed = lazysimple("convert", endless_line, tmp_path / "out", *STRING, "--threads=2", status=1, **capped(3000))
    assert b"line 1, byte 0: the record is longer than 256 MiB" in failed.stderr
    assert os.listdir(tmp_path) == ["line"]


def test_a_pipe_with_no_schema_is_refused_before_it_is_copied(lazysimple, endless_line):
    with subprocess.Popen(["cat", endless_line], stdout=subprocess.PIPE) as feeder:
        assert b"longer than 256 MiB" in lazysimple("cat", "-", stdin=feeder.stdout, status=1).stderr
        assert feeder.poll() is None
        feeder.kill()


def test_a_small_file_that_inflates_to_100_gigabytes(lazysimple, tmp_path):
    (tmp_path / "t.zst").write_bytes(zstd(b"a" * 10**8) * 1000)
    failed = lazysimple("cat", tmp_path / "t.zst", *STRING, "--threads=2", status=1, **capped(3000))
    assert b"longer than 256 MiB" in failed.stderr


def test_long_rows_in_a_small_file_are_not_all_held(command, tmp_path):
    (tmp_path / "t.zst").write_bytes(zstd((b"a" * 10**6 + b"\n") * 100) * 15)
    reading = [command, "cat", tmp_path / "t.zst", *STRING, "--to=arrow", "--threads=2"]
    with subprocess.Popen(reading, stdout=subprocess.PIPE) as cat:
        next(pa.ipc.open_stream(cat.stdout))
        with open(f"/proc/{cat.pid}/status") as status:
            peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
        cat.kill()
    assert peak < 600 << 10


def test_parquet_with_long_rows_is_read_in_short_batches(lazysimple, tmp_path):
    pq.write_table(pa.table({"s": ["a" * 2**20] * 100}), tmp_path / "t.parquet")
    pq.write_table(pa.table({"s": [f"{row:01000000}" for row in range(100)]}), tmp_path / "u.parquet")
    for name in "tu":
        batches = list(pa.ipc.open_stream(lazysimple("cat", tmp_path / f"{name}.parquet", "--to=arrow").stdout))
        assert sum(map(len, batches)) == 100 and max(map(len, batches)) <= 16


def test_a_schema_file_has_a_limit(lazysimple, endless_line):
    assert b"64 MiB at most" in lazysimple("schema", "show", endless_line, status=2, **capped(3000)).stderr


def test_a_file_that_shrinks(command, tmp_path):
    (tmp_path / "t").write_bytes(b"some text\n" * 5_000_000)
    reading = [command, "cat", tmp_path / "t", *STRING, "--to=arrow", "--threads=2"]
    with subprocess.Popen(reading, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as cat:
        cat.stdout.read(1000)
        os.truncate(tmp_path / "t", 100)
        assert b"became shorter" in cat.communicate()[1] and cat.returncode == 1


def test_a_loop_of_links(lazysimple, tmp_path):
    (tmp_path / "again").symlink_to(tmp_path)
    assert b"again: this link makes a loop" in lazysimple("cat", tmp_path, *STRING, status=1).stderr


def test_a_part_that_cannot_be_read(lazysimple, tmp_path):
    (tmp_path / "t").mkdir()
    (tmp_path / "t/000000_0").write_text("x\n")
    (tmp_path / "t/000001_0").symlink_to(tmp_path / "gone")
    assert b"000001_0" in lazysimple("convert", tmp_path / "t", tmp_path / "out.parquet", *STRING, status=1).stderr
    assert os.listdir(tmp_path) == ["t"]


def test_a_partition_value_cannot_leave_its_directory(lazysimple, tmp_path):
    (tmp_path / "t/k=..%2Fx").mkdir(parents=True)
    (tmp_path / "t/k=..%2Fx/0").write_text("x\n")
    lazysimple("convert", tmp_path / "t", f"{tmp_path}/out/", *STRING)
    assert [path.parent for path in tmp_path.rglob("*.parquet")] == [tmp_path / "out/k=..%2Fx"]


def test_a_thrift_record_cannot_leave_out_values_without_end(lazysimple, tmp_path):
    fields = " ".join(f"{id}: string f{id};" for id in range(1, 1001))
    (tmp_path / "s.thrift").write_text(f"struct S {{{fields}}} struct R {{1: list<S> all}}")
    (tmp_path / "r").write_bytes(b"\x0f\0\x01\x0c" + (10**7).to_bytes(4) + bytes(10**7 + 1))
    schema = f"--schema={tmp_path}/s.thrift#R"
    failed = lazysimple("cat", tmp_path / "r", "--from=thrift", schema, "--threads=2", status=1, **capped(4000))
    assert b"leaves out more than" in failed.stderr
