//! What a conversion notes in its output directory, so that running it again finishes it.

use lazysimple::Losses;
use serde::{Deserialize, Serialize};

use super::Conversion;
use crate::error::Result;
use crate::marks::FOLDER;
use crate::store::Location;

pub(super) const RECORD: &str = "_lazysimple/job.json";

#[derive(Serialize, Deserialize, PartialEq)]
pub(super) struct Record {
    /// Of this record, and of how a table is cut into files.
    pub version: u32,
    /// Everything but the inputs that the output depends on.
    pub settings: serde_json::Value,
    /// A digest of every input's path, size and version.
    pub inputs: String,
    /// How much text goes into a file. 0 while earlier output is being removed.
    pub split_bytes: u64,
}

impl Record {
    pub fn new(conversion: &Conversion) -> Self {
        let table = &*conversion.table.0;
        let (mode, allowed) = table.options.policy();
        let settings = serde_json::json!({
            "source": table.root.canonical(),
            "columns": conversion.table.schema().fields().iter().map(|field| format!("{} {} {:?}", field.name(), field.data_type(), lazysimple_schema::declared_type(field))).collect::<Vec<_>>(),
            "properties": table.definition.properties,
            "schema's history": Some(table.plugins.identity()).filter(|identity| !identity.is_empty()),
            "dialect": format!("{:?}", table.options.dialect()),
            "mode": format!("{mode:?}"),
            "allowed losses": allowed.iter().map(|kind| kind.name()).collect::<Vec<_>>(),
            "format": format!("{:?}", conversion.format),
            "compression": format!("{:?}", conversion.compression),
            "file size": conversion.file_bytes,
            "rejects": conversion.rejects.as_ref().map(Location::canonical),
        });
        let files: Vec<_> = table
            .listing
            .files
            .iter()
            .map(|(file, _)| (&file.path, file.size, &file.version))
            .collect();
        let listing = serde_json::to_vec(&files).expect("strings and numbers serialise");
        Self {
            version: 1,
            settings,
            inputs: format!("{:032x}", twox_hash::XxHash3_128::oneshot(&listing)),
            split_bytes: 0,
        }
    }

    /// `None` if there is none, or none that this version can read.
    pub fn read(dest: &Location) -> Result<Option<Self>> {
        Ok(dest.join(RECORD).read()?.and_then(|bytes| serde_json::from_slice(&bytes).ok()))
    }

    pub fn write(&self, dest: &Location) -> Result<()> {
        dest.join(FOLDER).create_directory()?;
        dest.join(RECORD).write_bytes(&serde_json::to_vec_pretty(self).expect("JSON serialises"))
    }

    /// What is not as it was for the `earlier` run, in words.
    pub fn difference(&self, earlier: &Self) -> Option<String> {
        let mut settings = self.settings.as_object().into_iter().flatten();
        if let Some((name, _)) = settings.find(|(name, value)| earlier.settings[name] != **value) {
            Some(format!("another setting for its {name}"))
        } else if self.inputs != earlier.inputs {
            Some("input files that have since changed".to_owned())
        } else {
            (self.version != earlier.version || earlier.split_bytes == 0)
                .then(|| "another plan".to_owned())
        }
    }
}

/// What one file lost.
#[derive(Serialize, Deserialize, Default)]
pub(super) struct Counts(#[serde(with = "crate::summary::counts")] pub Losses);
