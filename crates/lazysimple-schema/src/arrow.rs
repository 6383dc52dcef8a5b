//! The Arrow type of each Hive type.

use std::sync::Arc;

use arrow_schema::{DataType, Field, Fields, Schema, TimeUnit};

use crate::types::{Column, HiveType, MAX_LEVELS, member_name};

/// The field metadata key for what an Arrow type cannot say: `char(3)`, `varchar(20)`, or
/// `uniontype` on a struct of `tag`, `field0`, `field1` and so on.
pub const HIVE_TYPE_KEY: &str = "lazysimple.hive_type";

/// The field metadata key that forbids NULL in a field that Arrow needs to be nullable: the member
/// of a union, wherever it is the chosen one.
pub const REQUIRED_KEY: &str = "lazysimple.required";

const UNION_MARK: &str = "uniontype";

/// The Arrow schema of a table's columns, with timestamps in `unit`. Every column is nullable.
pub fn to_arrow(columns: &[Column], unit: TimeUnit) -> Schema {
    Schema::new(fields(columns, unit))
}

/// The CHAR or VARCHAR type that a string field's metadata declares.
pub fn declared_type(field: &Field) -> Option<HiveType> {
    let declared = crate::parse_type(field.metadata().get(HIVE_TYPE_KEY)?).ok()?;
    matches!(declared, HiveType::Char(_) | HiveType::Varchar(_)).then_some(declared)
}

/// Whether a struct field stands for a UNIONTYPE.
pub fn is_union(field: &Field) -> bool {
    field.metadata().get(HIVE_TYPE_KEY).is_some_and(|mark| mark == UNION_MARK)
}

/// Whether a NULL in the field is an error.
pub fn is_required(field: &Field) -> bool {
    !field.is_nullable() || field.metadata().contains_key(REQUIRED_KEY)
}

/// The field of a UNIONTYPE with these members, which are renamed `field0`, `field1` and so on.
pub fn union_field(name: &str, members: impl IntoIterator<Item = Field>) -> Field {
    let members = members.into_iter().enumerate().map(|(i, m)| m.with_name(member_name(i)));
    let fields: Fields =
        [Field::new("tag", DataType::Int8, true)].into_iter().chain(members).collect();
    let mut field = Field::new_struct(name, fields, true);
    field.metadata_mut().insert(HIVE_TYPE_KEY, UNION_MARK);
    field
}

/// Whether the field nests deeper than any Hive type. It goes no further down itself, so it can
/// guard the functions that do.
pub fn is_too_deep(field: &Field) -> bool {
    fn exceeds(data_type: &DataType, levels: usize) -> bool {
        let is_deep = |field: &Field| levels == 0 || exceeds(field.data_type(), levels - 1);
        match data_type {
            DataType::Struct(fields) => fields.iter().any(|field| is_deep(field)),
            DataType::Union(fields, _) => fields.iter().any(|(_, field)| is_deep(field)),
            DataType::Dictionary(_, values) => levels == 0 || exceeds(values, levels - 1),
            DataType::List(inner)
            | DataType::LargeList(inner)
            | DataType::FixedSizeList(inner, _)
            | DataType::Map(inner, _) => is_deep(inner),
            _ => false,
        }
    }
    exceeds(field.data_type(), MAX_LEVELS)
}

/// The Hive type of an Arrow field, if it has one.
pub fn from_arrow(field: &Field) -> Option<HiveType> {
    let boxed = |field: &Field| from_arrow(field).map(Box::new);
    Some(match field.data_type() {
        DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => {
            HiveType::Array(boxed(item)?)
        }
        DataType::Map(entry, _) => match entry.data_type() {
            DataType::Struct(entry) => HiveType::Map(boxed(entry.first()?)?, boxed(entry.get(1)?)?),
            _ => return None,
        },
        DataType::Struct(fields) if is_union(field) => HiveType::Union(
            fields.iter().skip(1).map(|field| from_arrow(field)).collect::<Option<_>>()?,
        ),
        DataType::Struct(fields) => HiveType::Struct(
            fields
                .iter()
                .map(|field| Some(Column::new(field.name(), from_arrow(field)?)))
                .collect::<Option<_>>()?,
        ),
        DataType::Union(fields, _) => HiveType::Union(
            fields.iter().map(|(_, field)| from_arrow(field)).collect::<Option<_>>()?,
        ),
        other => declared_type(field).or_else(|| primitive_type(other))?,
    })
}

/// The narrowest Hive type that holds every value of a primitive Arrow type.
pub fn primitive_type(data_type: &DataType) -> Option<HiveType> {
    Some(match data_type {
        DataType::Boolean => HiveType::Boolean,
        DataType::Int8 => HiveType::TinyInt,
        DataType::Int16 | DataType::UInt8 => HiveType::SmallInt,
        DataType::Int32 | DataType::UInt16 => HiveType::Int,
        DataType::Int64 | DataType::UInt32 => HiveType::BigInt,
        DataType::UInt64 => HiveType::Decimal { precision: 20, scale: 0 },
        DataType::Float32 => HiveType::Float,
        DataType::Float64 => HiveType::Double,
        DataType::Decimal32(precision, scale)
        | DataType::Decimal64(precision, scale)
        | DataType::Decimal128(precision, scale) => {
            HiveType::Decimal { precision: *precision, scale: u8::try_from(*scale).ok()? }
        }
        DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => HiveType::String,
        DataType::Binary
        | DataType::LargeBinary
        | DataType::BinaryView
        | DataType::FixedSizeBinary(_) => HiveType::Binary,
        DataType::Date32 => HiveType::Date,
        DataType::Timestamp(_, None) => HiveType::Timestamp,
        DataType::Timestamp(_, Some(_)) => HiveType::TimestampLocalZone,
        DataType::Dictionary(_, values) => primitive_type(values)?,
        _ => return None,
    })
}

fn fields(columns: &[Column], unit: TimeUnit) -> Fields {
    columns.iter().map(|column| field(&column.name, &column.data_type, unit)).collect()
}

fn field(name: &str, hive_type: &HiveType, unit: TimeUnit) -> Field {
    let data_type = match hive_type {
        HiveType::Boolean => DataType::Boolean,
        HiveType::TinyInt => DataType::Int8,
        HiveType::SmallInt => DataType::Int16,
        HiveType::Int => DataType::Int32,
        HiveType::BigInt => DataType::Int64,
        HiveType::Float => DataType::Float32,
        HiveType::Double => DataType::Float64,
        HiveType::Decimal { precision, scale } => DataType::Decimal128(*precision, *scale as i8),
        HiveType::String | HiveType::Varchar(_) | HiveType::Char(_) => DataType::Utf8,
        HiveType::Binary => DataType::Binary,
        HiveType::Date => DataType::Date32,
        HiveType::Timestamp => DataType::Timestamp(unit, None),
        HiveType::TimestampLocalZone => DataType::Timestamp(unit, Some("UTC".into())),
        HiveType::Array(item) => DataType::List(Arc::new(field("item", item, unit))),
        HiveType::Map(key, value) => {
            let entry = [field("key", key, unit).with_nullable(false), field("value", value, unit)];
            DataType::Map(Arc::new(Field::new_struct("entries", entry.to_vec(), false)), false)
        }
        HiveType::Struct(columns) => DataType::Struct(fields(columns, unit)),
        HiveType::Union(members) => {
            return union_field(name, members.iter().map(|member| field("", member, unit)));
        }
    };
    let mut field = Field::new(name, data_type, true);
    if let HiveType::Varchar(_) | HiveType::Char(_) = hive_type {
        field.metadata_mut().insert(HIVE_TYPE_KEY, hive_type.to_string());
    }
    field
}
