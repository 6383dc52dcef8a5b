//! Writes Parquet, with page bodies made straight from Arrow's buffers.
//!
//! ```text
//! batch -> levels -> values -> pages -> column chunks -> row group -> file
//! ```
//!
//! The `parquet` crate writes page headers and the footer. Only plain and dictionary pages of the
//! first version are written, since every engine reads those.

mod bounds;
mod buffer;
mod choice;
mod chunk;
mod column;
mod hybrid;
mod levels;
mod page;
mod row_group;
mod schema;
mod values;

use std::io::{BufWriter, Write};
use std::sync::Arc;

use arrow_schema::SchemaRef;
pub use bounds::ColumnBounds;
use fearless_simd::Level;
use parquet::arrow::add_encoded_arrow_schema_to_metadata;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::SchemaDescriptor;
pub use row_group::{EncodedRowGroup, RowGroup};

use crate::error::Result;
use crate::footer;

/// The `parquet` crate copies a chunk to the file in pieces of 8 KiB.
const WRITTEN_AT_ONCE: usize = 256 << 10;

/// How pages are compressed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs, reason = "the variants are the codecs' names")]
pub enum Codec {
    None,
    Snappy,
    Gzip,
    Zstd,
    Lz4,
}

/// Which forms of Parquet's types the files have.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Forms {
    /// Those that the format asks for today.
    #[default]
    Current,
    /// Those of Hive 2 and 3: INT96 timestamps, decimals as byte arrays, Julian days before October
    /// 1582, and only such statistics as their readers take rightly.
    Legacy,
}

/// What all files and row groups of one schema share. Threads can share it too.
pub struct Encoder {
    arrow: SchemaRef,
    parquet: SchemaDescriptor,
    properties: Arc<WriterProperties>,
    codec: Codec,
    forms: Forms,
    simd: Level,
}

/// Puts row groups in a file, in order.
pub struct FileWriter<W: Write + Send> {
    file: SerializedFileWriter<BufWriter<W>>,
    bounds: bounds::FileBounds,
}

/// What a file holds.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct FileSummary {
    /// How many rows.
    pub rows: u64,
    /// Those of its first 100 columns of primitive values.
    pub bounds: Vec<ColumnBounds>,
}

impl Encoder {
    /// An encoder of batches with this schema. A field's `PARQUET:field_id` becomes its id.
    pub fn new(schema: SchemaRef, codec: Codec, forms: Forms) -> Result<Self> {
        let parquet = schema::to_parquet(&schema, forms)?;
        let keys = footer::keys_to_write(forms).iter();
        let keys = keys.map(|&(key, value)| KeyValue::new(key.to_owned(), value.to_owned()));
        let mut properties =
            WriterProperties::builder().set_key_value_metadata(Some(keys.collect())).build();
        add_encoded_arrow_schema_to_metadata(&schema, &mut properties);
        let properties = Arc::new(properties);
        Ok(Self { arrow: schema, parquet, properties, codec, forms, simd: Level::new() })
    }

    /// How many columns of primitive values the files have.
    pub fn leaf_count(&self) -> usize {
        self.parquet.num_columns()
    }

    /// Starts a row group. About how many rows it will have decides which dictionaries pay.
    pub fn start_row_group(&self, expected_rows: u64) -> Result<RowGroup<'_>> {
        RowGroup::new(self, expected_rows)
    }

    /// Starts a file.
    pub fn start_file<W: Write + Send>(&self, sink: W) -> Result<FileWriter<W>> {
        let sink = BufWriter::with_capacity(WRITTEN_AT_ONCE, sink);
        let root = self.parquet.root_schema_ptr();
        let file = SerializedFileWriter::new(sink, root, self.properties.clone())?;
        Ok(FileWriter { file, bounds: bounds::FileBounds::default() })
    }
}

impl<W: Write + Send> FileWriter<W> {
    /// Adds a row group, and gives its count of rows.
    pub fn append(&mut self, encoded: EncodedRowGroup) -> Result<u64> {
        if encoded.rows == 0 {
            return Ok(0);
        }
        let mut group = self.file.next_row_group()?;
        for (position, chunk) in encoded.chunks.into_iter().enumerate() {
            self.bounds.add(position, &chunk.description.metadata, chunk.nulls, chunk.extremes);
            group.append_column(&chunk.pages, chunk.description)?;
        }
        group.close()?;
        Ok(encoded.rows)
    }

    /// Writes the footer.
    pub fn finish(mut self) -> Result<FileSummary> {
        let rows = self.file.finish()?.file_metadata().num_rows() as u64;
        self.file.flush()?;
        Ok(FileSummary { rows, bounds: self.bounds.finish() })
    }
}
