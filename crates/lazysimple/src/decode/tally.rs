//! The allowed losses of one batch, row by row, so that a row limit can cut them off exactly.

use std::sync::Arc;

use foldhash::HashMap;

use crate::error::Error;
use crate::loss::{EXAMPLES, LossKind, Losses};

#[derive(Default)]
pub(crate) struct Tally {
    entries: HashMap<(usize, LossKind), Entry>,
    /// For each blank line that was skipped, how many rows came before it.
    pub(super) blank_lines: Vec<u32>,
    /// Rows that lost something, with their raw records.
    pub(super) rejects: Vec<(usize, Vec<u8>)>,
}

struct Entry {
    path: Arc<str>,
    rows: Vec<u32>,
    /// For the first of `rows`.
    examples: Vec<Error>,
    /// Counts on through batches, since an example costs far more than a count.
    examples_made: usize,
}

impl Tally {
    /// `path` and `example` are called only when needed.
    pub(super) fn add(
        &mut self,
        column: usize,
        kind: LossKind,
        row: usize,
        path: impl FnOnce() -> Arc<str>,
        example: impl FnOnce() -> Error,
    ) {
        let entry = self.entries.entry((column, kind)).or_insert_with(|| Entry {
            path: path(),
            rows: Vec::new(),
            examples: Vec::new(),
            examples_made: 0,
        });
        entry.rows.push(row as u32);
        if entry.examples_made < EXAMPLES {
            entry.examples_made += 1;
            entry.examples.push(example());
        }
    }

    /// Takes the finished batch's part.
    pub(super) fn take(&mut self) -> Self {
        let entries = self.entries.iter_mut().filter(|(_, entry)| !entry.rows.is_empty()).map(
            |(key, entry)| {
                let (rows, examples) =
                    (std::mem::take(&mut entry.rows), std::mem::take(&mut entry.examples));
                (*key, Entry { path: entry.path.clone(), rows, examples, examples_made: 0 })
            },
        );
        Self {
            entries: entries.collect(),
            blank_lines: std::mem::take(&mut self.blank_lines),
            rejects: std::mem::take(&mut self.rejects),
        }
    }

    /// Adds what lies before row `limit` to `losses`.
    pub fn record(self, limit: usize, losses: &mut Losses) {
        let within = |rows: &[u32]| rows.iter().filter(|&&row| (row as usize) < limit).count();
        losses.blank_lines += within(&self.blank_lines) as u64;
        losses.rejects.extend(
            self.rejects.into_iter().filter(|(row, _)| *row < limit).flat_map(|(_, record)| record),
        );
        for ((_, kind), entry) in self.entries {
            let count = within(&entry.rows);
            if count > 0 {
                losses.add(entry.path, kind, count as u64, entry.examples.into_iter().take(count));
            }
        }
    }
}
