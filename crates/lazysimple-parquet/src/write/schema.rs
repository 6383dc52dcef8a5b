//! The Parquet schema of an Arrow one.

use std::sync::Arc;

use arrow_schema::{DataType, Schema, TimeUnit};
use parquet::arrow::ArrowSchemaConverter;
use parquet::basic::{LogicalType, Type as Physical};
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};

use super::Forms;
use crate::error::{Error, Result};
use crate::leaves::value_type;

/// Lists and maps get the standard layout.
pub(super) fn to_parquet(schema: &Schema, forms: Forms) -> Result<SchemaDescriptor> {
    // The `parquet` crate would make plain integers of them.
    let in_seconds = schema.fields().filter_leaves(|_, leaf| {
        matches!(value_type(leaf.data_type()), DataType::Timestamp(TimeUnit::Second, _))
    });
    if let Some(field) = in_seconds.first() {
        let name = field.name();
        let cause = format!("{name} has timestamps in seconds, and Parquet has no such unit");
        return Err(Error::Unsupported(cause));
    }
    let current = ArrowSchemaConverter::new().with_coerce_types(true).convert(schema)?;
    match forms {
        Forms::Current => Ok(current),
        Forms::Legacy => Ok(SchemaDescriptor::new(in_legacy_form(&current.root_schema_ptr())?)),
    }
}

fn in_legacy_form(current: &TypePtr) -> Result<TypePtr> {
    let info = current.get_basic_info();
    if let Type::GroupType { basic_info, fields } = &**current {
        let fields = fields.iter().map(in_legacy_form).collect::<Result<_>>()?;
        return Ok(Arc::new(Type::GroupType { basic_info: basic_info.clone(), fields }));
    }
    let builder = match info.logical_type_ref() {
        Some(LogicalType::Timestamp(_)) => {
            Type::primitive_type_builder(info.name(), Physical::INT96)
        }
        Some(decimal @ LogicalType::Decimal(_)) => {
            Type::primitive_type_builder(info.name(), Physical::FIXED_LEN_BYTE_ARRAY)
                .with_logical_type(Some(decimal.clone()))
                .with_precision(current.get_precision())
                .with_scale(current.get_scale())
                .with_length(decimal_bytes(current.get_precision()))
        }
        _ => return Ok(current.clone()),
    };
    let id = info.has_id().then(|| info.id());
    Ok(Arc::new(builder.with_repetition(info.repetition()).with_id(id).build()?))
}

/// The fewest bytes that hold so many digits and a sign.
fn decimal_bytes(precision: i32) -> i32 {
    ((f64::from(precision) * std::f64::consts::LOG2_10 + 1.0) / 8.0).ceil() as i32
}

#[cfg(test)]
mod tests {
    use arrow_schema::Field;

    use super::*;

    #[test]
    fn field_ids_are_kept_in_both_forms() {
        let mut price = Field::new("price", DataType::Decimal128(9, 2), true);
        price.metadata_mut().insert(parquet::arrow::PARQUET_FIELD_ID_META_KEY, "7");
        for (forms, physical) in
            [(Forms::Current, Physical::INT32), (Forms::Legacy, Physical::FIXED_LEN_BYTE_ARRAY)]
        {
            let column = to_parquet(&Schema::new(vec![price.clone()]), forms).unwrap().column(0);
            assert_eq!(
                (column.self_type().get_basic_info().id(), column.physical_type()),
                (7, physical)
            );
        }
    }
}
