//! Opens a table: lists its files, and finds whatever its definition leaves out.

use std::io::{Read, Seek};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use arrow_schema::{DataType, Field, FieldRef, Fields, Schema, SchemaRef, TimeUnit};
use lazysimple::Options;
use lazysimple_schema::{Column, TableDefinition, from_arrow, to_arrow};

use crate::error::{Error, Result};
use crate::leaves::map_children;
use crate::listing::{Listing, Source, discover_keys};
use crate::partition::{Conditions, PartitionFilter};
use crate::plugins::{Adapter, Plugins, RecordFormat};
use crate::split::Part;
use crate::store::{Entry, Location};
use crate::table::{Format, Layout, Listed, Table};

/// Says where a table is and how to read it.
#[derive(Clone)]
pub struct TableBuilder {
    source: Location,
    definition: TableDefinition,
    options: Option<Options>,
    format: Option<Format>,
    unit: TimeUnit,
    filters: Vec<PartitionFilter>,
    inferred_rows: usize,
    schema: Option<SchemaRef>,
    keys: Option<Fields>,
    retype: fn(DataType) -> DataType,
    plugins: Plugins,
}

impl TableBuilder {
    /// A table in a file, in a directory, or in the files that a glob matches.
    pub fn new(source: Location) -> Self {
        let definition = TableDefinition::default();
        Self {
            source,
            definition,
            options: None,
            format: None,
            unit: TimeUnit::Microsecond,
            filters: Vec::new(),
            inferred_rows: usize::MAX,
            schema: None,
            keys: None,
            retype: |data_type| data_type,
            plugins: Plugins::default(),
        }
    }

    /// Looks for the files somewhere else.
    pub fn with_source(mut self, source: Location) -> Self {
        self.source = source;
        self
    }

    /// Sets the columns, the partition keys and the text's format.
    ///
    /// If it has no columns, those of text are inferred and those of Parquet or Arrow are the
    /// files' own. If it has neither a name nor partition keys, `key=value` directories become
    /// STRING keys.
    pub fn with_definition(mut self, definition: TableDefinition) -> Self {
        self.definition = definition;
        self
    }

    /// Sets the columns of the files as Arrow fields, in place of the definition's.
    pub fn with_schema(mut self, schema: SchemaRef) -> Self {
        self.schema = Some(schema);
        self
    }

    /// Sets the partition keys as Arrow fields, in place of the definition's. None are discovered.
    pub fn with_partition_keys(mut self, keys: impl Into<Fields>) -> Self {
        self.keys = Some(keys.into());
        self
    }

    /// Makes these the partition keys. One that is a declared column or key keeps its type, and the
    /// files then lack it. Any other is a STRING.
    pub fn with_partition_columns(mut self, names: &[String]) -> Result<Self> {
        let (columns, keys) = (self.declared_columns(), self.declared_keys().unwrap_or_default());
        let is_key = |field: &FieldRef| names.contains(field.name());
        if columns.fields().iter().any(is_key) {
            if !self.plugins.adapters.is_empty() {
                return Err(Error::Usage(
                    "a field of the records cannot be a partition key".to_owned(),
                ));
            }
            let stored = columns.fields().iter().filter(|field| !is_key(field));
            self.schema = Some(Schema::new(stored.cloned().collect::<Fields>()).into());
        }
        let key = |name: &String| {
            let declared = columns.fields().find(name).or(keys.find(name));
            declared.map_or_else(
                || Field::new(name, DataType::Utf8, true).into(),
                |(_, key)| key.clone(),
            )
        };
        Ok(self.with_partition_keys(names.iter().map(key).collect::<Fields>()))
    }

    /// Has text decoded into the layouts that Polars takes as they are: views and large lists.
    pub fn with_polars_types(self) -> Self {
        self.with_types(|data_type| match data_type {
            DataType::Utf8 | DataType::LargeUtf8 => DataType::Utf8View,
            DataType::Binary | DataType::LargeBinary => DataType::BinaryView,
            DataType::List(item) => DataType::LargeList(item),
            other => other,
        })
    }

    /// Has text decoded into the layouts that an engine prefers, such as `Utf8View` for `Utf8`.
    /// `retype` is given each type at every depth.
    pub fn with_types(mut self, retype: fn(DataType) -> DataType) -> Self {
        self.retype = retype;
        self
    }

    /// Reads the files of these partitions, or with no filters of all, through `adapter`. Of several,
    /// the first that fits counts.
    pub fn with_adapter(
        mut self,
        partitions: Vec<PartitionFilter>,
        adapter: Arc<dyn Adapter>,
    ) -> Self {
        self.plugins.adapters.push((partitions, adapter));
        self
    }

    /// Says what [`Format::Records`] is, for reading and for converting.
    pub fn with_records(mut self, records: Arc<dyn RecordFormat>) -> Self {
        self.plugins.records = Some(records);
        self
    }

    /// Makes all work on the table fail soon after `flag` is set.
    pub fn with_interrupt(mut self, flag: Arc<AtomicBool>) -> Self {
        self.plugins.interrupt.0 = Some(flag);
        self
    }

    /// Uses these options, in place of those that the definition's properties give.
    pub fn with_options(mut self, options: Options) -> Self {
        self.options = Some(options);
        self
    }

    /// Has reading keep the raw records that lost something, as [`Options::with_rejects`] does.
    pub fn with_rejects(self, keep: bool) -> Result<Self> {
        let options = self.options()?.with_rejects(keep);
        Ok(self.with_options(options))
    }

    /// Sets the files' format. By default the first file's name or first bytes tell.
    pub fn with_format(mut self, format: Format) -> Self {
        self.format = Some(format);
        self
    }

    /// Sets the unit of timestamps. The default is microseconds.
    pub fn with_timestamp_unit(mut self, unit: TimeUnit) -> Self {
        self.unit = unit;
        self
    }

    /// Keeps only the partitions that meet these conditions. The others are not even listed.
    pub fn with_filters(mut self, filters: impl IntoIterator<Item = PartitionFilter>) -> Self {
        self.filters.extend(filters);
        self
    }

    /// Infers columns from only the first rows, and not from all.
    pub fn with_inferred_rows(mut self, rows: usize) -> Self {
        self.inferred_rows = rows;
        self
    }

    /// Whether the columns and the partition keys are known without a look at the files.
    pub fn has_schema(&self) -> bool {
        self.has_columns() && self.declared_keys().is_some()
    }

    /// The table with no files, which costs no I/O. It has its schema, and reads the splits that
    /// were listed elsewhere if its source is their [`Table::root`].
    pub fn open_unlisted(mut self) -> Result<Table> {
        let options = self.options()?;
        let (format, keys) = (self.format.unwrap_or(Format::Text), self.declared_keys());
        self.keys = Some(keys.unwrap_or_default());
        let source = Source::assumed(self.source.clone());
        self.finish(source, Listing::default(), options, format, None)
    }

    /// Lists the files.
    pub fn open(mut self) -> Result<Table> {
        let mut options = self.options()?;
        let mut source = Source::find(self.source.clone())?;
        let declared = self.declared_keys();
        let keys = self.retyped(&declared.clone().unwrap_or_default());
        let filters = if declared.is_some() { &self.filters[..] } else { &[] };
        let conditions = Conditions::new(filters, &keys, &options)?;
        let mut files = source.files(&keys, &conditions, &options)?;
        let format = self.format.map_or_else(|| format_of(&source.root, &files), Ok)?;
        let is_columnar = matches!(format, Format::Parquet | Format::Arrow);
        if source.is_one_file() && (!self.has_columns() || is_columnar) && files[0].size.is_none() {
            source = Source::find(spool(&source.root, &files[0])?)?;
            files = source.files(&keys, &conditions, &options)?;
        }

        let parts = || files.iter().map(|file| Part::whole(&source.root, file));
        let mut stored = None;
        if is_columnar {
            let first = parts()
                .find(|part| part.size != Some(0))
                .ok_or_else(|| Error::Layout(format!("{} has no files", source.root)))?;
            let own = crate::columnar::schema(&source.root, &first, format, self.unit)?;
            stored = Some(fit(own, &columns(self.declared_columns().fields()), self.unit)?);
        } else if format == Format::Records {
            self.plugins.records()?;
        } else if !self.has_columns() {
            let chunks = |options: &Options| {
                let (root, options) = (source.root.clone(), options.clone());
                let interrupt = self.plugins.interrupt.clone();
                parts().flat_map(move |part| {
                    interrupt.guard(part.run(&root, &options, |input| input.in_order()))
                })
            };
            let finds_delimiter = !self.definition.properties.contains_key("field.delim");
            (self.definition.columns, options) =
                lazysimple::driver::infer(chunks, options, finds_delimiter, self.inferred_rows)?;
        }
        let keys = declared.unwrap_or_else(|| {
            let taken = stored.clone().unwrap_or_else(|| self.declared_columns());
            let is_new = |key: &Field| {
                taken.fields().iter().all(|field| field.name().to_lowercase() != *key.name())
            };
            discover_keys(&files).into_iter().filter(is_new).collect()
        });
        let typed = self.retyped(&keys);
        self.keys = Some(keys);
        let conditions = Conditions::new(&self.filters, &typed, &options)?;
        let listing = source.partition(files, &typed, &conditions, &options)?;
        self.finish(source, listing, options, format, stored)
    }

    /// `columnar` is the schema that the files give themselves.
    fn finish(
        mut self,
        source: Source,
        listing: Listing,
        options: Options,
        format: Format,
        columnar: Option<SchemaRef>,
    ) -> Result<Table> {
        let retyped = |schema: SchemaRef| match format {
            Format::Text => Arc::new(Schema::new(self.retyped(schema.fields()))),
            _ => schema,
        };
        let keys = self.retyped(&self.keys.clone().unwrap_or_default());
        let file_schema = columnar
            .clone()
            .filter(|_| self.plugins.adapters.is_empty())
            .unwrap_or_else(|| retyped(self.declared_columns()));
        let mut layouts = Vec::new();
        for (partitions, adapter) in
            self.plugins.adapters.iter().filter(|_| format != Format::Records)
        {
            layouts.push(Layout {
                partitions: Conditions::new(partitions, &keys, &options)?,
                stored: columnar.clone().unwrap_or_else(|| retyped(adapter.stored())),
                adapter: Some(adapter.clone()),
            });
        }
        // Columnar files name their own columns, so only the adapter of today's applies.
        if columnar.is_some() {
            layouts.drain(..layouts.len().saturating_sub(1));
        }
        let (partitions, stored) = (Conditions::default(), file_schema.clone());
        layouts.push(Layout { partitions, stored, adapter: None });

        if self.definition.columns.is_empty() || self.schema.is_some() {
            self.definition.columns = columns(file_schema.fields());
        }
        if self.definition.partition_keys.len() != keys.len() {
            self.definition.partition_keys = columns(&keys);
        }
        self.definition.properties = options.properties();
        (self.options, self.format) = (Some(options.clone()), Some(format));
        Ok(Table(Arc::new(Listed {
            is_one_file: source.is_one_file(),
            is_glob: source.is_glob(),
            root: source.root,
            definition: self.definition.clone(),
            unit: self.unit,
            plugins: self.plugins.clone(),
            builder: self,
            format,
            options,
            file_schema,
            keys,
            listing,
            layouts,
        })))
    }

    fn options(&self) -> Result<Options> {
        Ok(self
            .options
            .clone()
            .map_or_else(|| Options::from_properties(&self.definition.properties), Ok)?)
    }

    fn has_columns(&self) -> bool {
        self.schema.is_some() || !self.definition.columns.is_empty()
    }

    fn declared_columns(&self) -> SchemaRef {
        self.schema.clone().unwrap_or_else(|| to_arrow(&self.definition.columns, self.unit).into())
    }

    /// `None` if they are to be discovered.
    fn declared_keys(&self) -> Option<Fields> {
        let TableDefinition { name, partition_keys, .. } = &self.definition;
        self.keys.clone().or_else(|| {
            (!name.is_empty() || !partition_keys.is_empty())
                .then(|| to_arrow(partition_keys, self.unit).fields)
        })
    }

    fn retyped(&self, fields: &Fields) -> Fields {
        fields.iter().map(|field| retyped(field, self.retype)).collect()
    }
}

fn retyped(field: &FieldRef, retype: fn(DataType) -> DataType) -> FieldRef {
    let data_type = map_children(field.data_type(), |child| retyped(child, retype));
    Arc::new(Field::clone(field).with_data_type(retype(data_type)))
}

/// Leaves out a field that Hive has no type for. No DDL is then written.
pub(crate) fn columns(fields: &Fields) -> Vec<Column> {
    fields.iter().filter_map(|field| Some(Column::new(field.name(), from_arrow(field)?))).collect()
}

fn format_of(root: &Location, files: &[Entry]) -> Result<Format> {
    let Some(first) = files.iter().find(|file| file.size > Some(0)) else {
        return Ok(Format::Text);
    };
    let location = root.join(&first.path);
    if let Some(format) =
        Format::from_file_name(&location.to_string()).filter(|&format| format != Format::Text)
    {
        return Ok(format);
    }
    let mut start = Vec::new();
    let opened = location.opener(first.size, &first.version)();
    opened
        .and_then(|opened| opened.into_reader().take(8).read_to_end(&mut start))
        .map_err(|error| Error::io(&location, error))?;
    Ok(match start[..] {
        [b'P', b'A', b'R', b'1', 0x15, ..] => Format::Parquet,
        [b'A', b'R', b'R', b'O', b'W', b'1', 0, 0] => Format::Arrow,
        _ => Format::Text,
    })
}

/// Copies a pipe to a temporary file, which can be read twice and from its end.
fn spool(pipe: &Location, entry: &Entry) -> Result<Location> {
    let failed = |error| Error::io("a temporary file", error);
    let mut file = tempfile::tempfile().map_err(failed)?;
    pipe.copy_to(entry, &mut file)?;
    file.rewind().map_err(failed)?;
    Ok(Location::from_file(file, &pipe.to_string()))
}

/// The files' schema with the declared columns, if there are any, in their order and with their
/// lengths.
fn fit(own: SchemaRef, declared: &[Column], unit: TimeUnit) -> Result<SchemaRef> {
    if declared.is_empty() {
        return Ok(own);
    }
    let find = |fields: &Fields, name: &str| {
        fields.iter().find(|field| field.name().to_lowercase() == name.to_lowercase()).cloned()
    };
    let wanted = to_arrow(declared, unit);
    if let Some(extra) =
        own.fields().iter().find(|field| find(wanted.fields(), field.name()).is_none())
    {
        return Err(Error::Layout(format!(
            "the files have a column {} that the schema lacks",
            extra.name()
        )));
    }
    let field = |(wanted, column): (&Arc<Field>, &Column)| {
        let own = find(own.fields(), wanted.name())
            .ok_or_else(|| Error::Layout(format!("the files have no column {}", wanted.name())))?;
        // A string's length is only in metadata, so the declared one can be laid over it.
        let laid_over = Field::clone(&own).with_metadata(wanted.metadata().clone());
        match from_arrow(&laid_over)
            .filter(|found| found.to_string().eq_ignore_ascii_case(&column.data_type.to_string()))
        {
            Some(_) => Ok(laid_over),
            None => {
                let found = from_arrow(&own)
                    .map_or_else(|| own.data_type().to_string(), |found| found.to_string());
                Err(Error::Layout(format!(
                    "the column {} is {found} in the files, but {} in the schema",
                    own.name(),
                    column.data_type
                )))
            }
        }
    };
    Ok(Arc::new(Schema::new(
        wanted.fields().iter().zip(declared).map(field).collect::<Result<Vec<_>>>()?,
    )))
}
