//! Prints digits eight at a time, with no branch on how many there are.

use super::words::ZEROS;

/// The room that every printer of a number, date or time needs. It may write past its text.
pub(crate) const ROOM: usize = 64;

pub(crate) type Slot = [u8; ROOM];

/// The least number of more than eight digits.
pub(crate) const EIGHT: u64 = 100_000_000;

/// The eight digits of a number below 100,000,000 as bytes from 0 to 9, the first one lowest.
/// Each step halves every group, dividing by a multiplication and a shift.
#[inline(always)]
fn spread(number: u64) -> u64 {
    let fours = (number / 10_000) | ((number % 10_000) << 32);
    let high = ((fours * 10_486) >> 20) & 0x7f_0000_007f;
    let twos = high | ((fours - 100 * high) << 16);
    let high = ((twos * 103) >> 10) & 0x000f_000f_000f_000f;
    high | ((twos - 10 * high) << 8)
}

#[inline(always)]
fn store(digits: u64, out: &mut [u8]) {
    out[..8].copy_from_slice(&(digits | ZEROS).to_le_bytes());
}

/// Prints `number` with no leading zeros, and gives the length.
#[inline(always)]
pub(super) fn print(number: u64, out: &mut [u8]) -> usize {
    let first = |number: u64, out: &mut [u8]| {
        let digits = spread(number);
        let zeros = (digits | 1 << 56).trailing_zeros() / 8;
        store(digits >> (8 * zeros), out);
        8 - zeros as usize
    };
    if number < EIGHT {
        return first(number, out);
    }
    let length = if number < EIGHT * EIGHT {
        first(number / EIGHT, out)
    } else {
        let length = first(number / (EIGHT * EIGHT), out);
        store(spread(number / EIGHT % EIGHT), &mut out[length..]);
        length + 8
    };
    store(spread(number % EIGHT), &mut out[length..]);
    length + 8
}

/// Prints three numbers below 100 as `aa:bb:cc`, with `mark` for the colons.
#[inline(always)]
pub(super) fn print_pairs([first, second, third]: [i64; 3], mark: u8, out: &mut [u8]) {
    let pairs = (first | second << 24 | third << 48) as u64;
    let tens = ((pairs * 103) >> 10) & 0x000f_0000_0f00_000f;
    let layout = u64::from_le_bytes([b'0', b'0', mark, b'0', b'0', mark, b'0', b'0']);
    out[..8].copy_from_slice(&(tens | ((pairs - 10 * tens) << 8) | layout).to_le_bytes());
}

/// Prints the nine digits of a fraction of a second, and gives the length without the zeros at
/// its end, but one at least.
#[inline(always)]
pub(super) fn print_nanos(nanos: u64, out: &mut [u8]) -> usize {
    out[0] = b'0' + (nanos / EIGHT) as u8;
    let digits = spread(nanos % EIGHT);
    store(digits, &mut out[1..]);
    9 - digits.leading_zeros() as usize / 8
}
