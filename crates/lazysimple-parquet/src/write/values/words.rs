//! Takes numbers of any Arrow type as integers of Parquet's widths, without their NULLs.

use std::hash::Hash;
use std::ops::{BitAnd, BitXor, Shr};

use arrow_array::Array;
use arrow_buffer::{ArrowNativeType, NullBuffer, ScalarBuffer, i256};
use arrow_schema::{ArrowError, DataType};
use fearless_simd::dispatch;

use super::Input;
use crate::calendar::{self, Calendar};
use crate::error::Result;
use crate::write::buffer::Buffer;

const MILLIS_PER_DAY: i64 = 86_400_000;

/// The bits of a number. Floats and unsigned integers are held as these too.
pub(super) trait Word:
    ArrowNativeType
    + Ord
    + Hash
    + Into<i128>
    + BitXor<Output = Self>
    + BitAnd<Output = Self>
    + Shr<usize, Output = Self>
{
    const MIN: Self;
    const MAX: Self;

    /// Keeps the low bits.
    fn wrapping_from(value: i128) -> Self;

    /// How far it is above `base`, which is not above it and is near.
    fn offset_from(self, base: Self) -> usize;

    fn room(dense: &mut Dense) -> &mut Buffer<Self>;
}

/// Room for one batch's values, which all columns use in turn.
#[derive(Default)]
pub(in crate::write) struct Dense {
    narrow: Buffer<i32>,
    medium: Buffer<i64>,
    wide: Buffer<i128>,
    /// The offsets of strings.
    pub(super) offsets: Buffer<i32>,
}

macro_rules! word {
    ($type:ty, $room:ident) => {
        impl Word for $type {
            const MIN: Self = <$type>::MIN;
            const MAX: Self = <$type>::MAX;

            #[inline(always)]
            fn wrapping_from(value: i128) -> Self {
                value as Self
            }

            #[inline(always)]
            fn offset_from(self, base: Self) -> usize {
                self.wrapping_sub(base) as u32 as usize
            }

            fn room(dense: &mut Dense) -> &mut Buffer<Self> {
                &mut dense.$room
            }
        }
    };
}
word!(i32, narrow);
word!(i64, medium);
word!(i128, wide);

/// The buffer of a primitive array, as numbers of the same size.
fn raw<T: ArrowNativeType>(array: &dyn Array) -> ScalarBuffer<T> {
    let buffer = arrow_array::downcast_primitive_array! {
        array => array.values().inner().clone(),
        other => unreachable!("Parquet's schema has {other} as no number")
    };
    ScalarBuffer::new(buffer, 0, array.len())
}

/// Calls `work` with the values that are present. Days are counted in `calendar`, and an INT96's
/// `W` is its nanoseconds since 1970.
pub(super) fn with_words<W: Word>(
    input: Input,
    calendar: Calendar,
    work: impl FnOnce(&[W]),
) -> Result<()> {
    let Input { array, present, count, simd, dense } = input;
    let data_type = array.data_type();
    let is_rebased = calendar == Calendar::Hybrid
        && matches!(data_type, DataType::Date32 | DataType::Date64 | DataType::Timestamp(..));
    let size = data_type.primitive_width().unwrap_or(0);
    if present.is_none() && size == size_of::<W>() && !is_rebased {
        work(&raw(array));
        return Ok(());
    }

    let words = W::room(dense).spare(count);
    macro_rules! gather {
        ($type:ty, $widen:expr) => {{
            let values = raw::<$type>(array);
            let convert = |value| W::wrapping_from($widen(value));
            dispatch!(simd, _ => gather(&values, present, convert, words));
        }};
    }
    match (data_type, size) {
        (DataType::UInt8, _) => gather!(u8, i128::from),
        (DataType::UInt16, _) => gather!(u16, i128::from),
        (DataType::Date64, _) => {
            gather!(i64, |millis: i64| millis.div_euclid(MILLIS_PER_DAY).into())
        }
        (_, 1) => gather!(i8, i128::from),
        (_, 2) => gather!(i16, i128::from),
        (_, 4) => gather!(i32, i128::from),
        (_, 8) => gather!(i64, i128::from),
        (_, 16) => gather!(i128, i128::from),
        _ => gather!(i256, i256::as_i128),
    }
    if is_rebased {
        rebase(words, data_type)?;
    }
    work(words);
    Ok(())
}

/// Fills `out` with the values that are present.
#[inline(always)]
pub(super) fn gather<T: Copy, W>(
    values: &[T],
    present: Option<&NullBuffer>,
    convert: impl Fn(T) -> W,
    out: &mut [W],
) {
    let Some(present) = present else {
        return out.iter_mut().zip(values).for_each(|(word, &value)| *word = convert(value));
    };
    let mut rest = out;
    for (values, mut bits) in values.chunks(64).zip(present.inner().bit_chunks().iter_padded()) {
        let out = rest.split_off_mut(..bits.count_ones() as usize).expect("there is room for each");
        for word in out {
            *word = convert(values[bits.trailing_zeros() as usize]);
            bits &= bits - 1;
        }
    }
}

/// Counts days as the old calendar does, and makes nanoseconds of timestamps.
fn rebase<W: Word>(words: &mut [W], data_type: &DataType) -> Result<()> {
    let (scale, per_day) = match data_type {
        DataType::Timestamp(unit, _) => {
            (calendar::nanos_in(*unit).into(), calendar::NANOS_PER_DAY.into())
        }
        _ => (1i128, 1i128),
    };
    for word in words {
        let value = (*word).into() * scale;
        let day = value.div_euclid(per_day) as i64;
        let Some(hybrid) = calendar::to_hybrid(day) else {
            let cause = "the calendar of Hive 2 has no days from October 5 to 14, 1582";
            return Err(ArrowError::CastError(cause.to_owned()).into());
        };
        *word = W::wrapping_from(value + i128::from(hybrid - day) * per_day);
    }
    Ok(())
}
