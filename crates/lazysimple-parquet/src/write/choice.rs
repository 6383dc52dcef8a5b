//! Decides, as a column's values come, whether its dictionary still pays.

use super::hybrid::width_of;

/// A dictionary stops growing at this size, so that it stays near the processor and readers need
/// little memory for it.
const MOST_BYTES: usize = 2 << 20;
/// It is judged after each so many values, or so many bytes of new entries.
const JUDGED_VALUES: usize = 1024;
const JUDGED_BYTES: usize = 128 << 10;
/// The share of their plain size that indices must stay below, since a codec shrinks plain values
/// and hardly shrinks indices.
const GAIN_NEEDED: f64 = 0.9;

/// How large a dictionary is.
#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    pub entries: usize,
    /// In Parquet's plain encoding.
    pub bytes: usize,
}

/// Follows the growth of one column's dictionary.
#[derive(Default)]
pub(super) struct Judge {
    /// When it was last judged.
    size_before: Size,
    values_since: usize,
}

impl Judge {
    pub fn starting_at(size: Size) -> Self {
        Self { size_before: size, values_since: 0 }
    }

    /// Whether to go on with the dictionary, which has `size` after `added` more values.
    /// `remaining` is about how many values are still to come.
    pub fn goes_on(&mut self, size: Size, added: usize, remaining: f64) -> bool {
        self.values_since += added;
        if is_full(size) {
            return false;
        }
        if self.values_since < JUDGED_VALUES && size.bytes - self.size_before.bytes < JUDGED_BYTES {
            return true;
        }
        let values = std::mem::take(&mut self.values_since) as f64;
        let before = std::mem::replace(&mut self.size_before, size).entries as f64;
        let entries = size.entries as f64;

        // If values are drawn evenly from a set, the share of them that is known already is the
        // share of the set that the dictionary has.
        let known = values - (entries - before);
        let set = (values * (before + entries) / 2.0 / known.max(0.5)).max(entries);
        let remaining = remaining.max(values);
        let new_entries = (set - entries) * (1.0 - (-remaining / set).exp());

        let entry_bytes = size.bytes as f64 / entries.max(1.0);
        let index_bytes = width_of((entries + new_entries) as usize) as f64 / 8.0;
        new_entries * entry_bytes + remaining * index_bytes < GAIN_NEEDED * remaining * entry_bytes
    }
}

pub(super) fn is_full(size: Size) -> bool {
    size.bytes >= MOST_BYTES
}

/// Whether a column's only page is smaller with its dictionary.
pub(super) fn pays_for_one_page(size: Size, values: usize) -> bool {
    /// What the dictionary's own page adds to the file.
    const PAGE_COST: usize = 32;
    let plain = values * size.bytes / size.entries.max(1);
    PAGE_COST + size.bytes + values * width_of(size.entries) / 8 < plain
}
