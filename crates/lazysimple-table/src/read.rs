//! A table's rows as batches, with its partition keys as columns.

use std::cell::LazyCell;
use std::collections::VecDeque;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};
use foldhash::HashMap;
use lazysimple::driver::{DEFAULT_RUN_BYTES, Run};
use lazysimple::{Batches, Losses};

use crate::error::{Error, Result};
use crate::projection::Projection;
use crate::split::{Part, Split};
use crate::table::{Format, Table};

type Stream<T> = Box<dyn Iterator<Item = T> + Send>;

enum Rows {
    Text(Box<Batches<Stream<Run>>>),
    /// Each batch with the index of its split.
    Other(Stream<Result<(RecordBatch, usize)>>),
}

/// Splits that follow each other and have one layout, each with its partition's values.
pub(crate) struct Stretch {
    pub layout: usize,
    pub splits: Vec<(Split, Vec<ArrayRef>)>,
}

/// A stretch that is being read.
struct Reading {
    rows: Rows,
    projection: Projection,
    partitions: Vec<Vec<ArrayRef>>,
}

/// A table's batches, in order. Nothing follows an error.
pub struct TableBatches {
    table: Table,
    columns: Option<Vec<usize>>,
    threads: Option<usize>,
    rows_left: usize,
    current: Reading,
    later: VecDeque<Stretch>,
    earlier_losses: Losses,
    earlier_bytes: u64,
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
        let (mut later, rows_left) = (self.stretches(splits)?, limit.unwrap_or(usize::MAX));
        let first = later.pop_front().unwrap_or(Stretch { layout: 0, splits: Vec::new() });
        Ok(TableBatches {
            current: self.start(first, columns, rows_left, threads)?,
            table: self.clone(),
            columns: columns.map(<[_]>::to_vec),
            threads,
            rows_left,
            later,
            earlier_losses: Losses::default(),
            earlier_bytes: 0,
        })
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
                    Error::Usage(format!("there is no column {name:?} among {first:?}{more}"))
                },
            )
        };
        names.into_iter().map(|name| position(name.as_ref())).collect()
    }

    pub(crate) fn stretches(&self, splits: Vec<Split>) -> Result<VecDeque<Stretch>> {
        let mut stretches = VecDeque::<Stretch>::new();
        for split in splits {
            let partition = self.partition_values(&split)?;
            let layout = self.layout_of(&partition);
            match stretches.back_mut().filter(|last| last.layout == layout) {
                Some(last) => last.splits.push((split, partition)),
                None => stretches.push_back(Stretch { layout, splits: vec![(split, partition)] }),
            }
        }
        Ok(stretches)
    }

    fn start(
        &self,
        stretch: Stretch,
        columns: Option<&[usize]>,
        limit: usize,
        threads: Option<usize>,
    ) -> Result<Reading> {
        let (projection, table) = (Projection::new(self, columns, stretch.layout)?, self.clone());
        let (splits, partitions): (Vec<_>, _) = stretch.splits.into_iter().unzip();
        let splits = splits.into_iter().enumerate();
        let rows = if self.0.format == Format::Text {
            let decoder = projection.decoder(self)?.with_batch_size(limit.min(1 << 16));
            // Each batch costs its taker a call for every column, so wide ones need more rows.
            let run_bytes = (projection.from_files.len() << 12).clamp(DEFAULT_RUN_BYTES, 8 << 20);
            let runs = splits.flat_map(move |(tag, split)| {
                table.runs(split, run_bytes as u64, threads).map(move |run| run.with_tag(tag))
            });
            Rows::Text(Box::new(Batches::new(Box::new(runs), decoder, threads, Some(limit))))
        } else {
            let (stored, columns) =
                (projection.layout.stored.clone(), projection.from_files.clone());
            let parts = splits
                .flat_map(|(tag, split)| split.parts.into_iter().map(move |part| (tag, part)));
            Rows::Other(Box::new(parts.flat_map(move |(tag, part)| {
                let columns = columns.clone();
                (table.read_other(&part, stored.clone(), threads))
                    .unwrap_or_else(|error| Box::new(std::iter::once(Err(error))))
                    .map(move |batch| Ok((batch?.project(&columns)?, tag)))
            })))
        };
        Ok(Reading { rows, projection, partitions })
    }

    /// The batches of a part that is not text.
    fn read_other(
        &self,
        part: &Part,
        stored: SchemaRef,
        threads: Option<usize>,
    ) -> Result<Stream<Result<RecordBatch>>> {
        let table = &*self.0;
        if table.format != Format::Records {
            return Ok(Box::new(crate::columnar::read(
                &table.root,
                part,
                table.format,
                table.unit,
                stored,
            )?));
        }
        let name = table.root.join(&part.path);
        let opened = part.opener(&table.root)().map_err(|error| Error::io(&name, error))?;
        let source = part.codec.decompress(opened.into_reader(), threads);
        let batches = table.plugins.records()?.read(Box::new(source));
        Ok(Box::new(
            batches
                .map(move |batch| batch.map_err(|error| Error::Layout(format!("{name}, {error}")))),
        ))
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
        if let Rows::Text(batches) = &mut self.current.rows {
            losses.merge(batches.take_losses());
        }
        losses
    }

    /// The bytes of text behind the batches given so far.
    pub fn bytes_read(&self) -> u64 {
        match &self.current.rows {
            Rows::Text(batches) => self.earlier_bytes + batches.bytes_read(),
            Rows::Other(_) => 0,
        }
    }

    fn read_batch(&mut self, wanted: usize) -> Result<Option<RecordBatch>> {
        loop {
            self.table.0.plugins.interrupt.check()?;
            let Reading { rows, projection, partitions } = &mut self.current;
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
                return projection.apply(&batch, &partitions[tag]).map(Some);
            }
            let Some(stretch) = self.later.pop_front() else { return Ok(None) };
            (self.earlier_losses, self.earlier_bytes) = (self.take_losses(), self.bytes_read());
            self.current =
                self.table.start(stretch, self.columns.as_deref(), wanted, self.threads)?;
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
