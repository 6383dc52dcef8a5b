//! STRING, VARCHAR and CHAR: escapes, invalid UTF-8 and lengths.

use crate::flaw::Flaw;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum TextType {
    String,
    Varchar(usize),
    Char(usize),
}

impl TextType {
    pub fn name(self) -> String {
        match self {
            Self::String => "STRING".to_owned(),
            Self::Varchar(length) => format!("VARCHAR({length})"),
            Self::Char(length) => format!("CHAR({length})"),
        }
    }

    /// The most code points that a value has.
    pub fn limit(self) -> Option<usize> {
        match self {
            Self::String => None,
            Self::Varchar(length) | Self::Char(length) => Some(length),
        }
    }

    /// The value that valid text stands for, and whether more than padding was cut off.
    pub fn fit(self, text: &str) -> (&str, bool) {
        let limit = self.limit().filter(|&limit| text.len() > limit);
        let end = limit
            .and_then(|limit| text.char_indices().nth(limit))
            .map_or(text.len(), |(end, _)| end);
        let (kept, cut) = text.split_at(end);
        match self {
            Self::Char(_) => (kept.trim_end_matches(' '), cut.bytes().any(|byte| byte != b' ')),
            _ => (kept, !cut.is_empty()),
        }
    }
}

/// Appends the value to `out`, always as valid UTF-8.
pub(crate) fn parse(
    text: &[u8],
    text_type: TextType,
    escape: Option<u8>,
    out: &mut Vec<u8>,
    mut report: impl FnMut(Flaw),
) {
    let start = out.len();
    match escape {
        Some(escape) => unescape(text, escape, out),
        None => out.extend_from_slice(text),
    }
    let (length, too_long) = loop {
        if let Ok(valid) = simdutf8::basic::from_utf8(&out[start..]) {
            let (kept, too_long) = text_type.fit(valid);
            break (kept.len(), too_long);
        }
        report(Flaw::NotUtf8);
        let invalid = out.split_off(start);
        replace_invalid(&invalid, out);
    };
    out.truncate(start + length);
    if too_long {
        report(Flaw::TooLong);
    }
}

/// `LazyUtils.copyAndEscapeStringDataToText`.
pub(crate) fn unescape(mut text: &[u8], escape: u8, out: &mut Vec<u8>) {
    while let Some(at) = memchr::memchr(escape, text).filter(|at| at + 1 < text.len()) {
        out.extend_from_slice(&text[..at]);
        out.push(match text[at + 1] {
            b'n' => b'\n',
            b'r' => b'\r',
            byte => byte,
        });
        text = &text[at + 2..];
    }
    out.extend_from_slice(text);
}

/// Appends `bytes` with U+FFFD where Java's decoder puts one.
pub(crate) fn replace_invalid(mut bytes: &[u8], out: &mut Vec<u8>) {
    while let Some(chunk) = bytes.utf8_chunks().next() {
        out.extend_from_slice(chunk.valid().as_bytes());
        bytes = &bytes[chunk.valid().len()..];
        let invalid = match bytes {
            [] => break,
            // Java takes an encoded surrogate, or the start of one, as one fault.
            [0xed, 0xa0..=0xbf, 0x80..=0xbf, ..] => 3,
            [0xed, 0xa0..=0xbf, ..] => 2,
            _ => chunk.invalid().len(),
        };
        out.extend_from_slice("\u{fffd}".as_bytes());
        bytes = &bytes[invalid..];
    }
}
