//! The codec of an output.

use std::str::FromStr;

use lazysimple::Codec;

use crate::error::{Error, Result};

/// How the output is compressed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the variants are the codecs' names")]
pub enum Compression {
    None,
    Snappy,
    Gzip,
    Zstd,
    Lz4,
    /// For text only.
    Deflate,
    /// For text only.
    Bzip2,
}

impl Compression {
    /// The codec of text.
    pub(crate) fn codec(self) -> Codec {
        match self {
            Self::None => Codec::None,
            Self::Snappy => Codec::Snappy,
            Self::Gzip => Codec::Gzip,
            Self::Zstd => Codec::Zstd,
            Self::Lz4 => Codec::Lz4,
            Self::Deflate => Codec::Deflate,
            Self::Bzip2 => Codec::Bzip2,
        }
    }

    /// The codec of a text file, on which the choice and the file's name must agree.
    pub(crate) fn for_file(chosen: Option<Self>, name: Option<&str>) -> Result<Codec> {
        let named = name.map(Codec::from_file_name);
        let codec = chosen.map(Self::codec).or(named).unwrap_or_default();
        if named.is_some_and(|named| named != codec) {
            let ending =
                if codec == Codec::None { "no codec's extension" } else { codec.extension() };
            return Err(Error::Usage(format!(
                "readers take the codec from a file's name, so DEST must end in {ending}"
            )));
        }
        Ok(codec)
    }
}

impl FromStr for Compression {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Ok(match &*name.to_ascii_lowercase() {
            "none" | "uncompressed" => Self::None,
            "snappy" => Self::Snappy,
            "gzip" => Self::Gzip,
            "zstd" => Self::Zstd,
            "lz4" => Self::Lz4,
            "deflate" => Self::Deflate,
            "bzip2" => Self::Bzip2,
            _ => {
                return Err(Error::Usage(format!(
                    "{name:?} is not a codec: none, snappy, gzip, zstd, lz4, deflate or bzip2"
                )));
            }
        })
    }
}
