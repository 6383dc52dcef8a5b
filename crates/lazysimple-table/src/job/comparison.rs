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
use crate::manifest::{self, Digest, PartitionRecord, RecordName, Settings, Shape, SourceRecord};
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

impl Decisions {
    pub fn has_changes(&self) -> bool {
        !(self.pending.is_empty() && self.removed.is_empty() && self.new_records.is_empty())
    }

    pub fn only_adds(&self) -> bool {
        self.removed.is_empty() && self.pending.iter().all(|it| it.old.files.is_empty())
    }
}

/// Who wrote the destination.
pub(super) enum Author {
    /// Not a conversion.
    Other,
    Release1(EarlierJob),
    Current(Shape),
}

impl Author {
    /// Why its files cannot stay beside new ones of this shape, if they cannot.
    pub fn conflict_with(&self, shape: &Shape, contents: &Contents) -> Option<String> {
        let differs = |what| format!("has {what} than this run writes");
        match self {
            Self::Other => Some("no conversion wrote it, so its format is not known".into()),
            Self::Release1(_) if !contents.has(manifest::SUCCESS) => {
                Some("the run that wrote it did not finish".into())
            }
            Self::Release1(job) => job.conflict().map(differs),
            Self::Current(earlier) => shape.conflict_with(earlier).map(differs),
        }
    }
}

/// How a partition's output stands to its source.
enum State {
    /// It is new, unfinished or damaged.
    Missing,
    Unchanged(Losses),
    /// Unchanged since release 0.1.0 wrote it. It needs this record.
    Adopted(PartitionRecord),
    /// With the settings that it was written with, if known.
    Changed(Option<RecordName>),
}

/// What becomes of a partition that the source does not have.
enum Fate {
    /// It was not asked for.
    LeftAlone,
    Removed,
    Kept,
    KeptDamaged,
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
        let respelled = self.pair_respelled(&mut pairs, &mut stored)?;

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
            if let Some(record) = old.record.filter(|record| record.inputs != inputs) {
                self.check_has_all_files(&output, record)?;
            }
            match self.state(&output, inputs, &old)? {
                State::Unchanged(losses) => decisions.summary.losses.merge(losses),
                State::Adopted(record) => decisions.new_records.push(record),
                State::Changed(record) if self.conversion.rerun == Rerun::Resume => {
                    changed.push((output.directory, record));
                    continue;
                }
                State::Changed(_) | State::Missing => {
                    old.check_removable(&self.outputs.root)?;
                    decisions.pending.push(Pending { output, inputs, old });
                    continue;
                }
            }
            decisions.summary.partitions_kept += 1;
            decisions.summary.files_kept += old.files.len() as u64;
            (self.conversion.progress)(sources.iter().filter_map(|file| file.size).sum());
        }
        if !changed.is_empty() {
            return Err(self.refusal(&changed)?);
        }
        for (directory, old) in stored {
            self.decide_unmatched(directory, old, &respelled, &mut decisions)?;
        }
        self.forget_lost(&contents.orphan_records, &mut decisions)?;
        Ok(decisions)
    }

    /// Takes `month=1` for the earlier output of `month=01`, so that its rows do not stand twice.
    /// Gives the further directories that spell the values of one of the `pairs`.
    fn pair_respelled(
        &self,
        pairs: &mut [(Option<StoredPartition>, OutputPartition)],
        unmatched: &mut BTreeMap<String, StoredPartition>,
    ) -> Result<HashSet<String>> {
        let mut further = HashSet::default();
        if unmatched.is_empty() {
            return Ok(further);
        }
        let mut spellings = HashMap::<_, Vec<_>>::default();
        for directory in unmatched.keys() {
            if let Some(values) = self.outputs.plain_values(directory) {
                spellings.entry(values).or_default().push(directory.clone());
            }
        }
        for (old, output) in pairs {
            let values = self.outputs.plain_values(&output.directory);
            for directory in values.and_then(|it| spellings.remove(&it)).unwrap_or_default() {
                if old.is_some() {
                    further.insert(directory);
                } else if self.outputs.coverage(&directory) == Coverage::Inside {
                    *old = unmatched.remove(&directory);
                } else {
                    return Err(Error::usage(format!(
                        "{} has the same values as {}, and may have the same rows; convert all of the table",
                        self.outputs.root.join(&directory),
                        output.directory
                    )));
                }
            }
        }
        Ok(further)
    }

    /// Refuses a file or a glob that picks only some of the files that a partition was made from.
    fn check_has_all_files(&self, output: &OutputPartition, record: RecordName) -> Result<()> {
        let table = &self.conversion.table;
        if table.partition_keys().is_empty() || !(table.is_glob() || table.is_one_file()) {
            return Ok(());
        }
        let earlier = self.read(record).map(|it| it.sources).unwrap_or_default();
        for listed in output.sources.iter().map(|&index| &table.listed()[index]) {
            let place = listed.partition.location.resolve(table.root())?;
            let directory = if place.is_directory()? { place.clone() } else { place.parent() };
            let picked: HashSet<_> =
                listed.files.iter().map(|it| place.join(&it.path).absolute()).collect();
            for file in
                earlier.iter().filter(|it| !it.path.is_empty()).map(|it| directory.join(&it.path))
            {
                if !picked.contains(&file.absolute()) && file.exists()? {
                    return Err(Error::usage(format!(
                        "the rows of {file} would go from {}; give the partition's directory as the source",
                        self.outputs.root
                    )));
                }
            }
        }
        Ok(())
    }

    fn state(
        &self,
        output: &OutputPartition,
        inputs: Digest,
        old: &StoredPartition,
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
            return Ok(State::Adopted(PartitionRecord {
                settings: Some(self.settings_digest),
                sources: source_records(&self.conversion.table, output),
                ..PartitionRecord::new(&output.directory, files)
            }));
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
        respelled: &HashSet<String>,
        decisions: &mut Decisions,
    ) -> Result<()> {
        if self.is_placeholder(&old)? && !decisions.pending.is_empty() {
            decisions.removed.push(old);
            return Ok(());
        }
        match self.fate(&directory, &old, respelled)? {
            Fate::Removed => {
                old.check_removable(&self.outputs.root)?;
                decisions.summary.partitions_removed.push(directory);
                decisions.removed.push(old);
                return Ok(());
            }
            Fate::Kept => decisions.summary.partitions_gone.push(directory.clone()),
            Fate::KeptDamaged => {
                decisions.beyond_repair.push(directory.clone());
                decisions.summary.partitions_gone.push(directory.clone());
            }
            Fate::LeftAlone => {}
        }
        if let (None, Author::Release1(job)) = (old.record, self.author)
            && job.stranger_among(&old).is_none()
        {
            decisions.new_records.push(EarlierJob::bare_record(&directory, &old));
        }
        decisions.left_alone.get_or_insert(directory);
        Ok(())
    }

    fn fate(
        &self,
        directory: &str,
        old: &StoredPartition,
        respelled: &HashSet<String>,
    ) -> Result<Fate> {
        let rerun = self.conversion.rerun;
        if self.outputs.coverage(directory) != Coverage::Inside {
            return Ok(Fate::LeftAlone);
        }
        if rerun == Rerun::Overwrite {
            return Ok(Fate::Removed);
        }
        let fate = match old.record {
            Some(name) if !self.is_whole(old, name)? => Fate::KeptDamaged,
            // Release 0.1.0 gave each spelling a directory. The same inputs have these rows.
            None if self.earlier_job(old)?.is_same() && respelled.contains(directory) => {
                Fate::Removed
            }
            _ => Fate::Kept,
        };
        Ok(if rerun.removes_gone() { Fate::Removed } else { fate })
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
            Author::Other | Author::Current(_) => Err(self.stranger(&old.files[0].path)),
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
            "{} holds {path}, which this conversion did not write; move it away",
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
