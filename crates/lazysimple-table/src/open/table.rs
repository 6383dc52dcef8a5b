//! A table whose files have been listed.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, RecordBatch, RecordBatchOptions};
use arrow_schema::{Fields, Schema, SchemaRef, TimeUnit};
use lazysimple::{Codec, Losses, Options};
use lazysimple_schema::TableDefinition;
use lazysimple_store::Location;

use super::builder::TableBuilder;
use crate::error::{Error, Result};
use crate::format::{Format, Interrupt, RecordFormat, Storage, TableFile};
use crate::partition::{ListedPartition, Listing, Partition, Scope, SourceKind, name};

/// A table, as a [`TableBuilder`] found it. Clones share it.
#[derive(Clone)]
pub struct Table {
    pub(super) description: Arc<Description>,
    pub(super) listing: Arc<Listing>,
}

/// All of a table but its files.
pub(super) struct Description {
    /// With all that was inferred or discovered.
    pub builder: TableBuilder,
    pub root: Location,
    pub kind: SourceKind,
    pub format: Format,
    pub options: Options,
    /// The columns that come from the files.
    pub file_schema: SchemaRef,
    pub keys: Fields,
    /// Those that partitions refer to.
    pub storages: Vec<Storage>,
    /// Whether it has a manifest of ours, and so may have had columns added.
    pub is_own_output: bool,
}

impl Table {
    /// The columns, and then the partition keys.
    pub fn schema(&self) -> SchemaRef {
        let fields = self.file_schema().fields().iter().chain(self.partition_keys());
        Arc::new(Schema::new(fields.cloned().collect::<Fields>()))
    }

    /// The partition keys.
    pub fn partition_keys(&self) -> &Fields {
        &self.description.keys
    }

    /// A row of the keys' values for each partition.
    pub fn partitions(&self) -> Result<RecordBatch> {
        let schema = Arc::new(Schema::new(self.partition_keys().clone()));
        let options = RecordBatchOptions::new().with_row_count(Some(self.listed().len()));
        Ok(RecordBatch::try_new_with_options(schema, self.listing.values.clone(), &options)?)
    }

    /// The table with only the files of those [`Self::partitions`] for which `wanted` is true.
    pub fn with_partitions(&self, wanted: &BooleanArray) -> Self {
        let mut listing = Listing::clone(&self.listing);
        let mut wanted = wanted.iter();
        for partition in &mut listing.partitions {
            if wanted.next() != Some(Some(true)) {
                partition.files.clear();
            }
        }
        listing.scope = Scope::Listed { exclusions: self.description.builder.exclusions.clone() };
        Self { description: self.description.clone(), listing: Arc::new(listing) }
    }

    /// A builder that lists the table's files afresh, and gives it the same schema.
    pub fn builder(&self) -> TableBuilder {
        self.description.builder.clone()
    }

    /// The file or directory that its partitions' locations start from.
    pub fn root(&self) -> &Location {
        &self.description.root
    }

    /// What the values of its partitions lost. [`Self::read`] includes this, and
    /// [`Self::read_splits`] does not.
    pub fn listing_losses(&self) -> &Losses {
        &self.listing.losses
    }

    /// What its user should be told about it, a sentence each.
    pub fn notices(&self) -> &[String] {
        &self.listing.notices
    }

    /// The definition, with what was inferred or discovered, and the properties in force.
    pub fn definition(&self) -> &TableDefinition {
        &self.description.builder.definition
    }

    /// The text's format and the policy on losses.
    pub fn options(&self) -> &Options {
        &self.description.options
    }

    /// How its files are stored, but for partitions that have a format of their own.
    pub fn format(&self) -> Format {
        self.description.format
    }

    /// Whether the source was one file, and not a directory or a glob.
    pub fn is_one_file(&self) -> bool {
        self.description.kind == SourceKind::File
    }

    /// Whether it has filters on its partitions, and they leave no data.
    pub fn is_filtered_out(&self) -> bool {
        let mut files = self.listed_files();
        !self.description.builder.filters.is_empty() && files.all(|file| file.is_empty())
    }

    /// How many bytes of text it has, if all of its files are plain text of known size.
    pub fn text_size(&self) -> Option<u64> {
        let mut bytes = 0;
        for ListedPartition { partition, files } in self.listed() {
            for file in files {
                if file.codec != Codec::None || self.storage(partition).format != Format::Text {
                    return None;
                }
                bytes += file.size?;
            }
        }
        Some(bytes)
    }

    /// Refuses a destination that holds the table's files, or where it would be read as one.
    pub fn check_apart(&self, dest: &Location) -> Result<()> {
        let overlap =
            || Error::usage(format!("{dest} overlaps the source, which is never written to"));
        let dest_exists = dest.exists()?;
        let overlaps = |place: &Location| {
            // Of a glob's directories, only the files that match are the source.
            (dest_exists && dest.contains(place)) || (!self.is_glob() && place.contains(dest))
        };
        if overlaps(self.root()) || self.listing.places_outside.iter().any(overlaps) {
            return Err(overlap());
        }
        // A glob's root may hold other things, so each of its files is looked at. So they are for
        // a file that is open already, whose path is not known.
        if dest_exists && (self.is_glob() || !dest.is_named()) {
            for ListedPartition { partition, files } in self.listed() {
                let directory = partition.location.resolve(self.root())?;
                if files.iter().any(|file| dest.contains(&directory.join(&file.path))) {
                    return Err(overlap());
                }
            }
        }
        Ok(())
    }

    /// The files that its schema came from.
    pub(crate) fn schema_files(&self) -> &[Location] {
        &self.description.builder.schema_files
    }

    pub(crate) fn is_glob(&self) -> bool {
        matches!(self.description.kind, SourceKind::Glob(_))
    }

    /// Whether some partition has a location of its own.
    pub(crate) fn has_own_locations(&self) -> bool {
        self.description.builder.partitions.iter().any(|partition| partition.location.is_some())
    }

    pub(crate) fn listed(&self) -> &[ListedPartition] {
        &self.listing.partitions
    }

    /// Whose terms its notices and hints are in.
    pub(crate) fn front_end(&self) -> lazysimple::FrontEnd {
        self.description.builder.front_end
    }

    pub(crate) fn listed_files(&self) -> impl Iterator<Item = &TableFile> {
        self.listed().iter().flat_map(|listed| &listed.files)
    }

    pub(crate) fn scope(&self) -> &Scope {
        &self.listing.scope
    }

    pub(crate) fn file_schema(&self) -> &SchemaRef {
        &self.description.file_schema
    }

    /// The last columns, if they are the definition's partition keys and the files hold them.
    pub(crate) fn keys_in_files(&self) -> &[String] {
        &self.description.builder.keys_in_files
    }

    pub(crate) fn unit(&self) -> TimeUnit {
        self.description.builder.unit
    }

    pub(crate) fn is_own_output(&self) -> bool {
        self.description.is_own_output
    }

    pub(crate) fn storages(&self) -> &[Storage] {
        &self.description.storages
    }

    pub(crate) fn storage(&self, partition: &Partition) -> &Storage {
        &self.storages()[partition.storage]
    }

    pub(crate) fn interrupt(&self) -> &Interrupt {
        &self.description.builder.interrupt
    }

    pub(crate) fn records(&self) -> Result<&dyn RecordFormat> {
        self.description.builder.records()
    }

    /// What tells its adapters and its format of records from any others.
    pub(crate) fn schema_history(&self) -> Vec<String> {
        let builder = &self.description.builder;
        let adapters = builder.adapters.iter().map(|chosen| {
            let filters = chosen.partitions.iter().map(|filter| format!("@{filter}"));
            chosen.adapter.identity() + &filters.collect::<String>()
        });
        adapters.chain(builder.records.as_ref().map(|records| records.identity())).collect()
    }

    /// Refuses a partition that came from elsewhere and cannot be one of this table's.
    pub(crate) fn check_is_own(&self, partition: &Partition) -> Result<()> {
        let has_each_key = partition.values.len() == self.partition_keys().len();
        if !has_each_key || partition.storage >= self.storages().len() {
            return Err(Error::usage("the split is not one of this table's"));
        }
        Ok(())
    }

    /// The value of each key, as an array of one. What they lose was counted in the listing.
    pub(crate) fn values_of(&self, partition: &Partition) -> Result<Vec<ArrayRef>> {
        let mut values = Vec::new();
        for (key, text) in self.partition_keys().iter().zip(&partition.values) {
            values.push(name::value(key, text, self.options(), &mut Losses::default())?);
        }
        Ok(values)
    }
}
