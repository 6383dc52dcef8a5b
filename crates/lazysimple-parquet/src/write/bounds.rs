//! The least and the greatest value of a page, a chunk and a file.

use parquet::basic::Type;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::statistics::{Statistics, ValueStatistics};
use parquet::schema::types::ColumnDescriptor;

/// A longer string is cut to make a bound.
pub(super) const LONGEST_BOUND: usize = 64;
/// How many of a file's columns get [`ColumnBounds`].
const BOUNDED_COLUMNS: usize = 100;

/// A value that no other of a column is below, or above.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Bound {
    /// Of a number, its place in the column's order. Strings have 0, and go by their bytes.
    pub rank: i128,
    /// In Parquet's plain encoding, with no length before it.
    pub bytes: Vec<u8>,
    /// Whether the column has this very value.
    pub is_exact: bool,
}

/// What is known of the range of some values.
#[derive(Debug, Clone, Default)]
pub(super) enum Extremes {
    /// There are none.
    #[default]
    Empty,
    Known {
        least: Bound,
        greatest: Bound,
    },
    /// The type has no order, or there is a NaN. Engines differ on where that sorts, so any bounds
    /// would let one of them skip rows that it wants.
    Unknown,
}

/// The range of one column's values in a file.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ColumnBounds {
    /// Its path in Parquet's schema, with dots between the names.
    pub column: String,
    /// How many of its slots have no value.
    pub nulls: u64,
    /// No value is less. It is in Parquet's plain encoding, with no length before a string.
    pub least: Option<Vec<u8>>,
    /// No value is greater.
    pub greatest: Option<Vec<u8>>,
}

impl Extremes {
    /// Of strings. Text is cut only between its characters.
    pub fn of_strings(least: &[u8], greatest: &[u8], is_text: bool) -> Self {
        let bound =
            |bytes: Vec<u8>, whole: &[u8]| Bound { rank: 0, is_exact: bytes == whole, bytes };
        let above = match greatest.len() {
            ..=LONGEST_BOUND => Some(greatest.to_vec()),
            _ => successor(prefix(greatest, is_text), is_text),
        };
        match above {
            Some(above) => Self::Known {
                least: bound(prefix(least, is_text).to_vec(), least),
                greatest: bound(above, greatest),
            },
            None => Self::Unknown,
        }
    }

    pub fn merge(&mut self, other: Self) {
        match (&mut *self, other) {
            (Self::Known { least, greatest }, Self::Known { least: low, greatest: high }) => {
                if low < *least {
                    *least = low;
                }
                if high > *greatest {
                    *greatest = high;
                }
            }
            (Self::Unknown, _) | (_, Self::Empty) => {}
            (_, other) => *self = other,
        }
    }
}

fn prefix(value: &[u8], is_text: bool) -> &[u8] {
    if value.len() <= LONGEST_BOUND {
        return value;
    }
    let starts_character = |&end: &usize| !is_text || value[end] & 0xc0 != 0x80;
    &value[..(0..=LONGEST_BOUND).rfind(starts_character).unwrap_or(0)]
}

/// A short value above all that start with `prefix`, if there is one.
fn successor(prefix: &[u8], is_text: bool) -> Option<Vec<u8>> {
    if !is_text {
        let last = prefix.iter().rposition(|&byte| byte < u8::MAX)?;
        return Some([&prefix[..last], &[prefix[last] + 1]].concat());
    }
    let text = str::from_utf8(prefix).ok()?;
    let (end, next) =
        text.char_indices().rev().find_map(|(at, c)| Some((at, (c..=char::MAX).nth(1)?)))?;
    Some(format!("{}{next}", &text[..end]).into_bytes())
}

/// The statistics of a column chunk.
pub(super) fn statistics(
    column: &ColumnDescriptor,
    extremes: &Extremes,
    nulls: u64,
    nans: Option<u64>,
) -> Statistics {
    fn typed<T>(extremes: &Extremes, nulls: u64, read: impl Fn(&[u8]) -> T) -> ValueStatistics<T> {
        let Extremes::Known { least, greatest } = extremes else {
            return ValueStatistics::new(None, None, None, Some(nulls), false);
        };
        ValueStatistics::new(
            Some(read(&least.bytes)),
            Some(read(&greatest.bytes)),
            None,
            Some(nulls),
            false,
        )
        .with_min_is_exact(least.is_exact)
        .with_max_is_exact(greatest.is_exact)
    }
    fn array<const N: usize>(bytes: &[u8]) -> [u8; N] {
        bytes.try_into().expect("a bound has its type's size")
    }
    let has_old_fields = has_old_order(column);
    macro_rules! number {
        ($type:ty) => {
            typed(extremes, nulls, |bytes| <$type>::from_le_bytes(array(bytes)))
                .with_backwards_compatible_min_max(has_old_fields)
                .with_nan_count(nans)
        };
    }
    match column.physical_type() {
        Type::BOOLEAN => Statistics::Boolean(typed(extremes, nulls, |bytes| bytes == [1])),
        Type::INT32 => Statistics::Int32(number!(i32)),
        Type::INT64 => Statistics::Int64(number!(i64)),
        Type::FLOAT => Statistics::Float(number!(f32)),
        Type::DOUBLE => Statistics::Double(number!(f64)),
        Type::INT96 => Statistics::Int96(typed(&Extremes::Unknown, nulls, |_| Default::default())),
        Type::BYTE_ARRAY => {
            Statistics::ByteArray(typed(extremes, nulls, |bytes| bytes.to_vec().into()))
        }
        Type::FIXED_LEN_BYTE_ARRAY => {
            Statistics::FixedLenByteArray(typed(extremes, nulls, |bytes| bytes.to_vec().into()))
        }
    }
}

/// Whether the column's order is the one that the format's first statistics had.
pub(super) fn has_old_order(column: &ColumnDescriptor) -> bool {
    match column.physical_type() {
        Type::INT32 | Type::INT64 => column.sort_order().is_signed(),
        Type::FLOAT | Type::DOUBLE => true,
        _ => false,
    }
}

/// Gathers the bounds of a file's row groups.
#[derive(Default)]
pub(super) struct FileBounds(Vec<Gathered>);

struct Gathered {
    column: String,
    nulls: u64,
    extremes: Extremes,
}

impl FileBounds {
    pub fn add(
        &mut self,
        position: usize,
        chunk: &ColumnChunkMetaData,
        nulls: u64,
        extremes: Extremes,
    ) {
        if let Some(column) = self.0.get_mut(position) {
            column.nulls += nulls;
            column.extremes.merge(extremes);
        } else if position < BOUNDED_COLUMNS {
            self.0.push(Gathered { column: chunk.column_path().string(), nulls, extremes });
        }
    }

    pub fn finish(self) -> Vec<ColumnBounds> {
        let bounds = |Gathered { column, nulls, extremes }| match extremes {
            Extremes::Known { least, greatest } => ColumnBounds {
                column,
                nulls,
                least: Some(least.bytes),
                greatest: Some(greatest.bytes),
            },
            _ => ColumnBounds { column, nulls, least: None, greatest: None },
        };
        self.0.into_iter().map(bounds).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_maximum_is_still_above_its_value() {
        let long = |unit: &str| unit.repeat(70);
        for (value, expected) in [
            (long("a"), Some("a".repeat(63) + "b")),
            (long("€"), Some("€".repeat(20) + "₭")),
            (long("\u{d7ff}"), Some("\u{d7ff}".repeat(20) + "\u{e000}")),
            ("a".to_owned() + &long("\u{10ffff}"), Some("b".to_owned())),
            (long("\u{10ffff}"), None),
        ] {
            let greatest = match Extremes::of_strings(b"", value.as_bytes(), true) {
                Extremes::Known { greatest, .. } => String::from_utf8(greatest.bytes).ok(),
                _ => None,
            };
            assert_eq!(greatest, expected);
        }
    }
}
