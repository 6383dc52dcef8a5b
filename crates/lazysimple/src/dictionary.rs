//! Dictionary encoding that is quick for short strings.

use std::hash::BuildHasher;

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{Array, DictionaryArray, Int32Array, UInt32Array};
use arrow_schema::DataType;

/// The first 16 bytes of a value, with zeros after a shorter one, and its length. For a short
/// value that is all there is to compare.
#[derive(Clone, Copy, PartialEq, Default)]
struct Prefix {
    bytes: u128,
    length: u32,
}

impl Prefix {
    #[inline(always)]
    fn of(data: &[u8], start: usize, length: usize) -> Self {
        const MASKS: [u128; 17] = {
            let mut masks = [0; 17];
            let mut length = 1;
            while length <= 16 {
                masks[length] = u128::MAX >> (128 - 8 * length);
                length += 1;
            }
            masks
        };
        let bytes = data[start..].first_chunk().copied().unwrap_or_else(|| {
            let mut bytes = [0; 16];
            bytes[..data.len() - start].copy_from_slice(&data[start..]);
            bytes
        });
        Self { bytes: u128::from_le_bytes(bytes) & MASKS[length.min(16)], length: length as u32 }
    }
}

/// Encodes a `Utf8` or `Binary` array as a dictionary of its distinct values, in order of first
/// appearance. Gives `None` for other types.
pub fn dictionary_encode(array: &dyn Array) -> Option<DictionaryArray<Int32Type>> {
    let (offsets, data) = match array.data_type() {
        DataType::Utf8 => {
            (array.as_string::<i32>().value_offsets(), array.as_string::<i32>().value_data())
        }
        DataType::Binary => {
            (array.as_binary::<i32>().value_offsets(), array.as_binary::<i32>().value_data())
        }
        _ => return None,
    };
    let value = |index: usize| &data[offsets[index] as usize..offsets[index + 1] as usize];
    let hasher = foldhash::fast::RandomState::default();
    let hash = |prefix: Prefix, index| match prefix.length {
        ..=16 => hasher.hash_one(prefix.bytes),
        _ => hasher.hash_one(value(index)),
    } as usize;

    // A slot holds a key plus one, or 0. Few slots are in use, so that probes are rare.
    let mut slots = vec![0u32; 1024];
    let mut distinct: Vec<(Prefix, u32)> = Vec::new();
    let mut keys = vec![0; array.len()];
    let mut encode = |index: usize| {
        let start = offsets[index] as usize;
        let prefix = Prefix::of(data, start, offsets[index + 1] as usize - start);
        let mut slot = hash(prefix, index) & (slots.len() - 1);
        while let Some(key) = slots[slot].checked_sub(1) {
            let (known, first) = distinct[key as usize];
            if known == prefix && (prefix.length <= 16 || value(first as usize) == value(index)) {
                keys[index] = key as i32;
                return;
            }
            slot = (slot + 1) & (slots.len() - 1);
        }
        keys[index] = distinct.len() as i32;
        distinct.push((prefix, index as u32));
        slots[slot] = distinct.len() as u32;
        if 8 * distinct.len() > slots.len() {
            slots = vec![0; 4 * slots.len()];
            for (key, &(prefix, first)) in distinct.iter().enumerate() {
                let start = hash(prefix, first as usize);
                let free = (0..)
                    .map(|step| start.wrapping_add(step) & (slots.len() - 1))
                    .find(|&slot| slots[slot] == 0);
                slots[free.expect("most slots are free")] = key as u32 + 1;
            }
        }
    };
    match array.nulls() {
        Some(nulls) => nulls.valid_indices().for_each(&mut encode),
        None => (0..array.len()).for_each(&mut encode),
    }
    let firsts = UInt32Array::from_iter_values(distinct.iter().map(|&(_, first)| first));
    let values = arrow_select::take::take(array, &firsts, None).ok()?;
    DictionaryArray::try_new(Int32Array::new(keys.into(), array.nulls().cloned()), values).ok()
}
