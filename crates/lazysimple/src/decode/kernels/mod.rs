//! Shortcuts that parse 64 cells at a time.
//!
//! Each kernel reads only the plainest spelling of its type, and returns a mask of the lanes that
//! it read; the other lanes hold zero. The loops have no branches, so that the compiler turns them
//! into vector code for each instruction set. [`crate::value`] has the complete rules, and the
//! tests here hold the two to the same answers.

pub(super) mod number;
#[cfg(test)]
mod tests;
pub(super) mod time;

use fearless_simd::dispatch;

use super::cells::{Block, Group, LANES};
use super::scan::word;

/// Eight times the character `0`. Taking it out by XOR turns digits into their values.
const ZEROS: u64 = 0x3030_3030_3030_3030;
const HIGH_BITS: u64 = 0x8080_8080_8080_8080;

/// The high bit of each byte that is above 9. A byte after one so marked may be marked too.
#[inline(always)]
fn above_nine(bytes: u64) -> u64 {
    (bytes.wrapping_add(0x7676_7676_7676_7676) | bytes) & HIGH_BITS
}

/// All ones in the last `count` of a word's eight bytes.
#[inline(always)]
fn last_bytes(count: u64) -> u64 {
    !(u64::MAX >> (4 * count) >> (4 * count))
}

/// Each byte, times ten, plus the byte after it.
#[inline(always)]
fn pairs(digits: u64) -> u64 {
    digits.wrapping_mul(10).wrapping_add(digits >> 8)
}

/// The number whose digits are these bytes, joined in twos, fours and then all eight.
#[inline(always)]
fn eight_digits(digits: u64) -> u64 {
    let twos = pairs(digits) & 0x00ff_00ff_00ff_00ff;
    let fours = twos.wrapping_mul(100).wrapping_add(twos >> 16);
    (fours & 0xffff) * 10_000 + (fours >> 32 & 0xffff)
}

/// The word at `offset` from each of `positions`.
#[inline(always)]
fn gather(data: &[u8], positions: &[u32; LANES], offset: i32) -> [u64; LANES] {
    let mut words = [0; LANES];
    for lane in 0..LANES {
        words[lane] = word(data, positions[lane].wrapping_add_signed(offset));
    }
    words
}

/// `true` and `false`, in any case, as 1 and 0.
pub(super) fn booleans(block: &Block, group: &Group, out: &mut [u8; LANES]) -> u64 {
    dispatch!(block.level, _ => {
        let mut read = 0;
        for (lane, out) in out.iter_mut().enumerate() {
            let (lower, length) = (group.heads[lane] | 0x20_2020_2020, group.lengths[lane]);
            let is_true = (length == 4) & (lower << 32 == u64::from_le_bytes(*b"\0\0\0\0true"));
            let is_false = (length == 5) & (lower << 24 == u64::from_le_bytes(*b"\0\0\0false"));
            *out = is_true.into();
            read |= u64::from(is_true | is_false) << lane;
        }
        read
    })
}
