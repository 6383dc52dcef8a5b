//! Finds the columns and the partition keys that a definition leaves out.

use std::sync::Arc;

use arrow_schema::{Field, FieldRef, Fields, Schema, SchemaRef};
use lazysimple::driver::{Inference, property_meant_by};
use lazysimple::{Cure, Options};
use lazysimple_store::{Entry, Location};

use super::builder::{TableBuilder, hive_columns};
use super::own_output::OwnOutput;
use crate::error::{Error, Result};
use crate::format::columnar::ColumnarFile;
use crate::format::fit::{self, namesake};
use crate::format::{Format, TableFile};

const HEADER: &str = "skip.header.line.count";

/// A file, and the directory that it was listed from.
pub(super) struct FileIn {
    pub directory: Location,
    pub entry: Entry,
}

impl FileIn {
    fn whole(&self) -> TableFile {
        TableFile::whole(&self.directory, self.entry.clone())
    }
}

/// The columns that a Parquet or Arrow file says that it has.
pub(super) struct OwnColumns {
    file_name: String,
    pub schema: SchemaRef,
}

impl TableBuilder {
    /// Infers the columns of text, and gives the options with the delimiter and header that it has.
    pub(super) fn infer_columns(&mut self, files: &[FileIn], options: Options) -> Result<Options> {
        let chunks = |options: &Options| {
            let options = options.clone();
            let interrupt = self.interrupt.clone();
            files.iter().flat_map(move |file| {
                interrupt.guard(file.whole().numbered_chunks(&file.directory, &options))
            })
        };
        let is_given = |key| self.definition.properties.contains_key(key);
        let inference = Inference {
            finds_delimiter: !is_given("field.delim"),
            finds_header: !is_given(HEADER),
            rows: self.inferred_rows,
        };
        let (columns, options) = lazysimple::driver::infer(chunks, options, inference)?;
        self.definition.columns = columns;
        Ok(options)
    }

    /// What to say if inference has turned the `given` options into ones with a header.
    pub(super) fn notice_of_header(&self, given: &Options, inferred: &Options) -> Option<String> {
        let lines = inferred
            .properties()
            .remove(HEADER)
            .filter(|_| !given.properties().contains_key(HEADER))?;
        let cure = Cure::SkipHeader(0).spelling(self.front_end);
        Some(format!(
            "line {lines} was taken for a header, and gives the columns' names; `{cure}` keeps it as a row"
        ))
    }

    /// What to say of the definition's properties that Hive passes over, though they seem meant for it.
    pub(super) fn notices_of_slips(&self) -> impl Iterator<Item = String> {
        self.definition.properties.keys().filter_map(|key| {
            let meant = property_meant_by(key)?;
            Some(format!(
                "the table's property {key} does nothing, here or in Hive; the nearest is {meant}"
            ))
        })
    }

    /// The columns of the first file that has all of the table's.
    pub(super) fn own_columns(
        &self,
        files: impl Iterator<Item = FileIn>,
        format: Format,
        own: &OwnOutput,
    ) -> Result<OwnColumns> {
        let mut widest = None;
        for file in files {
            let opened = ColumnarFile::open(&file.directory, &file.whole(), format, self.unit)?;
            let columns =
                OwnColumns { file_name: opened.name().to_owned(), schema: opened.schema()? };
            if !own.is_narrow(columns.schema.fields()) {
                return Ok(columns);
            }
            widest = Some(columns);
        }
        widest.ok_or_else(|| Error::layout(format!("{} has no files", self.source)))
    }

    /// The schema of Parquet or Arrow files under the declared columns, without any `keys`.
    pub(super) fn declare(&self, own: &OwnColumns, keys: &Fields) -> Result<SchemaRef> {
        let stored = own.schema.fields().iter().filter(|field| namesake(keys, field).is_none());
        let stored = Schema::new_with_metadata(
            stored.cloned().collect::<Fields>(),
            own.schema.metadata().clone(),
        );
        let declared = hive_columns(self.declared_columns().fields());
        fit::declare(&own.file_name, Arc::new(stored), &declared, self.unit)
    }

    /// Makes the partition keys the last columns, since the files hold them and no directory does.
    pub(super) fn move_keys_into_files(&mut self, keys: &Fields) {
        if self.has_columns() {
            let columns = self.declared_columns();
            let all = columns.fields().iter().chain(keys).cloned().collect::<Fields>();
            self.schema = Some(Arc::new(Schema::new(all)));
        }
        self.keys_in_files = keys.iter().map(|key| key.name().clone()).collect();
    }

    /// The keys among those `found` in directories of Parquet or Arrow. One that the files hold is a
    /// column. One that is declared as a column, and that they lack, has the declared type.
    pub(super) fn adopt_columnar_keys(&mut self, found: Vec<Field>, own: &OwnColumns) -> Fields {
        let declared = self.declared_columns();
        let is_column = |key: &Field| {
            let is_wanted = !self.has_columns() || namesake(declared.fields(), key).is_some();
            is_wanted && namesake(own.schema.fields(), key).is_some()
        };
        let keys: Fields = found.into_iter().filter(|key| !is_column(key)).collect();
        self.move_columns_to(keys)
    }

    /// The keys among those `found` in directories of text. One that is also a column is no key,
    /// unless it is among the last columns and the rows lack it. It then has the column's type.
    pub(super) fn adopt_text_keys(
        &mut self,
        found: Vec<Field>,
        first_file: Option<FileIn>,
        options: &Options,
    ) -> Fields {
        let columns = self.declared_columns().fields.clone();
        let found = Fields::from(found);
        let last = columns.iter().rev().take_while(|column| namesake(&found, column).is_some());
        let before_keys = columns.len() - last.count();
        let mut width = columns.len();
        if before_keys < columns.len()
            && self.adapters.is_empty()
            && let Some(file) = first_file
        {
            let chunks = file.whole().numbered_chunks(&file.directory, options);
            let first = chunks.map_while(Result::ok).find_map(|it| Some(it.first_row()?.fields));
            width = first.unwrap_or(width).clamp(before_keys, width);
        }
        let stored = Fields::from(&columns[..width]);
        let keys = found.iter().filter(|key| namesake(&stored, key).is_none());
        self.move_columns_to(keys.cloned().collect())
    }

    /// Takes the columns that are named like `keys` out of the files, and gives the keys their types.
    fn move_columns_to(&mut self, keys: Fields) -> Fields {
        let columns = self.declared_columns().fields.clone();
        let stored: Fields =
            columns.iter().filter(|column| namesake(&keys, column).is_none()).cloned().collect();
        if stored.len() < columns.len() {
            self.schema = Some(Arc::new(Schema::new(stored)));
        }
        let typed = |key: &FieldRef| namesake(&columns, key).map_or(key, |(_, it)| it).clone();
        keys.iter().map(typed).collect()
    }
}
