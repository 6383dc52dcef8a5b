"""Each cure that a message names gives the right rows when it is followed, from the command and from Python."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from conftest import ROOT

PAIR = "CREATE TABLE t (id int, name string)"
COMMAS = f"{PAIR} ROW FORMAT DELIMITED FIELDS TERMINATED BY"
STAMP = "CREATE TABLE t (at timestamp)"
# By the cure's name in the library: the definition, the files, and the rows.
READING = [
    ("Allow", "CREATE TABLE t (price decimal(3,1))", {"0": "1.26\n"}, [["1.3"]]),
    ("SkipHeader", PAIR, {"0": "id\x01name\n1\x01a\n"}, [[1, "a"]]),
    ("Delimiter", PAIR, {"0": "1\ta\n"}, [[1, "a"]]),
    ("Delimiter", PAIR, {"0": b"1\xfea\n"}, [[1, "a"]]),
    ("Delimiter", f"{COMMAS} '||'", {"0": "1||a\n"}, [[1, "a"]]),
    ("Delimiter", f"{COMMAS} '|'", {"0": "1||a\n"}, [[1, "a"]]),
    ("Null", PAIR, {"0": "1\x01\\N\n-\x01b\n"}, [[1, None], [None, "b"]]),
    ("Encoding", PAIR, {"0": b"1\x01caf\xe9\n"}, [[1, "café"]]),
    ("Property", PAIR, {"0": "1\x01a\n2\x01b\x01c\n"}, [[1, "a"], [2, "b\x01c"]]),
    ("Property", STAMP, {"0": "1714564800123\n"}, [["2024-05-01T12:00:00.123"]]),
    ("Property", STAMP, {"0": "2024-05-01T12:00:00Z\n"}, [["2024-05-01T12:00:00"]]),
    ("Property", f"{COMMAS} ',' LINES TERMINATED BY '\\036'", {"0": "1,a\x1e2,b\x1e"}, [[1, "a"], [2, "b"]]),
    ("HiveMode", f"{COMMAS} ',' TBLPROPERTIES ('skip.header.line.count'='1')", {"0": "name,id\n1,a\n"}, [[1, "a"]]),
    ("Table", f"{PAIR}; CREATE TABLE u (x int)", {"0": "1\x01a\n"}, [[1, "a"]]),
    ("TimestampUnit", STAMP, {"0": "2024-05-01 12:00:00.123456789\n"}, [["2024-05-01T12:00:00.123456789"]]),
    ("Exclude", PAIR, {"0": "1\x01a\n", "1.tmp": "2\x01b\n"}, [[1, "a"]]),
    ("PartitionBy", PAIR, {"day=7/0": "1\x01a\n"}, [[1, "a", "7"]]),
]
WRITING = ["Escape", "Sync", "Overwrite"]


pytestmark = pytest.mark.usefixtures("in_scratch")


def put_table(definition, files):
    Path("t.sql").write_text(definition)
    for name, content in files.items():
        Path("t", name).parent.mkdir(parents=True, exist_ok=True)
        Path("t", name).write_bytes(content.encode() if isinstance(content, str) else content)


@pytest.fixture
def follow(command):
    """Runs a command that fails, and then again with the first cure that it names."""

    def follow(*arguments):
        failed = subprocess.run([command, *arguments], capture_output=True, text=True)
        assert failed.returncode
        cure = re.search(r"(?m)^  `(--[^`]+)` ", failed.stderr)
        assert cure, failed.stderr
        return subprocess.run([command, *arguments, *shlex.split(cure[1])], check=True, stdout=subprocess.PIPE).stdout

    return follow


def test_every_cure_has_a_case():
    cures = (ROOT / "crates/lazysimple/src/cure.rs").read_text().partition("pub enum Cure {")[2].partition("\n}")[0]
    assert set(re.findall(r"(?m)^    ([A-Z]\w+)", cures)) == {case[0] for case in READING} | set(WRITING)


@pytest.mark.parametrize(("cure", "definition", "files", "rows"), READING, ids=[case[0] for case in READING])
def test_reading(follow, cure, definition, files, rows):
    put_table(definition, files)
    lines = follow("cat", "t", "--schema=t.sql", "--to=jsonl").splitlines()
    assert [list(json.loads(line, parse_float=str).values()) for line in lines] == rows


def test_escape(follow):
    pq.write_table(pa.table({"note": ["two\nlines"]}), "t.parquet")
    follow("convert", "t.parquet", "t.txt")
    assert Path("t.txt").read_text() == "two\\nlines\n"


@pytest.mark.parametrize("dest", ["out/", "out.parquet"], ids=["Sync", "Overwrite"])
def test_replacing(lazysimple, follow, dest):
    put_table(PAIR, {"0": "1\x01a\n"})
    lazysimple("convert", "t", dest, "--schema=t.sql")
    put_table(PAIR, {"0": "22\x01b\n"})
    follow("convert", "t", dest, "--schema=t.sql")
    assert ds.dataset(dest).to_table().to_pylist() == [{"id": 22, "name": "b"}]
