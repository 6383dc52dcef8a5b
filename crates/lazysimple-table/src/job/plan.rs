//! A conversion to a directory, from its first split to its commit.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use lazysimple::Cure;
use lazysimple_store::Location;

use super::comparison::{Decisions, Pending};
use super::outputs::Outputs;
use super::receipt::{PlannedSplit, Receipt, SplitId};
use super::recorder::Recorder;
use super::{Conversion, rejects};
use crate::error::{Error, Result};
use crate::manifest::{self};
use crate::partition::Coverage;
use crate::partition::name::{self};
use crate::write::{Contents, Summary, guards};

/// What a conversion to a directory has left to do. It holds the directory's lock.
///
/// [`Conversion::to_directory`] does all of it. To spread the work over machines, have each of
/// [`Self::splits`] written by [`Conversion::write_split`], and give the receipts to [`Self::finish`].
pub struct Plan {
    pub(super) conversion: Conversion,
    pub(super) recorder: Recorder,
    pub(super) splits: Vec<PlannedSplit>,
    pub(super) summary: Summary,
    /// Whether the manifest or any file is to change.
    pub(super) has_changes: bool,
    pub(super) has_success_mark: bool,
    /// Whether it lacks files that no source can bring back.
    pub(super) is_damaged: bool,
    /// The partitions that an earlier run left unwritten, and that this one will not write.
    pub(super) still_missing: BTreeSet<String>,
    /// What fails the run once all else is done.
    pub(super) last_error: Option<Error>,
}

impl Plan {
    /// The directory of the table. It is above the destination if that names one of its partitions.
    pub fn root(&self) -> &Location {
        self.recorder.destination.root()
    }

    /// The splits that no earlier run has written.
    pub fn splits(&self) -> &[PlannedSplit] {
        &self.splits
    }

    /// Commits the table, given a receipt for each of [`Self::splits`].
    pub fn finish(mut self, receipts: Vec<Receipt>) -> Result<Summary> {
        let staged = self.recorder.destination.staged()?;
        if let Some(receipt) = receipts.iter().find(|it| !staged.contains(&it.staged)) {
            return Err(Error::layout(format!(
                "{} lacks the file for {}; every machine that writes splits must reach the same directory",
                self.root(),
                name::join(&receipt.id.directory, &self.conversion.file_name(receipt.id.number))
            )));
        }
        for receipt in &receipts {
            self.summary.add(receipt.summary.clone());
        }
        self.recorder.accept(receipts)?;
        self.commit()
    }

    /// Finds the partitions that this run cannot make whole.
    pub(super) fn note_what_stays_wrong(
        &mut self,
        outputs: &Outputs,
        decisions: &Decisions,
        missing: BTreeSet<String>,
    ) {
        let root = &outputs.root;
        let mut gone = Vec::new();
        for directory in missing {
            match outputs.coverage(&directory) {
                Coverage::Excluded => continue,
                Coverage::Inside if self.conversion.rerun.removes_gone() => continue,
                Coverage::Inside => gone.push(directory.clone()),
                Coverage::Outside => {}
            }
            self.still_missing.insert(directory);
        }
        if let Some(first) = gone.first() {
            let names = Summary::name_all(&gone);
            let mut error =
                Error::layout(format!("{root} stays unfinished: the source no longer has {names}"));
            if !first.is_empty() {
                error = error.with_cure(Cure::Exclude(glob::Pattern::escape(first)));
            }
            self.last_error = Some(error);
        } else if !decisions.beyond_repair.is_empty() {
            let names = Summary::name_all(&decisions.beyond_repair);
            self.last_error = Some(Error::layout(format!(
                "{root} has files missing or of another size, and no source to write them from, in {names}; restore them, or remove the partition"
            )));
        } else if !self.still_missing.is_empty() {
            let names = Summary::name_all(&Vec::from_iter(&self.still_missing));
            self.summary
                .notices
                .push(format!("{root} stays unfinished until a run writes or excludes {names}"));
        }
    }

    /// Cuts the partitions into splits, and takes over those that an earlier run staged.
    pub(super) fn start(
        &mut self,
        decisions: Decisions,
        contents: &Contents,
        is_being_made: bool,
    ) -> Result<()> {
        let Decisions { pending, removed, new_records, .. } = decisions;
        let conversion = self.conversion.clone();
        let mut saved = Receipt::load_all(self.root(), contents)?;
        saved.retain(|it| {
            it.keeps_rejects || conversion.rejects.is_none() || it.summary.losses.is_empty()
        });
        let split_sizes: HashMap<_, _> =
            saved.iter().map(|it| (it.id.inputs, it.id.split_bytes)).collect();
        let mut saved: HashMap<_, _> = saved.into_iter().map(|it| (it.id.clone(), it)).collect();
        let split_bytes = conversion.split_bytes(pending.iter().map(|it| &it.output))?;

        if is_being_made && !pending.is_empty() {
            let directories = pending.iter().map(|it| it.output.directory.clone());
            let missing = directories.chain(self.still_missing.iter().cloned()).collect();
            self.recorder.destination.mark_unfinished(missing)?;
            self.has_success_mark = false;
        }
        let mut reused = Vec::new();
        for partition in pending {
            let split_bytes = split_sizes.get(&partition.inputs).copied().unwrap_or(split_bytes);
            let splits = conversion.planned_splits(&partition, split_bytes);
            match splits.is_empty() {
                true => self.summary.partitions_removed.push(partition.output.directory.clone()),
                false => self.summary.partitions_written += 1,
            }
            self.recorder.expect(partition, splits.len());
            for planned in splits {
                match saved.remove(&planned.id) {
                    Some(receipt) => reused.push(receipt),
                    None => self.splits.push(planned),
                }
            }
        }

        self.discard_staged_but(&reused, contents)?;
        for receipt in &reused {
            (conversion.progress)(receipt.summary.bytes_read);
            self.summary.files_kept += 1;
            self.summary.losses.merge(receipt.summary.losses.clone());
        }
        self.recorder.accept(reused)?;
        for old in &removed {
            self.recorder.swap.replace_partition(old, Vec::new());
        }
        self.recorder.add_records(new_records)
    }

    fn discard_staged_but(&self, reused: &[Receipt], contents: &Contents) -> Result<()> {
        let used: HashSet<_> = reused.iter().flat_map(Receipt::files).collect();
        let is_needed =
            |path: &str| used.contains(path) || (Receipt::is_journal(path) && !used.is_empty());
        let unused: Vec<_> = contents.staged.keys().filter(|it| !is_needed(it)).cloned().collect();
        self.recorder.destination.discard(&unused)
    }

    /// Makes the last swap, and marks the table as whole.
    pub(super) fn commit(mut self) -> Result<Summary> {
        let root = &self.root().clone();
        if let Some(path) = self.recorder.first_missing() {
            return Err(Error::usage(format!("there is no receipt for {}", root.join(&path))));
        }
        let has_rows = self.recorder.rows > 0 || self.summary.partitions_kept > 0;
        if self.recorder.swap.replaces_data() && !has_rows {
            self.check_source_is_not_empty()?;
        }
        if let Some(file) = &self.conversion.rejects {
            rejects::claim_file(file, root)?;
        }
        if self.has_changes {
            self.recorder.commit()?;
            self.recorder.destination.discard_all()?;
        }
        if let Some(file) = &self.conversion.rejects {
            rejects::write(file, root)?;
        }

        let destination = &mut self.recorder.destination;
        if !self.still_missing.is_empty() {
            destination.mark_unfinished(self.still_missing)?;
        } else {
            destination.finish()?;
            if self.is_damaged {
                root.join(manifest::SUCCESS).remove()?;
            } else if self.has_changes || !self.has_success_mark {
                destination.declare_success()?;
            }
        }
        match self.last_error {
            Some(error) => Err(error),
            None => Ok(self.summary),
        }
    }

    /// The partitions that were asked for have no rows. That is believed only if others have some.
    fn check_source_is_not_empty(&self) -> Result<()> {
        let table = &self.conversion.table;
        if table.builder().without_filters().open().and_then(|all| all.has_rows()).unwrap_or(false)
        {
            return Ok(());
        }
        let checked = guards::check_has_no_rows(self.root(), table.options());
        if checked.is_err() {
            self.recorder.destination.discard_all()?;
        }
        checked
    }
}

impl Conversion {
    fn planned_splits(&self, partition: &Pending, split_bytes: u64) -> Vec<PlannedSplit> {
        let Pending { output, inputs, .. } = partition;
        let sources = output.sources.iter().map(|&index| &self.table.listed()[index]);
        let mut splits: Vec<_> =
            sources.flat_map(|it| self.table.splits_of(it, split_bytes)).map(Some).collect();
        if output.sources.is_empty() {
            splits.push(None);
        }
        let planned = splits.into_iter().enumerate().map(|(number, split)| {
            let id = SplitId {
                directory: output.directory.clone(),
                inputs: *inputs,
                split_bytes,
                number,
            };
            PlannedSplit { id, split }
        });
        planned.collect()
    }
}
