//! Opens a table: lists its files, sorts them into partitions, and gives each its storage.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_schema::{Fields, Schema, SchemaRef};
use foldhash::{HashMap, HashSet};
use lazysimple::{Mode, Options};
use lazysimple_store::Location;

use super::builder::{TableBuilder, hive_columns};
use super::columns::FileIn;
use super::own_output::{MARKS, OwnOutput};
use super::table::{Description, Table};
use crate::error::{Error, Result};
use crate::format::fit::namesake;
use crate::format::sniff::{format_of, spool};
use crate::format::{Format, RecordFormat, Storage, TableFile};
use crate::partition::{
    Conditions, DeclaredPartition, Found, ListedPartition, Listing, Partition, PartitionLocation,
    Sorter, Source, SourceKind, discover_keys, name,
};

/// The files of a partition that has a location of its own.
struct Located {
    partition: Partition,
    source: Source,
    found: Found,
}

/// A format and properties that some partitions have.
#[derive(PartialEq)]
struct Variant<'a> {
    format: Option<Format>,
    properties: &'a BTreeMap<String, String>,
}

/// What opening has settled, besides the listing.
struct Settled {
    source: Source,
    format: Format,
    options: Options,
    /// The schema that Parquet or Arrow files give themselves.
    columnar: Option<SchemaRef>,
    is_own_output: bool,
}

impl TableBuilder {
    /// The table with no files, which costs no I/O. It has its schema, and reads the splits that
    /// were listed elsewhere if its source is their [`Table::root`].
    pub fn open_unlisted(mut self) -> Result<Table> {
        let options = self.options()?;
        let keys = self.declared_keys().unwrap_or_default();
        let listing = Listing::new(&self.source, Vec::new(), &self.retyped(&keys), &options)?;
        self.keys = Some(keys);
        let source = Source::assumed(self.source.clone());
        let format = self.format.unwrap_or(Format::Text);
        self.finish(
            Settled { source, format, options, columnar: None, is_own_output: false },
            listing,
        )
    }

    /// Lists the files.
    pub fn open(mut self) -> Result<Table> {
        let mut options = self.options()?;
        let declared_keys = self.declared_keys();
        let conditions = match &declared_keys {
            Some(keys) => Some(self.conditions(keys, &options)?),
            None => None,
        };
        let located = self.list_located(conditions.as_ref(), &options)?;
        let (mut source, mut found) = self.list_root(conditions.as_ref(), &located, &options)?;
        let own = OwnOutput::of(&source, &found)?;

        let format = self.choose_format(files_with_rows(&source, &found, &located).next())?;
        let is_pipe = source.kind == SourceKind::File && found.files[0].size.is_none();
        if is_pipe && (!self.has_columns() || format.is_columnar()) {
            let text = (format == Format::Text).then_some(&options);
            source = Source::find(spool(&source.root, &found.files[0], text)?)?;
            found = source.list(None, &self.exclusions, &MARKS)?;
        }

        let files = || files_with_rows(&source, &found, &located);
        let mut own_columns = None;
        let mut notices: Vec<_> = self.notices_of_slips().collect();
        match format {
            Format::Parquet | Format::Arrow => {
                own_columns = Some(self.own_columns(files(), format, &own)?);
            }
            Format::Records => _ = self.records()?,
            Format::Text if self.has_columns() => {}
            Format::Text => {
                let inferred = self.infer_columns(&files().collect::<Vec<_>>(), options.clone())?;
                notices.extend(self.notice_of_header(&options, &inferred));
                options = inferred;
            }
        }

        let keys = match (declared_keys, &own_columns) {
            (Some(keys), Some(columns))
                if !keys.is_empty()
                    && keys.iter().all(|key| namesake(columns.schema.fields(), key).is_some())
                    && self.lacks_directories(&source, &found, &keys, &options)? =>
            {
                self.move_keys_into_files(&keys);
                Fields::empty()
            }
            (Some(keys), _) => keys,
            (None, columns) => {
                let mut keys = discover_keys(&found.files);
                own.type_keys(&mut keys, self.unit)?;
                match (columns, format) {
                    (Some(columns), _) => self.adopt_columnar_keys(keys, columns),
                    (None, Format::Text) => self.adopt_text_keys(keys, files().next(), &options),
                    (None, _) => self.adopt_text_keys(keys, None, &options),
                }
            }
        };
        let columnar = own_columns.map(|columns| self.declare(&columns, &keys)).transpose()?;

        let columns = columnar.clone().unwrap_or_else(|| self.declared_columns());
        let conditions = self.conditions(&keys, &options)?;
        let mut listing =
            self.sort(&source, found, located, &conditions, columns.fields(), &options)?;
        listing.notices.extend(notices.into_iter().chain(own.notice));
        self.keys = Some(keys);
        let is_own_output = own.shape.is_some();
        self.finish(Settled { source, format, options, columnar, is_own_output }, listing)
    }

    /// The format that was given, or else that of the first file with rows.
    fn choose_format(&self, first: Option<FileIn>) -> Result<Format> {
        match (self.format, first) {
            (Some(format), _) => Ok(format),
            (None, Some(FileIn { directory, entry })) if entry.size.is_some() => {
                format_of(&directory.join(&entry.path), &entry)
            }
            (None, _) => Ok(Format::Text),
        }
    }

    pub(super) fn records(&self) -> Result<&dyn RecordFormat> {
        let cause = "Thrift records need their IDL as the schema, as in FILE.thrift#Struct";
        self.records.as_deref().ok_or_else(|| Error::usage(cause))
    }

    fn conditions(&self, keys: &Fields, options: &Options) -> Result<Conditions> {
        Conditions::new(&self.filters, &self.retyped(keys), options)
    }

    /// Whether the files are in no directories for these keys.
    fn lacks_directories(
        &self,
        source: &Source,
        found: &Found,
        keys: &Fields,
        options: &Options,
    ) -> Result<bool> {
        let conditions = self.conditions(keys, options)?;
        let sorter = Sorter::new(source, &conditions, keys, options);
        Ok(!found.files.is_empty() && !found.files.iter().any(|file| sorter.has_values(file)))
    }

    fn list(
        &self,
        source: &Source,
        conditions: Option<&Conditions>,
        options: &Options,
    ) -> Result<Found> {
        let found = source.list(conditions, &self.exclusions, &MARKS)?;
        for file in &found.files {
            source.check_is_not_transactional(file)?;
            // Hive reads such files.
            if options.policy().0 == Mode::Strict {
                source.check_uploaded(file)?;
            }
        }
        Ok(found)
    }

    /// The files below the source that belong to none of the `located` partitions.
    fn list_root(
        &self,
        conditions: Option<&Conditions>,
        located: &[Located],
        options: &Options,
    ) -> Result<(Source, Found)> {
        if !located.is_empty() && !self.source.exists()? {
            return Ok((Source::assumed(self.source.clone()), Found::default()));
        }
        let source = Source::find(self.source.clone())?;
        let mut found = self.list(&source, conditions, options)?;
        if found.files.is_empty()
            && let Some(name) = &found.hidden_level
        {
            return Err(Error::layout(format!(
                "{} has no files but in {name}, which is hidden and is no partition key of the table",
                source.root
            )));
        }
        let taken: HashSet<_> = (self.partitions.iter())
            .filter_map(|partition| match &partition.location {
                Some(PartitionLocation::Below(path)) => Some(&**path),
                _ => None,
            })
            .collect();
        if !taken.is_empty() {
            found.files.retain(|file| {
                let mut ends = file.path.match_indices('/').map(|(end, _)| end).chain([0]);
                !ends.any(|end| taken.contains(&file.path[..end]))
            });
        }
        Ok((source, found))
    }

    /// The files of each partition that has a location of its own and is not ruled out.
    fn list_located(
        &self,
        conditions: Option<&Conditions>,
        options: &Options,
    ) -> Result<Vec<Located>> {
        let mut all = Vec::new();
        for DeclaredPartition { values, location, .. } in &self.partitions {
            let conditions = match conditions {
                Some(conditions) if conditions.keys().len() == values.len() => conditions,
                _ => return Err(Error::usage("a partition needs a value for each partition key")),
            };
            let Some(location) = location.clone() else { continue };
            if conditions.rules_out(values) {
                continue;
            }
            let source = Source::find(location.resolve(&self.source)?)?;
            let found = self.list(&source, Some(&Conditions::default()), options)?;
            let partition = Partition { values: values.clone(), location, storage: 0 };
            all.push(Located { partition, source, found });
        }
        Ok(all)
    }

    /// The partitions below the source, and then those that have locations of their own.
    fn sort(
        &self,
        source: &Source,
        found: Found,
        located: Vec<Located>,
        conditions: &Conditions,
        columns: &Fields,
        options: &Options,
    ) -> Result<Listing> {
        let keys = conditions.keys();
        let mut sorter = Sorter::new(source, conditions, columns, options);
        let mut places_outside = source.linked_places(&found);
        let mut partitions = sorter.sort(found.files)?;
        let mut notices = Vec::new();
        if !located.is_empty() {
            let moved: HashSet<_> =
                located.iter().map(|it| name::plain_texts(keys, &it.partition.values)).collect();
            let is_moved = |it: &mut ListedPartition| {
                moved.contains(&name::plain_texts(keys, &it.partition.values))
            };
            for ListedPartition { partition, .. } in partitions.extract_if(.., is_moved) {
                let directory = partition.location.resolve(&source.root)?;
                notices.push(format!(
                    "{directory} is not read, since its partition has another location"
                ));
            }
        }
        for Located { partition, source, found } in located {
            places_outside.extend(source.linked_places(&found));
            places_outside.push(source.root.clone());
            let files = found.files.into_iter().map(|entry| TableFile::whole(&source.root, entry));
            partitions.push(ListedPartition { partition, files: files.collect() });
        }
        let scope = sorter.scope(&partitions, &self.exclusions, &found.excluded);
        let mut listing = Listing::new(&source.root, partitions, keys, options)?;
        listing.losses.merge(sorter.losses);
        Ok(Listing { scope, notices, places_outside, ..listing })
    }

    fn finish(mut self, settled: Settled, mut listing: Listing) -> Result<Table> {
        let Settled { source, format, options, columnar, is_own_output } = settled;
        let keys = self.retyped(&self.keys.clone().unwrap_or_default());
        let file_schema = match &columnar {
            Some(own) if self.adapters.is_empty() => own.clone(),
            _ => self.as_decoded(self.declared_columns(), format),
        };
        let table = Storage {
            format,
            options: options.clone(),
            columns: file_schema.clone(),
            adapter: None,
        };
        let storages = self.assign_storages(&table, columnar, &keys, &mut listing)?;

        if self.definition.columns.is_empty() || self.schema.is_some() {
            self.definition.columns = hive_columns(file_schema.fields());
        }
        let declared = self.definition.partition_keys.iter().map(|key| &key.name);
        if !declared.eq(keys.iter().map(|key| key.name())) {
            self.definition.partition_keys = hive_columns(&keys);
        }
        self.definition.properties = options.properties();
        self.options = Some(options.clone());
        self.format = Some(format);
        let Source { root, kind, .. } = source;
        let description = Description {
            builder: self,
            root,
            kind,
            format,
            options,
            file_schema,
            keys,
            storages,
            is_own_output,
        };
        Ok(Table { description: Arc::new(description), listing: Arc::new(listing) })
    }

    /// Only text is decoded into the layouts of [`Self::with_types`].
    fn as_decoded(&self, schema: SchemaRef, format: Format) -> SchemaRef {
        match format {
            Format::Text => Arc::new(Schema::new(self.retyped(schema.fields()))),
            _ => schema,
        }
    }

    /// Makes a storage for each pair of a variant and a layout of columns, and gives each partition
    /// its own. The order depends on the builder alone, so it is the same on every machine.
    fn assign_storages(
        &self,
        table: &Storage,
        columnar: Option<SchemaRef>,
        keys: &Fields,
        listing: &mut Listing,
    ) -> Result<Vec<Storage>> {
        // Records hold their fields' ids, and columnar files their names. Neither needs a history.
        let adapters = match table.format {
            Format::Text => &self.adapters[..],
            Format::Records => &[],
            _ => &self.adapters[self.adapters.len().saturating_sub(1)..],
        };
        let mut layouts = Vec::new();
        let mut choosers = Vec::new();
        for chosen in adapters {
            let stored = || self.as_decoded(chosen.adapter.stored(), table.format);
            let columns = columnar.clone().unwrap_or_else(stored);
            layouts.push(Storage {
                columns,
                adapter: Some(chosen.adapter.clone()),
                ..table.clone()
            });
            choosers.push(Conditions::new(&chosen.partitions, keys, &table.options)?);
        }
        layouts.push(table.clone());

        let no_properties = BTreeMap::new();
        let mut variants = vec![Variant { format: None, properties: &no_properties }];
        let mut variant_of = HashMap::default();
        for DeclaredPartition { values, format, properties, .. } in &self.partitions {
            let variant = Variant { format: *format, properties };
            let index = variants.iter().position(|known| *known == variant).unwrap_or_else(|| {
                variants.push(variant);
                variants.len() - 1
            });
            variant_of.insert(name::plain_texts(keys, values), index);
        }
        if variants.len() > 1 || layouts.len() > 1 {
            for ListedPartition { partition, .. } in &mut listing.partitions {
                let layout = choosers.iter().position(|it| !it.rules_out(&partition.values));
                let variant = variant_of.get(&name::plain_texts(keys, &partition.values));
                partition.storage =
                    variant.unwrap_or(&0) * layouts.len() + layout.unwrap_or(choosers.len());
            }
        }

        let mut storages = Vec::new();
        for Variant { format, properties } in variants {
            let options = self.options_with(&table.options, properties)?;
            let format = format.unwrap_or(table.format);
            let own =
                |layout: &Storage| Storage { format, options: options.clone(), ..layout.clone() };
            storages.extend(layouts.iter().map(own));
        }
        Ok(storages)
    }

    fn options_with(&self, options: &Options, own: &BTreeMap<String, String>) -> Result<Options> {
        if own.is_empty() {
            return Ok(options.clone());
        }
        let (mode, allowed) = options.policy();
        Ok(Options::from_properties(options.properties().iter().chain(own))?
            .with_mode(mode)
            .with_allowed(allowed)
            .with_dialect(options.dialect())
            .with_rejects(self.keeps_rejects))
    }
}

/// The files that are not empty, in order.
fn files_with_rows<'a>(
    source: &'a Source,
    found: &'a Found,
    located: &'a [Located],
) -> impl Iterator<Item = FileIn> + 'a {
    let elsewhere = located.iter().map(|it| (&it.source.root, &it.found));
    [(&source.root, found)].into_iter().chain(elsewhere).flat_map(|(directory, found)| {
        let entries = found.files.iter().filter(|entry| entry.size != Some(0));
        entries.map(|entry| FileIn { directory: Location::clone(directory), entry: entry.clone() })
    })
}
