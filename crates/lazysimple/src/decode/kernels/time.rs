//! `yyyy-MM-dd`, and `yyyy-MM-dd HH:mm:ss` with up to nine digits of fraction.

use arrow_schema::TimeUnit;
use fearless_simd::{dispatch, prelude::*, u8x32};

use super::{HIGH_BITS, ZEROS, above_nine, eight_digits, gather, last_bytes, pairs, word};
use crate::decode::cells::{Block, Group, LANES};
use crate::value::FixedLayout;
use crate::value::civil::{NANOS_PER_SECOND, SECONDS_PER_DAY, days_since_1970, month_length};

/// Matches the `used` bytes of a word against a layout in which `0` is any digit. Gives each
/// byte's two-digit number, and not zero for a mismatch.
#[inline(always)]
fn fields(word: u64, layout: &[u8; 8], used: u64) -> (u64, u64) {
    let slack = u64::from_le_bytes(layout.map(|byte| if byte == b'0' { 0x76 } else { 0x7f }));
    let digits = (word ^ u64::from_le_bytes(*layout)) & used;
    (pairs(digits), (digits.wrapping_add(slack) | digits) & HIGH_BITS)
}

#[inline(always)]
fn byte(word: u64, index: u32) -> u32 {
    (word >> (8 * index)) as u32 & 0xff
}

/// Days since 1970 from `yyyy-MM-` and a day, and whether there is such a date.
#[inline(always)]
fn date(head: u64, day: u32) -> (i32, bool) {
    let (numbers, wrong) = fields(head, b"0000-00-", !0);
    let (year, month) = (byte(numbers, 0) * 100 + byte(numbers, 2), byte(numbers, 5));
    let exists = (month.wrapping_sub(1) < 12) & (day.wrapping_sub(1) < month_length(year, month));
    (days_since_1970(year, month, day), (wrong == 0) & exists)
}

pub(in crate::decode) fn dates(block: &Block, group: &Group, out: &mut [i32; LANES]) -> u64 {
    dispatch!(block.level, _ => {
        let tails = gather(block.data, &group.starts, 8);
        let mut read = 0;
        for (lane, out) in out.iter_mut().enumerate() {
            let (day, wrong) = fields(tails[lane], b"00000000", 0xffff);
            let (days, exists) = date(group.heads[lane], byte(day, 0));
            let is_plain = exists & (wrong == 0) & (group.lengths[lane] == 10);
            *out = if is_plain { days } else { 0 };
            read |= u64::from(is_plain) << lane;
        }
        read
    })
}

/// `offset` is the seconds east of UTC in a column with a local zone.
pub(in crate::decode) fn timestamps(
    block: &Block,
    group: &Group,
    unit: TimeUnit,
    offset: Option<i64>,
    out: &mut [i64; LANES],
) -> u64 {
    let mut nanos = [0; LANES];
    dispatch!(block.level, _ => {
        split_seconds(block.data, group, offset, out, &mut nanos);
        match unit {
            TimeUnit::Second => to_units::<1_000_000_000>(out, &nanos),
            TimeUnit::Millisecond => to_units::<1_000_000>(out, &nanos),
            TimeUnit::Microsecond => to_units::<1_000>(out, &nanos),
            TimeUnit::Nanosecond => to_units::<1>(out, &nanos),
        }
    })
}

/// As [`timestamps`], for text in another `layout`.
pub(in crate::decode) fn rearranged_timestamps(
    block: &Block,
    group: &Group,
    layout: &FixedLayout,
    unit: TimeUnit,
    offset: Option<i64>,
    out: &mut [i64; LANES],
) -> u64 {
    let (mut texts, mut standard) = ([[0; 32]; LANES + 1], Group::default());
    dispatch!(block.level, simd => {
        let [literals, sources, own] =
            [&layout.literals, &layout.sources, &layout.standard].map(#[inline(always)] |bytes| u8x32::from_slice(simd, bytes));
        for (lane, out) in texts.iter_mut().enumerate().take(LANES) {
            let text = u8x32::from_slice(simd, block.text(group.starts[lane], 32));
            let fits = (!text.simd_eq(literals).to_bitmask() & layout.is_literal == 0)
                & (group.lengths[lane] as usize == layout.length);
            (text.swizzle_dyn_precise(sources) | own).store_slice(out);
            standard.starts[lane] = 32 * lane as u32;
            standard.lengths[lane] = if fits { FixedLayout::STANDARD_LENGTH } else { 0 };
            standard.heads[lane] = word(out, 0);
        }
    });
    timestamps(&Block { data: texts.as_flattened(), ..*block }, &standard, unit, offset, out)
}

/// The nanoseconds of a lane that is not a plain timestamp.
const UNREAD: u32 = u32::MAX;

#[inline(always)]
fn split_seconds(
    data: &[u8],
    group: &Group,
    offset: Option<i64>,
    seconds: &mut [i64; LANES],
    nanos: &mut [u32; LANES],
) {
    let (second_words, third_words) =
        (gather(data, &group.starts, 8), gather(data, &group.starts, 16));
    let later_digits = gather(data, &group.starts, 21);
    let iso_mark = u32::from(if offset.is_some() { b' ' } else { b'T' });
    for lane in 0..LANES {
        let (word, length) = (second_words[lane], group.lengths[lane]);
        let spaced = if byte(word, 2) == iso_mark { word & !0xff_0000 | 0x20_0000 } else { word };
        let (middle, wrong_middle) = fields(spaced, b"00 00:00", !0);
        let (end, wrong_end) = fields(
            third_words[lane],
            b":00.0000",
            if length == 19 { 0xff_ffff } else { 0xff_ffff_ffff },
        );
        let later =
            (later_digits[lane] ^ ZEROS) & !last_bytes(29u32.saturating_sub(length).min(8).into());
        let (days, exists) = date(group.heads[lane], byte(middle, 0));
        let (hour, minute, second) = (byte(middle, 3), byte(middle, 6), byte(end, 1));
        let is_plain = exists
            & (wrong_middle | wrong_end | above_nine(later) == 0)
            & ((length == 19) | (length.wrapping_sub(21) <= 8))
            & (hour < 24)
            & (minute < 60)
            & (second < 60);
        seconds[lane] = i64::from(days) * SECONDS_PER_DAY
            + i64::from(hour * 3600 + minute * 60 + second)
            - offset.unwrap_or(0);
        let fraction =
            byte(end, 3).wrapping_mul(100_000_000).wrapping_add(eight_digits(later) as u32);
        nanos[lane] = if is_plain { fraction } else { UNREAD };
    }
}

#[inline(always)]
fn to_units<const NANOS_PER_UNIT: u32>(values: &mut [i64; LANES], nanos: &[u32; LANES]) -> u64 {
    let per_second = NANOS_PER_SECOND / i64::from(NANOS_PER_UNIT);
    let mut read = 0;
    for (lane, value) in values.iter_mut().enumerate() {
        let units = nanos[lane] / NANOS_PER_UNIT;
        let fits = (nanos[lane] != UNREAD)
            & (units * NANOS_PER_UNIT == nanos[lane])
            & (value.abs() < i64::MAX / per_second);
        *value = if fits { *value * per_second + i64::from(units) } else { 0 };
        read |= u64::from(fits) << lane;
    }
    read
}
