"""No value or row is changed or dropped without a word, and an error names the cure that works."""

import contextlib
import gzip
import os
import pty
import re
import subprocess
import warnings
from pathlib import Path

import lazysimple
import pyarrow as pa
import pytest

pytestmark = pytest.mark.usefixtures("in_scratch")

PEOPLE = "--columns", "id int, name string"
CSV = "--to", "csv"


def says(result, words):
    return bool(re.search(words, result.stderr, re.IGNORECASE))


def rows(result):
    """The lines of `cat --to csv`, without the header."""
    return result.stdout.splitlines()[1:]


def test_inference_does_not_drop_a_first_row_without_a_word(run, put):
    put({"t.txt": "alice\x01unknown\nbob\x0131\ncarol\x0147\n"})
    result = run("cat", "t.txt", *CSV)
    assert rows(result) == ["alice,unknown", "bob,31", "carol,47"] or says(result, "header")


def test_a_misspelt_property_is_named(run, put):
    put({"t.txt": "a,b\n"})
    assert says(run("cat", "t.txt", "--columns", "s string", "--property", "field.delimiter=,"), r"field\.delimiter")


def test_backslash_t_in_a_property_does_not_silently_mean_a_backslash(run, put):
    put({"t.txt": "1\x01a\n"})
    run("convert", "t.txt", "t.parquet", *PEOPLE, check=True)
    result = run("convert", "t.parquet", "-", "--to", "text", "--property", r"field.delim=\t")
    assert result.stdout == "1\ta\n" or says(result, r"field\.delim|backslash")


def test_write_table_does_not_round_a_double_to_a_float_without_a_word():
    with pytest.raises((lazysimple.DataError, lazysimple.LossWarning)), warnings.catch_warnings(action="error"):
        lazysimple.write_table(pa.table({"x": [16_777_217.0]}), "t.txt", schema="x float")


def test_write_table_rounds_when_precision_is_allowed():
    with pytest.warns(lazysimple.LossWarning):
        lazysimple.write_table(pa.table({"x": [1.256]}), "t.txt", schema="x decimal(9,2)", allow="precision")
    assert Path("t.txt").read_text() == "1.26\n"


@pytest.mark.parametrize("date", ["24-01-31", "01-02-03"])
def test_a_two_digit_year_is_not_read_as_a_year_in_antiquity(run, put, date):
    put({"t.txt": f"{date}\n"})
    result = run("cat", "t.txt", "--columns", "d date", *CSV)
    assert (result.returncode, rows(result)) == (1, []) and date in result.stderr


def test_csv_on_a_terminal_does_not_pass_escape_sequences_through(command, put):
    put({"t.txt": "1\x01\x1b[31mred\n"})
    screen, terminal = pty.openpty()
    subprocess.run([command, "cat", "t.txt", *PEOPLE, *CSV], stdout=terminal, stderr=terminal, timeout=60)
    os.close(terminal)
    shown = b""
    with open(screen, "rb", buffering=0) as output, contextlib.suppress(OSError):
        while piece := output.read(4096):
            shown += piece
    assert re.search(rb"31mred|terminal", shown) and b"\x1b[31mred" not in shown


def test_a_broken_first_row_does_not_put_the_good_rows_in_the_rejects(run, put):
    put({"t.txt": "1\x01a\n2\x01b\x01x\n3\x01c\x01y\n4\x01d\x01z\n"})
    columns = "--columns", "id int, name string, note string"
    run("convert", "t.txt", "t.parquet", *columns, "--allow", "ragged", "--rejects", "rejects.txt", check=True)
    assert Path("rejects.txt").read_text() == "1\x01a\n"


def test_check_reports_the_other_files_beside_an_unreadable_one(run, put):
    put({"src/000000_0.gz": gzip.compress(b"1\x01a\n" * 100)[:-12], "src/000001_0": "oops\x01b\n"})
    result = run("check", "src", *PEOPLE)
    assert result.returncode == 1 and "000000_0.gz" in result.stdout + result.stderr
    assert "oops" in result.stdout


def test_utf16_without_a_byte_order_mark_is_not_misread(run, put):
    put({"t.txt": "1\x01Иван\n2\x01Ольга\n".encode("utf-16-be")})
    result = run("cat", "t.txt", "--columns", "code string, name string", *CSV)
    assert result.returncode == 1 and says(result, "UTF-16")


@pytest.mark.parametrize("extra", [0, 2], ids=["between messages", "inside a message's prefix"])
def test_an_arrow_stream_cut_short_is_not_read_as_if_it_were_whole(run, put, extra):
    batch, sink = pa.record_batch({"id": [1, 2]}), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write(batch)
        end_of_first = sink.tell()
        writer.write(batch)
    put({"t.arrows": sink.getvalue().to_pybytes()[: end_of_first + extra]})
    result = run("cat", "t.arrows", *CSV)
    assert result.returncode == 1 or says(result, r"cut short|truncat|\bend\b")


def test_a_wrong_delimiter_error_does_not_offer_to_allow_ragged_rows(run, put):
    put({"t.txt": "1,a\n2,b\n"})
    result = run("convert", "t.txt", "t.parquet", *PEOPLE)
    assert result.returncode == 1 and says(result, "--delimiter")
    assert "--allow ragged" not in result.stderr


def test_convert_gives_the_hint_that_check_gives(run, put):
    put({"t.txt": "1\x01null\n2\x01b\n"})
    assert "--null" in run("check", "t.txt", *PEOPLE).stdout
    assert "--null" in run("convert", "t.txt", "t.parquet", *PEOPLE).stderr


def test_a_header_that_has_the_columns_in_another_order_does_not_swap_them(run, put):
    put({"t.txt": "last,first\nLima,Ana\n"})
    result = run("cat", "t.txt", "--columns", "first string, last string", "--delimiter", ",", "--skip-header", 1, *CSV)
    assert result.returncode == 1 and says(result, "order")


def test_a_line_of_only_blanks_is_skipped_like_an_empty_one(run, put):
    put({"t.txt": "1\x01a\n   \n2\x01b\n"})
    assert rows(run("cat", "t.txt", *PEOPLE, *CSV, check=True)) == ["1,a", "2,b"]
