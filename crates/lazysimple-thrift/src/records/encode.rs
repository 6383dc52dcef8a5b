//! Writes the rows of arrays as records.

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int8Type, Int16Type, Int32Type, Int64Type};
use arrow_array::{Array, ArrayRef};
use arrow_buffer::NullBuffer;
use thrift::protocol::{
    TFieldIdentifier, TListIdentifier, TMapIdentifier, TOutputProtocol, TStructIdentifier,
};

use super::{Fault, Faulty};
use crate::types::{Field, Type};

/// An array that has the Arrow type of `kind`, and those inside it.
pub(super) struct Values<'a> {
    kind: &'a Type,
    array: &'a ArrayRef,
    nulls: Option<&'a NullBuffer>,
    children: Vec<Values<'a>>,
}

impl<'a> Values<'a> {
    pub fn new(kind: &'a Type, array: &'a ArrayRef) -> Self {
        let children = match kind {
            Type::List(item) | Type::Set(item) => {
                vec![Self::new(item, array.as_list::<i32>().values())]
            }
            Type::Map(key, value) => vec![
                Self::new(key, array.as_map().keys()),
                Self::new(value, array.as_map().values()),
            ],
            Type::Struct(own) => {
                let columns = &array.as_struct().columns()[usize::from(own.is_union)..];
                own.fields
                    .iter()
                    .zip(columns)
                    .map(|(field, column)| Self::new(&field.kind, column))
                    .collect()
            }
            _ => Vec::new(),
        };
        Self { kind, array, nulls: array.nulls(), children }
    }

    fn is_set(&self, row: usize) -> bool {
        self.nulls.is_none_or(|nulls| nulls.is_valid(row))
    }

    pub fn write(&self, row: usize, out: &mut impl TOutputProtocol) -> Faulty<()> {
        let array = self.array;
        let text = || array.as_string::<i32>().value(row);
        let invalid = || Fault::new(format!("{:?} is not a valid {}", text(), self.kind));
        match self.kind {
            Type::Bool => out.write_bool(array.as_boolean().value(row))?,
            Type::I8 => out.write_i8(array.as_primitive::<Int8Type>().value(row))?,
            Type::I16 => out.write_i16(array.as_primitive::<Int16Type>().value(row))?,
            Type::I32 => out.write_i32(array.as_primitive::<Int32Type>().value(row))?,
            Type::I64 => out.write_i64(array.as_primitive::<Int64Type>().value(row))?,
            Type::Double => out.write_double(array.as_primitive::<Float64Type>().value(row))?,
            Type::String => out.write_string(text())?,
            Type::Binary => out.write_bytes(array.as_binary::<i32>().value(row))?,
            Type::Uuid => out.write_uuid(&text().parse().map_err(|_| invalid())?)?,
            Type::Enum(values) => out.write_i32(
                values.number_of(text()).or_else(|| text().parse().ok()).ok_or_else(invalid)?,
            )?,
            // A set's header has the same bytes as a list's.
            Type::List(item) | Type::Set(item) => {
                let offsets = &array.as_list::<i32>().offsets()[row..];
                out.write_list_begin(&TListIdentifier::new(item.wire(), offsets[1] - offsets[0]))?;
                self.write_items(offsets, &["[]"], out)?;
            }
            Type::Map(key, value) => {
                let offsets = &array.as_map().offsets()[row..];
                out.write_map_begin(&TMapIdentifier::new(
                    key.wire(),
                    value.wire(),
                    offsets[1] - offsets[0],
                ))?;
                self.write_items(offsets, &[".key", ".value"], out)?;
            }
            Type::Struct(own) => {
                out.write_struct_begin(&TStructIdentifier { name: String::new() })?;
                let fields = own.fields.iter().zip(&self.children);
                if own.is_union {
                    let tags = array.as_struct().column(0).as_primitive::<Int8Type>();
                    let chosen = tags
                        .is_valid(row)
                        .then(|| fields.clone().nth(usize::try_from(tags.value(row)).ok()?));
                    let (field, values) =
                        chosen.flatten().filter(|(_, values)| values.is_set(row)).ok_or_else(
                            || Fault::new(format!("the union {} has no member set", own.name)),
                        )?;
                    if fields.filter(|(_, values)| values.is_set(row)).count() > 1 {
                        return Err(Fault::new(format!(
                            "the union {} has several members set",
                            own.name
                        )));
                    }
                    values.write_field(field, row, out)?;
                } else {
                    for (field, values) in fields.filter(|(_, values)| values.is_set(row)) {
                        values.write_field(field, row, out)?;
                    }
                }
                out.write_field_stop()?;
                out.write_struct_end()?;
            }
        }
        Ok(())
    }

    fn write_items(
        &self,
        offsets: &[i32],
        steps: &[&str],
        out: &mut impl TOutputProtocol,
    ) -> Faulty<()> {
        for item in offsets[0] as usize..offsets[1] as usize {
            for (values, step) in self.children.iter().zip(steps) {
                values.write(item, out).map_err(|fault| fault.within([step, ""]))?;
            }
        }
        Ok(())
    }

    fn write_field(&self, field: &Field, row: usize, out: &mut impl TOutputProtocol) -> Faulty<()> {
        out.write_field_begin(&TFieldIdentifier {
            name: None,
            field_type: self.kind.wire(),
            id: Some(field.id),
        })?;
        self.write(row, out).map_err(|fault| fault.within([".", &field.name]))?;
        Ok(out.write_field_end()?)
    }
}
