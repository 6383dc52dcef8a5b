//! Makes the [`Plan`] of a conversion to a directory, or refuses it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use lazysimple::{Cure, Mode};
use lazysimple_store::Location;

use super::comparison::{Author, Comparison, Decisions};
use super::outputs::{OutputPartition, Outputs};
use super::recorder::{NoteChanges, Publishing, Recorder, TableNote};
use super::version1::EarlierJob;
use super::{Conversion, Plan, Rerun, nothing_matches, rejects};
use crate::error::{Error, Result};
use crate::manifest::{
    self, DEFINITION, Digest, JobFile, RecordName, Settings, Shape, TextFormat, inside, to_json,
};
use crate::open::hive_columns;
use crate::partition::name::Level;
use crate::write::{Contents, Destination, Patience, StoredPartition, definition, guards};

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
        let author = match job_file {
            Some(JobFile::Current(shape)) => Author::Current(shape),
            Some(JobFile::Version1(job)) => {
                Author::Release1(EarlierJob::new(job, self, &partitions, &contents))
            }
            None => Author::Other,
        };
        self.check_may_change(root, &author, &contents)?;

        let is_being_made = contents.partitions.is_empty() || !missing.is_empty();
        missing.retain(|directory| !contents.partitions.contains_key(directory));
        for partition in &partitions {
            missing.remove(&partition.directory);
        }
        let comparison = Comparison {
            conversion: self,
            outputs: &outputs,
            settings: &settings,
            settings_digest,
            author: &author,
        };
        let mut decisions = comparison.decide(partitions, &mut contents)?;
        decisions.pending.retain(|it| self.has_input(&it.output) || !it.old.files.is_empty());
        let has_other_engine = self.is_for_other_engine(root, ddl.as_deref())?;
        let has_changes =
            decisions.has_changes() || has_other_engine || matches!(author, Author::Other);
        if has_changes
            && let Some(directory) = &decisions.left_alone
            && let Some(conflict) = author.conflict_with(&settings.shape, &contents)
        {
            let directory = root.join(directory);
            return Err(Error::usage(format!(
                "{directory} would stay, and {conflict}; convert all of the table and delete what its source lacks, or write to another directory"
            )));
        }
        if self.table.is_filtered_out()
            && decisions.removed.is_empty()
            && decisions.summary.partitions_gone.is_empty()
        {
            return Err(nothing_matches());
        }

        let publishing = if decisions.only_adds() && is_being_made {
            Publishing::AsTheyFinish
        } else {
            Publishing::AtTheEnd
        };
        let mut notes = NoteChanges::default();
        if has_changes {
            notes = self.note_changes(&settings, ddl, &author, &contents, &decisions);
        }
        let mut plan = Plan {
            conversion: self.clone(),
            recorder: Recorder::new(self, destination, publishing, settings_digest, notes),
            splits: Vec::new(),
            summary: std::mem::take(&mut decisions.summary),
            has_changes,
            has_success_mark: contents.has(manifest::SUCCESS),
            is_damaged: !decisions.beyond_repair.is_empty(),
            still_missing: BTreeSet::new(),
            last_error: None,
        };
        plan.note_what_stays_wrong(&outputs, &decisions, missing);
        plan.summary.losses.merge(self.table.listing_losses().clone());
        plan.summary.losses.merge(outputs.losses);
        plan.summary.notices.extend(outputs.notices);
        plan.start(decisions, &contents, is_being_made)?;
        Ok(plan)
    }

    /// Whether an engine was named, and the DDL in `root` names another in its first line.
    fn is_for_other_engine(&self, root: &Location, ddl: Option<&str>) -> Result<bool> {
        let Some(first_line) = self.engine.and(ddl).and_then(|ddl| ddl.lines().next()) else {
            return Ok(false);
        };
        let stored = root.join(DEFINITION).read()?;
        Ok(!stored.is_some_and(|stored| stored.starts_with(first_line.as_bytes())))
    }

    /// What becomes of the notes that describe the whole table.
    fn note_changes(
        &self,
        settings: &Settings,
        ddl: Option<String>,
        author: &Author,
        contents: &Contents,
        decisions: &Decisions,
    ) -> NoteChanges {
        let mut changes = NoteChanges::default();
        let mut write =
            |path: &str, bytes| changes.written.push(TableNote { path: path.into(), bytes });
        let path = format!("{}/{}.json", manifest::SETTINGS, Digest::of_json(settings));
        if !contents.has(&path) {
            write(&path, to_json(settings));
        }
        let has_same_shape = matches!(author, Author::Current(shape) if *shape == settings.shape);
        if !has_same_shape {
            write(manifest::JOB, settings.shape.to_job_file());
        }
        let renews_definition = !has_same_shape
            || self.engine.is_some()
            || self.rerun == Rerun::Overwrite
            || !contents.has(DEFINITION);
        if renews_definition && let Some(ddl) = ddl {
            write(DEFINITION, ddl.into_bytes());
        }

        let directories = decisions.pending.iter().map(|it| Path::new(&it.output.directory));
        let rewritten: HashSet<_> = directories.flat_map(Path::ancestors).collect();
        for path in &contents.notes {
            // A job that failed leaves its notes in the partition that was its destination.
            let levels: PathBuf = path.split('/').take_while(|it| it.contains('=')).collect();
            let is_leftover = levels != Path::new("") && rewritten.contains(&*levels);
            if is_leftover
                || inside(manifest::REJECTS, path).is_some()
                || (renews_definition && path == DEFINITION)
            {
                changes.dropped.push(path.clone());
            }
        }
        changes
    }

    fn check_can_write(&self, root: &Location, ddl: Option<&str>) -> Result<()> {
        self.check_apart(root)?;
        guards::check_spares_schema(root, self.table.schema_files(), ddl)?;
        if self.table.listed_files().any(|file| file.size.is_none()) {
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
        if let Author::Current(shape) = author {
            self.check_is_not_one_partition(root, shape)?;
        }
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

    /// `src/day=1`, read without its key, would take the place of every day in `root`.
    fn check_is_not_one_partition(&self, root: &Location, stored: &Shape) -> Result<()> {
        let path = self.table.root().absolute();
        let stored_keys = stored.partition_keys.iter().map(|key| &key.name);
        for level in path.split('/').filter_map(Level::parse) {
            let is_stored = stored_keys.clone().any(|key| key.eq_ignore_ascii_case(&level.key));
            if is_stored && !self.table.partition_keys().iter().any(|key| level.is_of(key)) {
                let cause = format!(
                    "{} is one partition, and {root} is a whole table with the key {}",
                    self.table.root(),
                    level.key
                );
                let cure = Cure::PartitionBy(stored_keys.cloned().collect());
                return Err(Error::usage(cause).with_cure(cure));
            }
        }
        Ok(())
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
        let shape = Shape::new(
            self.format,
            table.file_schema().fields(),
            &outputs.keys,
            table.unit(),
            options,
        );
        Settings {
            shape: Shape { forms: self.forms_name().map(str::to_owned), ..shape },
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
        definition.engine = Some(self.engine());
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
