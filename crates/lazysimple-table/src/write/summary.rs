//! Counts what a conversion or a write does.

use std::io::{self, Write};
use std::sync::Arc;

use lazysimple::Losses;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::manifest::{BoundsRecord, loss_counts};

/// What a conversion or a write did. As JSON, it is what `convert --json` prints.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// The rows written.
    pub rows: u64,
    /// The bytes of text, or the size of the other files, that they came from.
    pub bytes_read: u64,
    /// The size of the files written.
    pub bytes_written: u64,
    /// How many files were written.
    pub files: u64,
    /// How many an earlier run had written. They are in none of the figures above, but in `losses`.
    pub files_kept: u64,
    /// How many partitions of a directory were written, for the first time or again.
    pub partitions_written: u64,
    /// How many were left as they were, since their source is unchanged.
    pub partitions_kept: u64,
    /// The directories that were left as they were, though their source is gone.
    pub partitions_gone: Vec<String>,
    /// The directories that were removed.
    pub partitions_removed: Vec<String>,
    /// The losses that the options allowed. Only their counts are serialised.
    #[serde(with = "loss_counts")]
    pub losses: Losses,
    /// What the user should be told, a sentence each.
    pub notices: Vec<String>,
}

impl Summary {
    /// The first of these partitions' directories, for a message.
    pub fn name_all(directories: &[impl AsRef<str>]) -> String {
        const NAMED: usize = 20;
        let names = directories.iter().take(NAMED).map(|directory| match directory.as_ref() {
            "" => "the table's files",
            directory => directory,
        });
        let names = names.collect::<Vec<_>>().join(", ");
        match directories.len().saturating_sub(NAMED) {
            0 => names,
            more => format!("{names} and {more} more"),
        }
    }

    /// Adds the work on a later file.
    pub(crate) fn add(&mut self, later: Self) {
        self.rows += later.rows;
        self.bytes_read += later.bytes_read;
        self.bytes_written += later.bytes_written;
        self.files += later.files;
        self.losses.merge(later.losses);
        self.add_notices(later.notices);
    }

    /// Adds those that it does not have.
    pub(crate) fn add_notices(&mut self, notices: Vec<String>) {
        for notice in notices {
            if !self.notices.contains(&notice) {
                self.notices.push(notice);
            }
        }
    }
}

/// Is told each further count of text bytes that is done.
pub(crate) type Progress = Arc<dyn Fn(u64) + Send + Sync>;

/// Adds up the work on one file, and passes its rejected records on.
pub(crate) struct Meter<'a> {
    pub summary: Summary,
    /// Those of a Parquet file, once it is finished.
    pub bounds: Vec<BoundsRecord>,
    rejects: Option<&'a mut dyn Write>,
}

impl<'a> Meter<'a> {
    pub fn new(rejects: Option<&'a mut dyn Write>) -> Self {
        Self { summary: Summary::default(), bounds: Vec::new(), rejects }
    }

    pub fn record(&mut self, rows: u64, bytes: u64, mut losses: Losses) -> Result<()> {
        let lines = losses.take_rejects();
        if let Some(rejects) = &mut self.rejects {
            rejects.write_all(&lines).map_err(|error| Error::io("the rejects", error))?;
        }
        self.summary.rows += rows;
        self.summary.bytes_read += bytes;
        self.summary.losses.merge(losses);
        Ok(())
    }
}

/// A sink, and how many bytes it has taken.
pub(crate) struct Counted<W> {
    pub sink: W,
    pub bytes: u64,
}

impl<W> Counted<W> {
    pub fn new(sink: W) -> Self {
        Self { sink, bytes: 0 }
    }
}

impl<W: Write> Write for Counted<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.sink.write(bytes)?;
        self.bytes += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }
}
