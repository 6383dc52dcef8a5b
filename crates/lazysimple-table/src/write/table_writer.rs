//! Writes batches from an engine as a text table: one file, or a directory of partitions.

use std::fmt;
use std::io::Write;
use std::sync::Arc;

use arrow_array::RecordBatchReader;
use arrow_schema::SchemaRef;
use lazysimple::{Codec, Cure, LazySimpleWriter, Options};
use lazysimple_schema::TableDefinition;
use lazysimple_store::{Creation, Location, unique_name};

use super::contents::{Contents, StoredPartition};
use super::destination::{Destination, Patience, check_is_no_file};
use super::spool::{KeyedColumns, Spool};
use super::summary::{Counted, Summary};
use super::swap::{StagedFile, Swap};
use super::{definition, guards};
use crate::error::{Error, Result};
use crate::format::{Compression, Format};
use crate::manifest::{DEFINITION, JobFile, SUCCESS, UNFINISHED};
use crate::open::{Table, hive_columns};
use crate::partition::name;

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
#[derive(Clone, Default)]
pub struct TableWriter {
    options: Options,
    keys: Vec<String>,
    compression: Option<Compression>,
    if_exists: IfExists,
    threads: Option<usize>,
    schema_files: Vec<Location>,
}

impl fmt::Debug for TableWriter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("TableWriter");
        fields.field("keys", &self.keys).field("if_exists", &self.if_exists).finish_non_exhaustive()
    }
}

impl Table {
    /// A writer of batches that have the table's schema, with its options and partition keys.
    pub fn writer(&self) -> TableWriter {
        let keys = self.partition_keys().iter().map(|key| key.name()).chain(self.keys_in_files());
        let writer = TableWriter::default().with_options(self.options().clone());
        TableWriter {
            schema_files: self.schema_files().to_vec(),
            ..writer.with_partition_keys(keys)
        }
    }

    /// A writer that adds files to [`Self::root`], from batches with the table's schema.
    pub fn appender(&self) -> Result<TableWriter> {
        let root = self.root();
        // A table that was not listed does not know yet that it is a glob.
        let is_glob =
            self.is_glob() || (root.to_string().contains(['*', '?', '[']) && !root.exists()?);
        if self.format() != Format::Text
            || self.storages().len() > 1
            || is_glob
            || self.has_own_locations()
        {
            return Err(Error::usage(format!(
                "rows cannot be added to {root}, which is not a directory of text in one layout"
            )));
        }
        Ok(self.writer().with_if_exists(IfExists::Append))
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

    fn needs_directory(&self) -> bool {
        !self.keys.is_empty() || self.if_exists == IfExists::Append
    }

    /// Writes a directory if there are partition keys, if it appends, or if the destination, as it
    /// was `typed`, ends in `/` or is a directory already. Otherwise it writes one file.
    pub fn write(
        &self,
        batches: impl RecordBatchReader,
        typed: &str,
        dest: &Location,
    ) -> Result<Summary> {
        if (dest.is_named() && self.needs_directory()) || guards::names_directory(typed, dest)? {
            return self.to_directory(batches, dest);
        }
        self.to_file(batches, dest)
    }

    /// Writes one file.
    pub fn to_file(&self, batches: impl RecordBatchReader, dest: &Location) -> Result<Summary> {
        if self.needs_directory() {
            return Err(Error::usage(format!(
                "{dest} must be a directory, to be partitioned or appended to"
            )));
        }
        let name = dest.to_string();
        if let Some(format) = Format::from_file_name(&name).filter(|format| format.is_columnar()) {
            return Err(Error::usage(format!(
                "{name} is named as {format:?}, but this writes Hive text"
            )));
        }
        let codec = Compression::for_file(self.compression, dest.is_named().then_some(&name))?;
        guards::check_spares_schema(dest, &self.schema_files, None)?;
        let replaces = self.if_exists == IfExists::Replace;
        let mut file = dest.create(if replaces { Creation::Replace } else { Creation::New })?;
        let summary = self.copy(batches, &mut file, codec).map_err(|error| error.writing(dest))?;
        if replaces && summary.rows == 0 {
            guards::check_has_no_rows(dest, &self.options)?;
        }
        file.commit()?;
        Ok(summary)
    }

    fn copy(
        &self,
        batches: impl RecordBatchReader,
        sink: impl Write,
        codec: Codec,
    ) -> Result<Summary> {
        let mut writer = self.text_writer(sink, batches.schema(), codec);
        let mut rows = 0;
        for batch in batches {
            let batch = batch?;
            writer.write(&batch)?;
            rows += batch.num_rows() as u64;
        }
        let (sink, losses) = writer.into_parts()?;
        Ok(Summary { rows, bytes_written: sink.bytes, files: 1, losses, ..Summary::default() })
    }

    fn text_writer<W: Write>(
        &self,
        sink: W,
        schema: SchemaRef,
        codec: Codec,
    ) -> LazySimpleWriter<Counted<W>> {
        let writer = LazySimpleWriter::new(Counted::new(sink), schema);
        let writer = writer.with_options(self.options.clone()).with_codec(codec);
        match self.threads {
            Some(threads) => writer.with_threads(threads),
            None => writer,
        }
    }

    /// Writes a file for each partition. Unless it appends, `_CREATE_TABLE.sql` and `_SUCCESS` follow.
    ///
    /// The files wait on a local disk, in a hidden directory, until the last batch is written. Only
    /// then is the destination locked, so several writers can append to it at once.
    pub fn to_directory(
        &self,
        batches: impl RecordBatchReader,
        dest: &Location,
    ) -> Result<Summary> {
        let columns = KeyedColumns::new(&batches.schema(), &self.keys)?;
        lazysimple::driver::Encoder::new(columns.file_schema.clone(), self.options.clone())?;
        if let Some(level) = guards::own_levels(dest, &columns.key_fields).first() {
            return Err(guards::nested_in_itself(dest, level));
        }
        let definition = TableDefinition {
            columns: hive_columns(columns.file_schema.fields()),
            partition_keys: hive_columns(&columns.key_fields),
            properties: self.options.properties(),
            ..TableDefinition::default()
        };
        // What would be refused later is refused before the work is done.
        check_is_no_file(dest)?;
        if dest.exists()? && !dest.join(UNFINISHED).exists()? {
            self.earlier_output(dest, &definition)?;
        }
        let ddl = self.ddl(dest, &definition)?;

        let codec = self.compression.map_or(Codec::None, Compression::codec);
        let schema = Arc::clone(&columns.file_schema);
        let mut spool = Spool::new(dest)?;
        let new_writer = |sink| self.text_writer(sink, schema.clone(), codec);
        let mut summary = spool.fill(batches, &columns, &self.options, new_writer)?;
        summary.notices.extend(name::notices_of_hidden_keys(&columns.key_fields));

        let mut destination = Destination::open(dest, Patience::WaitForTurn)?;
        let file_name = format!("part-00000-{}{}", unique_name(), codec.extension());
        let committed = self.commit(&mut destination, &spool, &file_name, &definition, ddl);
        if committed.is_err() && !dest.join(UNFINISHED).exists().unwrap_or(true) {
            let _ = destination.discard_all();
        }
        committed?;
        Ok(summary)
    }

    /// The DDL to write, unless `dest` keeps its own.
    fn ddl(&self, dest: &Location, definition: &TableDefinition) -> Result<Option<String>> {
        if self.if_exists == IfExists::Append {
            return Ok(None);
        }
        let columns = definition.columns.len();
        let dialect = self.options.dialect();
        let ddl = definition::ddl(dest, definition.clone(), columns, Format::Text, dialect);
        guards::check_spares_schema(dest, &self.schema_files, ddl.as_deref())?;
        Ok(ddl)
    }

    fn commit(
        &self,
        destination: &mut Destination,
        spool: &Spool,
        file_name: &str,
        definition: &TableDefinition,
        ddl: Option<String>,
    ) -> Result<()> {
        let root = &destination.root().clone();
        if self.if_exists != IfExists::Replace && !destination.missing_partitions().is_empty() {
            let cause = format!("{root} holds a conversion that is unfinished");
            return Err(Error::exists(cause, Cure::Overwrite));
        }
        let earlier = self.earlier_output(root, definition)?;
        let has_rows = !spool.files().is_empty();
        if !has_rows && !earlier.partitions.is_empty() {
            guards::check_has_no_rows(root, &self.options)?;
        }

        let mut swap = Swap::default();
        let mut old = earlier.partitions;
        for (directory, staged) in spool.stage(destination)? {
            let file = StagedFile::new(staged, name::join(&directory, file_name));
            swap.replace_partition(&old.remove(&directory).unwrap_or_default(), vec![file]);
        }
        old.values().for_each(|old: &StoredPartition| swap.replace_partition(old, Vec::new()));
        // A conversion's manifest would no longer be true.
        let notes = earlier.notes.into_iter().filter(|path| path != SUCCESS && path != UNFINISHED);
        let records = earlier.orphan_records.values().map(|record| record.path());
        notes.chain(records).for_each(|path| swap.drop_note(path));
        if let Some(ddl) = ddl {
            swap.replace_note(destination.stage(ddl.as_bytes())?, DEFINITION);
        }
        swap.undo_if_interrupted();
        destination.commit(&swap)?;
        if self.if_exists == IfExists::Append {
            // The rows are in. An error now would have them added twice.
            let _ = destination.discard_all();
            return Ok(());
        }
        destination.discard_all()?;
        destination.finish()?;
        destination.declare_success()
    }

    /// What must go from `dest`, if it may.
    fn earlier_output(&self, dest: &Location, definition: &TableDefinition) -> Result<Contents> {
        if self.if_exists == IfExists::Append {
            definition::check_appendable(dest, definition, self.options.dialect())?;
            return Ok(Contents::default());
        }
        // A later release's manifest is refused.
        JobFile::read(dest)?;
        let contents = Contents::list(dest)?;
        if self.if_exists == IfExists::Fail && !contents.is_empty() {
            return Err(Error::exists(format!("{dest} is not empty"), Cure::Overwrite));
        }
        contents.check_is_table(dest)?;
        contents.partitions.values().try_for_each(|partition| partition.check_removable(dest))?;
        Ok(contents)
    }
}
