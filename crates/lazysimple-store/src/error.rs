//! Why a location could not be used.

use std::fmt::Display;
use std::io;

use lazysimple::Printable;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a location could not be used. No message holds a credential.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A URL, or the settings of its store.
    #[error("{}", Printable(.0.as_bytes()))]
    Url(String),
    /// The file at this path or URL may not be replaced.
    #[error("{} already exists", Printable(.0.as_bytes()))]
    Exists(String),
    /// A file could not be listed, read or written.
    #[error("{}", Printable(format!("{}: {}", .location, .source).as_bytes()))]
    Io {
        /// Its path or URL.
        location: String,
        /// The cause.
        source: io::Error,
    },
}

impl Error {
    pub(crate) fn io(location: impl Display, source: io::Error) -> Self {
        Self::Io { location: location.to_string(), source }
    }
}
