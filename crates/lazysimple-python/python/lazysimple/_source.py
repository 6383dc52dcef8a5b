"""What the functions take to find and describe a table."""

import io
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, BinaryIO, Literal, Protocol, Self, TypedDict

from ._errors import UsageError
from ._native import Table, is_schema_file, read_text


class ArrowSchema(Protocol):
    def __arrow_c_schema__(self) -> object: ...


Place = str | os.PathLike[str] | BinaryIO
Schema = str | os.PathLike[str] | ArrowSchema


class Options(TypedDict, total=False):
    r"""The keyword arguments that describe a table, besides `schema`. They override its definition.

    A source is a file, a table's directory, a glob, an `s3://` URL or a binary file object.

    `schema` is DDL, Glue JSON, a column list such as `"id bigint, tags array<string>"`, the path of a file
    with one of those, `"FILE.thrift#Struct"`, or a pyarrow schema. Without it the columns are inferred.

    Attributes:
        table: Which table, if the DDL defines several.
        partition_by: The partition keys. One that the schema lacks is a string.
        partition: Filters such as `"day>=2024-05-01"`. Other partitions are not listed.
        exclude: Globs of files to leave out, such as `"*.tmp"`.
        format: That of the source. By default its first file tells.
        delimiter: What is between fields: `"\x01"` by default.
        collection_delimiter: What is between items, entries and a struct's fields: `"\x02"` by default.
        map_key_delimiter: What is between a key and its value: `"\x03"` by default.
        escape: The escape character. By default there is none.
        null: The text of NULL: `"\\N"` by default. Of several, all are read and the first is written.
        encoding: The charset: UTF-8 by default.
        skip_header: How many lines to skip in each file.
        properties: Any of Hive's serde or table properties.
        mode: `"strict"` stops where data would be lost. `"hive"` does what Hive does, and warns.
        allow: The kinds of loss to treat as Hive does.
        dialect: `"flat"` is that of the Go package github.com/n1chre/hive.
        timestamp_unit: Microseconds hold any year, and nanoseconds 1677 to 2262.
        written_with: The earlier Thrift schemas of the text, as in `"old.thrift#Tweet@day<2024-05-01"`.
        protocol: That of Thrift records.
    """

    table: str
    partition_by: str | Sequence[str]
    partition: str | Sequence[str]
    exclude: str | Sequence[str]
    format: Literal["text", "parquet", "arrow", "thrift"]
    delimiter: str
    collection_delimiter: str
    map_key_delimiter: str
    escape: str
    null: str | Sequence[str]
    encoding: str
    skip_header: int
    properties: Mapping[str, str]
    mode: Literal["strict", "hive"]
    allow: str | Sequence[str]
    dialect: Literal["hive", "flat"]
    timestamp_unit: Literal["us", "ns"]
    written_with: str | Sequence[str]
    protocol: Literal["binary", "compact"]


def native_place(place: Place) -> str | tuple[BinaryIO, str]:
    if isinstance(place, str | os.PathLike):
        return os.fspath(place)
    if isinstance(place, io.TextIOBase) or not (hasattr(place, "read") or hasattr(place, "write")):
        raise TypeError(f"expected a path, a URL or a file opened in binary mode, not {type(place).__name__}")
    # Not the object's own name: `gzip.open` has one that says the bytes are still compressed.
    return place, "the file object"


def texts(value: object) -> list[str]:
    values = value if isinstance(value, list | tuple | set | frozenset) else [value]
    if any(isinstance(item, bytes) for item in values):
        raise TypeError(f"options take str, and not bytes such as {value!r}")
    return [str(int(item) if isinstance(item, bool) else item) for item in values]


@dataclass
class Source:
    """A table's description, as the native module reads it. It can be pickled."""

    place: str | tuple[BinaryIO, str] | None
    schema_text: str | None = None
    schema_file: str | None = None
    arrow_schema: ArrowSchema | None = None
    partition_by: list[str] | None = None
    properties: list[tuple[str, str]] = field(default_factory=list)
    options: list[tuple[str, str]] = field(default_factory=list)
    for_polars: bool = False

    @classmethod
    def of(cls, place: Place | None, schema: Schema | None, options: Mapping[str, Any]) -> Self:
        rest = {name: value for name, value in options.items() if value is not None}
        source = cls(None if place is None else native_place(place))
        # Files are opened later, perhaps after a change of directory.
        if isinstance(source.place, str) and source.place and not re.match(r"\w\w+:/", source.place):
            source.place = os.path.join(os.getcwd(), source.place)
        if isinstance(schema, os.PathLike) or isinstance(schema, str) and is_schema_file(schema):
            source.schema_file = os.path.abspath(schema)
        elif isinstance(schema, str):
            source.schema_text = schema
        elif schema is None or hasattr(schema, "__arrow_c_schema__"):
            source.arrow_schema = schema
        else:
            raise TypeError(f"schema must be text, a path or an Arrow schema, not {type(schema).__name__}")
        if "partition_by" in rest:
            source.partition_by = texts(rest.pop("partition_by"))
        for key, value in rest.pop("properties", {}).items():
            if isinstance(value, bytes | None):
                raise TypeError(f"the property {key} takes str, and not {value!r}")
            source.properties.append((key, str(value)))
        source.options = [(name, text) for name, value in rest.items() for text in texts(value)]
        return source

    def with_schema_inline(self) -> Self:
        """For a machine that lacks the schema's file. IDL stays a path, since it may include others."""
        if self.schema_file is None or self.schema_file.partition("#")[0].endswith(".thrift"):
            return self
        return replace(self, schema_file=None, schema_text=read_text(self.schema_file))

    def has_schema(self) -> bool:
        return any(part is not None for part in (self.schema_text, self.schema_file, self.arrow_schema))


class Listed:
    """A table whose files are listed once in each process, since connections do not survive a `fork`."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.opened: tuple[int, Table] | None = None

    def __reduce__(self) -> tuple[type[Self], tuple[Source]]:
        if isinstance(self.source.place, tuple):
            raise UsageError("a table in a file object cannot be sent to another process")
        return type(self), (self.source,)

    def table(self) -> Table:
        if self.opened is None or self.opened[0] != os.getpid():
            self.opened = os.getpid(), Table(self.source)
        return self.opened[1]
