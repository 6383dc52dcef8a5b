//! A table's rows as batches, with its partition keys as columns.

use std::cell::LazyCell;
use std::collections::VecDeque;
use std::iter;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};
use foldhash::HashMap;
use lazysimple::driver::{DEFAULT_RUN_BYTES, Run};
use lazysimple::{Batches, Losses};

use super::projection::Projection;
use super::split::Split;
use crate::error::{Error, Result};
use crate::format::columnar::ColumnarFile;
use crate::format::fit::Wanted;
use crate::format::{Format, TableFile};
use crate::open::Table;
use crate::partition::Partition;

type Stream<T> = Box<dyn Iterator<Item = T> + Send>;

enum Rows {
    /// Each batch's tag is the index of its split.
    Text(Box<Batches<Stream<Run>>>),
    /// Each batch with the index of its split.
    Other(Stream<Result<(RecordBatch, usize)>>),
}

/// Splits that follow each other and have one storage, as they are being read.
struct Reading {
    rows: Rows,
    projection: Projection,
    /// The values of each split's partition.
    values: Vec<Vec<ArrayRef>>,
}

/// A table's batches, in order. Nothing follows an error.
pub struct TableBatches {
    table: Table,
    columns: Option<Vec<usize>>,
    threads: Option<usize>,
    rows_left: usize,
    current: Reading,
    later: VecDeque<Split>,
    earlier_losses: Losses,
    earlier_bytes: u64,
}

impl Table {
    /// The whole table. `columns` are positions in [`Self::schema`].
    pub fn read(&self, columns: Option<&[usize]>, limit: Option<usize>) -> Result<TableBatches> {
        let batches = self.read_splits(self.splits(u64::MAX), columns, limit, None)?;
        Ok(TableBatches { earlier_losses: self.listing_losses().clone(), ..batches })
    }

    /// As [`Self::read`], for some of [`Self::splits`] and on this many threads.
    pub fn read_splits(
        &self,
        splits: Vec<Split>,
        columns: Option<&[usize]>,
        limit: Option<usize>,
        threads: Option<usize>,
    ) -> Result<TableBatches> {
        splits.iter().try_for_each(|split| self.check_is_own(&split.partition))?;
        let mut later = VecDeque::from(splits);
        let rows_left = limit.unwrap_or(usize::MAX);
        Ok(TableBatches {
            current: self.start_reading(&mut later, columns, rows_left, threads)?,
            table: self.clone(),
            columns: columns.map(<[_]>::to_vec),
            threads,
            rows_left,
            later,
            earlier_losses: Losses::default(),
            earlier_bytes: 0,
        })
    }

    /// Whether it has any row.
    pub(crate) fn has_rows(&self) -> Result<bool> {
        Ok(self.read(Some(&[]), Some(1))?.next().transpose()?.is_some())
    }

    /// The positions in [`Self::schema`] of these columns. Case counts only to tell two apart.
    pub fn positions(
        &self,
        names: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Vec<usize>> {
        let schema = self.schema();
        let all = || schema.fields().iter().map(|field| field.name()).enumerate();
        let exact: HashMap<_, _> =
            all().rev().map(|(index, name)| (name.as_str(), index)).collect();
        let lowered: LazyCell<HashMap<_, _>, _> = LazyCell::new(|| {
            all().rev().map(|(index, name)| (name.to_lowercase(), index)).collect()
        });
        let position = |name: &str| {
            exact.get(name).or_else(|| lowered.get(&name.to_lowercase())).copied().ok_or_else(
                || {
                    let first: Vec<_> = all().take(50).map(|(_, name)| name).collect();
                    let more = if first.len() < all().len() { " and more" } else { "" };
                    Error::usage(format!("there is no column {name:?} among {first:?}{more}"))
                },
            )
        };
        names.into_iter().map(|name| position(name.as_ref())).collect()
    }

    /// Takes the first of `waiting`, and those after it that have the same storage.
    fn start_reading(
        &self,
        waiting: &mut VecDeque<Split>,
        columns: Option<&[usize]>,
        limit: usize,
        threads: Option<usize>,
    ) -> Result<Reading> {
        let storage = waiting.front().map_or(0, |split| split.partition.storage);
        let count = waiting.iter().take_while(|split| split.partition.storage == storage).count();
        let splits: Vec<_> = waiting.drain(..count).collect();
        let projection = Projection::new(self, columns, &self.storages()[storage])?;
        let values = splits.iter().map(|split| projection.values_of(self, &split.partition));
        let values = values.collect::<Result<_>>()?;
        let rows = match projection.storage.format {
            Format::Text => self.read_text(splits, &projection, limit, threads)?,
            _ => self.read_other(splits, projection.from_files.clone(), threads),
        };
        Ok(Reading { rows, projection, values })
    }

    fn read_text(
        &self,
        splits: Vec<Split>,
        projection: &Projection,
        limit: usize,
        threads: Option<usize>,
    ) -> Result<Rows> {
        let decoder = projection.decoder()?.with_batch_size(limit.min(1 << 16));
        // Each batch costs its taker a call for every column, so wide ones need more rows.
        let run_bytes = (projection.from_files.len() << 12).clamp(DEFAULT_RUN_BYTES, 8 << 20);
        let mut all = Vec::new();
        for (tag, split) in splits.into_iter().enumerate() {
            all.push(
                self.runs(split, run_bytes as u64, threads)?.map(move |run| run.with_tag(tag)),
            );
        }
        let runs: Stream<Run> = Box::new(all.into_iter().flatten());
        Ok(Rows::Text(Box::new(Batches::new(runs, decoder, threads, Some(limit)))))
    }

    fn read_other(&self, splits: Vec<Split>, columns: Vec<usize>, threads: Option<usize>) -> Rows {
        let table = self.clone();
        let batches = splits.into_iter().enumerate().flat_map(move |(tag, split)| {
            let table = table.clone();
            let batches = split.files.into_iter().flat_map(move |file| {
                let batches = table.read_file(&split.partition, &file, threads);
                batches.unwrap_or_else(|error| Box::new(iter::once(Err(error))))
            });
            batches.zip(iter::repeat(tag))
        });
        Rows::Other(Box::new(batches.map(move |(batch, tag)| Ok((batch?.project(&columns)?, tag)))))
    }

    /// The batches of a file that is not text.
    fn read_file(
        &self,
        partition: &Partition,
        file: &TableFile,
        threads: Option<usize>,
    ) -> Result<Stream<Result<RecordBatch>>> {
        let directory = partition.location.resolve(self.root())?;
        let storage = self.storage(partition);
        if storage.format.is_columnar() {
            return ColumnarFile::open(&directory, file, storage.format, self.unit())?.read(
                Wanted {
                    columns: storage.columns.clone(),
                    may_lack_last_columns: self.is_own_output(),
                    keys: self.partition_keys().clone(),
                    values: self.values_of(partition)?,
                },
            );
        }
        let name = directory.join(&file.path);
        let opened = file.opener(&directory)().map_err(|error| Error::io(&name, error))?;
        let source = file.codec.decompress(opened.into_reader(), threads);
        let in_file = move |error| Error::layout(format!("{name}, {error}"));
        let batches = self.records()?.read(Box::new(source));
        Ok(Box::new(batches.map(move |batch| batch.map_err(&in_file))))
    }
}

impl TableBatches {
    /// What the batches given since the last call have lost.
    pub fn take_losses(&mut self) -> Losses {
        let mut losses = std::mem::take(&mut self.earlier_losses);
        if let Rows::Text(batches) = &mut self.current.rows {
            losses.merge(batches.take_losses());
        }
        losses
    }

    /// The bytes of text behind the batches given so far.
    pub fn bytes_read(&self) -> u64 {
        match &self.current.rows {
            Rows::Text(batches) => self.earlier_bytes + batches.bytes_read(),
            Rows::Other(_) => self.earlier_bytes,
        }
    }

    fn read_batch(&mut self, wanted: usize) -> Result<Option<RecordBatch>> {
        loop {
            self.table.interrupt().check()?;
            let Reading { rows, projection, values } = &mut self.current;
            let next = match rows {
                Rows::Text(batches) => {
                    batches.next().transpose()?.map(|batch| (batch, batches.tag()))
                }
                Rows::Other(batches) => batches.next().transpose()?,
            };
            if let Some((mut batch, tag)) = next {
                if batch.num_rows() > wanted {
                    batch = batch.slice(0, wanted);
                }
                return projection.apply(&batch, &values[tag]).map(Some);
            }
            if self.later.is_empty() {
                return Ok(None);
            }
            self.earlier_losses = self.take_losses();
            self.earlier_bytes = self.bytes_read();
            let columns = self.columns.as_deref();
            self.current =
                self.table.start_reading(&mut self.later, columns, wanted, self.threads)?;
        }
    }
}

impl Iterator for TableBatches {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        let wanted = Some(std::mem::take(&mut self.rows_left)).filter(|&rows| rows > 0)?;
        let batch = self.read_batch(wanted).transpose()?.map_err(ArrowError::from);
        Some(batch.inspect(|batch| self.rows_left = wanted - batch.num_rows()))
    }
}

impl RecordBatchReader for TableBatches {
    fn schema(&self) -> SchemaRef {
        self.current.projection.schema.clone()
    }
}
