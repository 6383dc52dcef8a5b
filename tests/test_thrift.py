"""Thrift schemas and records through the command, against Apache Thrift's Python library."""

import json

import pyarrow.parquet as pq
import pytest
from apache_thrift import I64, PROTOCOLS, TEXT, Person, PersonID, Tweet, decode, encode, of, struct
from conftest import ROOT, streamed_rows
from thrift.Thrift import TType

IDL = ROOT / "testdata/tweets.thrift"
ANN = Person("ann", "Änn Lee", ["rust", "hive"])
CASES = {
    "Person": (
        [ANN, Person("bo", None, []), Person()],
        "ann\x01Änn Lee\x01rust\x02hive\nbo\x01\\N\x01\n\\N\x01\\N\x01\\N\n",
    ),
    "Tweet": (
        [Tweet("hello", 2**63 - 1, -1, ANN), Tweet("", 2, 3, Person("bo"), 1)],
        f"hello\x01{2**63 - 1}\x01-1\x01ann\x02Änn Lee\x02rust\x03hive\x01\\N\n\x012\x013\x01bo\x02\\N\x02\\N\x011\n",
    ),
    "PersonID": (
        [PersonID(email="a@b.example"), PersonID(twitter_id=7), PersonID(facebook_id=-7)],
        "0\x02a@b.example\n2\x027\n1\x02-7\n",
    ),
}


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("name", CASES)
def test_records_text_and_parquet_convert_into_each_other(lazysimple, tmp_path, name, protocol):
    (records, text), options = CASES[name], ["--schema", f"{IDL}#{name}", "--protocol", protocol]
    (tmp_path / "theirs").write_bytes(encode(records, protocol))
    lazysimple("convert", tmp_path / "theirs", tmp_path / "a.txt", "--from=thrift", *options)
    assert (tmp_path / "a.txt").read_text() == text
    lazysimple("convert", tmp_path / "theirs", tmp_path / "a.parquet", "--from=thrift", *options)
    lazysimple("convert", tmp_path / "a.txt", tmp_path / "b.parquet", *options)
    assert pq.read_table(tmp_path / "a.parquet") == pq.read_table(tmp_path / "b.parquet")
    assert lazysimple("convert", tmp_path / "a.parquet", "-", *options).stdout.decode() == text
    for source in ["a.txt", "a.parquet"]:
        ours = lazysimple("convert", tmp_path / source, "-", "--to=thrift", *options).stdout
        assert decode(ours, type(records[0]), protocol) == records


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_every_type_both_ways_and_unknown_ids(lazysimple, tmp_path, protocol):
    (tmp_path / "all.thrift").write_text(
        "enum Level {LOW = 1, HIGH = 5}\n"
        "struct All {1: bool a; 2: i8 b; 3: i16 c; 4: i32 d; 5: double e; 6: binary f; 7: Level g;"
        " 8: set<i32> h; 9: map<string, list<bool>> i; 300: i64 j = 42}"
    )
    plain = dict(a=TType.BOOL, b=TType.BYTE, c=TType.I16, d=TType.I32, e=TType.DOUBLE)
    fields = {name: (id, (kind, None)) for id, (name, kind) in enumerate(plain.items(), 1)}
    fields |= dict(
        f=(6, (TType.STRING, "BINARY")), g=(7, (TType.I32, None)), h=(8, (TType.SET, (TType.I32, None, False)))
    )
    fields |= dict(i=(9, (TType.MAP, (*TEXT, TType.LIST, (TType.BOOL, None, False), False))), j=(300, I64))
    known = struct("All", **fields)
    newer = struct("All", **fields, k=(20, of(Tweet)), m=(21, (TType.BOOL, None)), n=(22, (TType.STRING, "BINARY")))
    values = [False, -128, 32767, -(2**31), 1e-300, b"\xff\x00", 5, {3}, {"k": [True, False], "": []}]
    unknown = dict(k=CASES["Tweet"][0][0], m=True, n=b"\xff")
    (tmp_path / "in").write_bytes(encode([newer(*values, **unknown), newer(g=9, i={}, j=1)] * 5000, protocol))

    options = ["--schema", f"{tmp_path}/all.thrift#All", "--protocol", protocol, "--from=thrift"]
    rows = streamed_rows(lazysimple("cat", tmp_path / "in", "--to=arrow", *options))
    assert list(rows[0].values()) == [*values[:6], "HIGH", [3], list(values[8].items()), 42]
    assert list(rows[-1].values()) == [*[None] * 6, "9", None, [], 1]
    ours = lazysimple("convert", tmp_path / "in", "-", "--to=thrift", *options).stdout
    assert decode(ours, known, protocol) == [known(*values, 42), known(g=9, i={}, j=1)] * 5000


def test_ids_and_required_fields_reach_parquet_and_ddl(lazysimple, tmp_path):
    schema = ["--schema", f"{IDL}#Tweet"]
    lazysimple("convert", "-", tmp_path / "a.parquet", *schema, input=CASES["Tweet"][1].encode())
    layout = str(pq.ParquetFile(tmp_path / "a.parquet").schema)
    assert "required int64 field_id=3 timestamp" in layout and "optional binary field_id=2 full_name" in layout
    ddl = lazysimple("schema", "show", "--ddl", *schema).stdout.decode().replace("`", "")
    assert "struct<twitter_username:string,full_name:string,interests:array<string>>" in ddl

    for mode in ["strict", "hive"]:
        failed = lazysimple("cat", "-", *schema, "--mode", mode, input=b"a\x01\\N\x013\x01x\x01\\N\n", status=1)
        assert b"line 1" in failed.stderr and b"column id" in failed.stderr
    columns = "text string, id bigint, timestamp bigint, person struct<twitter_username:string,full_name:string,"
    columns += "interests:array<string>>, response_to_tweet_id bigint"
    lazysimple("convert", "-", tmp_path / "b.parquet", "--columns", columns, input=b"a\x01\\N\x013\x01x\x01\\N\n")
    for to in ["text", "thrift", "parquet"]:
        failed = lazysimple("convert", tmp_path / "b.parquet", tmp_path / "out", "--to", to, *schema, status=1)
        assert b"required id" in failed.stderr and not (tmp_path / "out").exists()


def test_partitions_written_with_older_schemas(lazysimple, tmp_path):
    versions = [
        "1: required i32 id; 2: string name; 3: string note",
        '4: string plan = "free"; 2: string login; 1: required i64 id',
        "2: string login; 1: required i64 id; 3: i32 age",
    ]
    v1, v2, v3 = (f"{tmp_path}/v{number}.thrift#User" for number in (1, 2, 3))
    for number, fields in enumerate(versions, 1):
        (tmp_path / f"v{number}.thrift").write_text(f"struct User {{{fields}}}")
    for day, text in [("2024-04-30", "1\x01ann\x01x\n"), ("2024-05-01", "pro\x01bo\x012\n")]:
        (tmp_path / f"t/day={day}").mkdir(parents=True)
        (tmp_path / f"t/day={day}/000000_0").write_text(text)
    options = ["--schema", v2, "--written-with", f"{v1}@day<2024-05-01"]
    expected = [
        {"plan": "free", "login": "ann", "id": 1, "day": "2024-04-30"},
        {"plan": "pro", "login": "bo", "id": 2, "day": "2024-05-01"},
    ]
    assert (
        list(map(json.loads, lazysimple("cat", tmp_path / "t", "--to=jsonl", *options).stdout.splitlines())) == expected
    )
    lazysimple("convert", tmp_path / "t", tmp_path / "t.parquet", *options)
    assert pq.read_table(tmp_path / "t.parquet").to_pylist() == expected
    lazysimple("convert", tmp_path / "t", tmp_path / "out", *options)
    assert pq.read_table(tmp_path / "out").to_pylist() == expected
    lazysimple("check", tmp_path / "t", *options)

    assert b"renamed from name" in lazysimple("schema", "diff", v1, v2).stdout
    lazysimple("schema", "diff", v2, v3)
    assert b"reuses the id 3, which was note's" in lazysimple("schema", "diff", v1, v2, v3, status=1).stdout
