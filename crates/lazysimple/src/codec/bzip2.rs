//! Cuts bzip2 into its blocks, so that they can be decompressed in parallel, and joins blocks that
//! were compressed so.
//!
//! A block starts with a 48-bit mark at any bit, and a stream ends with another. Each block is
//! wrapped as a stream of its own. A mark can also occur by chance, about once in 35 TB; both
//! halves of that block then fail, and [`Block::joined`] mends it.

use std::io::{self, BufRead, Read};

use ::bzip2::Compression;

use super::damaged;
use super::frames::{Frame, Refused};

const BLOCK_MARK: u64 = 0x3141_5926_5359;
const END_MARK: u64 = 0x1772_4538_5090;
/// A mark, and the CRC after it.
const HEAD_BITS: usize = 80;
/// No block of 900,000 bytes compresses to more.
const MAX_BLOCK_BITS: usize = 8 * (4 << 20);

/// The `count` bits, up to 56, from bit `at`. Those past the end are 0.
fn bits(bytes: &[u8], at: usize, count: usize) -> u64 {
    let rest = bytes.get(at / 8..).unwrap_or_default();
    let word = rest
        .first_chunk()
        .copied()
        .unwrap_or_else(|| std::array::from_fn(|index| rest.get(index).copied().unwrap_or(0)));
    u64::from_be_bytes(word) << (at % 8) >> (64 - count)
}

/// Bits that start at a byte's edge.
#[derive(Default)]
pub(super) struct Block {
    bytes: Vec<u8>,
    len: usize,
}

impl Block {
    fn push(&mut self, value: u64, count: usize) {
        let used = self.len % 8;
        let partial = if used > 0 { self.bytes.pop().unwrap_or(0) } else { 0 };
        let word = u64::from(partial) << 56 | value << (64 - count - used);
        self.bytes.extend_from_slice(&word.to_be_bytes()[..(used + count).div_ceil(8)]);
        self.len += count;
    }

    fn append(&mut self, bytes: &[u8], range: std::ops::Range<usize>) {
        for at in range.clone().step_by(56) {
            let count = (range.end - at).min(56);
            self.push(bits(bytes, at, count), count);
        }
    }

    pub fn joined(mut self, next: &Self) -> Self {
        self.append(&next.bytes, 0..next.len);
        self
    }

    pub fn decompress(self) -> Result<Vec<u8>, Refused> {
        let mut stream = Self { bytes: [b"BZh9", &self.bytes[..]].concat(), len: 32 + self.len };
        stream.push(END_MARK, 48);
        // The CRC of a stream of one block is the block's.
        stream.push(bits(&self.bytes, 48, 32), 32);
        let mut text = Vec::with_capacity(1 << 20);
        match ::bzip2::bufread::BzDecoder::new(&stream.bytes[..]).read_to_end(&mut text) {
            Ok(_) => Ok(text),
            Err(error) => Err(Refused { error: damaged(error), block: Some(self) }),
        }
    }
}

/// Appends `text` as streams of one block, each after its length.
pub(super) fn compress_blocks(text: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
    // A block holds 900,000 bytes, after a step that can make 5 of every 4.
    for piece in text.chunks(700_000) {
        let mut stream = Vec::new();
        ::bzip2::read::BzEncoder::new(piece, Compression::best()).read_to_end(&mut stream)?;
        out.extend((stream.len() as u32).to_be_bytes());
        out.extend(stream);
    }
    Ok(())
}

/// Makes one stream of what [`compress_blocks`] gives, since Trino reads only a file's first.
pub(crate) struct Bzip2Stream {
    /// The bits that have not been taken.
    pending: Block,
    crc: u32,
}

impl Default for Bzip2Stream {
    fn default() -> Self {
        Self { pending: Block { bytes: b"BZh9".to_vec(), len: 32 }, crc: 0 }
    }
}

impl Bzip2Stream {
    /// Adds blocks, and gives the bytes that are complete.
    pub fn add(&mut self, mut blocks: &[u8]) -> Vec<u8> {
        while let Some((length, rest)) = blocks.split_first_chunk() {
            let (stream, rest) = rest.split_at(u32::from_be_bytes(*length) as usize);
            let mut ends = (0..8).map(|padding| 8 * stream.len() - HEAD_BITS - padding);
            let end = ends
                .find(|&at| bits(stream, at, 48) == END_MARK)
                .expect("a stream has an end mark");
            self.pending.append(stream, 32..end);
            self.crc = self.crc.rotate_left(1) ^ bits(stream, end + 48, 32) as u32;
            blocks = rest;
        }
        let partial = self.pending.bytes.split_off(self.pending.len / 8);
        self.pending.len %= 8;
        std::mem::replace(&mut self.pending.bytes, partial)
    }

    /// The last bytes.
    pub fn finish(mut self) -> Vec<u8> {
        self.pending.push(END_MARK, 48);
        self.pending.push(self.crc.into(), 32);
        self.pending.bytes
    }
}

#[derive(Default)]
pub(super) struct Blocks {
    pending: Vec<u8>,
    /// The bit of `pending` at which the next mark is, while inside a stream.
    at: Option<usize>,
}

impl Blocks {
    pub fn next(&mut self, source: &mut impl BufRead) -> io::Result<Option<Frame>> {
        loop {
            let start = self.at.unwrap_or(32);
            if self.at.is_none() && !self.fill(source, 8)? {
                return Ok(None);
            }
            if self.at.is_none()
                && !(self.fill(source, 32)?
                    && matches!(self.pending[..4], [b'B', b'Z', b'h', b'1'..=b'9']))
            {
                return Err(damaged("it lacks bzip2's header"));
            }
            self.require(source, start + HEAD_BITS)?;
            match bits(&self.pending, start, 48) {
                BLOCK_MARK => {
                    let end = self.find_mark(source, start + 48)?;
                    let mut block = Block::default();
                    block.append(&self.pending, start..end);
                    self.pending.drain(..end / 8);
                    self.at = Some(end % 8);
                    return Ok(Some(Box::new(|| block.decompress())));
                }
                END_MARK => {
                    self.pending.drain(..(start + HEAD_BITS).div_ceil(8));
                    self.at = None;
                }
                _ => return Err(damaged("a block has no mark")),
            }
        }
    }

    /// Reads until there are this many bits, and says whether there are.
    fn fill(&mut self, source: &mut impl BufRead, bits: usize) -> io::Result<bool> {
        while 8 * self.pending.len() < bits {
            let more = source.fill_buf()?;
            let count = more.len();
            if count == 0 {
                return Ok(false);
            }
            self.pending.extend_from_slice(more);
            source.consume(count);
        }
        Ok(true)
    }

    fn require(&mut self, source: &mut impl BufRead, bits: usize) -> io::Result<()> {
        if self.fill(source, bits)? { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }

    /// The first mark from bit `from` on.
    fn find_mark(&mut self, source: &mut impl BufRead, from: usize) -> io::Result<usize> {
        // Wherever in a byte a mark starts, the next byte is one of these.
        let mut follows = [false; 256];
        for shift in 0..8 {
            [BLOCK_MARK, END_MARK]
                .iter()
                .for_each(|mark| follows[usize::from((mark >> (32 + shift)) as u8)] = true);
        }
        for byte in from / 8..(from + MAX_BLOCK_BITS) / 8 {
            if self.pending.len() < byte + 10 {
                self.require(source, 8 * byte + HEAD_BITS)?;
            }
            if !follows[usize::from(self.pending[byte + 1])] {
                continue;
            }
            for at in from.max(8 * byte)..8 * byte + 8 {
                let mark = bits(&self.pending, at, 48);
                let next = (at + HEAD_BITS).div_ceil(8);
                // A real end is followed by another stream or by nothing.
                if mark == BLOCK_MARK
                    || (mark == END_MARK
                        && (!self.fill(source, 8 * next + 24)?
                            || self.pending[next..].starts_with(b"BZh")))
                {
                    return Ok(at);
                }
            }
        }
        Err(damaged("a block has no end"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_cut_in_two_can_be_joined() {
        let mut file = Vec::new();
        ::bzip2::read::BzEncoder::new(&b"some text\n"[..], Compression::best())
            .read_to_end(&mut file)
            .unwrap();
        let mut blocks = Blocks { pending: file.clone(), at: None };
        let end = blocks.find_mark(&mut &[][..], 80).unwrap();
        let [first, second] = [32..163, 163..end].map(|range| {
            let mut half = Block::default();
            half.append(&file, range);
            half.decompress().err().unwrap().block.unwrap()
        });
        assert_eq!(first.joined(&second).decompress().ok().unwrap(), b"some text\n");
    }
}
