"""`lazysimple.spark` on a Spark cluster of two executor processes, on loopback."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import lazysimple as ls
import lazysimple.spark
import pyspark
import pytest
from conftest import ROOT, examples, parquet_rows, spark_session


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_HOME": pyspark.__path__[0], "SPARK_SCALA_VERSION": "2.13"}
    with spark_session("local-cluster[2,1,1024]", tmp_path_factory.mktemp("spark")) as session:
        lazysimple.spark.register(session)
        while len(executors()) < 2:
            time.sleep(0.2)
        yield session


def executors():
    """The executor processes that this test's own JVM started."""
    jvm = pyspark.SparkContext._gateway.proc.pid
    found = subprocess.run(["pgrep", "-P", str(jvm), "-f", "CoarseGrainedExecutorBackend"], capture_output=True)
    return list(map(int, found.stdout.split()))


def test_reading_equals_sparks_own_hive_reader(spark, orders):
    spark.sql((ROOT / "testdata/orders.sql").read_text().replace(";", f" LOCATION '{ROOT}/testdata/orders'"))
    ours = (
        spark.read.format("lazysimple").option("schema", f"{ROOT}/testdata/orders.sql").load(f"{ROOT}/testdata/orders")
    )
    assert sorted(ours.collect()) == sorted(spark.table("orders").collect()) != []
    spark.sql("DROP TABLE orders")

    # Spark does not look into a partition's subdirectories.
    (orders.path / "day=2024-05-01/region=eu/more/part-1").rename(orders.path / "day=2024-05-01/region=eu/part-1")
    (orders.path / "day=2024-05-01/region=eu/more").rmdir()
    spark.sql(orders.schema[1].read_text())
    spark.sql("MSCK REPAIR TABLE orders")
    theirs = spark.sql("SELECT * EXCEPT (region), nullif(region, '__HIVE_DEFAULT_PARTITION__') AS region FROM orders")
    reader = spark.read.format("lazysimple").options(schema=orders.schema[1].read_text(), split_size=200_000)
    ours = reader.load()
    assert ours.rdd.getNumPartitions() > 4
    # One frame for all, so that a filter which stuck to it would show.
    for condition in ["region IS NULL", "true"]:
        assert sorted(ours.where(condition).collect()) == sorted(theirs.where(condition).collect()), condition

    (orders.path / "day=2024-05-10/region=eu/000001_0").write_text("x\ty\tz\n")
    pruned = spark.read.format("lazysimple").options(
        schema=str(orders.schema[1]), partition='["day<2024-05-10", "region=eu"]'
    )
    assert pruned.load().count() == 4050
    assert reader.option("columns", "note").load().count() == 47_051
    with pytest.raises(Exception, match="000001_0, line 1, byte 0, column id"):
        reader.option("columns", "id").load().count()


def test_a_failed_task_and_a_killed_executor_lose_and_duplicate_nothing(spark, orders, tmp_path, monkeypatch):
    out = tmp_path / "out"

    # Each mishap comes once, after the task's file was written and before Spark has heard so.
    # On an executor, the module has its own function.
    def unlucky(*arguments):
        result, number = lazysimple.spark._write_split(*arguments), pyspark.TaskContext.get().partitionId()
        with contextlib.suppress(FileExistsError):
            Path(tmp_path / f"ran-{number}").touch(exist_ok=False)
            if number == 1:
                raise OSError("a mishap")
            if number == 4:
                Path(tmp_path / "waiting").touch()
                time.sleep(600)
        return result

    monkeypatch.setattr(lazysimple.spark, "_write_split", unlucky)
    with ThreadPoolExecutor() as pool:
        job = pool.submit(lazysimple.spark.convert, spark, None, out, orders.schema[1], file_size=50_000)
        while not (tmp_path / "waiting").exists() and not job.done():
            time.sleep(0.05)
        for executor in executors():
            os.kill(executor, signal.SIGKILL)
        summary = job.result()
    assert (tmp_path / "ran-1").exists() and (tmp_path / "waiting").exists()
    assert summary.rows == len(orders.rows) and parquet_rows(out) == orders.rows

    ls.convert(None, tmp_path / "local", orders.schema[1], file_size=50_000)
    assert {path.relative_to(out) for path in out.rglob("*.parquet")} == {
        path.relative_to(tmp_path / "local") for path in (tmp_path / "local").rglob("*.parquet")
    }
    assert ls.convert(None, out, orders.schema[1], file_size=50_000).files_kept == summary.files
    monkeypatch.undo()
    for path in [tmp_path / "local/_SUCCESS", *tmp_path.glob("local/day=2024-05-10/*/part-00001.parquet")]:
        path.unlink()
    resumed = lazysimple.spark.convert(spark, None, tmp_path / "local", orders.schema[1], file_size=50_000)
    assert (resumed.partitions_written, resumed.partitions_kept) == (1, 3)
    assert parquet_rows(tmp_path / "local") == orders.rows


def test_a_sync_that_fails_leaves_the_table_and_gives_the_lock_up(spark, orders, tmp_path):
    out, file = tmp_path / "out", orders.path / "day=2024-05-10/region=eu/000000_0"
    ls.convert(None, out, orders.schema[1])
    file.write_text("x\ty\tz\n")
    with pytest.raises(Exception, match="column id"):
        lazysimple.spark.convert(spark, None, out, orders.schema[1], sync=True)
    assert parquet_rows(out) == orders.rows
    file.write_text("")
    assert lazysimple.spark.convert(spark, None, out, orders.schema[1], sync=True).partitions_kept == 3
    assert parquet_rows(out) == orders.rows[:-9000]


def test_the_manual(spark, manual_folder, monkeypatch):
    monkeypatch.chdir(manual_folder)
    # Spark plans a read in a process that has another working directory.
    code = examples("docs/scaling.md", "python").replace('"orders.sql"', f'"{manual_folder}/orders.sql"')
    exec(code.replace('"warehouse/', f'"{manual_folder}/warehouse/'), {"spark": spark})
    assert (manual_folder / "lake/orders/_SUCCESS").exists()
