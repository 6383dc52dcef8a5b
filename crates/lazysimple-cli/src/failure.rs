//! Why a command stopped, and the exit status that says so.

use std::fmt::Display;
use std::io;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use arrow_schema::ArrowError;
use lazysimple::{ErrorKind, FrontEnd};
use lazysimple_table::SchemaProblem;

use crate::report::say;

pub const STANDARD_OUTPUT: &str = "standard output";

pub enum Failure {
    /// A check found losses or breaking changes, and has printed them.
    Found,
    Usage(String),
    /// Bad data or failed I/O.
    Data(String),
    /// Whoever read our output has had enough, as `head` does.
    OutputClosed,
}

impl Failure {
    pub fn usage(message: impl Display) -> Self {
        Self::Usage(format!("error: {message}"))
    }

    pub fn data(message: impl Display) -> Self {
        Self::Data(format!("error: {message}"))
    }

    /// Shows the spot in the schema's text.
    fn schema(problem: &SchemaProblem) -> Self {
        let SchemaProblem { origin, text, error, cures, .. } = problem;
        let snippet = Snippet::source(lazysimple_table::without_credentials(text))
            .path(lazysimple::Printable(origin.as_bytes()).to_string())
            .annotation(AnnotationKind::Primary.span(error.span()));
        let report = [Level::ERROR.primary_title(error.message()).element(snippet)];
        Self::Usage(format!("{}{cures}", Renderer::plain().render(&report)))
    }

    pub fn report(self) -> u8 {
        let (message, status) = match self {
            Self::Usage(message) => (message, 2),
            Self::Data(message) => (message, 1),
            Self::Found => return 1,
            Self::OutputClosed => return 0,
        };
        say(message);
        status
    }
}

/// clap repeats what it was given as it is.
impl From<clap::Error> for Failure {
    fn from(error: clap::Error) -> Self {
        Self::Usage(printable_lines(&lazysimple_table::without_credentials(
            &error.render().to_string(),
        )))
    }
}

pub fn printable_lines(text: &str) -> String {
    let line = |line: &str| lazysimple::Printable(line.as_bytes()).to_string();
    text.lines().map(line).collect::<Vec<_>>().join("\n")
}

impl From<lazysimple::Error> for Failure {
    fn from(error: lazysimple::Error) -> Self {
        let error = error.worded_for(FrontEnd::Command);
        match error.kind() {
            ErrorKind::Schema | ErrorKind::Options => Self::usage(error),
            _ => Self::data(error),
        }
    }
}

impl From<lazysimple_table::Error> for Failure {
    fn from(error: lazysimple_table::Error) -> Self {
        match error.worded_for(FrontEnd::Command) {
            lazysimple_table::Error::Text(error) => error.into(),
            lazysimple_table::Error::Schema(problem) => Self::schema(&problem),
            lazysimple_table::Error::Usage(problem) => Self::usage(problem),
            lazysimple_table::Error::Arrow(ArrowError::IoError(_, source)) => source.into(),
            lazysimple_table::Error::Io { location, source }
                if location == STANDARD_OUTPUT && source.kind() == io::ErrorKind::BrokenPipe =>
            {
                Self::OutputClosed
            }
            other => Self::data(other),
        }
    }
}

impl From<lazysimple_thrift::Error> for Failure {
    fn from(error: lazysimple_thrift::Error) -> Self {
        lazysimple_table::Error::from(error).into()
    }
}

impl From<lazysimple_table::StoreError> for Failure {
    fn from(error: lazysimple_table::StoreError) -> Self {
        lazysimple_table::Error::from(error).into()
    }
}

impl From<ArrowError> for Failure {
    fn from(error: ArrowError) -> Self {
        lazysimple_table::Error::from(error).into()
    }
}

/// For standard output.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::OutputClosed,
            _ => Self::data(format_args!("cannot write the output: {error}")),
        }
    }
}
