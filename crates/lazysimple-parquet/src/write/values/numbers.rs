//! Integers, floats, decimals, dates and timestamps.

use std::hint::select_unpredictable;

use arrow_buffer::ToByteSlice;
use fearless_simd::{Level, dispatch};
use parquet::basic::{SortOrder, Type};
use parquet::schema::types::ColumnDescriptor;

use super::table::Table;
use super::words::{Word, with_words};
use super::{Input, PageRange, Values};
use crate::calendar::{self, Calendar};
use crate::error::Result;
use crate::write::Forms;
use crate::write::bounds::{Bound, Extremes};
use crate::write::buffer::Buffer;
use crate::write::choice::Size;

/// Integers within a range of this size can find their index in an array, with no hashing.
const DIRECT_RANGE: i128 = 1 << 19;
/// Such an array may have this many places for each value that the column has had.
const DIRECT_PLACES_PER_VALUE: i128 = 64;
const UNSEEN: u32 = u32::MAX;

/// How a number is written.
#[derive(Clone, Copy)]
enum Layout {
    LittleEndian,
    /// A decimal, in so many bytes.
    BigEndian(usize),
    /// The nanoseconds of the day, and then the Julian day.
    Int96,
}

/// Maps a number's bits to its *rank*, which compares as a signed integer as the number itself
/// does. The same mapping leads back.
///
/// ```text
///            flipped always   flipped if negative
/// signed     0000…0           0000…0
/// unsigned   1000…0           0000…0
/// float      0000…0           0111…1
/// ```
#[derive(Clone, Copy)]
struct Order<W> {
    always: W,
    if_negative: W,
    /// Of floats, the rank of infinity. That of a NaN is further out.
    infinity: Option<W>,
}

impl<W: Word> Order<W> {
    #[inline(always)]
    fn rank(self, word: W) -> W {
        word ^ self.always ^ (word >> (8 * size_of::<W>() - 1) & self.if_negative)
    }

    fn is_nan(self, rank: W) -> bool {
        let Some(infinity) = self.infinity else { return false };
        let negative_infinity = !infinity.into();
        rank > infinity || rank.into() < negative_infinity
    }
}

/// The ranks of the least and the greatest of some numbers.
#[derive(Clone, Copy)]
struct Range<W> {
    least: W,
    greatest: W,
}

impl<W: Word> Range<W> {
    const EMPTY: Self = Self { least: W::MAX, greatest: W::MIN };

    #[inline(always)]
    fn of(words: &[W], order: Order<W>) -> Self {
        words.iter().map(|&word| order.rank(word)).fold(Self::EMPTY, |range, rank| Self {
            least: range.least.min(rank),
            greatest: range.greatest.max(rank),
        })
    }

    fn with(self, other: Self) -> Self {
        Self { least: self.least.min(other.least), greatest: self.greatest.max(other.greatest) }
    }
}

/// Finds a number's place in the dictionary.
enum Index<W> {
    /// Has a place for each rank from `base` on.
    Direct {
        base: W,
        places: Vec<u32>,
    },
    Hashed(Table),
}

pub(super) struct Numbers<W> {
    layout: Layout,
    order: Order<W>,
    calendar: Calendar,
    page: Range<W>,
    page_nans: u64,
    entries: Vec<W>,
    /// That of the entries.
    range: Range<W>,
    index: Index<W>,
    indexed_values: usize,
}

impl<W: Word> Numbers<W> {
    pub fn for_column(column: &ColumnDescriptor, forms: Forms) -> Self {
        let zero = W::default();
        let float = |bits: i128| Order {
            always: zero,
            if_negative: W::MAX,
            infinity: Some(W::wrapping_from(bits)),
        };
        let order = match (column.physical_type(), column.sort_order()) {
            (Type::FLOAT, _) => float(f32::INFINITY.to_bits().into()),
            (Type::DOUBLE, _) => float(f64::INFINITY.to_bits().into()),
            (_, SortOrder::UNSIGNED) => Order { always: W::MIN, if_negative: zero, infinity: None },
            _ => Order { always: zero, if_negative: zero, infinity: None },
        };
        let layout = match column.physical_type() {
            Type::FIXED_LEN_BYTE_ARRAY => Layout::BigEndian(column.type_length() as usize),
            Type::INT96 => Layout::Int96,
            _ => Layout::LittleEndian,
        };
        let calendar = if forms == Forms::Legacy { Calendar::Hybrid } else { Calendar::Gregorian };
        Self::new(layout, order, calendar)
    }

    fn new(layout: Layout, order: Order<W>, calendar: Calendar) -> Self {
        Self {
            layout,
            order,
            calendar,
            page: Range::EMPTY,
            page_nans: 0,
            entries: Vec::new(),
            range: Range::EMPTY,
            index: Index::Direct { base: W::default(), places: Vec::new() },
            indexed_values: 0,
        }
    }

    /// Widens the page's range, and gives that of `words`.
    fn note(&mut self, words: &[W], simd: Level) -> Range<W> {
        let order = self.order;
        let range = dispatch!(simd, _ => Range::of(words, order));
        if order.is_nan(range.least) || order.is_nan(range.greatest) {
            self.page_nans +=
                words.iter().filter(|&&word| order.is_nan(order.rank(word))).count() as u64;
        }
        self.page = self.page.with(range);
        range
    }

    fn write(&self, words: &[W], out: &mut Buffer<u8>) {
        match self.layout {
            Layout::LittleEndian => out.extend(words.to_byte_slice()),
            Layout::BigEndian(size) => {
                // Each is one move of sixteen bytes, which the next partly overwrites.
                let room = out.spare(words.len() * size + 16);
                for (position, &word) in words.iter().enumerate() {
                    let bytes = (word.into() << (128 - 8 * size)).to_be_bytes();
                    room[position * size..][..16].copy_from_slice(&bytes);
                }
                out.advance(words.len() * size);
            }
            Layout::Int96 => {
                words.iter().for_each(|&nanos| out.extend(&calendar::to_int96(nanos.into())))
            }
        }
    }

    /// Makes the index one that has a place for every number in `self.range`.
    fn widen_index(&mut self) {
        let Index::Direct { base, places } = &self.index else { return };
        let least: i128 = self.range.least.into();
        let greatest: i128 = self.range.greatest.into();
        if least >= (*base).into() && greatest.saturating_sub((*base).into()) < places.len() as i128
        {
            return;
        }
        let span = greatest.saturating_sub(least);
        if span >= DIRECT_RANGE.min(DIRECT_PLACES_PER_VALUE * self.indexed_values as i128) {
            self.index = Index::Hashed(Table::of(&self.entries));
            return;
        }
        // Room on both sides spares most later rebuilds.
        let slack = span / 4 + 1;
        let base = W::wrapping_from(least.saturating_sub(slack).max(W::MIN.into()));
        let mut places = vec![UNSEEN; (span + 2 * slack + 1) as usize];
        for (index, &entry) in self.entries.iter().enumerate() {
            places[self.order.rank(entry).offset_from(base)] = index as u32;
        }
        self.index = Index::Direct { base, places };
    }

    fn look_up(&mut self, words: &[W], indices: &mut [u32], simd: Level) {
        let Self { entries, index, order, .. } = self;
        match index {
            Index::Hashed(table) => {
                dispatch!(simd, _ => table.insert_all(entries, indices, |row| words[row], |_| {}));
            }
            Index::Direct { base, places } => {
                let (order, base) = (*order, *base);
                let place_of = |word| order.rank(word).offset_from(base);
                for (words, indices) in words.chunks(256).zip(indices.chunks_mut(256)) {
                    let mut unseen = false;
                    for (&word, index) in words.iter().zip(indices.iter_mut()) {
                        *index = places[place_of(word)];
                        unseen |= *index == UNSEEN;
                    }
                    if unseen {
                        add_unseen(words, indices, entries, places, place_of);
                    }
                }
            }
        }
    }

    fn bound(&self, rank: W) -> Bound {
        let mut bytes = Buffer::default();
        self.write(&[self.order.rank(rank)], &mut bytes);
        Bound { rank: rank.into(), bytes: bytes.into_vec(), is_exact: true }
    }
}

/// Gives an entry to each word whose index is [`UNSEEN`]. Which those are cannot be predicted, so
/// they are first listed with no branch.
#[inline(always)]
fn add_unseen<W: Word>(
    words: &[W],
    indices: &mut [u32],
    entries: &mut Vec<W>,
    places: &mut [u32],
    place_of: impl Fn(W) -> usize,
) {
    let mut lanes = [0u8; 256];
    let mut count = 0;
    for (lane, &index) in indices.iter().enumerate() {
        lanes[count % 256] = lane as u8;
        count += usize::from(index == UNSEEN);
    }
    for lane in lanes[..count].iter().map(|&lane| usize::from(lane)) {
        let place = &mut places[place_of(words[lane])];
        let is_new = *place == UNSEEN;
        *place = select_unpredictable(is_new, entries.len() as u32, *place);
        indices[lane] = *place;
        // Taking it back costs less than a branch that is wrong half the time.
        entries.push(words[lane]);
        entries.truncate(entries.len() - usize::from(!is_new));
    }
}

impl<W: Word> Values for Numbers<W> {
    fn add_plain(&mut self, input: Input, page: &mut Buffer<u8>) -> Result<()> {
        let simd = input.simd;
        with_words(input, self.calendar, |words| {
            self.note(words, simd);
            self.write(words, page);
        })
    }

    fn add_indexed(&mut self, input: Input, indices: &mut [u32]) -> Result<()> {
        let simd = input.simd;
        with_words(input, self.calendar, |words| {
            self.range = self.note(words, simd).with(self.range);
            self.indexed_values += words.len();
            self.widen_index();
            self.look_up(words, indices, simd);
        })
    }

    fn end_page(&mut self, _: &[u32], _: &mut Buffer<u8>) -> PageRange {
        let Range { least, greatest } = std::mem::replace(&mut self.page, Range::EMPTY);
        let nans = std::mem::take(&mut self.page_nans);
        let extremes = match self.layout {
            _ if least > greatest => Extremes::Empty,
            Layout::Int96 => Extremes::Unknown,
            _ if nans > 0 => Extremes::Unknown,
            _ => Extremes::Known { least: self.bound(least), greatest: self.bound(greatest) },
        };
        PageRange { extremes, nans, string_bytes: 0 }
    }

    fn dictionary_size(&self) -> Size {
        let size = match self.layout {
            Layout::LittleEndian => size_of::<W>(),
            Layout::BigEndian(size) => size,
            Layout::Int96 => 12,
        };
        Size { entries: self.entries.len(), bytes: self.entries.len() * size }
    }

    fn write_dictionary(&self, page: &mut Buffer<u8>) {
        self.write(&self.entries, page);
    }

    fn undo_dictionary(&mut self, indices: &[u32], page: &mut Buffer<u8>) {
        let words: Vec<_> = indices.iter().map(|&index| self.entries[index as usize]).collect();
        self.write(&words, page);
        *self = Self {
            page: self.page,
            page_nans: self.page_nans,
            ..Self::new(self.layout, self.order, self.calendar)
        };
    }

    fn empty(&self) -> Box<dyn Values> {
        Box::new(Self::new(self.layout, self.order, self.calendar))
    }
}
