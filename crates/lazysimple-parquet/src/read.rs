//! Reads Parquet through the `parquet` crate, and guards what that crate would change silently.

use std::fs::File;
use std::io::{BufReader, Read};
use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{TimestampMicrosecondType, TimestampNanosecondType};
use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_schema::{DataType, Field, FieldRef, Schema, SchemaRef, TimeUnit};
use bytes::Bytes;
use lazysimple::driver::{RangeReader, ReadAt};
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader,
    ParquetRecordBatchReaderBuilder,
};
use parquet::basic::Type;
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};
use parquet::file::reader::{ChunkReader, Length};

use crate::error::{Error, Result};
use crate::footer::Clock;
use crate::leaves::{leaves, map_children, map_leaves, value_type};

const BATCH_ROWS: usize = 8192;
/// Long rows make shorter batches, since a column of one holds 2 GiB at most.
const BATCH_BYTES: i64 = 16 << 20;

/// The batches of a [`ParquetFile`].
pub type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// A Parquet file whose footer has been read.
pub struct ParquetFile {
    source: Source,
    /// As the `parquet` crate reads it, with INT96 in nanoseconds.
    metadata: ArrowReaderMetadata,
    int96: Option<Int96>,
}

/// Hive's and Spark's INT96 holds more than either unit, and the `parquet` crate silently wraps or
/// cuts it. Reading it in both units shows when it has.
struct Int96 {
    in_micros: ArrowReaderMetadata,
    /// Which of the file's leaf columns have this type.
    columns: Vec<bool>,
    unit: TimeUnit,
}

impl ParquetFile {
    /// Opens a local file. INT96 timestamps are given in `unit`.
    pub fn open(file: File, unit: TimeUnit) -> Result<Self> {
        Self::new(Source::File(Arc::new(file)), unit)
    }

    /// As [`Self::open`], for bytes that are elsewhere.
    pub fn open_ranges(bytes: Arc<dyn ReadAt>, unit: TimeUnit) -> Result<Self> {
        Self::new(Source::Ranges(bytes), unit)
    }

    fn new(source: Source, unit: TimeUnit) -> Result<Self> {
        let metadata = ArrowReaderMetadata::load(&source, ArrowReaderOptions::new())?;
        let physical = metadata.parquet_schema().columns().iter().map(|it| it.physical_type());
        let columns: Vec<_> = physical.map(|physical| physical == Type::INT96).collect();
        if !columns.contains(&true) {
            return Ok(Self { source, metadata, int96: None });
        }
        // An Arrow schema in the footer may name any unit, so both are set.
        let in_unit = |unit| {
            let mut flags = columns.iter().copied();
            let fields =
                metadata.schema().fields().iter().map(|field| with_unit(field, unit, &mut flags));
            let options = ArrowReaderOptions::new()
                .with_schema(Arc::new(Schema::new(fields.collect::<Vec<_>>())));
            ArrowReaderMetadata::try_new(metadata.metadata().clone(), options)
        };
        let in_micros = in_unit(TimeUnit::Microsecond)?;
        let metadata = in_unit(TimeUnit::Nanosecond)?;
        Ok(Self { source, metadata, int96: Some(Int96 { in_micros, columns, unit }) })
    }

    /// The schema of its batches.
    pub fn schema(&self) -> SchemaRef {
        match &self.int96 {
            Some(int96) if int96.unit != TimeUnit::Nanosecond => int96.in_micros.schema().clone(),
            _ => self.metadata.schema().clone(),
        }
    }

    /// How many rows the footer counts.
    pub fn rows(&self) -> u64 {
        self.metadata.metadata().file_metadata().num_rows().max(0) as u64
    }

    /// The rows of the row groups that start in this range of bytes.
    pub fn read(self, range: Range<u64>) -> Result<Batches> {
        let Some(clock) = Clock::of(self.metadata.metadata().file_metadata())? else {
            return self.read_as_stored(range);
        };
        let columns = self.metadata.parquet_schema().columns().iter();
        let types: Vec<_> = columns.map(|column| column.physical_type()).collect();
        let batches = self.read_as_stored(range)?;
        Ok(Box::new(batches.map(move |batch| restored(&batch?, &clock, &types))))
    }

    fn read_as_stored(self, range: Range<u64>) -> Result<Batches> {
        let in_nanos = self.reader(&self.metadata, &range)?;
        let Some(int96) = &self.int96 else {
            return Ok(Box::new(in_nanos.map(|batch| Ok(batch?))));
        };
        let in_micros = self.reader(&int96.in_micros, &range)?;
        let int96 = self.int96.expect("it was there above");
        Ok(Box::new(
            in_micros.zip(in_nanos).map(move |(micros, nanos)| int96.pick(micros?, nanos?)),
        ))
    }

    fn reader(
        &self,
        metadata: &ArrowReaderMetadata,
        range: &Range<u64>,
    ) -> Result<ParquetRecordBatchReader> {
        let groups = metadata.metadata().row_groups();
        let is_owned = |&index: &usize| {
            let first = groups[index].columns().first();
            range.contains(&first.map_or(0, |column| column.data_page_offset() as u64))
        };
        let filled = groups.iter().filter(|group| group.num_rows() > 0);
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(
            self.source.clone(),
            metadata.clone(),
        )
        .with_row_groups((0..groups.len()).filter(is_owned).collect())
        .with_batch_size(filled.map(rows_per_batch).fold(BATCH_ROWS, usize::min));
        Ok(builder.build()?)
    }
}

impl Int96 {
    /// Of the same rows in both units, those in the unit asked for, if it holds them.
    fn pick(&self, micros: RecordBatch, nanos: RecordBatch) -> Result<RecordBatch> {
        let all_leaves = |batch: &RecordBatch| -> Result<Vec<_>> {
            Ok(batch.columns().iter().map(leaves).collect::<Result<Vec<_>, _>>()?.concat())
        };
        let pairs = all_leaves(&micros)?.into_iter().zip(all_leaves(&nanos)?);
        for ((micros, nanos), _) in pairs.zip(&self.columns).filter(|(_, is_int96)| **is_int96) {
            let micros = micros.as_primitive::<TimestampMicrosecondType>().iter().flatten();
            let nanos = nanos.as_primitive::<TimestampNanosecondType>().iter().flatten();
            let mut pairs = micros.zip(nanos);
            if self.unit == TimeUnit::Nanosecond {
                if pairs.any(|(micros, nanos)| nanos.div_euclid(1000) != micros) {
                    let cause = "a timestamp is outside the years that nanoseconds hold";
                    return Err(Error::TimestampUnit { cause, fitting: TimeUnit::Microsecond });
                }
            } else if pairs.any(|(micros, nanos)| nanos != micros.wrapping_mul(1000)) {
                let cause = "a timestamp is finer than a microsecond";
                return Err(Error::TimestampUnit { cause, fitting: TimeUnit::Nanosecond });
            }
        }
        Ok(if self.unit == TimeUnit::Nanosecond { nanos } else { micros })
    }
}

/// The batch with the dates and times that the file's writer was given.
fn restored(batch: &RecordBatch, clock: &Clock, types: &[Type]) -> Result<RecordBatch> {
    let mut types = types.iter().copied();
    let mut columns = Vec::new();
    for (column, field) in batch.columns().iter().zip(batch.schema_ref().fields()) {
        let column = map_leaves(column, &mut |leaf| {
            clock.restore(leaf, types.next().expect("each leaf is a column"))
        });
        columns.push(column.map_err(|error| Error::from(error).in_column(field.name()))?);
    }
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    Ok(RecordBatch::try_new_with_options(batch.schema(), columns, &options)?)
}

fn rows_per_batch(group: &RowGroupMetaData) -> usize {
    let size = |column: &ColumnChunkMetaData| {
        column.unencoded_byte_array_data_bytes().unwrap_or(0).max(column.uncompressed_size())
    };
    let bytes = group.columns().iter().map(size).fold(1, i64::saturating_add).max(1);
    (group.num_rows().saturating_mul(BATCH_BYTES) / bytes).max(1) as usize
}

/// The field with timestamps in `unit` in each leaf that `flags` marks.
fn with_unit(field: &FieldRef, unit: TimeUnit, flags: &mut dyn Iterator<Item = bool>) -> FieldRef {
    let own = field.data_type();
    let data_type = if own.is_nested() {
        map_children(own, |child| with_unit(child, unit, flags))
    } else if flags.next() == Some(true)
        && let DataType::Timestamp(_, zone) = value_type(own)
    {
        DataType::Timestamp(unit, zone.clone())
    } else {
        own.clone()
    };
    Arc::new(Field::clone(field).with_data_type(data_type))
}

#[derive(Clone)]
enum Source {
    File(Arc<File>),
    Ranges(Arc<dyn ReadAt>),
}

impl Length for Source {
    fn len(&self) -> u64 {
        match self {
            Self::File(file) => Length::len(&**file),
            Self::Ranges(bytes) => bytes.size(),
        }
    }
}

impl ChunkReader for Source {
    type T = Box<dyn Read>;

    fn get_read(&self, start: u64) -> parquet::errors::Result<Self::T> {
        Ok(match self {
            Self::File(file) => Box::new(file.get_read(start)?),
            Self::Ranges(bytes) => Box::new(BufReader::new(RangeReader::new(bytes.clone(), start))),
        })
    }

    fn get_bytes(&self, start: u64, length: usize) -> parquet::errors::Result<Bytes> {
        match self {
            Self::File(file) => file.get_bytes(start, length),
            Self::Ranges(source) => {
                let mut bytes = vec![0; length.min(source.size() as usize)];
                RangeReader::new(source.clone(), start).read_exact(&mut bytes)?;
                Ok(bytes.into())
            }
        }
    }
}
