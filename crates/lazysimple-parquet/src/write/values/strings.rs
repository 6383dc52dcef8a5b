//! Strings and binary, and the rarer types that Parquet holds as a fixed count of bytes.

use std::hash::{BuildHasher, Hash, Hasher};

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal256Type, Float16Type, IntervalDayTimeType, IntervalYearMonthType};
use arrow_array::{Array, BinaryArray};
use arrow_schema::{DataType, IntervalUnit};
use fearless_simd::dispatch;
use parquet::basic::{ConvertedType, LogicalType, Type};
use parquet::schema::types::ColumnDescriptor;

use super::table::Table;
use super::words::gather;
use super::{Input, PageRange, Values};
use crate::error::{Error, Result};
use crate::write::bounds::{Extremes, LONGEST_BOUND};
use crate::write::buffer::Buffer;
use crate::write::choice::Size;

/// A string up to this long is copied by one move of this many bytes.
const MOVED: usize = 64;

/// What a column's values are.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Text,
    Binary,
    /// So many bytes, which compare as bytes.
    Fixed(usize),
    /// So many bytes, whose order is not that of their bytes.
    Opaque(usize),
}

/// Strings that follow each other in one buffer.
#[derive(Clone, Copy)]
struct Packed<'a> {
    data: &'a [u8],
    /// One more than there are strings.
    offsets: &'a [i32],
}

impl<'a> Packed<'a> {
    #[inline(always)]
    fn get(self, row: usize) -> &'a [u8] {
        &self.data[self.offsets[row] as usize..self.offsets[row + 1] as usize]
    }

    /// The start and the length of each.
    #[inline(always)]
    fn spans(self) -> impl Iterator<Item = (usize, usize)> {
        let span = |(&start, &end): (&i32, &i32)| (start as usize, (end - start) as usize);
        self.offsets.iter().zip(&self.offsets[1..]).map(span)
    }

    fn bytes(self) -> usize {
        (self.offsets[self.offsets.len() - 1] - self.offsets[0]) as usize
    }

    /// The first `16 * N` bytes of a string, with zeros after a shorter one.
    #[inline(always)]
    fn head<const N: usize>(self, start: usize, length: usize) -> [u128; N] {
        /// Any 32 of these bytes are a mask with its ones at the front.
        static MASKS: [[u8; 32]; 2] = [[0xff; 32], [0; 32]];
        let words = |bytes: &[u8]| -> [u128; N] {
            std::array::from_fn(|word| u128::from_le_bytes(bytes.as_chunks().0[word]))
        };
        let bytes = match self.data.get(start..start + 16 * N) {
            Some(bytes) => words(bytes),
            None => words(&padded(&self.data[start..])),
        };
        let mask = words(&MASKS.as_flattened()[32 - length.min(32)..][..32]);
        std::array::from_fn(|word| bytes[word] & mask[word])
    }
}

#[cold]
fn padded(end: &[u8]) -> [u8; 32] {
    std::array::from_fn(|at| end.get(at).copied().unwrap_or(0))
}

/// Stands for a string in the dictionary's table. A short one is there whole, with its length in the
/// last byte. Of any other there is a hash.
#[derive(Clone, Copy, Eq)]
struct Key<const N: usize>([u128; N]);

impl<const N: usize> PartialEq for Key<N> {
    /// With no branch.
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.0.iter().zip(other.0).fold(0, |different, (own, other)| different | own ^ other) == 0
    }
}

impl<const N: usize> Hash for Key<N> {
    #[inline(always)]
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.iter().for_each(|&word| state.write_u128(word));
    }
}

impl<const N: usize> Key<N> {
    const LONGEST_WHOLE: usize = 16 * N - 1;

    #[inline(always)]
    fn whole(strings: Packed, row: usize) -> Self {
        let start = strings.offsets[row] as usize;
        let length = strings.offsets[row + 1] as usize - start;
        let mut words = strings.head::<N>(start, length);
        words[N - 1] |= (length as u128) << 120;
        Self(words)
    }

    fn of_hash(hash: u64) -> Self {
        Self([u128::MAX << 64 | u128::from(hash); N])
    }
}

/// The key of each of the dictionary's entries. The first batch decides how long they are.
enum Keys {
    Short(Vec<Key<1>>),
    Long(Vec<Key<2>>),
}

struct Dictionary {
    /// The entries, one after another.
    data: Vec<u8>,
    offsets: Vec<i32>,
    keys: Option<Keys>,
    table: Table,
}

impl Default for Dictionary {
    fn default() -> Self {
        Self { data: Vec::new(), offsets: vec![0], keys: None, table: Table::default() }
    }
}

impl Dictionary {
    fn entries(&self) -> Packed<'_> {
        Packed { data: &self.data, offsets: &self.offsets }
    }

    #[inline(always)]
    fn add(&mut self, strings: Packed, indices: &mut [u32]) {
        let longest = strings.spans().map(|(_, length)| length as u32).max().unwrap_or(0) as usize;
        let mut keys =
            self.keys.take().unwrap_or_else(|| match longest <= Key::<1>::LONGEST_WHOLE {
                true => Keys::Short(Vec::new()),
                false => Keys::Long(Vec::new()),
            });
        match &mut keys {
            Keys::Short(keys) => self.add_by(keys, strings, longest, indices),
            Keys::Long(keys) => self.add_by(keys, strings, longest, indices),
        }
        self.keys = Some(keys);
    }

    #[inline(always)]
    fn add_by<const N: usize>(
        &mut self,
        keys: &mut Vec<Key<N>>,
        strings: Packed,
        longest: usize,
        indices: &mut [u32],
    ) {
        let Self { data, offsets, table, .. } = self;
        if longest <= Key::<N>::LONGEST_WHOLE {
            let added = |row| {
                data.extend_from_slice(strings.get(row));
                offsets.push(data.len() as i32);
            };
            return table.insert_all(
                keys,
                indices,
                #[inline(always)]
                |row| Key::whole(strings, row),
                added,
            );
        }
        for (row, index) in indices.iter_mut().enumerate() {
            let string = strings.get(row);
            let is_whole = string.len() <= Key::<N>::LONGEST_WHOLE;
            let key = if is_whole {
                Key::whole(strings, row)
            } else {
                Key::of_hash(table.hasher().hash_one(string))
            };
            let entries = Packed { data, offsets };
            *index = table.insert(keys, key, |entry| is_whole || entries.get(entry) == string);
            if keys.len() == offsets.len() {
                data.extend_from_slice(string);
                offsets.push(data.len() as i32);
            }
        }
    }
}

/// Finds the least and the greatest of some strings. Most lose on their first sixteen bytes.
struct Contest<'a> {
    least: &'a [u8],
    greatest: &'a [u8],
    /// The first bytes of those, as numbers.
    least_head: u128,
    greatest_head: u128,
}

impl<'a> Contest<'a> {
    fn new(first: &'a [u8]) -> Self {
        let head = u128::from_be_bytes(*padded(first).first_chunk().expect("it has 32 bytes"));
        Self { least: first, greatest: first, least_head: head, greatest_head: head }
    }

    #[inline(always)]
    fn enter(&mut self, strings: Packed<'a>, start: usize, length: usize) {
        let head = strings.head::<1>(start, length)[0].swap_bytes();
        if head <= self.least_head && strings.data[start..start + length] < *self.least {
            self.least = &strings.data[start..start + length];
            self.least_head = head;
        }
        if head >= self.greatest_head && strings.data[start..start + length] > *self.greatest {
            self.greatest = &strings.data[start..start + length];
            self.greatest_head = head;
        }
    }

    fn extremes(&self, kind: Kind) -> Extremes {
        match kind {
            Kind::Text | Kind::Binary => {
                Extremes::of_strings(self.least, self.greatest, kind == Kind::Text)
            }
            // A bound of these cannot be cut.
            Kind::Fixed(..=LONGEST_BOUND) => Extremes::of_strings(self.least, self.greatest, false),
            Kind::Fixed(_) | Kind::Opaque(_) => Extremes::Unknown,
        }
    }
}

pub(super) struct Strings {
    kind: Kind,
    page: PageRange,
    dictionary: Dictionary,
}

impl Strings {
    pub fn for_column(column: &ColumnDescriptor) -> Self {
        let size = column.type_length() as usize;
        let kind = match (column.physical_type(), column.logical_type_ref()) {
            (Type::BYTE_ARRAY, Some(LogicalType::String | LogicalType::Json)) => Kind::Text,
            (Type::BYTE_ARRAY, _) => Kind::Binary,
            (_, Some(LogicalType::Decimal(_) | LogicalType::Float16)) => Kind::Opaque(size),
            _ if column.converted_type() == ConvertedType::INTERVAL => Kind::Opaque(size),
            _ => Kind::Fixed(size),
        };
        Self::new(kind)
    }

    fn new(kind: Kind) -> Self {
        Self { kind, page: PageRange::default(), dictionary: Dictionary::default() }
    }

    /// Calls `work` with the strings that are present.
    fn with_strings(&mut self, input: Input, work: impl FnOnce(&mut Self, Packed)) -> Result<()> {
        let Input { array, present, count, simd, dense } = input;
        let converted;
        let mut strings = match (self.kind, array.data_type()) {
            (_, DataType::Utf8) => {
                let array = array.as_string::<i32>();
                Packed { data: array.value_data(), offsets: array.value_offsets() }
            }
            (Kind::Fixed(size) | Kind::Opaque(size), _) => {
                converted = as_binary(array, size)?;
                Packed { data: converted.value_data(), offsets: converted.value_offsets() }
            }
            _ => {
                let array = array.as_binary::<i32>();
                Packed { data: array.value_data(), offsets: array.value_offsets() }
            }
        };
        let copied;
        if let Some(present) = present {
            let offsets = dense.offsets.spare(2 * count + 1);
            let (offsets, ends) = offsets.split_at_mut(count + 1);
            let (starts, last) = offsets.split_at_mut(count);
            dispatch!(simd, _ => gather(&strings.offsets[..array.len()], Some(present), |at| at, starts));
            dispatch!(simd, _ => gather(&strings.offsets[1..], Some(present), |at| at, ends));
            last[0] = ends[count - 1];
            // The strings still follow each other, unless a NULL has bytes.
            if offsets[1..] == *ends {
                strings.offsets = offsets;
            } else {
                copied = BinaryArray::from_iter_values(
                    present.valid_indices().map(|row| strings.get(row)).collect::<Vec<_>>(),
                );
                strings = Packed { data: copied.value_data(), offsets: copied.value_offsets() };
            }
        }
        self.page.string_bytes += strings.bytes();
        work(self, strings);
        Ok(())
    }

    /// How many bytes of length come before each value.
    fn length_size(&self) -> usize {
        if matches!(self.kind, Kind::Text | Kind::Binary) { 4 } else { 0 }
    }

    #[inline(always)]
    fn write(&self, strings: Packed, out: &mut Buffer<u8>) {
        if self.length_size() == 0 {
            return out.extend(&strings.data[strings.offsets[0] as usize..][..strings.bytes()]);
        }
        let size = strings.bytes() + 4 * (strings.offsets.len() - 1);
        let room = out.spare(size + MOVED);
        let mut position = 0;
        for (start, length) in strings.spans() {
            let (head, rest) =
                room[position..].split_first_chunk_mut().expect("there is room for it");
            *head = (length as u32).to_le_bytes();
            match strings.data.get(start..start + MOVED) {
                Some(more) if length <= MOVED => rest[..MOVED].copy_from_slice(more),
                _ => rest[..length].copy_from_slice(&strings.data[start..start + length]),
            }
            position += 4 + length;
        }
        out.advance(size);
    }

    /// Widens the page's range by the dictionary's entries at `indices`.
    fn note_entries(&mut self, indices: &[u32]) {
        let Some(&first) = indices.first() else { return };
        let entries = self.dictionary.entries();
        let mut is_used = vec![false; entries.offsets.len() - 1];
        indices.iter().for_each(|&index| is_used[index as usize] = true);
        let mut contest = Contest::new(entries.get(first as usize));
        for ((start, length), _) in entries.spans().zip(is_used).filter(|(_, is_used)| *is_used) {
            contest.enter(entries, start, length);
        }
        self.page.extremes.merge(contest.extremes(self.kind));
    }
}

impl Values for Strings {
    fn add_plain(&mut self, input: Input, page: &mut Buffer<u8>) -> Result<()> {
        let simd = input.simd;
        self.with_strings(input, |own, strings| {
            let mut contest = Contest::new(strings.get(0));
            dispatch!(simd, _ => {
                own.write(strings, page);
                for (start, length) in strings.spans() {
                    contest.enter(strings, start, length);
                }
            });
            own.page.extremes.merge(contest.extremes(own.kind));
        })
    }

    fn add_indexed(&mut self, input: Input, indices: &mut [u32]) -> Result<()> {
        let simd = input.simd;
        self.with_strings(
            input,
            |own, strings| dispatch!(simd, _ => own.dictionary.add(strings, indices)),
        )
    }

    fn end_page(&mut self, indices: &[u32], _: &mut Buffer<u8>) -> PageRange {
        self.note_entries(indices);
        std::mem::take(&mut self.page)
    }

    fn dictionary_size(&self) -> Size {
        let entries = self.dictionary.offsets.len() - 1;
        Size { entries, bytes: self.dictionary.data.len() + entries * self.length_size() }
    }

    fn write_dictionary(&self, page: &mut Buffer<u8>) {
        self.write(self.dictionary.entries(), page);
    }

    fn undo_dictionary(&mut self, indices: &[u32], page: &mut Buffer<u8>) {
        self.note_entries(indices);
        let dictionary = std::mem::take(&mut self.dictionary);
        for &index in indices {
            let offsets = &dictionary.offsets[index as usize..][..2];
            self.write(Packed { data: &dictionary.data, offsets }, page);
        }
    }

    fn empty(&self) -> Box<dyn Values> {
        Box::new(Self::new(self.kind))
    }
}

/// Each value as Parquet's `size` bytes.
fn as_binary(array: &dyn Array, size: usize) -> Result<BinaryArray> {
    /// Parquet's interval is months, days and milliseconds.
    fn interval(parts: [i32; 3]) -> Vec<u8> {
        parts.map(i32::to_le_bytes).concat()
    }
    let value = |row| -> Result<Vec<u8>> {
        Ok(match array.data_type() {
            DataType::FixedSizeBinary(_) => array.as_fixed_size_binary().value(row).to_vec(),
            DataType::Float16 => {
                array.as_primitive::<Float16Type>().value(row).to_le_bytes().to_vec()
            }
            DataType::Decimal256(..) => {
                array.as_primitive::<Decimal256Type>().value(row).to_be_bytes()[32 - size..]
                    .to_vec()
            }
            DataType::Interval(IntervalUnit::YearMonth) => {
                interval([array.as_primitive::<IntervalYearMonthType>().value(row), 0, 0])
            }
            DataType::Interval(IntervalUnit::DayTime) => {
                let value = array.as_primitive::<IntervalDayTimeType>().value(row);
                interval([0, value.days, value.milliseconds])
            }
            other => return Err(Error::Unsupported(format!("Parquet has no type for {other}"))),
        })
    };
    Ok(BinaryArray::from_iter_values((0..array.len()).map(value).collect::<Result<Vec<_>>>()?))
}
