//! Encodes one row group, with the `parquet` crate's column writers.

use std::sync::Arc;

use arrow_array::RecordBatch;
use lazysimple::driver::dictionary_encode;
use parquet::arrow::arrow_writer::{
    ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves,
};
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::SchemaDescriptor;

use super::choice::choose;
use crate::error::Result;
use crate::leaves::{leaves, map_leaves, retyped};

/// A row group that is being encoded.
pub struct RowGroup {
    writers: Vec<ArrowColumnWriter>,
    prebuilt: Vec<bool>,
}

/// A row group that waits in memory for its place in a file.
pub struct EncodedRowGroup(pub(super) Vec<ArrowColumnChunk>);

impl RowGroup {
    pub(super) fn new(
        schema: &SchemaDescriptor,
        shared: &WriterProperties,
        sample: &RecordBatch,
        growth: f64,
    ) -> Result<Self> {
        let mut choices = Vec::new();
        for column in sample.columns() {
            choices.extend(leaves(column)?.iter().map(|leaf| choose(leaf, growth)));
        }
        let mut properties = shared.clone().into_builder();
        for (choice, column) in choices.iter().zip(schema.columns()) {
            properties =
                properties.set_column_dictionary_enabled(column.path().clone(), choice.dictionary);
            // Codecs with an entropy coder shrink what Snappy cannot.
            if !choice.shrinks
                && matches!(
                    shared.compression(column.path()),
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
            schema.root_schema_ptr(),
            Arc::new(properties.build()),
        )?;
        let writers = ArrowRowGroupWriterFactory::try_new(&file, sample.schema())?
            .create_column_writers(0)?;
        Ok(RowGroup { writers, prebuilt: choices.iter().map(|choice| choice.prebuilt).collect() })
    }

    /// Adds the rows of a batch.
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

    /// Ends the last pages.
    pub fn finish(self) -> Result<EncodedRowGroup> {
        let chunks = self.writers.into_iter().map(ArrowColumnWriter::close);
        Ok(EncodedRowGroup(chunks.collect::<Result<_, _>>()?))
    }
}
