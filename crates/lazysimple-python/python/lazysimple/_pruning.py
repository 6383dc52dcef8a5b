"""Applies a pyarrow filter to a table's list of partitions."""

import functools
import operator

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.fs

from ._native import Table


def pruned(table: Table, condition: ds.Expression | None) -> Table:
    """The table without the partitions where the condition cannot hold."""
    if condition is None or not table.keys():
        return table
    partitions = pa.record_batch(table.partitions())

    # Equal floats need not be the same, as 0.0 and -0.0 show.
    keys = [key.name for key in partitions.schema if not pa.types.is_floating(key.type)]
    if not keys:
        return table

    def known(row: int) -> ds.Expression:
        values = ((ds.field(key), partitions[key][row]) for key in keys)
        return functools.reduce(
            operator.and_, (key == value if value.is_valid else key.is_null() for key, value in values)
        )

    # pyarrow simplifies the condition for each of these made-up files, and opens none.
    rows = range(len(partitions))
    stand_in = ds.FileSystemDataset.from_paths(
        [f"/{row}" for row in rows],
        schema=pa.schema(table.schema()),
        format=ds.IpcFileFormat(),
        filesystem=pyarrow.fs.LocalFileSystem(),
        partitions=[known(row) for row in rows],
    )
    kept = {fragment.path for fragment in stand_in.get_fragments(condition)}
    return table.with_partitions([f"/{row}" in kept for row in rows])
