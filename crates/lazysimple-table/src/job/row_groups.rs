//! How much text goes into each of Parquet's row groups.

use lazysimple::Codec;

use crate::open::Table;
use crate::scan::Split;

const MOST_BYTES: u64 = 64 << 20;
/// A very wide table has larger groups. The footer's entry for each column of each group takes about
/// this much memory, until the file ends.
const MOST_BYTES_PER_COLUMN: u64 = 3 << 10;
/// A file is not cut smaller than this to occupy more threads.
const LEAST_BYTES: u64 = 4 << 20;

/// The most that a group of so many leaf columns gets.
pub(super) fn most_bytes(columns: usize) -> u64 {
    MOST_BYTES.max(columns as u64 * MOST_BYTES_PER_COLUMN)
}

/// The size of equal groups, in a number that keeps every thread busy to the end.
pub(super) fn text_bytes(
    table: &Table,
    splits: &[Split],
    columns: usize,
    threads: Option<usize>,
) -> u64 {
    let size = splits.iter().fold(0u64, |sum, split| sum.saturating_add(table.size_of(split)));
    if size <= LEAST_BYTES {
        return LEAST_BYTES + 1;
    }
    let size = size.min(1 << 60);
    // The text of a pipe or a compressed file waits in memory.
    let mut files = splits.iter().flat_map(|split| &split.files);
    let is_streamed = files.any(|file| file.size.is_none() || file.codec != Codec::None);
    let most = if is_streamed { most_bytes(columns) / 2 } else { most_bytes(columns) };
    let threads = threads.unwrap_or_else(rayon::current_num_threads).max(1) as u64;
    let groups = size.div_ceil(most).next_multiple_of(threads);
    size.div_ceil(groups).max(LEAST_BYTES)
}
