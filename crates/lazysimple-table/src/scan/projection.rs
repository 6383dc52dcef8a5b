//! Makes the selected columns of a table from those of a file and the values of its partition.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions, UInt32Array};
use arrow_schema::SchemaRef;
use lazysimple::driver::Decoder;

use crate::error::Result;
use crate::format::Storage;
use crate::open::Table;
use crate::partition::Partition;

pub(crate) struct Projection {
    pub schema: SchemaRef,
    pub storage: Storage,
    /// The stored columns to read.
    pub from_files: Vec<usize>,
    origins: Vec<Origin>,
}

/// Where a selected column comes from.
enum Origin {
    File {
        /// Its place in the table.
        column: usize,
        /// The place of its source among the columns read. Only an adapter can do without.
        source: Option<usize>,
    },
    Key(usize),
}

impl Projection {
    /// `columns` are positions in the table's schema. `None` is all of them.
    pub fn new(table: &Table, columns: Option<&[usize]>, storage: &Storage) -> Result<Self> {
        let all = table.schema();
        let columns = columns.map_or_else(|| (0..all.fields().len()).collect(), <[_]>::to_vec);
        let schema = Arc::new(all.project(&columns)?);
        let mut from_files = Vec::new();
        let mut origins = Vec::new();
        for column in columns {
            if let Some(key) = column.checked_sub(table.file_schema().fields().len()) {
                origins.push(Origin::Key(key));
                continue;
            }
            let stored = storage.adapter.as_ref().map_or(Some(column), |it| it.source(column));
            origins.push(Origin::File { column, source: stored.and(Some(from_files.len())) });
            from_files.extend(stored);
        }
        Ok(Self { schema, storage: storage.clone(), from_files, origins })
    }

    pub fn decoder(&self) -> Result<Decoder> {
        let Storage { columns, options, .. } = &self.storage;
        Ok(Decoder::new(columns.clone(), options.clone(), Some(&self.from_files))?)
    }

    /// The partition's values for [`Self::apply`]. They are parsed only if a key is selected.
    pub fn values_of(&self, table: &Table, partition: &Partition) -> Result<Vec<ArrayRef>> {
        if self.origins.iter().any(|origin| matches!(origin, Origin::Key(_))) {
            return table.values_of(partition);
        }
        Ok(Vec::new())
    }

    /// `batch` has the columns [`Self::from_files`].
    pub fn apply(&self, batch: &RecordBatch, values: &[ArrayRef]) -> Result<RecordBatch> {
        let rows = batch.num_rows();
        let mut columns = Vec::with_capacity(self.origins.len());
        for (origin, field) in self.origins.iter().zip(self.schema.fields()) {
            columns.push(match (origin, &self.storage.adapter) {
                (Origin::Key(key), _) => arrow_select::take::take(
                    &values[*key],
                    &UInt32Array::from_value(0, rows),
                    None,
                )?,
                (Origin::File { column, source }, Some(adapter)) => adapter.adapt(
                    *column,
                    source.map(|source| batch.column(source)),
                    rows,
                    field,
                )?,
                (Origin::File { source, .. }, None) => {
                    batch.column(source.expect("only an adapter leaves it out")).clone()
                }
            });
        }
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        Ok(RecordBatch::try_new_with_options(self.schema.clone(), columns, &options)?)
    }
}
