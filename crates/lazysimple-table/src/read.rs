//! A table's rows as batches, with its partition keys as columns.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions, RecordBatchReader, UInt32Array};
use arrow_schema::{ArrowError, Schema, SchemaRef};
use lazysimple::driver::{DEFAULT_RUN_BYTES, Decoder, Run};
use lazysimple::{Batches, Losses};

use crate::error::{Error, Result};
use crate::split::Split;
use crate::table::{Format, Table};

/// Puts the selected columns of the files and of a partition side by side.
pub(crate) struct Projection {
    pub schema: SchemaRef,
    /// The columns to take from the files.
    pub from_files: Vec<usize>,
    /// For each output column, its place among those, or else among the keys.
    sources: Vec<Result<usize, usize>>,
}

impl Projection {
    pub fn new(table: &Table, columns: Option<&[usize]>) -> Result<Self> {
        let (all, in_files) = (table.schema(), table.0.file_schema.fields().len());
        let columns = columns.map_or_else(|| (0..all.fields().len()).collect(), <[_]>::to_vec);
        let schema = Arc::new(Schema::project(&all, &columns)?);
        let from_files: Vec<_> =
            columns.iter().copied().filter(|&column| column < in_files).collect();
        let source = |column: &usize| {
            from_files.iter().position(|taken| taken == column).ok_or_else(|| column - in_files)
        };
        Ok(Self { schema, sources: columns.iter().map(source).collect(), from_files })
    }

    pub fn apply(
        &self,
        batch: &RecordBatch,
        partition: &[ArrayRef],
    ) -> Result<RecordBatch, ArrowError> {
        let column = |source: &Result<usize, usize>| match *source {
            Ok(index) => Ok(batch.column(index).clone()),
            Err(key) => arrow_select::take::take(
                &partition[key],
                &UInt32Array::from_value(0, batch.num_rows()),
                None,
            ),
        };
        let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
        RecordBatch::try_new_with_options(
            self.schema.clone(),
            self.sources.iter().map(column).collect::<Result<_, _>>()?,
            &options,
        )
    }
}

enum Rows {
    Text(Box<Batches<Box<dyn Iterator<Item = Run>>>>),
    /// Each batch with the index of its split, and how many more rows are wanted.
    Columnar(Box<dyn Iterator<Item = Result<(RecordBatch, usize)>>>, usize),
}

/// A table's batches, in order.
pub struct TableBatches {
    rows: Rows,
    projection: Projection,
    /// For each split.
    partitions: Vec<Vec<ArrayRef>>,
    earlier_losses: Losses,
}

impl Table {
    /// The whole table. `columns` are positions in [`Self::schema`].
    pub fn read(&self, columns: Option<&[usize]>, limit: Option<usize>) -> Result<TableBatches> {
        Ok(TableBatches {
            earlier_losses: self.0.listing.losses.clone(),
            ..self.read_splits(self.splits(u64::MAX), columns, limit, None)?
        })
    }

    /// As [`Self::read`], for some of [`Self::splits`] and on this many threads.
    pub fn read_splits(
        &self,
        splits: Vec<Split>,
        columns: Option<&[usize]>,
        limit: Option<usize>,
        threads: Option<usize>,
    ) -> Result<TableBatches> {
        let (projection, table) = (Projection::new(self, columns)?, self.clone());
        let partitions =
            splits.iter().map(|split| self.partition_values(split)).collect::<Result<_>>()?;
        let splits = splits.into_iter().enumerate();
        let rows = if self.0.format == Format::Text {
            let decoder = self.decoder(&projection)?;
            let runs = splits.flat_map(move |(tag, split)| {
                table
                    .runs(split, DEFAULT_RUN_BYTES as u64, threads)
                    .map(move |run| run.with_tag(tag))
            });
            Rows::Text(Box::new(Batches::new(
                Box::new(runs),
                decoder.with_batch_size(limit.unwrap_or(usize::MAX).min(1 << 16)),
                threads,
                limit,
            )))
        } else {
            let columns = projection.from_files.clone();
            let parts = splits
                .flat_map(|(tag, split)| split.parts.into_iter().map(move |part| (tag, part)));
            let batches = parts.flat_map(move |(tag, part)| {
                let (table, columns) = (&*table.0, columns.clone());
                let (batches, failure) = match crate::columnar::read(
                    &table.root,
                    &part,
                    table.format,
                    table.unit,
                    table.file_schema.clone(),
                ) {
                    Ok(batches) => (Some(batches), None),
                    Err(error) => (None, Some(Err(error))),
                };
                batches
                    .into_iter()
                    .flatten()
                    .chain(failure)
                    .map(move |batch| Ok((batch?.project(&columns)?, tag)))
            });
            Rows::Columnar(Box::new(batches), limit.unwrap_or(usize::MAX))
        };
        Ok(TableBatches { rows, projection, partitions, earlier_losses: Losses::default() })
    }

    pub(crate) fn decoder(&self, projection: &Projection) -> Result<Decoder> {
        Ok(Decoder::new(
            self.0.file_schema.clone(),
            self.0.options.clone(),
            Some(&projection.from_files),
        )?)
    }

    /// What they lose was counted when the table was listed.
    pub(crate) fn partition_values(&self, split: &Split) -> Result<Vec<ArrayRef>> {
        if split.partition.len() != self.0.keys.len() {
            return Err(Error::Usage("the split is not one of this table's".to_owned()));
        }
        let value = |(key, text): (&arrow_schema::FieldRef, &String)| {
            crate::partition::value(key, text, &self.0.options, &mut Losses::default())
        };
        Ok(self.0.keys.iter().zip(&split.partition).map(value).collect::<Result<_, _>>()?)
    }
}

impl TableBatches {
    /// What the batches given since the last call have lost.
    pub fn take_losses(&mut self) -> Losses {
        let mut losses = std::mem::take(&mut self.earlier_losses);
        if let Rows::Text(batches) = &mut self.rows {
            losses.merge(batches.take_losses());
        }
        losses
    }

    /// The bytes of text behind the batches given so far.
    pub fn bytes_read(&self) -> u64 {
        match &self.rows {
            Rows::Text(batches) => batches.bytes_read(),
            Rows::Columnar(..) => 0,
        }
    }
}

impl Iterator for TableBatches {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        let tagged = match &mut self.rows {
            Rows::Text(batches) => batches.next()?.map(|batch| (batch, batches.tag())),
            Rows::Columnar(_, 0) => return None,
            Rows::Columnar(batches, left) => {
                let (next, wanted) =
                    (batches.next()?.map_err(ArrowError::from), std::mem::take(left));
                next.map(|(batch, tag)| {
                    *left = wanted.saturating_sub(batch.num_rows());
                    (batch.slice(0, wanted.min(batch.num_rows())), tag)
                })
            }
        };
        Some(tagged.and_then(|(batch, tag)| self.projection.apply(&batch, &self.partitions[tag])))
    }
}

impl RecordBatchReader for TableBatches {
    fn schema(&self) -> SchemaRef {
        self.projection.schema.clone()
    }
}
