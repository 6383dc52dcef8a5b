"""Brings Arrow values and Hive's canonical JSON to one form, for comparing them."""

import re
from decimal import Decimal

import pyarrow as pa

NANOS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


def is_union(field):
    return (field.metadata or {}).get(b"lazysimple.hive_type") == b"uniontype"


def is_char(field):
    return (field.metadata or {}).get(b"lazysimple.hive_type", b"").startswith(b"char")


def days(year, month, day):
    cycles, year = divmod(year - 2000, 400)
    return pa.scalar(f"{2000 + year}-{month:02}-{day:02}").cast(pa.date32()).value + cycles * 146097


def from_arrow(scalar, field):
    kind = field.type
    if not scalar.is_valid:
        return None
    if is_union(field):
        tag = scalar[0].as_py()
        return [tag, from_arrow(scalar[tag + 1], kind[tag + 1])]
    if pa.types.is_struct(kind):
        return [from_arrow(scalar[index], child) for index, child in enumerate(kind)]
    if pa.types.is_map(kind):
        return [[from_arrow(e[0], kind.key_field), from_arrow(e[1], kind.item_field)] for e in scalar.values]
    if pa.types.is_list(kind):
        return [from_arrow(item, kind.value_field) for item in scalar.values]
    if pa.types.is_timestamp(kind):
        return scalar.value * NANOS[scalar.type.unit]
    if pa.types.is_date(kind):
        return scalar.value
    if pa.types.is_floating(kind):
        return repr(scalar.as_py())
    return scalar.as_py().hex() if pa.types.is_binary(kind) else scalar.as_py()


def from_hive(value, field):
    kind = field.type
    if value is None:
        return None
    if is_union(field):
        return [value[0], from_hive(value[1], kind[value[0] + 1])]
    if pa.types.is_struct(kind):
        return [from_hive(item, child) for item, child in zip(value, kind, strict=True)]
    if pa.types.is_map(kind):
        return [[from_hive(key, kind.key_field), from_hive(item, kind.item_field)] for key, item in value]
    if pa.types.is_list(kind):
        return [from_hive(item, kind.value_field) for item in value]
    if pa.types.is_temporal(kind):
        year, month, day, *time = map(int, re.findall(r"^-\d+|\d+", value))
        date = days(year, month, day)
        return ((date * 24 + time[0]) * 3600 + time[1] * 60 + time[2]) * 10**9 + time[3] if time else date
    if pa.types.is_floating(kind):
        return repr(pa.scalar(float(value), kind).as_py())
    if pa.types.is_decimal(kind):
        return Decimal(value)
    return value.rstrip(" ") if is_char(field) else value


def arrow_rows(table, schema):
    return [[from_arrow(table.column(i)[row], field) for i, field in enumerate(schema)] for row in range(len(table))]


def hive_rows(rows, schema):
    return [[from_hive(value, field) for value, field in zip(row, schema, strict=True)] for row in rows]
