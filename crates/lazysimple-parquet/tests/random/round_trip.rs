//! Writes batches, and holds the file against the `parquet` crate's reader. The fuzz target `parquet`
//! shares this file.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_buffer::i256;
use arrow_select::concat::concat_batches;
use bytes::Bytes;
use fastrand::Rng;
use lazysimple_parquet::{Codec, Encoder, Forms};
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::basic::{SortOrder, Type};
use parquet::column::reader::{get_column_reader, get_typed_column_reader};
use parquet::data_type::*;
use parquet::file::metadata::{ColumnChunkMetaData, PageIndexPolicy};
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::file::page_index::offset_index::OffsetIndexMetaData;
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::ColumnDescriptor;

pub fn check(batches: &[RecordBatch], rng: &mut Rng) {
    let codec =
        rng.choice([Codec::None, Codec::Snappy, Codec::Snappy, Codec::Zstd, Codec::Lz4]).unwrap();
    let forms = if rng.u8(..5) == 0 { Forms::Legacy } else { Forms::Current };
    let schema = batches[0].schema();
    let encoder = Encoder::new(schema.clone(), codec, forms).unwrap();
    let mut bytes = Vec::new();
    let mut file = encoder.start_file(&mut bytes).unwrap();
    for batches in batches.chunks(rng.usize(1..5)) {
        let mut group =
            encoder.start_row_group(rng.choice([0, 10_000, 10_000_000]).unwrap()).unwrap();
        for batch in batches {
            group.write(batch).unwrap();
        }
        file.append(group.finish().unwrap()).unwrap();
    }
    let summary = file.finish().unwrap();

    let bytes = Bytes::from(bytes);
    let options = ArrowReaderOptions::new().with_page_index_policy(PageIndexPolicy::Optional);
    let builder =
        ParquetRecordBatchReaderBuilder::try_new_with_options(bytes.clone(), options).unwrap();
    let metadata = builder.metadata().clone();
    let read: Vec<_> = builder.build().unwrap().map(Result::unwrap).collect();
    let written = concat_batches(&schema, batches).unwrap();
    assert!(concat_batches(&schema, &read).unwrap() == written, "the values differ in {schema:#?}");
    assert_eq!(summary.rows, written.num_rows() as u64);

    for (position, group) in metadata.row_groups().iter().enumerate() {
        for (column, chunk) in group.columns().iter().enumerate() {
            let indexes = metadata.page_index().unwrap();
            let offsets = indexes.offset_index(position, column).unwrap();
            let pages = pages(&bytes, chunk, offsets, group.num_rows());
            check_statistics(chunk, &pages, forms);
            if let Some(index) = indexes.column_index(position, column) {
                check_index(chunk.column_descr(), index, &pages);
            }
        }
    }
}

/// The rows that the offset index gives a page.
struct Page {
    /// In the plain encoding, without lengths.
    values: Vec<Vec<u8>>,
    nulls: usize,
}

fn pages(
    file: &Bytes,
    chunk: &ColumnChunkMetaData,
    offsets: &OffsetIndexMetaData,
    rows: i64,
) -> Vec<Page> {
    match chunk.column_type() {
        Type::BOOLEAN => typed_pages::<BoolType>(file, chunk, offsets, rows),
        Type::INT32 => typed_pages::<Int32Type>(file, chunk, offsets, rows),
        Type::INT64 => typed_pages::<Int64Type>(file, chunk, offsets, rows),
        Type::INT96 => typed_pages::<Int96Type>(file, chunk, offsets, rows),
        Type::FLOAT => typed_pages::<FloatType>(file, chunk, offsets, rows),
        Type::DOUBLE => typed_pages::<DoubleType>(file, chunk, offsets, rows),
        Type::BYTE_ARRAY => typed_pages::<ByteArrayType>(file, chunk, offsets, rows),
        Type::FIXED_LEN_BYTE_ARRAY => {
            typed_pages::<FixedLenByteArrayType>(file, chunk, offsets, rows)
        }
    }
}

/// Reads each page alone, as an engine does that skips the others.
fn typed_pages<T: DataType>(
    file: &Bytes,
    chunk: &ColumnChunkMetaData,
    offsets: &OffsetIndexMetaData,
    rows: i64,
) -> Vec<Page> {
    let locations = offsets.page_locations();
    let ends = locations.iter().skip(1).map(|it| it.first_row_index).chain([rows]);
    let read = |(start, end): (i64, i64)| {
        let source = SerializedPageReader::new(
            Arc::new(file.clone()),
            chunk,
            rows as usize,
            Some(locations.clone()),
        );
        let reader = get_column_reader(chunk.column_descr_ptr(), Box::new(source.unwrap()));
        let mut reader = get_typed_column_reader::<T>(reader);
        assert_eq!(reader.skip_records(start as usize).unwrap(), start as usize);
        let (mut definitions, mut repetitions, mut values) = (Vec::new(), Vec::new(), Vec::new());
        let wanted = (end - start) as usize;
        let (records, count, slots) = reader
            .read_records(wanted, Some(&mut definitions), Some(&mut repetitions), &mut values)
            .unwrap();
        assert_eq!(records, wanted);
        Page {
            values: values.iter().map(|it| it.as_bytes().to_vec()).collect(),
            nulls: slots - count,
        }
    };
    locations.iter().map(|it| it.first_row_index).zip(ends).map(read).collect()
}

/// The format's order. `None` for NaN and INT96.
fn compare(column: &ColumnDescriptor, left: &[u8], right: &[u8]) -> Option<Ordering> {
    let number = |big_endian: Vec<u8>| {
        let is_negative = column.sort_order() == SortOrder::SIGNED && big_endian[0] >= 0x80;
        let mut bytes = [if is_negative { 0xff } else { 0 }; 32];
        bytes[32 - big_endian.len()..].copy_from_slice(&big_endian);
        i256::from_be_bytes(bytes)
    };
    let float = |bytes: &[u8]| match bytes.try_into() {
        Ok(bytes) => f64::from_le_bytes(bytes),
        Err(_) => f32::from_le_bytes(bytes.try_into().unwrap()).into(),
    };
    let reversed = |bytes: &[u8]| bytes.iter().rev().copied().collect();
    match column.physical_type() {
        Type::INT96 => None,
        Type::FLOAT | Type::DOUBLE if float(left).is_nan() || float(right).is_nan() => None,
        Type::FLOAT | Type::DOUBLE => Some(float(left).total_cmp(&float(right))),
        Type::INT32 | Type::INT64 => Some(number(reversed(left)).cmp(&number(reversed(right)))),
        _ if column.type_precision() > 0 => {
            Some(number(left.to_vec()).cmp(&number(right.to_vec())))
        }
        _ => Some(left.cmp(right)),
    }
}

fn check_bounds(column: &ColumnDescriptor, least: &[u8], greatest: &[u8], page: &Page) {
    for value in &page.values {
        assert!(
            compare(column, least, value).unwrap().is_le(),
            "{column:?}: {least:?} > {value:?}"
        );
        assert!(
            compare(column, value, greatest).unwrap().is_le(),
            "{column:?}: {value:?} > {greatest:?}"
        );
    }
}

fn check_statistics(chunk: &ColumnChunkMetaData, pages: &[Page], forms: Forms) {
    let column = chunk.column_descr();
    let values = || pages.iter().flat_map(|page| &page.values);
    let Some(statistics) = chunk.statistics() else { return assert_eq!(forms, Forms::Legacy) };
    let nulls: usize = pages.iter().map(|page| page.nulls).sum();
    assert_eq!(statistics.null_count_opt(), Some(nulls as u64));
    let Some((least, greatest)) = statistics.min_bytes_opt().zip(statistics.max_bytes_opt()) else {
        // Nor has a decimal of more digits than Hive's.
        let has_no_bound = |value: &Vec<u8>| {
            compare(column, value, value).is_none()
                || value.len() > 64
                || column.type_precision() > 38
        };
        return assert!(
            forms == Forms::Legacy || values().count() == 0 || values().any(has_no_bound)
        );
    };
    for page in pages {
        check_bounds(column, least, greatest, page);
    }
    // The format has a bound of zero stand for both signs.
    if !matches!(column.physical_type(), Type::FLOAT | Type::DOUBLE) {
        assert!(!statistics.min_is_exact() || values().any(|value| value == least), "{column:?}");
        assert!(
            !statistics.max_is_exact() || values().any(|value| value == greatest),
            "{column:?}"
        );
    }
}

fn check_index(column: &ColumnDescriptor, index: &ColumnIndexMetaData, pages: &[Page]) {
    assert_eq!(index.num_pages(), pages.len() as u64);
    for (at, page) in pages.iter().enumerate() {
        assert_eq!(index.null_count(at), Some(page.nulls as i64));
        assert_eq!(index.is_null_page(at), page.values.is_empty());
        macro_rules! bounds {
            ($($kind:ident),*) => {
                match index {
                    $(ColumnIndexMetaData::$kind(it) => it.min_value(at).zip(it.max_value(at))
                        .map(|(least, greatest)| (least.as_bytes(), greatest.as_bytes())),)*
                }
            };
        }
        let bounds =
            bounds!(BOOLEAN, INT32, INT64, INT96, FLOAT, DOUBLE, BYTE_ARRAY, FIXED_LEN_BYTE_ARRAY);
        if let Some((least, greatest)) = bounds {
            check_bounds(column, least, greatest, page);
        }
    }
}
