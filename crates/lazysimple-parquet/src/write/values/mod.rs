//! A column's values, in plain form or as indices into its dictionary.

mod booleans;
mod numbers;
mod strings;
mod table;
mod words;

use arrow_array::Array;
use arrow_buffer::NullBuffer;
use fearless_simd::Level;
use parquet::basic::{LogicalType, Type};
use parquet::schema::types::ColumnDescriptor;
pub(super) use words::Dense;

use super::Forms;
use super::bounds::Extremes;
use super::buffer::Buffer;
use super::choice::Size;
use crate::error::Result;

/// One batch's elements of a leaf.
pub(super) struct Input<'a> {
    pub array: &'a dyn Array,
    /// Those that are written. `None` if all are.
    pub present: Option<&'a NullBuffer>,
    /// How many those are, which is at least one.
    pub count: usize,
    pub simd: Level,
    pub dense: &'a mut Dense,
}

/// What is known of a page's values.
#[derive(Default)]
pub(super) struct PageRange {
    pub extremes: Extremes,
    pub nans: u64,
    pub string_bytes: usize,
}

/// The part of a column that depends on its type.
pub(super) trait Values: Send {
    /// Appends the values in Parquet's plain encoding.
    fn add_plain(&mut self, input: Input, page: &mut Buffer<u8>) -> Result<()>;

    /// Adds the values to the dictionary, and gives the index of each.
    fn add_indexed(&mut self, input: Input, indices: &mut [u32]) -> Result<()>;

    /// Says what the page holds, and starts the next. It has `indices` or else is `plain`.
    fn end_page(&mut self, indices: &[u32], plain: &mut Buffer<u8>) -> PageRange;

    fn has_dictionary(&self) -> bool {
        true
    }

    fn dictionary_size(&self) -> Size;

    /// Appends all of the dictionary's entries.
    fn write_dictionary(&self, page: &mut Buffer<u8>);

    /// Appends the entries at `indices`, which are all that use the dictionary, and empties it.
    fn undo_dictionary(&mut self, indices: &[u32], page: &mut Buffer<u8>);

    /// Another of its kind, with nothing in it.
    fn empty(&self) -> Box<dyn Values>;
}

pub(super) fn for_column(column: &ColumnDescriptor, forms: Forms) -> Box<dyn Values> {
    let is_decimal = matches!(column.logical_type_ref(), Some(LogicalType::Decimal(_)));
    match column.physical_type() {
        Type::BOOLEAN => Box::new(booleans::Booleans::default()),
        Type::INT32 | Type::FLOAT => Box::new(numbers::Numbers::<i32>::for_column(column, forms)),
        Type::INT64 | Type::DOUBLE => Box::new(numbers::Numbers::<i64>::for_column(column, forms)),
        Type::INT96 => Box::new(numbers::Numbers::<i128>::for_column(column, forms)),
        Type::FIXED_LEN_BYTE_ARRAY if is_decimal && column.type_length() <= 16 => {
            Box::new(numbers::Numbers::<i128>::for_column(column, forms))
        }
        Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY => {
            Box::new(strings::Strings::for_column(column))
        }
    }
}
