//! Where records end, after Hadoop's `LineReader`.

use std::ops::Range;
use std::sync::Arc;

use memchr::{memchr, memchr_iter, memchr2, memmem, memrchr, memrchr2};

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Terminator {
    /// LF, CR or CRLF.
    Lines,
    Byte(u8),
    /// Matched from the left, so a boundary can only be found from an earlier one.
    Text(Arc<[u8]>),
}

impl Terminator {
    /// The bytes that end a record wherever they stand.
    pub fn bytes(&self) -> Option<[u8; 2]> {
        match *self {
            Self::Lines => Some(*b"\n\r"),
            Self::Byte(byte) => Some([byte; 2]),
            Self::Text(_) => None,
        }
    }

    /// The record delimiter, unless it is Hadoop's default.
    pub fn custom(&self) -> Option<&[u8]> {
        match self {
            Self::Lines => None,
            Self::Byte(byte) => Some(std::slice::from_ref(byte)),
            Self::Text(text) => Some(text),
        }
    }

    pub fn last_byte(&self) -> u8 {
        match self {
            Self::Lines => b'\n',
            Self::Byte(byte) => *byte,
            Self::Text(text) => text[text.len() - 1],
        }
    }

    pub fn is_ascii(&self) -> bool {
        match self {
            Self::Text(text) => text.is_ascii(),
            _ => self.last_byte().is_ascii(),
        }
    }

    /// The first terminator in `text`.
    #[inline]
    pub fn find(&self, text: &[u8]) -> Option<Range<usize>> {
        match self {
            Self::Lines => memchr2(b'\n', b'\r', text)
                .map(|at| at..at + 1 + usize::from(text[at..].starts_with(b"\r\n"))),
            Self::Byte(byte) => memchr(*byte, text).map(|at| at..at + 1),
            Self::Text(delimiter) => memchr_iter(delimiter[0], text)
                .find(|&at| text[at..].starts_with(delimiter))
                .map(|at| at..at + delimiter.len()),
        }
    }

    /// Whether a record, given with its line end, is cut before that end.
    #[inline]
    pub fn ends_early(&self, line: &[u8]) -> bool {
        self.find(line).is_some_and(|found| found.end < line.len())
    }

    /// Whether `record` would end early, which its last bytes and its own terminator can cause.
    pub fn cuts(&self, record: &[u8]) -> bool {
        match self {
            Self::Text(delimiter) => self.ends_early(&[record, delimiter].concat()),
            _ => self.find(record).is_some(),
        }
    }

    /// Each record from `start` on, and the position after its terminator. The last needs none.
    pub fn records(
        &self,
        text: &[u8],
        mut start: usize,
    ) -> impl Iterator<Item = (Range<usize>, usize)> {
        std::iter::from_fn(move || {
            let rest = text.get(start..).filter(|rest| !rest.is_empty())?;
            let terminator = self.find(rest).unwrap_or(rest.len()..rest.len());
            let record = start..start + terminator.start;
            start += terminator.end;
            Some((record, start))
        })
    }

    /// The first record of `text` with its terminator, which is added if it has none.
    pub fn first_line(&self, text: &[u8]) -> Vec<u8> {
        self.find(text).map_or_else(
            || [text, self.custom().unwrap_or(b"\n")].concat(),
            |found| text[..found.end].to_vec(),
        )
    }

    /// Where the first record that starts after `position` does, or else the end of `text`.
    pub fn boundary_after(&self, text: &[u8], position: usize) -> usize {
        let from = if self.bytes().is_some() { position } else { 0 };
        self.records(text, from)
            .map(|(_, next)| next)
            .find(|&next| next > position)
            .unwrap_or(text.len())
    }

    /// The end of the last record that is whole, whatever follows `text`.
    pub fn last_boundary(&self, text: &[u8]) -> usize {
        match self {
            // An LF may yet follow a CR at the very end.
            Self::Lines => memrchr2(b'\n', b'\r', text.strip_suffix(b"\r").unwrap_or(text))
                .map_or(0, |at| at + 1),
            Self::Byte(byte) => memrchr(*byte, text).map_or(0, |at| at + 1),
            Self::Text(delimiter) => {
                memmem::find_iter(text, delimiter).last().map_or(0, |at| at + delimiter.len())
            }
        }
    }

    /// The length of `text` without its last `count` records.
    pub fn without_last(&self, text: &[u8], count: usize) -> usize {
        (0..count).fold(text.len(), |end, _| {
            let shortened = match &text[..end] {
                [rest @ .., b'\r', b'\n'] if *self == Self::Lines => rest,
                [rest @ .., _] => rest,
                [] => return 0,
            };
            match self {
                Self::Lines => memrchr2(b'\n', b'\r', shortened).map_or(0, |at| at + 1),
                _ => self.last_boundary(shortened),
            }
        })
    }

    /// How many terminators `text` has.
    pub fn count(&self, text: &[u8]) -> u64 {
        (match self {
            Self::Lines if memchr(b'\r', text).is_some() => {
                let lone_returns =
                    memchr_iter(b'\r', text).filter(|&at| text.get(at + 1) != Some(&b'\n'));
                memchr_iter(b'\n', text).count() + lone_returns.count()
            }
            Self::Text(delimiter) => memmem::find_iter(text, delimiter).count(),
            _ => memchr_iter(self.last_byte(), text).count(),
        }) as u64
    }
}
