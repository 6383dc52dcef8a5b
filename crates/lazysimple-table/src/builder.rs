//! Opens a table: lists its files, and finds whatever its definition leaves out.

use std::io::{Read, Seek};
use std::sync::Arc;

use arrow_schema::{Field, Fields, SchemaRef, TimeUnit};
use lazysimple::Options;
use lazysimple_schema::{Column, TableDefinition, from_arrow, to_arrow};

use crate::error::{Error, Result};
use crate::listing::{Source, discover_keys};
use crate::partition::{Conditions, PartitionFilter};
use crate::split::Part;
use crate::store::{Entry, Location};
use crate::table::{Format, Listed, Table};

/// Says where a table is and how to read it.
pub struct TableBuilder {
    source: Location,
    definition: TableDefinition,
    options: Option<Options>,
    format: Option<Format>,
    unit: TimeUnit,
    filters: Vec<PartitionFilter>,
    inferred_rows: usize,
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
        }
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

    /// Uses these options, in place of those that the definition's properties give.
    pub fn with_options(mut self, options: Options) -> Self {
        self.options = Some(options);
        self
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

    /// Lists the files.
    pub fn open(self) -> Result<Table> {
        let Self { mut definition, unit, .. } = self;
        let mut options =
            self.options.map_or_else(|| Options::from_properties(&definition.properties), Ok)?;
        let mut source = Source::find(self.source)?;
        let discovers = definition.name.is_empty() && definition.partition_keys.is_empty();
        let mut keys = to_arrow(&definition.partition_keys, unit).fields;
        let conditions =
            Conditions::new(if discovers { &[] } else { &self.filters }, &keys, &options)?;
        let mut files = source.files(&keys, &conditions, &options)?;
        let format = self.format.map_or_else(|| format_of(&source.root, &files), Ok)?;
        if source.is_one_file()
            && (definition.columns.is_empty() || format != Format::Text)
            && files[0].size.is_none()
        {
            source = Source::find(spool(&source.root, &files[0])?)?;
            files = source.files(&keys, &conditions, &options)?;
        }

        let parts = || files.iter().map(|file| Part::whole(&source.root, file));
        let file_schema = match format {
            Format::Text if definition.columns.is_empty() => {
                let chunks = |options: &Options| {
                    let (root, options) = (source.root.clone(), options.clone());
                    parts()
                        .flat_map(move |part| part.run(&root, &options, |input| input.in_order()))
                };
                let finds_delimiter = !definition.properties.contains_key("field.delim");
                (definition.columns, options) = lazysimple::driver::infer(
                    chunks,
                    options,
                    finds_delimiter,
                    self.inferred_rows,
                )?;
                Arc::new(to_arrow(&definition.columns, unit))
            }
            Format::Text => Arc::new(to_arrow(&definition.columns, unit)),
            _ => {
                let first = parts()
                    .find(|part| part.size != Some(0))
                    .ok_or_else(|| Error::Layout(format!("{} has no files", source.root)))?;
                fit(
                    crate::columnar::schema(&source.root, &first, format, unit)?,
                    &definition.columns,
                    unit,
                )?
            }
        };
        if discovers {
            let is_new = |key: &Field| {
                file_schema.fields().iter().all(|field| field.name().to_lowercase() != *key.name())
            };
            keys = discover_keys(&files).into_iter().filter(is_new).collect();
            definition.partition_keys = columns(&keys);
        }
        if definition.columns.is_empty() {
            definition.columns = columns(file_schema.fields());
        }
        definition.properties = options.properties();
        let listing = source.partition(
            files,
            &keys,
            &Conditions::new(&self.filters, &keys, &options)?,
            &options,
        )?;
        let (is_one_file, is_glob) = (source.is_one_file(), source.is_glob());
        Ok(Table(Arc::new(Listed {
            root: source.root,
            is_one_file,
            is_glob,
            format,
            definition,
            options,
            unit,
            file_schema,
            keys,
            listing,
        })))
    }
}

/// Leaves out a field that Hive has no type for. No DDL is then written.
fn columns(fields: &Fields) -> Vec<Column> {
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
    Ok(Arc::new(arrow_schema::Schema::new(
        wanted.fields().iter().zip(declared).map(field).collect::<Result<Vec<_>>>()?,
    )))
}
