"""The exceptions and the warnings. Failed I/O raises the built-in `OSError`s."""

import warnings
from collections.abc import Sequence


class Error(Exception):
    """The base of this package's exceptions. A part of the place that does not apply is `None`.

    Attributes:
        file: The path or URL of the file.
        line: The line in it, from 1.
        row: On writing, the row, from 1.
        offset: The byte offset, from 0, after decompression.
        column: The path to the value, such as `items[].price`.
        kind: The kind of loss, which `allow=` would permit.
        cause: The message without its place and its cures.
    """

    def __init__(
        self,
        message: str,
        *,
        file: str | None = None,
        line: int | None = None,
        row: int | None = None,
        offset: int | None = None,
        column: str | None = None,
        kind: str | None = None,
        cause: str | None = None,
    ) -> None:
        super().__init__(message)
        self.file, self.line, self.row, self.offset, self.column, self.kind = file, line, row, offset, column, kind
        self.cause = cause or message


class DataError(Error, ValueError):
    """The data cannot be read or written without loss."""


class UsageError(Error, ValueError):
    """A schema or an option cannot be used."""


class LossWarning(UserWarning):
    """Data was lost, as `mode` or `allow` permitted. `losses` has each column, kind and count."""

    losses: Sequence[tuple[str, str, int]]


class Notice(UserWarning):
    """Something that the caller should know, though nothing was lost."""


def tell(notices: Sequence[str]) -> None:
    for notice in notices:
        warnings.warn(notice, Notice, stacklevel=2)


def warn_of(losses: Sequence[tuple[str, str, int]]) -> None:
    if losses:
        counts = (f"{kind}: {count:,} in {repr(column) if column else 'rows'}" for column, kind, count in losses)
        warning = LossWarning("; ".join(counts))
        warning.losses = losses
        warnings.warn(warning, stacklevel=2)
