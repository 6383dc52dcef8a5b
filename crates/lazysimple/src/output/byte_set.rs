//! Sets of bytes, and a quick test that text has none of them.

use fearless_simd::{Level, dispatch, prelude::*, u8x16, u8x32};

use super::Buffer;

#[derive(Clone, Copy, Default)]
pub(super) struct ByteSet([u64; 4]);

impl ByteSet {
    #[inline]
    pub fn with(mut self, bytes: impl IntoIterator<Item = u8>) -> Self {
        for byte in bytes {
            self.0[usize::from(byte / 64)] |= 1 << (byte % 64);
        }
        self
    }

    pub fn union(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }

    #[inline]
    pub fn contains(&self, byte: u8) -> bool {
        self.0[usize::from(byte / 64)] >> (byte % 64) & 1 == 1
    }
}

/// A set in a form that vector compares can test. It takes in all control characters, and so may
/// raise a false alarm, but it never misses a member.
#[derive(Clone, Copy)]
pub(crate) struct Suspects {
    /// Printable members. Only three delimiters, an escape and a line end can be such.
    printable: [u8; 5],
    has_printable: bool,
    /// Every byte that is below this once `flip` is applied is suspect.
    limit: u8,
    flip: u8,
}

impl Suspects {
    pub(super) fn new(set: ByteSet) -> Self {
        let mut members = (u128::from(set.0[0]) | u128::from(set.0[1]) << 64) >> 32 << 32;
        let has_printable = members != 0;
        let printable = [(); 5].map(|()| {
            let member = members.trailing_zeros() as u8 % 128;
            members &= members.wrapping_sub(1);
            member
        });
        debug_assert_eq!(members, 0);
        // Flipping the high bit puts the bytes above 127 just below the control characters.
        let (limit, flip) = if set.0[2] | set.0[3] != 0 { (0xa0, 0x80) } else { (0x20, 0) };
        Self { printable, has_printable, limit, flip }
    }

    /// Appends `text`, and says whether it may have a member.
    #[inline(always)]
    pub fn copy(&self, text: &[u8], out: &mut Buffer) -> bool {
        if text.len() < 64 || self.has_printable {
            out.extend(text);
            return self.any(text);
        }
        let (end, target) = (out.len() + text.len(), &mut out.split(text.len()).1[..text.len()]);
        let found = dispatch!(Level::new(), simd => self.copy_with(simd, text, target));
        out.set_len(end);
        found
    }

    /// The last piece overlaps the one before it.
    #[inline(always)]
    fn copy_with<S: Simd>(&self, simd: S, text: &[u8], target: &mut [u8]) -> bool {
        let mut least = u8x32::splat(simd, u8::MAX);
        for at in (0..text.len()).step_by(64) {
            let at = at.min(text.len() - 64);
            let piece = &text[at..at + 64];
            target[at..at + 64].copy_from_slice(piece);
            least = least.min(u8x32::from_slice(simd, &piece[..32]) ^ self.flip);
            least = least.min(u8x32::from_slice(simd, &piece[32..]) ^ self.flip);
        }
        least.simd_lt(self.limit).any_true()
    }

    /// Whether `text` may have a member.
    #[inline(always)]
    pub fn any(&self, text: &[u8]) -> bool {
        // Pieces that overlap or repeat cover a short text without a loop.
        let last: [u8; 16] = if let Some(last) = text.last_chunk() {
            *last
        } else if let (Some(first), Some(last)) = (text.first_chunk::<8>(), text.last_chunk()) {
            [*first, *last].as_flattened().try_into().unwrap()
        } else if let (Some(first), Some(last)) = (text.first_chunk::<4>(), text.last_chunk()) {
            [*first, *last, *first, *last].as_flattened().try_into().unwrap()
        } else if let (Some(&first), Some(&last)) = (text.first(), text.last()) {
            [[first, text[text.len() / 2], last, last]; 4].as_flattened().try_into().unwrap()
        } else {
            return false;
        };
        dispatch!(Level::baseline(), simd => self.any_in(simd, &last, text.as_chunks().0))
    }

    #[inline(always)]
    fn any_in<S: Simd>(&self, simd: S, last: &[u8; 16], others: &[[u8; 16]]) -> bool {
        let vectors = || others.iter().chain([last]).map(|bytes| u8x16::from_slice(simd, bytes));
        let least = vectors()
            .fold(u8x16::splat(simd, u8::MAX), |least, bytes| least.min(bytes ^ self.flip));
        let [a, b, c, d, e] = self.printable;
        let has_printable = |v: u8x16<S>| {
            (v.simd_eq(a) | v.simd_eq(b) | v.simd_eq(c) | v.simd_eq(d) | v.simd_eq(e)).any_true()
        };
        least.simd_lt(self.limit).any_true() || self.has_printable && vectors().any(has_printable)
    }
}
