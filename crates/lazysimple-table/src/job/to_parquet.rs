//! Writes Parquet. Each worker decodes and encodes a whole row group, a batch at a time, so that
//! batches are encoded while they are in its cache.

use std::io::Write;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use lazysimple::driver::{Decoder, Pipeline, Run, RunReader};
use lazysimple::{Codec, Losses};
use lazysimple_parquet::{EncodedRowGroup, Encoder, RowGroup};

use super::Conversion;
use crate::error::Result;
use crate::format::Format;
use crate::open::Table;
use crate::scan::{Projection, Split};
use crate::write::{Meter, Progress};

/// The most text that goes into a row group.
const GROUP_BYTES: u64 = 64 << 20;
/// Row groups from a pipe or a compressed file are smaller, since their text waits in memory.
const STREAM_GROUP_BYTES: u64 = 32 << 20;
/// A file is not cut smaller than this to occupy more threads.
const LEAST_GROUP_BYTES: u64 = 4 << 20;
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
}

impl ToParquet {
    /// `columns` are positions in the table's schema.
    pub fn new(conversion: &Conversion, columns: &[usize]) -> Result<Self> {
        let table = conversion.table.clone();
        let schema = Arc::new(table.schema().project(columns)?);
        let encoder = Encoder::new(schema, conversion.compression().for_parquet()?)?;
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
        let group_bytes = group_bytes(table, &splits, threads);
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
        while let Some(Encoded { group, bytes_read, losses }) =
            pipeline.next_from(&mut texts).transpose()?
        {
            let rows = group.map(|group| file.append(group)).transpose()?;
            meter.record(rows.unwrap_or(0), bytes_read, losses)?;
        }
        Ok(file.finish()?)
    }

    /// Writes batches as one file, on this thread.
    pub fn write_batches(
        &self,
        batches: impl Iterator<Item = Result<RecordBatch>>,
        sink: impl Write + Send,
    ) -> Result<()> {
        let encoder = &self.0.encoder;
        let mut file = encoder.start_file(sink)?;
        let mut batches = batches.peekable();
        while let Some(first) = batches.next().transpose()? {
            let mut bytes = size_in_memory(&first);
            let mut group =
                encoder.start_row_group(&first, (GROUP_BYTES as f64 / bytes as f64).max(1.0))?;
            group.write(&first)?;
            while let Some(batch) = batches.next_if(|_| bytes < GROUP_BYTES).transpose()? {
                bytes += size_in_memory(&batch);
                group.write(&batch)?;
            }
            file.append(group.finish()?)?;
        }
        Ok(file.finish()?)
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
        while let Some(batch) = reader.next().transpose()? {
            let batch = projection.apply(&batch, &text.values)?;
            let read = reader.bytes_read();
            let group = match &mut group {
                Some(group) => group,
                None => {
                    let growth = (text.expected_bytes as f64 / read as f64).max(1.0);
                    group.insert(self.encoder.start_row_group(&batch, growth)?)
                }
            };
            group.write(&batch)?;
            (self.progress)(read - reported);
            reported = read;
        }
        let group = group.map(RowGroup::finish).transpose()?;
        Ok(Encoded { group, bytes_read: reader.bytes_read(), losses: reader.take_losses() })
    }
}

fn size_in_memory(batch: &RecordBatch) -> u64 {
    let size = |column: &ArrayRef| column.to_data().get_slice_memory_size().unwrap_or(0) as u64;
    batch.columns().iter().map(size).sum::<u64>().max(1)
}

/// Equal groups, in a number that keeps every thread busy to the end.
fn group_bytes(table: &Table, splits: &[Split], threads: Option<usize>) -> u64 {
    let size = splits.iter().fold(0u64, |sum, split| sum.saturating_add(table.size_of(split)));
    if size <= LEAST_GROUP_BYTES {
        return LEAST_GROUP_BYTES + 1;
    }
    let size = size.min(1 << 60);
    let mut files = splits.iter().flat_map(|split| &split.files);
    let is_streamed = files.any(|file| file.size.is_none() || file.codec != Codec::None);
    let groups = size.div_ceil(if is_streamed { STREAM_GROUP_BYTES } else { GROUP_BYTES });
    let threads = threads.unwrap_or_else(rayon::current_num_threads).max(1);
    size.div_ceil(groups.next_multiple_of(threads as u64)).max(LEAST_GROUP_BYTES)
}
