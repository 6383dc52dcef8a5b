//! Partitions: their values, the names of their directories, filters on them, and finding them.

mod filter;
mod listing;
pub(crate) mod name;
mod scope;
mod source;

use std::collections::BTreeMap;

pub(crate) use filter::Conditions;
pub use filter::PartitionFilter;
use lazysimple_store::Location;
pub(crate) use listing::{ListedPartition, Listing, Sorter, discover_keys};
pub(crate) use scope::{Coverage, Scope};
use serde::{Deserialize, Serialize};
pub(crate) use source::{Exclusions, Found, Marks, Source, SourceKind};

use crate::error::Result;
use crate::format::Format;

/// The rows of a table that share the values of its partition keys, and where they are. A table
/// with no keys has one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Partition {
    /// The text of each key's value, without escapes.
    pub values: Vec<String>,
    /// Where its files are.
    pub location: PartitionLocation,
    /// Which of the table's storages it has: its format, properties and columns.
    pub(crate) storage: usize,
}

/// Where a partition's files are.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum PartitionLocation {
    /// At this path from the table's root.
    Below(String),
    /// At this path or URL.
    Elsewhere(String),
}

impl PartitionLocation {
    /// That of a partition's `LOCATION`. One under the table's follows the table when it is copied.
    pub(crate) fn of(location: &str, table: Option<&str>) -> Self {
        let below_table = table.and_then(|table| {
            let rest = location.strip_prefix(table.trim_end_matches('/'))?;
            if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
        });
        let is_relative = !location.starts_with('/') && !location.contains(":/");
        match below_table.or(is_relative.then_some(location)) {
            Some(path) => Self::Below(path.trim_matches('/').to_owned()),
            None => Self::Elsewhere(location.to_owned()),
        }
    }

    pub(crate) fn resolve(&self, root: &Location) -> Result<Location> {
        match self {
            Self::Below(path) => Ok(root.join(path)),
            Self::Elsewhere(url) => Ok(root.parse_beside(url)?),
        }
    }
}

/// A partition that is not, or not only, what its directory would say.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct DeclaredPartition {
    /// The text of each key's value.
    pub values: Vec<String>,
    /// Where its files are, if they are not in its `key=value` directory.
    pub location: Option<PartitionLocation>,
    /// Their format, if it is not the table's.
    pub format: Option<Format>,
    /// Hive's properties that it has in place of the table's, such as an older `field.delim`.
    pub properties: BTreeMap<String, String>,
}
