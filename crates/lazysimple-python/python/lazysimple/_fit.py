"""Brings a caller's data to a table's columns, without loss."""

import io
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ._errors import DataError, Error, UsageError
from ._native import Table
from ._read import stream
from ._source import Source, native_place

BYTES = {pa.binary(), pa.large_binary(), pa.binary_view()}
TEXT = {pa.string(), pa.large_string(), pa.string_view()}
# pyarrow has no `take` for views.
TAKEN_AS = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
ZONE = "hive.local.time.zone"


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


def fit(reader: pa.RecordBatchReader, table: Table) -> Iterator[pa.RecordBatch]:
    """The batches with the table's columns, which are matched by name."""
    wanted, zone = pa.schema(table.schema()), table.properties().get(ZONE, "UTC")
    if reader.schema.equals(wanted, check_metadata=True):
        return (batch for batch in reader)
    pairs = list(zip(positions(reader.schema.names, wanted.names), wanted, strict=True))
    return (pa.record_batch([cast(batch[at], to.type, to.name, zone) for at, to in pairs], wanted) for batch in reader)


def positions(found: list[str], wanted: list[str]) -> Sequence[int]:
    """Case counts only where it must."""
    for have, need in [(found, wanted), ([name.lower() for name in found], [name.lower() for name in wanted])]:
        places = {name: at for at, name in enumerate(have)}
        if sorted(have) == sorted(need) and (have == need or len(places) == len(have)):
            return range(len(have)) if have == need else [places[name] for name in need]
    raise UsageError(f"the data has the fields {found}, but the table has {wanted}")


def cast(values: pa.Array, to: pa.DataType, path: str, zone: str) -> pa.Array:
    if values.type == to:
        return values
    if values.null_count == len(values):
        return pa.nulls(len(values), to)
    own, absent = values.type, values.is_null()
    try:
        if pa.types.is_dictionary(own):
            used = values.indices.unique().drop_null()
            entries = values.dictionary.cast(TAKEN_AS.get(own.value_type, own.value_type)).take(used)
            return cast(entries, to, path, zone).take(pc.index_in(values.indices, used))
        if pa.types.is_struct(own) and pa.types.is_struct(to):
            pairs = zip(positions(own.names, to.names), to, strict=True)
            members = [cast(values.field(at), field.type, f"{path}.{field.name}", zone) for at, field in pairs]
            return pa.StructArray.from_arrays(members, fields=list(to), mask=absent)
        if hasattr(values, "value_lengths") and (pa.types.is_list(to) or pa.types.is_map(to)):
            # Only the items that these rows use, whichever layout of list has them.
            lists = values.view(pa.list_(own.field(0))) if pa.types.is_map(own) else values
            lengths = lists.value_lengths().cast(pa.int32()).fill_null(0)
            offsets = pc.cumulative_sum_checked(pa.concat_arrays([pa.array([0], pa.int32()), lengths]))
            items = cast(lists.flatten(), to.field(0).type, f"{path}[]", zone)
            if pa.types.is_map(to):
                return pa.MapArray.from_arrays(offsets, items.field(0), items.field(1), to, mask=absent)
            return pa.ListArray.from_arrays(offsets, items, to, mask=absent)
        if {own, to} <= TEXT | BYTES:
            return values.cast(to)
        if not any(pa.types.is_nested(kind) or kind in BYTES for kind in (own, to)):
            return through_text(values, to, zone)
        cause = "the types do not match"
    except (pa.ArrowException, DataError) as error:
        if isinstance(error, Error) and error.column != "value":
            raise
        cause = str(error).partition("column value: ")[2].split("\n  `allow")[0] or str(error)
    raise DataError(f"column {path}: {own} cannot be written as {to}: {cause}", column=path)


def through_text(values: pa.Array, to: pa.DataType, zone: str) -> pa.Array:
    """pyarrow's casts round, wrap and reinterpret. Our strict reader takes only what the text plainly says."""
    data, text = pa.table({"value": values}), io.BytesIO()
    options = {"escape": "\\", "properties": {ZONE: zone}}
    writer = Table(Source.of("", data.schema, options), is_listed=False)
    writer.write(data, native_place(text), None, "fail")
    text.seek(0)
    _, batches = stream(Table(Source.of(text, pa.schema({"value": to}), options)))
    return pa.concat_arrays([batch[0] for batch in batches])
