//! Integers, decimals and floats of up to 19 digits, with an optional minus and point.

use std::ops::Range;

use arrow_buffer::ArrowNativeType;
use fearless_simd::{dispatch, prelude::*, u16x32, u32x16, u64x8};

use super::{ZEROS, above_nine, eight_digits, gather};
use crate::decode::cells::{Block, Group, LANES};
use crate::value::decimal::POWERS;

/// The digits of each lane as one integer, before the type gives them a meaning.
#[repr(align(64))]
pub(in crate::decode) struct Digits {
    words: [[u64; LANES]; 3],
    magnitudes: [u64; LANES],
    /// How many of them come after the point.
    places: [u32; LANES],
}

impl Default for Digits {
    fn default() -> Self {
        Self { words: [[0; LANES]; 3], magnitudes: [0; LANES], places: [0; LANES] }
    }
}

/// The `places` of a lane that is not a plain number.
const UNREAD: u32 = 31;

impl Digits {
    fn read<const POINT: bool>(&mut self, block: &Block, group: &Group) {
        dispatch!(block.level, simd => match group.longest {
            ..=8 => self.read_words::<_, 1, POINT>(simd, block.data, group),
            9..=16 => self.read_words::<_, 2, POINT>(simd, block.data, group),
            _ => self.read_words::<_, 3, POINT>(simd, block.data, group),
        })
    }

    #[inline(always)]
    fn read_words<S: Simd, const N: usize, const POINT: bool>(
        &mut self,
        simd: S,
        data: &[u8],
        group: &Group,
    ) {
        let mut ends = group.starts;
        ends.iter_mut().zip(&group.lengths).for_each(|(end, length)| *end += length);
        let span = group.span();
        let last = if N > 1 { &gather(data, &ends[..span], -8) } else { &group.heads };
        let middle = if N > 2 { &gather(data, &ends[..span], -16) } else { &group.heads };
        // Two short loops keep a processor busier than one long one.
        for lane in 0..span {
            let words;
            (words, self.places[lane]) = digits_of::<N, POINT>(
                [group.heads[lane], middle[lane], last[lane]],
                group.lengths[lane].into(),
            );
            self.words.iter_mut().zip(words).for_each(|(words, word)| words[lane] = word);
        }
        for lane in (0..span).step_by(8) {
            let mut magnitudes = u64x8::splat(simd, 0);
            for words in &self.words[..N] {
                let digits: u16x32<S> = u64x8::from_slice(simd, &words[lane..lane + 8]).bitcast();
                let twos: u32x16<S> = ((digits * (10 << 8 | 1)) >> 8).bitcast();
                let fours: u64x8<S> = ((twos * (100 << 16 | 1)) >> 16).bitcast();
                magnitudes = magnitudes * 100_000_000 + (fours & 0xffff) * 10_000 + (fours >> 32);
            }
            magnitudes.store_slice(&mut self.magnitudes[lane..lane + 8]);
        }
    }
}

/// The digits and places of one cell, given its first eight bytes and its last sixteen. They are
/// laid at the right of `N` words, with zeros before them.
#[inline(always)]
fn digits_of<const N: usize, const POINT: bool>(
    [head, middle, last]: [u64; 3],
    length: u64,
) -> ([u64; N], u32) {
    let count = length.wrapping_sub((head as u8 == b'-').into());
    let mut words = [middle; N];
    words[N - 1] = last;
    words[0] = head << ((8 * N as u64).wrapping_sub(length) % 8 * 8);
    for (index, word) in words.iter_mut().enumerate() {
        let unused = (8 * (N - index) as i64 - count as i64).max(0) as u64;
        *word = (*word ^ ZEROS) & if unused < 8 { u64::MAX << (8 * unused) } else { 0 };
    }
    let (places, points, wrong) = if POINT { remove_point(&mut words) } else { (0, 0, 0) };
    let beyond_19 = if N == 3 { words[0] << 24 } else { 0 };
    let wrong = words.iter().fold(wrong | beyond_19, |wrong, &word| wrong | above_nine(word));
    let is_plain = (wrong == 0) & (count as i64 > points as i64) & (length <= 8 * N as u64);
    (words, if is_plain { places as u32 } else { UNREAD })
}

#[inline(always)]
fn magnitude<const N: usize>(words: [u64; N]) -> u64 {
    let append = |high: u64, word| high.wrapping_mul(100_000_000).wrapping_add(eight_digits(word));
    words.into_iter().fold(0, append)
}

/// The same shortcut for a lone cell of up to 16 bytes: its sign, magnitude and places.
#[inline(always)]
fn read_lone<const POINT: bool>(record: &[u8], cell: &Range<usize>) -> Option<(bool, i64, u32)> {
    let (head, length) =
        (u64::from_le_bytes(*record[cell.start..].first_chunk()?), cell.len() as u64);
    let (magnitude, places) = if length <= 8 {
        let (words, places) = digits_of::<1, POINT>([head; 3], length);
        (magnitude(words), places)
    } else {
        let last = u64::from_le_bytes(*record[..cell.end].last_chunk()?);
        let (words, places) = digits_of::<2, POINT>([head, 0, last], length);
        (magnitude(words), places)
    };
    (places != UNREAD).then_some((head as u8 == b'-', magnitude as i64, places))
}

#[inline(always)]
pub(crate) fn lone_integer<T: TryFrom<i64>>(record: &[u8], cell: &Range<usize>) -> Option<T> {
    let (is_negative, magnitude, _) = read_lone::<false>(record, cell)?;
    T::try_from(if is_negative { -magnitude } else { magnitude }).ok()
}

/// With a point there are 15 digits at most, so one rounding is all that there is either way.
#[inline(always)]
pub(crate) fn lone_double(record: &[u8], cell: &Range<usize>) -> Option<f64> {
    let (is_negative, magnitude, places) = read_lone::<true>(record, cell)?;
    let value = magnitude as f64 / POWERS[places as usize] as i64 as f64;
    Some(f64::from_bits(value.to_bits() | u64::from(is_negative) << 63))
}

#[inline(always)]
fn is_negative(group: &Group, lane: usize) -> bool {
    group.heads[lane] & 0xff == u64::from(b'-')
}

/// Takes out one byte that is no digit by moving what is before it one place on. Gives the count
/// of digits after it, 1 if there was such a byte, and not zero if that was no point.
///
/// ```text
/// words   0 0 1 2 3 . 4 5
/// before  x x x x x
/// result  0 0 0 1 2 3 4 5
/// ```
#[inline(always)]
fn remove_point<const N: usize>(words: &mut [u64; N]) -> (u64, u64, u64) {
    const POINTS: u64 = 0x2e2e_2e2e_2e2e_2e2e ^ ZEROS;
    let (mut found, mut wrong, mut bits_before) = (false, 0, 0);
    let mut before = [0; N];
    for index in (0..N).rev() {
        let marks = above_nine(words[index]);
        let lowest = if found { 0 } else { marks.isolate_lowest_one() >> 7 };
        let point = (lowest << 8).wrapping_sub(lowest);
        found |= marks != 0;
        before[index] = if found { lowest.wrapping_sub(1) } else { 0 };
        wrong |= (words[index] ^ POINTS) & point;
        words[index] &= !point;
        bits_before += u64::from(before[index].count_ones());
    }
    let mut carry = 0;
    for (word, before) in words.iter_mut().zip(before) {
        let moved = *word & before;
        *word = *word & !before | moved << 8 | carry;
        carry = moved >> 56;
    }
    (if found { 8 * N as u64 - 1 - bits_before / 8 } else { 0 }, found.into(), wrong)
}

/// A type that Arrow stores as an integer.
pub(in crate::decode) trait Whole:
    ArrowNativeType + TryFrom<i128> + Into<i128>
{
    /// The range, as far as an `i64` has it.
    const RANGE: (i64, i64);

    fn from_i64(value: i64) -> Self;
}

macro_rules! whole {
    ($($type:ty => $as:ty),*) => {$(
        impl Whole for $type {
            const RANGE: (i64, i64) = (<$as>::MIN as i64, <$as>::MAX as i64);

            #[inline(always)]
            fn from_i64(value: i64) -> Self {
                value as Self
            }
        }
    )*};
}
whole!(i8 => i8, i16 => i16, i32 => i32, i64 => i64, i128 => i64, u8 => u8, u16 => u16, u32 => u32);

impl Whole for u64 {
    const RANGE: (i64, i64) = (0, i64::MAX);

    #[inline(always)]
    fn from_i64(value: i64) -> Self {
        value as Self
    }
}

impl Digits {
    pub fn integers<T: Whole>(
        &mut self,
        block: &Block,
        group: &Group,
        out: &mut [T; LANES],
    ) -> u64 {
        self.read::<false>(block, group);
        self.signed(block, group, 0, T::RANGE, out)
    }

    pub fn decimals<T: Whole>(
        &mut self,
        block: &Block,
        group: &Group,
        precision: u8,
        scale: u8,
        out: &mut [T; LANES],
    ) -> u64 {
        let scale = u32::from(scale);
        if scale >= UNREAD {
            out.fill(T::default());
            return 0;
        }
        self.read::<true>(block, group);
        // Hive writes every place. Other writers leave out zeros at the end.
        if dispatch!(block.level, _ => self.places[..group.span()].iter().fold(false, |any, &places| any | (places < scale)))
        {
            for (magnitude, places) in self.magnitudes.iter_mut().zip(&mut self.places) {
                if let Some(&factor) = POWERS[..20].get(scale.wrapping_sub(*places) as usize) {
                    (*magnitude, *places) = (magnitude.saturating_mul(factor as u64), scale);
                }
            }
        }
        let most = 10i64.checked_pow(precision.into()).map_or(i64::MAX, |limit| limit - 1);
        self.signed(block, group, scale, (-most, most), out)
    }

    /// Gives the lanes with these `places` their signs, if that puts them in the range.
    fn signed<T: Whole>(
        &self,
        block: &Block,
        group: &Group,
        places: u32,
        (least, most): (i64, i64),
        out: &mut [T; LANES],
    ) -> u64 {
        dispatch!(block.level, _ => {
            let mut read = 0;
            for (lane, out) in out[..group.span()].iter_mut().enumerate() {
                let magnitude = self.magnitudes[lane] as i64;
                let value = if is_negative(group, lane) { magnitude.wrapping_neg() } else { magnitude };
                let fits = (self.places[lane] == places) & (magnitude >= 0) & (value >= least) & (value <= most);
                *out = T::from_i64(if fits { value } else { 0 });
                read |= u64::from(fits) << lane;
            }
            read
        })
    }

    pub fn doubles(&mut self, block: &Block, group: &Group, out: &mut [f64; LANES]) -> u64 {
        self.read::<true>(block, group);
        dispatch!(block.level, _ => {
            let any_bits = self.magnitudes[..group.span()].iter().fold(0, |all, magnitude| all | magnitude);
            if any_bits >> 52 == 0 { self.divide::<false>(group, out) } else { self.divide::<true>(group, out) }
        })
    }

    /// Divides by the power of ten. Where both numbers are exact doubles, one division rounds
    /// correctly. A `LONG` magnitude is not exact, so its quotient is corrected by the remainder,
    /// and kept only if an error far above the real one would not change the rounding.
    #[inline(always)]
    fn divide<const LONG: bool>(&self, group: &Group, out: &mut [f64; LANES]) -> u64 {
        const MARGIN: f64 = 1.0 / (1u128 << 90) as f64;
        /// Exact below two to the 52, and needs no conversion instruction, which AVX2 lacks.
        #[inline(always)]
        fn to_double(value: u64) -> f64 {
            let offset = (1u64 << 52) as f64;
            f64::from_bits(value | offset.to_bits()) - offset
        }
        let mut read = 0;
        for (lane, out) in out[..group.span()].iter_mut().enumerate() {
            let (magnitude, places) = (self.magnitudes[lane], self.places[lane]);
            let factor = |bit: u32, factor| if places & bit != 0 { factor } else { 1.0 };
            let power = factor(1, 1e1)
                * factor(2, 1e2)
                * factor(4, 1e4)
                * factor(8, 1e8)
                * factor(16, 1e16);
            let mut is_sure = places <= 22;
            let value = if LONG {
                let (high, low) = (
                    to_double(magnitude >> 32) * (1u64 << 32) as f64,
                    to_double(magnitude & 0xffff_ffff),
                );
                let rounded = high + low;
                let quotient = rounded / power;
                let correction =
                    ((-quotient).mul_add(power, rounded) + (high - rounded + low)) / power;
                let value = quotient + (correction + quotient * MARGIN);
                is_sure &= value == quotient + (correction - quotient * MARGIN);
                value
            } else {
                to_double(magnitude) / power
            };
            let sign = u64::from(is_negative(group, lane)) << 63;
            *out = f64::from_bits(if is_sure { value.to_bits() | sign } else { 0 });
            read |= u64::from(is_sure) << lane;
        }
        read
    }

    pub fn floats(&mut self, block: &Block, group: &Group, out: &mut [f32; LANES]) -> u64 {
        let mut doubles = [0.0; LANES];
        let read = self.doubles(block, group, &mut doubles);
        dispatch!(block.level, _ => {
            let mut ties = 0;
            for (lane, out) in out.iter_mut().enumerate() {
                // Rounding twice goes wrong only where the double is halfway between two floats.
                let is_tie = doubles[lane].to_bits() & ((1 << 29) - 1) == 1 << 28;
                *out = if is_tie { 0.0 } else { doubles[lane] as f32 };
                ties |= u64::from(is_tie) << lane;
            }
            read & !ties
        })
    }
}
