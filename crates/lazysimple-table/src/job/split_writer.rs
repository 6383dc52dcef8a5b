//! Writes some of a table's splits as one file, in any format.

use std::io::{self, BufWriter, Write};

use arrow_array::{RecordBatch, RecordBatchReader, RecordBatchWriter};
use arrow_ipc::writer::{FileWriter, StreamWriter};
use arrow_schema::ArrowError;
use lazysimple::{Codec, LazySimpleWriter};

use super::Conversion;
use super::outputs::OutputPartition;
use super::to_parquet::ToParquet;
use crate::error::{Error, Result};
use crate::format::{Compression, Format};
use crate::partition::ListedPartition;
use crate::scan::{Split, TableBatches};
use crate::write::{Counted, Meter, Summary};

/// How many rows are converted to see how large the output will be.
const SAMPLE_ROWS: usize = 20_000;
/// The least and the most text that is taken to make a byte of output.
const TEXT_PER_BYTE: (f64, f64) = (0.25, 50.0);

/// What all files of a conversion share.
pub(super) struct SplitWriter {
    conversion: Conversion,
    /// Positions in the table's schema.
    columns: Vec<usize>,
    parquet: Option<ToParquet>,
}

/// How one file is written.
#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    /// Its ending may say how to write it.
    pub name: Option<&'a str>,
    pub threads: Option<usize>,
    /// How many rows it gets at most.
    pub limit: Option<usize>,
}

impl SplitWriter {
    /// Writes the partition keys too, as the last columns.
    pub fn of_all_columns(conversion: &Conversion) -> Result<Self> {
        if conversion.format == Format::Records && !conversion.table.partition_keys().is_empty() {
            return Err(Error::usage(
                "the records have no fields for the partition keys, so DEST must be a directory",
            ));
        }
        Self::new(conversion, conversion.table.schema().fields().len())
    }

    /// Writes the columns that the files of a partition hold.
    pub fn of_stored_columns(conversion: &Conversion) -> Result<Self> {
        Self::new(conversion, conversion.table.file_schema().fields().len())
    }

    fn new(conversion: &Conversion, columns: usize) -> Result<Self> {
        let columns: Vec<_> = (0..columns).collect();
        conversion.check_engine()?;
        let mut parquet = None;
        match conversion.format {
            Format::Parquet => parquet = Some(ToParquet::new(conversion, &columns)?),
            Format::Arrow | Format::Records => check_not_compressed(conversion.compression, None)?,
            Format::Text => {}
        }
        Ok(Self { conversion: conversion.clone(), columns, parquet })
    }

    pub fn write(
        &self,
        splits: Vec<Split>,
        target: Target,
        sink: &mut (dyn Write + Send),
        meter: &mut Meter,
    ) -> Result<Summary> {
        let table = &self.conversion.table;
        let is_text = |split: &&Split| table.storage(&split.partition).format == Format::Text;
        let others = splits.iter().filter(|split| !is_text(split)).flat_map(|split| &split.files);
        let other_bytes: u64 = others.filter_map(|file| file.stored_bytes()).sum();
        let mut sink = Counted::new(sink);
        match &self.parquet {
            Some(parquet) if target.limit.is_none() && splits.iter().all(|it| is_text(&it)) => {
                parquet.write_text(splits, target.threads, &mut sink, meter)?;
            }
            _ => {
                let batches =
                    table.read_splits(splits, Some(&self.columns), target.limit, target.threads)?;
                self.write_batches(
                    Metered { batches, meter, conversion: &self.conversion },
                    target,
                    &mut sink,
                )?;
            }
        }
        let bytes_read = meter.summary.bytes_read + other_bytes;
        Ok(Summary {
            bytes_read,
            bytes_written: sink.bytes,
            files: 1,
            ..std::mem::take(&mut meter.summary)
        })
    }

    fn write_batches(
        &self,
        mut source: Metered,
        target: Target,
        sink: &mut (dyn Write + Send),
    ) -> Result<()> {
        if let Some(parquet) = &self.parquet {
            let batches = std::iter::from_fn(|| source.next().transpose());
            source.meter.bounds = parquet.write_batches(batches, sink)?;
            return Ok(());
        }
        if self.conversion.format == Format::Text {
            return self.write_text(source, target, sink);
        }
        check_not_compressed(self.conversion.compression, target.name)?;
        let schema = source.batches.schema();
        if self.conversion.format == Format::Records {
            self.write_records(source, sink)
        } else if target.name.is_none_or(|name| name.ends_with(".arrows")) {
            write_arrow(source, StreamWriter::try_new(BufWriter::new(sink), &schema)?)
        } else {
            write_arrow(source, FileWriter::try_new(BufWriter::new(sink), &schema)?)
        }
    }

    fn write_text(&self, mut source: Metered, target: Target, sink: impl Write) -> Result<()> {
        let mut writer = LazySimpleWriter::new(sink, source.batches.schema())
            .with_options(self.conversion.table.options().clone())
            .with_codec(Compression::for_file(self.conversion.compression, target.name)?);
        if let Some(threads) = target.threads {
            writer = writer.with_threads(threads);
        }
        while let Some(batch) = source.next()? {
            writer.write(&batch)?;
        }
        source.meter.record(0, 0, writer.close()?)
    }

    fn write_records(&self, mut source: Metered, mut sink: impl Write) -> Result<()> {
        let mut rows = 0;
        let mut bytes = Vec::new();
        while let Some(batch) = source.next()? {
            bytes.clear();
            self.conversion.table.records()?.write(&batch, rows, &mut bytes)?;
            rows += batch.num_rows() as u64;
            sink.write_all(&bytes).map_err(ArrowError::from)?;
        }
        Ok(())
    }
}

fn write_arrow(mut source: Metered, mut writer: impl RecordBatchWriter) -> Result<()> {
    while let Some(batch) = source.next()? {
        writer.write(&batch)?;
    }
    Ok(writer.close()?)
}

fn check_not_compressed(compression: Option<Compression>, name: Option<&str>) -> Result<()> {
    match Compression::for_file(compression, name) {
        Ok(Codec::None) => Ok(()),
        _ => Err(Error::usage("Arrow IPC and Thrift records are written without compression")),
    }
}

/// Batches that are counted as they are taken.
struct Metered<'a, 'b> {
    batches: TableBatches,
    meter: &'a mut Meter<'b>,
    conversion: &'a Conversion,
}

impl Metered<'_, '_> {
    fn next(&mut self) -> Result<Option<RecordBatch>> {
        let batch = self.batches.next().transpose()?;
        let rows = batch.as_ref().map_or(0, RecordBatch::num_rows);
        if let Some(first) = batch.as_ref().filter(|_| self.meter.summary.rows == 0) {
            self.meter.summary.add_notices(self.conversion.table.notices_of(first));
        }
        let bytes = self.batches.bytes_read() - self.meter.summary.bytes_read;
        (self.conversion.progress)(bytes);
        self.meter.record(rows as u64, bytes, self.batches.take_losses())?;
        Ok(batch)
    }
}

impl Conversion {
    /// How much text makes a file of the size asked for. Converting the first rows of the largest of
    /// these partitions shows that.
    pub(super) fn split_bytes<'a>(
        &self,
        partitions: impl Iterator<Item = &'a OutputPartition>,
    ) -> Result<u64> {
        let table = &self.table;
        let weight = |listed: &&ListedPartition| table.weight_of(&listed.partition, &listed.files);
        let sources = partitions.flat_map(|it| &it.sources).map(|&index| &table.listed()[index]);
        let least = self.file_bytes as f64 * TEXT_PER_BYTE.0;
        let Some(largest) = sources.max_by_key(weight).filter(|it| weight(it) as f64 > least)
        else {
            return Ok(u64::MAX);
        };
        let text_per_byte = if table.storage(&largest.partition).format == Format::Text {
            let name = self.file_name(0);
            let target = Target { name: Some(&name), threads: Some(1), limit: Some(SAMPLE_ROWS) };
            let writer = SplitWriter::of_stored_columns(&self.clone().with_progress(|_| {}))?;
            let splits = table.splits_of(largest, u64::MAX);
            let sample = writer.write(splits, target, &mut io::sink(), &mut Meter::new(None))?;
            sample.bytes_read as f64 / sample.bytes_written.max(1) as f64
        } else if self.format == Format::Parquet || self.compression() != Compression::None {
            4.0
        } else {
            1.0
        };
        let bytes = self.file_bytes as f64 * text_per_byte.clamp(TEXT_PER_BYTE.0, TEXT_PER_BYTE.1);
        Ok((bytes as u64).max(1))
    }
}
