use std::fmt::Display;
use std::io;

use arrow_schema::ArrowError;
use lazysimple::Printable;
use parquet::errors::ParquetError;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a table could not be read or converted. No file is left half written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text, its schema or its options.
    #[error(transparent)]
    Text(#[from] lazysimple::Error),
    /// Parquet or Arrow data could not be read or written.
    #[error("{}", Printable(.0.to_string().as_bytes()))]
    Arrow(ArrowError),
    /// The files do not fit the table's definition.
    #[error("{}", Printable(.0.as_bytes()))]
    Layout(String),
    /// What was asked for cannot be done.
    #[error("{}", Printable(.0.as_bytes()))]
    Usage(String),
    /// The destination is already there.
    #[error("{}; `--overwrite` replaces it", Printable(.0.as_bytes()))]
    Exists(String),
    /// A file or an object could not be listed, read or written.
    #[error("{}", Printable(format!("{}: {}", .location, .source).as_bytes()))]
    Io {
        /// Its path or URL.
        location: String,
        /// The cause.
        source: io::Error,
    },
}

impl Error {
    pub(crate) fn io(location: impl Display, source: impl Into<io::Error>) -> Self {
        Self::Io { location: location.to_string(), source: source.into() }
    }

    /// Names the file in an error from writing it.
    pub(crate) fn writing(self, location: impl Display) -> Self {
        match self {
            Self::Arrow(ArrowError::IoError(_, source)) => Self::io(location, source),
            Self::Text(error)
                if error.kind() == lazysimple::ErrorKind::Io && error.file().is_none() =>
            {
                let kind = std::error::Error::source(&error)
                    .and_then(|source| source.downcast_ref())
                    .map_or(io::ErrorKind::Other, io::Error::kind);
                Self::io(location, io::Error::new(kind, error.message()))
            }
            other => other,
        }
    }
}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        match error {
            ArrowError::ExternalError(inner) => match inner.downcast::<lazysimple::Error>() {
                Ok(text) => Self::Text(*text),
                Err(inner) => inner.downcast().map_or_else(
                    |other| Self::Arrow(ArrowError::ExternalError(other)),
                    |ours| *ours,
                ),
            },
            other => Self::Arrow(other),
        }
    }
}

impl From<ParquetError> for Error {
    fn from(error: ParquetError) -> Self {
        Self::Arrow(match error {
            ParquetError::External(inner) => inner
                .downcast::<io::Error>()
                .map_or_else(ArrowError::ExternalError, |source| (*source).into()),
            other => other.into(),
        })
    }
}

impl From<Error> for ArrowError {
    fn from(error: Error) -> Self {
        match error {
            Error::Text(text) => text.into(),
            Error::Arrow(arrow) => arrow,
            other => Self::ExternalError(Box::new(other)),
        }
    }
}
