//! Encodes one row group, with the `parquet` crate's column writers.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, FixedSizeListArray, LargeListArray, ListArray, MapArray, RecordBatch,
    StructArray,
};
use arrow_schema::{DataType, Field, FieldRef};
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
            map_leaves(column, &mut |leaf| {
                choices.push(choose(leaf, growth));
                leaf.clone()
            })?;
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

fn retyped(field: &FieldRef, array: &dyn Array) -> FieldRef {
    Arc::new(Field::clone(field).with_data_type(array.data_type().clone()))
}

/// Rebuilds an array around other leaves, taking them in the order of Parquet's columns.
fn map_leaves(
    array: &ArrayRef,
    replace: &mut dyn FnMut(&ArrayRef) -> ArrayRef,
) -> Result<ArrayRef> {
    Ok(match array.data_type() {
        DataType::List(_) => {
            let (item, offsets, items, nulls) = array.as_list::<i32>().clone().into_parts();
            let items = map_leaves(&items, replace)?;
            Arc::new(ListArray::try_new(retyped(&item, &items), offsets, items, nulls)?)
        }
        DataType::LargeList(_) => {
            let (item, offsets, items, nulls) = array.as_list::<i64>().clone().into_parts();
            let items = map_leaves(&items, replace)?;
            Arc::new(LargeListArray::try_new(retyped(&item, &items), offsets, items, nulls)?)
        }
        DataType::FixedSizeList(..) => {
            let (item, size, items, nulls) = array.as_fixed_size_list().clone().into_parts();
            let items = map_leaves(&items, replace)?;
            Arc::new(FixedSizeListArray::try_new_with_length(
                retyped(&item, &items),
                size,
                items,
                nulls,
                array.len(),
            )?)
        }
        DataType::Map(..) => {
            let (entry, offsets, entries, nulls, sorted) = array.as_map().clone().into_parts();
            let entries = map_leaves(&(Arc::new(entries) as ArrayRef), replace)?;
            Arc::new(MapArray::try_new(
                retyped(&entry, &entries),
                offsets,
                entries.as_struct().clone(),
                nulls,
                sorted,
            )?)
        }
        DataType::Struct(_) => {
            let (fields, columns, nulls) = array.as_struct().clone().into_parts();
            let columns = columns
                .iter()
                .map(|column| map_leaves(column, replace))
                .collect::<Result<Vec<_>>>()?;
            let fields =
                fields.iter().zip(&columns).map(|(field, column)| retyped(field, column)).collect();
            Arc::new(StructArray::try_new(fields, columns, nulls)?)
        }
        _ => replace(array),
    })
}
