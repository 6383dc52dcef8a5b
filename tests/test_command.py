"""The command, as a user sees it."""

import os
import pty
import subprocess

import pyarrow as pa
import pytest
from conftest import ROOT

COLUMNS = ["--columns", "n int, s string, m map<int,double>", "--delimiter", "|"]
TEXT = b'1|a,"b"\x1b|1\x03NaN\x022\x030.5\n\\N||\\N\n'


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("table", '   n  s          m\n----  ---------  -------------------\n'
                  '   1  a,"b"\\x1b  {"1":"NaN","2":0.5}\nNULL             NULL\n'),
        ("jsonl", '{"n":1,"s":"a,\\"b\\"\\u001b","m":{"1":"NaN","2":0.5}}\n{"n":null,"s":"","m":null}\n'),
        ("csv", 'n,s,m\n1,"a,""b""\x1b","{""1"":""NaN"",""2"":0.5}"\n,"",\n'),
    ],
)  # fmt: skip
def test_cat(lazysimple, output, expected):
    assert lazysimple("cat", "-", *COLUMNS, "--to", output, input=TEXT).stdout.decode() == expected


def test_cat_selects_and_limits_an_arrow_stream(lazysimple):
    result = lazysimple("cat", "-", *COLUMNS, "--to=arrow", "--select=s,N", "--limit=1", input=TEXT + b"bad\n")
    assert pa.ipc.open_stream(result.stdout).read_all().to_pylist() == [{"s": 'a,"b"\x1b', "n": 1}]


@pytest.mark.parametrize("spelling", ["\\t", "\\011", "\\x09", "^I", "\t", "\\u0009"])
def test_delimiter_spellings(lazysimple, spelling):
    result = lazysimple("cat", "-", "--columns=a int, b int", "--delimiter", spelling, "--to=csv", input=b"1\t2\n")
    assert result.stdout == b"a,b\n1,2\n"


@pytest.mark.parametrize("output", ["table", "jsonl", "csv", "arrow"])
def test_a_closed_pipe_ends_cat_quietly(command, tmp_path, output):
    (tmp_path / "t").write_bytes(TEXT * 50_000)
    arguments = [command, "cat", tmp_path / "t", *COLUMNS, "--to", output]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as cat:
        cat.stdout.read(10)
        cat.stdout.close()
        assert (cat.stderr.read(), cat.wait()) == (b"", 0)


def test_losses_are_counted(lazysimple):
    result = lazysimple("cat", "-", "--columns=a int", "--mode=hive", input=b"x\n1.5\ny\n")
    assert result.stderr.decode().splitlines() == [
        'invalid: 2 values in a; first: "x" is not a valid INT',
        'precision: 1 value in a; first: "1.5" has a fraction, which INT cannot hold',
    ]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["-", "--columns=a int, b lsit<int>"], 2, "         ^^^^"),
        (["-", "--columns=a int", "--select=b"], 2, 'no column "b"'),
        (["-", "--columns=a int", "--allow=everything"], 2, "ragged, surplus"),
        (["-", "--columns=a int", "--property=skip.header.line.count=x"], 2, "must be a count"),
        (["missing", "--columns=a int"], 1, "missing: No such file"),
        (["-", "--columns=a int"], 1, "standard input, line 2, byte 2, column a"),
    ],
)
def test_failures(lazysimple, arguments, status, message):
    assert message in lazysimple("cat", *arguments, input=b"1\nx\n", status=status).stderr.decode()


def test_convert_leaves_a_whole_file_or_none(lazysimple, tmp_path):
    source, out = tmp_path / "t", tmp_path / "t.parquet"
    source.write_bytes(TEXT * 200_000 + b"x||\n")
    assert b"line 400001" in lazysimple("convert", source, out, *COLUMNS, status=1).stderr
    assert os.listdir(tmp_path) == ["t"]

    out.write_bytes(b"precious")
    assert b"--overwrite" in lazysimple("convert", source, out, *COLUMNS, "--mode=hive", status=1).stderr
    lazysimple("convert", source, out, *COLUMNS, "--overwrite", status=1)
    assert out.read_bytes() == b"precious"
    lazysimple("convert", source, source, *COLUMNS, "--mode=hive", "--overwrite", "--to=parquet", status=2)

    summary = lazysimple("convert", source, out, *COLUMNS, "--mode=hive", "--overwrite").stderr.splitlines()[-1]
    assert summary.startswith(b"400,001 rows, ")
    assert out.read_bytes().startswith(b"PAR1")
    assert sorted(os.listdir(tmp_path)) == ["t", "t.parquet"]


def test_convert_shows_progress_on_a_terminal(command, tmp_path):
    (tmp_path / "t").write_bytes(TEXT * 20_000)
    screen, terminal = pty.openpty()
    arguments = [command, "convert", tmp_path / "t", tmp_path / "t.parquet", *COLUMNS]
    subprocess.run(arguments, stderr=terminal, env={**os.environ, "TERM": "xterm"}, check=True)
    assert b" left" in os.read(screen, 65536)


def test_the_transform_example():
    example = ["cargo", "run", "--locked", "--quiet", "--example", "transform"]
    done = subprocess.run(example, cwd=ROOT, input=b"1\x01To be to\n2\x01\\N\n", capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"1\x01be\x031\x02to\x032\n2\x01\n")
    failed = subprocess.run(example, cwd=ROOT, input=b"1\x01a\nx\x01b\n", capture_output=True)
    assert failed.returncode == 1 and b"line 2, byte 4, column id" in failed.stderr


def test_convert_takes_options_between_its_paths(lazysimple):
    result = lazysimple("convert", "-", *COLUMNS, "-", "--to=arrow", input=TEXT)
    assert pa.ipc.open_stream(result.stdout).read_all()["n"].to_pylist() == [1, None]
    assert b"DEST" in lazysimple("convert", *COLUMNS, status=2).stderr


def test_a_build_without_sql_says_how_to_get_it(lazysimple):
    assert b"--features sql" in lazysimple("query", "SELECT 1", status=2).stderr


def test_completions_know_the_options(lazysimple):
    script = lazysimple("completions", "bash").stdout
    assert b"--timestamp-unit" in script
    subprocess.run(["bash", "-n"], input=script, check=True)
