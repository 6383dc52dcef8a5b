//! What a column decoder is handed: a block, and where its own cells are in it.

use fearless_simd::{Level, dispatch, mask32x16, prelude::*, u32x16, u64x8};

use super::scan::{Bitmap, PAD, word};
use crate::flaw::Flaw;
use crate::options::Options;

/// Whole records, with [`PAD`] bytes on both sides, and what the vector passes found in them.
pub(super) struct Block<'a> {
    pub data: &'a [u8],
    pub level: Level,
    pub options: &'a Options,
    /// By nesting level: its separators that are not escaped. Only levels in use are filled.
    pub separators: &'a [Bitmap],
    /// Bytes that keep a string from being copied as it is, if there are any.
    pub special: Option<&'a Bitmap>,
}

impl<'a> Block<'a> {
    pub fn text(&self, start: u32, length: u32) -> &'a [u8] {
        &self.data[start as usize..][..length as usize]
    }
}

/// The cells of one column. Cell `i` starts at `starts[i * stride]`, and `ends[i * stride]` is
/// the position after the separator that ends it. So a cell that is not there at all has its
/// end at its start.
#[derive(Clone, Copy)]
pub(super) struct Cells<'a> {
    pub starts: &'a [u32],
    pub ends: &'a [u32],
    pub stride: usize,
    pub len: usize,
}

impl<'a> Cells<'a> {
    pub fn packed(starts: &'a [u32], ends: &'a [u32]) -> Self {
        Self { starts, ends, stride: 1, len: starts.len() }
    }

    /// Start and length. A missing cell is shown as empty, at the separator before it.
    pub fn span(&self, index: usize) -> (u32, u32) {
        let (start, end) = (self.starts[index * self.stride], self.ends[index * self.stride]);
        if start < end { (start, end - start - 1) } else { (start - 1, 0) }
    }
}

/// Cells side by side: the fields of rows, or the one kind of child of a container.
pub(super) trait Fields {
    fn field(&self, index: usize) -> Cells<'_>;
}

impl Fields for Cells<'_> {
    fn field(&self, _: usize) -> Cells<'_> {
        *self
    }
}

/// A flaw at a place in the block. The policy sees it when the block is done.
#[derive(Clone, Copy)]
pub(super) struct Finding {
    pub start: u32,
    pub length: u32,
    /// Which column, or [`ROW`].
    pub column: usize,
    pub flaw: Flaw,
}

/// The column of a finding about a whole row.
pub(super) const ROW: usize = usize::MAX;

/// How many cells are handled at a time: one bit each in a `u64`.
pub(super) const LANES: usize = 64;

/// With this many values or fewer, a group is parsed sooner with its NULLs taken out.
pub(super) const PACKED_LANES: u32 = 32;

/// Up to 64 cells, laid out so that loops over them become vector code.
#[repr(align(64))]
pub(super) struct Group {
    pub starts: [u32; LANES],
    /// 0 for NULL cells and unused lanes.
    pub lengths: [u32; LANES],
    /// The eight bytes from each start.
    pub heads: [u64; LANES],
    /// The lanes that are neither missing nor the NULL marker.
    pub present: u64,
    pub longest: u32,
    pub len: usize,
}

impl Default for Group {
    fn default() -> Self {
        Self {
            starts: [0; LANES],
            lengths: [0; LANES],
            heads: [0; LANES],
            present: 0,
            longest: 0,
            len: 0,
        }
    }
}

impl Group {
    /// Takes the cells from `first` on, and finds the NULLs among them.
    pub fn load(&mut self, block: &Block, cells: &Cells, first: usize) {
        self.len = LANES.min(cells.len - first);
        dispatch!(block.level, simd => self.gather(simd, block, cells, first));
        let options = block.options;
        if options.null.len() > 8 || !options.other_nulls.is_empty() {
            for lane in lanes(self.present) {
                if options.is_null(block.text(self.starts[lane], self.lengths[lane])) {
                    self.present &= !(1 << lane);
                    self.lengths[lane] = 0;
                }
            }
        }
    }

    #[inline(always)]
    fn gather<S: Simd>(&mut self, simd: S, block: &Block, cells: &Cells, first: usize) {
        let (data, stride, len) = (block.data, cells.stride, self.len.min(LANES));
        let used = first * stride..(first + len - 1) * stride + 1;
        let (starts, ends) = (&cells.starts[used.clone()], &cells.ends[used]);
        for lane in 0..len {
            let start = starts[lane * stride];
            (self.starts[lane], self.lengths[lane], self.heads[lane]) =
                (start, ends[lane * stride], word(data, start));
        }
        if len < LANES {
            self.starts[len..].fill(PAD as u32);
            self.lengths[len..].fill(PAD as u32);
        }

        let marker = &block.options.null;
        let marker_length = if marker.len() <= 8 { marker.len() as u32 } else { u32::MAX };
        let (mut missing, mut as_long) = (0, 0);
        for at in (0..LANES).step_by(16) {
            let lengths = u32x16::from_slice(simd, &self.lengths[at..at + 16])
                - u32x16::from_slice(simd, &self.starts[at..at + 16])
                - 1;
            missing |= lengths.simd_eq(u32::MAX).to_bitmask() << at;
            as_long |= lengths.simd_eq(marker_length).to_bitmask() << at;
            lengths.store_slice(&mut self.lengths[at..at + 16]);
        }
        let mut nulls = missing;
        if as_long & !missing != 0 {
            let word = marker.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
            let used = u64::MAX.unbounded_shr(64 - 8 * marker_length);
            for at in (0..LANES).step_by(8) {
                nulls |= (u64x8::from_slice(simd, &self.heads[at..at + 8]) & used)
                    .simd_eq(word)
                    .to_bitmask()
                    << at
                    & as_long;
            }
        }
        let mut longest = u32x16::splat(simd, 0);
        for (index, lengths) in self.lengths.as_chunks_mut::<16>().0.iter_mut().enumerate() {
            let is_null = mask32x16::from_bitmask(simd, nulls >> (16 * index) & 0xffff);
            let kept = is_null.select(u32x16::splat(simd, 0), u32x16::from_slice(simd, lengths));
            kept.store_slice(lengths);
            longest = longest.max(kept);
        }
        (self.present, self.longest) = (!nulls, longest.reduce_max());
    }

    /// Takes the cells of `other` that are present, which must be [`PACKED_LANES`] at most.
    pub fn pack(&mut self, other: &Self) {
        self.len = other.present.count_ones() as usize;
        self.starts.fill(PAD as u32);
        self.lengths.fill(0);
        for (packed, lane) in lanes(other.present).enumerate() {
            (
                self.starts[packed % LANES],
                self.lengths[packed % LANES],
                self.heads[packed % LANES],
            ) = (other.starts[lane], other.lengths[lane], other.heads[lane]);
        }
        (self.present, self.longest) = ((1 << self.len) - 1, other.longest);
    }

    /// The lanes that a kernel goes through: those in use, and more to fill its last vector.
    #[inline(always)]
    pub fn span(&self) -> usize {
        self.len.next_multiple_of(8).min(LANES)
    }

    /// The lanes whose length satisfies `test`.
    #[inline(always)]
    pub fn lanes_where(&self, test: impl Fn(u32) -> bool) -> u64 {
        let mut mask = 0;
        for (lane, &length) in self.lengths.iter().enumerate() {
            mask |= u64::from(test(length)) << lane;
        }
        mask
    }

    pub fn text<'a>(&self, block: &Block<'a>, lane: usize) -> &'a [u8] {
        block.text(self.starts[lane], self.lengths[lane])
    }

    pub fn finding(&self, lane: usize, column: usize, flaw: Flaw) -> Finding {
        Finding { start: self.starts[lane], length: self.lengths[lane], column, flaw }
    }
}

/// The indices of the set bits, in order.
#[inline(always)]
pub(super) fn lanes(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % LANES);
        mask &= mask.wrapping_sub(1);
        lane
    })
}
