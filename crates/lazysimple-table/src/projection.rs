//! Makes the selected columns of a table from those of a file and the values of its partition.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions, UInt32Array};
use arrow_schema::{Schema, SchemaRef};
use lazysimple::driver::Decoder;

use crate::error::Result;
use crate::table::{Layout, Table};

pub(crate) struct Projection {
    pub schema: SchemaRef,
    pub layout: Layout,
    /// The stored columns to read.
    pub from_files: Vec<usize>,
    origins: Vec<Origin>,
}

enum Origin {
    /// The table's column, and the place of its source among the columns read.
    File(usize, Option<usize>),
    Key(usize),
}

impl Projection {
    pub fn new(table: &Table, columns: Option<&[usize]>, layout: usize) -> Result<Self> {
        let (all, layout) = (table.schema(), table.0.layouts[layout].clone());
        let columns = columns.map_or_else(|| (0..all.fields().len()).collect(), <[_]>::to_vec);
        let schema = Arc::new(Schema::project(&all, &columns)?);
        let mut from_files = Vec::new();
        let origin = |column: usize| match column.checked_sub(table.0.file_schema.fields().len()) {
            Some(key) => Origin::Key(key),
            None => {
                let source = layout.adapter.as_ref().map_or(Some(column), |it| it.source(column));
                from_files.extend(source);
                Origin::File(column, source.map(|_| from_files.len() - 1))
            }
        };
        let origins = columns.into_iter().map(origin).collect();
        Ok(Self { schema, layout, from_files, origins })
    }

    pub fn decoder(&self, table: &Table) -> Result<Decoder> {
        let (stored, options) = (self.layout.stored.clone(), table.0.options.clone());
        Ok(Decoder::new(stored, options, Some(&self.from_files))?)
    }

    /// `batch` has the columns [`Self::from_files`].
    pub fn apply(&self, batch: &RecordBatch, partition: &[ArrayRef]) -> Result<RecordBatch> {
        let rows = batch.num_rows();
        let column = |(index, origin): (usize, &Origin)| match (origin, &self.layout.adapter) {
            (Origin::Key(key), _) => {
                let first = UInt32Array::from_value(0, rows);
                Ok(arrow_select::take::take(&partition[*key], &first, None)?)
            }
            (Origin::File(column, source), Some(adapter)) => {
                let source = source.map(|source| batch.column(source));
                adapter.adapt(*column, source, rows, self.schema.field(index))
            }
            (Origin::File(_, source), None) => {
                Ok(batch.column(source.expect("only an adapter leaves it out")).clone())
            }
        };
        Ok(RecordBatch::try_new_with_options(
            self.schema.clone(),
            self.origins.iter().enumerate().map(column).collect::<Result<_>>()?,
            &RecordBatchOptions::new().with_row_count(Some(rows)),
        )?)
    }
}
