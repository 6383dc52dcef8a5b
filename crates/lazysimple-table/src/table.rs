//! A table whose files have been listed.

use std::collections::HashSet;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, RecordBatch, RecordBatchOptions, new_empty_array};
use arrow_schema::{Fields, Schema, SchemaRef, TimeUnit};
use lazysimple::Options;
use lazysimple_schema::TableDefinition;

use crate::builder::TableBuilder;
use crate::error::Result;
use crate::listing::Listing;
use crate::partition::Conditions;
use crate::plugins::{Adapter, Plugins};
use crate::store::Location;

/// How a table's files are stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Hive text.
    Text,
    /// Parquet.
    Parquet,
    /// Arrow IPC, as a file or a stream.
    Arrow,
    /// Those of [`TableBuilder::with_records`], such as Thrift's.
    Records,
}

impl Format {
    /// The format that a file name's last ending stands for. A codec's stands for text.
    pub fn from_file_name(name: &str) -> Option<Self> {
        match &*name.rsplit_once('.')?.1.to_ascii_lowercase() {
            "parquet" | "parq" => Some(Self::Parquet),
            "arrow" | "arrows" | "feather" | "ipc" => Some(Self::Arrow),
            "txt" | "text" | "hive" => Some(Self::Text),
            _ => (lazysimple::Codec::from_file_name(name) != lazysimple::Codec::None)
                .then_some(Self::Text),
        }
    }

    /// What files of this format are converted to, for a destination that a user typed: what its
    /// ending says, or else Parquet from text and text from the others.
    pub fn opposite(self, dest: &str) -> Result<Self> {
        let lower = dest.to_ascii_lowercase();
        let inner = lower
            .strip_suffix(lazysimple::Codec::from_file_name(dest).extension())
            .unwrap_or(&lower);
        let foreign = [".csv", ".tsv", ".json", ".jsonl", ".orc", ".avro", ".thrift"];
        let refusal = if foreign.iter().any(|end| inner.ends_with(end)) {
            Some(
                "DEST's ending is not that of a format that `convert` writes; give `--to`, or see `cat --to`",
            )
        } else {
            let is_binary = Self::from_file_name(inner).is_some_and(|format| format != Self::Text);
            (is_binary && inner != lower)
                .then_some("a codec's ending is for text; leave it out, and give `--compression`")
        };
        refusal.map_or(Ok(()), |refusal| Err(crate::Error::Usage(refusal.to_owned())))?;
        let other = if self == Self::Text { Self::Parquet } else { Self::Text };
        Ok(Self::from_file_name(dest).unwrap_or(other))
    }
}

impl std::str::FromStr for Format {
    type Err = crate::Error;

    fn from_str(name: &str) -> Result<Self> {
        Ok(match name {
            "text" => Self::Text,
            "parquet" => Self::Parquet,
            "arrow" => Self::Arrow,
            "thrift" => Self::Records,
            _ => {
                let known = "text, parquet, arrow or thrift";
                return Err(crate::Error::Usage(format!("{name:?} is not a format: {known}")));
            }
        })
    }
}

/// A table, as a [`TableBuilder`] found it. Clones share it.
#[derive(Clone)]
pub struct Table(pub(crate) Arc<Listed>);

#[derive(Clone)]
pub(crate) struct Listed {
    /// With all that was inferred or discovered.
    pub builder: TableBuilder,
    pub root: Location,
    pub is_one_file: bool,
    pub is_glob: bool,
    pub format: Format,
    pub definition: TableDefinition,
    pub options: Options,
    pub unit: TimeUnit,
    /// The columns that come from the files.
    pub file_schema: SchemaRef,
    pub keys: Fields,
    pub listing: Listing,
    /// The last is for all partitions.
    pub layouts: Vec<Layout>,
    pub plugins: Plugins,
}

/// The columns that the files of some partitions hold.
#[derive(Clone)]
pub(crate) struct Layout {
    pub partitions: Conditions,
    pub stored: SchemaRef,
    pub adapter: Option<Arc<dyn Adapter>>,
}

impl Table {
    /// The columns, and then the partition keys.
    pub fn schema(&self) -> SchemaRef {
        Arc::new(Schema::new(
            self.0.file_schema.fields().iter().chain(&self.0.keys).cloned().collect::<Fields>(),
        ))
    }

    /// The partition keys.
    pub fn partition_keys(&self) -> &Fields {
        &self.0.keys
    }

    /// A row of the keys' values for each partition.
    pub fn partitions(&self) -> Result<RecordBatch> {
        let Listed { keys, listing, .. } = &*self.0;
        let column = |(index, key): (usize, &arrow_schema::FieldRef)| {
            let empty = new_empty_array(key.data_type());
            let values = listing.partitions.iter().map(|(_, values)| &*values[index]);
            arrow_select::concat::concat(&values.chain([&*empty]).collect::<Vec<_>>())
        };
        Ok(RecordBatch::try_new_with_options(
            Arc::new(Schema::new(keys.clone())),
            keys.iter().enumerate().map(column).collect::<Result<_, _>>()?,
            &RecordBatchOptions::new().with_row_count(Some(listing.partitions.len())),
        )?)
    }

    /// The table with only the files of those [`Self::partitions`] for which `wanted` is true.
    pub fn with_partitions(&self, wanted: &BooleanArray) -> Self {
        let (mut table, wanted) = (Listed::clone(&self.0), wanted.iter().collect::<Vec<_>>());
        table.listing.files.retain(|(_, partition)| wanted.get(*partition) == Some(&Some(true)));
        Self(Arc::new(table))
    }

    /// A builder that lists the table's files afresh, and gives it the same schema.
    pub fn builder(&self) -> TableBuilder {
        self.0.builder.clone()
    }

    /// The file or directory that the paths of its [`Part`](crate::Part)s start from.
    pub fn root(&self) -> &Location {
        &self.0.root
    }

    /// What the values of its partitions lost. [`Self::read`] includes this, and
    /// [`Self::read_splits`] does not.
    pub fn listing_losses(&self) -> &lazysimple::Losses {
        &self.0.listing.losses
    }

    /// Refuses a destination that holds the table's files, or where it would be read as one.
    pub fn check_apart(&self, dest: &Location) -> Result<()> {
        let Listed { root, listing, is_glob, .. } = &*self.0;
        // Links can lead anywhere, so each file and each directory is looked at. Of a glob's
        // directories, only the files that match are the source.
        let paths = || listing.files.iter().map(|(file, _)| &*file.path);
        let folders: HashSet<_> = paths()
            .filter_map(|path| Some(path.rsplit_once('/')?.0))
            .chain([""])
            .filter(|_| !is_glob)
            .collect();
        let holds_source =
            dest.exists()? && paths().chain([""]).any(|path| dest.contains(&root.join(path)));
        if holds_source || folders.iter().any(|folder| root.join(folder).contains(dest)) {
            return Err(crate::Error::Usage(format!(
                "{dest} overlaps the source, which is never written to"
            )));
        }
        Ok(())
    }

    /// The index of the layout of a partition's files.
    pub(crate) fn layout_of(&self, partition: &[ArrayRef]) -> usize {
        let fits = |layout: &Layout| layout.partitions.accepts_all(partition);
        self.0.layouts.iter().position(fits).expect("the last layout fits all")
    }

    /// The definition, with what was inferred or discovered, and the properties in force.
    pub fn definition(&self) -> &TableDefinition {
        &self.0.definition
    }

    /// The text's format and the policy on losses.
    pub fn options(&self) -> &Options {
        &self.0.options
    }

    /// How its files are stored.
    pub fn format(&self) -> Format {
        self.0.format
    }

    /// Whether the source was one file, and not a directory or a glob.
    pub fn is_one_file(&self) -> bool {
        self.0.is_one_file
    }

    /// How many bytes of text it has, if all of its files are plain text of known size.
    pub fn text_size(&self) -> Option<u64> {
        let size = |part: crate::Part| {
            part.size
                .filter(|_| part.codec == lazysimple::Codec::None && self.0.format == Format::Text)
        };
        self.parts().map(|(part, _)| size(part)).sum()
    }
}
