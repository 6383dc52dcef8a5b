//! Whole records, with what is known about the file that they come from.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use arrow_schema::Schema;

use super::Terminator;
use crate::decode::PAD;
use crate::error::Error;
use crate::options::Options;

/// A file's first record that is neither header nor blank. The other rows must be as wide.
pub struct FirstRow {
    /// In UTF-8, with one byte between fields.
    pub(crate) text: Vec<u8>,
    /// How many fields it has.
    pub fields: usize,
    /// Its line, from 1.
    pub line: u64,
    pub(crate) offset: u64,
    /// The last of the header's lines, as `text` is.
    pub(crate) header: Option<Vec<u8>>,
    /// How many fields most of the first few rows have.
    pub(crate) usual_fields: usize,
}

impl FirstRow {
    /// Whether it is the names of the schema's columns.
    pub fn is_header(&self, schema: &Schema, options: &Options) -> bool {
        crate::diagnose::is_header(
            &self.text,
            schema.fields().iter().map(|field| field.name().as_str()),
            options,
        )
    }

    /// What `strict` mode refuses a file for that starts like this, if anything.
    pub fn refusal(&self, schema: &Schema, options: &Options) -> Option<Error> {
        crate::diagnose::head_error(
            self,
            schema.fields().iter().map(|it| it.name().as_str()),
            options,
        )
    }

    /// Whether it seems to be in UTF-16.
    pub fn is_utf16(&self, options: &Options) -> bool {
        crate::diagnose::is_utf16(&self.text, options)
    }

    /// Whether a field of it opens a quote, as in CSV.
    pub fn has_quotes(&self, options: &Options) -> bool {
        crate::diagnose::has_quotes(&self.text, options) && !crate::diagnose::is_json(&self.text)
    }

    /// The delimiter that it seems to use, if it is one field of several `columns`, or if it is
    /// short and another byte would give them all.
    pub fn other_delimiter(&self, columns: usize) -> Option<u8> {
        let fields = |byte| memchr::memchr_iter(byte, &self.text).count() + 1;
        let is_short = self.fields < columns && !crate::diagnose::is_json(&self.text);
        let fits = |&byte: &u8| fields(byte) == columns || (self.fields == 1 && fields(byte) > 1);
        let candidates =
            b"\x01\t,|;\x1f\xfe~".iter().copied().filter(|byte| is_short && fits(byte));
        candidates.min_by_key(|&byte| fields(byte).abs_diff(columns))
    }

    /// How many fields each row of a table with these `columns` must have. A first row of one
    /// field is itself the odd one out.
    pub(crate) fn expected_fields(first: Option<&Self>, columns: usize) -> usize {
        first.map(|row| row.usual_fields).filter(|&fields| fields > 1).unwrap_or(columns)
    }
}

/// The fields of one row, found a byte at a time.
pub(crate) fn fields<'a>(
    row: &'a [u8],
    options: &Options,
) -> impl Iterator<Item = &'a [u8]> + use<'a> {
    pieces(row, options.delimiters[0], options.escape_at(0))
}

pub(crate) fn pieces(
    text: &[u8],
    separator: u8,
    escape: Option<u8>,
) -> impl Iterator<Item = &[u8]> {
    let mut is_escaped = false;
    text.split(move |&byte| {
        let is_protected = is_escaped;
        is_escaped = !is_protected && Some(byte) == escape;
        !is_protected && byte == separator
    })
}

/// What is settled once for a file.
#[derive(Clone)]
pub(crate) struct FileHead {
    pub name: Option<Arc<str>>,
    pub terminator: Terminator,
    pub first_row: Option<Arc<FirstRow>>,
    pub count_lines: Option<Arc<dyn Fn(u64) -> Option<u64> + Send + Sync>>,
}

/// Buffers go back here, so that reading neither allocates nor clears memory.
#[derive(Clone, Default)]
pub(crate) struct BufferPool(Arc<Mutex<Vec<Vec<u8>>>>);

impl BufferPool {
    /// Only buffers up to this size are kept: a larger one served one long record.
    const KEPT_SIZE: usize = 20 << 20;

    pub fn take(&self, size: usize) -> Vec<u8> {
        let spare = self.0.lock().unwrap_or_else(PoisonError::into_inner).pop();
        spare.filter(|buffer| buffer.len() >= size).unwrap_or_else(|| vec![0; size])
    }

    pub fn give_back(&self, buffer: Vec<u8>) {
        if (1..=Self::KEPT_SIZE).contains(&buffer.len()) {
            self.0.lock().unwrap_or_else(PoisonError::into_inner).push(buffer);
        }
    }
}

/// Whole records of one file, which a [`Decoder`](crate::driver::Decoder) takes from the front.
pub struct Chunk {
    /// Has [`PAD`] bytes to spare on both sides of `range`.
    pub(super) buffer: Vec<u8>,
    pub(super) range: Range<usize>,
    /// How much of `range` has been decoded.
    pub(super) taken: usize,
    /// Of the start of `range`.
    pub(super) offset: u64,
    pub(super) line: Option<u64>,
    pub(super) file: FileHead,
    pub(super) pool: BufferPool,
}

impl Chunk {
    /// The records that are left.
    #[inline]
    pub fn text(&self) -> &[u8] {
        &self.buffer[self.range.start + self.taken..self.range.end]
    }

    /// Whether no records are left.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.taken == self.range.len()
    }

    /// Where in the file the records that are left start.
    #[inline]
    pub fn offset(&self) -> u64 {
        self.offset + self.taken as u64
    }

    /// Whether its last record has a line end. Only a file's last record can lack one.
    pub fn is_terminated(&self) -> bool {
        let (text, terminator) = (&self.buffer[self.range.clone()], &self.file.terminator);
        terminator.bytes().map_or_else(
            || terminator.last_boundary(text) == text.len(),
            |ends| text.last().is_none_or(|last| ends.contains(last)),
        )
    }

    pub(crate) fn without_first_row(mut self) -> Self {
        self.file.first_row = None;
        self
    }

    /// Counts the lines before an offset, for a chunk that does not know its own. This reads the
    /// file again.
    pub(crate) fn count_lines(&self, offset: u64) -> Option<u64> {
        self.file.count_lines.as_ref()?(offset)
    }

    /// Its file's first row, unless only blank lines have come so far.
    #[inline]
    pub fn first_row(&self) -> Option<&FirstRow> {
        self.file.first_row.as_deref()
    }

    /// The first `length` bytes that are left, with [`PAD`] bytes on both sides.
    pub(crate) fn padded(&self, length: usize) -> &[u8] {
        &self.buffer[self.range.start + self.taken - PAD..][..length + 2 * PAD]
    }

    #[inline]
    pub(crate) fn advance(&mut self, length: usize) {
        self.taken += length;
    }

    /// The last `length` bytes that were taken.
    #[inline]
    pub(crate) fn taken(&self, length: usize) -> &[u8] {
        &self.buffer[self.range.start + self.taken - length..][..length]
    }

    /// Gives an error its place, at an offset in the file that is within this chunk.
    pub(crate) fn locate(&self, error: Error, offset: u64) -> Error {
        let before = &self.buffer[self.range.start..][..(offset - self.offset) as usize];
        let line = self.line.map(|line| line + self.file.terminator.count(before));
        error.in_file(self.file.name.as_ref()).at_offset(offset).at_line(line)
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        self.pool.give_back(std::mem::take(&mut self.buffer));
    }
}
