//! Cuts a stream of bytes into chunks at record ends, leaving out the BOM, header and footer.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use super::chunk::{BufferPool, Chunk, FileHead, FirstRow, fields};
use crate::decode::PAD;
use crate::diagnose;
use crate::error::{Error, ErrorKind, Result};
use crate::loss::LossKind;
use crate::options::Options;

/// The longest record that is read: 256 MiB.
pub const MAX_RECORD_BYTES: usize = 256 << 20;

/// Small enough for a chunk to stay in a core's own cache between reading and decoding.
pub(super) const CHUNK_BYTES: usize = 256 << 10;

pub(crate) const BOM: &[u8] = b"\xef\xbb\xbf";

/// The records that a byte range owns: those that start after `after`, up to and at `last`.
#[derive(Clone, Copy)]
pub(super) struct Owned {
    pub after: Option<u64>,
    pub last: u64,
}

impl Owned {
    pub const ALL: Self = Self { after: None, last: u64::MAX };

    pub fn range(range: &Range<u64>) -> Self {
        Self { after: Some(range.start).filter(|&start| start > 0), last: range.end }
    }
}

/// How many rows after a file's first can outvote it on how wide rows are.
const VOTING_ROWS: usize = 8;
/// They are within so many bytes of its start, so that the size of chunks does not sway the vote.
const VOTING_BYTES: usize = 128 << 10;

/// The commonest of the next rows' widths if it leads the first row's by two votes, or else that one.
fn outvote(first: usize, next: &[usize]) -> usize {
    let votes = |width: usize| next.iter().filter(|&&other| other == width).count();
    let commonest = next.iter().copied().max_by_key(|&width| votes(width));
    commonest.filter(|&width| votes(width) >= votes(first) + 3).unwrap_or(first)
}

/// Where each record starts in what is left of the chunk, and its text in UTF-8.
fn recoded_rows(chunk: &Chunk, options: &Options) -> impl Iterator<Item = (usize, Vec<u8>)> {
    options.terminator.records(chunk.text(), 0).map(|(record, _)| {
        let mut text = Vec::new();
        options.recoding.read(&chunk.text()[record.clone()], &mut text);
        (record.start, text)
    })
}

/// Reads a file from its start and gives its records as [`Chunk`]s.
pub struct Splitter<R> {
    source: R,
    at_end: bool,
    options: Options,
    pub(super) file: FileHead,
    pub(super) pool: BufferPool,
    pub(super) chunk_bytes: usize,
    pub(super) owned: Owned,
    is_eager: bool,
    /// Whether the BOM and the first row are still to be looked for.
    from_start: bool,
    header_left: u64,
    /// The last header line so far.
    header: Option<Vec<u8>>,
    footer: usize,
    /// What was read after the last chunk's records.
    carried: Vec<u8>,
    /// Of the first carried byte.
    offset: u64,
    line: Option<u64>,
}

impl<R: Read> Splitter<R> {
    /// A splitter over all of `source`.
    pub fn new(source: R, options: &Options) -> Self {
        Self {
            source,
            at_end: false,
            options: options.clone(),
            file: FileHead {
                name: None,
                terminator: options.terminator.clone(),
                first_row: None,
                count_lines: None,
            },
            pool: BufferPool::default(),
            chunk_bytes: CHUNK_BYTES,
            owned: Owned::ALL,
            is_eager: false,
            from_start: true,
            header_left: options.header_lines,
            header: None,
            footer: options.footer_lines,
            carried: Vec::new(),
            offset: 0,
            line: Some(1),
        }
    }

    /// Gives records as soon as they arrive, without waiting to fill a chunk.
    pub(crate) fn eager(self) -> Self {
        Self { is_eager: true, ..self }
    }

    pub(crate) fn options(&self) -> &Options {
        &self.options
    }

    /// Changes the options of a splitter that has read nothing.
    pub(crate) fn with_options(self, options: &Options) -> Self {
        Self { is_eager: self.is_eager, ..Self::new(self.source, options) }
    }

    /// Makes this a splitter over part of a file whose head and footer are settled already.
    pub(super) fn starting_at(mut self, offset: u64, file: FileHead) -> Self {
        (self.from_start, self.header_left, self.footer) = (false, 0, 0);
        (self.offset, self.line, self.file) = (offset, None, file);
        self
    }

    /// Reads on until there is a whole record, and gives all that there are.
    fn read_records(&mut self) -> Result<Chunk> {
        self.options.check()?;
        let terminator = &self.options.terminator;
        let to_range_end = self.owned.last.saturating_sub(self.offset).saturating_add(4096);
        // Sixteen bytes show what kind of file it is.
        let mut wanted =
            (self.chunk_bytes as u64).min(to_range_end).max(if self.offset == 0 { 16 } else { 1 })
                as usize;
        if self.offset == 0 && self.options.policy.allows(LossKind::Ragged) {
            wanted = wanted.max(2 * VOTING_BYTES);
        }
        if wanted <= self.carried.len() {
            wanted += self.carried.len();
        }
        let mut buffer = self.pool.take(wanted.max(self.chunk_bytes) + 2 * PAD);
        let mut filled = self.carried.len();
        buffer[PAD..PAD + filled].copy_from_slice(&self.carried);
        let length = loop {
            while filled < wanted && !self.at_end {
                match self.source.read(&mut buffer[PAD + filled..PAD + wanted]) {
                    Ok(0) => self.at_end = true,
                    Ok(count) => {
                        filled += count;
                        if self.is_eager
                            && terminator
                                .find(&buffer[PAD + filled - count..PAD + filled])
                                .is_some()
                        {
                            break;
                        }
                    }
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    Err(error) => {
                        return Err(Error::from(error).at_offset(self.offset + filled as u64));
                    }
                }
            }
            let text = &buffer[PAD..PAD + filled];
            if self.from_start
                && self.offset == 0
                && let Some(other) = diagnose::other_format(text, &self.options)
            {
                return Err(Error::new(ErrorKind::Format, format!("the file is {other}")));
            }
            let whole = if self.at_end { filled } else { terminator.last_boundary(text) };
            let length = terminator.without_last(&text[..whole], self.footer);
            if length > 0 || self.at_end {
                break length;
            }
            // A range that lies inside one record owns nothing, and need not find its end.
            if whole == 0
                && self.owned.after >= Some(self.offset)
                && (self.offset + filled as u64).saturating_sub(1) > self.owned.last
            {
                self.at_end = true;
                break 0;
            }
            if filled < wanted {
                continue;
            }
            if filled > MAX_RECORD_BYTES {
                let message = format!(
                    "the record is longer than {} MiB; is this text, with the table's line ends?",
                    MAX_RECORD_BYTES >> 20
                );
                return Err(Error::new(ErrorKind::Limit, message)
                    .at_offset(self.offset)
                    .at_line(self.line));
            }
            wanted = (2 * wanted).min(MAX_RECORD_BYTES + 2);
            buffer.resize(buffer.len().max(wanted + 2 * PAD), 0);
        };
        self.carried.clear();
        if !self.at_end {
            self.carried.extend_from_slice(&buffer[PAD + length..PAD + filled]);
        }
        let (offset, line) = (self.offset, self.line);
        self.offset += length as u64;
        self.line = line.map(|line| line + terminator.count(&buffer[PAD..PAD + length]));
        Ok(Chunk {
            buffer,
            range: PAD..PAD + length,
            taken: 0,
            offset,
            line,
            file: self.file.clone(),
            pool: self.pool.clone(),
        })
    }

    /// Passes over what is left of the BOM and header, and looks for the first row.
    fn settle_head(&mut self, chunk: &mut Chunk) {
        let terminator = &self.options.terminator;
        if chunk.offset == 0 && chunk.text().starts_with(BOM) {
            chunk.advance(BOM.len());
        }
        let options = &self.options;
        while self.header_left > 0 && !chunk.is_empty() {
            self.header = recoded_rows(chunk, options).next().map(|(_, text)| text);
            chunk.advance(terminator.boundary_after(chunk.text(), 0));
            self.header_left -= 1;
        }
        let mut rows = recoded_rows(chunk, options).filter(|(_, text)| !options.is_blank(text));
        if let Some((start, text)) = rows.next() {
            let width = |text: &[u8]| fields(text, options).count();
            let mut usual_fields = width(&text);
            // Where ragged rows go on, those that are counted and rejected must be the broken ones.
            if options.policy.allows(LossKind::Ragged) {
                let is_near = |(start, text): &(usize, Vec<u8>)| {
                    chunk.offset() + ((start + text.len()) as u64) < VOTING_BYTES as u64
                };
                let voters = rows.by_ref().take(VOTING_ROWS).take_while(is_near);
                usual_fields =
                    outvote(usual_fields, &voters.map(|(_, it)| width(&it)).collect::<Vec<_>>());
            }
            let before = &chunk.buffer[chunk.range.start..][..chunk.taken + start];
            self.file.first_row = Some(Arc::new(FirstRow {
                fields: width(&text),
                usual_fields,
                text,
                header: self.header.take(),
                offset: chunk.offset() + start as u64,
                line: chunk.line.unwrap_or(1) + terminator.count(before),
            }));
            self.from_start = false;
        }
        drop(rows);
        chunk.file = self.file.clone();
    }

    /// Narrows a chunk to the records that the byte range owns.
    fn keep_owned(&mut self, chunk: &mut Chunk) {
        let records = &chunk.buffer[chunk.range.clone()];
        let boundary = |position: u64| match position.checked_sub(chunk.offset) {
            Some(position) => self
                .options
                .terminator
                .boundary_after(records, position.min(records.len() as u64) as usize),
            None => 0,
        };
        let start = self.owned.after.map_or(0, boundary).max(chunk.taken);
        let end =
            if self.owned.last < self.offset { boundary(self.owned.last) } else { records.len() };
        self.at_end |= self.owned.last < self.offset;
        chunk.range.end = chunk.range.start + end;
        chunk.taken = start.min(end);
    }
}

impl<R: Read> Iterator for Splitter<R> {
    type Item = Result<Chunk>;

    fn next(&mut self) -> Option<Result<Chunk>> {
        while !self.at_end {
            let mut chunk = match self.read_records() {
                Ok(chunk) => chunk,
                Err(error) => {
                    self.at_end = true;
                    return Some(Err(error.in_file(self.file.name.as_ref())));
                }
            };
            if self.from_start {
                self.settle_head(&mut chunk);
            }
            self.keep_owned(&mut chunk);
            if !chunk.is_empty() {
                return Some(Ok(chunk));
            }
        }
        None
    }
}
