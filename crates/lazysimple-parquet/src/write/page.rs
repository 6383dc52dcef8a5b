//! A page's levels as they are gathered, and its body as it is compressed.

use std::io::{self, Write};

use arrow_buffer::{NullBuffer, NullBufferBuilder};
use bytes::Bytes;
use parquet::basic::Compression;
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescriptor;

use super::buffer::Buffer;
use super::levels::Slots;
use super::{Codec, hybrid};
use crate::error::{Error, Result};

/// The levels of the page that a column is filling.
pub(super) struct PageLevels {
    pub slots: usize,
    most_repetition: u16,
    most_definition: u16,
    repetition: Vec<u16>,
    /// Empty while every slot has a value.
    definition: Vec<u16>,
    /// In place of `definition`, if that has one bit.
    validity: NullBufferBuilder,
}

impl PageLevels {
    pub fn new(column: &ColumnDescriptor) -> Self {
        Self {
            slots: 0,
            most_repetition: column.max_rep_level() as u16,
            most_definition: column.max_def_level() as u16,
            repetition: Vec::new(),
            definition: Vec::new(),
            validity: NullBufferBuilder::new(0),
        }
    }

    fn is_bitmap(&self) -> bool {
        self.most_repetition == 0 && self.most_definition == 1
    }

    #[inline(always)]
    pub fn add(&mut self, slots: &Slots, present: Option<&NullBuffer>) {
        let most = self.most_definition;
        match (present, &slots.definition) {
            (Some(present), _) if self.is_bitmap() => self.validity.append_buffer(present),
            (None, _) if self.is_bitmap() => self.validity.append_n_non_nulls(slots.count),
            (_, Some(levels)) => {
                self.definition.resize(self.slots, most);
                self.definition.extend(levels.iter().map(|&level| level.min(most)));
            }
            (_, None) => {}
        }
        if let Some(levels) = &slots.repetition {
            self.repetition.extend_from_slice(levels);
        }
        self.slots += slots.count;
    }

    /// Appends them to a page's body, and starts afresh.
    #[inline(always)]
    pub fn write(&mut self, out: &mut Buffer<u8>) {
        if self.most_repetition > 0 {
            let start = leave_room_for_length(out);
            hybrid::encode(&self.repetition, hybrid::width_of(self.most_repetition.into()), out);
            fill_in_length(start, out);
        }
        if self.most_definition > 0 {
            let start = leave_room_for_length(out);
            let width = hybrid::width_of(self.most_definition.into());
            match self.validity.finish() {
                Some(nulls) if nulls.null_count() == self.slots => {
                    hybrid::run(0, self.slots, width, out)
                }
                Some(nulls) => hybrid::bitmap(&nulls.validity()[..self.slots.div_ceil(8)], out),
                None if self.definition.is_empty() => {
                    hybrid::run(self.most_definition.into(), self.slots, width, out);
                }
                None => {
                    self.definition.resize(self.slots, self.most_definition);
                    hybrid::encode(&self.definition, width, out);
                }
            }
            fill_in_length(start, out);
        }
        self.repetition.clear();
        self.definition.clear();
        self.slots = 0;
    }
}

fn leave_room_for_length(out: &mut Buffer<u8>) -> usize {
    out.grow(4);
    out.len()
}

fn fill_in_length(start: usize, out: &mut Buffer<u8>) {
    let length = (out.len() - start) as u32;
    out.as_mut_slice()[start - 4..start].copy_from_slice(&length.to_le_bytes());
}

/// A page is left uncompressed if Snappy keeps more than this share of the pages before it.
const WORTH_COMPRESSING: f64 = 0.9;
/// How many such pages follow each other before Snappy is tried again.
const STORED_IN_A_ROW: u8 = 7;

/// A page's body, compressed.
pub(super) struct Body {
    pub bytes: Bytes,
    pub length_before: usize,
}

/// Compresses the pages of all columns of a row group in turn.
pub(super) struct Compressor {
    state: State,
    out: Buffer<u8>,
}

enum State {
    None,
    Snappy(Box<snap::raw::Encoder>),
    Gzip,
    Zstd(zstd::bulk::Compressor<'static>),
    Lz4,
}

/// What a column remembers of how well its pages shrink.
#[derive(Default)]
pub(super) struct Shrinkage {
    pages_to_store: u8,
}

impl Compressor {
    pub fn new(codec: Codec) -> io::Result<Self> {
        let state = match codec {
            Codec::None => State::None,
            Codec::Snappy => State::Snappy(Box::new(snap::raw::Encoder::new())),
            Codec::Gzip => State::Gzip,
            Codec::Zstd => State::Zstd(zstd::bulk::Compressor::new(1)?),
            Codec::Lz4 => State::Lz4,
        };
        Ok(Self { state, out: Buffer::default() })
    }

    pub fn codec(&self) -> Compression {
        match self.state {
            State::None => Compression::UNCOMPRESSED,
            State::Snappy(_) => Compression::SNAPPY,
            State::Gzip => Compression::GZIP(Default::default()),
            State::Zstd(_) => Compression::ZSTD(Default::default()),
            State::Lz4 => Compression::LZ4_RAW,
        }
    }

    /// Compresses the body that is `head` and then `values`. It may change `head`.
    pub fn compress(
        &mut self,
        head: &mut Buffer<u8>,
        values: &[u8],
        shrinkage: &mut Shrinkage,
    ) -> Result<Body> {
        let length_before = head.len() + values.len();
        if length_before > i32::MAX as usize / 2 {
            return Err(Error::Unsupported("a column has more than 1 GiB in one page".to_owned()));
        }
        if !matches!(self.state, State::None | State::Snappy(_)) {
            head.extend(values);
        }
        let head = head.as_slice();
        // No codec here makes more of it than this.
        let room = self.out.spare(length_before + length_before / 5 + 1024);
        let bytes = match &mut self.state {
            State::None => [head, values].concat(),
            State::Snappy(_) if shrinkage.pages_to_store > 0 && length_before > 0 => {
                shrinkage.pages_to_store -= 1;
                as_snappy_literal(head, values)
            }
            State::Snappy(encoder) => {
                let bytes = in_snappy(encoder, head, values, room).map_err(io::Error::other)?;
                // A small page says little, and costs little.
                if length_before >= 4096
                    && bytes.len() as f64 > WORTH_COMPRESSING * length_before as f64
                {
                    shrinkage.pages_to_store = STORED_IN_A_ROW;
                }
                bytes
            }
            State::Gzip => {
                let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
                encoder.write_all(head)?;
                encoder.finish()?
            }
            State::Zstd(encoder) => {
                let length = encoder.compress_to_buffer(head, room)?;
                room[..length].to_vec()
            }
            State::Lz4 => {
                let length =
                    lz4_flex::block::compress_into(head, room).map_err(io::Error::other)?;
                room[..length].to_vec()
            }
        };
        Ok(Body { bytes: bytes.into(), length_before })
    }
}

/// Snappy is the length, and then elements that only refer back. So two parts can be compressed
/// apart and put behind one length, which spares a copy of the values.
fn in_snappy(
    encoder: &mut snap::raw::Encoder,
    head: &[u8],
    values: &[u8],
    room: &mut [u8],
) -> Result<Vec<u8>, snap::Error> {
    fn elements(compressed: &[u8]) -> &[u8] {
        let length_size = compressed.iter().take_while(|&&byte| byte >= 0x80).count() + 1;
        &compressed[length_size..]
    }
    let head_size = encoder.compress(head, room)?;
    let (first, rest) = room.split_at_mut(head_size);
    let values_size = encoder.compress(values, rest)?;
    let mut length = Buffer::default();
    hybrid::varint(head.len() + values.len(), &mut length);
    Ok([length.as_slice(), elements(first), elements(&rest[..values_size])].concat())
}

/// A chunk has one codec for all its pages. This is valid Snappy that leaves one as it is: the
/// length, and then a single literal.
fn as_snappy_literal(head: &[u8], values: &[u8]) -> Vec<u8> {
    /// Says that the literal's length, less one, follows in four bytes.
    const LONG_LITERAL: u8 = 63 << 2;
    let length = head.len() + values.len();
    let mut start = Buffer::default();
    hybrid::varint(length, &mut start);
    start.extend(&[LONG_LITERAL]);
    start.extend(&(length as u32 - 1).to_le_bytes());
    [start.as_slice(), head, values].concat()
}

/// The header of a page that has `body_length` bytes before compression.
pub(super) fn header(page: Page, body_length: usize) -> Result<Bytes> {
    let compressed_length = page.buffer().len();
    let mut sink = TrackedWrite::new(FirstBytes(Vec::new()));
    let written =
        SerializedPageWriter::new(&mut sink).write_page(CompressedPage::new(page, body_length))?;
    let FirstBytes(mut header) = sink.into_inner()?;
    header.truncate(written.compressed_size - compressed_length);
    Ok(header.into())
}

/// The `parquet` crate writes a header only together with its page. This spares a copy of the page.
struct FirstBytes(Vec<u8>);

impl Write for FirstBytes {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        /// A header with no statistics has seven numbers.
        const LONGEST_HEADER: usize = 64;
        self.0.extend_from_slice(&bytes[..bytes.len().min(LONGEST_HEADER - self.0.len())]);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
