//! Writes some of a table's splits as one file.

use std::io::{BufWriter, Write};

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_ipc::writer::{FileWriter, StreamWriter};
use arrow_schema::ArrowError;
use lazysimple::{Codec, LazySimpleWriter};
use parquet::arrow::ArrowWriter;

use super::Conversion;
use crate::compression::Compression;
use crate::error::{Error, Result};
use crate::parquet::{self as to_parquet, FromText};
use crate::read::TableBatches;
use crate::split::Split;
use crate::store::Location;
use crate::summary::{Counted, Meter, Summary};
use crate::table::Format;

pub(super) struct Job<'a> {
    pub splits: Vec<Split>,
    pub columns: Option<&'a [usize]>,
    /// The output's name, whose ending may say how to write it.
    pub name: Option<&'a str>,
    pub threads: Option<usize>,
}

impl Conversion {
    /// The codec of text.
    pub(super) fn codec(&self) -> Option<Codec> {
        self.compression.map(Compression::codec)
    }

    /// Writes `dest` and its rejects. The rejects, and whatever `before_commit` writes, are in
    /// place before `dest` is.
    pub(super) fn write_file(
        &self,
        job: Job,
        dest: &Location,
        rejects: Option<&Location>,
        overwrite: bool,
        before_commit: impl FnOnce(&Summary) -> Result<()>,
    ) -> Result<Summary> {
        dest.write(overwrite, |sink| {
            let summary = match rejects {
                Some(rejects) => rejects.write(overwrite, |rejects| {
                    self.write(job, sink, Some(rejects), None).map_err(|error| error.writing(dest))
                })?,
                None => self.write(job, sink, None, None)?,
            };
            before_commit(&summary).map(|()| summary)
        })
    }

    pub(super) fn write(
        &self,
        job: Job,
        sink: &mut (dyn Write + Send),
        rejects: Option<&mut (dyn Write + Send)>,
        limit: Option<usize>,
    ) -> Result<Summary> {
        let (mut sink, mut meter) = (
            Counted(sink, 0),
            Meter { summary: Summary::default(), rejects: rejects.map(|rejects| rejects as _) },
        );
        let is_from_text = self.table.format() == Format::Text;
        let properties = || to_parquet::properties(self.compression.unwrap_or(Compression::Snappy));
        if self.format == Format::Parquet {
            to_parquet::check_types(&self.table.schema())?;
        }
        if is_from_text && self.format == Format::Parquet && limit.is_none() {
            FromText {
                table: &self.table,
                columns: job.columns,
                properties: properties()?,
                threads: job.threads,
                progress: self.progress.clone(),
            }
            .write(job.splits, &mut sink, &mut meter)?;
            return Ok(Summary { bytes_written: sink.1, files: 1, ..meter.summary });
        }

        let stored = job.splits.iter().map(|split| split.weight(Format::Arrow)).sum();
        let mut batches = self.table.read_splits(job.splits, job.columns, limit, job.threads)?;
        let schema = batches.schema();
        match self.format {
            Format::Text => {
                let codec = Compression::for_file(self.compression, job.name)?;
                let writer = LazySimpleWriter::new(&mut sink, schema)
                    .with_options(self.table.options().clone())
                    .with_codec(codec);
                let mut writer =
                    job.threads.into_iter().fold(writer, LazySimpleWriter::with_threads);
                self.copy(&mut batches, &mut meter, |batch| Ok(writer.write(batch)?))?;
                meter.record(0, 0, writer.close()?)?;
            }
            Format::Parquet => {
                let mut writer = ArrowWriter::try_new(&mut sink, schema, Some(properties()?))?;
                self.copy(&mut batches, &mut meter, |batch| Ok(writer.write(batch)?))?;
                writer.close()?;
            }
            Format::Arrow | Format::Records
                if Compression::for_file(self.compression, job.name).ok() != Some(Codec::None) =>
            {
                let refusal = "Arrow IPC and Thrift records are written without compression";
                return Err(Error::Usage(refusal.to_owned()));
            }
            Format::Records => {
                let (records, mut rows, mut bytes) =
                    (self.table.0.plugins.records()?, 0, Vec::new());
                if schema.fields().len() > self.table.0.file_schema.fields().len() {
                    let refusal = "the records have no fields for the partition keys, so DEST must be a directory";
                    return Err(Error::Usage(refusal.to_owned()));
                }
                self.copy(&mut batches, &mut meter, |batch| {
                    bytes.clear();
                    records.write(batch, rows, &mut bytes)?;
                    rows += batch.num_rows() as u64;
                    Ok(sink.write_all(&bytes).map_err(ArrowError::from)?)
                })?;
            }
            Format::Arrow if job.name.is_none_or(|name| name.ends_with(".arrows")) => {
                let mut writer = StreamWriter::try_new(BufWriter::new(&mut sink), &schema)?;
                self.copy(&mut batches, &mut meter, |batch| Ok(writer.write(batch)?))?;
                writer.finish()?;
            }
            Format::Arrow => {
                let mut writer = FileWriter::try_new(BufWriter::new(&mut sink), &schema)?;
                self.copy(&mut batches, &mut meter, |batch| Ok(writer.write(batch)?))?;
                writer.finish()?;
            }
        }
        let bytes_read = if is_from_text { meter.summary.bytes_read } else { stored };
        Ok(Summary { bytes_read, bytes_written: sink.1, files: 1, ..meter.summary })
    }

    fn copy(
        &self,
        batches: &mut TableBatches,
        meter: &mut Meter,
        mut write: impl FnMut(&RecordBatch) -> Result<()>,
    ) -> Result<()> {
        while let Some(batch) = batches.next().transpose()? {
            write(&batch)?;
            let bytes = batches.bytes_read() - meter.summary.bytes_read;
            (self.progress)(bytes);
            meter.record(batch.num_rows() as u64, bytes, batches.take_losses())?;
        }
        meter.record(0, 0, batches.take_losses())
    }
}
