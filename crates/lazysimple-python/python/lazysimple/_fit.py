"""Brings a caller's data to a table's columns, without loss."""

import io
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ._errors import DataError, UsageError
from ._native import Table
from ._source import Source, native_place

BYTES = {pa.binary(), pa.large_binary(), pa.binary_view()}
TEXT = {pa.string(), pa.large_string(), pa.string_view()}
# pyarrow has no `take` for views.
TAKEN_AS = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
ZONE = "hive.local.time.zone"
# Each column, kind of loss and count.
Counts = list[tuple[str, str, int]]


def as_reader(data: Any) -> pa.RecordBatchReader:
    if hasattr(data, "reset_index"):
        # pandas decides by an index's values whether it becomes a column.
        named = [name for name in data.index.names if name is not None]
        data = pa.Table.from_pandas(data.reset_index(named) if named else data, preserve_index=False)
    reader = data if isinstance(data, pa.RecordBatchReader) else pa.RecordBatchReader.from_stream(data)
    for field in reader.schema:
        if getattr(field.type, "extension_name", "").startswith("pandas."):
            raise UsageError(f"column {field.name}: Hive has no type for {field.type.extension_name}")
    return reader


def positions(found: list[str], wanted: list[str]) -> Sequence[int]:
    """Case counts only where it must."""
    for have, need in [(found, wanted), ([name.lower() for name in found], [name.lower() for name in wanted])]:
        places = {name: at for at, name in enumerate(have)}
        if sorted(have) == sorted(need) and (have == need or len(places) == len(have)):
            return range(len(have)) if have == need else [places[name] for name in need]
    raise UsageError(f"the data has the fields {found}, but the table has {wanted}")


def mismatch(path: str, own: pa.DataType, to: pa.DataType, cause: str, kind: str | None = None) -> DataError:
    cure = f"\n  `allow={kind!r}` accepts the loss" if kind else ""
    return DataError(f"column {path}: {own} cannot be written as {to}: {cause}{cure}", column=path, kind=kind)


class Fitter:
    """Casts to a table's columns under its policy on losses, and counts those by column and kind."""

    def __init__(self, table: Table) -> None:
        self.wanted = pa.schema(table.schema())
        self.zone = table.properties().get(ZONE, "UTC")
        self.allowed = table.allowed_losses()
        self.losses = Counter[tuple[str, str]]()

    def fit(self, reader: pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
        """The batches with the table's columns, which are matched by name."""
        if reader.schema.equals(self.wanted, check_metadata=True):
            return (batch for batch in reader)
        pairs = list(zip(positions(reader.schema.names, self.wanted.names), self.wanted, strict=True))
        return (
            pa.record_batch([self.cast(batch[at], to.type, to.name) for at, to in pairs], self.wanted)
            for batch in reader
        )

    def cast(self, values: pa.Array, to: pa.DataType, path: str) -> pa.Array:
        if values.type == to:
            return values
        if values.null_count == len(values):
            return pa.nulls(len(values), to)
        own, absent = values.type, values.is_null()
        try:
            if pa.types.is_dictionary(own):
                used = values.indices.unique().drop_null()
                entries = values.dictionary.cast(TAKEN_AS.get(own.value_type, own.value_type)).take(used)
                indices = pc.index_in(values.indices, used)
                # Losses are counted by row.
                if self.allowed:
                    return self.cast(entries.take(indices), to, path)
                return self.cast(entries, to, path).take(indices)
            if pa.types.is_struct(own) and pa.types.is_struct(to):
                shown = values.flatten()
                pairs = zip(positions(own.names, to.names), to, strict=True)
                members = [self.cast(shown[at], field.type, f"{path}.{field.name}") for at, field in pairs]
                return pa.StructArray.from_arrays(members, fields=list(to), mask=absent)
            if hasattr(values, "value_lengths") and (pa.types.is_list(to) or pa.types.is_map(to)):
                # Only the items that these rows use, whichever layout of list has them.
                lists = values.view(pa.list_(own.field(0))) if pa.types.is_map(own) else values
                lengths = lists.value_lengths().cast(pa.int32()).fill_null(0)
                offsets = pc.cumulative_sum_checked(pa.concat_arrays([pa.array([0], pa.int32()), lengths]))
                items = self.cast(lists.flatten(), to.field(0).type, f"{path}[]")
                if pa.types.is_map(to):
                    return pa.MapArray.from_arrays(offsets, items.field(0), items.field(1), to, mask=absent)
                return pa.ListArray.from_arrays(offsets, items, to, mask=absent)
            if {own, to} <= TEXT | BYTES:
                return values.cast(to)
            if not any(pa.types.is_nested(kind) or kind in BYTES for kind in (own, to)):
                return self.convert(values, to, path)
            cause = "the types do not match"
        except pa.ArrowException as error:
            cause = str(error)
        raise mismatch(path, own, to, cause)

    def convert(self, values: pa.Array, to: pa.DataType, path: str) -> pa.Array:
        """Casts primitive values."""
        try:
            result, losses = self.through_text(values, to, self.allowed)
        except DataError as error:
            raise mismatch(path, values.type, to, error.cause, error.kind) from None
        self.losses.update({(path, kind): count for _, kind, count in losses})
        if rounded := self.rounded(values, result):
            if "precision" not in self.allowed:
                raise mismatch(path, values.type, to, f"{rounded[0]} would be rounded", "precision")
            self.losses[path, "precision"] += len(rounded)
        return result

    def rounded(self, values: pa.Array, result: pa.Array) -> pa.Array:
        """The numbers that a float in `result` neither equals nor prints as. Reading text takes the nearest."""
        own = values.type
        is_number = pa.types.is_integer(own) or pa.types.is_floating(own) or pa.types.is_decimal(own)
        if not (is_number and pa.types.is_floating(result.type)):
            return values[:0]
        printed, _ = self.through_text(result, own, ["precision", "invalid"])
        is_kept = pc.or_kleene(pc.equal(printed, values), pc.is_nan(result)).fill_null(False)
        doubtful = pc.and_(pc.invert(is_kept), values.is_valid())
        pairs = zip(values.filter(doubtful).to_pylist(), result.filter(doubtful).to_pylist(), strict=True)
        return pa.array([value for value, near in pairs if value != near], own)

    def through_text(self, values: pa.Array, to: pa.DataType, allowed: list[str]) -> tuple[pa.Array, Counts]:
        """pyarrow's casts round, wrap and reinterpret. Our strict reader takes only what the text plainly says."""
        data, text = pa.table({"value": values}), io.BytesIO()
        options = {"escape": "\\", "properties": {ZONE: self.zone}}
        writer = Table(Source.of("", data.schema, options), is_listed=False)
        writer.write(data, native_place(text), None, "fail")
        text.seek(0)
        table = Table(Source.of(text, pa.schema({"value": to}), {**options, "allow": allowed}))
        exported, outcome = table.read(None, None, None, None)
        try:
            return pa.RecordBatchReader.from_stream(exported).read_all()[0].combine_chunks(), outcome.losses()
        except pa.ArrowException:
            outcome.raise_failure()
            raise
