//! Encodes one row group, with the `parquet` crate's column writers.

use std::sync::Arc;

use arrow_array::RecordBatch;
use lazysimple::driver::dictionary_encode;
use parquet::arrow::arrow_writer::{
    ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves,
};
use parquet::basic::Compression;
use parquet::errors::Result;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::SchemaDescriptor;

use super::choice::choose;
use crate::leaves::{leaves, map_leaves, retyped};

pub(super) struct RowGroupEncoder {
    schema: SchemaDescriptor,
    properties: WriterProperties,
}

impl RowGroupEncoder {
    pub fn new(schema: &SchemaDescriptor, properties: WriterProperties) -> Self {
        Self { schema: schema.clone(), properties }
    }

    /// Starts a row group with encodings that suit its first batch, which it will outgrow by
    /// a factor of `growth`.
    pub fn start(&self, sample: &RecordBatch, growth: f64) -> Result<RowGroup> {
        let mut choices = Vec::new();
        for column in sample.columns() {
            choices.extend(leaves(column)?.iter().map(|leaf| choose(leaf, growth)));
        }
        let mut properties = self.properties.clone().into_builder();
        for (choice, column) in choices.iter().zip(self.schema.columns()) {
            properties =
                properties.set_column_dictionary_enabled(column.path().clone(), choice.dictionary);
            // Codecs with an entropy coder shrink what Snappy cannot.
            if !choice.shrinks
                && matches!(
                    self.properties.compression(column.path()),
                    Compression::SNAPPY | Compression::LZ4_RAW
                )
            {
                properties = properties
                    .set_column_compression(column.path().clone(), Compression::UNCOMPRESSED);
            }
        }
        // Column writers take their properties from a file writer.
        let file = SerializedFileWriter::new(
            std::io::sink(),
            self.schema.root_schema_ptr(),
            Arc::new(properties.build()),
        )?;
        let writers = ArrowRowGroupWriterFactory::try_new(&file, sample.schema())?
            .create_column_writers(0)?;
        Ok(RowGroup { writers, prebuilt: choices.iter().map(|choice| choice.prebuilt).collect() })
    }
}

pub(super) struct RowGroup {
    writers: Vec<ArrowColumnWriter>,
    prebuilt: Vec<bool>,
}

impl RowGroup {
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let (mut writers, mut prebuilt) = (self.writers.iter_mut(), self.prebuilt.iter());
        for (field, column) in batch.schema_ref().fields().iter().zip(batch.columns()) {
            let column = map_leaves(column, &mut |leaf| {
                let encoded = prebuilt
                    .next()
                    .filter(|prebuilt| **prebuilt)
                    .and_then(|_| dictionary_encode(leaf));
                encoded.map_or_else(|| leaf.clone(), |encoded| Arc::new(encoded))
            })?;
            for (leaf, writer) in
                compute_leaves(&retyped(field, &column), &column)?.iter().zip(&mut writers)
            {
                writer.write(leaf)?;
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Vec<ArrowColumnChunk>> {
        self.writers.into_iter().map(ArrowColumnWriter::close).collect()
    }
}
