//! Reads Parquet and Arrow IPC files, to write them as text or as each other.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{TimestampMicrosecondType, TimestampNanosecondType};
use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow_ipc::reader::StreamReader;
use arrow_schema::{ArrowError, DataType, Field, FieldRef, Schema, SchemaRef, TimeUnit};
use bytes::Bytes;
use lazysimple::driver::{RangeReader, ReadAt};
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::basic::Type;
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};
use parquet::file::reader::{ChunkReader, Length};

use crate::error::{Error, Result};
use crate::leaves::{leaves, map_children};
use crate::split::Part;
use crate::store::{Location, Opened};
use crate::table::Format;

const BATCH_ROWS: usize = 8192;
/// Long rows make shorter batches, since a column of one holds 2 GiB at most.
const BATCH_BYTES: i64 = 16 << 20;

pub(crate) fn schema(
    root: &Location,
    part: &Part,
    format: Format,
    unit: TimeUnit,
) -> Result<SchemaRef> {
    let schema = open(root, part, format, unit)?.schema();
    lazysimple::driver::check_size(schema.fields())?;
    Ok(schema)
}

/// The part's batches, with the columns of `schema`, which are found by name.
pub(crate) fn read(
    root: &Location,
    part: &Part,
    format: Format,
    unit: TimeUnit,
    schema: SchemaRef,
) -> Result<impl Iterator<Item = Result<RecordBatch>> + Send + use<>> {
    let (reader, name) = (open(root, part, format, unit)?, root.join(&part.path).to_string());
    let arrange = crate::fit::arranger(&reader.schema(), schema).ok_or_else(|| {
        Error::Layout(format!("{name} has other columns than the table's first file"))
    })?;
    Ok(reader.map(move |batch| {
        batch.and_then(&arrange).map_err(|error| Error::Layout(format!("{name}: {error}")))
    }))
}

fn open(
    root: &Location,
    part: &Part,
    format: Format,
    unit: TimeUnit,
) -> Result<Box<dyn RecordBatchReader + Send>> {
    let open = || match (format, part.opener(root)()?) {
        (Format::Parquet, Opened::File(file)) => open_parquet(&|| file.try_clone(), part, unit),
        (Format::Parquet, Opened::Object(object)) => {
            open_parquet(&|| Ok(Object(object.clone())), part, unit)
        }
        (_, mut opened) => {
            let is_whole = opened.ends_with(b"ARROW1")?;
            let mut source = BufReader::new(opened.into_reader());
            // An IPC file is a stream between a signature and an index.
            if source.fill_buf()?.starts_with(b"ARROW1") {
                if !is_whole {
                    return Err(ArrowError::IpcError("the file is cut short".to_owned()));
                }
                source.consume(6);
                let padding = source.fill_buf()?.iter().take_while(|&&byte| byte == 0).count();
                source.consume(padding);
            }
            Ok(Box::new(StreamReader::try_new(source, None)?) as _)
        }
    };
    open().map_err(|error: ArrowError| Error::Layout(format!("{}: {error}", root.join(&part.path))))
}

fn open_parquet<R: ChunkReader + 'static>(
    source: &dyn Fn() -> io::Result<R>,
    part: &Part,
    unit: TimeUnit,
) -> Result<Box<dyn RecordBatchReader + Send>, ArrowError> {
    let in_nanos = ArrowReaderMetadata::load(&source()?, ArrowReaderOptions::new())?;
    let is_owned = |start: u64| part.range.as_ref().is_none_or(|range| range.contains(&start));
    let groups = in_nanos.metadata().row_groups().iter().enumerate();
    let groups: Vec<_> = groups
        .filter(|(_, group)| {
            is_owned(group.columns().first().map_or(0, |column| column.data_page_offset() as u64))
        })
        .map(|(index, _)| index)
        .collect();
    let batch_rows = |group: &RowGroupMetaData| {
        let size = |column: &ColumnChunkMetaData| {
            column.unencoded_byte_array_data_bytes().unwrap_or(0).max(column.uncompressed_size())
        };
        let bytes = group.columns().iter().map(size).fold(1, i64::saturating_add).max(1);
        (group.num_rows().saturating_mul(BATCH_BYTES) / bytes).max(1) as usize
    };
    let filled = in_nanos.metadata().row_groups().iter().filter(|group| group.num_rows() > 0);
    let batch_rows = filled.map(batch_rows).fold(BATCH_ROWS, usize::min);
    let reader = |metadata: ArrowReaderMetadata| -> Result<_, ArrowError> {
        Ok(ParquetRecordBatchReaderBuilder::new_with_metadata(source()?, metadata)
            .with_row_groups(groups.clone())
            .with_batch_size(batch_rows)
            .build()?)
    };
    let is_int96: Vec<_> = in_nanos
        .parquet_schema()
        .columns()
        .iter()
        .map(|column| column.physical_type() == Type::INT96)
        .collect();
    if !is_int96.contains(&true) {
        return Ok(Box::new(reader(in_nanos)?));
    }

    // Hive's and Spark's INT96 holds more than either unit, and the parquet crate silently wraps or
    // cuts it. Reading it in both units shows when it has.
    let mut flags = is_int96.iter().copied();
    let fields: Vec<_> =
        in_nanos.schema().fields().iter().map(|field| with_micros(field, &mut flags)).collect();
    let in_micros = ArrowReaderMetadata::try_new(
        in_nanos.metadata().clone(),
        ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields))),
    )?;
    let schema =
        if unit == TimeUnit::Nanosecond { in_nanos.schema() } else { in_micros.schema() }.clone();
    let checked = reader(in_micros)?.zip(reader(in_nanos)?).map(move |(micros, nanos)| {
        let (micros, nanos) = (micros?, nanos?);
        let all_leaves = |batch: &RecordBatch| batch.columns().iter().map(leaves).collect::<Result<Vec<_>, _>>().map(|leaves| leaves.concat());
        for ((micros, nanos), _) in all_leaves(&micros)?.iter().zip(all_leaves(&nanos)?).zip(&is_int96).filter(|(_, is_int96)| **is_int96) {
            let mut pairs = micros.as_primitive::<TimestampMicrosecondType>().iter().flatten().zip(nanos.as_primitive::<TimestampNanosecondType>().iter().flatten());
            if unit == TimeUnit::Nanosecond && pairs.any(|(micros, nanos)| nanos.div_euclid(1000) != micros) {
                return Err(ArrowError::CastError("a timestamp is outside the years that nanoseconds hold; use `--timestamp-unit us`".to_owned()));
            } else if pairs.any(|(micros, nanos)| nanos != micros.wrapping_mul(1000)) {
                return Err(ArrowError::CastError("a timestamp is finer than a microsecond; use `--timestamp-unit ns`".to_owned()));
            }
        }
        Ok(if unit == TimeUnit::Nanosecond { nanos } else { micros })
    });
    Ok(Box::new(RecordBatchIterator::new(checked, schema)))
}

/// The field with microseconds in each leaf that `flags` marks.
fn with_micros(field: &FieldRef, flags: &mut dyn Iterator<Item = bool>) -> FieldRef {
    let data_type = match field.data_type() {
        nested if nested.is_nested() => map_children(nested, |child| with_micros(child, flags)),
        leaf => match (flags.next(), leaf) {
            (Some(true), DataType::Timestamp(_, zone)) => {
                DataType::Timestamp(TimeUnit::Microsecond, zone.clone())
            }
            _ => leaf.clone(),
        },
    };
    Arc::new(Field::clone(field).with_data_type(data_type))
}

struct Object(Arc<dyn ReadAt>);

impl Length for Object {
    fn len(&self) -> u64 {
        self.0.size()
    }
}

impl ChunkReader for Object {
    type T = BufReader<RangeReader>;

    fn get_read(&self, start: u64) -> parquet::errors::Result<Self::T> {
        Ok(BufReader::new(RangeReader::new(self.0.clone(), start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> parquet::errors::Result<Bytes> {
        let mut bytes = vec![0; length.min(self.len() as usize)];
        RangeReader::new(self.0.clone(), start).read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
