use std::io;
use std::path::{Path, PathBuf};

use lazysimple::Printable;
use parquet::errors::ParquetError;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a conversion failed. It has left no output behind.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text, its schema or its options.
    #[error(transparent)]
    Text(#[from] lazysimple::Error),
    /// Encoding or writing Parquet.
    #[error("cannot write Parquet: {0}")]
    Parquet(#[from] ParquetError),
    /// The destination is already there.
    #[error("{} already exists; `--overwrite` replaces it", shown(.0))]
    Exists(PathBuf),
    /// A file could not be made, written or moved into place.
    #[error("{}: {source}", shown(.path))]
    Io {
        /// The file.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },
}

fn shown(path: &Path) -> Printable<'_> {
    Printable(path.as_os_str().as_encoded_bytes())
}
