//! Finds the map keys that repeat an earlier key of the same map.

use std::hash::{BuildHasher, Hash};

/// A hash table of entry numbers that never needs clearing: a slot left by an earlier map holds a
/// number below the present map's first, and so counts as free.
#[derive(Default)]
pub(crate) struct KeyTable {
    slots: Vec<u32>,
    /// Entries are numbered on through all blocks. This many have been.
    numbered: u32,
    hasher: foldhash::fast::RandomState,
}

/// A search among the maps of one block.
pub(crate) struct Repeats<'a> {
    pub table: &'a mut KeyTable,
    /// Where each map's entries start, and where the last one's end.
    pub offsets: &'a [i32],
    /// Says of a key whether it is NULL, if any is.
    pub is_null: Option<&'a dyn Fn(usize) -> bool>,
    pub found: &'a mut Vec<usize>,
}

impl Repeats<'_> {
    /// `key` gives what identifies an entry's key, or `None` if it equals no other.
    #[inline]
    pub fn find<K: Hash + Eq>(self, key: impl Fn(usize) -> Option<K>) {
        let Self { table, offsets, is_null, found } = self;
        let (first, end) = (offsets[0] as usize, offsets[offsets.len() - 1] as usize);
        let largest = offsets.windows(2).map(|map| map[1] - map[0]).max().unwrap_or(0) as usize;
        let size = (2 * largest).next_power_of_two().max(1024);
        if table.slots.len() < size || table.numbered > u32::MAX / 2 {
            (table.slots, table.numbered) = (vec![0; size], 0);
        }
        let slots = &mut table.slots[..size];
        let shift = (table.numbered as usize + 1).wrapping_sub(first);
        table.numbered += (end - first) as u32;
        for map in offsets.windows(2) {
            let least = (map[0] as usize).wrapping_add(shift);
            for entry in map[0] as usize..map[1] as usize {
                let Some(this) =
                    key(entry).filter(|_| !is_null.is_some_and(|is_null| is_null(entry)))
                else {
                    continue;
                };
                let mut slot = table.hasher.hash_one(&this) as usize;
                loop {
                    slot &= size - 1;
                    let other = slots[slot] as usize;
                    if other < least {
                        slots[slot] = entry.wrapping_add(shift) as u32;
                        break;
                    }
                    if key(other.wrapping_sub(shift)).as_ref() == Some(&this) {
                        found.push(entry);
                        break;
                    }
                    slot += 1;
                }
            }
        }
    }
}
