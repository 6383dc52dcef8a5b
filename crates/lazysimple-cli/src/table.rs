//! The options that say what a table is and how to read it.

use std::fs::File;
use std::io;
use std::path::Path;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Arg, Args};
use lazysimple::{LossKind, Printable};
use lazysimple_schema::TableDefinition;
use lazysimple_table::{Location, Settings, TableBuilder, without_credentials};
use lazysimple_thrift::{Protocol, ThriftSchema};

use crate::failure::Failure;

pub const FORMATS: [&str; 4] = ["parquet", "text", "arrow", "thrift"];

#[derive(Args, Clone)]
#[command(next_help_heading = "The table")]
pub struct TableArgs {
    /// A file with the table's CREATE TABLE statement or Glue JSON, or FILE.thrift#Struct
    #[arg(long, value_name = "FILE", conflicts_with = "columns")]
    pub schema: Option<String>,

    /// Which table, if FILE defines several
    #[arg(long, value_name = "NAME")]
    pub table: Option<String>,

    /// The columns, as in 'id bigint, tags array<string>'
    #[arg(long, value_name = "LIST")]
    columns: Option<String>,

    /// Read only these partitions, as in 'day>=2024-05-01'; may be repeated
    #[arg(long, value_name = "FILTER")]
    pub partition: Vec<String>,

    /// The format of SOURCE [default: from its first file]
    #[arg(long, value_name = "FORMAT", value_parser = FORMATS)]
    from: Option<String>,

    /// What is between fields, such as ',', '\t', '\001', '\x01', '^A' or '||' [default: ^A]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    delimiter: Option<String>,

    /// The byte between array items, map entries and struct fields [default: ^B]
    #[arg(long, value_name = "BYTE", allow_hyphen_values = true)]
    collection_delimiter: Option<String>,

    /// The byte between a map's key and value [default: ^C]
    #[arg(long, value_name = "BYTE", allow_hyphen_values = true)]
    map_key_delimiter: Option<String>,

    /// The text of NULL [default: \N]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    null: Option<String>,

    /// The escape character [default: none]
    #[arg(long, value_name = "BYTE")]
    escape: Option<String>,

    /// Skip the first N lines of each file; 1 if N is left out, so put SOURCE before this
    #[arg(long, value_name = "N", num_args = 0..=1, default_missing_value = "1")]
    skip_header: Option<u64>,

    /// The charset of the text [default: UTF-8]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,

    /// Any Hive serde or table property, as raw text; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = property)]
    property: Vec<(String, String)>,

    /// The layout of structs, binary and floats
    #[arg(long, default_value = "hive", value_parser = [
        PossibleValue::new("hive"),
        PossibleValue::new("flat").help("That of the Go package github.com/n1chre/hive"),
    ])]
    dialect: String,

    /// Microseconds hold any year; nanoseconds hold 1677 to 2262
    #[arg(long, value_name = "UNIT", default_value = "us", value_parser = ["us", "ns"])]
    timestamp_unit: String,

    /// The FILE.thrift#Struct that the text was written with; for some partitions, add as in
    /// '@day<2024-05-01'; may be repeated
    #[arg(long, value_name = "SCHEMA", help_heading = "Thrift")]
    written_with: Vec<String>,

    /// That of the Thrift records read or written
    #[arg(long, default_value = "binary", help_heading = "Thrift",
          value_parser = PossibleValuesParser::new(["binary", "compact"]).try_map(|name| name.parse::<Protocol>()))]
    protocol: Protocol,

    /// What to do where data would be lost
    #[arg(long, default_value = "strict", help_heading = "Losses", value_parser = [
        PossibleValue::new("strict").help("Stop, naming the place and the cause"),
        PossibleValue::new("hive").help("Do what Hive does, and count it"),
    ])]
    pub mode: String,

    /// Treat these kinds of loss as Hive does, and count them
    #[arg(long, value_name = "KIND", value_delimiter = ',', help_heading = "Losses",
          value_parser = LossKind::ALL.map(LossKind::name))]
    pub allow: Vec<String>,
}

/// Leaves these options out of a command's help, since they do nothing there.
pub fn hide(names: &'static [&str]) -> impl FnMut(Arg) -> Arg {
    |option| if names.contains(&option.get_id().as_str()) { option.hide(true) } else { option }
}

impl TableArgs {
    pub fn has_columns(&self) -> bool {
        self.schema.is_some() || self.columns.is_some()
    }

    pub fn thrift(&self) -> Result<Option<ThriftSchema>, Failure> {
        let reference = self.schema.as_ref().filter(|schema| ThriftSchema::is_reference(schema));
        Ok(reference.map(|reference| reference.parse()).transpose()?)
    }

    /// Of a Thrift schema, it is empty.
    pub fn definition(&self) -> Result<TableDefinition, Failure> {
        match (&self.schema, &self.columns) {
            (Some(path), _) if !ThriftSchema::is_reference(path) => {
                load(path, self.table.as_deref())
            }
            (_, Some(text)) if !text.contains(' ') && Path::new(text).is_file() => {
                Err(Failure::usage("`--columns` takes the list itself, and `--schema` a file"))
            }
            (_, Some(text)) => {
                let columns = lazysimple_schema::parse_columns(text);
                let columns =
                    columns.map_err(|error| Failure::schema(&error, text, "--columns"))?;
                Ok(TableDefinition { columns, ..TableDefinition::default() })
            }
            _ => Ok(TableDefinition::default()),
        }
    }

    pub fn settings(&self) -> Result<Settings, Failure> {
        let flags = [
            ("format", &self.from),
            ("delimiter", &self.delimiter),
            ("collection_delimiter", &self.collection_delimiter),
            ("map_key_delimiter", &self.map_key_delimiter),
            ("null", &self.null),
            ("escape", &self.escape),
            ("skip_header", &self.skip_header.map(|count| count.to_string())),
            ("encoding", &self.encoding),
        ];
        let mut pairs = (flags.iter().filter_map(|(name, value)| Some((*name, value.as_ref()?))))
            .chain([
                ("dialect", &self.dialect),
                ("timestamp_unit", &self.timestamp_unit),
                ("mode", &self.mode),
            ])
            .chain(self.partition.iter().map(|filter| ("partition", filter)))
            .chain(self.allow.iter().map(|kind| ("allow", kind)));
        let mut settings = Settings::default();
        self.property.iter().try_for_each(|(key, value)| settings.set_property(key, value))?;
        pairs.try_for_each(|(name, value)| settings.set(name, value))?;
        Ok(settings)
    }

    /// Makes a builder from a definition and its place, with the Thrift schema if there is one.
    pub fn describe(
        &self,
        source: Location,
        definition: TableDefinition,
    ) -> Result<TableBuilder, Failure> {
        let builder = self.settings()?.builder(source, definition)?;
        let schema = self.thrift()?;
        Ok(ThriftSchema::describe_if_any(
            schema.as_ref(),
            builder,
            self.protocol,
            &self.written_with,
        )?)
    }

    /// The table at `source`, or else at its definition's location.
    pub fn builder(&self, source: Option<&str>) -> Result<TableBuilder, Failure> {
        let definition = self.definition()?;
        let source = match (source, definition.location.as_deref()) {
            (Some("-"), _) => Location::from_file(duplicate(io::stdin())?, "standard input"),
            (Some(source), _) | (None, Some(source)) => Location::parse(source)?,
            (None, None) => {
                return Err(Failure::usage("give SOURCE, or a schema that has a LOCATION"));
            }
        };
        self.describe(source, definition)
    }
}

pub fn read_text(path: &str) -> Result<String, Failure> {
    lazysimple_table::read_text(Path::new(path)).map_err(|error| {
        let is_list =
            error.kind() == io::ErrorKind::NotFound && path.contains(' ') && !path.contains('.');
        let cure = if is_list { "; `--columns` takes a list of columns" } else { "" };
        let path = without_credentials(path);
        Failure::usage(format_args!("{}: {error}{cure}", Printable(path.as_bytes())))
    })
}

/// The definition in a file of DDL or Glue JSON.
pub fn load(path: &str, table: Option<&str>) -> Result<TableDefinition, Failure> {
    let text = read_text(path)?;
    TableDefinition::parse(&text, table).map_err(|error| Failure::schema(&error, &text, path))
}

/// A standard stream as a file, so that one that was redirected is still read in parallel.
#[cfg(unix)]
pub fn duplicate(stream: impl std::os::fd::AsFd) -> io::Result<File> {
    stream.as_fd().try_clone_to_owned().map(File::from)
}

#[cfg(windows)]
pub fn duplicate(stream: impl std::os::windows::io::AsHandle) -> io::Result<File> {
    stream.as_handle().try_clone_to_owned().map(File::from)
}

fn property(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(key, value)| (key.to_owned(), value.to_owned()))
        .ok_or("expected KEY=VALUE")
}
