//! Finds a table's files, and the partition of each.

use std::collections::{HashMap, HashSet};

use arrow_array::ArrayRef;
use arrow_schema::{DataType, Field, Fields};
use glob::{MatchOptions, Pattern};
use lazysimple::{Losses, Options};

use crate::error::{Error, Result};
use crate::partition::{self, Conditions};
use crate::store::{Entry, Location};

/// A file, a directory or a glob, and what is known of its place in a table.
pub(crate) struct Source {
    /// The file, or the directory that paths start from.
    pub root: Location,
    entry: Entry,
    pattern: Option<Pattern>,
}

/// A table's files in order, each with the index of its partition.
#[derive(Clone, Default)]
pub(crate) struct Listing {
    pub files: Vec<(Entry, usize)>,
    /// The text of each key, and its value.
    pub partitions: Vec<(Vec<String>, Vec<ArrayRef>)>,
    /// What the partitions' values lost.
    pub losses: Losses,
}

impl Source {
    /// A directory that is not looked at.
    pub fn assumed(root: Location) -> Self {
        Self { root, entry: Entry { is_directory: true, ..Entry::default() }, pattern: None }
    }

    pub fn find(location: Location) -> Result<Self> {
        let text = location.to_string();
        let glob_start =
            text.find(['*', '?', '[']).map(|at| text[..at].rfind('/').map_or(0, |slash| slash + 1));
        match (location.stat()?, glob_start) {
            (Some(entry), _) => Ok(Self { root: location, entry, pattern: None }),
            (None, Some(start)) => {
                let pattern =
                    Pattern::new(text[start..].trim_end_matches('/')).map_err(|error| {
                        Error::Usage(format!(
                            "{text} is no file, and as a glob it is wrong: {}",
                            error.msg
                        ))
                    })?;
                let root = location.ancestor(text.len() - start);
                Ok(Self { pattern: Some(pattern), ..Self::assumed(root) })
            }
            (None, None) => Err(Error::io(
                text,
                std::io::Error::new(std::io::ErrorKind::NotFound, "No such file or directory"),
            )),
        }
    }

    pub fn is_glob(&self) -> bool {
        self.pattern.is_some()
    }

    pub fn is_one_file(&self) -> bool {
        !self.entry.is_directory
    }

    /// Every file, in bytewise order of path. Directories that `conditions` rule out are not listed.
    pub fn files(
        &self,
        keys: &Fields,
        conditions: &Conditions,
        options: &Options,
    ) -> Result<Vec<Entry>> {
        if self.is_one_file() {
            return Ok(vec![self.entry.clone()]);
        }
        let is_key = |name: &str| {
            partition::parse_name(name)
                .is_some_and(|(key, _)| keys.iter().any(|field| field.name().to_lowercase() == key))
        };
        // EMR marks a directory with a file of that name and `_$folder$`.
        let is_visible = |name: &str| {
            (!name.starts_with(['_', '.']) || is_key(name)) && !name.ends_with("_$folder$")
        };
        let (mut files, mut directories) = (Vec::new(), vec![String::new()]);
        while let Some(directory) = directories.pop() {
            let names: Vec<_> = directory.split_terminator('/').collect();
            let texts: Vec<_> = keys.iter().map(|key| partition::find_text(key, &names)).collect();
            let is_ruled_out = |(index, text): (usize, &Option<String>)| {
                let value = text.as_ref().filter(|_| conditions.constrains(index)).map(|text| {
                    partition::value(&keys[index], text, options, &mut Losses::default())
                });
                value.and_then(Result::ok).is_some_and(|value| !conditions.accepts(index, &value))
            };
            if texts.iter().enumerate().any(is_ruled_out) || !self.may_match(&names) {
                continue;
            }
            let is_undecided = texts
                .iter()
                .enumerate()
                .any(|(index, text)| text.is_none() && conditions.constrains(index));
            let is_deep = !(is_undecided || names.len() < self.pattern_depth()) || names.len() > 64;
            for mut entry in
                self.root.join(directory.trim_end_matches('/')).list(is_deep, &is_visible)?
            {
                entry.path.insert_str(0, &directory);
                if entry.is_directory {
                    directories.push(entry.path + "/")
                } else {
                    files.push(entry)
                }
            }
        }
        if let Some(pattern) = &self.pattern {
            let matches = |path: &str| {
                pattern.matches_with(
                    path,
                    MatchOptions { require_literal_separator: true, ..MatchOptions::new() },
                )
            };
            files.retain(|file| {
                matches(&file.path)
                    || file.path.match_indices('/').any(|(end, _)| matches(&file.path[..end]))
            });
            if files.is_empty() {
                return Err(Error::Layout(format!("no file in {} matches {pattern}", self.root)));
            }
        }
        files.sort_unstable_by(|left, right| left.path.cmp(&right.path));
        Ok(files)
    }

    /// The names of the glob, up to a `**`.
    fn pattern_names(&self) -> impl Iterator<Item = &str> {
        self.pattern
            .iter()
            .flat_map(|pattern| pattern.as_str().split('/'))
            .take_while(|name| *name != "**")
    }

    fn pattern_depth(&self) -> usize {
        self.pattern_names().count()
    }

    fn may_match(&self, names: &[&str]) -> bool {
        self.pattern_names()
            .zip(names)
            .all(|(pattern, name)| Pattern::new(pattern).is_ok_and(|pattern| pattern.matches(name)))
    }

    /// Gives each file its partition, and leaves out those that `conditions` rule out.
    pub fn partition(
        &self,
        files: Vec<Entry>,
        keys: &Fields,
        conditions: &Conditions,
        options: &Options,
    ) -> Result<Listing> {
        // The source may itself be one partition, or a file in one.
        let root = self.root.canonical();
        let above: Vec<_> = root.split(['/', '\\']).collect();
        let above: Vec<_> = above[..above.len() - usize::from(self.is_one_file())]
            .iter()
            .copied()
            .filter(|name| name.contains('='))
            .collect();
        let (mut listing, mut known) = (Listing::default(), HashMap::new());
        for file in files {
            let directory = file.path.rsplit_once('/').map_or("", |(directory, _)| directory);
            let index = match known.get(directory) {
                Some(&index) => index,
                None => {
                    let names: Vec<_> = directory.split_terminator('/').collect();
                    let find = |key: &Field| {
                        partition::find_text(key, &names).or_else(|| {
                            partition::find_text(key, &above)
                                .filter(|_| !key.name().starts_with("partition_"))
                        })
                    };
                    let texts = match keys
                        .iter()
                        .map(|key| find(key).ok_or(key.name()))
                        .collect::<Result<Vec<_>, _>>()
                    {
                        Ok(texts) => texts,
                        // It has no rows, and may only mark an empty directory.
                        Err(_) if file.size == Some(0) => continue,
                        Err(key) => {
                            return Err(Error::Layout(format!(
                                "{} is in no directory for the partition key {key}; such a directory is named {key}=VALUE",
                                self.root.join(&file.path)
                            )));
                        }
                    };
                    let index = listing
                        .add_partition(texts, keys, conditions, options)
                        .map_err(|error| error.with_file(&self.root.join(directory).to_string()))?;
                    *known.entry(directory.to_owned()).or_insert(index)
                }
            };
            listing.files.extend(index.map(|index| (file, index)));
        }
        Ok(listing)
    }
}

impl Listing {
    fn add_partition(
        &mut self,
        texts: Vec<String>,
        keys: &Fields,
        conditions: &Conditions,
        options: &Options,
    ) -> lazysimple::Result<Option<usize>> {
        if self.partitions.last().is_none_or(|last| last.0 != texts) {
            let (mut values, mut losses) = (Vec::new(), Losses::default());
            for (index, (key, text)) in keys.iter().zip(&texts).enumerate() {
                values.push(partition::value(key, text, options, &mut losses)?);
                if !conditions.accepts(index, &values[index]) {
                    return Ok(None);
                }
            }
            losses.take_rejects();
            self.losses.merge(losses);
            self.partitions.push((texts, values));
        }
        Ok(Some(self.partitions.len() - 1))
    }
}

/// The keys of the files' `key=value` directories, as strings.
pub(crate) fn discover_keys(files: &[Entry]) -> Vec<Field> {
    let directories = files
        .iter()
        .filter(|file| file.size != Some(0))
        .filter_map(|file| Some(file.path.rsplit_once('/')?.0));
    let mut seen = HashSet::new();
    let keys = directories
        .flat_map(|path| path.split('/'))
        .filter_map(partition::parse_name)
        .filter(|(key, _)| seen.insert(key.clone()));
    keys.map(|(key, _)| Field::new(key, DataType::Utf8, true)).collect()
}
