"""A table as the source of a Polars `LazyFrame`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Unpack

import polars as pl
import pyarrow as pa
from polars.io.plugins import register_io_source

from ._native import Table
from ._read import stream
from ._source import Listed, Options, Place, Schema, Source


def scan_polars(source: Place | None = None, schema: Schema | None = None, **options: Unpack[Options]) -> pl.LazyFrame:
    """A frame that reads only the columns, the rows and the partitions that its query needs.

    The files are listed now. See `Options` for the arguments.
    """
    listed = Listed(replace(Source.of(source, schema, options), for_polars=True))
    fields = pl.DataFrame(pa.schema(listed.table().schema()).empty_table()).schema

    def scan(
        columns: list[str] | None, predicate: pl.Expr | None, limit: int | None, _batch_size: int | None
    ) -> Iterator[pl.DataFrame]:
        table, names = listed.table(), fields.names() if columns is None else columns
        needed = list(dict.fromkeys(names + ([] if predicate is None else predicate.meta.root_names())))
        # The limit counts rows before the predicate, those of any partition included.
        if predicate is not None and limit is None:
            table = pruned(table, predicate)
        for batch in stream(table, needed or fields.names()[:1], limit)[1]:
            frame = pl.DataFrame(Capsules(batch))
            yield frame if predicate is None else frame.filter(predicate)[names or frame.columns]

    return register_io_source(scan, schema=fields)


class Capsules:
    """Polars takes this in one call, and a pyarrow batch column by column."""

    def __init__(self, batch: pa.RecordBatch) -> None:
        self.batch = batch

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        capsules: tuple[object, object] = self.batch.__arrow_c_array__(requested_schema)
        return capsules


def terms(predicate: pl.Expr) -> list[pl.Expr]:
    """The parts of a predicate that must all hold."""
    inputs = predicate.meta.pop()
    if len(inputs) == 2 and any(predicate.meta.eq(left & right) for left, right in (inputs, inputs[::-1])):
        return terms(inputs[0]) + terms(inputs[1])
    return [predicate]


def pruned(table: Table, predicate: pl.Expr) -> Table:
    """The table without the partitions that the predicate's terms on keys rule out."""
    keys = set(table.keys())
    on_keys = [term for term in terms(predicate) if set() < set(term.meta.root_names()) <= keys] if keys else []
    if not on_keys:
        return table
    partitions = pl.DataFrame(pa.record_batch(table.partitions()))
    return table.with_partitions(partitions.select(pl.all_horizontal(on_keys)).to_series().to_list())
