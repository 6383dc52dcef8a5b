//! The options that describe a table's text.

use std::sync::Arc;

use arrow_schema::{SchemaRef, TimeUnit};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use lazysimple::{LossKind, Mode, Options};

use crate::failure::Failure;

#[derive(Args)]
#[command(next_help_heading = "The table")]
pub struct FormatArgs {
    /// The columns, as in 'id bigint, tags array<string>'
    #[arg(long, value_name = "LIST")]
    columns: String,

    /// The byte between fields, such as ',', '\t', '\001', '\x01' or '^A' [default: ^A]
    #[arg(long, value_name = "BYTE", value_parser = byte, allow_hyphen_values = true)]
    delimiter: Option<u8>,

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

impl FormatArgs {
    pub fn schema(&self) -> Result<SchemaRef, Failure> {
        let columns = lazysimple_schema::parse_columns(&self.columns)
            .map_err(|error| Failure::schema(&error, &self.columns, "--columns"))?;
        let unit = match self.timestamp_unit {
            Unit::Us => TimeUnit::Microsecond,
            Unit::Ns => TimeUnit::Nanosecond,
        };
        Ok(Arc::new(lazysimple_schema::to_arrow(&columns, unit)))
    }

    pub fn options(&self) -> Result<Options, Failure> {
        // Hive takes a number for the byte of that value.
        let number = |byte: Option<u8>| byte.map(|byte| (byte as i8).to_string());
        let flags = [
            ("field.delim", number(self.delimiter)),
            ("collection.delim", number(self.collection_delimiter)),
            ("mapkey.delim", number(self.map_key_delimiter)),
            ("escape.delim", number(self.escape)),
            ("skip.header.line.count", self.skip_header.map(|count| count.to_string())),
            ("serialization.encoding", self.encoding.clone()),
        ];
        let flags = flags.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?)));
        let mut options = Options::from_properties(self.property.iter().cloned().chain(flags))?;
        if let Some(marker) = &self.null {
            options = options.with_null(
                spelled_byte(marker).map_or_else(|| marker.clone().into_bytes(), |byte| vec![byte]),
            );
        }
        let mode = match self.mode {
            ModeArg::Strict => Mode::Strict,
            ModeArg::Hive => Mode::Hive,
        };
        Ok(options.with_mode(mode).with_allowed(self.allow.iter().copied()))
    }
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
