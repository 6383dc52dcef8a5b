//! Converts a table to one file, or to a directory of partitions.

mod directory;
mod file;
mod record;

pub use directory::{DirectoryJob, Task};

use std::sync::Arc;

use crate::compression::Compression;
use crate::error::{Error, Result};
use crate::store::Location;
use crate::summary::{Progress, Summary};
use crate::table::{Format, Table};

/// A conversion of a table, in parallel and with its rows in order. Text is written with the
/// table's options.
#[derive(Clone)]
pub struct Conversion {
    table: Table,
    format: Format,
    compression: Option<Compression>,
    file_bytes: u64,
    threads: Option<usize>,
    overwrite: bool,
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
            file_bytes: 256 << 20,
            threads: None,
            overwrite: false,
            rejects: None,
            progress: Arc::new(|_| {}),
        }
    }

    /// Sets the codec. By default Parquet has Snappy, and text what its file's name says.
    pub fn with_compression(mut self, compression: Compression) -> Self {
        self.compression = Some(compression);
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

    /// Lets earlier output be replaced. The source never is.
    pub fn with_overwrite(mut self, overwrite: bool) -> Self {
        self.overwrite = overwrite;
        self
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
        Ok(dest.is_named() && (typed.ends_with('/') || is_plain || dest.is_directory()?))
    }

    /// Writes one file, which appears whole or not at all. Partition keys become its last columns.
    pub fn to_file(&self, dest: &Location) -> Result<Summary> {
        self.check_apart(dest)?;
        let name = dest.to_string();
        let job = file::Job {
            splits: self.table.splits(u64::MAX),
            columns: None,
            name: dest.is_named().then_some(&name),
            threads: self.threads,
        };
        let mut summary =
            self.write_file(job, dest, self.rejects.as_ref(), self.overwrite, |_| Ok(()))?;
        summary.losses.merge(self.table.0.listing.losses.clone());
        Ok(summary)
    }

    fn check_apart(&self, dest: &Location) -> Result<()> {
        [dest]
            .into_iter()
            .chain(&self.rejects)
            .try_for_each(|output| self.table.check_apart(output))?;
        match &self.rejects {
            Some(rejects) if dest.contains(rejects) => Err(Error::Usage(format!(
                "{rejects} would be part of the output; put it elsewhere"
            ))),
            _ => Ok(()),
        }
    }
}
