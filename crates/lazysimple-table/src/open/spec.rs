//! The options that users give by name: as flags, as keyword arguments, and in SQL.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use arrow_schema::{SchemaRef, TimeUnit};
use lazysimple::driver::{null_key, property_meant_by};
use lazysimple::{Dialect, FrontEnd, LossKind, Mode, Options};
use lazysimple_schema::{LAZY_SIMPLE_SERDE, MULTI_DELIMIT_SERDE, SERDE_KEY, TableDefinition};
use lazysimple_store::{Location, without_credentials};

use super::builder::TableBuilder;
use crate::error::{Error, Result};
use crate::format::Format;
use crate::partition::PartitionFilter;

/// A table's description by named options. The command, SQL and Python all fill one of these.
///
/// | Name | Value |
/// |---|---|
/// | `schema` | as [`SchemaSource::parse`] takes it |
/// | `table` | which table, if the schema defines several |
/// | `partition_by` | the partition keys, with commas between |
/// | `partition` | a [`PartitionFilter`]; may be set several times |
/// | `exclude` | a glob of files to leave out; may be set several times |
/// | `format` | `text`, `parquet`, `arrow` or `thrift` |
/// | `delimiter`, `collection_delimiter`, `map_key_delimiter`, `escape` | a byte, such as `,`, `\t`, `\001`, `\x01` or `^A`; `delimiter` may be longer |
/// | `null` | the text of NULL; may be set several times |
/// | `encoding` | a charset |
/// | `skip_header` | a number of lines |
/// | `mode` | `strict` or `hive` |
/// | `allow` | kinds of loss, with commas between |
/// | `dialect` | `hive` or `flat` |
/// | `timestamp_unit` | `us` or `ns` |
/// | `written_with`, `protocol` | as in [`Idl`] |
/// | a name with a dot | that Hive property, as raw text; a delimiter may be spelt as in `\t` |
///
/// ```
/// let mut spec = lazysimple_table::TableSpec::default();
/// spec.set("schema", "id int, name string")?;
/// spec.set("delimiter", r"\t")?;
/// assert_eq!(spec.definition()?.columns.len(), 2);
/// # Ok::<(), lazysimple_table::Error>(())
/// ```
#[derive(Debug, Clone, Default)]
pub struct TableSpec {
    schema: Option<SchemaSource>,
    table: Option<String>,
    partition_keys: Option<Vec<String>>,
    filters: Vec<PartitionFilter>,
    excluded: Vec<String>,
    format: Option<Format>,
    /// Those that were given under Hive's names.
    properties: BTreeMap<String, String>,
    /// Those that options stand for. They override the others.
    option_properties: BTreeMap<String, String>,
    mode: Mode,
    allowed: Vec<LossKind>,
    dialect: Dialect,
    unit: Option<TimeUnit>,
    written_with: Vec<String>,
    protocol: Option<String>,
    nulls: Vec<String>,
    front_end: FrontEnd,
}

/// Where a table's columns come from.
#[derive(Debug, Clone)]
pub enum SchemaSource {
    /// The path of a file of DDL, Glue JSON or a column list, or else `FILE.thrift#Struct`.
    File(String),
    /// DDL, Glue JSON or a column list.
    Text(String),
    /// The fields of the files.
    Arrow(SchemaRef),
}

/// A schema in Thrift IDL, which the crate `lazysimple-thrift` reads.
#[derive(Debug, Clone, Copy)]
pub struct Idl<'a> {
    /// `FILE.thrift#Struct`.
    pub reference: &'a str,
    /// The earlier schemas of the text, each with filters after an `@`.
    pub written_with: &'a [String],
    /// That of the records: `binary` or `compact`.
    pub protocol: &'a str,
}

/// Gives a table the schema of an [`Idl`]: `lazysimple_thrift::describe`.
pub type DescribeIdl = fn(Idl, TableBuilder) -> Result<TableBuilder>;

impl SchemaSource {
    /// A path if the text ends as the name of a schema's file does. No column list or statement does.
    pub fn parse(text: &str) -> Self {
        let lower = text.to_lowercase();
        let has_ending =
            [".sql", ".hql", ".ddl", ".json", ".txt"].iter().any(|it| lower.ends_with(it));
        if !text.contains('\n') && (has_ending || Idl::file_of(text).is_some()) {
            return Self::File(text.to_owned());
        }
        Self::Text(text.to_owned())
    }
}

impl Idl<'_> {
    /// The path in `FILE.thrift#Struct`, if the text has that form or is the path of such a file.
    pub fn file_of(reference: &str) -> Option<&str> {
        let end = reference.find(".thrift#").map_or(reference.len(), |at| at + ".thrift".len());
        reference[..end].ends_with(".thrift").then_some(&reference[..end])
    }
}

impl TableSpec {
    /// The names of the options.
    pub const NAMES: [&str; 19] = [
        "schema",
        "table",
        "partition_by",
        "partition",
        "exclude",
        "format",
        "delimiter",
        "collection_delimiter",
        "map_key_delimiter",
        "escape",
        "null",
        "encoding",
        "skip_header",
        "mode",
        "allow",
        "dialect",
        "timestamp_unit",
        "written_with",
        "protocol",
    ];

    /// No options yet. The table's notices and hints will be in the terms of `front_end`.
    pub fn new(front_end: FrontEnd) -> Self {
        Self { front_end, ..Self::default() }
    }

    /// Sets the schema, where the caller knows what kind it is.
    pub fn set_schema(&mut self, schema: SchemaSource) {
        self.schema = Some(schema);
    }

    /// Sets the partition keys, whose names may have commas.
    pub fn set_partition_keys(&mut self, names: Vec<String>) {
        self.partition_keys = Some(names);
    }

    /// Sets one of Hive's properties. A key with no dot does not concern the text, and is passed
    /// over, unless it was meant as an option.
    pub fn set_property(&mut self, key: &str, value: &str) -> Result<()> {
        if Self::NAMES.contains(&&*key.replace('-', "_")) {
            let cause = format!("{key} is an option, and not one of Hive's properties");
            return Err(Error::usage(cause));
        }
        if let Some(meant) = property_meant_by(key) {
            return Err(Error::usage(format!(
                "Hive has no property {key}; the nearest is {meant}"
            )));
        }
        if key.contains('.') {
            self.properties.insert(key.to_owned(), value.to_owned());
        }
        Ok(())
    }

    /// Sets one option.
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let option = Given { name, value };
        match name {
            "schema" => self.set_schema(SchemaSource::parse(value)),
            "table" => self.table = Some(value.to_owned()),
            "partition_by" => self.set_partition_keys(option.items().map(str::to_owned).collect()),
            "partition" => self.filters.push(value.parse()?),
            "exclude" => self.excluded.push(value.to_owned()),
            "format" => self.format = Some(value.parse()?),
            "delimiter" if option.is_long_delimiter() => {
                self.stand_for(SERDE_KEY, MULTI_DELIMIT_SERDE);
                self.stand_for("field.delim", value);
            }
            "delimiter" => {
                self.stand_for(SERDE_KEY, LAZY_SIMPLE_SERDE);
                self.stand_for("field.delim", &option.byte()?);
            }
            "collection_delimiter" => self.stand_for("collection.delim", &option.byte()?),
            "map_key_delimiter" => self.stand_for("mapkey.delim", &option.byte()?),
            "escape" => self.stand_for("escape.delim", &option.byte()?),
            "null" => self.nulls.push(option.marker()),
            "encoding" => self.stand_for("serialization.encoding", value),
            "skip_header" => self.stand_for("skip.header.line.count", value),
            "mode" => {
                self.mode = option.choice([("strict", Mode::Strict), ("hive", Mode::Hive)])?
            }
            "allow" => {
                for kind in option.items() {
                    self.allowed.push(kind.parse()?);
                }
            }
            "dialect" => {
                self.dialect = option.choice([("hive", Dialect::Hive), ("flat", Dialect::Flat)])?;
            }
            "timestamp_unit" => {
                let units = [("us", TimeUnit::Microsecond), ("ns", TimeUnit::Nanosecond)];
                self.unit = Some(option.choice(units)?);
            }
            "written_with" => self.written_with.push(value.to_owned()),
            "protocol" => self.protocol = Some(value.to_owned()),
            _ if name.contains('.') => self.set_property(name, value)?,
            _ => {
                let names = Self::NAMES.join(", ");
                let cause = format!(
                    "there is no option {name:?}; there are {names}, and Hive's properties"
                );
                return Err(Error::usage(cause));
            }
        }
        Ok(())
    }

    fn stand_for(&mut self, property: &str, value: &str) {
        self.option_properties.insert(property.to_owned(), value.to_owned());
    }

    /// Where the columns come from. With `None` they are found from the files.
    pub fn schema(&self) -> Option<&SchemaSource> {
        self.schema.as_ref()
    }

    /// The schema, if it is in Thrift IDL.
    pub fn idl(&self) -> Option<Idl<'_>> {
        let Some(SchemaSource::File(reference)) = &self.schema else { return None };
        Idl::file_of(reference)?;
        let protocol = self.protocol.as_deref().unwrap_or("binary");
        Some(Idl { reference, written_with: &self.written_with, protocol })
    }

    /// The definition that the schema has, without the other options. Of IDL or Arrow, it is empty.
    pub fn definition(&self) -> Result<TableDefinition> {
        let parse = |origin: &str, text: &str| {
            TableDefinition::parse_or_columns(text, self.table.as_deref())
                .map_err(|error| Error::schema(origin, text, error))
        };
        match &self.schema {
            Some(SchemaSource::File(path)) if self.idl().is_none() => {
                let name = without_credentials(path);
                let failed = |source: io::Error| match source.kind() {
                    io::ErrorKind::FileTooLarge => Error::usage(format!("{name}: {source}")),
                    _ => Error::io(&name, source),
                };
                parse(path, &read_text(Path::new(path)).map_err(failed)?)
            }
            Some(SchemaSource::Text(text)) => parse("the schema", text),
            _ => Ok(TableDefinition::default()),
        }
    }

    /// Lays the options over a definition's properties, and gives the text's format that results.
    pub fn apply(&self, definition: &mut TableDefinition) -> Result<Options> {
        for (key, value) in &self.properties {
            definition.properties.insert(key.clone(), self.raw_text(key, value));
        }
        definition.properties.extend(self.option_properties.clone());
        for (position, marker) in self.nulls.iter().enumerate() {
            definition.properties.insert(null_key(position), marker.clone());
        }
        Ok(Options::from_properties(&definition.properties)?
            .with_mode(self.mode)
            .with_dialect(self.dialect)
            .with_allowed(self.allowed.iter().copied()))
    }

    /// A property's value, with a delimiter such as `\t` spelt out. Hive would take its backslash,
    /// and so does `hive` mode.
    fn raw_text(&self, key: &str, value: &str) -> String {
        let is_byte = key.ends_with(".delim") || key == "serialization.format";
        let may_be_spelt = (is_byte && self.mode == Mode::Strict) || key.ends_with(".delimiter");
        match spelled_byte(value).filter(|_| may_be_spelt && value.starts_with('\\')) {
            Some(byte) if is_byte && (byte.is_ascii_digit() || !byte.is_ascii()) => {
                (byte as i8).to_string()
            }
            Some(byte) => char::from(byte).to_string(),
            None => value.to_owned(),
        }
    }

    /// A builder of the table at `source`, or else at its definition's `LOCATION`.
    pub fn builder(&self, source: Option<Location>, describe: DescribeIdl) -> Result<TableBuilder> {
        let mut definition = self.definition()?;
        let source = match (source, &definition.location) {
            (Some(source), _) => source,
            (None, Some(location)) => Location::parse(location)?,
            (None, None) => {
                return Err(Error::usage("give a source, or a schema that has a LOCATION"));
            }
        };
        let mut builder = TableBuilder::new(source)
            .with_options(self.apply(&mut definition)?)
            .with_definition(definition)
            .with_timestamp_unit(self.unit.unwrap_or(TimeUnit::Microsecond))
            .with_filters(self.filters.clone());
        builder.format = self.format;
        builder.front_end = self.front_end;
        for glob in &self.excluded {
            builder = builder.with_excluded(glob)?;
        }
        for file in self.schema_files() {
            builder = builder.with_schema_file(PathBuf::from(file).into());
        }
        if let Some(SchemaSource::Arrow(schema)) = &self.schema {
            builder = builder.with_schema(schema.clone());
        }
        if let Some(idl) = self.idl() {
            builder = describe(idl, builder)?;
        } else if !self.written_with.is_empty() {
            let cause = "earlier schemas need today's IDL as the schema, as in FILE.thrift#Struct";
            return Err(Error::usage(cause));
        }
        match &self.partition_keys {
            Some(names) => builder.with_partition_columns(names),
            None => Ok(builder),
        }
    }

    fn schema_files(&self) -> impl Iterator<Item = &str> {
        let today = match &self.schema {
            Some(SchemaSource::File(path)) => Some(path),
            _ => None,
        };
        today.into_iter().chain(&self.written_with).map(|path| Idl::file_of(path).unwrap_or(path))
    }
}

/// One option as the user gave it.
#[derive(Clone, Copy)]
struct Given<'a> {
    name: &'a str,
    value: &'a str,
}

impl<'a> Given<'a> {
    fn refusal(self, expected: &str) -> Error {
        Error::usage(format!("{} must be {expected}, not {:?}", self.name, self.value))
    }

    fn items(self) -> impl Iterator<Item = &'a str> {
        self.value.split(',').map(str::trim)
    }

    fn choice<T: Copy>(self, choices: [(&str, T); 2]) -> Result<T> {
        let chosen = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(self.value));
        let (_, choice) =
            chosen.ok_or_else(|| self.refusal(&format!("{} or {}", choices[0].0, choices[1].0)))?;
        Ok(*choice)
    }

    /// The byte as a number, which is the one way to give Hive any byte.
    fn byte(self) -> Result<String> {
        let byte = match self.value.as_bytes() {
            [byte] => Some(*byte),
            _ => spelled_byte(self.value),
        };
        let byte = byte
            .ok_or_else(|| self.refusal(r"one byte, such as ',', '\t', '\001', '\xfe' or '^A'"))?;
        Ok((byte as i8).to_string())
    }

    fn is_long_delimiter(self) -> bool {
        self.byte().is_err() && !self.value.is_empty() && !self.value.starts_with('\\')
    }

    /// The text, or the one ASCII character that it spells.
    fn marker(self) -> String {
        match spelled_byte(self.value) {
            Some(byte) if byte.is_ascii() && !b"\r\n".contains(&byte) => {
                char::from(byte).to_string()
            }
            _ => self.value.to_owned(),
        }
    }
}

/// The text of a file that holds a schema, in UTF-8 or as its byte order mark says.
pub fn read_text(path: &Path) -> io::Result<String> {
    const MOST_BYTES: usize = 64 << 20;
    let mut bytes = Vec::new();
    if File::open(path)?.take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes)? > MOST_BYTES {
        return Err(io::Error::new(
            io::ErrorKind::FileTooLarge,
            format!("a schema's file has {} MiB at most", MOST_BYTES >> 20),
        ));
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// A byte that is hard to type, in one of the usual notations.
fn spelled_byte(text: &str) -> Option<u8> {
    match text.as_bytes() {
        br"\t" => Some(b'\t'),
        br"\n" => Some(b'\n'),
        br"\r" => Some(b'\r'),
        br"\\" => Some(b'\\'),
        [b'^', letter @ (b'@'..=b'_' | b'a'..=b'z')] => Some(letter & 0x1f),
        [b'\\', b'x', _, _] | [b'\\', b'u', _, _, _, _] => u8::from_str_radix(&text[2..], 16).ok(),
        [b'\\', b'0'..=b'7', ..] if text.len() <= 4 => u8::from_str_radix(&text[1..], 8).ok(),
        _ => None,
    }
}
