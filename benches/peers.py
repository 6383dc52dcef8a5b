"""Each peer at its best: typed columns, no quoting, no sniffing.

No peer reads nested text, so those columns are read as strings and split in the engine.
"""

import io
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Protocol

import chdb
import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq


@dataclass
class Text:
    """A file of Hive text, with its schema."""

    path: Path
    schema: pa.Schema
    has_nulls: bool
    delimiter: str = "\x01"
    select: list[str] | None = None

    def selected(self) -> list[pa.Field]:
        return [field for field in self.schema if self.select is None or field.name in self.select]

    def is_flat(self) -> bool:
        return not any(is_nested(field.type) for field in self.schema)

    def flat_schema(self) -> pa.Schema:
        return pa.schema((f.name, pa.string() if is_nested(f.type) else f.type) for f in self.schema)


Writer = Callable[[], Any]
Codec = Literal["snappy", "zstd"]


class Peer(Protocol):
    name: str
    version: str

    def read(self, text: Text) -> Any:
        """The table in the peer's own Arrow memory, as anything that `pa.table` takes."""

    def convert(self, text: Text, out: Path, codec: Codec) -> None:
        """Writes Parquet with `snappy` or `zstd`."""

    def writer(self, table: pa.Table, text: Text) -> Writer | None:
        """Takes the table in, and gives a job that writes it as text into memory, if the peer can."""


def is_nested(kind: pa.DataType) -> bool:
    return bool(pa.types.is_nested(kind))


def separator(level: int) -> str:
    return chr(level + 1)


def entry_type(kind: pa.MapType) -> pa.DataType:
    return pa.struct([("key", kind.key_type), ("value", kind.item_type)])


class Polars:
    name = "Polars"
    version = pl.__version__

    def scan(self, text: Text) -> pl.LazyFrame:
        frame = pl.scan_csv(
            text.path,
            separator=text.delimiter,
            has_header=False,
            quote_char=None,
            null_values="\\N" if text.has_nulls else None,
            schema=pl.Schema(text.flat_schema()),
        )
        nested = [f for f in text.schema if is_nested(f.type)]
        frame = frame.with_columns(self.split(pl.col(f.name), f.type, 1) for f in nested)
        return frame.select(text.select) if text.select else frame

    def split(self, value: pl.Expr, kind: pa.DataType, level: int) -> pl.Expr:
        if pa.types.is_map(kind) or pa.types.is_list(kind):
            item = entry_type(kind) if pa.types.is_map(kind) else kind.value_type
            items = value.str.split(separator(level))
            return items if item == pa.string() else items.list.eval(self.split(pl.element(), item, level + 1))
        if pa.types.is_struct(kind):
            parts = value.str.split_exact(separator(level), kind.num_fields - 1)
            return parts.struct.rename_fields([f.name for f in kind]).cast(self.dtype(kind))
        return value.cast(self.dtype(kind))

    def dtype(self, kind: pa.DataType) -> pl.DataType:
        return pl.Schema(pa.schema([("c", kind)]))["c"]

    def read(self, text: Text) -> Any:
        return self.scan(text).collect(engine="streaming")

    def convert(self, text: Text, out: Path, codec: Codec) -> None:
        self.scan(text).sink_parquet(out, compression=codec)

    def writer(self, table: pa.Table, text: Text) -> Writer | None:
        frame, out = pl.DataFrame(table), io.BytesIO()

        # Like us, it writes over memory that it has used before.
        def write() -> Any:
            out.seek(0)
            frame.write_csv(out, include_header=False, separator=text.delimiter, null_value="\\N", quote_style="never")
            return out.getbuffer()

        return write if text.is_flat() else None


class DuckDB:
    name = "DuckDB"
    version = duckdb.__version__

    def __init__(self) -> None:
        self.connection = duckdb.connect(config={"autoinstall_known_extensions": False})
        self.connection.execute("SET enable_progress_bar = false")

    def sql_type(self, kind: pa.DataType) -> str:
        if pa.types.is_decimal(kind):
            return f"DECIMAL({kind.precision},{kind.scale})"
        names = {"int32": "INTEGER", "int64": "BIGINT", "date32[day]": "DATE", "timestamp[us]": "TIMESTAMP"}
        return names.get(str(kind), str(kind))

    def split(self, value: str, kind: pa.DataType, level: int) -> str:
        parts = f"string_split({value}, chr({level + 1}))"
        if pa.types.is_map(kind) or pa.types.is_list(kind):
            item = entry_type(kind) if pa.types.is_map(kind) else kind.value_type
            if item != pa.string():
                parts = f"[{self.split(f'x{level}', item, level + 1)} FOR x{level} IN {parts}]"
            return f"map_from_entries({parts})" if pa.types.is_map(kind) else parts
        if pa.types.is_struct(kind):
            piece = f"split_part({value}, chr({level + 1}), %d)"
            fields = (f"'{f.name}': {self.split(piece % (i + 1), f.type, level + 1)}" for i, f in enumerate(kind))
            return "{" + ", ".join(fields) + "}"
        return f"CAST({value} AS {self.sql_type(kind)})"

    def select(self, text: Text) -> str:
        types = ", ".join(f"'{f.name}': '{self.sql_type(f.type)}'" for f in text.flat_schema())
        columns = ", ".join(self.split(f'"{f.name}"', f.type, 1) + f' AS "{f.name}"' for f in text.selected())
        return (
            f"SELECT {columns} FROM read_csv('{text.path}', delim='{text.delimiter}', quote='', escape='', "
            f"header=false, auto_detect=false, nullstr='\\N', columns={{{types}}})"
        )

    def read(self, text: Text) -> Any:
        return self.connection.sql(self.select(text)).to_arrow_table()

    def convert(self, text: Text, out: Path, codec: Codec) -> None:
        self.connection.execute(f"COPY ({self.select(text)}) TO '{out}' (FORMAT parquet, COMPRESSION {codec})")

    def writer(self, table: pa.Table, text: Text) -> Writer | None:
        return None


class PyArrow:
    name = "pyarrow"
    version = pa.__version__

    def split(self, values: pa.Array, kind: pa.DataType, level: int) -> pa.Array:
        if not is_nested(kind):
            return values.cast(kind)
        parts = pc.split_pattern(values, separator(level))
        if pa.types.is_struct(kind):
            fields = [self.split(pc.list_element(parts, i), f.type, level + 1) for i, f in enumerate(kind)]
            return pa.StructArray.from_arrays(fields, fields=list(kind))
        if pa.types.is_map(kind):
            entries = self.split(parts.values, entry_type(kind), level + 1)
            return pa.MapArray.from_arrays(parts.offsets, entries.field(0), entries.field(1))
        return pa.ListArray.from_arrays(parts.offsets, self.split(parts.values, kind.value_type, level + 1))

    def read(self, text: Text) -> Any:
        table = pyarrow.csv.read_csv(
            text.path,
            pyarrow.csv.ReadOptions(column_names=text.schema.names),
            pyarrow.csv.ParseOptions(delimiter=text.delimiter, quote_char=False),
            pyarrow.csv.ConvertOptions(
                column_types=text.flat_schema(),
                null_values=["\\N"],
                strings_can_be_null=text.has_nulls,
                include_columns=text.select,
            ),
        )
        if text.is_flat():
            return table

        def nest(batch: pa.RecordBatch) -> pa.RecordBatch:
            return pa.record_batch({f.name: self.split(batch[f.name], f.type, 1) for f in text.schema})

        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            return pa.Table.from_batches(list(pool.map(nest, table.to_batches())))

    def convert(self, text: Text, out: Path, codec: Codec) -> None:
        pq.write_table(self.read(text), out, compression=codec)

    def writer(self, table: pa.Table, text: Text) -> Writer | None:
        options = pyarrow.csv.WriteOptions(
            include_header=False, delimiter=text.delimiter, quoting_style="none", null_string="\\N"
        )

        def write_batch(batch: pa.RecordBatch) -> Any:
            out = pa.BufferOutputStream()
            pyarrow.csv.write_csv(batch, out, options)
            return out.getvalue()

        # Its writer has one thread, so each thread is given batches of its own.
        def write() -> Any:
            with ThreadPoolExecutor(pa.cpu_count()) as pool:
                return list(pool.map(write_batch, table.to_batches()))

        return write if text.is_flat() else None


class ClickHouse:
    name = "ClickHouse"
    version = chdb.engine_version

    def __init__(self) -> None:
        self.connection = chdb.connect()

    def sql_type(self, kind: pa.DataType) -> str:
        if pa.types.is_decimal(kind):
            return f"Decimal({kind.precision},{kind.scale})"
        names = {"double": "Float64", "date32[day]": "Date32", "timestamp[us]": "DateTime64(6, 'UTC')"}
        return names.get(str(kind), str(kind).capitalize())

    def split(self, value: str, kind: pa.DataType, level: int) -> str:
        parts = f"splitByChar('\\x0{level + 1}', {value})"
        if pa.types.is_map(kind) or pa.types.is_list(kind):
            item = entry_type(kind) if pa.types.is_map(kind) else kind.value_type
            if item != pa.string():
                parts = f"arrayMap(x{level} -> {self.split(f'x{level}', item, level + 1)}, {parts})"
            return f"CAST({parts} AS Map(String, String))" if pa.types.is_map(kind) else parts
        if pa.types.is_struct(kind):
            fields = (self.split(f"{parts}[{i + 1}]", f.type, level + 1) for i, f in enumerate(kind))
            return f"tuple({', '.join(fields)})"
        return value if kind == pa.string() else f"to{self.sql_type(kind)}({value})"

    def select(self, text: Text) -> str:
        wrap = "Nullable(%s)" if text.has_nulls else "%s"
        types = ", ".join(f"{f.name} {wrap % self.sql_type(f.type)}" for f in text.flat_schema())
        columns = ", ".join(self.split(f.name, f.type, 1) if is_nested(f.type) else f.name for f in text.selected())
        return f"SELECT {columns} FROM file('{text.path}', CSV, $${types}$$) {self.SETTINGS}'{text.delimiter}'"

    SETTINGS = (
        "SETTINGS format_csv_allow_double_quotes=0, "
        "input_format_csv_trim_whitespaces=0, input_format_csv_detect_header=0, "
        "output_format_arrow_compression_method='none', "
        "output_format_parquet_write_bloom_filter=0, engine_file_truncate_on_insert=1, format_csv_delimiter="
    )

    def read(self, text: Text) -> Any:
        result = self.connection.query(self.select(text), "Arrow")
        return ArrowFile(result)

    def convert(self, text: Text, out: Path, codec: Codec) -> None:
        select = f"{self.select(text)}, output_format_parquet_compression_method='{codec}'"
        self.connection.query(f"INSERT INTO FUNCTION file('{out}', Parquet) {select}")

    def writer(self, table: pa.Table, text: Text) -> Writer | None:
        if text.is_flat():
            return None
        self.connection.query(f"CREATE OR REPLACE TABLE rows ENGINE = Memory AS {self.select(text)}")
        return lambda: self.connection.query("SELECT * FROM rows", "HiveText")


@dataclass
class ArrowFile:
    """A chdb result."""

    result: Any

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return pa.ipc.open_file(self.result.bytes()).read_all().__arrow_c_stream__(requested_schema)


def timed_read(peer: Peer, text: Text) -> Callable[[], Any]:
    """ClickHouse's own memory cannot be handed over, so it is timed without making Arrow of it."""
    if isinstance(peer, ClickHouse):
        return lambda: peer.connection.query(peer.select(text), "Null")
    return lambda: peer.read(text)


def all_peers() -> list[Peer]:
    return [Polars(), DuckDB(), PyArrow(), ClickHouse()]
