//! What a file holds, and how to read one: text, Parquet, Arrow or records.

pub(crate) mod columnar;
mod compression;
mod file;
pub(crate) mod fit;
mod plugins;
pub(crate) mod sniff;

use std::sync::Arc;

use arrow_schema::SchemaRef;
pub use compression::Compression;
pub use file::TableFile;
use lazysimple::{Codec, Options};
pub(crate) use plugins::Interrupt;
pub use plugins::{Adapter, RecordFormat};

use crate::error::{Error, Result};

/// How a table's files are stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Hive text.
    Text,
    /// Parquet.
    Parquet,
    /// Arrow IPC, as a file or a stream.
    Arrow,
    /// Those of [`with_records`](crate::TableBuilder::with_records), such as Thrift's.
    Records,
}

impl Format {
    /// The format that a file name's last ending stands for. A codec's stands for text.
    pub fn from_file_name(name: &str) -> Option<Self> {
        match &*name.rsplit_once('.')?.1.to_ascii_lowercase() {
            "parquet" | "parq" => Some(Self::Parquet),
            "arrow" | "arrows" | "feather" | "ipc" => Some(Self::Arrow),
            "txt" | "text" | "hive" => Some(Self::Text),
            _ => (Codec::from_file_name(name) != Codec::None).then_some(Self::Text),
        }
    }

    /// What files of this format are converted to, for a destination that a user typed: what its
    /// ending says, or else Parquet from text and text from the others.
    pub fn opposite(self, dest: &str) -> Result<Self> {
        let lower = dest.to_ascii_lowercase();
        let inner = lower.strip_suffix(Codec::from_file_name(dest).extension()).unwrap_or(&lower);
        let foreign = [".csv", ".tsv", ".json", ".jsonl", ".orc", ".avro", ".thrift"];
        if foreign.iter().any(|ending| inner.ends_with(ending)) {
            return Err(Error::usage(
                "the destination's ending is not that of a format that is converted to; name the format, or use `cat` for CSV and JSON",
            ));
        }
        if inner != lower && Self::from_file_name(inner).is_some_and(Self::is_columnar) {
            return Err(Error::usage(
                "a codec's ending is for text; leave it out, and name the compression",
            ));
        }
        let other = if self == Self::Text { Self::Parquet } else { Self::Text };
        Ok(Self::from_file_name(dest).unwrap_or(other))
    }

    /// Its name in options and in the manifest.
    pub fn name(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Parquet => "parquet",
            Self::Arrow => "arrow",
            Self::Records => "thrift",
        }
    }

    /// Whether its files say their own columns.
    pub(crate) fn is_columnar(self) -> bool {
        matches!(self, Self::Parquet | Self::Arrow)
    }
}

impl std::str::FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let all = [Self::Text, Self::Parquet, Self::Arrow, Self::Records];
        all.into_iter().find(|format| format.name() == name).ok_or_else(|| {
            Error::usage(format!("{name:?} is not a format: text, parquet, arrow or thrift"))
        })
    }
}

/// How the files of some partitions are read.
#[derive(Clone)]
pub(crate) struct Storage {
    pub format: Format,
    pub options: Options,
    /// The columns that the files hold.
    pub columns: SchemaRef,
    /// Makes the table's columns from those, if they differ.
    pub adapter: Option<Arc<dyn Adapter>>,
}
