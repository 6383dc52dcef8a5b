//! Hadoop's `BlockCompressorStream`: each block is its size when decompressed, and then chunks,
//! each with its own compressed size. All sizes are big-endian `u32`s.

use std::io::{self, BufRead};

use super::frames::{Frame, read_bytes, read_size};
use super::{Codec, damaged};

/// Hadoop reads into a buffer of 256 KiB, which a chunk must fit before and after compression.
const CHUNK_BYTES: usize = 192 << 10;

pub(super) struct Blocks {
    codec: Codec,
    /// What the present block has yet to give.
    left: usize,
}

impl Blocks {
    pub fn new(codec: Codec) -> Self {
        Self { codec, left: 0 }
    }

    pub fn next(&mut self, source: &mut impl BufRead) -> io::Result<Option<Frame>> {
        // A block of size 0 ends a stream, and another may follow.
        while self.left == 0 {
            if source.fill_buf()?.is_empty() {
                return Ok(None);
            }
            self.left = read_size(source)?;
        }
        let size = read_size(source)?;
        let chunk = read_bytes(source, size)?;
        let (size, frame): (usize, Frame) = if self.codec == Codec::Snappy {
            let size = snap::raw::decompress_len(&chunk).map_err(damaged)?;
            (
                size,
                Box::new(move || {
                    Ok(snap::raw::Decoder::new().decompress_vec(&chunk).map_err(damaged)?)
                }),
            )
        } else {
            // Neither codec shrinks anything by more than a factor of 255 or so.
            let mut text = vec![0; self.left.min(256 * chunk.len())];
            let size = match self.codec {
                Codec::Lz4 => {
                    lz4_flex::block::decompress_into(&chunk, &mut text).map_err(damaged)?
                }
                _ => super::lzop::decompress(&chunk, &mut text)?,
            };
            text.truncate(size);
            (size, Box::new(|| Ok(text)))
        };
        self.left = self
            .left
            .checked_sub(size)
            .ok_or_else(|| damaged("a chunk is larger than its block"))?;
        Ok(Some(frame))
    }
}

pub(super) fn compress(codec: Codec, text: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
    if text.is_empty() {
        out.extend([0; 4]);
    }
    for block in text.chunks(CHUNK_BYTES) {
        let chunk = match codec {
            Codec::Snappy => snap::raw::Encoder::new().compress_vec(block)?,
            _ => lz4_flex::block::compress(block),
        };
        out.extend(
            [block.len(), chunk.len()].into_iter().flat_map(|size| (size as u32).to_be_bytes()),
        );
        out.extend(chunk);
    }
    Ok(())
}
