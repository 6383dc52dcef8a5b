"""Directories, partitions, checks and inference."""

import json
import os
from datetime import date

import pytest
from conftest import ROOT, streamed_rows


def test_a_table_is_read_in_order_from_its_location(lazysimple, orders):
    assert streamed_rows(lazysimple("cat", *orders.schema, "--to=arrow")) == orders.rows
    keys = streamed_rows(lazysimple("cat", *orders.schema, "--to=arrow", "--select=region"))
    assert keys == [{"region": row["region"]} for row in orders.rows]


@pytest.mark.parametrize(
    ("filters", "keeps"),
    [
        (["day=2024-5-1"], lambda row: row["day"] == date(2024, 5, 1)),
        (["day>2024-05-01", "day<=2024-05-09"], lambda row: row["day"] == date(2024, 5, 2)),
        (["region=a/b", "region=__HIVE_DEFAULT_PARTITION__"], lambda row: row["region"] != "eu"),
        (["REGION!=eu", "region<z"], lambda row: row["region"] == "a/b"),
    ],
)
def test_filters(lazysimple, orders, filters, keeps):
    result = lazysimple("cat", *orders.schema, "--to=arrow", *(f"--partition={text}" for text in filters))
    assert streamed_rows(result) == list(filter(keeps, orders.rows))


def test_a_partition_that_is_ruled_out_is_not_listed(lazysimple, orders):
    os.symlink(".", orders.path / "day=2024-05-10/loop")
    assert b"makes a loop" in lazysimple("cat", *orders.schema, status=1).stderr
    lazysimple("cat", *orders.schema, "--partition=day=2024-05-02", "--limit=1")


def test_a_glob_or_one_partition_as_the_source(lazysimple, orders):
    for source, keeps in [("day=*-0[12]/region=e?", [30_000, 34_050]), ("day=2024-05-10", [38_050, None])]:
        result = lazysimple("cat", orders.path / source, *orders.schema, "--to=arrow")
        assert streamed_rows(result) == orders.rows[slice(*keeps)]


def test_files_must_fit_the_partition_keys(lazysimple, orders):
    (orders.path / "day=2024-05-10/stray").write_text("1\tx\t1\n")
    assert (
        b"stray is in no directory for the partition key region" in lazysimple("cat", *orders.schema, status=1).stderr
    )
    (orders.path / "day=2024-05-10/stray").unlink()
    (orders.path / "day=2024-05-10").rename(orders.path / "day=soon")
    assert b'column day: "soon" is not a valid DATE' in lazysimple("cat", *orders.schema, status=1).stderr
    assert b"invalid: 1 value in day" in lazysimple("cat", *orders.schema, "--mode=hive", "--limit=1").stderr


def test_glue_numbers_directories_that_have_no_key(lazysimple, tmp_path):
    (tmp_path / "2024/05").mkdir(parents=True)
    (tmp_path / "2024/05/data").write_text("store id|sku|net amount|col3\n7|x|1.5|true\n")
    schema = ROOT / "testdata/ddl-samples/glue-get-table-crawler.json"
    assert lazysimple("cat", tmp_path, "--schema", schema, "--to=csv").stdout.endswith(b"\n7,x,1.5,true,2024,05\n")


def test_hdfs_asks_for_a_source(lazysimple):
    schema = ROOT / "testdata/ddl-samples/hive2-show-create-defaults.sql"
    assert b"SOURCE" in lazysimple("cat", "--schema", schema, status=2).stderr
    assert b'field.delim: "\\x01"' in lazysimple("schema", "show", schema).stdout


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_definition_saved_on_windows(lazysimple, tmp_path, encoding):
    (tmp_path / "t.sql").write_bytes("create table t (\r\n é int\r\n)\r\n".encode(encoding))
    assert "`é` int" in lazysimple("schema", "show", tmp_path / "t.sql", "--ddl").stdout.decode()


def test_check_reports_losses_places_and_hints(lazysimple, tmp_path):
    for name, text in {
        "a": b"id,name,n\n1,x,2\n2,two\nlines,3\n",
        "b": b"1,null,1.5\n2,y,3",
        "c": b"1\tx\t2\n",
        "d": b"1,x\n",
        "e.gz": b"",
    }.items():
        (tmp_path / name).write_bytes(text)
    options = ["--columns=id int, name string, n int", "--delimiter=,"]
    report = json.loads(lazysimple("check", tmp_path, *options, "--json", status=1).stdout)
    losses = {
        (loss["column"], loss["kind"]): (loss["count"], [(first["file"][-1], first["line"]) for first in loss["first"]])
        for loss in report["losses"]
    }
    assert (report["files"], report["rows"]) == (5, 8)
    assert losses == {
        (None, "ragged"): (3, [("a", 3), ("a", 4), ("c", 1)]),
        ("id", "invalid"): (3, [("a", 1), ("a", 4), ("c", 1)]),
        ("n", "invalid"): (1, [("a", 1)]),
        ("n", "precision"): (1, [("b", 1)]),
    }
    assert {hint["kind"]: os.path.basename(hint["file"]) for hint in report["hints"]} == {
        "header": "a",
        "stray-newline": "a",
        "sqoop-null": "b",
        "no-final-newline": "b",
        "wrong-delimiter": "c",
        "narrow-file": "d",
        "empty-compressed-file": "e.gz",
    }
    assert b"b:1: " in lazysimple("check", tmp_path, *options, status=1).stdout
    assert lazysimple("check", tmp_path / "d", *options).stdout.endswith(b"Hive would lose nothing\n")


def test_an_inferred_definition_reads_the_table(lazysimple, tmp_path):
    text = b"id|zip|tags\n1|007|a\x02b\n2|123|c\n"
    (tmp_path / "t.sql").write_bytes(lazysimple("schema", "infer", "-", input=text).stdout)
    rows = [{"id": 1, "zip": "007", "tags": ["a", "b"]}, {"id": 2, "zip": "123", "tags": ["c"]}]
    assert streamed_rows(lazysimple("cat", "-", "--schema", tmp_path / "t.sql", "--to=arrow", input=text)) == rows
    guessed = lazysimple("cat", "-", "--to=arrow", input=text)
    assert streamed_rows(guessed) == rows
    assert b"inferred" in guessed.stderr


def test_without_a_definition_partitions_are_discovered(lazysimple, tmp_path):
    (tmp_path / "day=1").mkdir()
    (tmp_path / "day=1/f").write_text("7\n")
    assert lazysimple("cat", tmp_path, "--columns=n int", "--to=csv").stdout == b"n,day\n7,1\n"
    (tmp_path / "a").write_text("8\n")
    assert b"partition key day" in lazysimple("cat", tmp_path, "--columns=n int", status=1).stderr
