//! Hadoop's compression codecs. Every member of a concatenated file is read, and data that is cut
//! short or mislabelled is an error.

mod bzip2;
mod deflate;
mod frames;
mod hadoop;
mod lzop;

use std::io::{self, BufRead, BufReader, Read, Write};

use flate2::Compression;
use flate2::bufread::MultiGzDecoder;

use crate::error::{Error, ErrorKind};
pub(crate) use bzip2::Bzip2Stream;
use frames::Frames;

/// How a file is compressed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum Codec {
    /// Plain text.
    #[default]
    None,
    /// `.gz`.
    Gzip,
    /// `.deflate`: zlib, with or without its header.
    Deflate,
    /// `.bz2`.
    Bzip2,
    /// `.zst`.
    Zstd,
    /// `.snappy`: Hadoop's blocks, not Snappy's own framing.
    Snappy,
    /// `.lz4`: Hadoop's blocks, not LZ4's own framing.
    Lz4,
    /// `.lzo_deflate`: Hadoop's blocks of LZO. For reading only.
    Lzo,
    /// `.lzo`: the lzop container. For reading only.
    Lzop,
}

impl Codec {
    /// The codec that a file name's last extension selects, in any case, as in Hadoop.
    pub fn from_file_name(name: &str) -> Self {
        let extension = name.rfind('.').map_or("", |dot| &name[dot..]);
        let all = [
            Self::Gzip,
            Self::Deflate,
            Self::Bzip2,
            Self::Zstd,
            Self::Snappy,
            Self::Lz4,
            Self::Lzo,
            Self::Lzop,
        ];
        all.into_iter()
            .find(|codec| codec.extension().eq_ignore_ascii_case(extension))
            .unwrap_or_default()
    }

    /// The ending of a file's name, with its dot.
    pub fn extension(self) -> &'static str {
        match self {
            Self::None => "",
            Self::Gzip => ".gz",
            Self::Deflate => ".deflate",
            Self::Bzip2 => ".bz2",
            Self::Zstd => ".zst",
            Self::Snappy => ".snappy",
            Self::Lz4 => ".lz4",
            Self::Lzo => ".lzo_deflate",
            Self::Lzop => ".lzo",
        }
    }

    /// Reads `source` decompressed. Blocks of bzip2, Snappy and lzop are decompressed on up to
    /// `threads`, which by default is the size of rayon's pool.
    pub fn decompress<R: Read>(self, source: R, threads: Option<usize>) -> Decompressor<R> {
        Decompressor { codec: self, threads, stream: Some(Stream::Unopened(source)) }
    }

    /// Appends `text` as one member. Members that follow each other make a file, once those of bzip2
    /// have been through a [`Bzip2Stream`].
    pub(crate) fn compress(self, text: &[u8], out: &mut Vec<u8>) -> Result<(), Error> {
        macro_rules! through {
            ($encoder:expr) => {{
                let mut encoder = $encoder;
                encoder.write_all(text)?;
                encoder.finish()?;
            }};
        }
        match self {
            Self::None => out.extend_from_slice(text),
            Self::Gzip => through!(flate2::write::GzEncoder::new(out, Compression::default())),
            Self::Deflate => through!(flate2::write::ZlibEncoder::new(out, Compression::default())),
            Self::Bzip2 => bzip2::compress_blocks(text, out)?,
            Self::Zstd => {
                let mut encoder = zstd::Encoder::new(out, 0)?;
                encoder.include_checksum(true)?;
                through!(encoder);
            }
            Self::Snappy | Self::Lz4 => hadoop::compress(self, text, out)?,
            Self::Lzo | Self::Lzop => {
                return Err(Error::new(ErrorKind::Options, "LZO is read, but not written"));
            }
        }
        Ok(())
    }
}

/// What a file that starts with these bytes is, if it is plainly not text.
pub(crate) fn recognise(start: &[u8]) -> Option<&'static str> {
    Some(match start {
        [0x1f, 0x8b, 8, ..] => "gzip data; Hadoop takes that only from a name that ends in .gz",
        [0x28, 0xb5, 0x2f, 0xfd, ..] => {
            "Zstandard data; Hadoop takes that only from a name that ends in .zst"
        }
        [b'B', b'Z', b'h', _, b'1', b'A', b'Y', b'&', b'S', b'Y', ..] => {
            "bzip2 data; Hadoop takes that only from a name that ends in .bz2"
        }
        [0x89, b'L', b'Z', b'O', 0, ..] => {
            "lzop data; Hadoop takes that only from a name that ends in .lzo"
        }
        [0xff, 6, 0, 0, b's', b'N', b'a', ..] => {
            "in Snappy's own framing, which is not Hadoop's; decompress it first"
        }
        [0x82, b'S', b'N', b'A', b'P', b'P', b'Y', 0, ..] => {
            "in snappy-java's framing, which is not Hadoop's; decompress it first"
        }
        [4, 0x22, 0x4d, 0x18, ..] => {
            "in LZ4's own framing, which is not Hadoop's; decompress it first"
        }
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] | [b'P', b'K', 3, 4, _, 0, ..] => {
            "an xz or zip archive; decompress it first"
        }
        [b'P', b'A', b'R', b'1', 0x15, ..] => "Parquet, not text",
        // A chunk's length of three bytes, or with no compression the first entry of an index.
        [b'O', b'R', b'C', _, _, 0, ..]
        | [b'O', b'R', b'C', 0x0a, _, 0x0a | 0x12, ..=0x1f, 0 | 8, ..] => "ORC, not text",
        [b'A', b'R', b'R', b'O', b'W', b'1', 0, 0, ..] => "Arrow IPC, not text",
        [b'S', b'E', b'Q', 6, _, b'o', b'r', b'g', ..] => "a SequenceFile, not text",
        [b'O', b'b', b'j', 1, _, 0x14 | 0x16, b'a', b'v', ..] => "Avro, not text",
        _ => return None,
    })
}

const INFLATED_BYTES: usize = 256 << 10;

/// Inflating reads what it has just written, which is slow in memory that another core last had.
fn read_buffered(stream: &mut impl BufRead, buffer: &mut [u8]) -> io::Result<usize> {
    stream.fill_buf()?.read(buffer).inspect(|&count| stream.consume(count))
}

enum Stream<R> {
    Unopened(R),
    Plain(R),
    Gzip(Box<BufReader<MultiGzDecoder<BufReader<R>>>>),
    Deflate(BufReader<deflate::Members<BufReader<R>>>),
    Zstd(zstd::Decoder<'static, BufReader<R>>),
    Frames(Box<Frames<BufReader<R>>>),
}

/// The decompressed bytes of a file.
pub struct Decompressor<R> {
    codec: Codec,
    threads: Option<usize>,
    /// `None` for a file of no bytes, which has no rows under any codec.
    stream: Option<Stream<R>>,
}

impl<R: Read> Decompressor<R> {
    fn open(&self, source: R) -> io::Result<Option<Stream<R>>> {
        if self.codec == Codec::None {
            return Ok(Some(Stream::Plain(source)));
        }
        let mut source = BufReader::with_capacity(128 << 10, source);
        let start = source.fill_buf()?;
        if start.is_empty() {
            return Ok(None);
        }
        if let Some(other) = recognise(start)
            .filter(|_| matches!(self.codec, Codec::Snappy | Codec::Lz4 | Codec::Deflate))
        {
            return Err(damaged(format!("it is {other}")));
        }
        Ok(Some(match self.codec {
            Codec::Gzip => Stream::Gzip(Box::new(BufReader::with_capacity(
                INFLATED_BYTES,
                MultiGzDecoder::new(source),
            ))),
            Codec::Deflate => Stream::Deflate(BufReader::with_capacity(
                INFLATED_BYTES,
                deflate::Members::new(source)?,
            )),
            Codec::Zstd => Stream::Zstd(zstd::Decoder::with_buffer(source)?),
            codec => Stream::Frames(Box::new(Frames::new(source, codec, self.threads))),
        }))
    }

    fn read_stream(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(Stream::Unopened(source)) =
            self.stream.take_if(|stream| matches!(stream, Stream::Unopened(_)))
        {
            self.stream = self.open(source)?;
        }
        match &mut self.stream {
            None | Some(Stream::Unopened(_)) => Ok(0),
            Some(Stream::Plain(stream)) => stream.read(buffer),
            Some(Stream::Gzip(stream)) => read_buffered(stream, buffer),
            Some(Stream::Deflate(stream)) => read_buffered(stream, buffer),
            Some(Stream::Zstd(stream)) => stream.read(buffer),
            Some(Stream::Frames(stream)) => stream.read(buffer),
        }
    }
}

impl<R: Read> Read for Decompressor<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.read_stream(buffer).map_err(|error| match error.kind() {
            kind if self.codec == Codec::None || kind == io::ErrorKind::Interrupted => error,
            // Hadoop's blocks have no signature, so other data shows only as sizes that are wrong.
            kind @ (io::ErrorKind::UnexpectedEof | io::ErrorKind::InvalidData)
                if matches!(self.codec, Codec::Snappy | Codec::Lz4) =>
            {
                io::Error::new(
                    kind,
                    format!(
                        "the {} data is cut short, damaged or not in Hadoop's framing: {error}",
                        self.codec.extension()
                    ),
                )
            }
            io::ErrorKind::UnexpectedEof => io::Error::new(
                error.kind(),
                format!("the {} data is cut short", self.codec.extension()),
            ),
            kind => io::Error::new(
                kind,
                format!("cannot read the file as {}: {error}", self.codec.extension()),
            ),
        })
    }
}

fn damaged(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause)
}
