//! The one way in which files get into a table's directory.
//!
//! 1. A writer takes the lock, and finishes what an interrupted one left.
//! 2. It writes its files under names that no engine reads.
//! 3. [`Destination::commit`] flushes them, records its intent, swaps, and flushes again.
//! 4. [`Destination::finish`] marks the table as whole.
//!
//! `_UNFINISHED` is there whenever the directory holds neither the old table nor the new one.

use std::collections::BTreeSet;
use std::io;
use std::time::{Duration, Instant};

use lazysimple_store::{Creation, Depth, HIDDEN_PREFIX, Location, Lock, unique_name};
use serde::{Deserialize, Serialize};

use super::swap::Swap;
use crate::error::{Error, Result};
use crate::manifest::{self, INTENT, SUCCESS, UNFINISHED, to_json};

/// What to do while another writer has the lock.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Patience {
    Fail,
    /// For writers that hold it only to commit, and do not conflict with each other.
    WaitForTurn,
}

const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// A table's directory, which no other writer of ours changes while this exists.
pub(crate) struct Destination {
    root: Location,
    lock: Lock,
    /// What `_UNFINISHED` says, if it is there.
    unfinished: Option<Unfinished>,
}

/// The content of `_UNFINISHED`.
#[derive(Default, Serialize, Deserialize)]
struct Unfinished {
    /// The directories of partitions that a conversion has yet to write.
    missing_partitions: BTreeSet<String>,
}

impl Destination {
    /// Locks the directory, and settles a swap that was interrupted.
    pub fn open(root: &Location, patience: Patience) -> Result<Self> {
        check_is_no_file(root)?;
        let lock = take_lock(root, patience)?;
        let unfinished = root.join(UNFINISHED).read()?;
        let unfinished = unfinished.map(|json| serde_json::from_slice(&json).unwrap_or_default());
        let mut destination = Self { root: root.clone(), lock, unfinished };
        destination.settle_intent()?;
        if destination.missing_partitions().is_empty() {
            destination.unmark()?;
        }
        Ok(destination)
    }

    pub fn root(&self) -> &Location {
        &self.root
    }

    /// A new path, from any table's directory, for a file to wait at.
    pub fn staging_path() -> String {
        format!("{}/{}", manifest::STAGED, unique_name())
    }

    /// Stages a small file, and gives its path.
    pub fn stage(&self, bytes: &[u8]) -> Result<String> {
        let path = Self::staging_path();
        self.root.join(&path).put(Creation::Staged, bytes)?;
        Ok(path)
    }

    /// The partitions that an interrupted conversion did not get to.
    pub fn missing_partitions(&self) -> BTreeSet<String> {
        self.unfinished.as_ref().map(|it| it.missing_partitions.clone()).unwrap_or_default()
    }

    /// Marks the table as unfinished until these partitions are written.
    pub fn mark_unfinished(&mut self, missing_partitions: BTreeSet<String>) -> Result<()> {
        let unfinished = Unfinished { missing_partitions };
        self.root.join(UNFINISHED).replace_with(&to_json(&unfinished))?;
        if !unfinished.missing_partitions.is_empty() {
            self.root.join(SUCCESS).remove()?;
        }
        self.unfinished = Some(unfinished);
        Ok(())
    }

    fn unmark(&mut self) -> Result<()> {
        if self.unfinished.is_some() {
            self.root.join(UNFINISHED).remove()?;
            self.root.flush(&[""])?;
            self.unfinished = None;
        }
        Ok(())
    }

    /// Makes the change. If that is interrupted, the next writer finishes it or undoes it.
    pub fn commit(&mut self, swap: &Swap) -> Result<()> {
        if swap.is_empty() {
            return Ok(());
        }
        swap.prepare(&self.root)?;
        self.check_lock()?;
        if swap.is_one_addition() {
            let added = swap.apply(&self.root, || self.check_lock());
            return added.inspect_err(|_| _ = swap.undo(&self.root));
        }
        if self.unfinished.is_none() {
            self.mark_unfinished(BTreeSet::new())?;
        }
        let swapped = self.record_and_apply(swap);
        if swapped.is_err() && swap.is_undone_if_interrupted() && self.check_lock().is_ok() {
            // If this fails too, the intent is still there for the next writer.
            let _ = self.undo(swap);
        }
        swapped
    }

    fn record_and_apply(&mut self, swap: &Swap) -> Result<()> {
        self.root.join(INTENT).replace_with(&to_json(swap))?;
        if !swap.is_undone_if_interrupted() {
            self.root.join(SUCCESS).remove()?;
        }
        swap.apply(&self.root, || self.check_lock())?;
        if !swap.is_undone_if_interrupted() {
            return self.close_intent(swap);
        }
        // The rows count from when readers see them. An error after that would have them added
        // twice, and the next writer closes the intent.
        self.unmark()?;
        let _ = self.close_intent(swap);
        Ok(())
    }

    fn undo(&mut self, swap: &Swap) -> Result<()> {
        swap.undo(&self.root)?;
        self.close_intent(swap)?;
        if self.missing_partitions().is_empty() {
            self.unmark()?;
        }
        Ok(())
    }

    fn close_intent(&self, swap: &Swap) -> Result<()> {
        // The old files go first, so that no later swap can take them for its own.
        swap.discard_retired(&self.root)?;
        self.root.join(INTENT).remove()?;
        Ok(self.root.flush(&[manifest::FOLDER])?)
    }

    fn settle_intent(&mut self) -> Result<()> {
        let file = self.root.join(INTENT);
        let Some(json) = file.read()? else { return Ok(()) };
        let swap = serde_json::from_slice(&json).ok().filter(Swap::is_contained);
        let swap = swap.ok_or_else(|| Error::layout(format!("{file} is damaged")))?;
        if swap.is_undone_if_interrupted() {
            return match self.unfinished {
                Some(_) => self.undo(&swap),
                None => self.close_intent(&swap),
            };
        }
        self.root.join(SUCCESS).remove()?;
        let files = self.root.list(Depth::All, &|name| !name.starts_with(HIDDEN_PREFIX))?;
        let existing = files.into_iter().map(|file| file.path).collect();
        swap.resume(&self.root, &existing, || self.check_lock())?;
        self.close_intent(&swap)
    }

    fn check_lock(&self) -> Result<()> {
        Ok(self.lock.check()?)
    }

    /// Removes files that were staged and will not be published.
    pub fn discard(&self, staged: &[String]) -> Result<()> {
        self.root.for_each(staged, |path| self.root.join(path).remove())?;
        Ok(())
    }

    /// The paths of all that is staged.
    pub fn staged(&self) -> Result<BTreeSet<String>> {
        let folder = self.root.join(manifest::STAGED);
        if !folder.is_directory()? {
            return Ok(BTreeSet::new());
        }
        let files = folder.list(Depth::All, &|_| true)?;
        Ok(files.iter().map(|file| format!("{}/{}", manifest::STAGED, file.path)).collect())
    }

    /// Removes all that is staged.
    pub fn discard_all(&self) -> Result<()> {
        self.discard(&self.staged()?.into_iter().collect::<Vec<_>>())
    }

    /// Lets the table be read again.
    pub fn finish(&mut self) -> Result<()> {
        self.check_lock()?;
        self.unmark()
    }

    /// Writes `_SUCCESS`, which engines and people wait for.
    pub fn declare_success(&self) -> Result<()> {
        Ok(self.root.join(SUCCESS).replace_with(b"")?)
    }
}

impl Drop for Destination {
    /// The lock is given up after this.
    fn drop(&mut self) {
        self.root.prune(manifest::STAGED);
        self.root.prune(manifest::OLD);
    }
}

pub(super) fn check_is_no_file(root: &Location) -> Result<()> {
    match root.stat()? {
        // An empty object may mark a directory.
        Some(entry)
            if !entry.is_directory && (entry.size != Some(0) || root.local_path().is_some()) =>
        {
            Err(Error::usage(format!("{root} is a file, not a directory")))
        }
        _ => Ok(()),
    }
}

fn take_lock(root: &Location, patience: Patience) -> Result<Lock> {
    let start = Instant::now();
    loop {
        if let Some(lock) = root.join(manifest::LOCK).try_lock()? {
            return Ok(lock);
        }
        if patience == Patience::Fail || start.elapsed() > LONGEST_WAIT {
            let cause = "another job is writing to it; wait for that one to end";
            return Err(Error::io(root, io::Error::new(io::ErrorKind::ResourceBusy, cause)));
        }
        std::thread::sleep(start.elapsed().clamp(Duration::from_millis(5), Duration::from_secs(1)));
    }
}
