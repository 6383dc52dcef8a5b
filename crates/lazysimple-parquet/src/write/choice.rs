//! Chooses a column's encoding and compression from a sample of its values.

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_schema::DataType;
use foldhash::fast::FixedState;

const SAMPLE_VALUES: usize = 2048;
const SAMPLE_BYTES: usize = 16 << 10;
/// Past this size the `parquet` crate gives a dictionary up, and the work on it is wasted.
const DICTIONARY_BYTES: f64 = parquet::file::properties::DEFAULT_DICTIONARY_PAGE_SIZE_LIMIT as f64;

pub(super) struct Choice {
    /// A dictionary makes the column smaller.
    pub dictionary: bool,
    /// Strings repeat so much that a dictionary for each batch, from which the encoder hashes and
    /// compares each distinct value once, is quicker than the strings themselves.
    pub prebuilt: bool,
    /// Snappy takes off enough to be worth its time.
    pub shrinks: bool,
}

/// `leaf` is the first batch of a row group that will be `growth` times as long.
pub(super) fn choose(leaf: &dyn Array, growth: f64) -> Choice {
    let sample = sample(leaf);
    if sample.len() < 16 {
        return Choice { dictionary: true, prebuilt: false, shrinks: true };
    }
    let is_bytes = matches!(leaf.data_type(), DataType::Utf8 | DataType::Binary);
    let mut plain = Vec::new();
    let mut measured = 0.0;
    for value in &sample {
        if is_bytes {
            plain.extend((value.len() as u32).to_le_bytes());
        }
        plain.extend_from_slice(&value[..value.len().min(DICTIONARY_BYTES as usize)]);
        measured += 1.0;
        if plain.len() >= SAMPLE_BYTES {
            break;
        }
    }
    let compressed =
        snap::raw::Encoder::new().compress_vec(&plain).map_or(plain.len(), |bytes| bytes.len());
    let (width, compressed_width) = (plain.len() as f64 / measured, compressed as f64 / measured);

    let values = (leaf.len() - leaf.null_count()) as f64 * growth;
    let distinct = distinct_among(&sample, values);
    let encoded = distinct * compressed_width + values * distinct.log2().ceil() / 8.0;
    let dictionary = distinct < 256.0 && 2.0 * distinct < values
        || (encoded < values * compressed_width && distinct * width < DICTIONARY_BYTES);
    Choice {
        dictionary,
        prebuilt: dictionary && is_bytes && 4.0 * distinct * growth < values,
        shrinks: dictionary || compressed_width < 0.9 * width,
    }
}

/// The bytes of the first values that are not NULL, as Parquet would store them.
fn sample(leaf: &dyn Array) -> Vec<&[u8]> {
    fn first<'a>(leaf: &dyn Array, value: impl Fn(usize) -> &'a [u8]) -> Vec<&'a [u8]> {
        match leaf.nulls() {
            Some(nulls) => nulls.valid_indices().take(SAMPLE_VALUES).map(value).collect(),
            None => (0..leaf.len().min(SAMPLE_VALUES)).map(value).collect(),
        }
    }
    let fixed = |bytes, width| -> Vec<&[u8]> {
        let bytes: &[u8] = bytes;
        let stored = match leaf.data_type() {
            DataType::Decimal128(..=9, _) => 4,
            DataType::Decimal128(..=18, _) => 8,
            _ => width,
        };
        first(leaf, |index| &bytes[index * width..][..stored])
    };
    arrow_array::downcast_primitive_array! {
        leaf => fixed(leaf.values().inner().as_slice(), leaf.data_type().primitive_width().unwrap_or(0)),
        DataType::Utf8 => {
            let strings = leaf.as_string::<i32>();
            first(leaf, |index| strings.value(index).as_bytes())
        }
        DataType::Binary => {
            let binary = leaf.as_binary::<i32>();
            first(leaf, |index| binary.value(index))
        }
        _ => Vec::new()
    }
}

/// Estimates how many of `values` are distinct.
fn distinct_among(sample: &[&[u8]], values: f64) -> f64 {
    // A sorted key repeats only next to itself, which says nothing of the values to come.
    let runs = sample.chunk_by(|left, right| left == right);
    let mut counts =
        std::collections::HashMap::with_capacity_and_hasher(sample.len(), FixedState::default());
    let mut drawn = 0.0;
    for run in runs {
        *counts.entry(run[0]).or_insert(0) += 1;
        drawn += values / sample.len() as f64;
    }
    let seen = |times| counts.values().filter(|&&count| count == times).count() as f64;
    if seen(1) == counts.len() as f64 {
        return drawn;
    }
    // Chao's estimate: many values seen only once, against few seen twice, mean many unseen.
    let all = counts.len() as f64 + seen(1) * (seen(1) - 1.0) / (2.0 * (seen(2) + 1.0));
    (all * (1.0 - (-drawn / all).exp())).max(counts.len() as f64)
}
