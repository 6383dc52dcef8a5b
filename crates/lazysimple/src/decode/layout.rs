//! Turns decoded strings and binary into the Arrow layout that the caller's schema asks for.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{ArrowDictionaryKeyType, ByteArrayType, ByteViewType};
use arrow_array::*;
use arrow_buffer::{ArrowNativeType, Buffer, NullBuffer, OffsetBuffer};
use arrow_schema::{ArrowError, DataType};

use crate::dictionary::dictionary_encode;
use crate::error::{Error, ErrorKind, Result};
use crate::plan::Node;

/// A `Utf8` or `Binary` array. Checking it again would cost a pass over every string, so only
/// debug builds do.
///
/// # Safety
///
/// `offsets` must rise from 0 to the length of `values`, with one more than `nulls` has bits.
/// With `is_text`, each value must be valid UTF-8.
pub(super) unsafe fn plain_array(
    offsets: Vec<i32>,
    values: Vec<u8>,
    nulls: Option<NullBuffer>,
    is_text: bool,
) -> ArrayRef {
    // SAFETY: these are the conditions that the caller guarantees.
    let array: ArrayRef = unsafe {
        let offsets = OffsetBuffer::new_unchecked(offsets.into());
        if is_text {
            Arc::new(StringArray::new_unchecked(offsets, values.into(), nulls))
        } else {
            Arc::new(BinaryArray::new_unchecked(offsets, values.into(), nulls))
        }
    };
    debug_assert!(array.to_data().validate_full().is_ok());
    array
}

pub(super) fn convert(plain: ArrayRef, node: &Node) -> Result<ArrayRef> {
    to_type(plain, node.field.data_type()).map_err(|error| refused(error, node))
}

/// An array that Arrow cannot hold, such as a dictionary with more values than its keys can number.
pub(super) fn refused(error: ArrowError, node: &Node) -> Error {
    let message = format!("a batch does not fit {}: {error}", node.field.data_type());
    Error::new(ErrorKind::Limit, message).in_column(&node.path)
}

fn to_type(plain: ArrayRef, data_type: &DataType) -> Result<ArrayRef, ArrowError> {
    Ok(match data_type {
        DataType::LargeUtf8 => {
            Arc::new(widen::<_, types::LargeUtf8Type>(plain.as_string::<i32>())?)
        }
        DataType::LargeBinary => {
            Arc::new(widen::<_, types::LargeBinaryType>(plain.as_binary::<i32>())?)
        }
        DataType::Utf8View => Arc::new(views::<_, types::StringViewType>(plain.as_string())),
        DataType::BinaryView => Arc::new(views::<_, types::BinaryViewType>(plain.as_binary())),
        DataType::FixedSizeBinary(size) => {
            Arc::new(FixedSizeBinaryArray::try_from_sparse_iter_with_size(
                plain.as_binary::<i32>().iter(),
                *size,
            )?)
        }
        DataType::Dictionary(key_type, value_type) => {
            let (keys, values) =
                dictionary_encode(&plain).expect("the array is Utf8 or Binary").into_parts();
            let values = to_type(values, value_type)?;
            macro_rules! with_keys {
                ($key:ty) => {
                    dictionary::<$key>(&keys, values)?
                };
            }
            downcast_integer!(**key_type => (with_keys), _ => unreachable!("the plan checks key types"))
        }
        _ => plain,
    })
}

/// Arrow's own conversion branches on each value's length, which cannot be predicted.
fn views<Plain: ByteArrayType<Offset = i32>, View: ByteViewType<Native = Plain::Native>>(
    array: &GenericByteArray<Plain>,
) -> GenericByteViewArray<View> {
    /// By length: the bytes that a view holds itself.
    static KEPT: [u128; 14] = {
        let (mut masks, mut length) = ([u32::MAX as u128; 14], 0);
        while length <= 12 {
            masks[length] = (1 << (8 * length)) - 1;
            length += 1;
        }
        masks
    };
    let data = array.value_data();
    let view = |bounds: &[i32]| {
        let (start, length) = (bounds[0] as usize, (bounds[1] - bounds[0]) as usize);
        let Some(&head) = data[start..].first_chunk() else {
            return builder::make_view(&data[start..start + length], 0, start as u32);
        };
        let offset = std::hint::select_unpredictable(length > 12, start as u128, 0);
        length as u128 | (u128::from_le_bytes(head) & KEPT[length.min(13)]) << 32 | offset << 96
    };
    let views: Vec<_> = array.value_offsets().windows(2).map(view).collect();
    // SAFETY: each view is that of one value of a valid array, and buffer 0 is that array's data.
    let views = unsafe {
        GenericByteViewArray::new_unchecked(
            views.into(),
            [array.values().clone()].into(),
            array.nulls().cloned(),
        )
    };
    debug_assert!(views.to_data().validate_full().is_ok());
    views
}

pub(super) fn widen_offsets(offsets: &[i32]) -> OffsetBuffer<i64> {
    OffsetBuffer::new(offsets.iter().map(|&offset| i64::from(offset)).collect())
}

fn widen<Small: ByteArrayType<Offset = i32>, Large: ByteArrayType<Offset = i64>>(
    array: &GenericByteArray<Small>,
) -> Result<GenericByteArray<Large>, ArrowError> {
    GenericByteArray::try_new(
        widen_offsets(array.offsets()),
        Buffer::clone(array.values()),
        array.nulls().cloned(),
    )
}

fn dictionary<K: ArrowDictionaryKeyType>(
    keys: &Int32Array,
    values: ArrayRef,
) -> Result<ArrayRef, ArrowError> {
    K::Native::from_usize(values.len().saturating_sub(1))
        .ok_or(ArrowError::DictionaryKeyOverflowError)?;
    Ok(Arc::new(DictionaryArray::<K>::try_new(
        keys.unary(|key| K::Native::usize_as(key as usize)),
        values,
    )?))
}
