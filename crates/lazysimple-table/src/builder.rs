//! Opens a table: lists its files, and finds whatever its definition leaves out.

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
use crate::sniff::{format_of, spool};
use crate::split::Part;
use crate::store::Location;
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
    /// keys: STRINGs, or of the type of a last column with that name that the text lacks.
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
            source = Source::find(spool(
                &source.root,
                &files[0],
                (format == Format::Text).then_some(&options),
            )?)?;
            files = source.files(&keys, &conditions, &options)?;
        }

        let parts = || files.iter().map(|file| Part::whole(&source.root, file));
        let mut stored = None;
        if is_columnar {
            let first = parts()
                .find(|part| part.size != Some(0))
                .ok_or_else(|| Error::Layout(format!("{} has no files", source.root)))?;
            let own = crate::columnar::schema(&source.root, &first, format, self.unit)?;
            let (name, declared) = (
                source.root.join(&first.path).to_string(),
                columns(self.declared_columns().fields()),
            );
            stored = Some(crate::fit::declare(&name, own, &declared, self.unit)?);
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
            let first_width = || {
                let first = parts().find(|part| part.size != Some(0) && format == Format::Text)?;
                let chunks = first.run(&source.root, &options, |input| input.in_order());
                chunks.map_while(Result::ok).find_map(|chunk| Some(chunk.first_row()?.fields))
            };
            let taken = stored.clone().unwrap_or_else(|| self.declared_columns());
            self.adopt_keys(discover_keys(&files), taken.fields(), first_width)
        });
        let typed = self.retyped(&keys);
        self.keys = Some(keys);
        let conditions = Conditions::new(&self.filters, &typed, &options)?;
        let listing = source.partition(files, &typed, &conditions, &options)?;
        self.finish(source, listing, options, format, stored)
    }

    /// The keys among those `found` in directories. One that is among the `columns` is no key, unless
    /// it is at their end and the text's rows lack it. It then moves, with its type.
    fn adopt_keys(
        &mut self,
        found: Vec<Field>,
        columns: &Fields,
        first_width: impl FnOnce() -> Option<usize>,
    ) -> Fields {
        let is_key = |column: &&FieldRef, key: &Field| column.name().to_lowercase() == *key.name();
        let is_any_key = |column: &&FieldRef| found.iter().any(|key| is_key(column, key));
        let before_keys = columns.len() - columns.iter().rev().take_while(is_any_key).count();
        let can_move = before_keys < columns.len() && self.plugins.adapters.is_empty();
        let width = can_move.then(first_width).flatten().unwrap_or(usize::MAX);
        let (kept, moved) = columns.split_at(width.clamp(before_keys, columns.len()));
        if !moved.is_empty() {
            self.schema = Some(Schema::new(kept.to_vec()).into());
        }
        let adopt = |key: Field| match moved.iter().find(|column| is_key(column, &key)) {
            Some(column) => Some(column.clone()),
            None => kept.iter().all(|column| !is_key(&column, &key)).then(|| key.into()),
        };
        found.into_iter().filter_map(adopt).collect()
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
        let declared = self.definition.partition_keys.iter().map(|key| &key.name);
        if !declared.eq(keys.iter().map(|key| key.name())) {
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

    /// Also refuses a schema that is too large, before anything walks it.
    fn options(&self) -> Result<Options> {
        lazysimple::driver::check_size(self.declared_columns().fields())?;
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
