//! The vector passes over a block: where its separators, escapes and non-ASCII bytes are.

use fearless_simd::{Level, dispatch, prelude::*, u8x64, u32x8};

use crate::value::text::protected;

/// The bytes before and after a block's text that may be loaded and mean nothing.
pub(super) const PAD: usize = 128;

/// One bit for each byte of a padded block.
#[derive(Default)]
pub(super) struct Bitmap(Vec<u8>);

impl Bitmap {
    /// How many bits of a window are sure to be filled. The rest are right or zero.
    pub const WINDOW: u32 = 56;

    /// The bits from `position` on.
    #[inline(always)]
    pub fn window(&self, position: u32) -> u64 {
        word(&self.0, position / 8) >> (position % 8)
    }

    /// The first marked position from `start`, or `end` if there is none before that.
    #[inline(always)]
    pub fn first(&self, mut start: u32, end: u32) -> u32 {
        loop {
            let bits = self.window(start);
            if bits != 0 || start + Self::WINDOW >= end {
                return end.min(start + bits.trailing_zeros());
            }
            start += Self::WINDOW;
        }
    }

    /// Marks `byte` wherever it is not escaped.
    pub fn mark(&mut self, level: Level, data: &[u8], byte: u8, escaped: Option<&Self>) {
        dispatch!(level, simd => self.fill(simd, data, #[inline(always)] |bytes| bytes.simd_eq(byte).to_bitmask()));
        if let Some(escaped) = escaped {
            self.0.iter_mut().zip(&escaped.0).for_each(|(bits, escaped)| *bits &= !escaped);
        }
    }

    /// Marks `escape`, and with `non_ascii` every byte above 127. Says whether it found any.
    pub fn mark_special(
        &mut self,
        level: Level,
        data: &[u8],
        escape: Option<u8>,
        non_ascii: bool,
    ) -> bool {
        let mut any = 0;
        dispatch!(level, simd => self.fill(simd, data, #[inline(always)] |bytes| {
            let escapes = escape.map_or(0, #[inline(always)] |escape| bytes.simd_eq(escape).to_bitmask());
            let bits = escapes | if non_ascii { bytes.simd_gt(127).to_bitmask() } else { 0 };
            any |= bits;
            bits
        }));
        any != 0
    }

    /// Marks each byte that an escape protects.
    pub fn mark_escaped(&mut self, level: Level, data: &[u8], escape: u8) {
        let mut carry = false;
        dispatch!(level, simd => self.fill(simd, data, #[inline(always)] |bytes| {
            protected(bytes.simd_eq(escape).to_bitmask(), &mut carry)
        }));
    }

    #[inline(always)]
    fn fill<S: Simd>(&mut self, simd: S, data: &[u8], mut bits: impl FnMut(u8x64<S>) -> u64) {
        self.0.resize(data.len() / 64 * 8 + 8, 0);
        let words = self.0[PAD / 8..].as_chunks_mut::<8>().0;
        for (word, bytes) in words.iter_mut().zip(text_vectors(data)) {
            *word = bits(u8x64::from_slice(simd, bytes)).to_le_bytes();
        }
    }
}

/// The eight bytes from `position`, the first of them lowest.
#[inline(always)]
pub(super) fn word(data: &[u8], position: u32) -> u64 {
    let position = position as usize;
    u64::from_le_bytes(data[position..position + 8].try_into().unwrap())
}

/// The text in pieces of 64 bytes. The last one runs into the padding.
#[inline(always)]
fn text_vectors(data: &[u8]) -> &[[u8; 64]] {
    data[PAD..data.len() - PAD + 63].as_chunks().0
}

/// Where each field of a block starts, as if every row were followed by another.
#[derive(Default)]
pub(super) struct Tape {
    /// Longer than the tape, so that positions can be stored a vector at a time.
    storage: Vec<u32>,
    len: usize,
    /// How often each of the two line-end bytes occurs.
    pub line_ends: [usize; 2],
    pub is_ascii: bool,
}

impl Tape {
    pub fn positions(&self) -> &[u32] {
        &self.storage[..self.len]
    }

    /// Records the start of the text, and the position after each line end and each `separator`
    /// that is not escaped.
    pub fn scan(
        &mut self,
        level: Level,
        data: &[u8],
        separator: u8,
        line_ends: Option<[u8; 2]>,
        escaped: Option<&Bitmap>,
    ) {
        dispatch!(level, simd => self.scan_with(simd, data, separator, line_ends, escaped));
    }

    #[inline(always)]
    fn scan_with<S: Simd>(
        &mut self,
        simd: S,
        data: &[u8],
        separator: u8,
        line_ends: Option<[u8; 2]>,
        escaped: Option<&Bitmap>,
    ) {
        // Making room for this many vectors at a time keeps the check out of the inner loop.
        const STRETCH: usize = 64;
        /// From this many positions in a vector, a table is quicker than taking bits one by one.
        const DENSE: usize = 4;
        let end = data.len() - PAD;
        let (mut len, mut counts, mut high) = (1, [0; 2], u8x64::splat(simd, 0));
        let mut position = PAD;
        // Looking for the separator thrice is the same as not looking for line ends.
        let [first, second] = line_ends.unwrap_or([separator; 2]);
        let escaped_is_end = line_ends.is_some_and(|ends| ends.contains(&separator));
        let (vectors, rest) = data[PAD..end].as_chunks::<64>();
        let filler = (0..).find(|byte| ![separator, first, second].contains(byte)).unwrap_or(0);
        let mut last = [[filler; 64]];
        last[0][..rest.len()].copy_from_slice(rest);
        make_room(&mut self.storage, 1)[0] = PAD as u32;
        for stretch in vectors.chunks(STRETCH).chain([&last[..]]) {
            let storage = make_room(&mut self.storage, len + (STRETCH + 1) * 64);
            let is_dense = DENSE * (position - PAD) < 64 * len;
            let mut tallies = [u8x64::splat(simd, 0); 2];
            for bytes in stretch {
                let bytes = u8x64::from_slice(simd, bytes);
                let ends = [bytes.simd_eq(first), bytes.simd_eq(second)];
                let separators = bytes.simd_eq(separator);
                let mut bits = (separators | ends[0] | ends[1]).to_bitmask();
                if let Some(escaped) = escaped.filter(|_| !escaped_is_end) {
                    bits &= !(separators.to_bitmask() & word(&escaped.0, position as u32 / 8));
                }
                for (tally, is_end) in tallies.iter_mut().zip(ends) {
                    *tally = is_end.select(*tally + 1, *tally);
                }
                high |= bytes;
                let (out, base) = (storage[len..].first_chunk_mut().unwrap(), position as u32 + 1);
                len += match is_dense && !has_compress(simd) {
                    true => write_many_positions(simd, bits, base, out),
                    false => write_positions(simd, bits, base, [out]),
                };
                position += 64;
            }
            for (count, tally) in counts.iter_mut().zip(tallies) {
                *count += tally.as_slice().iter().map(|&lane| usize::from(lane)).sum::<usize>();
            }
        }
        (self.len, self.line_ends) = (len, line_ends.map_or([0; 2], |_| counts));
        self.is_ascii = high.simd_gt(127).to_bitmask() == 0;
    }
}

/// Grows scratch space to `len` at least. What it holds past that is left over from before.
#[inline(always)]
pub(super) fn make_room(scratch: &mut Vec<u32>, len: usize) -> &mut [u32] {
    if scratch.len() < len {
        scratch.resize(len, 0);
    }
    scratch
}

/// Whether one instruction packs the chosen bytes of a vector.
#[inline(always)]
fn has_compress<S: Simd>(_simd: S) -> bool {
    #[cfg(target_arch = "x86_64")]
    return _simd.level().as_avx512().is_some();
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// As [`write_positions`], eight bits at a time and in the same time however many are set.
#[inline(always)]
fn write_many_positions<S: Simd>(simd: S, bits: u64, base: u32, out: &mut [u32; 64]) -> usize {
    static SET_BITS: [[u32; 8]; 256] = {
        let (mut table, mut index) = ([[0; 8]; 256], 0);
        while index < 256 * 8 {
            let (byte, bit) = (index / 8, index % 8);
            table[byte][(byte & ((1 << bit) - 1)).count_ones() as usize] = bit as u32;
            index += 1;
        }
        table
    };
    let (mut count, mut base) = (0, u32x8::splat(simd, base));
    for byte in bits.to_le_bytes() {
        (u32x8::from_slice(simd, &SET_BITS[usize::from(byte)]) + base)
            .store_slice(&mut out[count..count + 8]);
        base += 8;
        count += byte.count_ones() as usize;
    }
    count
}

/// Writes `base` plus the index of each set bit to the front of every output, and rubbish after
/// that. Writing a fixed number at a time spares a branch that could not be predicted.
#[inline(always)]
pub(super) fn write_positions<S: Simd, const N: usize>(
    simd: S,
    mut bits: u64,
    base: u32,
    mut outputs: [&mut [u32; 64]; N],
) -> usize {
    let count = bits.count_ones() as usize;
    if has_compress(simd) {
        let lanes = u8x64::from_fn(
            simd,
            #[inline(always)]
            |lane| lane as u8,
        );
        let packed = lanes.compress(fearless_simd::mask8x64::from_bitmask(simd, bits));
        let (low, high) = simd.widen_u8x64(packed);
        let ((first, second), (third, fourth)) = (simd.widen_u16x32(low), simd.widen_u16x32(high));
        for out in &mut outputs {
            (first + base).store_slice(&mut out[..16]);
            if count > 16 {
                (second + base).store_slice(&mut out[16..32]);
                if count > 32 {
                    (third + base).store_slice(&mut out[32..48]);
                    (fourth + base).store_slice(&mut out[48..]);
                }
            }
        }
        return count;
    }
    for step in 0..16 {
        for index in 4 * step..4 * step + 4 {
            for out in &mut outputs {
                out[index] = base + bits.trailing_zeros();
            }
            bits &= bits.wrapping_sub(1);
        }
        if bits == 0 {
            break;
        }
    }
    count
}

/// Every instruction set that this machine has.
#[cfg(test)]
pub(super) fn levels() -> Vec<Level> {
    let best = Level::new();
    #[cfg(target_arch = "x86_64")]
    let lower = [
        best.as_sse2().map(Level::Sse2),
        best.as_sse4_2().map(Level::Sse4_2),
        best.as_avx2().map(Level::Avx2),
    ];
    #[cfg(not(target_arch = "x86_64"))]
    let lower = [None];
    lower.into_iter().flatten().chain([best]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What the vector passes compute, a byte at a time.
    fn escaped_bytes(text: &[u8]) -> Vec<bool> {
        let mut escaped = vec![false; text.len()];
        for index in 1..text.len() {
            escaped[index] = text[index - 1] == b'\\' && !escaped[index - 1];
        }
        escaped
    }

    #[test]
    fn vector_and_scalar_scanners_agree() {
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut tape, mut escapes, mut marks) =
            (Tape::default(), Bitmap::default(), Bitmap::default());
        for _ in 0..3000 {
            let alphabet: Vec<_> =
                (0..rng.usize(1..12)).map(|_| *rng.choice(b"aa,,;\n\r\\\\\xff").unwrap()).collect();
            let length = if rng.u8(..50) == 0 { rng.usize(..10_000) } else { rng.usize(..300) };
            let data: Vec<_> =
                (0..length + 2 * PAD).map(|_| *rng.choice(&alphabet).unwrap()).collect();
            let text = &data[PAD..PAD + length];
            let escaped = escaped_bytes(text);
            let find = |wanted: &dyn Fn(usize) -> bool| {
                (0..length).filter(|&i| wanted(i)).map(|i| (PAD + i) as u32).collect::<Vec<_>>()
            };
            let marked = |bitmap: &Bitmap| find(&|i| bitmap.window((PAD + i) as u32) & 1 == 1);
            for level in levels() {
                escapes.mark_escaped(level, &data, b'\\');
                assert_eq!(marked(&escapes), find(&|i| escaped[i]));
                marks.mark_special(level, &data, Some(b'\\'), true);
                assert_eq!(marked(&marks), find(&|i| matches!(text[i], b'\\' | 128..)));
                for use_escapes in [false, true] {
                    let is = |i: usize, byte| text[i] == byte && !(use_escapes && escaped[i]);
                    marks.mark(level, &data, b';', use_escapes.then_some(&escapes));
                    let expected = find(&|i| is(i, b';'));
                    assert_eq!(marked(&marks), expected);
                    let end = (PAD + length) as u32;
                    assert_eq!(
                        marks.first(PAD as u32, end),
                        expected.first().copied().unwrap_or(end)
                    );

                    tape.scan(level, &data, b',', Some(*b"\n\r"), use_escapes.then_some(&escapes));
                    let found: Vec<_> =
                        tape.positions()[1..].iter().map(|after| after - 1).collect();
                    assert_eq!(found, find(&|i| is(i, b',') || b"\n\r".contains(&text[i])));
                    assert_eq!(
                        tape.line_ends,
                        b"\n\r".map(|byte| find(&|i| text[i] == byte).len())
                    );
                    assert!(!tape.is_ascii || text.is_ascii());
                }
            }
        }
    }
}
