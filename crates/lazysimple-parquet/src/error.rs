//! Why Parquet could not be read or written.

use std::io;

use arrow_schema::{ArrowError, TimeUnit};
use parquet::errors::ParquetError;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why Parquet could not be read or written.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The schema has a type that Parquet lacks.
    #[error("{0}")]
    Unsupported(String),
    /// An INT96 timestamp does not fit the unit that was asked for.
    #[error("{cause}")]
    TimestampUnit {
        /// How it does not.
        cause: &'static str,
        /// The unit that holds it.
        fitting: TimeUnit,
    },
    /// The bytes could not be read or written.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The file is damaged, or the batches cannot be encoded.
    #[error(transparent)]
    Data(#[from] ArrowError),
}

impl Error {
    /// Names the column whose values could not be written.
    pub(crate) fn in_column(self, name: &str) -> Self {
        match self {
            Self::Unsupported(cause) => Self::Unsupported(format!("column {name}: {cause}")),
            Self::Data(cause) => {
                Self::Data(ArrowError::ParquetError(format!("column {name}: {cause}")))
            }
            other => other,
        }
    }
}

impl From<ParquetError> for Error {
    fn from(error: ParquetError) -> Self {
        match error {
            ParquetError::External(inner) => match inner.downcast::<io::Error>() {
                Ok(source) => Self::Io(*source),
                Err(other) => Self::Data(ArrowError::ExternalError(other)),
            },
            other => Self::Data(other.into()),
        }
    }
}
