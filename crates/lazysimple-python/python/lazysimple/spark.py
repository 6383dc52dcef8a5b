"""Reads and converts Hive text on Spark's executors, each of which needs this package.

>>> lazysimple.spark.convert(spark, "s3://warehouse/orders", "s3://lake/orders", schema="orders.sql")
>>> lazysimple.spark.register(spark)
>>> spark.read.format("lazysimple").option("schema", ddl).load("s3://warehouse/orders")
"""

import contextlib
import functools
import json
import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Unpack

import pyarrow as pa
from pyspark.sql import SparkSession
from pyspark.sql import datasource as api
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructType

from ._errors import UsageError
from ._native import Table
from ._read import stream
from ._source import Options, Schema, Source
from ._write import Engine, Format, Summary, Target

__all__ = ["LazySimpleDataSource", "convert", "register"]


def register(spark: SparkSession) -> None:
    """Makes `format("lazysimple")` known to the session."""
    spark.dataSource.register(LazySimpleDataSource)


def _open(source: Source, keeps_rejects: bool = False) -> tuple[Table, Source]:
    """Lists the table, and gives a description with which executors need not."""
    if not source.has_schema():
        raise UsageError("give a schema; `lazysimple.infer_schema` proposes one")
    table = Table(source, keeps_rejects=keeps_rejects)
    if table.format() in ("parquet", "arrow"):
        raise UsageError(f"{table.root()} is {table.format()}, and not Hive text or Thrift records")
    options = [*source.options, ("format", table.format())]
    return table, replace(source.with_schema_inline(), place=table.root(), partition_by=table.keys(), options=options)


def convert(
    spark: SparkSession,
    source: str | os.PathLike[str] | None,
    dest: str | os.PathLike[str],
    schema: Schema,
    *,
    to: Format = "parquet",
    compression: str | None = None,
    engine: Engine | None = None,
    file_size: int | None = None,
    rejects: str | os.PathLike[str] | None = None,
    sync: bool = False,
    delete: bool = False,
    overwrite: bool = False,
    **options: Unpack[Options],
) -> Summary:
    """As `lazysimple.convert` to a directory, with a Spark task for each file written. No row enters the JVM.

    A task may be retried or run twice. If the job fails, this call or the local one finishes it.
    """
    table, described = _open(Source.of(source, schema, options), rejects is not None)
    rejects_file = None if rejects is None else os.fspath(rejects)
    target = Target(to, compression, engine, file_size, rejects_file, sync, delete, overwrite)
    context = spark.sparkContext
    with contextlib.closing(table.conversion(os.fspath(dest), target)) as conversion:
        root, splits = conversion.plan()
        if not splits:
            return Summary._report(conversion.finish([]))
        # With fewer splits than cores, each may use its share of the idle ones.
        threads = max(int(spark.conf.get("spark.task.cpus", "1") or 1), context.defaultParallelism // len(splits))
        write = functools.partial(_write_split, described, root, replace(target, threads=threads))
        return Summary._report(conversion.finish(context.parallelize(splits, len(splits)).map(write).collect()))


def _write_split(source: Source, root: str, target: Target, split: str) -> str:
    table = Table(source, is_listed=False, keeps_rejects=target.rejects is not None)
    threads = min(target.threads or 1, os.cpu_count() or 1)
    return table.conversion(root, replace(target, threads=threads)).write_split(split)


class LazySimpleDataSource(api.DataSource):
    """`spark.read.format("lazysimple")`.

    It takes `schema`, the keywords of `lazysimple.Options`, Hive's properties by their own names, and these:

    - `columns`: the names to read, with commas between. Spark does not tell a Python source which it needs.
    - `partition`: a filter such as `day>=2024-05-01`, or a JSON list of them. Other partitions are not listed.
    - `split_size`: the bytes of text for each task, 128 MiB by default.
    """

    @classmethod
    def name(cls) -> str:
        return "lazysimple"

    def schema(self) -> StructType:
        return _Reader(dict(self.options)).spark_schema

    def reader(self, schema: StructType) -> api.DataSourceReader:
        reader = _Reader(dict(self.options))
        if schema.simpleString() != reader.spark_schema.simpleString():
            raise UsageError("give the table's definition as the option `schema`, and not to Spark's `schema()`")
        return reader


class _Reader(api.DataSourceReader):
    """It has no `pushFilters`. Spark 4.3 keeps the partitions of a filtered query for later queries on the same
    frame, which would then lack rows."""

    def __init__(self, options: dict[str, Any]) -> None:
        if options.get("partition", "").startswith("["):
            options["partition"] = json.loads(options["partition"])
        names = {name: options.pop(name).split(",") for name in ("columns", "partition_by") if name in options}
        names = {name: [item.strip() for item in items] for name, items in names.items()}
        self.columns = names.pop("columns", None)
        self.split_bytes = int(options.pop("split_size", 128 << 20))
        self.source = Source.of(options.pop("path", None), options.pop("schema", None), options | names)
        table, self.described = _open(self.source)
        self.spark_schema = from_arrow_schema(stream(table, self.columns, 0)[0], prefer_timestamp_ntz=True)

    def partitions(self) -> list[api.InputPartition]:
        dealt = Table(self.source).splits_by_worker(1 << 30, self.split_bytes)
        return [api.InputPartition(splits) for splits in dealt or ["[]"]]

    def read(self, partition: api.InputPartition) -> Iterator[pa.RecordBatch]:
        wanted = to_arrow_schema(self.spark_schema)
        _, batches = stream(Table(self.described, is_listed=False), self.columns, splits=partition.value, threads=1)
        return (batch.cast(wanted) for batch in batches)
