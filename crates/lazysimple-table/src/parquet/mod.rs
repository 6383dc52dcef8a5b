//! Text to Parquet. Each worker decodes and encodes a whole row group, a batch at a time, so that
//! batches are encoded while they are in its cache.

mod choice;
mod row_group;

use std::io::{Read, Write};
use std::path::Path;
use std::sync::Arc;

use arrow_schema::SchemaRef;
use lazysimple::driver::{Decoder, Input, Pipeline, RunReader};
use lazysimple::{Losses, Options};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use crate::error::Result;
use row_group::{RowGroup, RowGroupEncoder};

/// The most text that goes into a row group.
const GROUP_BYTES: u64 = 64 << 20;
/// A stream's row groups are smaller, since their text waits in memory.
const STREAM_GROUP_BYTES: u64 = 32 << 20;
/// A file is not cut smaller than this to occupy more threads.
const LEAST_GROUP_BYTES: u64 = 4 << 20;
const BATCH_ROWS: usize = 8192;
/// A batch has this much text for each of Parquet's columns: enough to repay the calls for the
/// column, and little enough to stay in the cache.
const BATCH_BYTES_PER_COLUMN: usize = 32 << 10;
const PAGE_BYTES: usize = 256 << 10;

/// How Parquet's pages are compressed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[allow(missing_docs, reason = "the variants are the codecs' names")]
pub enum Codec {
    None,
    #[default]
    Snappy,
    Gzip,
    Zstd,
    Lz4,
}

/// What a conversion did.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Summary {
    /// The rows written.
    pub rows: u64,
    /// The bytes of text that they came from.
    pub bytes_read: u64,
    /// The size of the output.
    pub bytes_written: u64,
    /// The losses that the options allowed.
    pub losses: Losses,
}

type Progress = Arc<dyn Fn(u64) + Send + Sync>;

/// Converts one input to one Parquet file, in parallel and with the rows in order.
#[derive(Clone)]
pub struct ToParquet {
    schema: SchemaRef,
    options: Options,
    codec: Codec,
    threads: Option<usize>,
    overwrite: bool,
    progress: Progress,
}

impl ToParquet {
    /// A conversion of text with this schema.
    pub fn new(schema: SchemaRef) -> Self {
        Self {
            schema,
            options: Options::new(),
            codec: Codec::default(),
            threads: None,
            overwrite: false,
            progress: Arc::new(|_| {}),
        }
    }

    /// Sets the text's format and the policy on losses.
    pub fn with_options(mut self, options: Options) -> Self {
        self.options = options;
        self
    }

    /// Sets the codec. The default is Snappy.
    pub fn with_codec(mut self, codec: Codec) -> Self {
        self.codec = codec;
        self
    }

    /// Sets how many threads work, the caller's included. The default is the size of rayon's pool.
    pub fn with_threads(mut self, threads: usize) -> Self {
        self.threads = Some(threads);
        self
    }

    /// Lets [`Self::convert`] replace a file.
    pub fn with_overwrite(mut self, overwrite: bool) -> Self {
        self.overwrite = overwrite;
        self
    }

    /// Has the workers call `progress` with each further count of text bytes that is done.
    pub fn with_progress(mut self, progress: impl Fn(u64) + Send + Sync + 'static) -> Self {
        self.progress = Arc::new(progress);
        self
    }

    /// Writes the file at `path`, which appears whole or not at all.
    pub fn convert(&self, input: Input<impl Read>, path: impl AsRef<Path>) -> Result<Summary> {
        crate::output::write_file(path.as_ref(), self.overwrite, |file| self.write(input, file))
    }

    /// Writes the file to `sink`.
    pub fn write(&self, input: Input<impl Read>, sink: impl Write + Send) -> Result<Summary> {
        let decoder = Decoder::new(self.schema.clone(), self.options.clone(), None)?;
        let properties = self.properties();
        let (mut file, _) =
            ArrowWriter::try_new(sink, self.schema.clone(), Some(properties.clone()))?
                .into_serialized_writer()?;
        let encoder = RowGroupEncoder::new(file.schema_descr(), properties);
        let decoder = decoder
            .with_batch_size(BATCH_ROWS)
            .with_batch_bytes(BATCH_BYTES_PER_COLUMN * file.schema_descr().num_columns());
        let group_bytes = self.group_bytes(input.size());
        let runs = input.runs(&self.options, group_bytes as usize);

        let progress = self.progress.clone();
        let mut jobs = runs.map(|run| RunReader::new(decoder.fork(), run));
        let mut pipeline = Pipeline::new(self.threads, move |mut reader: RunReader| -> Result<_> {
            let (mut group, mut reported) = (None, 0);
            while let Some(batch) = reader.next().transpose()? {
                let read = reader.bytes_read();
                let group = match &mut group {
                    Some(group) => group,
                    None => group.insert(
                        encoder.start(&batch, (group_bytes as f64 / read as f64).max(1.0))?,
                    ),
                };
                group.write(&batch)?;
                progress(read - std::mem::replace(&mut reported, read));
            }
            Ok((
                group.map(RowGroup::finish).transpose()?,
                reader.bytes_read(),
                reader.into_losses(),
            ))
        });
        let mut summary = Summary::default();
        while let Some((chunks, bytes, losses)) = pipeline.next_from(&mut jobs).transpose()? {
            if let Some(chunks) = chunks {
                let mut group = file.next_row_group()?;
                chunks.into_iter().try_for_each(|chunk| chunk.append_to_row_group(&mut group))?;
                summary.rows += group.close()?.num_rows() as u64;
            }
            summary.bytes_read += bytes;
            summary.losses.merge(losses);
        }
        file.finish()?;
        summary.bytes_written = file.bytes_written() as u64;
        Ok(summary)
    }

    fn properties(&self) -> WriterProperties {
        let compression = match self.codec {
            Codec::None => Compression::UNCOMPRESSED,
            Codec::Snappy => Compression::SNAPPY,
            Codec::Gzip => Compression::GZIP(Default::default()),
            Codec::Zstd => Compression::ZSTD(Default::default()),
            Codec::Lz4 => Compression::LZ4_RAW,
        };
        WriterProperties::builder()
            .set_compression(compression)
            .set_coerce_types(true)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_write_batch_size(BATCH_ROWS)
            .set_data_page_size_limit(PAGE_BYTES)
            .build()
    }

    /// Equal groups, in a number that keeps every thread busy to the end.
    fn group_bytes(&self, size: Option<u64>) -> u64 {
        match size {
            None => STREAM_GROUP_BYTES,
            Some(size @ ..=LEAST_GROUP_BYTES) => size + 1,
            Some(size) => {
                let threads = self.threads.unwrap_or_else(rayon::current_num_threads).max(1) as u64;
                size.div_ceil(size.div_ceil(GROUP_BYTES).next_multiple_of(threads))
                    .max(LEAST_GROUP_BYTES)
            }
        }
    }
}
