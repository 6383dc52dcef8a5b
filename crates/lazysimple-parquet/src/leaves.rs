//! Walks the primitive arrays inside a column, in the order of Parquet's columns.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, FixedSizeListArray, LargeListArray, ListArray, MapArray, StructArray,
};
use arrow_schema::{ArrowError, DataType, Field, FieldRef};

pub(crate) fn retyped(field: &FieldRef, array: &dyn Array) -> FieldRef {
    Arc::new(Field::clone(field).with_data_type(array.data_type().clone()))
}

/// The type of the values, whichever way Arrow encodes them.
pub(crate) fn value_type(data_type: &DataType) -> &DataType {
    match data_type {
        DataType::Dictionary(_, values) => value_type(values),
        DataType::RunEndEncoded(_, values) => value_type(values.data_type()),
        plain => plain,
    }
}

/// The type around other children. A primitive stays as it is.
pub fn map_children(
    data_type: &DataType,
    mut replace: impl FnMut(&FieldRef) -> FieldRef,
) -> DataType {
    match data_type {
        DataType::List(item) => DataType::List(replace(item)),
        DataType::LargeList(item) => DataType::LargeList(replace(item)),
        DataType::FixedSizeList(item, size) => DataType::FixedSizeList(replace(item), *size),
        DataType::Map(entry, sorted) => DataType::Map(replace(entry), *sorted),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(replace).collect()),
        leaf => leaf.clone(),
    }
}

/// Rebuilds an array around other leaves.
pub(crate) fn map_leaves(
    array: &ArrayRef,
    replace: &mut dyn FnMut(&ArrayRef) -> Result<ArrayRef, ArrowError>,
) -> Result<ArrayRef, ArrowError> {
    Ok(match array.data_type() {
        DataType::List(_) => {
            let (item, offsets, items, nulls) = array.as_list::<i32>().clone().into_parts();
            let items = map_leaves(&items, replace)?;
            Arc::new(ListArray::try_new(retyped(&item, &items), offsets, items, nulls)?)
        }
        DataType::LargeList(_) => {
            let (item, offsets, items, nulls) = array.as_list::<i64>().clone().into_parts();
            let items = map_leaves(&items, replace)?;
            Arc::new(LargeListArray::try_new(retyped(&item, &items), offsets, items, nulls)?)
        }
        DataType::FixedSizeList(..) => {
            let (item, size, items, nulls) = array.as_fixed_size_list().clone().into_parts();
            let items = map_leaves(&items, replace)?;
            Arc::new(FixedSizeListArray::try_new_with_length(
                retyped(&item, &items),
                size,
                items,
                nulls,
                array.len(),
            )?)
        }
        DataType::Map(..) => {
            let (entry, offsets, entries, nulls, sorted) = array.as_map().clone().into_parts();
            let entries = map_leaves(&(Arc::new(entries) as ArrayRef), replace)?;
            Arc::new(MapArray::try_new(
                retyped(&entry, &entries),
                offsets,
                entries.as_struct().clone(),
                nulls,
                sorted,
            )?)
        }
        DataType::Struct(_) => {
            let (fields, columns, nulls) = array.as_struct().clone().into_parts();
            let columns = columns
                .iter()
                .map(|column| map_leaves(column, replace))
                .collect::<Result<Vec<_>, _>>()?;
            let fields =
                fields.iter().zip(&columns).map(|(field, column)| retyped(field, column)).collect();
            Arc::new(StructArray::try_new(fields, columns, nulls)?)
        }
        _ => replace(array)?,
    })
}

pub(crate) fn leaves(array: &ArrayRef) -> Result<Vec<ArrayRef>, ArrowError> {
    let mut leaves = Vec::new();
    map_leaves(array, &mut |leaf| {
        leaves.push(leaf.clone());
        Ok(leaf.clone())
    })?;
    Ok(leaves)
}
