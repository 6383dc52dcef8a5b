//! Brings records in another charset, or with `MultiDelimitSerDe`'s delimiter, to the one form that
//! the decoders and encoders know: UTF-8, with a single byte between fields.

mod charset;

use std::sync::Arc;

pub(crate) use charset::Charset;

use crate::flaw::Flaw;
use crate::input::Terminator;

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

    /// Appends a record of a file in the inner form.
    pub fn read(&self, record: &[u8], out: &mut Vec<u8>) {
        let start = out.len();
        match &self.charset {
            Some(charset) => charset.decode(record, out),
            None if self.delimiter.is_none() || memchr::memchr(FIELD_MARK, record).is_none() => {
                out.extend_from_slice(record)
            }
            None => out
                .extend(record.iter().map(|&byte| if byte == FIELD_MARK { INVALID } else { byte })),
        }
        let Some(delimiter) = self.delimiter.as_deref().map(str::as_bytes) else { return };
        let (text, mut read, mut written) = (&mut out[start..], 0, 0);
        while read < text.len() {
            let is_delimiter = text[read] == delimiter[0]
                && text[read..].iter().take(delimiter.len()).eq(delimiter);
            text[written] = if is_delimiter { FIELD_MARK } else { text[read] };
            read += if is_delimiter { delimiter.len() } else { 1 };
            written += 1;
        }
        out.truncate(start + written);
    }

    /// The inverse of [`Self::read`], as far as the delimiter goes.
    pub fn with_delimiters(&self, row: &[u8]) -> Vec<u8> {
        match &self.delimiter {
            Some(delimiter) => {
                row.split(|&byte| byte == FIELD_MARK).collect::<Vec<_>>().join(delimiter.as_bytes())
            }
            None => row.to_vec(),
        }
    }

    /// Appends a row as the file has it, and says why it would not read back.
    pub fn write(&self, row: &[u8], terminator: &Terminator, out: &mut Vec<u8>) -> Option<Flaw> {
        let (start, text) = (out.len(), self.with_delimiters(row));
        match &self.charset {
            Some(charset) => charset.encode(&String::from_utf8_lossy(&text), out),
            None => out.extend_from_slice(&text),
        }
        let read_back = |recoding: &Self| {
            let mut back = Vec::with_capacity(row.len());
            recoding.read(&out[start..], &mut back);
            back
        };
        if read_back(self) == row {
            (terminator.find(&out[start..]).is_some() && terminator.find(row).is_none())
                .then_some(Flaw::HasLineEnd)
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
    /// Each record's start in `data` and in the original, and then the ends of both.
    starts: Vec<(usize, usize)>,
}

impl Recoded {
    /// Converts `text`, with `pad` bytes on both sides.
    pub fn fill(&mut self, text: &[u8], recoding: &Recoding, terminator: &Terminator, pad: usize) {
        self.data.clear();
        self.data.resize(pad, 0);
        self.starts.clear();
        for (record, next) in terminator.records(text, 0) {
            self.starts.push((self.data.len(), record.start));
            recoding.read(&text[record.clone()], &mut self.data);
            self.data.extend_from_slice(&text[record.end..next]);
        }
        self.starts.push((self.data.len(), text.len()));
        self.data.resize(self.data.len() + pad, 0);
    }

    /// Where a position of `data` is in the original. In a record whose length has changed, that
    /// is the record's start. The very end counts as another record only for `is_boundary`.
    pub fn original(&self, position: usize, is_boundary: bool) -> usize {
        let starts = &self.starts[..self.starts.len() - usize::from(!is_boundary)];
        let record = starts.partition_point(|&(start, _)| start <= position) - 1;
        match self.starts[record..] {
            [(start, original), (end, original_end), ..]
                if end - start == original_end - original =>
            {
                original + position - start
            }
            _ => self.starts[record].1,
        }
    }
}
