//! Sorts a source's files into partitions.

use arrow_array::ArrayRef;
use arrow_schema::{DataType, Field, FieldRef, Fields};
use foldhash::HashSet;
use lazysimple::{Cure, LossKind, Losses, Options};
use lazysimple_store::{Entry, Location};

use super::filter::Conditions;
use super::name::{self, Level};
use super::scope::Scope;
use super::source::{Exclusions, Source, SourceKind};
use super::{Partition, PartitionLocation};
use crate::error::{Error, Result};
use crate::format::TableFile;

/// A partition with its files, in order.
#[derive(Clone)]
pub(crate) struct ListedPartition {
    pub partition: Partition,
    pub files: Vec<TableFile>,
}

/// What a table's source holds.
#[derive(Clone)]
pub(crate) struct Listing {
    pub partitions: Vec<ListedPartition>,
    /// A column for each key, with a row for each partition.
    pub values: Vec<ArrayRef>,
    /// What the names of directories lost.
    pub losses: Losses,
    pub scope: Scope,
    /// What the user should know, though nothing is wrong.
    pub notices: Vec<String>,
    /// The files and directories of the table that may not be below its root.
    pub places_outside: Vec<Location>,
}

impl Listing {
    /// Gives the partitions' values their types.
    pub fn new(
        root: &Location,
        partitions: Vec<ListedPartition>,
        keys: &Fields,
        options: &Options,
    ) -> Result<Self> {
        let mut losses = Losses::default();
        let mut values = Vec::new();
        for (index, key) in keys.iter().enumerate() {
            let texts: Vec<_> = partitions.iter().map(|it| &*it.partition.values[index]).collect();
            match name::values(key, &texts, options, &mut losses) {
                Ok(column) => values.push(column),
                Err((position, error)) => {
                    let directory = partitions[position].partition.location.resolve(root)?;
                    return Err(error.with_file(&directory.to_string()).into());
                }
            }
        }
        losses.take_rejects();
        Ok(Self {
            partitions,
            values,
            losses,
            scope: Scope::Listed { exclusions: Exclusions::default() },
            notices: Vec::new(),
            places_outside: Vec::new(),
        })
    }
}

/// Finds the partition of each file from the names of its directories.
pub(crate) struct Sorter<'a> {
    source: &'a Source,
    conditions: &'a Conditions,
    /// The columns of the files. A skewed table has directories named after them.
    columns: &'a Fields,
    options: &'a Options,
    /// For each key, the text that the source's own path gives it, as when it is one partition.
    fixed: Vec<Option<String>>,
    /// Counts the directories whose values have no key.
    pub losses: Losses,
}

/// What the directories of a file say.
enum Placement {
    In(Partition),
    RuledOut,
    Lacks(FieldRef),
}

impl<'a> Sorter<'a> {
    pub fn new(
        source: &'a Source,
        conditions: &'a Conditions,
        columns: &'a Fields,
        options: &'a Options,
    ) -> Self {
        let keys = conditions.keys();
        let mut fixed = vec![None; keys.len()];
        if !keys.is_empty() && source.root.is_named() {
            let is_file = source.kind == SourceKind::File;
            // A link's own name comes first. One such as `latest` stands for what it leads to.
            for path in [source.root.absolute(), source.root.canonical()] {
                let mut names: Vec<_> = path.split(['/', '\\']).collect();
                names.truncate(names.len() - usize::from(is_file));
                let levels: Vec<_> = names.into_iter().rev().filter_map(Level::parse).collect();
                for (key, text) in keys.iter().zip(&mut fixed).filter(|(_, text)| text.is_none()) {
                    *text = levels.iter().find(|it| it.is_of(key)).map(|it| it.value.clone());
                }
            }
        }
        Self { source, conditions, columns, options, fixed, losses: Losses::default() }
    }

    /// Whether the path of this file gives every key a value.
    pub fn has_values(&self, file: &Entry) -> bool {
        !matches!(self.place(file.directory()), Placement::Lacks(_))
    }

    /// The partitions of these files, which are in order, without those that are ruled out.
    pub fn sort(&mut self, files: Vec<Entry>) -> Result<Vec<ListedPartition>> {
        let mut partitions: Vec<ListedPartition> = Vec::new();
        let mut files = files.into_iter().peekable();
        while let Some(first) = files.next() {
            let directory = first.directory().to_owned();
            let mut siblings = vec![first];
            siblings.extend(std::iter::from_fn(|| files.next_if(|it| it.directory() == directory)));
            let with_rows = siblings.iter().find(|file| file.size != Some(0));
            let partition = match (self.place(&directory), with_rows) {
                (Placement::In(partition), _) => partition,
                // An empty file may only mark a directory.
                (Placement::RuledOut, _) | (Placement::Lacks(_), None) => continue,
                (Placement::Lacks(key), Some(file)) => {
                    let (file, key) = (self.source.root.join(&file.path), key.name());
                    return Err(Error::layout(format!(
                        "{file} is in no directory for the partition key {key}; such a directory is named {key}=VALUE"
                    )));
                }
            };
            if with_rows.is_some() {
                self.check_levels(&directory, &partition)?;
            }

            let PartitionLocation::Below(location) = &partition.location else { unreachable!() };
            let prefix = if location.is_empty() { 0 } else { location.len() + 1 };
            let own = siblings.into_iter().map(|mut entry| {
                entry.path.drain(..prefix);
                TableFile::whole(&self.source.root, entry)
            });
            match partitions.last_mut() {
                Some(last) if last.partition == partition => last.files.extend(own),
                _ => partitions.push(ListedPartition { files: own.collect(), partition }),
            }
        }
        Ok(partitions)
    }

    fn place(&self, directory: &str) -> Placement {
        let names: Vec<_> = directory.split_terminator('/').collect();
        let mut values = Vec::with_capacity(self.fixed.len());
        let mut levels = 0;
        for (key, fixed) in self.conditions.keys().iter().zip(&self.fixed) {
            match (name::find_text(key, &names), fixed) {
                (Some((depth, text)), _) => {
                    levels = levels.max(depth + 1);
                    values.push(text);
                }
                (None, Some(text)) => values.push(text.clone()),
                (None, None) => return Placement::Lacks(key.clone()),
            }
        }
        if self.conditions.rules_out(&values) {
            return Placement::RuledOut;
        }
        let location = PartitionLocation::Below(names[..levels].join("/"));
        Placement::In(Partition { values, location, storage: 0 })
    }

    /// Refuses a `key=value` directory whose value would be in no column.
    fn check_levels(&mut self, directory: &str, partition: &Partition) -> Result<()> {
        let keys = self.conditions.keys();
        for (depth, name) in directory.split('/').enumerate() {
            let Some(level) = Level::parse(name) else { continue };
            let key = keys.iter().position(|key| level.is_of(key));
            let is_kept = match key {
                Some(key) => partition.values[key] == level.value,
                None => {
                    self.columns.iter().any(|column| level.is_of(column))
                        || keys.iter().any(|key| name::glue_depth(key) == Some(depth))
                }
            };
            if is_kept {
                continue;
            }
            if self.options.policy().1.contains(&LossKind::Surplus) {
                self.losses.add_count(&level.key, LossKind::Surplus, 1);
                continue;
            }
            let place = self.source.root.join(directory);
            let error = match key {
                Some(_) => Error::layout(format!("{place} gives the key {} two values", level.key)),
                None => {
                    let mut names: Vec<_> = keys.iter().map(|key| key.name().clone()).collect();
                    let outer = directory.split('/').take(depth).filter_map(Level::parse);
                    let position =
                        outer.filter_map(|it| keys.iter().position(|key| it.is_of(key))).max();
                    let fixed = self.fixed.iter().take_while(|text| text.is_some()).count();
                    names.insert(position.map_or(fixed, |it| it + 1), level.key.clone());
                    let cause = format!("{place}: the table has no partition key {}", level.key);
                    Error::layout(cause).with_cure(Cure::PartitionBy(names))
                }
            };
            return Err(error.with_cure(Cure::Allow(LossKind::Surplus)));
        }
        Ok(())
    }

    /// The partitions that the source stands for, given the files that were left out of it.
    pub fn scope(
        &self,
        partitions: &[ListedPartition],
        exclusions: &Exclusions,
        excluded: &[Entry],
    ) -> Scope {
        let keys = self.conditions.keys();
        if matches!(self.source.kind, SourceKind::Glob(_)) && !keys.is_empty() {
            return Scope::Listed { exclusions: exclusions.clone() };
        }
        let excluded = excluded.iter().filter_map(|file| match self.place(file.directory()) {
            Placement::In(partition) if !keys.is_empty() => {
                Some(name::plain_texts(keys, &partition.values))
            }
            _ => None,
        });
        // A directory far above the table may be named after a key by chance.
        let fixed = keys.iter().zip(&self.fixed).enumerate().map(|(index, (key, text))| {
            let text = text.as_ref()?;
            let is_shared = partitions.iter().all(|it| it.partition.values[index] == *text);
            is_shared.then(|| name::plain_text(key, text))
        });
        Scope::Matching {
            conditions: Box::new(self.conditions.clone()),
            fixed: fixed.collect(),
            exclusions: exclusions.clone(),
            excluded: excluded.collect(),
        }
    }
}

/// The keys of the files' `key=value` directories, as strings.
pub(crate) fn discover_keys(files: &[Entry]) -> Vec<Field> {
    let mut seen = HashSet::default();
    let mut keys = Vec::new();
    for file in files.iter().filter(|file| file.size != Some(0)) {
        for name in file.directory().split('/') {
            if let Some((spelling, _)) = name.split_once('=')
                && seen.insert(spelling)
                && let Some(level) = Level::parse(name)
                && !keys.iter().any(|key| level.is_of(key))
            {
                keys.push(Field::new(level.key, DataType::Utf8, true));
            }
        }
    }
    keys
}
