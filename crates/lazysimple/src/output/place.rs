//! Which text reads back from a given place in a row, and how strings are made to.

use std::sync::Arc;

use super::buffer::Buffer;
use super::byte_set::{ByteSet, Suspects};
use crate::flaw::Flaw;
use crate::options::Options;
use crate::properties::byte_value;
use crate::value::{TextType, binary, text};

/// Where a value stands: the separators at which its containers would cut it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Place(ByteSet);

impl Place {
    /// The place of a child that `separator` ends. A child that takes the rest of its container,
    /// such as a map's value, keeps the container's place.
    #[inline]
    pub fn before(self, separator: u8) -> Self {
        Self(self.0.with([separator]))
    }
}

/// The options, with what is derived from them for writing.
#[derive(Clone)]
pub(crate) struct Rules {
    pub options: Options,
    line_ends: ByteSet,
    /// The escape character and every available separator, used by the schema or not.
    reserved: ByteSet,
    /// By byte: the one or two that a string has for it, and then how many.
    escaped: Option<Arc<[[u8; 4]; 256]>>,
    /// Whether escapes protect a string from every separator and line end.
    escapes_all: bool,
    /// Whether numbers, dates and booleans read back wherever they stand.
    pub scalars_are_safe: bool,
}

impl Rules {
    pub fn new(options: Options) -> Self {
        let line_ends = ByteSet::default().with(options.terminator.bytes().into_iter().flatten());
        // `MultiDelimitSerDe` escapes its delimiter's byte value.
        let first = options
            .recoding
            .delimiter
            .as_deref()
            .map_or(options.delimiters[0], |text| byte_value(text, 1));
        let reserved = ByteSet::default().with(
            (1..).map_while(|level| options.separator(level)).chain([first]).chain(options.escape),
        );
        let in_scalars = |byte: &u8| byte.is_ascii_alphanumeric() || b" +-.:/_".contains(byte);
        let mut chosen = options
            .delimiters
            .into_iter()
            .chain(options.escape)
            .chain(options.terminator.bytes().into_iter().flatten());
        let could_be_null = !options.null.is_empty() && options.null.iter().all(in_scalars);
        let scalars_are_safe = !could_be_null && !chosen.any(|byte| in_scalars(&byte));
        let escapes_line_ends = !options.is_hive() || options.escapes_line_ends;
        let escaped = options.escape.map(|escape| {
            Arc::new(std::array::from_fn(|byte| match byte as u8 {
                b'\n' if escapes_line_ends => [escape, b'n', 2, 0],
                b'\r' if escapes_line_ends => [escape, b'r', 2, 0],
                byte if reserved.contains(byte) => [escape, byte, 2, 0],
                byte => [byte, 0, 1, 0],
            }))
        });
        let escapes_all = escapes_line_ends
            && options.terminator.custom().is_none()
            && options.recoding.delimiter.is_none()
            && !b"nr\n\r".iter().any(|&byte| reserved.contains(byte));
        Self { options, line_ends, reserved, escaped, escapes_all, scalars_are_safe }
    }

    /// The bytes that keep text at `place` from being copied as it is. `None` is any place.
    pub fn suspects(&self, place: Option<Place>) -> Suspects {
        let set = match (place, self.options.escape) {
            (Some(place), None) => place.0,
            _ => self.reserved,
        };
        Suspects::new(set.union(self.line_ends))
    }

    pub fn ends_rows(&self, byte: u8) -> bool {
        self.line_ends.contains(byte)
    }

    #[inline(always)]
    pub fn is_null(&self, text: &[u8]) -> bool {
        self.options.is_null(text)
    }

    /// Whether a container's own `separators` also mean something at its `place`.
    #[inline(always)]
    pub fn clashes(&self, separators: &[u8], place: Place) -> bool {
        separators.iter().any(|&byte| {
            place.0.contains(byte) || self.ends_rows(byte) || self.options.escape == Some(byte)
        })
    }

    /// Why a container's text would not read back, although its children's would.
    #[inline(always)]
    pub fn container_flaw(&self, text: &[u8], separators: &[u8], place: Place) -> Option<Flaw> {
        if self.clashes(separators, place) {
            self.flaw(text, place)
        } else {
            self.is_null(text).then_some(Flaw::LooksNull)
        }
    }

    /// Why `text` would not come back whole from `place`.
    pub fn breakage(&self, text: &[u8], place: Place) -> Option<Flaw> {
        let mut is_protected = false;
        for &byte in text {
            if self.line_ends.contains(byte) {
                return Some(Flaw::HasLineEnd);
            } else if place.0.contains(byte)
                && (!is_protected
                    || self.options.escape.is_some_and(|escape| place.0.contains(escape)))
            {
                return Some(Flaw::HasSeparator);
            }
            is_protected = !is_protected && Some(byte) == self.options.escape;
        }
        is_protected.then_some(Flaw::EndsInEscape)
    }

    /// Why `text`, of a value that is not NULL, would not read back from `place`.
    pub fn flaw(&self, text: &[u8], place: Place) -> Option<Flaw> {
        if self.is_null(text) { Some(Flaw::LooksNull) } else { self.breakage(text, place) }
    }

    /// Appends a string by the complete rules.
    pub fn write_string(
        &self,
        value: &str,
        text_type: TextType,
        place: Place,
        out: &mut Buffer,
        mut report: impl FnMut(Flaw),
    ) {
        let (value, too_long) = text_type.fit(value);
        if too_long {
            report(Flaw::TooLong);
        }
        let padding = match text_type {
            TextType::Char(length) => length - text::characters(value.as_bytes()),
            _ => 0,
        };
        let start = out.len();
        let (Some(escape), Some(escaped)) = (self.options.escape, &self.escaped) else {
            out.extend(value.as_bytes());
            out.split(padding).1[..padding].fill(b' ');
            out.set_len(out.len() + padding);
            return self.flaw(&out.text()[start..], place).into_iter().for_each(report);
        };
        let padded = (padding > 0).then(|| value.to_owned() + &" ".repeat(padding));
        let (bytes, is_strict) =
            (padded.as_deref().unwrap_or(value).as_bytes(), !self.options.is_hive());
        // `LazyUtils.writeEscaped`.
        let write = |out: &mut Buffer, bytes: &[u8]| {
            let room = out.split(2 * bytes.len()).1;
            let length = bytes.iter().fold(0, |length, &byte| {
                let [first, second, step, _] = escaped[usize::from(byte)];
                room[length..length + 2].copy_from_slice(&[first, second]);
                length + usize::from(step)
            });
            out.set_len(out.len() + length);
        };
        write(out, bytes);
        let is_plain = |byte: &u8| !b"nr\n\r".contains(byte) && !self.reserved.contains(*byte);
        if is_strict
            && self.is_null(&out.text()[start..])
            && let Some(plain) = bytes.iter().position(is_plain)
        {
            // A needless escape changes the text but not the value.
            out.set_len(start);
            write(out, &bytes[..plain]);
            out.push(escape);
            write(out, &bytes[plain..]);
        }
        let written = &out.text()[start..];
        if self.escapes_all && !place.0.contains(escape) {
            return self.is_null(written).then_some(Flaw::LooksNull).into_iter().for_each(report);
        }
        let reads_differently = || {
            let mut read = Vec::new();
            text::unescape(written, escape, &mut read);
            read != bytes
        };
        // An escaped `n` or `r` stands for a line end.
        let has_letters = self.reserved.contains(b'n') || self.reserved.contains(b'r');
        self.flaw(written, place)
            .or_else(|| (has_letters && reads_differently()).then_some(Flaw::ReadsDifferently))
            .into_iter()
            .for_each(report);
    }

    /// Appends a BINARY value, which is never escaped.
    pub fn write_binary(&self, value: &[u8], place: Place, out: &mut Buffer) -> Option<Flaw> {
        let (options, start) = (&self.options, out.len());
        if !options.writes_base64() {
            out.extend(value);
            return self.flaw(value, place).or(
                (options.reads_base64() && !value.is_empty()).then_some(Flaw::ReadsDifferently)
            );
        }
        let length = binary::print_base64(
            value,
            !options.is_hive(),
            out.split(binary::base64_length(value)).1,
        );
        out.set_len(start + length);
        let text = &out.text()[start..];
        if !options.reads_base64() && !value.is_empty() {
            Some(Flaw::ReadsDifferently)
        } else if self.scalars_are_safe && !self.reserved.union(self.line_ends).contains(b'=') {
            self.is_null(text).then_some(Flaw::LooksNull)
        } else {
            self.flaw(text, place)
        }
    }
}
