//! The options that users give by name: as flags, as keyword arguments, and in SQL.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};

use arrow_schema::TimeUnit;
use lazysimple::{Dialect, LossKind, Mode, Options};
use lazysimple_schema::{LAZY_SIMPLE_SERDE, MULTI_DELIMIT_SERDE, SERDE_KEY, TableDefinition};

use crate::builder::TableBuilder;
use crate::error::{Error, Result};
use crate::partition::PartitionFilter;
use crate::store::Location;
use crate::table::Format;

/// Options by name, to be laid over a table's definition.
///
/// | Name | Value |
/// |---|---|
/// | `delimiter`, `collection_delimiter`, `map_key_delimiter`, `escape` | a byte, such as `,`, `\t`, `\001`, `\x01` or `^A`; `delimiter` may be longer |
/// | `null`, `encoding` | text |
/// | `skip_header` | a number of lines |
/// | `mode` | `strict` or `hive` |
/// | `allow` | kinds of loss, with commas between |
/// | `dialect` | `hive` or `flat` |
/// | `timestamp_unit` | `us` or `ns` |
/// | `partition` | a [`PartitionFilter`]; may be set several times |
/// | `format` | `text`, `parquet`, `arrow` or `thrift` |
/// | a name with a dot | that Hive property, as raw text |
#[derive(Debug, Clone, Default)]
pub struct Settings {
    properties: BTreeMap<String, String>,
    mode: Mode,
    allowed: Vec<LossKind>,
    dialect: Dialect,
    in_nanoseconds: bool,
    filters: Vec<PartitionFilter>,
    format: Option<Format>,
}

const NAMES: &str = "delimiter, collection_delimiter, map_key_delimiter, escape, null, encoding, \
    skip_header, mode, allow, dialect, timestamp_unit, partition, format";

impl Settings {
    /// Sets one of Hive's properties. A key with no dot does not concern the text, and is passed
    /// over, unless it was meant as an option.
    pub fn set_property(&mut self, key: &str, value: &str) -> Result<()> {
        if NAMES.split(", ").any(|name| name == key.replace('-', "_")) {
            return Err(Error::Usage(format!(
                "{key} is an option, and not one of Hive's properties"
            )));
        }
        if key.contains('.') { self.set(key, value) } else { Ok(()) }
    }

    /// Sets one option.
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let refuse =
            |expected: &str| Error::Usage(format!("{name} must be {expected}, not {value:?}"));
        let is_second = |[first, second]: [&str; 2]| match value.to_ascii_lowercase() {
            value if value == first || value == second => Ok(value == second),
            _ => Err(refuse(&format!("{first} or {second}"))),
        };
        // Hive takes a number for the byte of that value.
        let byte = || {
            let byte =
                if let [byte] = value.as_bytes() { Some(*byte) } else { spelled_byte(value) };
            byte.map(|byte| (byte as i8).to_string())
                .ok_or_else(|| refuse(r"one byte, such as ',', '\t', '\001', '\xfe' or '^A'"))
        };
        let mut property =
            |key: &str, value: &str| _ = self.properties.insert(key.into(), value.into());
        match name {
            "delimiter" if byte().is_err() && !value.is_empty() && !value.starts_with('\\') => {
                property(SERDE_KEY, MULTI_DELIMIT_SERDE);
                property("field.delim", value);
            }
            "delimiter" => {
                property(SERDE_KEY, LAZY_SIMPLE_SERDE);
                property("field.delim", &byte()?);
            }
            "collection_delimiter" => property("collection.delim", &byte()?),
            "map_key_delimiter" => property("mapkey.delim", &byte()?),
            "escape" => property("escape.delim", &byte()?),
            "null" => {
                let spelled = spelled_byte(value)
                    .filter(u8::is_ascii)
                    .map(|byte| char::from(byte).to_string());
                property("serialization.null.format", spelled.as_deref().unwrap_or(value));
            }
            "encoding" => property("serialization.encoding", value),
            "skip_header" => property("skip.header.line.count", value),
            "mode" => {
                self.mode = if is_second(["strict", "hive"])? { Mode::Hive } else { Mode::Strict }
            }
            "dialect" => {
                self.dialect =
                    if is_second(["hive", "flat"])? { Dialect::Flat } else { Dialect::Hive }
            }
            "timestamp_unit" => self.in_nanoseconds = is_second(["us", "ns"])?,
            "allow" => {
                for kind in value.split(',') {
                    self.allowed.push(kind.trim().parse()?);
                }
            }
            "partition" => self.filters.push(value.parse()?),
            "format" => self.format = Some(value.parse()?),
            _ if name.contains('.') => property(name, value),
            _ => {
                return Err(Error::Usage(format!(
                    "there is no option {name:?}; there are {NAMES}, and Hive's properties"
                )));
            }
        }
        Ok(())
    }

    /// The unit of timestamps.
    pub fn unit(&self) -> TimeUnit {
        if self.in_nanoseconds { TimeUnit::Nanosecond } else { TimeUnit::Microsecond }
    }

    /// Lays the settings over a definition's properties, and gives the options that result.
    pub fn apply(&self, definition: &mut TableDefinition) -> Result<Options> {
        definition.properties.extend(self.properties.clone());
        Ok(Options::from_properties(&definition.properties)?
            .with_mode(self.mode)
            .with_dialect(self.dialect)
            .with_allowed(self.allowed.iter().copied()))
    }

    /// A builder of the table at `source`.
    pub fn builder(
        &self,
        source: Location,
        mut definition: TableDefinition,
    ) -> Result<TableBuilder> {
        let builder = TableBuilder::new(source)
            .with_options(self.apply(&mut definition)?)
            .with_definition(definition)
            .with_timestamp_unit(self.unit())
            .with_filters(self.filters.clone());
        Ok(self.format.into_iter().fold(builder, TableBuilder::with_format))
    }
}

/// The text of a file that holds a schema, in UTF-8 or as its byte order mark says.
pub fn read_text(path: &std::path::Path) -> io::Result<String> {
    const MOST_BYTES: usize = 64 << 20;
    let mut bytes = Vec::new();
    if File::open(path)?.take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes)? > MOST_BYTES {
        return Err(io::Error::other(format!(
            "a schema's file has {} MiB at most",
            MOST_BYTES >> 20
        )));
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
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
