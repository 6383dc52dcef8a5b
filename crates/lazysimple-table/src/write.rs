//! Writes batches from an engine as a text table: one file, or a directory of partitions.

use std::collections::BTreeMap;
use std::fs::OpenOptions;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchReader, UInt32Array};
use arrow_schema::{ArrowError, Fields, Schema, SchemaRef, SortOptions};
use arrow_select::take::take_record_batch;
use lazysimple::{Codec, LazySimpleWriter, Options};
use lazysimple_schema::TableDefinition;

use crate::builder::columns;
use crate::compression::Compression;
use crate::error::{Error, Result};
use crate::marks::{self, SUCCESS};
use crate::partition;
use crate::store::{Entry, HIDDEN_PREFIX, Location};
use crate::summary::{Counted, Summary};
use crate::table::{Format, Listed, Table};

/// What to do if the destination has data.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum IfExists {
    /// Leave it, and fail.
    #[default]
    Fail,
    /// Add files to the directory.
    Append,
    /// Replace the file, or all of the directory's table.
    Replace,
}

/// Writes batches as Hive text. Nothing appears at the destination until all of them are written.
///
/// ```
/// use lazysimple::LazySimpleReader;
/// use lazysimple_table::TableWriter;
///
/// let schema = lazysimple::schema("id int, day date")?;
/// let batches = LazySimpleReader::new(&b"1\x012024-05-01\n"[..], schema).batches();
/// let folder = tempfile::tempdir()?;
/// TableWriter::default().with_partition_keys(["day"]).to_directory(batches, &folder.path().to_owned().into())?;
/// assert!(folder.path().join("day=2024-05-01").is_dir());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, Default)]
pub struct TableWriter {
    options: Options,
    keys: Vec<String>,
    compression: Option<Compression>,
    if_exists: IfExists,
    threads: Option<usize>,
}

/// A local file that is open only while it is written to, since there may be thousands.
struct Staged(PathBuf);

impl Write for Staged {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        OpenOptions::new().create(true).append(true).open(&self.0)?.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Table {
    /// A writer that adds files to [`Self::root`], from batches with the table's schema.
    pub fn appender(&self) -> Result<TableWriter> {
        let Listed { root, format, layouts, options, keys, .. } = &*self.0;
        let is_glob = root.to_string().contains(['*', '?', '[']) && !root.exists()?;
        if *format != Format::Text || layouts.len() > 1 || is_glob || self.0.is_glob {
            return Err(Error::Usage(format!(
                "rows cannot be added to {root}, which is not a directory of text in one layout"
            )));
        }
        let writer =
            TableWriter::default().with_options(options.clone()).with_if_exists(IfExists::Append);
        Ok(writer.with_partition_keys(keys.iter().map(|key| key.name())))
    }
}

impl TableWriter {
    /// Sets the text's format and the policy on losses.
    pub fn with_options(mut self, options: Options) -> Self {
        self.options = options;
        self
    }

    /// Makes these columns the partition keys of a directory, in this order.
    pub fn with_partition_keys(
        mut self,
        keys: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.keys = keys.into_iter().map(Into::into).collect();
        self
    }

    /// Sets the codec. By default it is what a file's name says, and none in a directory.
    pub fn with_compression(mut self, compression: Compression) -> Self {
        self.compression = Some(compression);
        self
    }

    /// Says what to do if the destination has data.
    pub fn with_if_exists(mut self, if_exists: IfExists) -> Self {
        self.if_exists = if_exists;
        self
    }

    /// Sets how many threads work, the caller's included. The default is the size of rayon's pool.
    pub fn with_threads(mut self, threads: usize) -> Self {
        self.threads = Some(threads);
        self
    }

    /// Writes a directory if there are partition keys, if it appends, or if the destination, as it
    /// was `typed`, ends in `/` or is a directory already. Otherwise it writes one file.
    pub fn write(
        &self,
        batches: impl RecordBatchReader,
        typed: &str,
        dest: &Location,
    ) -> Result<Summary> {
        let needs_directory = !self.keys.is_empty() || self.if_exists == IfExists::Append;
        match dest.is_named() && (needs_directory || typed.ends_with('/') || dest.is_directory()?) {
            true => self.to_directory(batches, dest),
            false => self.to_file(batches, dest),
        }
    }

    /// Writes one file.
    pub fn to_file(&self, mut batches: impl RecordBatchReader, dest: &Location) -> Result<Summary> {
        if !self.keys.is_empty() || self.if_exists == IfExists::Append {
            return Err(Error::Usage(format!(
                "{dest} must be a directory, to be partitioned or appended to"
            )));
        }
        let name = dest.to_string();
        if let Some(format) = Format::from_file_name(&name).filter(|&format| format != Format::Text)
        {
            return Err(Error::Usage(format!(
                "{name} is named as {format:?}, but this writes Hive text"
            )));
        }
        let codec = Compression::for_file(self.compression, dest.is_named().then_some(&name))?;
        dest.write(self.if_exists == IfExists::Replace, |sink| {
            let (mut writer, mut rows) = (self.writer(sink, batches.schema(), codec), 0);
            while let Some(batch) = batches.next().transpose()? {
                writer.write(&batch)?;
                rows += batch.num_rows() as u64;
            }
            let (sink, losses) = writer.into_parts()?;
            Ok(Summary { rows, bytes_written: sink.1, files: 1, losses, ..Summary::default() })
        })
    }

    /// Writes a file for each partition. Unless it appends, `_CREATE_TABLE.sql` and `_SUCCESS` follow.
    ///
    /// The files wait on a local disk, in a hidden directory, until the last batch is written.
    pub fn to_directory(
        &self,
        batches: impl RecordBatchReader,
        dest: &Location,
    ) -> Result<Summary> {
        let schema = batches.schema();
        let keys = self.keys.iter().map(|key| schema.index_of(key)).collect::<Result<Vec<_>, _>>();
        let keys = keys.map_err(|error| Error::Usage(format!("in the partition keys: {error}")))?;
        let stored: Vec<_> =
            (0..schema.fields().len()).filter(|index| !keys.contains(index)).collect();
        let (key_fields, file_schema) =
            (schema.project(&keys)?.fields, Arc::new(schema.project(&stored)?));
        if let Some(nested) = key_fields.iter().find(|key| key.data_type().is_nested()) {
            return Err(Error::Usage(format!(
                "the partition key {} is not of a primitive type",
                nested.name()
            )));
        }
        lazysimple::driver::Encoder::new(file_schema.clone(), self.options.clone())?;
        let definition = TableDefinition {
            columns: columns(file_schema.fields()),
            partition_keys: columns(&key_fields),
            properties: self.options.properties(),
            ..TableDefinition::default()
        };
        let replaced = self.replaced(dest)?;
        if self.if_exists == IfExists::Append {
            marks::check_appendable(dest, &definition, self.options.dialect())?;
        }
        dest.create_directory()?;
        let staging = dest.staging()?;
        let (files, summary) = self.stage(
            batches,
            (&keys, &key_fields),
            (&stored, &file_schema),
            staging.path(),
            dest,
        )?;

        replaced
            .iter()
            .filter(|file| file.path == SUCCESS)
            .try_for_each(|file| dest.remove(&file.path))?;
        for (published, (path, staged)) in files.iter().enumerate() {
            dest.join(path).publish(staged).inspect_err(|_| {
                files[..published].iter().for_each(|(path, _)| drop(dest.remove(path)));
            })?;
        }
        // The old rows go last, so that a failure at any point loses none.
        replaced
            .iter()
            .filter(|file| file.path != SUCCESS)
            .try_for_each(|file| dest.remove(&file.path))?;
        if self.if_exists != IfExists::Append {
            marks::finish(dest, &definition, stored.len(), Format::Text, self.options.dialect())?;
        }
        Ok(summary)
    }

    fn writer<W: Write>(
        &self,
        sink: W,
        schema: SchemaRef,
        codec: Codec,
    ) -> LazySimpleWriter<Counted<W>> {
        let writer =
            LazySimpleWriter::new(Counted(sink, 0), schema).with_options(self.options.clone());
        self.threads.into_iter().fold(writer.with_codec(codec), LazySimpleWriter::with_threads)
    }

    /// The files that must go, if they may.
    fn replaced(&self, dest: &Location) -> Result<Vec<Entry>> {
        match dest.stat()? {
            Some(entry) if !entry.is_directory => {
                return Err(Error::Usage(format!("{dest} is a file, not a directory")));
            }
            Some(_) if self.if_exists != IfExists::Append => {}
            _ => return Ok(Vec::new()),
        }
        let files = dest.list(true, &|name| !name.starts_with(HIDDEN_PREFIX))?;
        if self.if_exists == IfExists::Fail && !files.is_empty() {
            return Err(Error::Exists(format!("{dest} is not empty")));
        }
        marks::check_replaceable(dest, &files).map(|()| files)
    }

    /// Gives the path that each file is to have, and the one that it has.
    fn stage(
        &self,
        batches: impl RecordBatchReader,
        (keys, key_fields): (&[usize], &Fields),
        (stored, file_schema): (&[usize], &Arc<Schema>),
        staging: &Path,
        dest: &Location,
    ) -> Result<(Vec<(String, PathBuf)>, Summary)> {
        let codec = self.compression.map_or(Codec::None, Compression::codec);
        let name =
            format!("part-00000-{:016x}{}", RandomState::new().hash_one(0), codec.extension());
        let failed = |error: lazysimple::Error, folder: &str| {
            Error::from(error.with_file(&dest.join(folder).to_string()))
        };
        let (mut writers, mut summary, mut last) = (BTreeMap::new(), Summary::default(), None);
        for batch in batches {
            for rows in by_partition(&batch?, keys)? {
                let values: Vec<_> = keys.iter().map(|&key| rows.column(key).slice(0, 1)).collect();
                let (count, losses) = (rows.num_rows() as u64, &mut summary.losses);
                let folder =
                    partition::directory(key_fields, &values, &self.options, count, losses)?;
                // There may be thousands of partitions, so only the last one keeps its buffers.
                if let Some(last) = last.replace(folder.clone()).filter(|last| *last != folder) {
                    let writer = writers.get_mut(&last).map(LazySimpleWriter::flush);
                    writer.transpose().map_err(|error| failed(error, &last))?;
                }
                let number = writers.len();
                let writer = writers.entry(folder.clone()).or_insert_with(|| {
                    self.writer(
                        Staged(staging.join(number.to_string())),
                        file_schema.clone(),
                        codec,
                    )
                });
                writer.write(&rows.project(stored)?).map_err(|error| failed(error, &folder))?;
                summary.rows += count;
            }
        }
        let mut files = Vec::new();
        for (folder, writer) in writers {
            let (Counted(Staged(staged), bytes_written), losses) =
                writer.into_parts().map_err(|error| failed(error, &folder))?;
            summary.add(Summary { bytes_written, files: 1, losses, ..Summary::default() });
            files.push((folder + &name, staged));
        }
        Ok((files, summary))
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
