//! Reads digits eight at a time, as the bytes of a word with the first one lowest.

/// Eight times the character `0`. Taking it out by XOR turns digits into their values.
pub(crate) const ZEROS: u64 = 0x3030_3030_3030_3030;
pub(crate) const HIGH_BITS: u64 = 0x8080_8080_8080_8080;

/// The high bit of each byte that is above 9. A byte after one so marked may be marked too.
#[inline(always)]
pub(crate) fn above_nine(bytes: u64) -> u64 {
    (bytes.wrapping_add(0x7676_7676_7676_7676) | bytes) & HIGH_BITS
}

/// Each byte, times ten, plus the byte after it.
#[inline(always)]
pub(crate) fn pairs(digits: u64) -> u64 {
    digits.wrapping_mul(10).wrapping_add(digits >> 8)
}

/// The number whose digits are these bytes, joined in twos, fours and then all eight.
#[inline(always)]
pub(crate) fn eight_digits(digits: u64) -> u64 {
    let twos = pairs(digits) & 0x00ff_00ff_00ff_00ff;
    let fours = twos.wrapping_mul(100).wrapping_add(twos >> 16);
    (fours & 0xffff) * 10_000 + (fours >> 32 & 0xffff)
}
