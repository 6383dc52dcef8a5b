//! Plans a conversion to a directory, and ends it.

use std::collections::BTreeSet;
use std::path::Path;

use foldhash::{HashMap, HashSet};
use lazysimple::{Cure, Mode};
use lazysimple_store::Location;

use super::comparison::{Author, Comparison, Decisions, Pending};
use super::outputs::{OutputPartition, Outputs};
use super::receipt::{PlannedSplit, Receipt, SplitId};
use super::recorder::{Publishing, Recorder, TableNote};
use super::version1::EarlierJob;
use super::{Conversion, Rerun, nothing_matches, rejects};
use crate::error::{Error, Result};
use crate::manifest::{
    self, DEFINITION, Digest, JobFile, RecordName, Settings, Shape, TextFormat, inside, to_json,
};
use crate::open::hive_columns;
use crate::partition::{Coverage, name};
use crate::write::{Contents, Destination, Patience, StoredPartition, Summary, definition, guards};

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
    has_changes: bool,
    has_success_mark: bool,
    /// The partitions that an earlier run left unwritten, and that this one will not write.
    still_missing: BTreeSet<String>,
    /// What fails the run once all else is done.
    last_error: Option<Error>,
}

impl Conversion {
    /// Locks `dest`, compares it with the table, and finds what is left to write.
    pub fn plan(&self, dest: &Location) -> Result<Plan> {
        if dest.local_path().is_some_and(Path::is_file) {
            guards::check_spares_schema(dest, self.table.schema_files(), None)?;
        }
        let mut outputs = Outputs::new(&self.table, dest)?;
        let root = &outputs.root.clone();
        let ddl = self.ddl(&outputs);
        self.check_can_write(root, ddl.as_deref())?;
        let destination = Destination::open(root, Patience::Fail)?;
        let job_file = JobFile::read(root)?;
        let mut contents = Contents::list(root)?;
        let mut missing = destination.missing_partitions();

        let settings = self.settings(&outputs);
        let settings_digest = Digest::of_json(&settings);
        let mut partitions = std::mem::take(&mut outputs.partitions);
        if self.needs_placeholder(&partitions, &contents, settings_digest) && missing.is_empty() {
            partitions = vec![OutputPartition { directory: String::new(), sources: Vec::new() }];
        }
        let (author, conflict) = match &job_file {
            Some(JobFile::Current(shape)) => (Author::Current, settings.shape.conflict_with(shape)),
            Some(JobFile::Version1(job)) => {
                let job = EarlierJob::new(job.clone(), self, &partitions, &contents);
                let conflict = job.conflict();
                (Author::Release1(job), conflict)
            }
            None => (Author::Other, None),
        };
        self.check_may_change(root, &author, &contents)?;

        let is_being_made = contents.partitions.is_empty() || !missing.is_empty();
        missing.retain(|directory| !contents.partitions.contains_key(directory));
        partitions.iter().for_each(|partition| _ = missing.remove(&partition.directory));
        let comparison = Comparison {
            conversion: self,
            outputs: &outputs,
            settings: &settings,
            settings_digest,
            author: &author,
        };
        let mut decisions = comparison.decide(partitions, &mut contents)?;
        decisions.pending.retain(|it| self.has_input(&it.output) || !it.old.files.is_empty());
        let has_changes = !(decisions.pending.is_empty()
            && decisions.removed.is_empty()
            && decisions.new_records.is_empty())
            || matches!(author, Author::Other);
        if let (Some(conflict), Some(directory), true) =
            (conflict, &decisions.left_alone, has_changes)
        {
            return Err(Error::usage(format!(
                "{} would stay, and has {conflict} than this run writes; write to another directory",
                root.join(directory)
            )));
        }

        if self.table.is_filtered_out()
            && decisions.removed.is_empty()
            && decisions.summary.partitions_gone.is_empty()
        {
            return Err(nothing_matches());
        }
        let only_adds = decisions.removed.is_empty()
            && decisions.pending.iter().all(|it| it.old.files.is_empty());
        let publishing = if only_adds && is_being_made {
            Publishing::AsTheyFinish
        } else {
            Publishing::AtTheEnd
        };
        let has_same_shape =
            matches!(&job_file, Some(JobFile::Current(shape)) if *shape == settings.shape);
        let renews_definition =
            !has_same_shape || self.rerun == Rerun::Overwrite || !contents.has(DEFINITION);
        let mut notes = Vec::new();
        if has_changes {
            let path = format!("{}/{settings_digest}.json", manifest::SETTINGS);
            if !contents.has(&path) {
                notes.push(TableNote { path, bytes: to_json(&settings) });
            }
            if !has_same_shape {
                notes.push(TableNote {
                    path: manifest::JOB.into(),
                    bytes: settings.shape.to_job_file(),
                });
            }
            if let (Some(ddl), true) = (ddl, renews_definition) {
                notes.push(TableNote { path: DEFINITION.into(), bytes: ddl.into_bytes() });
            }
        }

        let mut plan = Plan {
            conversion: self.clone(),
            recorder: Recorder::new(self, destination, publishing, settings_digest, notes),
            splits: Vec::new(),
            summary: std::mem::take(&mut decisions.summary),
            has_changes,
            has_success_mark: contents.has(manifest::SUCCESS),
            still_missing: BTreeSet::new(),
            last_error: None,
        };
        plan.note_what_stays_wrong(&outputs, &decisions, missing);
        plan.summary.losses.merge(self.table.listing_losses().clone());
        plan.summary.losses.merge(outputs.losses);
        plan.summary.notices.extend(outputs.notices);
        if has_changes {
            let is_stale = |path: &&String| {
                inside(manifest::REJECTS, path).is_some()
                    || (renews_definition && *path == DEFINITION)
            };
            contents
                .notes
                .iter()
                .filter(is_stale)
                .for_each(|path| plan.recorder.swap.drop_note(path.clone()));
        }
        plan.start(decisions, &contents, is_being_made)?;
        Ok(plan)
    }

    fn check_can_write(&self, root: &Location, ddl: Option<&str>) -> Result<()> {
        self.check_apart(root)?;
        guards::check_spares_schema(root, self.table.schema_files(), ddl)?;
        if self
            .table
            .listed()
            .iter()
            .flat_map(|listed| &listed.files)
            .any(|file| file.size.is_none())
        {
            return Err(Error::usage(
                "a pipe cannot be read again to finish a job, so DEST must be a file",
            ));
        }
        if !self.table.keys_in_files().is_empty() {
            return Err(Error::usage(
                "the source has its partition keys as columns, so it has no splits by partition",
            ));
        }
        // A codec or a type that the format lacks.
        super::SplitWriter::of_stored_columns(self)?;
        Ok(())
    }

    fn check_may_change(
        &self,
        root: &Location,
        author: &Author,
        contents: &Contents,
    ) -> Result<()> {
        if self.rerun == Rerun::Overwrite {
            contents.check_is_table(root)?;
        } else if matches!(author, Author::Other) && !contents.is_empty() {
            return Err(Error::exists(format!("{root} is not empty"), Cure::Overwrite));
        }
        match &self.rejects {
            Some(file) => rejects::check_may_write(file, self.rerun, author, contents),
            None => Ok(()),
        }
    }

    /// Whether it is written from any bytes, or is the placeholder.
    fn has_input(&self, output: &OutputPartition) -> bool {
        let mut files = output.sources.iter().flat_map(|&index| &self.table.listed()[index].files);
        output.sources.is_empty() || files.any(|file| !file.is_empty())
    }

    /// Engines take a table's columns from its files, so one with no rows gets a file with none.
    fn needs_placeholder(
        &self,
        partitions: &[OutputPartition],
        contents: &Contents,
        settings: Digest,
    ) -> bool {
        let inputs = RecordName::digest_of_inputs(Some(settings), &[]);
        let is_placeholder =
            |stored: &StoredPartition| stored.record.is_some_and(|it| it.inputs == inputs);
        self.format.is_columnar()
            && !self.table.is_filtered_out()
            && !partitions.iter().any(|partition| self.has_input(partition))
            && contents.partitions.values().all(is_placeholder)
    }

    fn settings(&self, outputs: &Outputs) -> Settings {
        let table = &self.table;
        let options = table.options();
        let (mode, allowed) = options.policy();
        Settings {
            shape: Shape::new(
                self.format,
                table.file_schema().fields(),
                &outputs.keys,
                table.unit(),
                options,
            ),
            source_format: table.format().name(),
            source_text: TextFormat::of(table.format(), options),
            schema_history: table.schema_history(),
            mode: match mode {
                Mode::Strict => "strict",
                Mode::Hive => "hive",
            },
            allowed_losses: allowed.iter().map(|kind| kind.name()).collect(),
            compression: self.compression().name(),
            file_size: self.file_bytes,
        }
    }

    fn ddl(&self, outputs: &Outputs) -> Option<String> {
        let mut definition = self.table.definition().clone();
        if outputs.keys.len() < definition.partition_keys.len() {
            definition.partition_keys = hive_columns(&outputs.keys);
        }
        let columns = self.table.file_schema().fields().len();
        definition::ddl(
            &outputs.root,
            definition,
            columns,
            self.format,
            self.table.options().dialect(),
        )
    }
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
        receipts.iter().for_each(|receipt| self.summary.add(receipt.summary.clone()));
        self.recorder.accept(receipts)?;
        self.commit()
    }

    /// Finds the partitions that this run cannot make whole.
    fn note_what_stays_wrong(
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
                .push(format!("{root} stays unfinished until a run writes {names}"));
        }
    }

    /// Cuts the partitions into splits, and takes over those that an earlier run staged.
    fn start(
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
            self.summary.partitions_written += 1;
            self.recorder.expect(partition, splits.len());
            for planned in splits {
                match saved.remove(&planned.id) {
                    Some(receipt) => reused.push(receipt),
                    None => self.splits.push(planned),
                }
            }
        }

        let used: HashSet<_> = reused.iter().flat_map(Receipt::files).collect();
        let is_needed =
            |path: &str| used.contains(path) || (Receipt::is_journal(path) && !used.is_empty());
        let unused: Vec<_> = contents.staged.keys().filter(|it| !is_needed(it)).cloned().collect();
        self.recorder.destination.discard(&unused)?;
        for receipt in &reused {
            (conversion.progress)(receipt.summary.bytes_read);
            self.summary.files_kept += 1;
            self.summary.losses.merge(receipt.summary.losses.clone());
        }
        self.recorder.accept(reused)?;
        removed.iter().for_each(|old| self.recorder.swap.replace_partition(old, Vec::new()));
        self.recorder.add_records(new_records)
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
            if self.has_changes || !self.has_success_mark {
                destination.declare_success()?;
            }
        }
        self.last_error.map_or(Ok(self.summary), Err)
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
