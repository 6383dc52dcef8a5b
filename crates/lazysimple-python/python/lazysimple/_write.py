"""Writes and converts tables."""

import json
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, Unpack

import pyarrow as pa

from ._errors import DataError, UsageError, tell, warn_of
from ._fit import Fitter, as_reader
from ._native import Table
from ._source import Options, Place, Schema, Source, native_place

Format = Literal["parquet", "text", "arrow", "thrift"]
Engine = Literal["hive", "hive2", "spark", "trino", "athena", "impala", "duckdb"]


@dataclass(frozen=True)
class Summary:
    """What was written.

    Attributes:
        files_kept: How many files an earlier run had finished. They count only in `losses`.
        partitions_written: How many partitions of a directory were written, for the first time or again.
        partitions_kept: How many were left as they were, since their source is unchanged.
        partitions_gone: The directories that were left as they were, though their source is gone.
        partitions_removed: The directories that were removed.
        losses: The column, kind and count of each loss that was allowed.
    """

    rows: int
    bytes_read: int
    bytes_written: int
    files: int
    files_kept: int
    losses: list[tuple[str, str, int]]
    partitions_written: int
    partitions_kept: int
    partitions_gone: list[str]
    partitions_removed: list[str]

    @classmethod
    def _report(cls, text: str, earlier_losses: Counter[tuple[str, str]] | None = None) -> Self:
        figures = json.loads(text)
        tell(figures.pop("notices"))
        losses = [(loss["column"] or "", loss["kind"], loss["count"]) for loss in figures.pop("losses")]
        losses += [(column, kind, count) for (column, kind), count in (earlier_losses or {}).items()]
        summary = cls(**figures, losses=losses)
        warn_of(summary.losses)
        return summary


@dataclass(frozen=True)
class Target:
    """A conversion's settings, as the native module reads them."""

    to: Format | None
    compression: str | None
    engine: Engine | None
    file_size: int | None
    rejects: str | None
    sync: bool
    delete: bool
    overwrite: bool
    threads: int | None = None


def convert(
    source: Place | None,
    dest: Place,
    schema: Schema | None = None,
    *,
    to: Format | None = None,
    compression: str | None = None,
    engine: Engine | None = None,
    file_size: int | None = None,
    rejects: str | os.PathLike[str] | None = None,
    sync: bool = False,
    delete: bool = False,
    overwrite: bool = False,
    threads: int | None = None,
    **options: Unpack[Options],
) -> Summary:
    """Converts a table, as `lazysimple convert` does. A file appears whole or not at all.

    For a directory, the same call finishes a conversion that was stopped, and adds new partitions.

    Args:
        source: Where the table is, or `None` for the schema's LOCATION.
        dest: It is a directory if it ends in `/`, is one already, or has no known ending while the source is
            more than one file.
        schema: See `Options`, which has the other keywords too.
        to: The default follows from the ending of `dest`; else Parquet from text, and text from the others.
        compression: `none`, `snappy`, `gzip`, `zstd` or `lz4`, and for text also `deflate` or `bzip2`.
        engine: Writes the DDL and the Parquet that this engine needs, as `--for` does.
        file_size: About how many bytes a directory's files have: 256 MiB by default.
        rejects: A file for the raw lines that lost something.
        sync: Also replaces the partitions whose source or settings have changed.
        delete: With `sync`, also removes the partitions whose source is gone.
        overwrite: Writes everything again, and removes the partitions whose source is gone.
        threads: The default is one for each core.
    """
    table = Table(Source.of(source, schema, options), keeps_rejects=rejects is not None)
    rejects_file = None if rejects is None else os.fspath(rejects)
    target = Target(to, compression, engine, file_size, rejects_file, sync, delete, overwrite, threads)
    return Summary._report(table.conversion(native_place(dest), target).run())


def write_table(
    data: Any,
    dest: Place,
    schema: Schema | None = None,
    *,
    compression: str | None = None,
    overwrite: bool = False,
    append: bool = False,
    **options: Unpack[Options],
) -> Summary:
    """Writes Hive text. Nothing appears at a path or URL until all of it is written.

    Args:
        data: A pyarrow table or reader, a Polars or pandas frame, or anything else with `__arrow_c_stream__`.
            Of a pandas index, only named levels are written.
        dest: It is a directory if there are partition keys, if it ends in `/`, or if it is one already.
        schema: The table's format, partition keys and columns, to which the data's are cast by name.
            See `Options`, which has the other keywords too.
        compression: `gzip`, `zstd`, `snappy`, `lz4`, `deflate` or `bzip2`. The default is what a file's name says.
        overwrite: Lets earlier output be replaced.
        append: Adds files to a directory. It needs `schema`.

    Raises:
        DataError: A value would not read back the same. It has the row and the column.
    """
    if overwrite and append:
        raise UsageError("give overwrite or append, not both")
    if append and schema is None:
        raise UsageError("text has no names, so appending needs the table's schema, such as its _CREATE_TABLE.sql")
    if options.get("format", "text") != "text":
        raise UsageError("write_table writes Hive text; `convert` writes the other formats")
    reader, source = as_reader(data), Source.of("", schema, options)
    if not source.has_schema():
        source = replace(source, arrow_schema=reader.schema)
    table = Table(source, is_listed=False)
    wanted, failures = pa.schema(table.schema()), list[BaseException]()

    # An exception crosses the native module only as its text.
    def batches(fitted: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        try:
            yield from fitted
        except Exception as failure:
            failures.append(failure)
            raise

    fitter = Fitter(table)
    exported = pa.RecordBatchReader.from_batches(wanted, batches(fitter.fit(reader)))
    if_exists = "replace" if overwrite else "append" if append else "fail"
    try:
        return Summary._report(table.write(exported, native_place(dest), compression, if_exists), fitter.losses)
    except DataError:
        if failures:
            raise failures[0] from None
        raise
