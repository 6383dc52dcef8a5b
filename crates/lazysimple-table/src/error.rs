//! Why a table could not be read or converted.

use std::fmt::{self, Display};
use std::io;

use arrow_schema::ArrowError;
use lazysimple::{Cure, Cures, FrontEnd, Printable, SchemaError};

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
    /// A fault at a spot in a definition.
    #[error("{0}")]
    Schema(Box<SchemaProblem>),
    /// The files do not fit the table's definition.
    #[error("{0}")]
    Layout(Problem),
    /// What was asked for cannot be done.
    #[error("{0}")]
    Usage(Problem),
    /// Earlier output is in the way.
    #[error("{0}")]
    Exists(Problem),
    /// A file or an object could not be listed, read or written.
    #[error("{}", Printable(format!("{}: {}", .location, .source).as_bytes()))]
    Io {
        /// Its path or URL.
        location: String,
        /// The cause.
        source: io::Error,
    },
}

/// A cause in words, and what gets past it.
#[derive(Debug, Clone)]
pub struct Problem {
    message: String,
    cures: Cures,
}

/// A fault in the text of a definition.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SchemaProblem {
    /// The file that has the text, or the option.
    pub origin: String,
    /// All of the text. It may hold credentials.
    pub text: String,
    /// The fault and its spot.
    pub error: SchemaError,
    /// What gets past it.
    pub cures: Cures,
}

impl Problem {
    fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), cures: Cures::default() }
    }
}

impl Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", Printable(self.message.as_bytes()), self.cures)
    }
}

impl Display for SchemaProblem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "in {}: {}{}", Printable(self.origin.as_bytes()), self.error, self.cures)
    }
}

impl Error {
    /// An [`Error::Usage`].
    pub fn usage(message: impl Into<String>) -> Self {
        Self::Usage(Problem::new(message))
    }

    /// An [`Error::Layout`].
    pub fn layout(message: impl Into<String>) -> Self {
        Self::Layout(Problem::new(message))
    }

    /// An [`Error::Schema`] in `text`, which came from `origin`.
    pub fn schema(origin: &str, text: &str, error: SchemaError) -> Self {
        let origin = origin.to_owned();
        let text = text.to_owned();
        let first_table = error.tables().first().cloned();
        let cures =
            Cures { list: Vec::from_iter(first_table.map(Cure::Table)), ..Cures::default() };
        Self::Schema(Box::new(SchemaProblem { origin, text, error, cures }))
    }

    pub(crate) fn exists(message: impl Into<String>, cure: Cure) -> Self {
        Self::Exists(Problem::new(message)).with_cure(cure)
    }

    pub(crate) fn io(location: impl Display, source: impl Into<io::Error>) -> Self {
        Self::Io { location: location.to_string(), source: source.into() }
    }

    /// What gets past it, the best first.
    pub fn cures(&self) -> &[Cure] {
        match self {
            Self::Layout(problem) | Self::Usage(problem) | Self::Exists(problem) => {
                &problem.cures.list
            }
            Self::Schema(problem) => &problem.cures.list,
            Self::Text(error) => error.cures(),
            Self::Arrow(_) | Self::Io { .. } => &[],
        }
    }

    /// The error, which now displays its cures in the terms of `front_end`.
    pub fn worded_for(mut self, front_end: FrontEnd) -> Self {
        if let Self::Text(error) = self {
            return Self::Text(error.worded_for(front_end));
        }
        if let Some(cures) = self.cures_mut() {
            cures.front_end = front_end;
        }
        self
    }

    /// What it would display after [`Self::worded_for`].
    pub fn message_for(&self, front_end: FrontEnd) -> String {
        match self {
            Self::Text(error) => Self::Text(error.clone()),
            Self::Schema(problem) => Self::Schema(problem.clone()),
            Self::Layout(problem) | Self::Usage(problem) | Self::Exists(problem) => {
                Self::Usage(problem.clone())
            }
            Self::Arrow(_) | Self::Io { .. } => return self.to_string(),
        }
        .worded_for(front_end)
        .to_string()
    }

    pub(crate) fn with_cure(mut self, cure: Cure) -> Self {
        if let Some(cures) = self.cures_mut() {
            cures.list.push(cure);
        }
        self
    }

    fn cures_mut(&mut self) -> Option<&mut Cures> {
        match self {
            Self::Layout(problem) | Self::Usage(problem) | Self::Exists(problem) => {
                Some(&mut problem.cures)
            }
            Self::Schema(problem) => Some(&mut problem.cures),
            Self::Text(_) | Self::Arrow(_) | Self::Io { .. } => None,
        }
    }

    /// Names the file in an error from reading Parquet, Arrow or records.
    pub(crate) fn reading(self, location: impl Display) -> Self {
        match self {
            Self::Layout(Problem { message, cures }) => {
                Self::Layout(Problem { message: format!("{location}: {message}"), cures })
            }
            other => Self::layout(format!("{location}: {other}")),
        }
    }

    /// Names the file in an error from writing it.
    pub(crate) fn writing(self, location: impl Display) -> Self {
        match self {
            Self::Arrow(ArrowError::IoError(_, source)) => Self::io(location, source),
            Self::Text(error)
                if error.kind() == lazysimple::ErrorKind::Io && error.file().is_none() =>
            {
                let source = std::error::Error::source(&error).and_then(|it| it.downcast_ref());
                let kind = source.map_or(io::ErrorKind::Other, io::Error::kind);
                Self::io(location, io::Error::new(kind, error.message()))
            }
            other => other,
        }
    }
}

impl From<lazysimple_store::Error> for Error {
    fn from(error: lazysimple_store::Error) -> Self {
        match error {
            lazysimple_store::Error::Url(message) => Self::usage(message),
            lazysimple_store::Error::Exists(location) => {
                Self::exists(format!("{location} already exists"), Cure::Overwrite)
            }
            lazysimple_store::Error::Io { location, source } => Self::Io { location, source },
        }
    }
}

impl From<lazysimple_parquet::Error> for Error {
    fn from(error: lazysimple_parquet::Error) -> Self {
        match error {
            lazysimple_parquet::Error::Unsupported(message) => Self::usage(message),
            lazysimple_parquet::Error::TimestampUnit { cause, fitting } => {
                Self::layout(cause).with_cure(Cure::TimestampUnit(fitting))
            }
            lazysimple_parquet::Error::Io(source) => Self::Arrow(source.into()),
            lazysimple_parquet::Error::Data(arrow) => Self::Arrow(arrow),
        }
    }
}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        let ArrowError::ExternalError(inner) = error else { return Self::Arrow(error) };
        match inner.downcast::<lazysimple::Error>() {
            Ok(text) => Self::Text(*text),
            Err(inner) => match inner.downcast::<Self>() {
                Ok(ours) => *ours,
                Err(other) => Self::Arrow(ArrowError::ExternalError(other)),
            },
        }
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
