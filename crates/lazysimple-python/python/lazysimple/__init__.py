"""Hive's text format (LazySimpleSerDe) to Apache Arrow and Parquet, and back.

>>> lazysimple.read_table("warehouse/orders", schema="orders.sql")
>>> lazysimple.convert("warehouse/orders", "out/", schema="orders.sql")

`Options` describes the keyword arguments that the functions share.
"""

import importlib
from typing import TYPE_CHECKING

from ._errors import DataError, Error, LossWarning, Notice, UsageError
from ._native import __version__

if TYPE_CHECKING:
    from ._dataset import dataset
    from ._polars import scan_polars
    from ._read import check, infer_schema, read_batches, read_table
    from ._source import Options
    from ._write import Summary, convert, write_table

__all__ = [
    "DataError",
    "Error",
    "LossWarning",
    "Notice",
    "Options",
    "Summary",
    "UsageError",
    "__version__",
    "check",
    "convert",
    "dataset",
    "infer_schema",
    "read_batches",
    "read_table",
    "scan_polars",
    "write_table",
]

# These load on first use, so that the command does not wait for pyarrow and Polars is optional.
_MODULES = {
    "_dataset": ["dataset"],
    "_polars": ["scan_polars"],
    "_read": ["check", "infer_schema", "read_batches", "read_table"],
    "_source": ["Options"],
    "_write": ["Summary", "convert", "write_table"],
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(importlib.import_module(f".{module}", __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
