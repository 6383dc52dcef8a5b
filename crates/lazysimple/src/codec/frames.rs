//! Codecs whose files are frames that decompress on their own, and so in parallel.

use std::io::{self, BufRead, Cursor, Read};

use super::{Codec, bzip2, damaged, hadoop, lzop};
use crate::pipeline::Pipeline;

/// The largest block that a file may declare: far above Hadoop's 256 KiB and lzop's own limit.
pub(super) const MAX_BLOCK_BYTES: usize = 256 << 20;

/// Decompresses a frame, or gives it back with the reason.
pub(super) type Frame = Box<dyn FnOnce() -> Result<Vec<u8>, Refused> + Send>;

pub(super) struct Refused {
    pub error: io::Error,
    /// A bzip2 block that may only have been cut in the wrong place.
    pub block: Option<bzip2::Block>,
}

impl From<io::Error> for Refused {
    fn from(error: io::Error) -> Self {
        Self { error, block: None }
    }
}

enum Framing {
    Hadoop(hadoop::Blocks),
    Lzop(lzop::Blocks),
    Bzip2(bzip2::Blocks),
}

pub(super) struct Frames<R> {
    source: R,
    /// `None` after the last frame.
    framing: Option<Framing>,
    pipeline: Pipeline<Frame, Result<Vec<u8>, Refused>>,
    text: Cursor<Vec<u8>>,
}

impl<R: BufRead> Frames<R> {
    pub fn new(source: R, codec: Codec, threads: Option<usize>) -> Self {
        let framing = match codec {
            Codec::Bzip2 => Framing::Bzip2(bzip2::Blocks::default()),
            Codec::Lzop => Framing::Lzop(lzop::Blocks::default()),
            _ => Framing::Hadoop(hadoop::Blocks::new(codec)),
        };
        // LZ4 and LZO chunks have to be decompressed to find where their block ends.
        let threads = if matches!(codec, Codec::Lz4 | Codec::Lzo) { Some(1) } else { threads };
        Self {
            source,
            framing: Some(framing),
            pipeline: Pipeline::new(threads, |frame: Frame| frame()),
            text: Cursor::default(),
        }
    }

    fn next_text(&mut self) -> Option<Result<Vec<u8>, Refused>> {
        let Self { source, framing, .. } = self;
        self.pipeline.next_from(&mut std::iter::from_fn(|| {
            let frame = match framing.as_mut()? {
                Framing::Hadoop(blocks) => blocks.next(source),
                Framing::Lzop(blocks) => blocks.next(source),
                Framing::Bzip2(blocks) => blocks.next(source),
            };
            if !matches!(frame, Ok(Some(_))) {
                *framing = None;
            }
            frame.unwrap_or_else(|error| Some(Box::new(|| Err(error.into()))))
        }))
    }
}

impl<R: BufRead> Read for Frames<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.text.fill_buf()?.is_empty() {
            self.text = Cursor::new(match self.next_text() {
                None => return Ok(0),
                Some(Ok(text)) => text,
                Some(Err(Refused { error, block })) => {
                    let whole = block
                        .and_then(|first| Some(first.joined(&self.next_text()?.err()?.block?)));
                    whole.and_then(|block| block.decompress().ok()).ok_or(error)?
                }
            });
        }
        self.text.read(buffer)
    }
}

pub(super) fn read_u32(source: &mut impl Read) -> io::Result<u32> {
    let mut bytes = [0; 4];
    source.read_exact(&mut bytes).map(|()| u32::from_be_bytes(bytes))
}

pub(super) fn read_size(source: &mut impl Read) -> io::Result<usize> {
    match read_u32(source)? as usize {
        size @ ..=MAX_BLOCK_BYTES => Ok(size),
        size => Err(damaged(format!(
            "it declares a block of {size} bytes, above the limit of {} MiB",
            MAX_BLOCK_BYTES >> 20
        ))),
    }
}

/// Memory grows with the bytes that are there, and not with the size declared.
pub(super) fn read_bytes(source: &mut impl Read, size: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(size.min(1 << 20));
    match source.take(size as u64).read_to_end(&mut bytes)? == size {
        true => Ok(bytes),
        false => Err(io::ErrorKind::UnexpectedEof.into()),
    }
}
