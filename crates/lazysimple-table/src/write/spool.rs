//! Sorts an engine's batches into a local file for each partition, where they wait to be committed.

use std::collections::BTreeMap;
use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchReader, UInt32Array};
use arrow_schema::{ArrowError, Fields, Schema, SchemaRef, SortOptions};
use arrow_select::take::take_record_batch;
use lazysimple::{LazySimpleWriter, Losses, Options};
use lazysimple_store::{Depth, HIDDEN_PREFIX, Location, Lock, unique_name};

use super::destination::Destination;
use super::summary::{Counted, Summary};
use crate::error::{Error, Result};
use crate::partition::name;

/// Which of a batch's columns are partition keys, and which go into the files.
pub(super) struct KeyedColumns {
    keys: Vec<usize>,
    stored: Vec<usize>,
    pub key_fields: Fields,
    pub file_schema: SchemaRef,
}

impl KeyedColumns {
    pub fn new(schema: &Schema, names: &[String]) -> Result<Self> {
        let keys = names.iter().map(|name| schema.index_of(name)).collect::<Result<Vec<_>, _>>();
        let keys = keys.map_err(|error| Error::usage(format!("in the partition keys: {error}")))?;
        let stored: Vec<_> = (0..schema.fields().len()).filter(|it| !keys.contains(it)).collect();
        let key_fields = schema.project(&keys)?.fields;
        if let Some(nested) = key_fields.iter().find(|key| key.data_type().is_nested()) {
            let name = nested.name();
            return Err(Error::usage(format!(
                "the partition key {name} is not of a primitive type"
            )));
        }
        Ok(Self { file_schema: Arc::new(schema.project(&stored)?), keys, stored, key_fields })
    }

    /// The directory of rows that agree on the keys.
    fn directory(
        &self,
        rows: &RecordBatch,
        options: &Options,
        losses: &mut Losses,
    ) -> Result<String> {
        let mut directory = String::new();
        for (&column, key) in self.keys.iter().zip(&self.key_fields) {
            let printed = options.print_values(&rows.column(column).slice(0, 1))?.pop().flatten();
            let count = rows.num_rows() as u64;
            let text = name::text_to_write(key, printed.as_deref(), options, count, losses)?;
            name::push_level(&mut directory, key, text);
        }
        Ok(directory)
    }
}

/// A local file that is open only while it is written to, since there may be thousands.
pub(super) struct SpooledFile(PathBuf);

impl Write for SpooledFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        OpenOptions::new().create(true).append(true).open(&self.0)?.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A hidden local directory, which goes when this is dropped. It is inside a local destination, so
/// that its files can be renamed into place.
pub(super) struct Spool {
    dest: Location,
    folder: PathBuf,
    /// The directory of each file's partition, and the file.
    files: Vec<(String, PathBuf)>,
    /// Shows that the directory is in use.
    _lock: Lock,
}

const LOCK: &str = "lock";

impl Spool {
    pub fn new(dest: &Location) -> Result<Self> {
        let parent = dest.local_path().map_or_else(std::env::temp_dir, PathBuf::from);
        if dest.local_path().is_some() {
            remove_abandoned(dest);
        }
        // Another writer may take a directory for abandoned before it has its lock.
        let (folder, lock) = loop {
            let folder = parent.join(format!("{HIDDEN_PREFIX}{}", unique_name()));
            if let Some(lock) = Location::from(folder.join(LOCK)).try_lock()? {
                break (folder, lock);
            }
        };
        #[cfg(unix)]
        {
            // The rows are nobody else's to read until they have the destination's permissions.
            let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
            let _ = std::fs::set_permissions(&folder, private);
        }
        Ok(Self { dest: dest.clone(), folder, files: Vec::new(), _lock: lock })
    }

    pub fn files(&self) -> &[(String, PathBuf)] {
        &self.files
    }

    /// Writes all of the batches, each partition's with a writer from `new_writer`.
    pub fn fill(
        &mut self,
        batches: impl RecordBatchReader,
        columns: &KeyedColumns,
        options: &Options,
        new_writer: impl Fn(SpooledFile) -> LazySimpleWriter<Counted<SpooledFile>>,
    ) -> Result<Summary> {
        let failed = |error: lazysimple::Error, directory: &str| {
            Error::from(error.with_file(&self.dest.join(directory).to_string()))
        };
        let mut writers = BTreeMap::new();
        let mut summary = Summary::default();
        let mut last = None;
        for batch in batches {
            for rows in by_partition(&batch?, &columns.keys)? {
                let directory = columns.directory(&rows, options, &mut summary.losses)?;
                // There may be thousands of partitions, so only the last one keeps its buffers.
                if let Some(last) = last.replace(directory.clone())
                    && last != directory
                    && let Some(writer) = writers.get_mut(&last)
                {
                    LazySimpleWriter::flush(writer).map_err(|error| failed(error, &last))?;
                }
                let number = writers.len();
                let writer = writers.entry(directory.clone()).or_insert_with(|| {
                    new_writer(SpooledFile(self.folder.join(number.to_string())))
                });
                writer
                    .write(&rows.project(&columns.stored)?)
                    .map_err(|it| failed(it, &directory))?;
                summary.rows += rows.num_rows() as u64;
            }
        }
        let mut files = Vec::new();
        for (directory, writer) in writers {
            let (file, losses) = writer.into_parts().map_err(|error| failed(error, &directory))?;
            summary.add(Summary {
                bytes_written: file.bytes,
                files: 1,
                losses,
                ..Summary::default()
            });
            summary.partitions_written += 1;
            files.push((directory, file.sink.0));
        }
        self.files = files;
        Ok(summary)
    }

    /// Moves the files to the destination's staging directory. Gives the directory of each one's
    /// partition, and its path there.
    pub fn stage(&self, destination: &Destination) -> Result<Vec<(String, String)>> {
        let root = destination.root();
        let moves: Vec<_> = self.files.iter().map(|it| (it, Destination::staging_path())).collect();
        root.for_each(&moves, |((_, file), staged)| {
            Location::from(file.clone()).move_to(&root.join(staged))
        })?;
        Ok(moves.into_iter().map(|((directory, _), staged)| (directory.clone(), staged)).collect())
    }
}

impl Drop for Spool {
    /// The lock then removes its own file and the directory.
    fn drop(&mut self) {
        empty(&self.folder);
    }
}

fn empty(folder: &std::path::Path) {
    let files = folder.read_dir().into_iter().flatten().flatten();
    for file in files.filter(|file| file.file_name() != LOCK) {
        let _ = std::fs::remove_file(file.path());
    }
}

/// Removes the spools that writers left in a local destination when they were killed.
fn remove_abandoned(dest: &Location) {
    let found = dest.list(Depth::One, &|name| name.starts_with(HIDDEN_PREFIX)).unwrap_or_default();
    for entry in found.iter().filter(|entry| entry.is_directory && !entry.is_link) {
        let spool = dest.join(&entry.path);
        if let Ok(Some(_lock)) = spool.join(LOCK).try_lock()
            && let Some(folder) = spool.local_path()
        {
            empty(folder);
        }
    }
}

/// The batch's rows in groups that agree on `keys`, each in its original order.
fn by_partition(batch: &RecordBatch, keys: &[usize]) -> Result<Vec<RecordBatch>, ArrowError> {
    let comparator = |&key: &usize| {
        arrow_cmp::make_comparator(batch.column(key), batch.column(key), SortOptions::default())
    };
    let comparators = keys.iter().map(comparator).collect::<Result<Vec<_>, _>>()?;
    let compare = |left: &u32, right: &u32| {
        let mut orders = comparators.iter().map(|compare| compare(*left as usize, *right as usize));
        orders.find(|order| order.is_ne()).unwrap_or(std::cmp::Ordering::Equal)
    };
    let mut rows: Vec<_> = (0..batch.num_rows() as u32).collect();
    rows.sort_by(compare);
    let group = |rows: &[u32]| match rows.len() == batch.num_rows() {
        true => Ok(batch.clone()),
        false => take_record_batch(batch, &UInt32Array::from(rows.to_vec())),
    };
    rows.chunk_by(|left, right| compare(left, right).is_eq()).map(group).collect()
}
