//! Brings records in another charset, or with `MultiDelimitSerDe`'s delimiter, to the one form that
//! the decoders and encoders know: UTF-8, with a single byte between fields.

mod charset;
mod delimiter;

use std::cell::OnceCell;
use std::sync::Arc;

pub(crate) use charset::Charset;

use crate::decode::PAD;
use crate::flaw::Flaw;
use crate::input::Terminator;
use crate::options::Options;

// UTF-8 has neither of these bytes.

/// Stands for a field delimiter of several bytes.
pub(crate) const FIELD_MARK: u8 = 0xfe;
/// Stands for what is invalid in the file's charset, so that a string that has it reports it.
const INVALID: u8 = 0xff;

#[derive(Debug, Clone, PartialEq, Default)]
pub(crate) struct Recoding {
    pub charset: Option<Arc<Charset>>,
    pub delimiter: Option<Arc<str>>,
}

impl Recoding {
    #[inline]
    pub fn changes(&self, text: &[u8]) -> bool {
        self.delimiter.is_some()
            || self.charset.as_ref().is_some_and(|charset| charset.is_utf16() || !text.is_ascii())
    }

    /// Whether converting many records at once gives what converting each does.
    pub fn spans_records(&self, terminator: &Terminator) -> bool {
        *terminator == Terminator::Lines
            && self.charset.as_ref().is_none_or(|charset| charset.is_single_byte())
            && self.delimiter.as_ref().is_none_or(|delimiter| !delimiter.contains(['\n', '\r']))
    }

    /// Appends a record of a file in the inner form. Says whether it has marks between fields, and
    /// is valid UTF-8 but for them.
    pub fn read(&self, record: &[u8], out: &mut Vec<u8>) -> bool {
        let start = out.len();
        match &self.charset {
            Some(charset) => charset.decode(record, out),
            None => out.extend_from_slice(record),
        }
        let Some(delimiter) = &self.delimiter else { return false };
        let is_valid = simdutf8::basic::from_utf8(&out[start..]).is_ok();
        delimiter::mark_fields(out, start, delimiter.as_bytes());
        is_valid
    }

    /// The inverse of [`Self::read`], as far as the delimiter goes.
    pub fn with_delimiters(&self, row: &[u8]) -> Vec<u8> {
        let Some(delimiter) = self.delimiter.as_deref().map(str::as_bytes) else {
            return row.to_vec();
        };
        let (mut text, mut start) = (Vec::with_capacity(row.len() + row.len() / 4), 0);
        for mark in memchr::memchr_iter(FIELD_MARK, row) {
            text.extend_from_slice(&row[start..mark]);
            text.extend(delimiter.iter().copied());
            start = mark + 1;
        }
        text.extend_from_slice(&row[start..]);
        text
    }

    /// Appends a row as the file has it, and says why it would not read back.
    pub fn write(&self, row: &[u8], terminator: &Terminator, out: &mut Vec<u8>) -> Option<Flaw> {
        let (start, text) = (out.len(), self.with_delimiters(row));
        match &self.charset {
            Some(charset) => match simdutf8::basic::from_utf8(&text) {
                Ok(valid) => charset.encode(valid, out),
                Err(_) => charset.encode(&String::from_utf8_lossy(&text), out),
            },
            None => out.extend_from_slice(&text),
        }
        let read_back = |recoding: &Self| {
            let mut back = Vec::with_capacity(row.len());
            recoding.read(&out[start..], &mut back);
            back
        };
        if read_back(self) == row {
            (terminator.cuts(&out[start..]) && !terminator.cuts(row)).then_some(Flaw::HasLineEnd)
        } else if self.charset.is_some()
            && read_back(&Self { delimiter: None, ..self.clone() }) != text
        {
            Some(Flaw::NotInCharset)
        } else {
            Some(Flaw::HasDelimiterText)
        }
    }
}

/// A block of records in the inner form, and where each came from.
#[derive(Default)]
pub(crate) struct Recoded {
    pub data: Vec<u8>,
    /// As [`Recoding::read`] says.
    pub is_valid_between_marks: bool,
    /// Each record's start in `data` and in the original, and then the ends of both.
    starts: OnceCell<Vec<(usize, usize)>>,
}

impl Recoded {
    /// Converts `text`, with [`PAD`] bytes on both sides.
    pub fn fill(&mut self, text: &[u8], options: &Options) {
        self.data.clear();
        self.data.resize(PAD, 0);
        (self.is_valid_between_marks, self.starts) =
            match options.recoding.spans_records(&options.terminator) {
                true => (options.recoding.read(text, &mut self.data), OnceCell::new()),
                false => (false, read_each(text, options, &mut self.data).into()),
            };
        self.data.resize(self.data.len() + PAD, 0);
    }

    /// Where a position of `data` is in the original `text`. In a record whose length has changed,
    /// that is the record's start. The very end counts as another record only for `is_boundary`.
    pub fn original(
        &self,
        position: usize,
        is_boundary: bool,
        text: &[u8],
        options: &Options,
    ) -> usize {
        if is_boundary && position == self.data.len() - PAD {
            return text.len();
        }
        let starts = self.starts.get_or_init(|| read_each(text, options, &mut vec![0; PAD]));
        let record =
            starts[..starts.len() - 1].partition_point(|&(start, _)| start <= position) - 1;
        let ((start, original), (end, original_end)) = (starts[record], starts[record + 1]);
        if end - start == original_end - original { original + position - start } else { original }
    }
}

fn read_each(text: &[u8], options: &Options, out: &mut Vec<u8>) -> Vec<(usize, usize)> {
    let mut starts = Vec::new();
    for (record, next) in options.terminator.records(text, 0) {
        starts.push((out.len(), record.start));
        options.recoding.read(&text[record.clone()], out);
        out.extend_from_slice(&text[record.end..next]);
    }
    starts.push((out.len(), text.len()));
    starts
}
