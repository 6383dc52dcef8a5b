//! Compares a table with a destination, and decides what becomes of each partition.
//!
//! Nothing is written here. For a partition that is unchanged, nothing is read either.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use lazysimple::{Cure, Losses};

use super::outputs::{OutputPartition, Outputs};
use super::version1::EarlierJob;
use super::{Conversion, Rerun};
use crate::error::{Error, Result};
use crate::format::Format;
use crate::manifest::{self, Digest, PartitionRecord, RecordName, Settings, SourceRecord};
use crate::open::Table;
use crate::partition::Coverage;
use crate::write::{Contents, StoredPartition, Summary};

/// A partition that is to be written.
pub(super) struct Pending {
    pub output: OutputPartition,
    /// The digest of its source files and settings.
    pub inputs: Digest,
    /// What it replaces, which may be nothing.
    pub old: StoredPartition,
}

/// What is to be done.
#[derive(Default)]
pub(super) struct Decisions {
    pub pending: Vec<Pending>,
    pub removed: Vec<StoredPartition>,
    /// For partitions that stay, and have no record yet.
    pub new_records: Vec<PartitionRecord>,
    /// A directory that stays though its settings are not known to be this run's.
    pub left_alone: Option<String>,
    /// The directories that lack files and have no source to write them from.
    pub beyond_repair: Vec<String>,
    pub summary: Summary,
}

/// Who wrote the destination.
pub(super) enum Author {
    /// Not a conversion.
    Other,
    Release1(EarlierJob),
    Current,
}

/// How a partition's output stands to its source.
enum State {
    /// It is new, unfinished or damaged.
    Missing,
    Unchanged(Losses),
    /// With the settings that it was written with, if known.
    Changed(Option<RecordName>),
}

pub(super) struct Comparison<'a> {
    pub conversion: &'a Conversion,
    pub outputs: &'a Outputs,
    pub settings: &'a Settings,
    pub settings_digest: Digest,
    pub author: &'a Author,
}

impl Comparison<'_> {
    pub fn decide(
        &self,
        partitions: Vec<OutputPartition>,
        contents: &mut Contents,
    ) -> Result<Decisions> {
        let mut stored = std::mem::take(&mut contents.partitions);
        let mut pairs: Vec<_> = (partitions.into_iter())
            .map(|output| (stored.remove(&output.directory), output))
            .collect();
        self.pair_respelled(&mut pairs, &mut stored);

        let mut decisions = Decisions::default();
        let mut changed = Vec::new();
        for (old, output) in pairs {
            let old = old.unwrap_or_else(|| {
                let record = contents
                    .orphan_records
                    .remove(&RecordName::digest_of_directory(&output.directory));
                StoredPartition { record, ..StoredPartition::default() }
            });
            let sources = source_records(&self.conversion.table, &output);
            let inputs = RecordName::digest_of_inputs(Some(self.settings_digest), &sources);
            match self.state(&output, inputs, &old, &mut decisions)? {
                State::Unchanged(losses) => {
                    decisions.summary.partitions_kept += 1;
                    decisions.summary.files_kept += old.files.len() as u64;
                    decisions.summary.losses.merge(losses);
                    (self.conversion.progress)(sources.iter().filter_map(|file| file.size).sum());
                }
                State::Changed(record) if self.conversion.rerun == Rerun::Resume => {
                    changed.push((output.directory, record));
                }
                State::Changed(_) | State::Missing => {
                    old.check_removable(&self.outputs.root)?;
                    decisions.pending.push(Pending { output, inputs, old });
                }
            }
        }
        if !changed.is_empty() {
            return Err(self.refusal(&changed)?);
        }
        for (directory, old) in stored {
            self.decide_unmatched(directory, old, &mut decisions)?;
        }
        self.forget_lost(&contents.orphan_records, &mut decisions)?;
        Ok(decisions)
    }

    /// Takes `month=1` for the earlier output of `month=01`, so that its rows do not stand twice.
    fn pair_respelled(
        &self,
        pairs: &mut [(Option<StoredPartition>, OutputPartition)],
        unmatched: &mut BTreeMap<String, StoredPartition>,
    ) {
        if pairs.iter().all(|(old, _)| old.is_some()) || unmatched.is_empty() {
            return;
        }
        let by_values =
            |directory: &String| Some((self.outputs.plain_values(directory)?, directory.clone()));
        let mut spellings: HashMap<_, _> = unmatched.keys().filter_map(by_values).collect();
        for (old, output) in pairs.iter_mut().filter(|(old, _)| old.is_none()) {
            if let Some(values) = self.outputs.plain_values(&output.directory)
                && let Some(directory) = spellings.remove(&values)
                && self.outputs.coverage(&directory) == Coverage::Inside
            {
                *old = unmatched.remove(&directory);
            }
        }
    }

    fn state(
        &self,
        output: &OutputPartition,
        inputs: Digest,
        old: &StoredPartition,
        decisions: &mut Decisions,
    ) -> Result<State> {
        if old.files.is_empty() || self.conversion.rerun == Rerun::Overwrite {
            return Ok(State::Missing);
        }
        let Some(name) = old.record else {
            let job = self.earlier_job(old)?;
            if !job.is_same() {
                return Ok(State::Changed(None));
            }
            let Some(files) = job.whole_files(&self.outputs.root, &output.directory, old) else {
                return Ok(State::Missing);
            };
            decisions.new_records.push(PartitionRecord {
                settings: Some(self.settings_digest),
                sources: source_records(&self.conversion.table, output),
                ..PartitionRecord::new(&output.directory, files)
            });
            return Ok(State::Unchanged(Losses::default()));
        };

        let is_whole = self.is_whole(old, name)?;
        if name.inputs != inputs || old.files[0].directory() != output.directory {
            return Ok(if self.is_placeholder(old)? {
                State::Missing
            } else {
                State::Changed(Some(name))
            });
        }
        if !is_whole {
            return Ok(State::Missing);
        }
        if !name.has_losses {
            return Ok(State::Unchanged(Losses::default()));
        }
        let record = self.read(name)?;
        if self.conversion.rejects.is_some() && !record.keeps_rejects {
            // The same rows are written again, to get at the lines that lost something.
            return Ok(State::Missing);
        }
        Ok(State::Unchanged(record.losses))
    }

    /// Decides on a partition that the source does not have.
    fn decide_unmatched(
        &self,
        directory: String,
        old: StoredPartition,
        decisions: &mut Decisions,
    ) -> Result<()> {
        let rerun = self.conversion.rerun;
        if self.is_placeholder(&old)? && !decisions.pending.is_empty() {
            decisions.removed.push(old);
            return Ok(());
        }
        if self.outputs.coverage(&directory) == Coverage::Inside {
            let mut is_whole = true;
            // Release 0.1.0 spelt some directories otherwise. The same inputs have these rows.
            let mut is_respelled = false;
            match old.record {
                _ if rerun == Rerun::Overwrite => {}
                Some(name) => is_whole = self.is_whole(&old, name)?,
                None => is_respelled = self.earlier_job(&old)?.is_same(),
            }
            if rerun.removes_gone() || is_respelled {
                old.check_removable(&self.outputs.root)?;
                decisions.summary.partitions_removed.push(directory);
                decisions.removed.push(old);
                return Ok(());
            }
            if !is_whole {
                decisions.beyond_repair.push(directory.clone());
            }
            decisions.summary.partitions_gone.push(directory.clone());
        }
        if let (None, Author::Release1(job)) = (old.record, self.author)
            && job.stranger_among(&old).is_none()
        {
            decisions.new_records.push(EarlierJob::bare_record(&directory, &old));
        }
        decisions.left_alone.get_or_insert(directory);
        Ok(())
    }

    /// Drops the records of partitions that are neither in the source nor in the output any more.
    fn forget_lost(
        &self,
        records: &HashMap<Digest, RecordName>,
        decisions: &mut Decisions,
    ) -> Result<()> {
        let mut lost = Vec::new();
        for &name in records.values() {
            let directory = self.read(name).map(|record| record.directory).unwrap_or_default();
            if self.outputs.coverage(&directory) == Coverage::Inside {
                decisions
                    .removed
                    .push(StoredPartition { record: Some(name), ..StoredPartition::default() });
                lost.push(directory);
            }
        }
        if !lost.is_empty() {
            lost.sort();
            let names = Summary::name_all(&lost);
            let notice = format!("no longer in the source or in {}: {names}", self.outputs.root);
            decisions.summary.notices.push(notice);
        }
        Ok(())
    }

    /// The job of release 0.1.0 that wrote these files, which have no record.
    fn earlier_job(&self, old: &StoredPartition) -> Result<&EarlierJob> {
        match self.author {
            Author::Release1(job) => {
                job.stranger_among(old).map_or(Ok(job), |it| Err(self.stranger(it)))
            }
            Author::Other | Author::Current => Err(self.stranger(&old.files[0].path)),
        }
    }

    /// Whether the files are those of the record. One that it does not have is an error.
    fn is_whole(&self, old: &StoredPartition, name: RecordName) -> Result<bool> {
        if old.digest_of_files() == name.outputs {
            return Ok(true);
        }
        let record = self.read(name)?;
        let written: HashSet<_> = record.files.iter().map(|file| &*file.name).collect();
        match old.files.iter().find(|file| !written.contains(file.name())) {
            Some(file) => Err(self.stranger(&file.path)),
            None => Ok(false),
        }
    }

    /// Whether it is only the file that gives a table with no rows its columns.
    fn is_placeholder(&self, old: &StoredPartition) -> Result<bool> {
        let ([file], Some(name)) = (&old.files[..], old.record) else { return Ok(false) };
        if !file.directory().is_empty() || old.digest_of_files() != name.outputs {
            return Ok(false);
        }
        Ok(self.read(name).is_ok_and(|record| record.files.iter().all(|it| it.rows == Some(0))))
    }

    fn read(&self, name: RecordName) -> Result<PartitionRecord> {
        let file = self.outputs.root.join(&name.path());
        let record = serde_json::from_slice(&file.read()?.unwrap_or_default());
        record.map_err(|error| {
            Error::layout(format!("{file} is damaged: {error}")).with_cure(Cure::Overwrite)
        })
    }

    fn stranger(&self, path: &str) -> Error {
        Error::layout(format!(
            "{} holds {path}, which this conversion did not write",
            self.outputs.root
        ))
    }

    /// The error that lists the partitions that have changed.
    fn refusal(&self, changed: &[(String, Option<RecordName>)]) -> Result<Error> {
        let root = &self.outputs.root;
        let mut setting = None;
        if let (_, Some(name)) = changed[0]
            && let Some(earlier) = self.read(name)?.settings
            && let Some(json) =
                root.join(&format!("{}/{earlier}.json", manifest::SETTINGS)).read()?
        {
            setting = self.settings.difference(&json);
        } else if let Author::Release1(job) = self.author {
            setting = job.other_setting().map(str::to_owned);
        }
        let difference = match setting {
            Some(name) => format!("another setting for its {name}"),
            None => "input files that have since changed".to_owned(),
        };
        let mut cause = format!("{root} has output from a run with {difference}");
        if !self.outputs.keys.is_empty() {
            let directories: Vec<_> = changed.iter().map(|(directory, _)| directory).collect();
            cause = format!("{cause}: {}", Summary::name_all(&directories));
        }
        Ok(Error::exists(cause, Cure::Sync))
    }
}

/// The files that an output partition is made from. Empty ones add no rows.
pub(super) fn source_records(table: &Table, output: &OutputPartition) -> Vec<SourceRecord> {
    let mut records = Vec::new();
    for &index in &output.sources {
        let listed = &table.listed()[index];
        let storage = table.storage(&listed.partition);
        let mut properties = BTreeMap::new();
        if listed.partition.storage > 0
            && storage.format == Format::Text
            && storage.options != *table.options()
        {
            properties = storage.options.properties();
        }
        records.extend(listed.files.iter().filter(|file| !file.is_empty()).map(|file| {
            SourceRecord {
                path: file.path.clone(),
                size: file.size,
                version: file.version.clone(),
                properties: properties.clone(),
            }
        }));
    }
    records
}
