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
use crate::value::words::{HIGH_BITS, ZEROS, above_nine, eight_digits, pairs};

/// All ones in the last `count` of a word's eight bytes.
#[inline(always)]
fn last_bytes(count: u64) -> u64 {
    !(u64::MAX >> (4 * count) >> (4 * count))
}

/// The word at `offset` from each of `positions`.
#[inline(always)]
fn gather(data: &[u8], positions: &[u32], offset: i32) -> [u64; LANES] {
    let mut words = [0; LANES];
    for (out, position) in words.iter_mut().zip(positions) {
        *out = word(data, position.wrapping_add_signed(offset));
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
