//! Puts one byte in place of each delimiter of several.

use fearless_simd::{Level, dispatch, mask8x32, prelude::*, u8x32};

use super::{FIELD_MARK, INVALID};

/// Rewrites `text` from `start` on. Of delimiters that overlap, the leftmost counts.
pub(super) fn mark_fields(text: &mut Vec<u8>, start: usize, delimiter: &[u8]) {
    let end = text.len();
    text.resize(end + 32 + delimiter.len(), INVALID);
    let length = dispatch!(Level::new(), simd => match *delimiter {
        // With the length known, the loops over it go.
        [first, second] => mark_with(simd, &mut text[start..], end - start, &[first, second]),
        _ => mark_with(simd, &mut text[start..], end - start, delimiter),
    });
    text.truncate(start + length);
}

#[inline(always)]
fn first_bits(count: usize) -> u32 {
    ((1u64 << count.min(32)) - 1) as u32
}

#[inline(always)]
fn mark_with<S: Simd>(simd: S, text: &mut [u8], length: usize, delimiter: &[u8]) -> usize {
    // `owed` is how much of the last delimiter lies beyond the bytes that have been read.
    let (mut written, mut owed) = (0, 0usize);
    for read in (0..length).step_by(32) {
        let bytes = u8x32::from_slice(simd, &text[read..read + 32]);
        let mut starts = bytes.simd_eq(delimiter[0]).to_bitmask() as u32 & !first_bits(owed);
        for (at, &byte) in delimiter.iter().enumerate().skip(1) {
            starts &=
                u8x32::from_slice(simd, &text[read + at..][..32]).simd_eq(byte).to_bitmask() as u32;
        }
        let mut rests = (1..delimiter.len().min(32)).fold(0, |rests, at| rests | starts << at);
        if starts & rests != 0 {
            let mut left = std::mem::take(&mut starts);
            rests = 0;
            while left != 0 {
                let at = left.trailing_zeros();
                starts |= 1 << at;
                rests |= first_bits(delimiter.len()) >> 1 << 1 << at;
                left &= !(starts | rests);
            }
        }
        let kept = !(rests | first_bits(owed)) & first_bits(length - read);
        owed = if starts == 0 { owed } else { starts.ilog2() as usize + delimiter.len() }
            .saturating_sub(32);

        let bytes = bytes.simd_eq(FIELD_MARK).select(u8x32::splat(simd, INVALID), bytes);
        let marked = mask8x32::from_bitmask(simd, starts.into())
            .select(u8x32::splat(simd, FIELD_MARK), bytes);
        marked
            .compress(mask8x32::from_bitmask(simd, kept.into()))
            .store_slice(&mut text[written..written + 32]);
        written += kept.count_ones() as usize;
    }
    written
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_the_standard_library() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let longest = if rng.u8(..10) == 0 { 80 } else { 4 };
            let delimiter: String =
                (0..rng.usize(1..longest)).map(|_| rng.choice(['|', '|', '~']).unwrap()).collect();
            let text: String = (0..rng.usize(..120))
                .map(|_| rng.choice(["a", "|", "~", &delimiter]).unwrap())
                .collect();
            let mut marked = [b"||", text.as_bytes()].concat();
            mark_fields(&mut marked, 2, delimiter.as_bytes());
            let fields: Vec<_> = text.split(&delimiter).map(str::as_bytes).collect();
            assert_eq!(marked[2..], fields.join(&FIELD_MARK), "{text} at {delimiter}");
        }
    }
}
