"""The types of `testdata/tweets.thrift` in Apache Thrift's own library, as its compiler would declare them."""

import gc
import io
from collections.abc import Iterable
from typing import Any

from thrift.protocol.TBase import TBase
from thrift.protocol.TBinaryProtocol import TBinaryProtocolAccelerated
from thrift.protocol.TCompactProtocol import TCompactProtocolAccelerated
from thrift.Thrift import TType
from thrift.transport.TTransport import TMemoryBuffer

PROTOCOLS = {"binary": TBinaryProtocolAccelerated, "compact": TCompactProtocolAccelerated}
TEXT = TType.STRING, "UTF8"
I64 = TType.I64, None


def struct(name: str, **fields: tuple[int, tuple[int, Any]]) -> Any:
    """A class with these fields, each an id and a type."""
    by_id = {id: (id, kind, field, detail, None) for field, (id, (kind, detail)) in fields.items()}
    scope: dict[str, Any] = {}
    # The compiler writes such a constructor too. A general one would slow the decoder down.
    assignments = "; ".join(f"self.{field} = {field}" for field in fields)
    exec(f"def __init__(self, {', '.join(f'{field}=None' for field in fields)}): {assignments}", scope)
    spec = tuple(by_id.get(id) for id in range(max(by_id) + 1))
    return type(name, (TBase,), {"__slots__": tuple(fields), "__init__": scope["__init__"], "thrift_spec": spec})


def of(kind: Any) -> tuple[int, Any]:
    return TType.STRUCT, [kind, kind.thrift_spec]


Person = struct("Person", twitter_username=(1, TEXT), full_name=(2, TEXT), interests=(3, (TType.LIST, (*TEXT, False))))
Tweet = struct(
    "Tweet", text=(1, TEXT), id=(2, I64), timestamp=(3, I64), person=(4, of(Person)), response_to_tweet_id=(5, I64)
)
PersonID = struct("PersonID", email=(1, TEXT), facebook_id=(2, I64), twitter_id=(3, I64))


def encode(records: Iterable[Any], protocol: str) -> bytes:
    transport = TMemoryBuffer()
    writer = PROTOCOLS[protocol](transport, fallback=False)
    for record in records:
        record.write(writer)
    return bytes(transport.getvalue())


def decode(data: bytes, kind: Any, protocol: str) -> list[Any]:
    transport, records = TMemoryBuffer(data), []
    reader, spec = PROTOCOLS[protocol](transport, fallback=False), [kind, kind.thrift_spec]
    position: io.BytesIO = transport.cstringio_buf
    # Collecting garbage among so many new objects would take longer than decoding them.
    gc.disable()
    try:
        while position.tell() < len(data):
            records.append(record := kind())
            reader._fast_decode(record, reader, spec)
    finally:
        gc.enable()
    return records
