//! A table whose files have been listed.

use std::sync::Arc;

use arrow_schema::{Fields, Schema, SchemaRef, TimeUnit};
use lazysimple::Options;
use lazysimple_schema::TableDefinition;

use crate::listing::Listing;
use crate::store::Location;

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
}

impl Format {
    /// The format that a file name's ending stands for, with or without a codec's after it.
    pub fn from_file_name(name: &str) -> Option<Self> {
        match &*name.rsplit_once('.')?.1.to_ascii_lowercase() {
            "parquet" | "parq" => Some(Self::Parquet),
            "arrow" | "arrows" | "feather" | "ipc" => Some(Self::Arrow),
            "txt" | "text" | "hive" => Some(Self::Text),
            _ => (lazysimple::Codec::from_file_name(name) != lazysimple::Codec::None)
                .then_some(Self::Text),
        }
    }
}

/// A table, as a [`TableBuilder`](crate::TableBuilder) found it. Clones share it.
#[derive(Clone)]
pub struct Table(pub(crate) Arc<Listed>);

pub(crate) struct Listed {
    pub root: Location,
    pub is_one_file: bool,
    pub is_glob: bool,
    pub format: Format,
    pub definition: TableDefinition,
    pub options: Options,
    pub unit: TimeUnit,
    /// The columns that are in the files.
    pub file_schema: SchemaRef,
    pub keys: Fields,
    pub listing: Listing,
}

impl Table {
    /// The columns, and then the partition keys.
    pub fn schema(&self) -> SchemaRef {
        Arc::new(Schema::new(
            self.0.file_schema.fields().iter().chain(&self.0.keys).cloned().collect::<Fields>(),
        ))
    }

    /// The definition, with what was inferred or discovered, and the properties in force.
    pub fn definition(&self) -> &TableDefinition {
        &self.0.definition
    }

    /// The text's format and the policy on losses.
    pub fn options(&self) -> &Options {
        &self.0.options
    }

    /// How its files are stored.
    pub fn format(&self) -> Format {
        self.0.format
    }

    /// Whether the source was one file, and not a directory or a glob.
    pub fn is_one_file(&self) -> bool {
        self.0.is_one_file
    }

    /// How many bytes of text it has, if all of its files are plain text of known size.
    pub fn text_size(&self) -> Option<u64> {
        let size = |part: crate::Part| {
            part.size
                .filter(|_| part.codec == lazysimple::Codec::None && self.0.format == Format::Text)
        };
        self.parts().map(|(part, _)| size(part)).sum()
    }
}
