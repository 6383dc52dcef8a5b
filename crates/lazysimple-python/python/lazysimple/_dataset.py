"""A table as a `pyarrow.dataset.Dataset`, which DuckDB and DataFusion query with pushdown.

Neither engine checks a filter again, so each is applied here in full.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NoReturn, Unpack

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.fs

from ._native import Table
from ._pruning import pruned
from ._read import stream
from ._source import Listed, Options, Place, Schema, Source

Columns = Sequence[str] | Mapping[str, ds.Expression] | None
LEAST_FRAGMENT_BYTES = 16 << 20
REFUSAL = "a lazysimple dataset cannot do that; use its to_table() or scanner().to_reader()"


def dataset(source: Place | None = None, schema: Schema | None = None, **options: Unpack[Options]) -> Dataset:
    """A dataset that reads only the columns and the partitions that a query needs.

    The files are listed now. See `Options` for the arguments.

    >>> orders = lazysimple.dataset("warehouse/orders", schema="orders.sql")
    >>> duckdb.sql("SELECT count(*) FROM orders WHERE day = '2024-05-01'")
    """
    return Dataset(Listed(Source.of(source, schema, options)))


class Scanner:
    """What engines use of `pyarrow.dataset.Scanner`. That class would read ahead without bound."""

    def __init__(
        self, table: Table, columns: Columns, condition: ds.Expression | None, splits: str | None = None
    ) -> None:
        self.table, self.columns, self.condition, self.splits = table, columns, condition, splits
        self.dataset_schema = pa.schema(table.schema())
        self.projected_schema = self.narrow(self.dataset_schema, []).projected_schema

    def narrow(self, schema: pa.Schema, batches: list[pa.RecordBatch]) -> ds.Scanner:
        columns = self.columns if self.columns is None or isinstance(self.columns, Mapping) else list(self.columns)
        rows = ds.InMemoryDataset(pa.Table.from_batches(batches, schema))
        return rows.scanner(columns=columns, filter=self.condition, use_threads=False)

    def needed(self) -> list[str] | None:
        """An expression does not list its columns, so each that its text names is left out in turn."""
        chosen = map(str, self.columns.values() if isinstance(self.columns, Mapping) else self.columns or [])
        names, texts = set(self.dataset_schema.names), set(chosen)
        plain, text = texts & names, " ".join([str(self.condition), *(texts - names)])
        if self.columns is None or "FieldPath(" in text:
            return None
        schema = pa.schema(field for field in self.dataset_schema if field.name in plain or field.name in text)
        for name in [name for name in schema.names if name not in plain]:
            smaller = schema.remove(schema.get_field_index(name))
            try:
                self.narrow(smaller, [])
            except pa.ArrowException:
                continue
            schema = smaller
        return list(schema.names)

    def to_batches(self) -> Iterator[pa.RecordBatch]:
        is_plain = self.condition is None and not isinstance(self.columns, Mapping)
        needed = list(self.columns) if is_plain and self.columns is not None else self.needed()
        for batch in stream(self.table, needed, splits=self.splits)[1]:
            if is_plain:
                yield batch
            else:
                yield from self.narrow(batch.schema, [batch]).to_table().combine_chunks().to_batches()

    def to_reader(self) -> pa.RecordBatchReader:
        return pa.RecordBatchReader.from_batches(self.projected_schema, self.to_batches())

    def to_table(self) -> pa.Table:
        return pa.Table.from_batches(list(self.to_batches()), self.projected_schema)

    def count_rows(self) -> int:
        return sum(map(len, Scanner(self.table, [], self.condition, self.splits).to_batches()))

    def head(self, num_rows: int) -> pa.Table:
        batches = []
        for batch in self.to_batches():
            batches.append(batch[:num_rows])
            if (num_rows := num_rows - len(batch)) <= 0:
                break
        return pa.Table.from_batches(batches, self.projected_schema)


class Fragment:
    """Some splits of the table, for one of DataFusion's partitions."""

    def __init__(self, listed: Listed, splits: str, condition: ds.Expression | None) -> None:
        self.listed, self.splits, self.condition = listed, splits, condition

    def scanner(
        self, schema: pa.Schema | None = None, columns: Columns = None, filter: ds.Expression | None = None, **_: Any
    ) -> Scanner:
        return Scanner(self.listed.table(), columns, both(self.condition, filter), self.splits)


def both(first: ds.Expression | None, second: ds.Expression | None) -> ds.Expression | None:
    return second if first is None else first if second is None else first & second


class Dataset(ds.UnionDataset):  # type: ignore[misc]
    """Python cannot implement a C++ dataset, so the members that would reach one are replaced."""

    def __init__(self, listed: Listed, condition: ds.Expression | None = None) -> None:
        self._listed, self._condition = listed, condition
        # Some of pyarrow's functions go straight to the C++ object. They must fail, and not crash or find no rows.
        absent = ds.IpcFileFormat().make_fragment(f"/{REFUSAL}", pyarrow.fs.LocalFileSystem())
        schema = pa.schema(listed.table().schema())
        super().__init__(schema, [ds.FileSystemDataset([absent], schema, absent.format)])

    def __reduce__(self) -> tuple[type[Dataset], tuple[Listed, ds.Expression | None]]:
        return Dataset, (self._listed, self._condition)

    def filter(self, expression: ds.Expression) -> Dataset:
        return Dataset(self._listed, both(self._condition, expression))

    def scanner(self, columns: Columns = None, filter: ds.Expression | None = None, *_: Any, **__: Any) -> Scanner:
        condition = both(self._condition, filter)
        return Scanner(pruned(self._listed.table(), condition), columns, condition)

    def get_fragments(self, filter: ds.Expression | None = None) -> list[Fragment]:
        table = pruned(self._listed.table(), both(self._condition, filter))
        # DataFusion needs at least one.
        dealt = table.splits_by_worker(os.cpu_count() or 1, LEAST_FRAGMENT_BYTES) or ["[]"]
        return [Fragment(self._listed, splits, self._condition) for splits in dealt]

    def to_batches(self, *arguments: Any, **options: Any) -> Iterator[pa.RecordBatch]:
        return self.scanner(*arguments, **options).to_batches()

    def to_table(self, *arguments: Any, **options: Any) -> pa.Table:
        return self.scanner(*arguments, **options).to_table()

    def head(self, num_rows: int, *arguments: Any, **options: Any) -> pa.Table:
        return self.scanner(*arguments, **options).head(num_rows)

    def count_rows(self, filter: ds.Expression | None = None, **_: Any) -> int:
        return self.scanner(filter=filter).count_rows()

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise NotImplementedError(REFUSAL)

    take = sort_by = join = join_asof = replace_schema = _refuse
