//! The crate's one error type: a kind to match on, a place, a cause and a cure.

use std::fmt::{self, Write};
use std::io;
use std::sync::Arc;

use arrow_schema::ArrowError;

use crate::cure::{Cure, Cures, FrontEnd};
use crate::loss::LossKind;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Data would be lost, and that kind of loss was not allowed.
    Loss(LossKind),
    /// The first row holds the column names.
    Header,
    /// The file is plainly something other than text.
    Format,
    /// A NULL in a field that is not nullable.
    Null,
    /// A record or a batch is past a limit of size.
    Limit,
    /// The schema has a type, or a depth, that the format cannot carry.
    Schema,
    /// An option or a table property has a value that cannot be used.
    Options,
    /// A Rust type's own `Serialize` or `Deserialize` refused a value.
    Custom,
    /// Reading or writing failed. [`std::error::Error::source`] is the [`io::Error`].
    Io,
}

/// An error, with as much of its place as applies.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Debug, Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    file: Option<Arc<str>>,
    line: Option<u64>,
    row: Option<u64>,
    offset: Option<u64>,
    column: Option<Arc<str>>,
    text: Option<Vec<u8>>,
    notes: Vec<String>,
    cures: Cures,
    source: Option<Arc<io::Error>>,
}

/// The most of the offending text that an error keeps.
const KEPT_BYTES: usize = 1024;

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let mut cures = Cures::default();
        if let ErrorKind::Loss(loss) = kind {
            cures.list.push(Cure::Allow(loss));
        }
        Self(Box::new(Details {
            kind,
            message: message.into(),
            file: None,
            line: None,
            row: None,
            offset: None,
            column: None,
            text: None,
            notes: Vec::new(),
            cures,
            source: None,
        }))
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause alone, without place or cure.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The name that the input was given.
    pub fn file(&self) -> Option<&str> {
        self.0.file.as_deref()
    }

    /// The line, from 1, counting header lines.
    pub fn line(&self) -> Option<u64> {
        self.0.line
    }

    /// On writing, the row, from 1.
    pub fn row(&self) -> Option<u64> {
        self.0.row
    }

    /// The byte offset in the file, from 0, after decompression.
    pub fn offset(&self) -> Option<u64> {
        self.0.offset
    }

    /// The path to the value, such as `items[].price` or `attrs.key`.
    pub fn column(&self) -> Option<&str> {
        self.0.column.as_deref()
    }

    /// The offending text, up to 1,024 bytes of it.
    pub fn text(&self) -> Option<&[u8]> {
        self.0.text.as_deref()
    }

    /// What gets past it. Those that lose nothing come first.
    pub fn cures(&self) -> &[Cure] {
        &self.0.cures.list
    }

    /// The error, which now displays its cures in the terms of `front_end`.
    pub fn worded_for(mut self, front_end: FrontEnd) -> Self {
        self.0.cures.front_end = front_end;
        self
    }

    pub(crate) fn with_cures(mut self, cures: impl IntoIterator<Item = Cure>) -> Self {
        self.0.cures.list.extend(cures);
        self.0.cures.list.sort_by_key(|cure| !cure.is_lossless());
        self
    }

    /// For an error whose cause is the options, where allowing the loss would spoil every row.
    pub(crate) fn without_cures(mut self) -> Self {
        self.0.cures.list.clear();
        self
    }

    /// Context and likely causes, a sentence each.
    pub fn notes(&self) -> &[String] {
        &self.0.notes
    }

    /// The error inside an [`ArrowError`] that a reader or writer of this crate returned.
    pub fn from_arrow(error: &ArrowError) -> Option<&Self> {
        match error {
            ArrowError::ExternalError(inner) => inner.downcast_ref(),
            _ => None,
        }
    }

    /// Names the file that the error is about.
    pub fn with_file(self, name: &str) -> Self {
        self.in_file(Some(&name.into()))
    }

    pub(crate) fn in_file(mut self, file: Option<&Arc<str>>) -> Self {
        self.0.file = file.cloned();
        self
    }

    pub(crate) fn at_line(mut self, line: Option<u64>) -> Self {
        self.0.line = line;
        self
    }

    pub(crate) fn without_place(mut self) -> Self {
        (self.0.line, self.0.offset) = (None, None);
        self
    }

    pub(crate) fn at_row(mut self, row: u64) -> Self {
        self.0.row = Some(row);
        self
    }

    /// Puts a step in front of the column's path, as an error passes out through a container.
    pub(crate) fn within(&mut self, step: &str) {
        self.0.column = Some(format!("{step}{}", self.column().unwrap_or_default()).into());
    }

    pub(crate) fn at_offset(mut self, offset: u64) -> Self {
        self.0.offset = Some(offset);
        self
    }

    pub(crate) fn in_column(mut self, path: &Arc<str>) -> Self {
        self.0.column = (!path.is_empty()).then(|| path.clone());
        self
    }

    pub(crate) fn with_text(mut self, text: &[u8]) -> Self {
        self.0.text = Some(text[..text.len().min(KEPT_BYTES)].to_vec());
        self
    }

    pub(crate) fn with_notes(mut self, notes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.0.notes.extend(notes.into_iter().map(Into::into));
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let details = &*self.0;
        let place = [
            details.file.as_deref().map(|file| Printable(file.as_bytes()).to_string()),
            details.line.map(|line| format!("line {line}")),
            details.row.map(|row| format!("row {row}")),
            details.offset.map(|offset| format!("byte {offset}")),
            details.column.as_deref().map(|path| format!("column {}", Printable(path.as_bytes()))),
        ];
        let place: Vec<_> = place.into_iter().flatten().collect();
        if !place.is_empty() {
            write!(f, "{}: ", place.join(", "))?;
        }
        f.write_str(&details.message)?;
        for note in &details.notes {
            write!(f, "\n  {note}")?;
        }
        details.cures.fmt(f)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}

impl From<io::Error> for Error {
    fn from(source: io::Error) -> Self {
        let mut error = Self::new(ErrorKind::Io, source.to_string());
        error.0.source = Some(Arc::new(source));
        error
    }
}

impl serde::ser::Error for Error {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::new(ErrorKind::Custom, Printable(message.to_string().as_bytes()).to_string())
    }
}

impl serde::de::Error for Error {
    fn custom<T: fmt::Display>(message: T) -> Self {
        serde::ser::Error::custom(message)
    }
}

impl From<Error> for ArrowError {
    fn from(error: Error) -> Self {
        Self::ExternalError(Box::new(error))
    }
}

/// Displays bytes so that they are safe on a terminal: control characters and invalid UTF-8
/// appear as escapes.
///
/// ```
/// assert_eq!(lazysimple::Printable(b"a\x01\xff\t").to_string(), r"a\x01\xff\t");
/// ```
pub struct Printable<'a>(pub &'a [u8]);

impl fmt::Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for chunk in self.0.utf8_chunks() {
            for c in chunk.valid().chars() {
                match c {
                    _ if c.is_ascii_control() => write!(f, "{}", (c as u8).escape_ascii())?,
                    // C1 controls, the byte order mark and marks that reorder what follows.
                    '\u{80}'..='\u{9f}'
                    | '\u{feff}'
                    | '\u{202a}'..='\u{202e}'
                    | '\u{2066}'..='\u{2069}' => write!(f, "{}", c.escape_unicode())?,
                    _ => f.write_char(c)?,
                }
            }
            write!(f, "{}", chunk.invalid().escape_ascii())?;
        }
        Ok(())
    }
}

/// The start of some text, in quotes, for a message.
pub(crate) fn quote(text: &[u8]) -> String {
    const SHOWN: usize = 120;
    if text.len() <= SHOWN {
        return format!("\"{}\"", Printable(text));
    }
    let end = (SHOWN - 3..=SHOWN).rfind(|&end| text[end] & 0xc0 != 0x80).unwrap_or(SHOWN);
    format!("\"{}\"... ({} bytes)", Printable(&text[..end]), text.len())
}
