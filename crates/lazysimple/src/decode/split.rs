//! Cuts containers' cells into their children's, using a bitmap of separators and not the bytes.

use fearless_simd::{Simd, dispatch};

use super::cells::{Block, Cells, Group};
use super::scan::{Bitmap, make_room, write_positions};

/// Cells being collected for a child, as [`Cells`] describes them.
#[derive(Default)]
pub(super) struct Pieces {
    // Both are longer than `len`, so that positions can be stored a vector at a time.
    starts: Vec<u32>,
    ends: Vec<u32>,
    len: usize,
}

impl Pieces {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn truncate(&mut self, len: usize) {
        self.len = len;
    }

    pub fn cells(&self) -> Cells<'_> {
        Cells::packed(&self.starts[..self.len], &self.ends[..self.len])
    }

    /// Adds every lane of the group whole. One that is NULL becomes a missing cell.
    pub fn push_whole(&mut self, block: &Block, group: &Group) {
        let added = self.len..self.len + group.len;
        make_room(&mut self.starts, added.end)[added.clone()]
            .copy_from_slice(&group.starts[..group.len]);
        let ends = &mut make_room(&mut self.ends, added.end)[added];
        dispatch!(block.level, _ => for (lane, end) in ends.iter_mut().take(group.starts.len()).enumerate() {
            *end = group.starts[lane] + group.lengths[lane] + (group.present >> lane & 1) as u32;
        });
        self.len += group.len;
    }

    /// Adds the items of every lane, split at each separator of `level`, and for each lane the
    /// offset at which its items end. An empty cell has no items.
    pub fn push_items(
        &mut self,
        block: &Block,
        group: &Group,
        level: usize,
        offsets: &mut Vec<i32>,
    ) {
        dispatch!(block.level, simd => self.push_items_with(simd, &block.separators[level], group, offsets));
    }

    #[inline(always)]
    fn push_items_with<S: Simd>(
        &mut self,
        simd: S,
        separators: &Bitmap,
        group: &Group,
        offsets: &mut Vec<i32>,
    ) {
        // A cell has one more item than bytes at most.
        let room = self.len + group.lengths.iter().sum::<u32>() as usize + 3 * 64;
        let (starts, ends) = (make_room(&mut self.starts, room), make_room(&mut self.ends, room));
        let mut len = self.len;
        let shift = offsets[offsets.len() - 1] - len as i32;
        let mut lane_ends = [0; 64];
        for (lane, lane_end) in lane_ends.iter_mut().enumerate().take(group.len) {
            let (mut position, mut left) = (group.starts[lane], group.lengths[lane]);
            starts[len] = position;
            loop {
                let step = left.min(Bitmap::WINDOW);
                let bits = separators.window(position) & ((1 << step) - 1);
                let outputs = [
                    ends[len..].first_chunk_mut().unwrap(),
                    starts[len + 1..].first_chunk_mut().unwrap(),
                ];
                len += write_positions(simd, bits, position + 1, outputs);
                (position, left) = (position + step, left - step);
                if left == 0 {
                    break;
                }
            }
            ends[len] = position + 1;
            len += usize::from(group.lengths[lane] > 0);
            *lane_end = len as i32 + shift;
        }
        offsets.extend_from_slice(&lane_ends[..group.len]);
        self.len = len;
    }

    /// Moves what is before the first separator of `level` in each cell to `fronts`, and keeps
    /// what is after it. A cell with no separator moves whole and leaves a missing one.
    pub fn split_front(&mut self, block: &Block, level: usize, fronts: &mut Self) {
        std::mem::swap(&mut self.starts, &mut fronts.starts);
        fronts.len = self.len;
        let cuts = &mut make_room(&mut fronts.ends, self.len)[..self.len];
        let separators = &block.separators[level];
        dispatch!(block.level, _ => for ((cut, &start), &end) in cuts.iter_mut().zip(&fronts.starts).zip(&self.ends) {
            *cut = separators.first(start, end - 1) + 1;
        });
        make_room(&mut self.starts, self.len)[..self.len].copy_from_slice(cuts);
    }

    /// Makes a cell missing.
    pub fn remove(&mut self, index: usize) {
        self.ends[index] = self.starts[index];
    }

    /// Becomes a copy of `other` in which the cells not `kept` are missing.
    pub fn select(&mut self, other: &Self, kept: impl Fn(usize) -> bool) {
        self.len = other.len;
        make_room(&mut self.starts, other.len)[..other.len]
            .copy_from_slice(&other.starts[..other.len]);
        for (index, end) in make_room(&mut self.ends, other.len)[..other.len].iter_mut().enumerate()
        {
            *end = std::hint::select_unpredictable(
                kept(index),
                other.ends[index],
                other.starts[index],
            );
        }
    }

    /// The cells that are missing, or else those that are not. Quick when there are none.
    pub fn indices(&self, missing: bool) -> impl Iterator<Item = usize> {
        let matches = move |(start, end): (&u32, &u32)| (start == end) == missing;
        let pairs = self.starts[..self.len].iter().zip(&self.ends[..self.len]);
        let any = pairs.clone().fold(false, |any, pair| any | matches(pair));
        pairs
            .take(if any { self.len } else { 0 })
            .enumerate()
            .filter_map(move |(index, pair)| matches(pair).then_some(index))
    }
}
