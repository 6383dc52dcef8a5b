//! The options that say what a table is and how to read it.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use arrow_schema::TimeUnit;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use lazysimple::{Dialect, LossKind, Mode, Options, Printable};
use lazysimple_schema::{LAZY_SIMPLE_SERDE, MULTI_DELIMIT_SERDE, SERDE_KEY, TableDefinition};
use lazysimple_table::{Format, Location, PartitionFilter, TableBuilder};

use crate::failure::Failure;

#[derive(Args)]
#[command(next_help_heading = "The table")]
pub struct TableArgs {
    /// A file with the table's CREATE TABLE statement or Glue JSON
    #[arg(long, value_name = "FILE", conflicts_with = "columns")]
    schema: Option<PathBuf>,

    /// Which table, if FILE defines several
    #[arg(long, value_name = "NAME")]
    table: Option<String>,

    /// The columns, as in 'id bigint, tags array<string>'
    #[arg(long, value_name = "LIST")]
    columns: Option<String>,

    /// Read only these partitions, as in 'day>=2024-05-01'; may be repeated
    #[arg(long, value_name = "FILTER")]
    partition: Vec<PartitionFilter>,

    /// The format of SOURCE [default: from its first file]
    #[arg(long, value_name = "FORMAT")]
    from: Option<FormatArg>,

    /// What is between fields, such as ',', '\t', '\001', '\x01', '^A' or '||' [default: ^A]
    #[arg(long, value_name = "TEXT", value_parser = delimiter, allow_hyphen_values = true)]
    delimiter: Option<Delimiter>,

    /// The byte between array items, map entries and struct fields [default: ^B]
    #[arg(long, value_name = "BYTE", value_parser = byte, allow_hyphen_values = true)]
    collection_delimiter: Option<u8>,

    /// The byte between a map's key and value [default: ^C]
    #[arg(long, value_name = "BYTE", value_parser = byte, allow_hyphen_values = true)]
    map_key_delimiter: Option<u8>,

    /// The text of NULL [default: \N]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    null: Option<String>,

    /// The escape character [default: none]
    #[arg(long, value_name = "BYTE", value_parser = byte)]
    escape: Option<u8>,

    /// Skip the first N lines of each file
    #[arg(long, value_name = "N", num_args = 0..=1, default_missing_value = "1")]
    skip_header: Option<u64>,

    /// The charset of the text [default: UTF-8]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,

    /// Any Hive serde or table property, as raw text; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = property)]
    property: Vec<(String, String)>,

    /// The layout of structs, binary and floats
    #[arg(long, default_value = "hive")]
    dialect: DialectArg,

    /// Microseconds hold any year; nanoseconds hold 1677 to 2262
    #[arg(long, value_name = "UNIT", default_value = "us")]
    timestamp_unit: Unit,

    /// What to do where data would be lost
    #[arg(long, default_value = "strict", help_heading = "Losses")]
    mode: ModeArg,

    /// Treat these kinds of loss as Hive does, and count them
    #[arg(long, value_name = "KIND", value_delimiter = ',', help_heading = "Losses",
          value_parser = PossibleValuesParser::new(LossKind::ALL.map(LossKind::name)).try_map(|name| name.parse::<LossKind>()))]
    allow: Vec<LossKind>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Unit {
    Us,
    Ns,
}

#[derive(Clone, Copy, ValueEnum)]
enum ModeArg {
    /// Stop, naming the place and the cause
    Strict,
    /// Do what Hive does, and count it
    Hive,
}

#[derive(Clone, Copy, ValueEnum)]
enum DialectArg {
    Hive,
    /// That of the Go package github.com/n1chre/hive
    Flat,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum FormatArg {
    Parquet,
    Text,
    Arrow,
}

impl From<FormatArg> for Format {
    fn from(format: FormatArg) -> Self {
        match format {
            FormatArg::Parquet => Self::Parquet,
            FormatArg::Text => Self::Text,
            FormatArg::Arrow => Self::Arrow,
        }
    }
}

#[derive(Clone)]
enum Delimiter {
    Byte(u8),
    Text(String),
}

impl TableArgs {
    pub fn or_schema(self, file: Option<PathBuf>) -> Self {
        Self { schema: file.or(self.schema), ..self }
    }

    pub fn has_columns(&self) -> bool {
        self.schema.is_some() || self.columns.is_some()
    }

    pub fn unit(&self) -> TimeUnit {
        match self.timestamp_unit {
            Unit::Us => TimeUnit::Microsecond,
            Unit::Ns => TimeUnit::Nanosecond,
        }
    }

    /// The definition, with the flags laid over its properties.
    pub fn definition(&self) -> Result<TableDefinition, Failure> {
        let mut definition = TableDefinition::default();
        if let Some(path) = &self.schema {
            let name = Printable(path.as_os_str().as_encoded_bytes()).to_string();
            let bytes = std::fs::read(path)
                .map_err(|error| Failure::usage(format_args!("{name}: {error}")))?;
            let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
            definition = TableDefinition::parse(&text, self.table.as_deref())
                .map_err(|error| Failure::schema(&error, &text, &name))?;
        } else if let Some(text) = &self.columns {
            definition.columns = lazysimple_schema::parse_columns(text)
                .map_err(|error| Failure::schema(&error, text, "--columns"))?;
        }
        // Hive takes a number for the byte of that value.
        let number = |byte: u8| (byte as i8).to_string();
        let (serde, delimiter) = self
            .delimiter
            .clone()
            .map(|delimiter| match delimiter {
                Delimiter::Byte(byte) => (LAZY_SIMPLE_SERDE.to_owned(), number(byte)),
                Delimiter::Text(text) => (MULTI_DELIMIT_SERDE.to_owned(), text),
            })
            .unzip();
        let null = |marker: &String| {
            spelled_byte(marker)
                .filter(u8::is_ascii)
                .map_or_else(|| marker.clone(), |byte| char::from(byte).into())
        };
        let flags = [
            (SERDE_KEY, serde),
            ("field.delim", delimiter),
            ("collection.delim", self.collection_delimiter.map(number)),
            ("mapkey.delim", self.map_key_delimiter.map(number)),
            ("escape.delim", self.escape.map(number)),
            ("serialization.null.format", self.null.as_ref().map(null)),
            ("skip.header.line.count", self.skip_header.map(|count| count.to_string())),
            ("serialization.encoding", self.encoding.clone()),
        ];
        definition.properties.extend(
            self.property
                .iter()
                .cloned()
                .chain(flags.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?)))),
        );
        Ok(definition)
    }

    pub fn options(&self, definition: &TableDefinition) -> Result<Options, Failure> {
        let mode = match self.mode {
            ModeArg::Strict => Mode::Strict,
            ModeArg::Hive => Mode::Hive,
        };
        let dialect = match self.dialect {
            DialectArg::Hive => Dialect::Hive,
            DialectArg::Flat => Dialect::Flat,
        };
        Ok(Options::from_properties(&definition.properties)?
            .with_mode(mode)
            .with_dialect(dialect)
            .with_allowed(self.allow.iter().copied()))
    }

    /// The table at `source`, or else at its definition's location.
    pub fn builder(
        &self,
        source: Option<&str>,
        adjust: impl FnOnce(Options) -> Options,
    ) -> Result<TableBuilder, Failure> {
        let definition = self.definition()?;
        let source = match (source, definition.location.as_deref()) {
            (Some("-"), _) => Location::from_file(duplicate(io::stdin())?, "standard input"),
            (Some(source), _) | (None, Some(source)) => Location::parse(source)?,
            (None, None) => {
                return Err(Failure::usage("give SOURCE, or a schema that has a LOCATION"));
            }
        };
        let builder = TableBuilder::new(source)
            .with_options(adjust(self.options(&definition)?))
            .with_definition(definition);
        let builder = builder.with_timestamp_unit(self.unit()).with_filters(self.partition.clone());
        Ok(self
            .from
            .into_iter()
            .fold(builder, |builder, format| builder.with_format(format.into())))
    }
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

fn delimiter(text: &str) -> Result<Delimiter, &'static str> {
    byte(text).map(Delimiter::Byte).or_else(|error| {
        if text.is_empty() || text.starts_with('\\') {
            Err(error)
        } else {
            Ok(Delimiter::Text(text.to_owned()))
        }
    })
}

fn property(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(key, value)| (key.to_owned(), value.to_owned()))
        .ok_or("expected KEY=VALUE")
}

/// A byte that is hard to type, in one of the usual notations.
fn spelled_byte(text: &str) -> Option<u8> {
    match text.as_bytes() {
        br"\t" => Some(b'\t'),
        br"\\" => Some(b'\\'),
        [b'^', letter @ (b'@'..=b'_' | b'a'..=b'z')] => Some(letter & 0x1f),
        [b'\\', b'x', _, _] | [b'\\', b'u', _, _, _, _] => u8::from_str_radix(&text[2..], 16).ok(),
        [b'\\', b'0'..=b'7', ..] if text.len() <= 4 => u8::from_str_radix(&text[1..], 8).ok(),
        _ => None,
    }
}

fn byte(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        [byte] => Ok(*byte),
        _ => spelled_byte(text)
            .ok_or(r"expected one byte, such as ',', '\t', '\001', '\xfe' or '^A'"),
    }
}
