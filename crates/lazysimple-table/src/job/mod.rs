//! Converts a table to one file, or to a directory of partitions that later runs keep up to date.

mod comparison;
mod engine;
mod outputs;
mod plan;
mod planning;
mod receipt;
mod recorder;
mod rejects;
mod rerun;
mod row_groups;
mod run;
mod split_writer;
mod to_parquet;
mod version1;

use std::sync::Arc;

use lazysimple_schema::Engine;
use lazysimple_store::{Creation, Location};
pub use plan::Plan;
pub use receipt::{PlannedSplit, Receipt};
pub use rerun::{Rerun, RerunFlags};
use split_writer::{SplitWriter, Target};

use crate::error::{Error, Result};
use crate::format::{Compression, Format};
use crate::manifest::{JOB, UNFINISHED};
use crate::open::Table;
use crate::write::{IfExists, Meter, Progress, Summary, guards};

/// A conversion of a table, in parallel and with its rows in order. Text is written with the
/// table's options.
#[derive(Clone)]
pub struct Conversion {
    table: Table,
    format: Format,
    compression: Option<Compression>,
    engine: Option<Engine>,
    file_bytes: u64,
    threads: Option<usize>,
    rerun: Rerun,
    rejects: Option<Location>,
    progress: Progress,
}

impl Conversion {
    /// A conversion to this format.
    pub fn new(table: Table, format: Format) -> Self {
        Self {
            table,
            format,
            compression: None,
            engine: None,
            file_bytes: 256 << 20,
            threads: None,
            rerun: Rerun::Resume,
            rejects: None,
            progress: Arc::new(|_| {}),
        }
    }

    /// Sets the codec. By default Parquet has Snappy, and text what its file's name says.
    pub fn with_compression(mut self, compression: Compression) -> Self {
        self.compression = Some(compression);
        self
    }

    /// Writes the DDL and the Parquet that this engine needs. By default the files suit all but Hive
    /// 2 and 3, and the DDL is for the engine that printed the table's definition, or else Hive 4.
    pub fn with_engine(mut self, engine: Engine) -> Self {
        self.engine = Some(engine);
        self
    }

    /// Sets about how large a directory's files are: 256 MiB by default. A source file that
    /// [`Table::splits`] cannot cut goes into one, however large.
    pub fn with_file_size(mut self, bytes: u64) -> Self {
        self.file_bytes = bytes;
        self
    }

    /// Sets how many threads work, the caller's included. The default is the size of rayon's pool.
    pub fn with_threads(mut self, threads: usize) -> Self {
        self.threads = Some(threads);
        self
    }

    /// Says what becomes of earlier output. The source is never replaced.
    pub fn with_rerun(mut self, rerun: Rerun) -> Self {
        self.rerun = rerun;
        self
    }

    /// Short for [`Self::with_rerun`], with [`Rerun::Overwrite`] or else [`Rerun::Resume`].
    pub fn with_overwrite(self, overwrite: bool) -> Self {
        self.with_rerun(if overwrite { Rerun::Overwrite } else { Rerun::Resume })
    }

    /// Writes the raw records that lost something to this file. The table's options must have
    /// [`with_rejects`](lazysimple::Options::with_rejects).
    pub fn with_rejects(mut self, file: Location) -> Self {
        self.rejects = Some(file);
        self
    }

    /// Has the workers call `progress` with each further count of text bytes that is done.
    pub fn with_progress(mut self, progress: impl Fn(u64) + Send + Sync + 'static) -> Self {
        self.progress = Arc::new(progress);
        self
    }

    /// Whether a destination that a user typed stands for a directory: it ends in `/`, is one
    /// already, or has no known ending while the table is more than one file.
    pub fn is_directory(&self, typed: &str, dest: &Location) -> Result<bool> {
        let is_plain = Format::from_file_name(typed).is_none() && !self.table.is_one_file();
        Ok((dest.is_named() && is_plain) || guards::names_directory(typed, dest)?)
    }

    /// Whether `dest` is a directory that a conversion has written to.
    pub fn has_written_to(dest: &Location) -> Result<bool> {
        Ok(dest.is_directory()? && (dest.join(JOB).exists()? || dest.join(UNFINISHED).exists()?))
    }

    /// Writes one file, which appears whole or not at all. Partition keys become its last columns.
    pub fn to_file(&self, dest: &Location) -> Result<Summary> {
        let creation = match self.rerun {
            Rerun::Resume => Creation::New,
            Rerun::Overwrite => Creation::Replace,
            Rerun::Sync | Rerun::SyncAndDelete => {
                return Err(Error::usage(format!(
                    "{dest} is one file, and only a directory can be synced"
                )));
            }
        };
        self.check_apart(dest)?;
        guards::check_spares_schema(dest, self.table.schema_files(), None)?;
        if self.table.is_filtered_out() {
            return Err(nothing_matches());
        }
        let writer = SplitWriter::of_all_columns(self)?;
        let mut file = dest.create(creation)?;
        let mut rejects = self.rejects.as_ref().map(|file| file.create(creation)).transpose()?;

        let name = dest.to_string();
        let target =
            Target { name: dest.is_named().then_some(&name), threads: self.threads, limit: None };
        let meter = &mut Meter::new(rejects.as_mut().map(|file| file as _));
        let written = writer.write(self.table.splits(u64::MAX), target, &mut file, meter);
        let mut summary = written.map_err(|error| error.writing(dest))?;
        if creation == Creation::Replace && summary.rows == 0 {
            guards::check_has_no_rows(dest, self.table.options())?;
        }
        if let Some(rejects) = rejects {
            rejects.commit()?;
        }
        file.commit()?;
        summary.losses.merge(self.table.listing_losses().clone());
        Ok(summary)
    }

    /// Writes a Hive table: a directory for each partition, `_CREATE_TABLE.sql`, and last of all
    /// `_SUCCESS`.
    ///
    /// Partitions that an earlier run finished are kept, so the same call finishes a run that was
    /// stopped, and adds new partitions. [`Rerun`] says what becomes of the others. Old files go
    /// only when all new ones are on the disk.
    pub fn to_directory(&self, dest: &Location) -> Result<Summary> {
        if !self.table.keys_in_files().is_empty() {
            return self.sort_into_partitions(dest);
        }
        self.plan(dest)?.run()
    }

    /// Sorts rows into partitions, where the source has its keys as columns. No partition then has
    /// source files of its own, so there is no manifest.
    fn sort_into_partitions(&self, dest: &Location) -> Result<Summary> {
        let if_exists = match (self.format, self.rerun) {
            (Format::Text, Rerun::Resume) => IfExists::Fail,
            (Format::Text, Rerun::Overwrite) => IfExists::Replace,
            _ => {
                return Err(Error::usage(
                    "the source has its partition keys as columns, so it can be partitioned only as text, and cannot be synced",
                ));
            }
        };
        self.check_apart(dest)?;
        let mut writer = self.table.writer().with_if_exists(if_exists);
        if let Some(compression) = self.compression {
            writer = writer.with_compression(compression);
        }
        let summary = writer.to_directory(self.table.read(None, None)?, dest)?;
        let files = self.table.listed_files();
        Ok(Summary { bytes_read: files.filter_map(|file| file.size).sum(), ..summary })
    }

    /// Refuses outputs that overlap the source or each other.
    fn check_apart(&self, dest: &Location) -> Result<()> {
        self.table.check_apart(dest)?;
        let Some(rejects) = &self.rejects else { return Ok(()) };
        self.table.check_apart(rejects)?;
        guards::check_spares_schema(rejects, self.table.schema_files(), None)?;
        if dest.contains(rejects) {
            return Err(Error::usage(format!(
                "{rejects} would be part of the output; put it elsewhere"
            )));
        }
        Ok(())
    }

    /// The codec of a directory's files, and of any Parquet.
    fn compression(&self) -> Compression {
        let default =
            if self.format == Format::Parquet { Compression::Snappy } else { Compression::None };
        self.compression.unwrap_or(default)
    }

    /// The name of a partition's file.
    fn file_name(&self, number: usize) -> String {
        let extension = match self.format {
            Format::Text => self.compression().codec().extension(),
            Format::Parquet => ".parquet",
            Format::Arrow => ".arrow",
            Format::Records => "",
        };
        format!("part-{number:05}{extension}")
    }
}

fn nothing_matches() -> Error {
    Error::layout("no partition with data matches the filter, so there is nothing to convert")
}
