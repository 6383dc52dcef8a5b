//! Counts what a conversion or a write does.

use std::io::{self, Write};
use std::sync::Arc;

use lazysimple::Losses;

use crate::error::{Error, Result};

/// What a conversion or a write did.
#[derive(Debug, Clone, Default, serde::Serialize, serde::Deserialize)]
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
    /// How many an earlier run had written. They are in none of the figures but `losses`.
    pub files_kept: u64,
    /// The losses that the options allowed. Only their counts are serialised.
    #[serde(with = "counts")]
    pub losses: Losses,
}

impl Summary {
    pub(crate) fn add(&mut self, later: Self) {
        self.rows += later.rows;
        self.bytes_read += later.bytes_read;
        self.bytes_written += later.bytes_written;
        self.files += later.files;
        self.losses.merge(later.losses);
    }
}

pub(crate) type Progress = Arc<dyn Fn(u64) + Send + Sync>;

/// Adds up the work on one file, and passes its rejected records on.
pub(crate) struct Meter<'a> {
    pub summary: Summary,
    pub rejects: Option<&'a mut (dyn Write + Send)>,
}

impl Meter<'_> {
    pub fn record(&mut self, rows: u64, bytes: u64, mut losses: Losses) -> Result<()> {
        if let Some(rejects) = &mut self.rejects {
            rejects
                .write_all(&losses.take_rejects())
                .map_err(|error| Error::io("the rejects", error))?;
        }
        self.summary.rows += rows;
        self.summary.bytes_read += bytes;
        self.summary.losses.merge(losses);
        Ok(())
    }
}

/// A sink, and how many bytes it has taken.
pub(crate) struct Counted<W>(pub W, pub u64);

impl<W: Write> Write for Counted<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).inspect(|&count| self.1 += count as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Losses as a list of column, kind and count.
pub(crate) mod counts {
    use lazysimple::{LossKind, Losses};
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(losses: &Losses, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(
            losses.iter().map(|(column, kind, loss)| (column, kind.name(), loss.count)),
        )
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Losses, D::Error> {
        let mut losses = Losses::default();
        for (column, kind, count) in Vec::<(String, String, u64)>::deserialize(deserializer)? {
            losses.add_count(&column, kind.parse::<LossKind>().map_err(D::Error::custom)?, count);
        }
        Ok(losses)
    }
}
