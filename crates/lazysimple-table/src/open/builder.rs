//! Says where a table is and how to read it.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use arrow_schema::{DataType, Field, FieldRef, Fields, Schema, SchemaRef, TimeUnit};
use lazysimple::{FrontEnd, Options};
use lazysimple_parquet::map_children;
use lazysimple_schema::{Column, TableDefinition, from_arrow, to_arrow};
use lazysimple_store::Location;

use crate::error::{Error, Result};
use crate::format::{Adapter, Format, Interrupt, RecordFormat};
use crate::partition::{DeclaredPartition, Exclusions, PartitionFilter, PartitionLocation};

/// Says where a table is and how to read it.
#[derive(Clone)]
pub struct TableBuilder {
    pub(super) source: Location,
    pub(super) definition: TableDefinition,
    /// The columns of the files, in place of the definition's.
    pub(super) schema: Option<SchemaRef>,
    /// The partition keys, in place of the definition's.
    pub(super) keys: Option<Fields>,
    /// The names of the last columns, which would be partition keys if the files did not hold them.
    pub(super) keys_in_files: Vec<String>,
    pub(super) options: Option<Options>,
    pub(super) keeps_rejects: bool,
    pub(super) format: Option<Format>,
    pub(super) unit: TimeUnit,
    pub(super) filters: Vec<PartitionFilter>,
    pub(super) exclusions: Exclusions,
    pub(super) partitions: Vec<DeclaredPartition>,
    pub(super) inferred_rows: usize,
    retype: fn(DataType) -> DataType,
    pub(super) adapters: Vec<ChosenAdapter>,
    pub(super) records: Option<Arc<dyn RecordFormat>>,
    pub(super) interrupt: Interrupt,
    pub(super) schema_files: Vec<Location>,
    pub(super) front_end: FrontEnd,
}

/// An adapter, and the partitions that it is for.
#[derive(Clone)]
pub(super) struct ChosenAdapter {
    pub partitions: Vec<PartitionFilter>,
    pub adapter: Arc<dyn Adapter>,
}

impl TableBuilder {
    /// A table in a file, in a directory, or in the files that a glob matches.
    pub fn new(source: Location) -> Self {
        Self {
            source,
            definition: TableDefinition::default(),
            schema: None,
            keys: None,
            keys_in_files: Vec::new(),
            options: None,
            keeps_rejects: false,
            format: None,
            unit: TimeUnit::Microsecond,
            filters: Vec::new(),
            exclusions: Exclusions::default(),
            partitions: Vec::new(),
            inferred_rows: usize::MAX,
            retype: |data_type| data_type,
            adapters: Vec::new(),
            records: None,
            interrupt: Interrupt::default(),
            schema_files: Vec::new(),
            front_end: FrontEnd::Rust,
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
    pub fn with_definition(mut self, mut definition: TableDefinition) -> Self {
        for partition in std::mem::take(&mut definition.partitions) {
            let location =
                PartitionLocation::of(&partition.location, definition.location.as_deref());
            self.partitions.push(DeclaredPartition {
                values: partition.values,
                location: Some(location),
                ..DeclaredPartition::default()
            });
        }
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
        let columns = self.declared_columns();
        let keys = self.declared_keys().unwrap_or_default();
        let is_key = |field: &FieldRef| names.contains(field.name());
        if columns.fields().iter().any(is_key) {
            if !self.adapters.is_empty() {
                return Err(Error::usage(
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
        self.adapters.push(ChosenAdapter { partitions, adapter });
        self
    }

    /// Says what [`Format::Records`] is, for reading and for converting.
    pub fn with_records(mut self, records: Arc<dyn RecordFormat>) -> Self {
        self.records = Some(records);
        self
    }

    /// Makes all work on the table fail soon after `flag` is set.
    pub fn with_interrupt(mut self, flag: Arc<AtomicBool>) -> Self {
        self.interrupt = Interrupt(Some(flag));
        self
    }

    /// Uses these options, in place of those that the definition's properties give.
    pub fn with_options(mut self, options: Options) -> Self {
        self.options = Some(options);
        self
    }

    /// Has reading keep the raw records that lost something, as [`Options::with_rejects`] does.
    pub fn with_rejects(mut self, keep: bool) -> Result<Self> {
        self.keeps_rejects = keep;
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

    /// Leaves out the files that match `glob`. With no `/` it matches a name at any depth, and
    /// otherwise a path from the source. A directory that matches is left out whole.
    pub fn with_excluded(mut self, glob: &str) -> Result<Self> {
        self.exclusions.add(glob)?;
        Ok(self)
    }

    /// Gives a partition a location or a storage of its own.
    pub fn with_partition(mut self, partition: DeclaredPartition) -> Self {
        self.partitions.push(partition);
        self
    }

    /// Names a file that the schema came from, so that no output replaces it.
    pub fn with_schema_file(mut self, file: Location) -> Self {
        self.schema_files.push(file);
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

    pub(crate) fn without_filters(mut self) -> Self {
        self.filters.clear();
        self
    }

    /// Also refuses a schema that is too large, before anything walks it.
    pub(super) fn options(&self) -> Result<Options> {
        lazysimple::driver::check_size(self.declared_columns().fields())?;
        match &self.options {
            Some(options) => Ok(options.clone()),
            None => Ok(Options::from_properties(&self.definition.properties)?),
        }
    }

    pub(super) fn has_columns(&self) -> bool {
        self.schema.is_some() || !self.definition.columns.is_empty()
    }

    pub(super) fn declared_columns(&self) -> SchemaRef {
        self.schema.clone().unwrap_or_else(|| to_arrow(&self.definition.columns, self.unit).into())
    }

    /// `None` if they are to be discovered.
    pub(super) fn declared_keys(&self) -> Option<Fields> {
        let TableDefinition { name, partition_keys, .. } = &self.definition;
        let is_whole_definition = !name.is_empty() || !partition_keys.is_empty();
        let defined = || is_whole_definition.then(|| to_arrow(partition_keys, self.unit).fields);
        self.keys.clone().or_else(defined)
    }

    /// The fields in the layouts of [`Self::with_types`].
    pub(super) fn retyped(&self, fields: &Fields) -> Fields {
        fields.iter().map(|field| retyped(field, self.retype)).collect()
    }
}

fn retyped(field: &FieldRef, retype: fn(DataType) -> DataType) -> FieldRef {
    let data_type = map_children(field.data_type(), |child| retyped(child, retype));
    Arc::new(Field::clone(field).with_data_type(retype(data_type)))
}

/// Leaves out a field that Hive has no type for. No DDL is then written.
pub(crate) fn hive_columns(fields: &Fields) -> Vec<Column> {
    fields.iter().filter_map(|field| Some(Column::new(field.name(), from_arrow(field)?))).collect()
}
