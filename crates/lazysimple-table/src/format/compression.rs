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
    const ALL: [Self; 7] =
        [Self::None, Self::Snappy, Self::Gzip, Self::Zstd, Self::Lz4, Self::Deflate, Self::Bzip2];

    /// Its name in options and in the manifest.
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Snappy => "snappy",
            Self::Gzip => "gzip",
            Self::Zstd => "zstd",
            Self::Lz4 => "lz4",
            Self::Deflate => "deflate",
            Self::Bzip2 => "bzip2",
        }
    }

    /// The codec of Parquet's pages.
    pub(crate) fn for_parquet(self) -> Result<lazysimple_parquet::Codec> {
        Ok(match self {
            Self::None => lazysimple_parquet::Codec::None,
            Self::Snappy => lazysimple_parquet::Codec::Snappy,
            Self::Gzip => lazysimple_parquet::Codec::Gzip,
            Self::Zstd => lazysimple_parquet::Codec::Zstd,
            Self::Lz4 => lazysimple_parquet::Codec::Lz4,
            Self::Deflate | Self::Bzip2 => {
                return Err(Error::usage("Parquet takes snappy, zstd, gzip, lz4 or none"));
            }
        })
    }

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
            return Err(Error::usage(format!(
                "readers take the codec from a file's name, so DEST must end in {ending}"
            )));
        }
        Ok(codec)
    }
}

impl FromStr for Compression {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let lower = name.to_ascii_lowercase().replace("uncompressed", "none");
        Self::ALL.into_iter().find(|codec| codec.name() == lower).ok_or_else(|| {
            let names = Self::ALL.map(Self::name).join(", ");
            Error::usage(format!("{name:?} is not a codec: {names}"))
        })
    }
}
