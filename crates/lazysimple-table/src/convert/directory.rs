//! Converts a table to a directory of partitions, in a way that can be stopped at any moment.
//!
//! The plan gives each split a fixed file name, and each file appears whole or not at all. So the
//! files that exist are the work that is done, provided that the [`Record`] shows the same plan.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use lazysimple::driver::Pipeline;
use lazysimple::{Codec, Losses};
use serde::{Deserialize, Serialize};

use super::Conversion;
use super::file::Job;
use super::record::{Counts, RECORD, Record};
use crate::error::{Error, Result};
use crate::marks::{self, FOLDER, SUCCESS, is_ours, name};
use crate::split::Split;
use crate::store::{HIDDEN_PREFIX, Location};
use crate::summary::Summary;
use crate::table::Format;

const REJECTS_STARTED: &str = "_lazysimple/rejects-started";
/// How many rows are converted to see how large the output will be.
const SAMPLE_ROWS: usize = 20_000;

/// One thread writes each file, and would hold up many more than this.
const THREADS_PER_FILE: usize = 8;

/// One file of a directory that is being written. It can be sent to another machine.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Task {
    number: usize,
    path: String,
    split: Split,
}

impl Task {
    fn note(&self, kind: &str) -> String {
        format!("{FOLDER}/{kind}-{:05}", self.number)
    }
}

/// A conversion to a directory whose tasks are for the caller to run, in any order and any number
/// of times, with [`Conversion::run_task`].
pub struct DirectoryJob {
    conversion: Conversion,
    dest: Location,
    /// The files that earlier runs left.
    existing: HashSet<String>,
    tasks: Vec<Task>,
    summary: Summary,
}

impl DirectoryJob {
    /// The tasks that no earlier run has finished.
    pub fn tasks(&self) -> Vec<Task> {
        self.tasks.iter().filter(|task| !self.existing.contains(&task.path)).cloned().collect()
    }

    /// Marks the table as whole, given the result of each of [`Self::tasks`].
    pub fn finish(self, results: Vec<Summary>) -> Result<Summary> {
        let Self { conversion, dest, existing, tasks, mut summary } = self;
        if existing.contains(SUCCESS) && tasks.iter().all(|task| existing.contains(&task.path)) {
            return Ok(summary);
        }
        let written: HashSet<_> = dest
            .list(true, &|name| !name.starts_with(HIDDEN_PREFIX))?
            .into_iter()
            .map(|file| file.path)
            .collect();
        if let Some(task) = tasks.iter().find(|task| !written.contains(&task.path)) {
            return Err(Error::Layout(format!(
                "{dest} lacks {}; every machine that runs tasks must reach the same directory",
                task.path
            )));
        }
        results.into_iter().for_each(|result| summary.add(result));
        if let Some(file) = &conversion.rejects {
            // Only a run that was stopped after this point can have written the file.
            let may_replace = conversion.overwrite || existing.contains(REJECTS_STARTED);
            if may_replace || !file.exists()? {
                dest.join(REJECTS_STARTED).write_bytes(b"")?;
            }
            let mut parts = tasks.iter().map(|task| dest.join(&task.note("rejects")));
            file.write(may_replace, |sink| {
                parts.try_for_each(|part| part.copy_to(&part.stat()?.unwrap_or_default(), sink))
            })?;
        }
        let (definition, columns) =
            (conversion.table.definition(), conversion.file_columns().len());
        let dialect = conversion.table.options().dialect();
        marks::finish(&dest, definition, columns, conversion.format, dialect).map(|()| summary)
    }
}

impl Conversion {
    /// Writes a Hive table: a directory for each partition, `_CREATE_TABLE.sql`, and last of all
    /// `_SUCCESS`. No reader ever sees part of a file.
    ///
    /// If a run was killed or failed, the same call writes the files that are missing. If the
    /// inputs or the settings have changed since, it fails, unless it may overwrite.
    pub fn to_directory(&self, dest: &Location) -> Result<Summary> {
        let job = self.start(dest)?;
        let results = self.run_tasks(job.tasks(), dest)?;
        job.finish(results)
    }

    /// The first step of [`Self::to_directory`]: gets `dest` ready, and finds what is left to do.
    pub fn start(&self, dest: &Location) -> Result<DirectoryJob> {
        self.check_apart(dest)?;
        if self.table.parts().any(|(part, _)| part.size.is_none()) {
            return Err(Error::Usage(
                "a pipe cannot be read again to finish a job, so DEST must be a file".to_owned(),
            ));
        }
        // A partition that cannot be named must fail before earlier output is given up.
        self.plan(u64::MAX, &mut Losses::default())?;
        let (split_bytes, existing) = self.prepare(dest)?;
        let mut losses = self.table.0.listing.losses.clone();
        let tasks = self.plan(split_bytes, &mut losses)?;
        let planned: HashSet<_> = tasks.iter().map(|task| &task.path).collect();
        if let Some(stray) = existing.iter().find(|path| {
            !planned.contains(path) && !path.split('/').any(|name| name.starts_with(['_', '.']))
        }) {
            return Err(Error::Layout(format!(
                "{dest} holds {stray}, which this conversion did not write"
            )));
        }
        let mut summary = Summary { losses, ..Summary::default() };
        for task in tasks.iter().filter(|task| existing.contains(&task.path)) {
            (self.progress)(task.split.weight(self.table.format()));
            summary.files_kept += 1;
            if existing.contains(&task.note("losses")) {
                let json = dest.join(&task.note("losses")).read()?.unwrap_or_default();
                summary.losses.merge(serde_json::from_slice::<Counts>(&json).unwrap_or_default().0);
            }
        }
        Ok(DirectoryJob { conversion: self.clone(), dest: dest.clone(), existing, tasks, summary })
    }

    /// Gets `dest` ready. Gives the size of splits, and the files that an earlier run finished.
    fn prepare(&self, dest: &Location) -> Result<(u64, HashSet<String>)> {
        let found = dest.stat()?;
        if found.as_ref().is_some_and(|entry| !entry.is_directory && entry.size != Some(0)) {
            return Err(Error::Usage(format!("{dest} is a file, not a directory")));
        }
        let mut files = if found.is_some() { dest.list(true, &|_| true)? } else { Vec::new() };
        let (mut record, earlier) = (Record::new(self), Record::read(dest)?);
        let is_finished = files.iter().any(|file| file.path == SUCCESS);
        let difference = earlier.as_ref().map(|earlier| record.difference(earlier));
        if let (Some(earlier), Some(None), false) =
            (&earlier, &difference, is_finished && self.overwrite)
        {
            for leftover in files.extract_if(.., |file| name(file).starts_with(HIDDEN_PREFIX)) {
                dest.remove(&leftover.path)?;
            }
            // After a loss of power, a file that was never flushed to the disk can be empty.
            files.retain(|file| file.size != Some(0) || !name(file).starts_with("part-"));
            return Ok((earlier.split_bytes, files.into_iter().map(|file| file.path).collect()));
        }

        if !self.overwrite && !files.iter().all(is_ours) {
            return Err(Error::Exists(match difference.flatten() {
                Some(difference) => format!("{dest} has output from a run with {difference}"),
                None => format!("{dest} is not empty"),
            }));
        }
        marks::check_replaceable(dest, &files)?;
        if let Some(rejects) = self.rejects.as_ref().filter(|_| !self.overwrite)
            && rejects.exists()?
        {
            return Err(Error::Exists(format!("{rejects} already exists")));
        }
        let split_bytes = self.split_bytes()?;
        if !files.iter().all(is_ours) {
            self.rehearse()?;
        }
        // From here until the new record is written, a later run trusts nothing that it finds.
        record.write(dest)?;
        files.sort_by_key(|file| file.path != SUCCESS);
        files
            .iter()
            .filter(|file| file.path != RECORD)
            .try_for_each(|file| dest.remove(&file.path))?;
        record.split_bytes = split_bytes;
        record.write(dest).map(|()| (split_bytes, HashSet::new()))
    }

    fn file_columns(&self) -> Vec<usize> {
        (0..self.table.0.file_schema.fields().len()).collect()
    }

    fn extension(&self) -> &'static str {
        match self.format {
            Format::Text => self.codec().unwrap_or(Codec::None).extension(),
            Format::Parquet => ".parquet",
            Format::Arrow => ".arrow",
            Format::Records => "",
        }
    }

    /// How much text makes a file of the size asked for. Converting the first rows shows that.
    fn split_bytes(&self) -> Result<u64> {
        let name = format!("sample{}", self.extension());
        let job = Job {
            splits: self.table.splits(u64::MAX),
            columns: Some(&self.file_columns()),
            name: Some(&name),
            threads: Some(1),
        };
        let quiet = self.clone().with_progress(|_| {});
        let sample = quiet.write(job, &mut std::io::sink(), None, Some(SAMPLE_ROWS))?;
        let text_per_byte = match (self.table.format(), self.format) {
            (Format::Text, _) => sample.bytes_read as f64 / sample.bytes_written.max(1) as f64,
            (_, Format::Text | Format::Arrow | Format::Records)
                if self.codec().is_none_or(|codec| codec == Codec::None) =>
            {
                1.0
            }
            _ => 4.0,
        };
        Ok(((self.file_bytes as f64 * text_per_byte.clamp(0.25, 50.0)) as u64).max(1))
    }

    /// Finds any error in the data, so that earlier output is not given up for a run that fails.
    fn rehearse(&self) -> Result<()> {
        let (splits, columns) = (self.table.splits(u64::MAX), self.file_columns());
        if matches!(self.format, Format::Text | Format::Records) {
            let plain = Self { compression: None, ..self.clone().with_progress(|_| {}) };
            return plain
                .write(
                    Job { splits, columns: Some(&columns), name: None, threads: self.threads },
                    &mut std::io::sink(),
                    None,
                    None,
                )
                .map(drop);
        }
        let mut batches = self.table.read_splits(splits, Some(&columns), None, self.threads)?;
        while batches.next().transpose()?.is_some() {
            batches.take_losses();
        }
        Ok(())
    }

    /// Whether `dest` is a directory that a conversion has written to.
    pub fn has_written_to(dest: &Location) -> Result<bool> {
        Ok(dest.is_directory()? && dest.join(RECORD).exists()?)
    }

    fn plan(&self, split_bytes: u64, losses: &mut Losses) -> Result<Vec<Task>> {
        let task = |(number, split)| {
            let folder = crate::partition::directory(
                &self.table.0.keys,
                &self.table.partition_values(&split)?,
                self.table.options(),
                1,
                losses,
            )?;
            Ok(Task {
                number,
                path: format!("{folder}part-{number:05}{}", self.extension()),
                split,
            })
        };
        self.table.splits(split_bytes).into_iter().enumerate().map(task).collect()
    }

    fn run_tasks(&self, tasks: Vec<Task>, dest: &Location) -> Result<Vec<Summary>> {
        // Threads share a large file of plain text. Otherwise each takes a file of its own.
        let threads = self.threads.unwrap_or_else(rayon::current_num_threads).max(1);
        let weight: u64 = tasks.iter().map(|task| task.split.weight(self.table.format())).sum();
        let sharers = threads.min(THREADS_PER_FILE);
        let is_shared = self.table.text_size().is_some()
            && weight / tasks.len().max(1) as u64 >= sharers as u64 * (16 << 20);
        let files_at_once =
            tasks.len().clamp(1, if is_shared { threads / sharers } else { threads });
        let (conversion, dest, has_failed) =
            (self.clone(), dest.clone(), Arc::new(AtomicBool::new(false)));
        let stop = has_failed.clone();
        let conversion = conversion.with_threads(threads.div_ceil(files_at_once));
        let mut pipeline = Pipeline::new(Some(files_at_once), move |task: Task| {
            (!stop.load(Ordering::Relaxed)).then(|| conversion.run_task(task, &dest))
        });
        let (mut tasks, mut results) = (tasks.into_iter(), Vec::new());
        while let Some(result) = pipeline.next_from(&mut tasks).flatten() {
            results.push(result.inspect_err(|_| {
                // Nothing may still be writing once the call has returned.
                has_failed.store(true, Ordering::Relaxed);
                while pipeline.pop().is_some() {}
            })?);
        }
        Ok(results)
    }

    /// Writes one file of a [`DirectoryJob`], which appears whole or not at all.
    pub fn run_task(&self, task: Task, dest: &Location) -> Result<Summary> {
        dest.join(task.path.rsplit_once('/').map_or("", |(folder, _)| folder))
            .create_directory()?;
        let (rejects, losses) = (
            self.rejects.as_ref().map(|_| dest.join(&task.note("rejects"))),
            dest.join(&task.note("losses")),
        );
        let job = Job {
            splits: vec![task.split],
            columns: Some(&self.file_columns()),
            name: Some(&task.path),
            threads: self.threads,
        };
        self.write_file(job, &dest.join(&task.path), rejects.as_ref(), true, |file| {
            if file.losses.is_empty() {
                Ok(())
            } else {
                let counts = serde_json::to_vec(&Counts(file.losses.clone()));
                losses.write_bytes(&counts.expect("strings and numbers serialise"))
            }
        })
    }
}
