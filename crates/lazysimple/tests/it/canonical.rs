//! Brings Arrow values and the canonical JSON that Hive's answers are stored in to one form:
//! floats in Rust's notation, decimals unscaled, CHAR unpadded, dates as days and timestamps as
//! nanoseconds. None of it uses the code under test.

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, RecordBatch, downcast_dictionary_array, downcast_integer_array};
use arrow_schema::{DataType, Field, Fields, TimeUnit};
use lazysimple_schema::{HiveType, declared_type, is_union};
use serde_json::{Value, json};

pub fn rows(batch: &RecordBatch) -> Vec<Value> {
    let columns = || batch.schema_ref().fields().iter().zip(batch.columns());
    (0..batch.num_rows())
        .map(|row| columns().map(|(field, column)| value(field, column, row)).collect())
        .collect()
}

fn value(field: &Field, array: &dyn Array, row: usize) -> Value {
    if array.is_null(row) {
        return Value::Null;
    }
    let items =
        |item: &Field, items: &dyn Array| (0..items.len()).map(|i| value(item, items, i)).collect();
    let hex =
        |bytes: &[u8]| json!(bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>());
    let nanos = |count: i64, unit: i128| json!((i128::from(count) * unit).to_string());
    downcast_integer_array! {
        array => json!(array.value(row)),
        DataType::Boolean => json!(array.as_boolean().value(row)),
        DataType::Float32 => json!(format!("{:?}", array.as_primitive::<Float32Type>().value(row))),
        DataType::Float64 => json!(format!("{:?}", array.as_primitive::<Float64Type>().value(row))),
        DataType::Decimal32(..) => json!(array.as_primitive::<Decimal32Type>().value(row).to_string()),
        DataType::Decimal64(..) => json!(array.as_primitive::<Decimal64Type>().value(row).to_string()),
        DataType::Decimal128(..) => json!(array.as_primitive::<Decimal128Type>().value(row).to_string()),
        DataType::Date32 => json!(array.as_primitive::<Date32Type>().value(row)),
        DataType::Timestamp(TimeUnit::Second, _) => nanos(array.as_primitive::<TimestampSecondType>().value(row), 1_000_000_000),
        DataType::Timestamp(TimeUnit::Millisecond, _) => nanos(array.as_primitive::<TimestampMillisecondType>().value(row), 1_000_000),
        DataType::Timestamp(TimeUnit::Microsecond, _) => nanos(array.as_primitive::<TimestampMicrosecondType>().value(row), 1_000),
        DataType::Timestamp(TimeUnit::Nanosecond, _) => nanos(array.as_primitive::<TimestampNanosecondType>().value(row), 1),
        DataType::Utf8 => json!(array.as_string::<i32>().value(row)),
        DataType::LargeUtf8 => json!(array.as_string::<i64>().value(row)),
        DataType::Utf8View => json!(array.as_string_view().value(row)),
        DataType::Binary => hex(array.as_binary::<i32>().value(row)),
        DataType::LargeBinary => hex(array.as_binary::<i64>().value(row)),
        DataType::BinaryView => hex(array.as_binary_view().value(row)),
        DataType::FixedSizeBinary(_) => hex(array.as_fixed_size_binary().value(row)),
        DataType::Dictionary(..) => downcast_dictionary_array! {
            array => value(field, array.values(), array.key(row).unwrap()),
            _ => unreachable!()
        },
        DataType::List(item) => items(item, &array.as_list::<i32>().value(row)),
        DataType::LargeList(item) => items(item, &array.as_list::<i64>().value(row)),
        DataType::FixedSizeList(item, _) => items(item, &array.as_fixed_size_list().value(row)),
        DataType::Map(entry, _) => items(entry, &array.as_map().value(row)),
        DataType::Struct(fields) if is_union(field) => {
            let tag = array.as_struct().column(0).as_primitive::<Int8Type>().value(row) as usize;
            json!([tag, value(&fields[tag + 1], array.as_struct().column(tag + 1), row)])
        }
        DataType::Struct(fields) => fields.iter().zip(array.as_struct().columns()).map(|(field, column)| value(field, column, row)).collect(),
        DataType::Union(fields, _) => {
            let union = array.as_union();
            let (tag, (id, field)) = fields.iter().enumerate().find(|(_, (id, _))| *id == union.type_id(row)).unwrap();
            json!([tag, value(field, union.child(id), union.value_offset(row))])
        }
        other => panic!("no canonical form for {other}")
    }
}

/// One of Hive's rows, in the form that [`rows`] gives.
pub fn expected_row(fields: &Fields, row: &Value) -> Value {
    fields
        .iter()
        .zip(row.as_array().unwrap())
        .map(|(field, value)| expected(field, value))
        .collect()
}

fn expected(field: &Field, value: &Value) -> Value {
    let text = || value.as_str().unwrap();
    match field.data_type() {
        _ if value.is_null() => Value::Null,
        DataType::Float32 => json!(format!("{:?}", text().parse::<f32>().unwrap())),
        DataType::Float64 => json!(format!("{:?}", text().parse::<f64>().unwrap())),
        DataType::Decimal128(..) => {
            json!(text().replace('.', "").parse::<i128>().unwrap().to_string())
        }
        DataType::Date32 => json!(days(text()) as i64),
        DataType::Timestamp(..) => json!(nanos(text()).to_string()),
        DataType::Utf8 if matches!(declared_type(field), Some(HiveType::Char(_))) => {
            json!(text().trim_end_matches(' '))
        }
        DataType::List(item) | DataType::Map(item, _) => {
            value.as_array().unwrap().iter().map(|value| expected(item, value)).collect()
        }
        DataType::Struct(fields) if is_union(field) => {
            json!([value[0], expected(&fields[value[0].as_u64().unwrap() as usize + 1], &value[1])])
        }
        DataType::Struct(fields) => expected_row(fields, value),
        _ => value.clone(),
    }
}

fn days(date: &str) -> i128 {
    let parts: Vec<i128> = date.rsplitn(3, '-').map(|part| part.parse().unwrap()).collect();
    let [day, month, year] = parts[..] else { panic!("{date} is no date") };
    let leap_days_before = |year: i128| {
        (year - 1).div_euclid(4) - (year - 1).div_euclid(100) + (year - 1).div_euclid(400)
    };
    let february = 28 + leap_days_before(year + 1) - leap_days_before(year);
    let earlier_months: i128 =
        [31, february, 31, 30, 31, 30, 31, 31, 30, 31, 30][..month as usize - 1].iter().sum();
    (year - 1970) * 365 + leap_days_before(year) - leap_days_before(1970) + earlier_months + day - 1
}

fn nanos(timestamp: &str) -> i128 {
    let (date, time) = timestamp.trim_end_matches('Z').split_once('T').unwrap();
    let parts: Vec<i128> = time.split([':', '.']).map(|part| part.parse().unwrap()).collect();
    (days(date) * 86_400 + parts[0] * 3600 + parts[1] * 60 + parts[2]) * 1_000_000_000 + parts[3]
}
