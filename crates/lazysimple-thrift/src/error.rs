use lazysimple::Printable;
use lazysimple_schema::SchemaError;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a Thrift schema cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A fault at a spot in an IDL file.
    #[error("{}: {error}", Printable(.file.as_bytes()))]
    Idl {
        /// The file's path.
        file: String,
        /// All of its text.
        text: String,
        /// The fault and its spot.
        error: SchemaError,
    },
    /// Any other cause.
    #[error("{}", Printable(.0.as_bytes()))]
    Usage(String),
}

impl From<Error> for lazysimple_table::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Idl { file, text, error } => Self::schema(&file, &text, error),
            Error::Usage(message) => Self::usage(message),
        }
    }
}
