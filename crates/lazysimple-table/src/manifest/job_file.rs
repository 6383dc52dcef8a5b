//! `job.json`, and the settings that partitions were written with.

use std::collections::BTreeMap;

use arrow_schema::{Fields, TimeUnit};
use lazysimple::{Dialect, Options};
use lazysimple_store::Location;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{JOB, VERSION};
use crate::error::{Error, Result};
use crate::format::Format;

/// What a directory's `job.json` says.
pub(crate) enum JobFile {
    /// Release 0.1.0 wrote the directory.
    Version1(Version1),
    Current(Shape),
}

/// Release 0.1.0 had no records of partitions. Under the same settings and inputs, each split had a
/// fixed file name.
#[derive(Clone, Deserialize)]
pub(crate) struct Version1 {
    pub settings: Value,
    /// A digest of every input's path, size and version.
    pub inputs: String,
    /// How much text went into a file. 0 while earlier output was being removed.
    pub split_bytes: u64,
}

/// What all partitions of a table must agree on, for one definition to read them.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Shape {
    pub format: String,
    pub columns: Vec<TypedName>,
    pub partition_keys: Vec<TypedName>,
    pub timestamp_unit: String,
    /// Of text: its dialect and Hive's properties.
    pub text: Option<TextFormat>,
    /// Of Parquet whose types have other forms than the default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub forms: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct TypedName {
    pub name: String,
    /// As Hive spells it. `None` for an Arrow type that Hive lacks.
    #[serde(rename = "type")]
    pub hive_type: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct TextFormat {
    pub dialect: String,
    pub properties: BTreeMap<String, String>,
}

/// Everything but the source files that a partition's output depends on.
#[derive(Serialize)]
pub(crate) struct Settings {
    #[serde(flatten)]
    pub shape: Shape,
    pub source_format: &'static str,
    pub source_text: Option<TextFormat>,
    /// The identities of the adapters and of the format of records.
    pub schema_history: Vec<String>,
    pub mode: &'static str,
    pub allowed_losses: Vec<&'static str>,
    pub compression: &'static str,
    pub file_size: u64,
}

impl JobFile {
    /// That of the table in `directory`, if it has one.
    pub fn read(directory: &Location) -> Result<Option<Self>> {
        let file = directory.join(JOB);
        let Some(bytes) = file.read()? else { return Ok(None) };
        // Release 0.1.0 did not flush the file, so a power cut could leave it empty.
        let json: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        Ok(match json["version"].as_u64() {
            Some(1) => serde_json::from_value(json).ok().map(Self::Version1),
            Some(version) if version > u64::from(VERSION) => {
                return Err(Error::layout(format!(
                    "{file} has version {version}, so a later release of lazysimple wrote it; upgrade"
                )));
            }
            _ => serde_json::from_value(json).ok().map(Self::Current),
        })
    }
}

impl Shape {
    pub fn new(
        format: Format,
        columns: &Fields,
        keys: &Fields,
        unit: TimeUnit,
        options: &Options,
    ) -> Self {
        let unit = match unit {
            TimeUnit::Second => "s",
            TimeUnit::Millisecond => "ms",
            TimeUnit::Microsecond => "us",
            TimeUnit::Nanosecond => "ns",
        };
        Self {
            format: format.name().to_owned(),
            columns: typed_names(columns),
            partition_keys: typed_names(keys),
            timestamp_unit: unit.to_owned(),
            text: TextFormat::of(format, options),
            forms: None,
        }
    }

    /// The bytes of `job.json`.
    pub fn to_job_file(&self) -> Vec<u8> {
        let mut json = json!(self);
        json["version"] = VERSION.into();
        format!("{json:#}\n").into_bytes()
    }

    /// What keeps this shape from describing files of the `earlier` one, if anything. Columns that
    /// were added at the end do not.
    pub fn conflict_with(&self, earlier: &Self) -> Option<&'static str> {
        if self.format != earlier.format {
            Some("another format")
        } else if !self.columns.starts_with(&earlier.columns) {
            Some("other columns")
        } else if self.partition_keys != earlier.partition_keys {
            Some("other partition keys")
        } else if self.forms != earlier.forms {
            Some("other forms of Parquet")
        } else if self.text != earlier.text {
            Some("other delimiters or properties")
        } else if self.text.is_none() && self.timestamp_unit != earlier.timestamp_unit {
            Some("another unit of timestamps")
        } else {
            None
        }
    }
}

impl Settings {
    /// The name of the first setting that the file of `earlier` ones has otherwise.
    pub fn difference(&self, earlier: &[u8]) -> Option<String> {
        let earlier: Value = serde_json::from_slice(earlier).ok()?;
        let own = json!(self);
        let differing = own.as_object()?.iter().filter(|(name, value)| earlier[name] != **value);
        // Other settings follow from the format.
        let (name, _) = differing.min_by_key(|(name, _)| *name != "format")?;
        Some(name.replace('_', " "))
    }
}

impl TextFormat {
    /// `None` unless the format is text.
    pub fn of(format: Format, options: &Options) -> Option<Self> {
        let dialect = match options.dialect() {
            Dialect::Hive => "hive",
            Dialect::Flat => "flat",
        };
        let text = || Self { dialect: dialect.to_owned(), properties: options.properties() };
        (format == Format::Text).then(text)
    }
}

fn typed_names(fields: &Fields) -> Vec<TypedName> {
    let typed = fields.iter().map(|field| TypedName {
        name: field.name().clone(),
        hive_type: lazysimple_schema::from_arrow(field).map(|found| found.to_string()),
    });
    typed.collect()
}
