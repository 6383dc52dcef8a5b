//! A hash table from keys to their positions in a list.

use std::hash::{BuildHasher, Hash};

use foldhash::fast::RandomState;

/// How many keys are looked up together.
const BLOCK: usize = 256;
const VACANT: u32 = u32::MAX;

/// Open addressing, at most a quarter full, so that nearly every key is in its first slot.
#[derive(Default)]
pub(super) struct Table {
    /// Their count is a power of two, or 0.
    slots: Vec<u32>,
    hasher: RandomState,
}

impl Table {
    /// A table of keys that are all different.
    pub fn of<K: Hash>(keys: &[K]) -> Self {
        let mut table = Self::default();
        table.rebuild(keys);
        table
    }

    pub fn hasher(&self) -> &RandomState {
        &self.hasher
    }

    #[inline(always)]
    fn home(&self, key: &impl Hash) -> usize {
        self.hasher.hash_one(key) as usize & (self.slots.len() - 1)
    }

    #[cold]
    fn rebuild<K: Hash>(&mut self, keys: &[K]) {
        self.slots = vec![VACANT; (8 * keys.len() + 16).next_power_of_two()];
        for (index, key) in keys.iter().enumerate() {
            let mut slot = self.home(key);
            while self.slots[slot] != VACANT {
                slot = (slot + 1) & (self.slots.len() - 1);
            }
            self.slots[slot] = index as u32;
        }
    }

    /// The position of `key` in `keys`, at whose end it is put if it is new. Of equal keys, one counts
    /// only if `is_same` says so of its position.
    #[inline(always)]
    pub fn insert<K: Hash + Eq>(
        &mut self,
        keys: &mut Vec<K>,
        key: K,
        is_same: impl Fn(usize) -> bool,
    ) -> u32 {
        if 4 * keys.len() >= self.slots.len() {
            self.rebuild(keys);
        }
        let mut slot = self.home(&key);
        while let Some(held) = keys.get(self.slots[slot] as usize) {
            if *held == key && is_same(self.slots[slot] as usize) {
                return self.slots[slot];
            }
            slot = (slot + 1) & (self.slots.len() - 1);
        }
        self.slots[slot] = keys.len() as u32;
        keys.push(key);
        self.slots[slot]
    }

    /// Does [`Self::insert`] for `key(row)` of each row of `indices`, and calls `added(row)` for each
    /// that is new.
    ///
    /// The first probes of a block have no branch, so their cache misses overlap. The few that fail
    /// are done after.
    #[inline(always)]
    pub fn insert_all<K: Hash + Eq + Copy>(
        &mut self,
        keys: &mut Vec<K>,
        indices: &mut [u32],
        key: impl Fn(usize) -> K,
        mut added: impl FnMut(usize),
    ) {
        if keys.is_empty() && !indices.is_empty() {
            self.insert(keys, key(0), |_| true);
            added(0);
        }
        let mut missed = [0u8; BLOCK];
        for (block, indices) in indices.chunks_mut(BLOCK).enumerate() {
            let first = block * BLOCK;
            let last_key = keys.len() - 1;
            let mut misses = 0;
            for (lane, index) in indices.iter_mut().enumerate() {
                let key = key(first + lane);
                // A vacant slot stands for the last key, which is right if that is the one sought.
                let found = (self.slots[self.home(&key)] as usize).min(last_key);
                *index = found as u32;
                missed[misses % BLOCK] = lane as u8;
                misses += usize::from(keys[found] != key);
            }
            for &lane in &missed[..misses] {
                let row = first + usize::from(lane);
                let count = keys.len();
                indices[usize::from(lane)] = self.insert(keys, key(row), |_| true);
                if keys.len() > count {
                    added(row);
                }
            }
        }
    }
}
