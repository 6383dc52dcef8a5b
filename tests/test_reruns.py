"""What a second conversion does with each partition, and with the output of release 0.1.0."""

import fcntl
import json
import os
import shutil
import subprocess
from pathlib import Path

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from conftest import ROOT

COLUMNS = "--columns", "id bigint, day int"

pytestmark = pytest.mark.usefixtures("in_scratch")


def put(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def rows(folder="out"):
    return sorted(tuple(row.values()) for row in ds.dataset(folder, partitioning="hive").to_table().to_pylist())


def stamps(folder="out"):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path): (path.stat().st_ino, path.stat().st_ctime_ns) for path in files}


@pytest.fixture
def convert(lazysimple):
    """Has converted days 1 to 3. Converts again, and gives the summary or the error."""

    def convert(*flags, source="src", dest="out/", columns=COLUMNS, status=0):
        result = lazysimple("convert", source, dest, *columns, *flags, "--json", status=status)
        return result.stderr.decode() if status else json.loads(result.stdout)

    for day in (1, 2, 3):
        put(f"src/day={day}/000000_0", f"{day}0\n")
    convert()
    return convert


def test_a_second_run_touches_nothing(convert):
    before = stamps()
    summary = convert()
    assert (summary["partitions_kept"], summary["files_kept"], summary["rows"]) == (3, 3, 0)
    assert stamps() == before


@pytest.mark.parametrize(
    ("flags", "expected", "written"),
    [
        (["--sync"], [(10, 1), (21, 2), (30, 3), (40, 4)], 2),
        (["--sync", "--delete"], [(10, 1), (21, 2), (40, 4)], 2),
        (["--overwrite"], [(10, 1), (21, 2), (40, 4)], 3),
        (["--sync", "--delete", "--exclude=day=3"], [(10, 1), (21, 2), (30, 3), (40, 4)], 2),
        (["--sync", "--delete", "--partition=day=3"], [(10, 1), (20, 2)], 0),
        (["--overwrite", "--partition=day<3"], [(10, 1), (21, 2), (30, 3)], 2),
        (["--partition=day>=3"], [(10, 1), (20, 2), (30, 3), (40, 4)], 1),
    ],
)
def test_a_changed_a_gone_and_a_new_partition(convert, flags, expected, written):
    put("src/day=2/000000_0", "21\n")
    shutil.rmtree("src/day=3")
    put("src/day=4/000000_0", "40\n")
    before = stamps()
    assert "changed: day=2\n  `--sync`" in convert(status=1)
    assert stamps() == before

    summary = convert(*flags)
    assert (rows(), summary["partitions_written"]) == (expected, written)
    assert summary["partitions_removed"] == ([] if (30, 3) in expected else ["day=3"])
    assert Path("out/day=3").exists() == ((30, 3) in expected) and Path("out/_SUCCESS").exists()


def test_changing_one_partition_rewrites_only_its_file_and_its_record(convert):
    before = stamps()
    os.chmod("out/day=2/part-00000.parquet", 0o600)
    put("src/day=2/000000_0", "21\n")
    convert("--sync")
    success, record, data = sorted(path for path, stamp in stamps().items() if before.get(path) != stamp)
    assert (success, data) == ("out/_SUCCESS", "out/day=2/part-00000.parquet")
    assert len(stamps()) == len(before) and os.stat(data).st_mode & 0o777 == 0o600

    record = json.loads(Path(record).read_text())
    assert (record["version"], record["directory"], record["sources"][0]["path"]) == (2, "day=2", "000000_0")
    [file] = record["files"]
    assert (file["name"], file["size"], file["rows"]) == ("part-00000.parquet", os.path.getsize(data), 1)
    assert len(file["checksum"]) == 32


def test_the_settings_keep_their_spelling(convert):
    """Another spelling would make every partition that users have stored count as changed."""
    [file] = Path("out/_lazysimple/settings").iterdir()
    assert file.read_text() == (ROOT / "testdata/manifest-settings.json").read_text().strip()


@pytest.mark.parametrize("source", ["src/day=2", "src/day=2/000000_0", "src/day=[2]"])
def test_a_part_of_the_source_overwrites_only_its_own_partition(convert, source):
    put("t.sql", "CREATE TABLE t (id bigint) PARTITIONED BY (day int)")
    put("src/day=2/000000_0", "21\n")
    convert("--overwrite", source=source, columns=["--schema=t.sql"])
    assert rows() == [(10, 1), (21, 2), (30, 3)]
    put("src/day=2/000000_0", "22\n")
    convert("--overwrite", source=source, dest="out/day=2/", columns=["--schema=t.sql"])
    assert rows() == [(10, 1), (22, 2), (30, 3)]
    assert "named like a partition" in convert(source=source, dest="out/day=1/", columns=["--schema=t.sql"], status=2)


@pytest.mark.parametrize(
    "flags", [["--sync"], ["--sync", "--delete"], ["--overwrite"], ["--overwrite", "--partition=day=1"]]
)
@pytest.mark.parametrize("text", ["", "id\n"], ids=["empty", "header"])
def test_a_source_with_no_rows_replaces_nothing(convert, flags, text):
    put("t.sql", "CREATE TABLE t (id bigint) PARTITIONED BY (day int)")
    for day in (1, 2, 3):
        put(f"src/day={day}/000000_0", text)
    before = stamps()
    refusal = convert(*flags, "--skip-header=1", columns=["--schema=t.sql"], status=1)
    assert "has no rows" in refusal or "nothing to convert" in refusal
    assert stamps() == before


@pytest.mark.parametrize("name", ["one.parquet", "one.txt"])
def test_a_source_with_no_rows_does_not_replace_a_file(convert, name):
    convert(dest=name)
    before = Path(name).read_bytes()
    Path("unmounted").mkdir()
    assert "has no rows" in convert("--overwrite", source="unmounted", dest=name, status=1)
    assert Path(name).read_bytes() == before


def test_a_sync_that_fails_leaves_the_table_as_it_was_and_keeps_its_work(convert, lazysimple):
    put("src/day=1/000000_0", "11\n")
    put("src/day=4/000000_0", "oops\n")
    convert("--sync", "--threads=1", status=1)
    assert lazysimple("cat", "out", "--to=csv").stdout == b"id,day\n10,1\n20,2\n30,3\n"
    put("src/day=4/000000_0", "40\n")
    assert convert("--sync")["files"] == 1
    assert rows() == [(11, 1), (20, 2), (30, 3), (40, 4)]


def test_output_that_is_missing_or_of_another_size_is_written_again(convert):
    os.remove("out/day=1/part-00000.parquet")
    os.truncate("out/day=2/part-00000.parquet", 10)
    assert convert()["partitions_written"] == 2
    assert rows() == [(10, 1), (20, 2), (30, 3)]
    os.truncate("out/day=2/part-00000.parquet", 10)
    shutil.rmtree("src/day=2")
    assert "no source to write them from, in day=2" in convert(status=1)


def test_a_file_that_someone_added_is_never_synced_away(convert):
    shutil.copy("out/day=1/part-00000.parquet", "out/day=2/part-00007.parquet")
    put("src/day=2/000000_0", "21\n")
    assert "part-00007.parquet, which this conversion did not write" in convert("--sync", status=1)


def test_partitions_that_stay_must_still_fit_the_table(convert, lazysimple):
    shutil.rmtree("src/day=1")
    assert "another format" in convert("--sync", "--to=text", status=2)
    assert "other columns" in convert("--sync", columns=["--columns=id string, day int"], status=2)
    put("t.sql", "CREATE TABLE t (id bigint, note string) PARTITIONED BY (day int)")
    put("src/day=2/000000_0", "20\x01\\N\n")
    put("src/day=3/000000_0", "31\x01new\n")
    convert("--sync", columns=["--schema=t.sql"])
    assert lazysimple("cat", "out", "--to=csv").stdout == b"id,note,day\n10,,1\n20,,2\n31,new,3\n"
    assert "`note`" in Path("out/_CREATE_TABLE.sql").read_text()


def test_a_partition_that_is_spelt_anew_does_not_stand_twice(convert):
    os.rename("src/day=2", "src/day=02")
    convert("--sync")
    assert rows() == [(10, 1), (20, 2), (30, 3)] and Path("out/day=02").is_dir()


def test_a_table_stays_unfinished_until_every_partition_is_written(convert, lazysimple):
    put("src/day=2/000000_0", "oops\n")
    convert("--threads=1", dest="new/", status=1)
    assert "stays unfinished" in convert("--partition=day=3", dest="new/")["notices"][0]
    for source in ["new", "new/day=1", "new/day=*/*.parquet", "new/day=1/part-00000.parquet"]:
        assert b"is unfinished" in lazysimple("cat", source, status=1).stderr
    shutil.rmtree("src/day=2")
    assert "`--exclude day=2`" in convert(dest="new/", status=1)
    convert("--exclude", "day=2", dest="new/")
    assert rows("new") == [(10, 1), (30, 3)] and Path("new/_SUCCESS").exists()


@pytest.mark.parametrize("keys", ["", "PARTITIONED BY (day int)"])
def test_an_empty_table_has_its_columns_until_it_gets_rows(lazysimple, keys):
    put("t.sql", f"CREATE TABLE t (id bigint) {keys}")
    Path("src").mkdir()
    for _ in range(2):
        lazysimple("convert", "src", "out/", "--schema=t.sql")
        assert pq.read_table("out").column_names == ["id", "day"][: 1 + bool(keys)]
    put("src/day=1/0" if keys else "src/0", "7\n")
    lazysimple("convert", "src", "out/", "--schema=t.sql")
    assert rows() == [(7, 1) if keys else (7,)]


def test_the_rejects_have_the_lines_of_earlier_runs_too(convert):
    put("src/day=1/000000_0", "one\n")
    convert("--sync", "--mode=hive", "--rejects=bad.txt")
    shutil.rmtree("src/day=1")
    put("src/day=4/000000_0", "four\n")
    convert("--mode=hive", "--rejects=bad.txt")
    assert Path("bad.txt").read_text() == "one\nfour\n"
    put("mine.txt", "years of work")
    assert "already exists" in convert("--mode=hive", "--rejects=mine.txt", status=1)


def test_a_second_writer_is_refused(convert, command):
    with open("out/_lazysimple/lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "another job is writing" in convert("--overwrite", status=1)
    subprocess.run([command, "convert", "src", "out/", *COLUMNS, "--overwrite"], check=True)


def test_a_later_releases_output_is_left_alone(convert):
    put("out/_lazysimple/job.json", '{"version": 3}')
    assert "later release" in convert("--overwrite", status=1)


def test_a_key_in_the_file_must_agree_with_its_directory(lazysimple):
    put("t.sql", "CREATE TABLE t (id bigint) PARTITIONED BY (day int)")
    Path("src/day=1").mkdir(parents=True)
    pq.write_table(pa.table({"id": [10], "day": [2]}), "src/day=1/0.parquet")
    assert b"day differs" in lazysimple("cat", "src", "--schema=t.sql", status=1).stderr


@pytest.fixture
def released(lazysimple):
    """Copies what release 0.1.0 wrote. Gives a function that converts its source again."""
    shutil.copytree(ROOT / "testdata/release-0.1.0", ".", dirs_exist_ok=True)
    for path in Path("text").glob("*/*"):
        os.utime(path, (1714564800, 1714564800))

    def convert(dest, *flags, status=0):
        own = ["--to=text", "--compression=gzip"] if dest == "gzip" else ["--file-size=1KB"]
        result = lazysimple("convert", "text", dest, "--schema=t.sql", *own, *flags, "--json", status=status)
        return result.stderr.decode() if status else json.loads(result.stdout)

    return convert


RELEASED_ROWS = [(day * 100 + n, day) for day, count in [(1, 3), (2, 60), (3, 3)] for n in range(count)]


def ids_and_days(lazysimple, folder):
    schema = ["--schema=t.sql"] if folder == "gzip" else []
    lines = lazysimple("cat", folder, *schema, "--to=jsonl").stdout.splitlines()
    return sorted((row["id"], row["day"]) for row in map(json.loads, lines))


@pytest.mark.parametrize("dest", ["finished", "unfinished", "gzip"])
@pytest.mark.parametrize("flags", [[], ["--sync"], ["--overwrite"]])
def test_released_output_opens_and_is_finished_or_replaced(released, lazysimple, dest, flags):
    if dest == "unfinished":
        opened = lazysimple("cat", dest, "--to=jsonl")
        assert b"did not finish" in opened.stderr and len(opened.stdout.splitlines()) == len(rows(dest)) > 3
    else:
        assert ids_and_days(lazysimple, dest) == RELEASED_ROWS
    before = stamps(f"{dest}/day=1")
    released(dest, *flags)
    assert ids_and_days(lazysimple, dest) == RELEASED_ROWS
    assert (stamps(f"{dest}/day=1") == before) == (dest != "gzip" and flags != ["--overwrite"])
    assert released(dest)["partitions_kept"] == 3


def test_released_output_outlives_its_source(released, lazysimple):
    shutil.rmtree("text/day=1")
    assert "`--sync`" in released("finished", status=1)
    for _ in range(2):
        assert released("finished", "--sync")["partitions_gone"] == ["day=1"]
        assert ids_and_days(lazysimple, "finished") == RELEASED_ROWS


def test_a_released_file_that_was_cut_short_is_written_again(released, lazysimple):
    os.truncate("finished/day=1/part-00002.parquet", 100)
    released("finished")
    assert ids_and_days(lazysimple, "finished") == RELEASED_ROWS


def test_a_partition_added_to_released_output_is_kept(released):
    shutil.copytree("finished/day=1", "finished/day=9")
    assert released("finished")["partitions_gone"] == ["day=9"]
    assert Path("finished/day=9").exists()


def test_part_of_a_table_does_not_finish_released_output(released):
    assert "did not finish" in released("unfinished", "--partition=day=3", "--sync", status=2)
    assert not Path("unfinished/_SUCCESS").exists()


def test_one_partition_without_its_key_does_not_replace_the_table(convert):
    before = stamps()
    assert "`--partition-by day`" in convert(
        "--overwrite", source="src/day=1", columns=["--columns=id bigint"], status=2
    )
    assert stamps() == before


def test_part_of_a_table_is_not_written_among_files_of_unknown_format(convert):
    assert "format is not known" in convert("--overwrite", "--partition=day=1", source="out", dest="src/", status=2)


def test_a_glob_does_not_double_a_partition_that_was_respelled(convert):
    os.rename("src/day=1", "src/day=01")
    assert "same values" in convert("--sync", source="src/day=*", status=2)
    assert rows() == [(10, 1), (20, 2), (30, 3)]


def test_the_marks_of_a_failed_job_in_one_partition_go_when_it_is_written(convert):
    put("src/day=1/000000_0", "x\n")
    convert(source="src/day=1", dest="new/day=1", status=1)
    put("src/day=1/000000_0", "10\n")
    convert(dest="new/")
    assert os.listdir("new/day=1") == ["part-00000.parquet"]


@pytest.mark.parametrize("glob", ["day=1", "day=1/*", "day=1/**"])
def test_an_excluded_partition_outlives_its_source(convert, glob):
    shutil.rmtree("src/day=1")
    convert("--sync", "--delete", "--exclude", glob)
    assert rows() == [(10, 1), (20, 2), (30, 3)]


@pytest.mark.parametrize("source", ["src/day=2/000001_0", "src/*/000001_0"])
def test_some_of_a_partitions_files_do_not_replace_it(convert, source):
    put("src/day=2/000001_0", "21\n")
    put("t.sql", "CREATE TABLE t (id bigint) PARTITIONED BY (day int)")
    convert("--sync")
    assert "000000_0 would go" in convert("--sync", source=source, columns=["--schema=t.sql"], status=2)
    assert rows() == [(10, 1), (20, 2), (21, 2), (30, 3)]
