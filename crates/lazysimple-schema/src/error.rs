use std::ops::Range;

/// A schema that cannot be parsed or used, and the spot in its text where that shows.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message} (line {line}, column {column})")]
pub struct SchemaError {
    message: String,
    span: Range<usize>,
    line: usize,
    column: usize,
    tables: Box<[String]>,
}

impl SchemaError {
    /// An error at the bytes `span` of `text`.
    pub fn new(text: &str, span: Range<usize>, message: impl Into<String>) -> Self {
        let before = &text[..span.start];
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        Self {
            message: message.into(),
            line: before.matches('\n').count() + 1,
            column: before[line_start..].chars().count() + 1,
            span,
            tables: Box::default(),
        }
    }

    pub(crate) fn with_tables(self, tables: Vec<String>) -> Self {
        Self { tables: tables.into(), ..self }
    }

    /// The names to pick from, if the text defines several tables and none was picked.
    pub fn tables(&self) -> &[String] {
        &self.tables
    }

    /// What is wrong, without the position.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The bytes of the parsed text that are at fault. Empty at the end of the text.
    pub fn span(&self) -> Range<usize> {
        self.span.clone()
    }
}

pub(crate) type Result<T, E = SchemaError> = std::result::Result<T, E>;
