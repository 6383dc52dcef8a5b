//! The record of one partition: what it was made from, and what was made.

use std::collections::BTreeMap;

use lazysimple::Losses;
use lazysimple_parquet::ColumnBounds;
use serde::{Deserialize, Serialize};

use super::{Digest, RECORDS, VERSION};

#[derive(Serialize, Deserialize)]
pub(crate) struct PartitionRecord {
    pub version: u32,
    /// Its path from the table's directory.
    pub directory: String,
    /// Names a file of [`Settings`](super::Settings). `None` if they are not known.
    pub settings: Option<Digest>,
    pub sources: Vec<SourceRecord>,
    pub files: Vec<FileRecord>,
    #[serde(with = "loss_counts")]
    pub losses: Losses,
    /// Whether the lines that lost something were kept.
    pub keeps_rejects: bool,
}

/// A file that a partition was made from.
#[derive(Serialize, Deserialize, PartialEq)]
pub(crate) struct SourceRecord {
    /// From its partition's location.
    pub path: String,
    pub size: Option<u64>,
    pub version: String,
    /// Those that its partition has in place of the table's.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub properties: BTreeMap<String, String>,
}

/// A file that was written. Of one that release 0.1.0 wrote, less is known.
#[derive(Serialize, Deserialize)]
pub(crate) struct FileRecord {
    pub name: String,
    pub size: u64,
    pub checksum: Option<Digest>,
    pub rows: Option<u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub bounds: Vec<BoundsRecord>,
}

/// The range of a column of a Parquet file. The bounds are its plain encoding, in hexadecimal.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct BoundsRecord {
    pub column: String,
    pub nulls: u64,
    pub least: Option<String>,
    pub greatest: Option<String>,
}

impl From<ColumnBounds> for BoundsRecord {
    fn from(ColumnBounds { column, nulls, least, greatest, .. }: ColumnBounds) -> Self {
        let hex = |bytes: Vec<u8>| bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        Self { column, nulls, least: least.map(hex), greatest: greatest.map(hex) }
    }
}

impl PartitionRecord {
    /// The record of files whose sources and settings are not known.
    pub fn new(directory: &str, files: Vec<FileRecord>) -> Self {
        Self {
            version: VERSION,
            directory: directory.to_owned(),
            settings: None,
            sources: Vec::new(),
            files,
            losses: Losses::default(),
            keeps_rejects: false,
        }
    }

    pub fn name(&self) -> RecordName {
        RecordName {
            directory: RecordName::digest_of_directory(&self.directory),
            inputs: RecordName::digest_of_inputs(self.settings, &self.sources),
            outputs: RecordName::digest_of_outputs(
                self.files.iter().map(|it| (&*it.name, it.size)),
            ),
            has_losses: !self.losses.is_empty(),
        }
    }
}

/// The name of a record's file.
///
/// It has digests of what the record says. So listing both sides shows which partitions are
/// unchanged, and their records need not be read.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct RecordName {
    pub directory: Digest,
    pub inputs: Digest,
    pub outputs: Digest,
    pub has_losses: bool,
}

impl RecordName {
    pub fn digest_of_directory(directory: &str) -> Digest {
        Digest::of(directory.as_bytes())
    }

    pub fn digest_of_inputs(settings: Option<Digest>, sources: &[SourceRecord]) -> Digest {
        Digest::of_json(&(settings, sources))
    }

    /// Of each file's name and size, in any order.
    pub fn digest_of_outputs<'a>(files: impl Iterator<Item = (&'a str, u64)>) -> Digest {
        let mut files: Vec<_> = files.collect();
        files.sort_unstable();
        Digest::of_json(&files)
    }

    pub fn parse(name: &str) -> Option<Self> {
        let mut parts = name.strip_suffix(".json")?.split('-');
        let mut digest = || parts.next()?.parse().ok();
        Some(Self {
            directory: digest()?,
            inputs: digest()?,
            outputs: digest()?,
            has_losses: parts.next() == Some("losses"),
        })
    }

    /// From the table's directory.
    pub fn path(&self) -> String {
        let Self { directory, inputs, outputs, has_losses } = self;
        let mark = if *has_losses { "-losses" } else { "" };
        format!("{RECORDS}/{directory}-{inputs}-{outputs}{mark}.json")
    }
}

/// Losses as a list of their columns, kinds and counts.
pub(crate) mod loss_counts {
    use lazysimple::Losses;
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    #[derive(Serialize, Deserialize)]
    struct Count {
        /// `None` for whole rows.
        column: Option<String>,
        kind: String,
        count: u64,
    }

    pub fn serialize<S: Serializer>(losses: &Losses, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(losses.iter().map(|(column, kind, loss)| Count {
            column: (!column.is_empty()).then(|| column.to_owned()),
            kind: kind.name().to_owned(),
            count: loss.count,
        }))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Losses, D::Error> {
        let mut losses = Losses::default();
        for Count { column, kind, count } in Vec::deserialize(deserializer)? {
            let kind = kind.parse().map_err(D::Error::custom)?;
            losses.add_count(&column.unwrap_or_default(), kind, count);
        }
        Ok(losses)
    }
}
