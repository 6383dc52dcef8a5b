//! Writes one split to a staged file, and vouches for it.

use std::io::{self, Write};

use lazysimple_store::{Creation, Location, NewFile};
use serde::{Deserialize, Serialize};

use super::Conversion;
use super::split_writer::{SplitWriter, Target};
use crate::error::Result;
use crate::manifest::{BoundsRecord, Checksum, Digest, to_json};
use crate::partition::name;
use crate::scan::Split;
use crate::write::{Contents, Destination, Meter, Summary};

/// Ends the name of a staged file that lists receipts.
const JOURNAL: &str = ".receipts";

/// A split that is to become one file of a directory. It can be sent to another machine.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PlannedSplit {
    pub(super) id: SplitId,
    /// `None` for the file that gives a table with no rows its columns.
    pub(super) split: Option<Split>,
}

/// The same for any two splits that give the same rows.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct SplitId {
    pub directory: String,
    pub inputs: Digest,
    /// The size of the splits that the partition was cut into.
    pub split_bytes: u64,
    pub number: usize,
}

/// Says that a [`PlannedSplit`] has been written, and where the file waits.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Receipt {
    pub(super) id: SplitId,
    pub(super) staged: String,
    pub(super) checksum: Digest,
    pub(super) summary: Summary,
    pub(super) bounds: Vec<BoundsRecord>,
    pub(super) keeps_rejects: bool,
    /// Where the lines that lost something wait, if there are any.
    pub(super) rejects: Option<String>,
}

impl Receipt {
    /// The paths of its staged files.
    pub(super) fn files(&self) -> impl Iterator<Item = &str> {
        [&*self.staged].into_iter().chain(self.rejects.as_deref())
    }

    /// Flushes the files, and then leaves their receipts beside them. A later run can use them if
    /// this one stops.
    pub(super) fn save_all(receipts: &[&Self], root: &Location) -> Result<()> {
        if receipts.is_empty() {
            return Ok(());
        }
        root.flush(&receipts.iter().flat_map(|it| it.files()).collect::<Vec<_>>())?;
        let journal = root.join(&(Destination::staging_path() + JOURNAL));
        Ok(journal.put(Creation::Staged, &to_json(&receipts))?)
    }

    /// Those that earlier runs saved, and whose files are still there.
    pub(super) fn load_all(root: &Location, contents: &Contents) -> Result<Vec<Self>> {
        let mut receipts: Vec<Self> = Vec::new();
        for path in contents.staged.keys().filter(|path| Self::is_journal(path)) {
            let json = root.join(path).read()?.unwrap_or_default();
            // One that was cut short vouches for nothing.
            receipts.extend(serde_json::from_slice::<Vec<_>>(&json).unwrap_or_default());
        }
        receipts.retain(|receipt| {
            contents.staged.get(&receipt.staged) == Some(&receipt.summary.bytes_written)
                && receipt.files().all(|path| contents.staged.contains_key(path))
        });
        Ok(receipts)
    }

    pub(super) fn is_journal(path: &str) -> bool {
        path.ends_with(JOURNAL)
    }
}

impl Conversion {
    /// Writes one split of a [`Plan`](super::Plan), whose root is `dest`. Nothing appears in the
    /// table until the plan is finished, so a split may be written any number of times.
    pub fn write_split(&self, planned: PlannedSplit, dest: &Location) -> Result<Receipt> {
        let receipt = self.stage(planned, &SplitWriter::of_stored_columns(self)?, dest)?;
        Receipt::save_all(&[&receipt], dest)?;
        Ok(receipt)
    }

    /// As [`Self::write_split`], but the caller flushes the file.
    pub(super) fn stage(
        &self,
        planned: PlannedSplit,
        writer: &SplitWriter,
        root: &Location,
    ) -> Result<Receipt> {
        let PlannedSplit { id, split } = planned;
        let of_all_columns;
        let writer = match &split {
            Some(split) => {
                self.table.check_is_own(&split.partition)?;
                writer
            }
            // It is in no directory that could name its keys.
            None => {
                of_all_columns = SplitWriter::of_all_columns(self)?;
                &of_all_columns
            }
        };
        let path = name::join(&id.directory, &self.file_name(id.number));
        let staged = Destination::staging_path();
        let mut file = Summed {
            file: root.join(&staged).create(Creation::Staged)?,
            checksum: Checksum::default(),
        };
        let mut rejects = StagedRejects { root, started: None };

        let target = Target { name: Some(&path), threads: self.threads, limit: None };
        let mut meter = Meter::new(self.rejects.as_ref().map(|_| &mut rejects as _));
        let written = writer.write(split.into_iter().collect(), target, &mut file, &mut meter);
        let bounds = meter.bounds;
        let summary = written.map_err(|error| error.writing(root.join(&path)))?;
        let rejects = rejects.commit()?;
        file.file.commit()?;
        let keeps_rejects = self.rejects.is_some();
        Ok(Receipt {
            id,
            staged,
            checksum: file.checksum.finish(),
            summary,
            bounds,
            keeps_rejects,
            rejects,
        })
    }
}

/// A file, and the checksum of what it has been given.
struct Summed {
    file: NewFile,
    checksum: Checksum,
}

impl Write for Summed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.file.write(bytes)?;
        self.checksum.add(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A staged file that is made when the first line comes.
struct StagedRejects<'a> {
    root: &'a Location,
    /// Its path, and the file.
    started: Option<(String, NewFile)>,
}

impl StagedRejects<'_> {
    fn commit(self) -> Result<Option<String>> {
        let Some((path, file)) = self.started else { return Ok(None) };
        file.commit()?;
        Ok(Some(path))
    }
}

impl Write for StagedRejects<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (_, file) = match &mut self.started {
            Some(started) => started,
            None => {
                let path = Destination::staging_path();
                let file =
                    self.root.join(&path).create(Creation::Staged).map_err(io::Error::other)?;
                self.started.insert((path, file))
            }
        };
        file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
