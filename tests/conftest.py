import bz2
import gzip
import json
import os
import random
import re
import subprocess
import time
from datetime import date
from pathlib import Path
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.dataset as ds
import pytest

ROOT = Path(__file__).parent.parent
PUBLIC_TABLES = sorted(path.parent for path in (ROOT / "../shared/public-tables").glob("*/table.sql"))
NANOSECOND_TABLES = {"hive-datatypes", "hive-timestamp-formats", "rapids-timestamps"}


@pytest.fixture(scope="session")
def command():
    """The path of the `lazysimple` command, built if need be."""
    if given := os.environ.get("LAZYSIMPLE_COMMAND"):
        return given
    built = subprocess.run(
        ["cargo", "build", "--locked", "--message-format=json"], cwd=ROOT, check=True, stdout=subprocess.PIPE
    )
    return next(filter(None, (json.loads(line).get("executable") for line in built.stdout.splitlines())))


@pytest.fixture(scope="session")
def lazysimple(command):
    def run(*arguments, status=0, **options):
        result = subprocess.run([command, *map(str, arguments)], capture_output=True, **options)
        assert result.returncode == status, result.stderr.decode(errors="replace")
        return result

    return run


@pytest.fixture
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(command):
    """Runs the command, and gives its exit status and its output as text."""

    def run(*arguments, **options):
        line = [command, *map(str, arguments)]
        return subprocess.run(line, capture_output=True, text=True, errors="replace", timeout=60, **options)

    return run


@pytest.fixture
def put():
    """Writes files from a mapping of path to text or bytes."""

    def put(files):
        for name, content in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(content.encode() if isinstance(content, str) else content)

    return put


@pytest.fixture
def orders(tmp_path):
    """A partitioned table of several kinds of file, its definition, and its rows in order."""
    rng, rows, root = random.Random(1), [], tmp_path / "orders"
    for day, region, name, count in [
        ("2024-05-01", "a%2Fb", "000000_0", 30_000),
        ("2024-05-01", "eu", "000000_0.gz", 4000),
        ("2024-05-01", "eu", "more/part-1", 50),
        ("2024-05-02", "__HIVE_DEFAULT_PARTITION__", "000000_0.bz2", 4000),
        ("2024-05-10", "eu", "000000_0", 9000),
    ]:
        value = {"a%2Fb": "a/b", "eu": "eu"}.get(region)
        made = [(len(rows) + i, rng.randbytes(8).hex(), [i % 7], date.fromisoformat(day), value) for i in range(count)]
        rows += [dict(zip(["id", "note", "sizes", "day", "region"], row, strict=True)) for row in made]
        text = "".join(f"{id}\t{note}\t{sizes[0]}\n" for id, note, sizes, *_ in made).encode()
        path = root / f"day={day}/region={region}" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes({".gz": gzip.compress, ".bz2": bz2.compress}.get(path.suffix, bytes)(text))
    for name in [
        "_SUCCESS",
        ".hive-staging_1/000000_0",
        "_temporary/0/part-0",
        "day=2024-05-10/region=eu/.000000_0.crc",
    ]:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(b"not rows")
    (root / "day=2024-05-10/region=eu/000001_0").touch()
    (tmp_path / "orders.sql").write_text(
        "CREATE TABLE orders (id bigint, note string, sizes array<int>) PARTITIONED BY (day date, region string)"
        f" ROW FORMAT DELIMITED FIELDS TERMINATED BY '\\t' LOCATION '{root}'"
    )
    return SimpleNamespace(path=root, schema=["--schema", tmp_path / "orders.sql"], rows=rows)


@pytest.fixture
def manual_folder(tmp_path):
    """Has the files that the manual's examples name."""
    (tmp_path / "warehouse").mkdir()
    for name in ["testdata", "orders.sql", "warehouse/orders", "000000_0"]:
        targets = [ROOT / name, ROOT / "testdata" / Path(name).name, ROOT / "testdata/orders" / name]
        (tmp_path / name).symlink_to(next(target for target in targets if target.exists()))
    return tmp_path


def examples(page, language):
    blocks = re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert blocks
    return "".join(blocks)


def parquet_rows(folder):
    """The rows of the orders table, as pyarrow reads them from a directory."""
    keys = pa.schema([("day", pa.date32()), ("region", pa.string())])
    return ds.dataset(folder, partitioning=ds.partitioning(keys, flavor="hive")).to_table().to_pylist()


def streamed_rows(result):
    return pa.ipc.open_stream(result.stdout).read_all().to_pylist()


def spark_session(master, home):
    from pyspark.sql import SparkSession

    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_HOSTNAME": "localhost", "TZ": "UTC"}
    time.tzset()
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.session.timeZone": "UTC",
        "spark.driver.extraJavaOptions": f"-Duser.timezone=UTC -Dderby.system.home={home}",
        "spark.sql.warehouse.dir": str(home / "warehouse"),
        "spark.hadoop.hive.exec.dynamic.partition.mode": "nonstrict",
    }
    return SparkSession.builder.master(master).config(map=settings).enableHiveSupport().getOrCreate()
