//! Hive's rules for the text of each primitive type. Every path that reads or writes a value
//! comes here; the vector kernels only take shortcuts for which these give the same answer.
//!
//! A parser is given `hive`, which restricts it to Hive's spellings. It knows nothing of the
//! policy: it returns the value to use if the loss is allowed, and the flaw if there is one.

pub(crate) mod binary;
pub(crate) mod boolean;
pub(crate) mod civil;
pub(crate) mod date;
pub(crate) mod decimal;
pub(crate) mod digits;
pub(crate) mod float;
pub(crate) mod integer;
mod number;
mod pattern;
mod scanner;
pub(crate) mod text;
pub(crate) mod timestamp;
pub(crate) mod words;
mod zone;

pub(crate) use pattern::{FixedLayout, Formats};
pub(crate) use text::TextType;
pub(crate) use zone::Zone;

use crate::flaw::Flaw;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Parsed<T> {
    pub value: Option<T>,
    pub flaw: Option<Flaw>,
}

impl<T> Parsed<T> {
    pub fn clean(value: T) -> Self {
        Self { value: Some(value), flaw: None }
    }

    pub fn flawed(value: T, flaw: Flaw) -> Self {
        Self { value: Some(value), flaw: Some(flaw) }
    }

    pub fn lost(flaw: Flaw) -> Self {
        Self { value: None, flaw: Some(flaw) }
    }

    /// NULL for text that did not parse. That is no loss if the text itself says "nothing".
    pub fn unparsed(text: &[u8], flaw: Flaw) -> Self {
        let says_nothing = matches!(trim(text), b"" | b"null" | b"NULL");
        Self { value: None, flaw: (!says_nothing).then_some(flaw) }
    }

    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Parsed<U> {
        Parsed { value: self.value.map(convert), flaw: self.flaw }
    }
}

/// Java's `String.trim`.
fn trim(text: &[u8]) -> &[u8] {
    trim_by(text, |byte| byte <= b' ')
}

fn trim_by(text: &[u8], blank: impl Fn(u8) -> bool) -> &[u8] {
    let start = text.iter().position(|&byte| !blank(byte)).unwrap_or(text.len());
    let end = text.iter().rposition(|&byte| !blank(byte)).map_or(start, |last| last + 1);
    &text[start..end]
}

/// A union's tag, which follows TINYINT's rule. `text` is what comes before the separator, or
/// `None` if there is none.
#[inline]
pub(crate) fn union_tag(text: Option<&[u8]>, variants: usize, hive: bool) -> Parsed<i8> {
    let parse = |text: &[u8]| match *text {
        [digit @ b'0'..=b'9'] => Parsed::clean((digit - b'0') as i8),
        _ => integer::parse(text, hive),
    };
    match text.map(parse) {
        Some(Parsed { value: Some(tag), flaw }) if (tag as usize) < variants => {
            Parsed { value: Some(tag), flaw: flaw.map(|_| Flaw::MalformedUnion) }
        }
        _ => Parsed::lost(Flaw::MalformedUnion),
    }
}
