//! Shortcuts that print a whole column of plain values.
//!
//! Each value gets a slot of a few words, so none waits for the length of the one before, and the
//! loops become vector code. A kernel gives `None` if any value is beyond it. [`crate::value`] has
//! the complete printers, and the tests here hold the two to the same text.

use std::ops::Range;

use arrow_schema::TimeUnit;
use fearless_simd::{Level, dispatch, prelude::*, u16x32, u32x16, u64x8};

use super::arena::{Arena, Span};
use crate::value::civil::{MARCH_OF_YEAR_0, SECONDS_PER_DAY, date_after_march};
use crate::value::date;
use crate::value::digits::EIGHT;
use crate::value::timestamp::{instant, ordinary};
use crate::value::words::{HIGH_BITS, ZEROS};

const LANES: usize = 64;

/// Takes each number through short loops, which keep a processor busier than one long one would.
///
/// 1. `split` cuts it into parts. This is scalar code, since vectors cannot divide 64 bits.
/// 2. `refine` makes each a number of eight digits, if it is not one yet.
/// 3. Each part becomes a word of digits from 0 to 9, the first one lowest.
/// 4. `lay_out` gives the number's slot, and where its text is in that.
#[inline(always)]
fn print<T: Copy, const PARTS: usize, const WORDS: usize>(
    simd: impl Simd,
    arena: &mut Arena,
    numbers: &[T],
    split: impl Fn(T) -> [u32; PARTS],
    refine: impl Fn([u32; PARTS]) -> [u32; PARTS],
    lay_out: impl Fn([u64; PARTS], T) -> ([u64; WORDS], Range<u64>),
) -> Vec<Span> {
    let mut spans = vec![Span::default(); numbers.len()];
    let (text, room) = arena.buffer.split(8 * WORDS * numbers.len());
    let (mut start, end) = (text.len() as u64, text.len() + 8 * WORDS * numbers.len());
    let slots = room.as_chunks_mut::<8>().0.as_chunks_mut::<WORDS>().0;
    let (mut parts, mut digits) = ([[0; LANES]; PARTS], [[0; LANES]; PARTS]);
    let groups = numbers.chunks(LANES).zip(slots.chunks_mut(LANES)).zip(spans.chunks_mut(LANES));
    for ((numbers, slots), spans) in groups {
        let count = numbers.len().min(slots.len()).min(spans.len()).min(LANES);
        for lane in 0..count {
            parts.iter_mut().zip(split(numbers[lane])).for_each(|(parts, part)| parts[lane] = part);
        }
        for lane in 0..count {
            let refined = refine(std::array::from_fn(|part| parts[part][lane]));
            parts.iter_mut().zip(refined).for_each(|(parts, part)| parts[lane] = part);
        }
        for (parts, digits) in parts.iter().zip(&mut digits) {
            spread(simd, &parts[..count.next_multiple_of(8)], digits);
        }
        for lane in 0..count {
            let (words, text) =
                lay_out(std::array::from_fn(|part| digits[part][lane]), numbers[lane]);
            slots[lane].iter_mut().zip(words).for_each(|(slot, word)| *slot = word.to_le_bytes());
            spans[lane] =
                Span::new((start + text.start) as usize, (text.end - text.start) as usize);
            start += 8 * WORDS as u64;
        }
    }
    arena.buffer.set_len(end);
    spans
}

/// Halves each group of digits three times, in ever narrower lanes.
#[inline(always)]
fn spread<S: Simd>(simd: S, parts: &[u32], digits: &mut [u64; LANES]) {
    let mut fours = [[0; 2]; LANES];
    for (fours, part) in fours.iter_mut().zip(parts) {
        *fours = [part / 10_000, part % 10_000];
    }
    let groups = fours[..parts.len()]
        .as_flattened()
        .as_chunks::<16>()
        .0
        .iter()
        .zip(digits.as_chunks_mut::<8>().0);
    for (fours, digits) in groups {
        let fours = u32x16::from_slice(simd, fours);
        let hundreds = (fours * 5243) >> 19;
        let twos: u16x32<S> = (hundreds | (fours - hundreds * 100) << 16).bitcast();
        let tens = (twos * 103) >> 10;
        (tens | (twos - tens * 10) << 8).bitcast::<u64x8<S>>().store_slice(digits);
    }
}

/// The `number` of each value, if all have one.
#[inline(always)]
pub(super) fn numbers<T: Copy>(
    values: &[T],
    number: impl Fn(T) -> Option<i64>,
) -> Option<Vec<i64>> {
    number(*values.first()?)?;
    let mut numbers = vec![0; values.len()];
    let have_all = dispatch!(Level::new(), _ => {
        let mut all = true;
        for (out, &value) in numbers.iter_mut().zip(values) {
            (*out, all) = (number(value).unwrap_or(0), all & number(value).is_some());
        }
        all
    });
    have_all.then_some(numbers)
}

#[inline(always)]
fn all_within<T: PartialOrd>(numbers: &[T], range: Range<T>) -> bool {
    numbers.iter().fold(true, |all, number| all & range.contains(number))
}

/// How many of a word's last bytes are zero.
#[inline(always)]
fn last_zeros(digits: u64) -> u64 {
    let below = [8, 16, 32].into_iter().fold(digits, |word, bits| word | word >> bits);
    (!below.wrapping_add(!HIGH_BITS) & HIGH_BITS).count_ones().into()
}

/// Numbers with a point before their last `places` digits, if there are any. With `TRIM`, zeros at
/// the end are left out, but for the first place.
pub(super) fn numerals<const TRIM: bool>(
    arena: &mut Arena,
    numbers: &[i64],
    places: usize,
) -> Option<Vec<Span>> {
    dispatch!(Level::new(), simd => {
        let bits = numbers.iter().fold(0, |bits, number| bits | number.unsigned_abs());
        let digits = (bits | 1).ilog10() as usize + 1;
        // The slot's first byte is for the sign.
        match digits.max(places + 1) + usize::from(places > 0) {
            ..8 if !TRIM => Some(numerals_in::<1, false>(simd, arena, numbers, places)),
            ..16 => Some(numerals_in::<2, TRIM>(simd, arena, numbers, places)),
            ..24 if !TRIM => Some(numerals_in::<3, false>(simd, arena, numbers, places)),
            _ => None,
        }
    })
}

/// The digits stand at the right of the slot. Those before the point move one byte left, and every
/// leading zero becomes a minus, of which the span takes one or none.
///
/// ```text
/// digits  0 0 0 1 2 3 4 5
/// slot    - - 1 2 3 . 4 5
/// ```
#[inline(always)]
fn numerals_in<const WORDS: usize, const TRIM: bool>(
    simd: impl Simd,
    arena: &mut Arena,
    numbers: &[i64],
    places: usize,
) -> Vec<Span> {
    let bytes_from = |byte: usize| -> [u64; WORDS] {
        std::array::from_fn(|word| u64::MAX.unbounded_shl(8 * byte.saturating_sub(8 * word) as u32))
    };
    let point = 8 * WORDS - places - usize::from(places > 0);
    let (from_point, from_units) = (bytes_from(point), bytes_from(point - 1));
    let unmoved = bytes_from(if places > 0 { point + 1 } else { 0 });
    let split = |number: i64| {
        let (mut parts, mut rest) = ([0; WORDS], number.unsigned_abs());
        for part in parts[1..].iter_mut().rev() {
            (*part, rest) = ((rest % EIGHT) as u32, rest / EIGHT);
        }
        parts[0] = rest as u32;
        parts
    };
    print(
        simd,
        arena,
        numbers,
        split,
        |parts| parts,
        #[inline(always)]
        |mut words, number| {
            let end = 8 * WORDS as u64
                - if TRIM { last_zeros(words[WORDS - 1]).min(places as u64 - 1) } else { 0 };
            let (mut zeros, mut is_leading) = (0, true);
            for word in 0..WORDS {
                let next = if word + 1 < WORDS { words[word + 1] } else { 0 };
                let moved = (words[word] >> 8 | next << 56) & !from_point[word] & !unmoved[word];
                let digits = moved | words[word] & unmoved[word];
                let marks = (digits.wrapping_add(!HIGH_BITS) | from_units[word]) & HIGH_BITS;
                let leading = (marks.isolate_lowest_one() >> 7).wrapping_sub(1);
                let leading = if is_leading { leading } else { 0 };
                let text_of = |byte: u8| u64::from_le_bytes([byte; 8]) ^ ZEROS;
                words[word] = digits
                    ^ ZEROS
                    ^ (leading & text_of(b'-'))
                    ^ (from_point[word] & !unmoved[word] & text_of(b'.'));
                (zeros, is_leading) =
                    (zeros + u64::from(leading.count_ones()), is_leading & (marks == 0));
            }
            (words, zeros / 8 - u64::from(number < 0)..end)
        },
    )
}

/// `yyyyMMdd`.
#[inline(always)]
fn date_number(since_march: u32) -> u32 {
    let [year, month, day] = date_after_march(since_march);
    year * 10_000 + month * 100 + day
}

/// The bytes of `digits` in `range`, moved to start at byte `to`.
#[inline(always)]
fn moved(digits: u64, range: Range<usize>, to: usize) -> u64 {
    (digits >> (8 * range.start) & u64::MAX >> (64 - 8 * range.len())) << (8 * to)
}

#[inline(always)]
fn date_text(digits: u64) -> [u64; 2] {
    [
        moved(digits, 0..4, 0) | moved(digits, 4..6, 5) | u64::from_le_bytes(*b"0000-00-"),
        moved(digits, 6..8, 0) | u64::from_le_bytes(*b"00 00:00"),
    ]
}

/// Days since 1970.
pub(super) fn dates(arena: &mut Arena, days: &[i32]) -> Option<Vec<Span>> {
    dispatch!(Level::new(), simd => {
        if !all_within(days, MARCH_OF_YEAR_0 as i32..*date::READABLE.end()) {
            return None;
        }
        let split = |days| [(days - MARCH_OF_YEAR_0 as i32) as u32];
        let lay_out = |[digits]: [u64; 1], _| (date_text(digits), 0..10);
        Some(print(simd, arena, days, split, #[inline(always)] |[days]| [date_number(days)], lay_out))
    })
}

/// Times since 1970.
#[inline(always)]
pub(super) fn timestamps(arena: &mut Arena, times: &[i64], unit: TimeUnit) -> Option<Vec<Span>> {
    let split = |time| {
        let instant = instant(time, unit);
        let seconds = (instant.seconds - MARCH_OF_YEAR_0 * SECONDS_PER_DAY) as u64;
        let day = SECONDS_PER_DAY as u64;
        [(seconds / day) as u32, (seconds % day) as u32, instant.nanos as u32]
    };
    dispatch!(Level::new(), simd => {
        if !all_within(times, ordinary(unit)) {
            return None;
        }
        Some(print(
            simd,
            arena,
            times,
            split,
            #[inline(always)]
            |[days, time, nanos]| {
                let clock = time / 3600 * 10_000 + time / 60 % 60 * 100 + time % 60;
                [date_number(days), clock * 100 + nanos / EIGHT as u32, nanos % EIGHT as u32]
            },
            #[inline(always)]
            |[date, time, rest], _| {
                let ([month, day], tenths) = (date_text(date), time >> 56);
                let seconds = moved(time, 4..6, 1) | tenths << 32 | rest << 40;
                let words = [
                    month,
                    day | moved(time, 0..2, 3) | moved(time, 2..4, 6),
                    seconds | u64::from_le_bytes(*b":00.0000"),
                    rest >> 24 | ZEROS,
                ];
                (words, 0..if tenths | rest == 0 { 19 } else { 29 - last_zeros(rest) })
            },
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Dialect;
    use crate::value::digits::{ROOM, Slot};
    use crate::value::{decimal, float, timestamp};

    /// Columns of every size of number. Most must be within the kernel.
    fn agree(
        most_bits: u32,
        kernel: impl Fn(&mut Arena, &[i64]) -> Option<Vec<Span>>,
        printer: impl Fn(i64, &mut Slot) -> usize,
    ) {
        let (mut rng, mut arena, mut printed) = (fastrand::Rng::with_seed(1), Arena::default(), 0);
        for _ in 0..300 {
            let bits = rng.u32(1..=most_bits);
            let numbers: Vec<_> = (0..rng.usize(..150))
                .map(|_| {
                    let unit = 10i64.pow(rng.u32(..10).saturating_sub(rng.u32(..10)));
                    (rng.i64(..) >> (64 - rng.u32(1..=bits))) / unit * unit
                })
                .collect();
            arena.reset(b"");
            let Some(spans) = kernel(&mut arena, &numbers) else { continue };
            printed += 1;
            assert_eq!(spans.len(), numbers.len());
            for (&number, span) in numbers.iter().zip(spans) {
                let mut slot = [0; ROOM];
                let length = printer(number, &mut slot);
                assert_eq!(str::from_utf8(arena.text(span)), str::from_utf8(&slot[..length]));
            }
        }
        assert!(printed > 150);
    }

    #[test]
    fn kernels_print_what_the_printers_do() {
        for scale in 0..22 {
            agree(
                64,
                |arena, numbers| numerals::<false>(arena, numbers, scale.into()),
                |number, slot| decimal::print(number.into(), scale, slot),
            );
        }
        let double = |number: i64| (number + 1000 * number.signum()) as f64 / 1e6;
        agree(
            43,
            |arena, numbers| {
                let millionths = |&number| float::millionths(double(number)).unwrap();
                numerals::<true>(arena, &numbers.iter().map(millionths).collect::<Vec<_>>(), 6)
            },
            |number, slot| float::print(double(number), Dialect::Hive, slot),
        );
        agree(
            24,
            |arena, days| dates(arena, &days.iter().map(|&days| days as i32).collect::<Vec<_>>()),
            |days, slot| date::print(days as i32, slot),
        );
        for unit in [TimeUnit::Second, TimeUnit::Microsecond, TimeUnit::Nanosecond] {
            agree(
                if unit == TimeUnit::Second { 40 } else { 64 },
                |arena, times| timestamps(arena, times, unit),
                |time, slot| timestamp::print(instant(time, unit), None, slot),
            );
        }
    }
}
