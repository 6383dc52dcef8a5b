//! Dictionary encoding that is quick for short strings.

use std::hash::BuildHasher;

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{Array, DictionaryArray, Int32Array, UInt32Array};
use arrow_schema::DataType;

/// How many bytes of a value are compared without a branch on its length.
const SHORT: usize = 32;

/// The first bytes of a value, with zeros after a shorter one, and its length. For a short value
/// that is all there is to compare.
#[derive(Clone, Copy)]
struct Prefix {
    words: [u128; 2],
    length: usize,
}

impl Prefix {
    #[inline(always)]
    fn of(data: &[u8], start: usize, length: usize) -> Self {
        // Any 32 of these bytes are a mask with the ones at the front.
        static MASKS: [[u8; SHORT]; 2] = [[0xff; SHORT], [0; SHORT]];
        let words = |bytes: &[u8]| {
            [0, 16].map(|at| u128::from_le_bytes(bytes[at..at + 16].try_into().unwrap()))
        };
        let bytes = data.get(start..start + SHORT).map_or_else(
            || {
                let mut padded = [0; SHORT];
                padded[..data.len() - start].copy_from_slice(&data[start..]);
                words(&padded)
            },
            words,
        );
        let masks = words(&MASKS.as_flattened()[SHORT - length.min(SHORT)..]);
        Self { words: [bytes[0] & masks[0], bytes[1] & masks[1]], length }
    }

    #[inline(always)]
    fn matches(&self, other: &Self) -> bool {
        (self.words[0] ^ other.words[0])
            | (self.words[1] ^ other.words[1])
            | (self.length ^ other.length) as u128
            == 0
    }
}

/// The distinct values of an array, each known by the index where it first appears.
struct Interner<'a> {
    offsets: &'a [i32],
    data: &'a [u8],
    hasher: foldhash::fast::RandomState,
    /// A key plus one, or 0. Few slots are in use, so that second probes are rare.
    slots: Vec<u32>,
    distinct: Vec<(Prefix, usize)>,
}

impl Interner<'_> {
    fn value(&self, index: usize) -> &[u8] {
        &self.data[self.offsets[index] as usize..self.offsets[index + 1] as usize]
    }

    /// The slot that has the value, or else the free one where it belongs.
    #[inline(always)]
    fn find(&self, prefix: &Prefix, index: usize) -> usize {
        let mut slot = match prefix.length {
            ..=SHORT => self.hasher.hash_one((prefix.words[0], prefix.words[1])),
            _ => self.hasher.hash_one(self.value(index)),
        } as usize;
        loop {
            slot &= self.slots.len() - 1;
            match self.distinct.get(self.slots[slot].wrapping_sub(1) as usize) {
                Some((known, first))
                    if !known.matches(prefix)
                        || (prefix.length > SHORT && self.value(*first) != self.value(index)) =>
                {
                    slot += 1
                }
                _ => return slot,
            }
        }
    }

    #[inline(always)]
    fn key(&mut self, index: usize) -> i32 {
        let start = self.offsets[index] as usize;
        let prefix = Prefix::of(self.data, start, self.offsets[index + 1] as usize - start);
        let slot = self.find(&prefix, index);
        match self.slots[slot] {
            0 => self.insert(slot, prefix, index),
            known => known as i32 - 1,
        }
    }

    #[cold]
    fn insert(&mut self, slot: usize, prefix: Prefix, index: usize) -> i32 {
        self.distinct.push((prefix, index));
        self.slots[slot] = self.distinct.len() as u32;
        if 8 * self.distinct.len() > self.slots.len() {
            self.slots = vec![0; 4 * self.slots.len()];
            for (key, (prefix, first)) in self.distinct.iter().enumerate() {
                let slot = self.find(prefix, *first);
                self.slots[slot] = key as u32 + 1;
            }
        }
        self.distinct.len() as i32 - 1
    }
}

/// Encodes a `Utf8` or `Binary` array as a dictionary of its distinct values, in order of first
/// appearance. Gives `None` for other types.
pub(crate) fn dictionary_encode(array: &dyn Array) -> Option<DictionaryArray<Int32Type>> {
    let (offsets, data) = match array.data_type() {
        DataType::Utf8 => {
            (array.as_string::<i32>().value_offsets(), array.as_string::<i32>().value_data())
        }
        DataType::Binary => {
            (array.as_binary::<i32>().value_offsets(), array.as_binary::<i32>().value_data())
        }
        _ => return None,
    };
    let mut interner = Interner {
        offsets,
        data,
        hasher: Default::default(),
        slots: vec![0; 1024],
        distinct: Vec::new(),
    };
    let mut keys = vec![0; array.len()];
    if let Some(nulls) = array.nulls() {
        for index in nulls.valid_indices() {
            keys[index] = interner.key(index);
        }
    } else {
        for (index, key) in keys.iter_mut().enumerate() {
            *key = interner.key(index);
        }
    }
    let firsts =
        UInt32Array::from_iter_values(interner.distinct.iter().map(|&(_, first)| first as u32));
    let values = arrow_select::take::take(array, &firsts, None).ok()?;
    DictionaryArray::try_new(Int32Array::new(keys.into(), array.nulls().cloned()), values).ok()
}
