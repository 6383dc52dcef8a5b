//! Writes Parquet.

mod choice;
mod row_group;

use std::io::Write;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, SchemaRef, TimeUnit};
use parquet::arrow::{ArrowSchemaConverter, add_encoded_arrow_schema_to_metadata};
use parquet::basic::Compression;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::SchemaDescriptor;
pub use row_group::{EncodedRowGroup, RowGroup};

use crate::error::{Error, Result};

const BATCH_ROWS: usize = 8192;
const PAGE_BYTES: usize = 256 << 10;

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

/// What all files and row groups of one schema share. Threads can share it too.
pub struct Encoder {
    schema: SchemaDescriptor,
    properties: Arc<WriterProperties>,
}

/// Puts row groups in a file, in order.
pub struct FileWriter<W: Write + Send>(SerializedFileWriter<W>);

impl Encoder {
    /// An encoder of batches with this schema.
    pub fn new(schema: SchemaRef, codec: Codec) -> Result<Self> {
        // The `parquet` crate would write timestamps in seconds as plain integers.
        let in_seconds = schema.fields().filter_leaves(|_, leaf| {
            matches!(leaf.data_type(), DataType::Timestamp(TimeUnit::Second, _))
        });
        if let Some(field) = in_seconds.first() {
            let name = field.name();
            let cause = format!("{name} has timestamps in seconds, and Parquet has no such unit");
            return Err(Error::Unsupported(cause));
        }
        let mut properties = WriterProperties::builder()
            .set_compression(match codec {
                Codec::None => Compression::UNCOMPRESSED,
                Codec::Snappy => Compression::SNAPPY,
                Codec::Gzip => Compression::GZIP(Default::default()),
                Codec::Zstd => Compression::ZSTD(Default::default()),
                Codec::Lz4 => Compression::LZ4_RAW,
            })
            .set_coerce_types(true)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_write_batch_size(BATCH_ROWS)
            .set_data_page_size_limit(PAGE_BYTES)
            .build();
        let descriptor = ArrowSchemaConverter::new().with_coerce_types(true).convert(&schema)?;
        add_encoded_arrow_schema_to_metadata(&schema, &mut properties);
        Ok(Self { schema: descriptor, properties: Arc::new(properties) })
    }

    /// How many columns of primitive values the files have.
    pub fn leaf_count(&self) -> usize {
        self.schema.num_columns()
    }

    /// Starts a row group with encodings that suit its first batch, which it will outgrow by a
    /// factor of `growth`.
    pub fn start_row_group(&self, sample: &RecordBatch, growth: f64) -> Result<RowGroup> {
        RowGroup::new(&self.schema, &self.properties, sample, growth)
    }

    /// Starts a file.
    pub fn start_file<W: Write + Send>(&self, sink: W) -> Result<FileWriter<W>> {
        let root = self.schema.root_schema_ptr();
        Ok(FileWriter(SerializedFileWriter::new(sink, root, self.properties.clone())?))
    }
}

impl<W: Write + Send> FileWriter<W> {
    /// Adds a row group, and gives its count of rows.
    pub fn append(&mut self, encoded: EncodedRowGroup) -> Result<u64> {
        let mut group = self.0.next_row_group()?;
        encoded.0.into_iter().try_for_each(|chunk| chunk.append_to_row_group(&mut group))?;
        Ok(group.close()?.num_rows() as u64)
    }

    /// Writes the footer.
    pub fn finish(self) -> Result<()> {
        self.0.close()?;
        Ok(())
    }
}
