//! Writes Parquet. Each worker decodes and encodes a whole row group, a batch at a time, so that
//! batches are encoded while they are in its cache.

use std::io::Write;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use lazysimple::Losses;
use lazysimple::driver::{Decoder, Pipeline, Run, RunReader};
use lazysimple_parquet::{EncodedRowGroup, Encoder, FileWriter, RowGroup};

use super::{Conversion, row_groups};
use crate::error::Result;
use crate::format::Format;
use crate::manifest::BoundsRecord;
use crate::open::Table;
use crate::scan::{Projection, Split};
use crate::write::{Meter, Progress};

const BATCH_ROWS: usize = 8192;
/// A batch has this much text for each of Parquet's columns: enough to repay the calls for the
/// column, and little enough to stay in the cache.
const BATCH_BYTES_PER_COLUMN: usize = 32 << 10;

/// Writes a table's splits as Parquet files. Clones share it.
#[derive(Clone)]
pub(super) struct ToParquet(Arc<Shared>);

struct Shared {
    table: Table,
    encoder: Encoder,
    /// For each of the table's storages that is text.
    readers: Vec<Option<TextReader>>,
    progress: Progress,
}

struct TextReader {
    projection: Projection,
    /// Workers fork it.
    decoder: std::sync::Mutex<Decoder>,
}

/// The text of one row group.
struct GroupText {
    chunks: Run,
    storage: usize,
    /// Those of its partition.
    values: Vec<ArrayRef>,
    /// About how many bytes it has.
    expected_bytes: u64,
}

/// What a worker made of a [`GroupText`].
struct Encoded {
    /// `None` if it had no rows.
    group: Option<EncodedRowGroup>,
    bytes_read: u64,
    losses: Losses,
    notices: Vec<String>,
}

impl ToParquet {
    /// `columns` are positions in the table's schema.
    pub fn new(conversion: &Conversion, columns: &[usize]) -> Result<Self> {
        let table = conversion.table.clone();
        let schema = Arc::new(table.schema().project(columns)?);
        let encoder =
            Encoder::new(schema, conversion.compression().for_parquet()?, conversion.forms())?;
        let mut readers = Vec::new();
        for storage in table.storages() {
            if storage.format != Format::Text {
                readers.push(None);
                continue;
            }
            let projection = Projection::new(&table, Some(columns), storage)?;
            let decoder = (projection.decoder()?)
                .with_batch_size(BATCH_ROWS)
                .with_batch_bytes(BATCH_BYTES_PER_COLUMN * encoder.leaf_count());
            readers.push(Some(TextReader { projection, decoder: decoder.into() }));
        }
        Ok(Self(Arc::new(Shared {
            table,
            encoder,
            readers,
            progress: conversion.progress.clone(),
        })))
    }

    /// Writes splits of text as one file.
    pub fn write_text(
        &self,
        splits: Vec<Split>,
        threads: Option<usize>,
        sink: impl Write + Send,
        meter: &mut Meter,
    ) -> Result<()> {
        let table = &self.0.table;
        let group_bytes =
            row_groups::text_bytes(table, &splits, self.0.encoder.leaf_count(), threads);
        let mut texts = Vec::new();
        for split in splits {
            let storage = split.partition.storage;
            let values = self.0.reader(storage).projection.values_of(table, &split.partition)?;
            let expected_bytes = table.size_of(&split).min(group_bytes);
            let text =
                move |chunks| GroupText { chunks, storage, values: values.clone(), expected_bytes };
            texts.push(table.runs(split, group_bytes, threads)?.map(text));
        }
        let mut texts = texts.into_iter().flatten();

        let mut file = self.0.encoder.start_file(sink)?;
        let shared = self.0.clone();
        let mut pipeline = Pipeline::new(threads, move |text| shared.encode(text));
        while let Some(Encoded { group, bytes_read, losses, notices }) =
            pipeline.next_from(&mut texts).transpose()?
        {
            let rows = group.map(|group| file.append(group)).transpose()?;
            meter.record(rows.unwrap_or(0), bytes_read, losses)?;
            meter.summary.add_notices(notices);
        }
        meter.bounds = finish(file)?;
        Ok(())
    }

    /// Writes batches as one file, on this thread.
    pub fn write_batches(
        &self,
        batches: impl Iterator<Item = Result<RecordBatch>>,
        sink: impl Write + Send,
    ) -> Result<Vec<BoundsRecord>> {
        let encoder = &self.0.encoder;
        let mut file = encoder.start_file(sink)?;
        let most_bytes = row_groups::most_bytes(encoder.leaf_count());
        let mut batches = batches.peekable();
        while let Some(first) = batches.next().transpose()? {
            let mut bytes = size_in_memory(&first);
            let mut group =
                encoder.start_row_group(first.num_rows() as u64 * most_bytes.div_ceil(bytes))?;
            group.write(&first)?;
            while let Some(batch) = batches.next_if(|_| bytes < most_bytes).transpose()? {
                bytes += size_in_memory(&batch);
                group.write(&batch)?;
            }
            file.append(group.finish()?)?;
        }
        finish(file)
    }
}

impl Shared {
    fn reader(&self, storage: usize) -> &TextReader {
        self.readers[storage].as_ref().expect("only text comes here")
    }

    fn encode(&self, text: GroupText) -> Result<Encoded> {
        let TextReader { projection, decoder } = self.reader(text.storage);
        let decoder = decoder.lock().expect("forking does not panic").fork();
        let mut reader = RunReader::new(decoder, text.chunks);
        let mut group = None;
        let mut reported = 0;
        let mut notices = Vec::new();
        while let Some(batch) = reader.next().transpose()? {
            let batch = projection.apply(&batch, &text.values)?;
            let read = reader.bytes_read();
            let group = match &mut group {
                Some(group) => group,
                None => {
                    let growth = (text.expected_bytes as f64 / read as f64).max(1.0);
                    notices = self.table.notices_of(&batch);
                    group.insert(
                        self.encoder.start_row_group((batch.num_rows() as f64 * growth) as u64)?,
                    )
                }
            };
            group.write(&batch)?;
            (self.progress)(read - reported);
            reported = read;
        }
        let group = group.map(RowGroup::finish).transpose()?;
        Ok(Encoded {
            group,
            bytes_read: reader.bytes_read(),
            losses: reader.take_losses(),
            notices,
        })
    }
}

fn finish(file: FileWriter<impl Write + Send>) -> Result<Vec<BoundsRecord>> {
    Ok(file.finish()?.bounds.into_iter().map(Into::into).collect())
}

fn size_in_memory(batch: &RecordBatch) -> u64 {
    let size = |column: &ArrayRef| column.to_data().get_slice_memory_size().unwrap_or(0) as u64;
    batch.columns().iter().map(size).sum::<u64>().max(1)
}
