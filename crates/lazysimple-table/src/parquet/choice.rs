//! Chooses a column's encoding and compression from a sample of its values.

use std::collections::HashMap;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_schema::DataType;

/// How many values are looked at.
const SAMPLE: usize = 2048;

pub(super) struct Choice {
    /// Values repeat enough for a dictionary to pay.
    pub dictionary: bool,
    /// They repeat so much that building the dictionary for each batch is quicker than leaving it
    /// to the encoder.
    pub prebuilt: bool,
    pub shrinks: bool,
}

pub(super) fn choose(leaf: &dyn Array) -> Choice {
    let data = leaf.to_data();
    let value = |index: usize| -> Option<&[u8]> {
        match leaf.data_type() {
            DataType::Utf8 => Some(leaf.as_string::<i32>().value(index).as_bytes()),
            DataType::Binary => Some(leaf.as_binary::<i32>().value(index)),
            other => other
                .primitive_width()
                .map(|width| &data.buffers()[0][(data.offset() + index) * width..][..width]),
        }
    };
    let sample: Vec<_> = (0..leaf.len())
        .filter(|&index| leaf.is_valid(index))
        .take(SAMPLE)
        .map_while(value)
        .collect();
    let mut counts =
        HashMap::with_capacity_and_hasher(sample.len(), foldhash::fast::FixedState::default());
    sample.iter().for_each(|value| *counts.entry(value).or_insert(0) += 1);
    let seen = |times| counts.values().filter(|&&count| count == times).count();
    // The Chao1 estimate of how many distinct values there are in all.
    let distinct = counts.len() + seen(1) * seen(1).saturating_sub(1) / (2 * (seen(2) + 1));
    let is_bytes = matches!(leaf.data_type(), DataType::Utf8 | DataType::Binary);
    let dictionary = distinct <= 20_000
        && (distinct <= 100 || counts.len() * 10 < sample.len() * 9)
        && !(counts.len() * 10 > sample.len() * 2 && seen(1) * 2 < counts.len() && !is_bytes);
    let plain = sample.concat();
    let shrinks = snap::raw::Encoder::new()
        .compress_vec(&plain[..plain.len().min(32 << 10)])
        .is_ok_and(|c| c.len() * 10 < plain.len().min(32 << 10) * 9);
    Choice {
        dictionary,
        prebuilt: dictionary && is_bytes && counts.len() * 4 < sample.len(),
        shrinks: shrinks || dictionary,
    }
}
