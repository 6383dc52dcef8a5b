//! Sets of bytes, and a quick test that text has none of them.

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
    /// As signed bytes, everything below this is suspect once `flip` is applied.
    limit: i8,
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
        // Bytes above 127 are below 32 when signed. Flipping the high bit leaves them out.
        let (limit, flip) = if set.0[2] | set.0[3] != 0 { (32, 0) } else { (32 - 127 - 1, 0x80) };
        Self { printable, has_printable, limit, flip }
    }

    #[inline(always)]
    fn any_of(&self, bytes: &[u8; 16]) -> bool {
        let any =
            |test: &dyn Fn(u8) -> bool| bytes.iter().fold(false, |any, &byte| any | test(byte));
        let [a, b, c, d, e] = self.printable;
        any(&|byte| ((byte ^ self.flip) as i8) < self.limit)
            || self.has_printable
                && any(&|byte| (byte == a) | (byte == b) | (byte == c) | (byte == d) | (byte == e))
    }

    /// Whether `text` may have a member.
    #[inline]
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
        self.any_of(&last) || text.as_chunks().0.iter().any(|bytes| self.any_of(bytes))
    }
}
