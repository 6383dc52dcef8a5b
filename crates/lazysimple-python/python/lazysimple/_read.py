"""Reads, checks and infers tables."""

import atexit
import json
import threading
import time
from collections.abc import Iterator, Sequence
from typing import Any, Unpack

import pyarrow as pa

from ._errors import tell, warn_of
from ._native import Table
from ._source import Options, Place, Schema, Source

_is_exiting = threading.Event()
_unfinished: set[object] = set()


@atexit.register
def _end_streams() -> None:
    """An engine's thread that is still reading ahead when Python goes would abort the process."""
    _is_exiting.set()
    if _unfinished:
        time.sleep(0.25)


def stream(
    table: Table,
    columns: Sequence[str] | None = None,
    limit: int | None = None,
    splits: str | None = None,
    threads: int | None = None,
) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
    """Python gets control between batches, which is when Ctrl-C takes effect."""
    names = None if columns is None else [columns] if isinstance(columns, str) else list(columns)
    exported, outcome = table.read(names, limit, splits, threads)
    reader = pa.RecordBatchReader.from_stream(exported)
    tell(table.notices())

    def batches() -> Iterator[pa.RecordBatch]:
        _unfinished.add(outcome)
        try:
            with reader:
                for batch in reader:
                    if _is_exiting.is_set() and threading.current_thread() is not threading.main_thread():
                        raise InterruptedError("Python is exiting")
                    yield batch
        except pa.ArrowException, OSError:
            try:
                outcome.raise_failure()
            except Exception as failure:
                raise failure from None
            raise
        finally:
            _unfinished.discard(outcome)
            warn_of(table.listing_losses() + outcome.losses())

    return reader.schema, batches()


def read_table(
    source: Place | None = None,
    schema: Schema | None = None,
    *,
    columns: Sequence[str] | None = None,
    limit: int | None = None,
    threads: int | None = None,
    **options: Unpack[Options],
) -> pa.Table:
    """Reads a whole table, in order, with its partition keys as the last columns.

    Args:
        source: Where it is. The default is the schema's LOCATION.
        schema: See `Options`, which has the other keywords too.
        columns: Only these are parsed.
        limit: Only the first so many rows are read.
        threads: The default is one for each core.

    Raises:
        DataError: Data would be lost. It has the file, the line and the column.
    """
    fields, batches = stream(Table(Source.of(source, schema, options)), columns, limit, threads=threads)
    return pa.Table.from_batches(list(batches), fields)


def read_batches(
    source: Place | None = None,
    schema: Schema | None = None,
    *,
    columns: Sequence[str] | None = None,
    limit: int | None = None,
    threads: int | None = None,
    **options: Unpack[Options],
) -> pa.RecordBatchReader:
    """As `read_table`, but a batch at a time and in bounded memory."""
    table = Table(Source.of(source, schema, options))
    return pa.RecordBatchReader.from_batches(*stream(table, columns, limit, threads=threads))


def check(source: Place | None = None, schema: Schema | None = None, **options: Unpack[Options]) -> dict[str, Any]:
    """Reports what Hive would lose, as `lazysimple check --json` does.

    The keys are `files`, `rows`, `losses`, `hints` and `unreadable`.
    """
    report: dict[str, Any] = json.loads(Table(Source.of(source, schema, {**options, "mode": "hive"})).check())
    return report


def infer_schema(source: Place, *, limit: int | None = None, **options: Unpack[Options]) -> str:
    """Proposes DDL that reads the table without loss, from all of its rows or the first `limit`."""
    return Table(Source.of(source, None, options), inferred_rows=limit).ddl()
