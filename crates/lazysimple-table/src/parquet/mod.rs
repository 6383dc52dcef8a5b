//! Writes Parquet. Each worker decodes and encodes a whole row group, a batch at a time, so that
//! batches are encoded while they are in its cache.

mod choice;
mod row_group;

use std::io::Write;

use arrow_array::ArrayRef;
use arrow_schema::{DataType, Schema, TimeUnit};
use lazysimple::driver::{Pipeline, RunReader};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use crate::compression::Compression;
use crate::error::{Error, Result};
use crate::projection::Projection;
use crate::read::Stretch;
use crate::split::Split;
use crate::summary::{Meter, Progress};
use crate::table::{Format, Table};
use row_group::{RowGroup, RowGroupEncoder};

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
const PAGE_BYTES: usize = 256 << 10;

pub(crate) fn properties(compression: Compression) -> Result<WriterProperties> {
    use parquet::basic::Compression as Codec;
    let codec = match compression {
        Compression::None => Codec::UNCOMPRESSED,
        Compression::Snappy => Codec::SNAPPY,
        Compression::Gzip => Codec::GZIP(Default::default()),
        Compression::Zstd => Codec::ZSTD(Default::default()),
        Compression::Lz4 => Codec::LZ4_RAW,
        Compression::Deflate | Compression::Bzip2 => {
            return Err(Error::Usage("Parquet takes snappy, zstd, gzip, lz4 or none".to_owned()));
        }
    };
    Ok(WriterProperties::builder()
        .set_compression(codec)
        .set_coerce_types(true)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_write_batch_size(BATCH_ROWS)
        .set_data_page_size_limit(PAGE_BYTES)
        .set_max_row_group_bytes(Some(GROUP_BYTES as usize))
        .build())
}

/// The `parquet` crate would write timestamps in seconds as plain integers.
pub(crate) fn check_types(schema: &Schema) -> Result<()> {
    let in_seconds = schema.fields().filter_leaves(|_, leaf| {
        matches!(leaf.data_type(), DataType::Timestamp(TimeUnit::Second, _))
    });
    in_seconds.first().map_or(Ok(()), |field| {
        Err(Error::Usage(format!(
            "{} has timestamps in seconds, and Parquet has no such unit",
            field.name()
        )))
    })
}

/// The text of one row group.
struct Job {
    reader: RunReader,
    partition: Vec<ArrayRef>,
    layout: usize,
    /// About how many bytes it has.
    expected: u64,
}

/// Text to one Parquet file.
pub(crate) struct FromText<'a> {
    pub table: &'a Table,
    pub columns: Option<&'a [usize]>,
    pub properties: WriterProperties,
    pub threads: Option<usize>,
    pub progress: Progress,
}

impl FromText<'_> {
    pub fn write(
        self,
        splits: Vec<Split>,
        sink: impl Write + Send,
        meter: &mut Meter,
    ) -> Result<()> {
        let Self { table, columns, properties, threads, progress } = self;
        let projections = (0..table.0.layouts.len())
            .map(|layout| Projection::new(table, columns, layout))
            .collect::<Result<Vec<_>>>()?;
        let (mut file, _) =
            ArrowWriter::try_new(sink, projections[0].schema.clone(), Some(properties.clone()))?
                .into_serialized_writer()?;
        let encoder = RowGroupEncoder::new(file.schema_descr(), properties);
        let batch_bytes = BATCH_BYTES_PER_COLUMN * file.schema_descr().num_columns();
        let decoder = |projection: &Projection| {
            Ok(projection.decoder(table)?.with_batch_size(BATCH_ROWS).with_batch_bytes(batch_bytes))
        };
        let decoders = projections.iter().map(decoder).collect::<Result<Vec<_>>>()?;

        let group_bytes = group_bytes(&splits, threads);
        let splits = table.stretches(splits)?.into_iter().flat_map(|Stretch { layout, splits }| {
            splits.into_iter().map(move |(split, partition)| (split, partition, layout))
        });
        let mut jobs = splits.flat_map(|(split, partition, layout)| {
            let (expected, decoder) =
                (split.weight(Format::Text).min(group_bytes), &decoders[layout]);
            table.runs(split, group_bytes, threads).map(move |run| Job {
                reader: RunReader::new(decoder.fork(), run),
                partition: partition.clone(),
                layout,
                expected,
            })
        });
        let mut pipeline = Pipeline::new(threads, move |job: Job| -> Result<_> {
            let Job { mut reader, partition, layout, expected } = job;
            let (mut group, mut reported) = (None, 0);
            while let Some(batch) = reader.next().transpose()? {
                let (batch, read) =
                    (projections[layout].apply(&batch, &partition)?, reader.bytes_read());
                let group = match &mut group {
                    Some(group) => group,
                    None => group
                        .insert(encoder.start(&batch, (expected as f64 / read as f64).max(1.0))?),
                };
                group.write(&batch)?;
                progress(read - std::mem::replace(&mut reported, read));
            }
            Ok((
                group.map(RowGroup::finish).transpose()?,
                reader.bytes_read(),
                reader.take_losses(),
            ))
        });
        while let Some((chunks, bytes, losses)) = pipeline.next_from(&mut jobs).transpose()? {
            let mut rows = 0;
            if let Some(chunks) = chunks {
                let mut group = file.next_row_group()?;
                chunks.into_iter().try_for_each(|chunk| chunk.append_to_row_group(&mut group))?;
                rows = group.close()?.num_rows() as u64;
            }
            meter.record(rows, bytes, losses)?;
        }
        file.close()?;
        Ok(())
    }
}

/// Equal groups, in a number that keeps every thread busy to the end.
fn group_bytes(splits: &[Split], threads: Option<usize>) -> u64 {
    let size = splits
        .iter()
        .fold(0u64, |sum, split| sum.saturating_add(split.weight(Format::Text)))
        .min(1 << 60);
    if size <= LEAST_GROUP_BYTES {
        return LEAST_GROUP_BYTES + 1;
    }
    let is_streamed = splits
        .iter()
        .flat_map(|split| &split.parts)
        .any(|part| part.size.is_none() || part.codec != lazysimple::Codec::None);
    let groups = size.div_ceil(if is_streamed { STREAM_GROUP_BYTES } else { GROUP_BYTES });
    size.div_ceil(
        groups.next_multiple_of(threads.unwrap_or_else(rayon::current_num_threads).max(1) as u64),
    )
    .max(LEAST_GROUP_BYTES)
}
