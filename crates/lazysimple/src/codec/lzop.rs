//! The lzop container: a header, then blocks of LZO with checksums, then a size of 0.

use std::io::{self, BufRead};

use super::damaged;
use super::frames::{Frame, read_bytes, read_size, read_u32};

const MAGIC: &[u8] = b"\x89LZO\0\r\n\x1a\n";

const ADLER_OF_TEXT: u32 = 0x1;
const ADLER_OF_COMPRESSED: u32 = 0x2;
const EXTRA_FIELD: u32 = 0x40;
const CRC_OF_TEXT: u32 = 0x100;
const CRC_OF_COMPRESSED: u32 = 0x200;
const FILTER: u32 = 0x800;

#[derive(Default)]
pub(super) struct Blocks {
    /// The header's, while inside a member.
    flags: Option<u32>,
}

impl Blocks {
    pub fn next(&mut self, source: &mut impl BufRead) -> io::Result<Option<Frame>> {
        let (flags, size) = loop {
            let flags = match self.flags {
                None if source.fill_buf()?.is_empty() => return Ok(None),
                None => *self.flags.insert(read_header(source)?),
                Some(flags) => flags,
            };
            match read_size(source)? {
                0 => self.flags = None,
                size => break (flags, size),
            }
        };
        let compressed_size = read_size(source)?;
        let is_stored = compressed_size >= size;
        let mut checksum = |flag, is_there: bool| {
            (is_there && flags & flag != 0).then(|| read_u32(source)).transpose()
        };
        let (adler, crc) = (checksum(ADLER_OF_TEXT, true)?, checksum(CRC_OF_TEXT, true)?);
        checksum(ADLER_OF_COMPRESSED, !is_stored)?;
        checksum(CRC_OF_COMPRESSED, !is_stored)?;
        let block = read_bytes(source, compressed_size)?;
        Ok(Some(Box::new(move || {
            let text = if is_stored {
                block
            } else {
                let mut text = vec![0; size.min(256 * block.len())];
                let length = decompress(&block, &mut text)?;
                text.truncate(length);
                text
            };
            let crc_of_text = || {
                let mut crc = flate2::Crc::new();
                crc.update(&text);
                crc.sum()
            };
            let is_whole = text.len() == size
                && adler.is_none_or(|sum| sum == adler2::adler32_slice(&text))
                && crc.is_none_or(|sum| sum == crc_of_text());
            if is_whole { Ok(text) } else { Err(damaged("a block's checksum is wrong").into()) }
        })))
    }
}

fn read_header(source: &mut impl BufRead) -> io::Result<u32> {
    if read_bytes(source, MAGIC.len())? != MAGIC {
        return Err(damaged(
            "it lacks lzop's header; Hadoop's bare LZO blocks are named .lzo_deflate",
        ));
    }
    // After the two versions come a third, the method and a level; old files have only the method.
    let is_recent = read_u32(source)? >> 16 >= 0x0940;
    read_bytes(source, if is_recent { 4 } else { 1 })?;
    let flags = read_u32(source)?;
    if flags & (FILTER | EXTRA_FIELD) != 0 {
        return Err(damaged("lzop's filters and extra fields are not supported"));
    }
    // The mode and the time, then the name and the header's checksum.
    let name_length = read_bytes(source, if is_recent { 13 } else { 9 })?.pop().unwrap_or(0);
    read_bytes(source, usize::from(name_length) + 4).map(|_| flags)
}

pub(super) fn decompress(block: &[u8], text: &mut [u8]) -> io::Result<usize> {
    lzokay::decompress::decompress(block, text)
        .map_err(|error| damaged(format!("bad LZO data: {error:?}")))
}
