//! Encodes one row group.

use arrow_array::RecordBatch;
use arrow_schema::ArrowError;

use super::chunk::Chunk;
use super::column::{Column, Shared};
use super::page::Compressor;
use super::{Codec, Encoder, levels};
use crate::error::Result;

/// A longer batch is taken in slices, since pages end only between them.
const SLICE_ROWS: usize = 16_384;

/// A row group that is being encoded. Its memory is that of its pages and its dictionaries.
pub struct RowGroup<'a> {
    encoder: &'a Encoder,
    columns: Vec<Column>,
    shared: Shared,
    rows: u64,
    expected_rows: u64,
}

/// A row group that waits in memory for its place in a file.
pub struct EncodedRowGroup {
    pub(super) rows: u64,
    pub(super) chunks: Vec<Chunk>,
}

impl<'a> RowGroup<'a> {
    pub(super) fn new(encoder: &'a Encoder, expected_rows: u64) -> Result<Self> {
        let columns = encoder.parquet.columns().iter();
        let shared = Shared {
            simd: encoder.simd,
            compressor: Compressor::new(encoder.codec)?,
            // These two look back over more than the others' 64 KiB.
            page_bytes: if matches!(encoder.codec, Codec::Zstd | Codec::Gzip) {
                512 << 10
            } else {
                128 << 10
            },
            body: Default::default(),
            dense: Default::default(),
            batch_rows: 0,
            growth: 0.0,
        };
        let columns = columns.map(|column| Column::new(column.clone(), encoder.forms)).collect();
        Ok(Self { encoder, columns, shared, rows: 0, expected_rows })
    }

    /// Adds the rows of a batch that has the encoder's schema.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let fields = self.encoder.arrow.fields();
        let types = batch.columns().iter().map(|column| column.data_type());
        if !types.eq(fields.iter().map(|field| field.data_type())) {
            return Err(ArrowError::SchemaError(
                "the batch has other types than the file".to_owned(),
            )
            .into());
        }
        if (1..=SLICE_ROWS).contains(&batch.num_rows()) {
            return self.write_slice(batch);
        }
        for start in (0..batch.num_rows()).step_by(SLICE_ROWS) {
            self.write_slice(&batch.slice(start, SLICE_ROWS.min(batch.num_rows() - start)))?;
        }
        Ok(())
    }

    fn write_slice(&mut self, batch: &RecordBatch) -> Result<()> {
        self.rows += batch.num_rows() as u64;
        self.shared.batch_rows = batch.num_rows();
        self.shared.growth = self.expected_rows.saturating_sub(self.rows) as f64 / self.rows as f64;
        let mut columns = self.columns.iter_mut();
        for (field, array) in self.encoder.arrow.fields().iter().zip(batch.columns()) {
            let written = levels::for_each_leaf(field, array, &mut |leaf| {
                columns.next().expect("the types are the schema's").write(leaf, &mut self.shared)
            });
            written.map_err(|error| error.in_column(field.name()))?;
        }
        Ok(())
    }

    /// Ends the last pages.
    pub fn finish(mut self) -> Result<EncodedRowGroup> {
        let chunks = self.columns.into_iter().map(|column| column.finish(&mut self.shared));
        Ok(EncodedRowGroup { rows: self.rows, chunks: chunks.collect::<Result<_>>()? })
    }
}
