"""Files that are not what the user thinks, and text that must stay text."""

import io

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pytest
from conftest import streamed_rows

COLUMNS = ["--columns", "id int, name string"]
TABLE = pa.table({"id": [1, 2], "name": ["a", "b"]})


def written(write, **options):
    out = io.BytesIO()
    write(TABLE, out, **options)
    return out.getvalue()


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (written(pq.write_table), "Parquet"),
        (written(pyarrow.orc.write_table), "ORC"),
        (written(pyarrow.orc.write_table, compression="zlib"), "ORC"),
        (written(pyarrow.orc.write_table, compression="snappy"), "ORC"),
        (b"SEQ\x06\x22org.apache.hadoop.io.BytesWritable", "a SequenceFile"),
        *(("1\x01ann\n".encode(name), "UTF-16") for name in ["utf-16", "utf-16-le", "utf-16-be"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_format_is_named(lazysimple, content, name):
    failed = lazysimple("cat", "-", "--columns=s string", input=content, status=1)
    assert f"the file is {name}".encode() in failed.stderr
    checked = lazysimple("check", "-", *COLUMNS, input=content, status=1)
    assert name.encode() in checked.stdout + checked.stderr


def test_text_that_only_starts_like_another_format(lazysimple):
    result = lazysimple("cat", "-", "--columns=x string, y string", "--to=csv", input=b"ORC\x01ORC\n")
    assert result.stdout == b"x,y\nORC,ORC\n"
    zeros = ["--columns=p string, q string, r string, s string, t string", "--delimiter=\\0", "--to=csv"]
    assert lazysimple("cat", "-", *zeros, input=b"a\0b\0c\0d\0e\n").stdout.endswith(b"a,b,c,d,e\n")


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (b'"1","a"\n', [*COLUMNS, "--delimiter=,"], "quoted CSV"),
        (b'1,a\n"2",b\n', [*COLUMNS, "--delimiter=,"], "quoted CSV"),
        (b'1,a\n2,"b,c"\n', [*COLUMNS, "--delimiter=,"], "quoted CSV"),
        (b'"1","a"\n"2","b"\n', [], "quoted CSV"),
        (b'{"id":1,"name":"a"}\n', COLUMNS, "JSON lines"),
        (b"1;a;2,5\n", ["--columns=id int, name string, price double", "--delimiter=,"], "--delimiter ';'"),
        (b"31/01/2024\n", ["--columns=day date"], "yyyy-MM-dd"),
        (b"id\x01name\n1\x01a\n", COLUMNS, "--skip-header 1"),
        (b"key\x01label\n1\x01a\n", COLUMNS, "--skip-header 1"),
    ],
)
def test_the_likely_cause_is_named(lazysimple, text, options, cause):
    assert cause in lazysimple("cat", "-", *options, input=text, status=1).stderr.decode()


def test_quotes_are_data_where_they_could_be(lazysimple):
    options, text = [*COLUMNS, "--delimiter=,"], b'1,"a"\n'
    assert streamed_rows(lazysimple("cat", "-", *options, "--to=arrow", input=text)) == [{"id": 1, "name": '"a"'}]
    assert b"quoted CSV" in lazysimple("check", "-", *options, input=text).stdout


def test_a_header_is_inferred_only_if_every_file_has_it(lazysimple, tmp_path):
    (tmp_path / "0").write_text("id,name\n1,a\n")
    (tmp_path / "1").write_text("id,name\n2,b\n")
    assert streamed_rows(lazysimple("cat", tmp_path, "--to=arrow")) == TABLE.to_pylist()
    (tmp_path / "2").write_text("3,c\n4,d\n")
    assert b"/2, line 1, byte 0: this file lacks the header" in lazysimple("cat", tmp_path, status=1).stderr


@pytest.mark.parametrize(("row", "day"), [("1\x01a\n", 5), ("1\x01a\x017\n", 7)])
def test_a_key_among_the_columns_comes_from_where_it_is(lazysimple, tmp_path, row, day):
    (tmp_path / "day=5").mkdir()
    (tmp_path / "day=5/0").write_text(row)
    result = lazysimple("cat", tmp_path, "--columns=id int, name string, day int", "--to=arrow")
    assert streamed_rows(result) == [{"id": 1, "name": "a", "day": day}]


def test_slips_in_converting_write_nothing(lazysimple, tmp_path):
    (tmp_path / "t/k=").mkdir(parents=True)
    (tmp_path / "t/k=/0").write_text("1\x01a\n")
    (tmp_path / "t.sql").write_text(ddl := "create table t (id int, name string) partitioned by (k string)")
    for arguments, status, cause in [
        (["out.parquet.gz"], 2, "name the compression"),
        (["out.CSV"], 2, "`cat` for CSV"),
        (["t.sql", "--overwrite"], 2, "schema's file"),
        (["out/", "--partition=k==absent"], 1, "no partition"),
        (["out/"], 1, "read back as NULL"),
        ([], 2, "give SOURCE and DEST"),
    ]:
        failed = lazysimple("convert", "t", *arguments, "--schema=t.sql", cwd=tmp_path, status=status)
        assert cause in failed.stderr.decode()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["t", "t.sql"]
    assert (tmp_path / "t.sql").read_text() == ddl


def test_check_passes_what_is_allowed(lazysimple):
    assert b"invalid" in lazysimple("check", "-", "--columns=n int", "--allow=invalid", input=b"1\nx\n").stdout


def test_lengths_are_laid_over_nested_parquet_strings(lazysimple, tmp_path):
    pq.write_table(pa.table({"codes": [["a", "bc"]]}), tmp_path / "t.parquet")
    assert lazysimple("convert", tmp_path / "t.parquet", "-", "--columns=codes array<char(2)>").stdout == b"a \x02bc\n"


def test_hive_gets_no_definition_for_the_flat_dialect(lazysimple, tmp_path):
    pq.write_table(TABLE, tmp_path / "t.parquet")
    lazysimple("convert", tmp_path / "t.parquet", f"{tmp_path}/out/", "--dialect=flat")
    assert (tmp_path / "out/_SUCCESS").exists() and not (tmp_path / "out/_CREATE_TABLE.sql").exists()


def test_names_in_ddl_cannot_end_the_statement_or_reach_the_terminal(lazysimple, tmp_path):
    pq.write_table(pa.table({"a`; DROP TABLE t; --\x1b[2J": [{"${x}\n": 1}]}), tmp_path / "t.parquet")
    ddl = lazysimple("schema", "infer", tmp_path / "t.parquet").stdout.decode()
    assert r"`a``\u003b DROP TABLE t\u003b --\u001b[2J` struct<`\u0024{x}\u000a`:bigint>" in ddl
    assert ddl.count(";") == 1


def test_arguments_do_not_reach_the_terminal(lazysimple):
    assert b"\r" not in lazysimple("cat", "-", "--to", "x\ry", status=2).stderr


@pytest.mark.parametrize(("ending", "options", "status"), [("", [], 0), ("", ["--ddl"], 0), ("oops", [], 2)])
def test_credentials_in_a_location_are_not_shown(lazysimple, tmp_path, ending, options, status):
    (tmp_path / "t.sql").write_text(f"create table t (n int) location 's3n://KEY:SE/CRET@bucket/t' {ending}")
    shown = lazysimple("schema", "show", tmp_path / "t.sql", *options, status=status)
    assert b"@bucket" in shown.stdout + shown.stderr and b"CRET" not in shown.stdout + shown.stderr
