"""`lazysimple.spark.convert` against Spark's own ways from text to Parquet, in one session."""

import os
import shutil
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import lazysimple.spark
import pyarrow.dataset as ds
from harness import OURS, race
from pyspark.sql import SparkSession

COPIES = 5


def speeds(file: Path, columns: str, rows: int) -> dict[str, float]:
    home = file.parent / "spark"
    table, out = home / "table", home / "out"
    table.mkdir(parents=True)
    for number in range(COPIES):
        (table / f"{number:06}_0").hardlink_to(file)
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    settings: dict[str, str | int | float | bool | None] = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "4g",
        "spark.driver.extraJavaOptions": f"-Dderby.system.home={home}",
        "spark.sql.warehouse.dir": str(home / "warehouse"),
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.log.level": "ERROR",
    }

    def timed(name: str, job: Callable[[], object]) -> float:
        shutil.rmtree(out, ignore_errors=True)
        start = time.perf_counter()
        job()
        seconds = time.perf_counter() - start
        if ds.dataset(out).count_rows() != rows * COPIES:
            sys.exit(f"{name} wrote another number of rows")
        return seconds

    with SparkSession.builder.master("local[*]").config(map=settings).enableHiveSupport().getOrCreate() as spark:
        spark.sql(f"CREATE EXTERNAL TABLE t ({columns}) STORED AS TEXTFILE LOCATION '{table}'")
        jobs: dict[str, Callable[[], object]] = {
            OURS: lambda: lazysimple.spark.convert(spark, table, out, columns),
            "its Hive reader": lambda: spark.table("t").write.parquet(str(out)),
        }
        if "<" not in columns:
            text = spark.read.csv(str(table), columns, sep="\x01", quote="", nullValue="\\N")
            jobs["its CSV reader"] = lambda: text.write.parquet(str(out))
        return race({name: partial(timed, name, job) for name, job in jobs.items()}, file.stat().st_size * COPIES, 2)
