//! Rust values as rows, through serde.

mod channels;
mod de;
mod decoder;
mod encoder;
mod ser;

use serde::{Deserialize, Serialize};

pub use channels::{Cancellation, StageError, decode_all, encode_all};
pub use decoder::{Decoder, Rows};
pub use encoder::Encoder;

use crate::error::{Error, ErrorKind, Result};
use crate::loss::Losses;
use crate::options::Options;
use crate::output::Rules;

/// One record, with no line end, in Hive's default format.
///
/// | Rust | Hive |
/// |---|---|
/// | struct, tuple, array | the row, or inside it a STRUCT; any other type is a row of one column |
/// | sequence, set | ARRAY |
/// | map | MAP |
/// | enum | UNIONTYPE, tagged in order of declaration; a unit variant has a NULL value |
/// | `None`, `()`, a skipped field | NULL |
/// | bytes, as with `serde_bytes` | BINARY |
/// | `char`, `str`, `String` | STRING |
///
/// ```
/// #[derive(serde::Serialize, serde::Deserialize, PartialEq, Debug)]
/// struct Visit<'a> {
///     page: &'a str,
///     seconds: Vec<u32>,
///     user: Option<i64>,
/// }
///
/// let visit = Visit { page: "home", seconds: vec![3, 40], user: None };
/// let record = lazysimple::to_vec(&visit)?;
/// assert_eq!(record, b"home\x013\x0240\x01\\N");
/// assert_eq!(lazysimple::from_slice::<Visit>(&record)?, visit);
/// # Ok::<(), lazysimple::Error>(())
/// ```
pub fn to_vec<T: Serialize + ?Sized>(value: &T) -> Result<Vec<u8>> {
    Ok(Options::new().to_vec(value)?.0)
}

/// As [`to_vec`], as a string.
pub fn to_string<T: Serialize + ?Sized>(value: &T) -> Result<String> {
    Ok(String::from_utf8(to_vec(value)?).expect("the default format adds only ASCII to strings"))
}

/// Reads one record in Hive's default format. It may end in a line end.
///
/// `&str` fields borrow from the record unless they have escapes, and so do `&[u8]` fields if
/// BINARY is raw ([`Options::with_base64`]). A `Cow` marked `#[serde(borrow)]` takes either.
pub fn from_slice<'de, T: Deserialize<'de>>(record: &'de [u8]) -> Result<T> {
    Ok(Options::new().from_slice(record)?.0)
}

/// As [`from_slice`].
pub fn from_str<'de, T: Deserialize<'de>>(record: &'de str) -> Result<T> {
    from_slice(record.as_bytes())
}

impl Options {
    /// As [`to_vec`], in this format. Also gives the losses that were allowed.
    pub fn to_vec<T: Serialize + ?Sized>(&self, value: &T) -> Result<(Vec<u8>, Losses)> {
        let mut writer = ser::RecordWriter::new(Rules::new(self.clone()));
        self.check()?;
        writer.write(value)?;
        writer.recode(0)?;
        let mut losses = Losses::default();
        count(&mut writer.allowed, &mut losses, |error| error);
        Ok((writer.out.into_vec(), losses))
    }

    /// As [`from_slice`], in this format. Also gives the losses that were allowed.
    pub fn from_slice<'de, T: Deserialize<'de>>(&self, text: &'de [u8]) -> Result<(T, Losses)> {
        let (record, end) = self.terminator.records(text, 0).next().unwrap_or_default();
        if end < text.len() {
            let error = Error::new(
                ErrorKind::Options,
                "the text has more than one record; a `Decoder` reads many",
            );
            return Err(error.at_offset(end as u64));
        }
        if self.recoding.changes(text) {
            return Err(Error::new(
                ErrorKind::Options,
                "another charset or MultiDelimitSerDe needs a `Decoder`, which has a buffer to lend",
            ));
        }
        let (mut allowed, mut losses) = (Vec::new(), Losses::default());
        let value = de::read(&text[record], self, None, &mut allowed)?;
        count(&mut allowed, &mut losses, |error| error);
        Ok((value, losses))
    }

    /// Ends records at `delimiter`, both ways.
    fn with_rows_ending_in(self, delimiter: u8) -> Self {
        Self {
            terminator: crate::input::Terminator::Byte(delimiter),
            ..self.with_line_delimiter(delimiter)
        }
    }
}

/// Moves a record's allowed losses into the counts. `locate` gives one its place.
fn count(allowed: &mut Vec<Error>, losses: &mut Losses, locate: impl Fn(Error) -> Error) {
    for error in allowed.drain(..) {
        if let ErrorKind::Loss(kind) = error.kind() {
            losses.note(error.column().unwrap_or_default().into(), kind, || locate(error));
        }
    }
}

/// A step of a column's path.
#[derive(Clone, Copy)]
enum Step {
    Named(&'static str),
    Numbered(usize),
    Item,
}

impl Step {
    /// Puts this step in front of the paths of what a child reported. `is_column` is for the
    /// fields of the row.
    #[cold]
    fn add_to<T>(self, is_column: bool, allowed: &mut [Error], result: &mut Result<T>) {
        let dot = if is_column { "" } else { "." };
        let step = match self {
            Self::Named(name) => format!("{dot}{name}"),
            Self::Numbered(index) => format!("{dot}{index}"),
            Self::Item => "[]".to_owned(),
        };
        allowed.iter_mut().chain(result.as_mut().err()).for_each(|error| error.within(&step));
    }
}

fn cannot_carry(what: &str) -> Error {
    Error::new(ErrorKind::Schema, format!("Hive's text format cannot carry {what}"))
}

const COMPLEX_KEY: &str = "a map key that is not a number, boolean, string or bytes";
