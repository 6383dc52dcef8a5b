//! The options that say what a table is and how to read it.

use std::fs::File;
use std::io;
use std::path::Path;
use std::slice;

use clap::builder::PossibleValue;
use clap::{Arg, Args};
use lazysimple::{FrontEnd, LossKind, Printable};
use lazysimple_table::{
    Error, Idl, Location, SchemaSource, TableBuilder, TableSpec, without_credentials,
};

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

    /// The partition keys, in place of the schema's; one that the schema lacks is a string
    #[arg(long, value_name = "A,B")]
    partition_by: Option<String>,

    /// Leave out the files that match, as in '*.tmp' or 'day=2024-05-01/*'; may be repeated
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,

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

    /// The text of NULL; may be repeated [default: \N]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    null: Vec<String>,

    /// The escape character [default: none]
    #[arg(long, value_name = "BYTE")]
    escape: Option<String>,

    /// Skip the first N lines of each file; 1 if N is left out, so put SOURCE before this
    #[arg(long, value_name = "N", num_args = 0..=1, default_missing_value = "1")]
    skip_header: Option<u64>,

    /// The charset of the text [default: UTF-8]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,

    /// Any Hive serde or table property, as raw text or a delimiter such as '\t'; may be repeated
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
    #[arg(long, default_value = "binary", help_heading = "Thrift", value_parser = ["binary", "compact"])]
    protocol: String,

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

    pub fn spec(&self) -> Result<TableSpec, Failure> {
        let mut spec = TableSpec::new(FrontEnd::Command);
        if let Some(path) = &self.schema {
            spec.set_schema(schema_file(path)?);
        }
        if let Some(list) = &self.columns {
            if !list.contains(' ') && Path::new(list).is_file() {
                return Err(Failure::usage(
                    "`--columns` takes the list itself, and `--schema` a file",
                ));
            }
            lazysimple_schema::parse_columns(list)
                .map_err(|it| Error::schema("--columns", list, it))?;
            spec.set_schema(SchemaSource::Text(list.clone()));
        }
        for (key, value) in &self.property {
            spec.set_property(key, value)?;
        }
        let skip_header = self.skip_header.map(|count| count.to_string());
        let options: [(&str, &[String]); 18] = [
            ("table", self.table.as_slice()),
            ("partition_by", self.partition_by.as_slice()),
            ("partition", &self.partition),
            ("exclude", &self.exclude),
            ("format", self.from.as_slice()),
            ("delimiter", self.delimiter.as_slice()),
            ("collection_delimiter", self.collection_delimiter.as_slice()),
            ("map_key_delimiter", self.map_key_delimiter.as_slice()),
            ("escape", self.escape.as_slice()),
            ("null", &self.null),
            ("encoding", self.encoding.as_slice()),
            ("skip_header", skip_header.as_slice()),
            ("mode", slice::from_ref(&self.mode)),
            ("allow", &self.allow),
            ("dialect", slice::from_ref(&self.dialect)),
            ("timestamp_unit", slice::from_ref(&self.timestamp_unit)),
            ("written_with", &self.written_with),
            ("protocol", slice::from_ref(&self.protocol)),
        ];
        for (name, values) in options {
            values.iter().try_for_each(|value| spec.set(name, value))?;
        }
        Ok(spec)
    }

    /// The table at `source`, or else at its definition's location.
    pub fn builder(&self, source: Option<&str>) -> Result<TableBuilder, Failure> {
        let spec = self.spec()?;
        let source = match source {
            Some("-") => Some(Location::from_file(duplicate(io::stdin())?, "standard input")),
            Some(source) => Some(Location::parse(source)?),
            None if spec.definition()?.location.is_some() => None,
            None => return Err(Failure::usage("give SOURCE, or a schema that has a LOCATION")),
        };
        Ok(spec.builder(source, lazysimple_thrift::describe)?)
    }
}

/// A schema's file. One that cannot be read is a mistake in the command, and no failure of I/O.
pub fn schema_file(path: &str) -> Result<SchemaSource, Failure> {
    let file = Idl::file_of(path).unwrap_or(path);
    if let Err(error) = Path::new(file).metadata() {
        let is_list = path.contains(' ') && !path.contains('.');
        let cure = if is_list { "; `--columns` takes a list of columns" } else { "" };
        let file = without_credentials(file);
        return Err(Failure::usage(format_args!("{}: {error}{cure}", Printable(file.as_bytes()))));
    }
    Ok(SchemaSource::File(path.to_owned()))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_option_of_a_table_has_a_flag() {
        let command = TableArgs::augment_args(clap::Command::new("test"));
        for name in TableSpec::NAMES {
            let flag = if name == "format" { "from" } else { name };
            assert!(command.get_arguments().any(|argument| argument.get_id() == flag), "{name}");
        }
    }
}
