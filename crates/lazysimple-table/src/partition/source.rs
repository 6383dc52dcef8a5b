//! Finds the files of a source: one file, a directory or a glob.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::io;

use glob::{MatchOptions, Pattern};
use lazysimple::Cure;
use lazysimple_store::{Depth, Entry, Location};

use super::filter::Conditions;
use super::name::{self, Level};
use crate::error::{Error, Result};

/// How deep directories are listed one level at a time. Below it, a loop of links is noticed.
const MOST_LEVELS: usize = 64;

/// What copying programs add to the name of a file until they have all of it.
const UPLOAD_ENDINGS: [&str; 6] =
    ["._COPYING_", ".tmp", ".inprogress", ".filepart", ".partial", ".crdownload"];

/// What a user gave as a table.
#[derive(Clone, PartialEq)]
pub(crate) enum SourceKind {
    File,
    Directory,
    Glob(Pattern),
}

pub(crate) struct Source {
    /// The file, or the directory that paths start from.
    pub root: Location,
    pub kind: SourceKind,
    /// What is known of the root, if it is a file.
    entry: Entry,
}

/// Globs of files to leave out. One with no `/` matches a name at any depth, and any other a path
/// from the root. A directory that matches is left out whole.
#[derive(Clone, Default)]
pub(crate) struct Exclusions(Vec<Pattern>);

/// What is below a source.
#[derive(Default)]
pub(crate) struct Found {
    /// In bytewise order of path.
    pub files: Vec<Entry>,
    pub excluded: Vec<Entry>,
    /// The files that were asked for by name, though their names hide them.
    pub marks: Vec<Entry>,
    /// Whether a hidden directory of such a name was passed over.
    pub has_marked_directory: bool,
    /// A `key=value` directory that was passed over because its name hides it.
    pub hidden_level: Option<String>,
}

impl Exclusions {
    /// Whether they leave out a partition's directory, or whatever is in it, as `day=1/*` does.
    pub fn cover(&self, directory: &str) -> bool {
        let any_file = format!("{directory}/\u{fffd}");
        !directory.is_empty() && (self.matches(directory) || self.matches(&any_file))
    }

    pub fn add(&mut self, glob: &str) -> Result<()> {
        self.0.push(compile(glob.trim_start_matches("./"), glob)?);
        Ok(())
    }

    pub fn matches(&self, path: &str) -> bool {
        self.0.iter().any(|pattern| match pattern.as_str().contains('/') {
            true => matches_or_holds(pattern, path),
            false => path.split('/').any(|name| pattern.matches(name)),
        })
    }
}

fn compile(glob: &str, typed: &str) -> Result<Pattern> {
    Pattern::new(glob.trim_end_matches('/'))
        .map_err(|error| Error::usage(format!("{typed} is wrong as a glob: {}", error.msg)))
}

/// Whether the pattern matches the path, or a directory on it.
fn matches_or_holds(pattern: &Pattern, path: &str) -> bool {
    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
    let ends = path.match_indices('/').map(|(end, _)| end).chain([path.len()]);
    ends.into_iter().any(|end| pattern.matches_with(&path[..end], options))
}

impl Source {
    /// A directory that is not looked at.
    pub fn assumed(root: Location) -> Self {
        Self { root, kind: SourceKind::Directory, entry: Entry::default() }
    }

    pub fn find(location: Location) -> Result<Self> {
        if let Some(entry) = location.stat()? {
            let kind = if entry.is_directory { SourceKind::Directory } else { SourceKind::File };
            return Ok(Self { root: location, kind, entry });
        }
        let text = location.to_string();
        let Some(wildcard) = text.find(['*', '?', '[']) else {
            let absent = io::Error::new(io::ErrorKind::NotFound, "No such file or directory");
            return Err(Error::io(text, absent));
        };
        let glob = &text[text[..wildcard].rfind('/').map_or(0, |slash| slash + 1)..];
        let mut root = location;
        for _ in glob.split('/').filter(|name| !name.is_empty()) {
            root = root.parent();
        }
        Ok(Self { kind: SourceKind::Glob(compile(glob, &text)?), ..Self::assumed(root) })
    }

    /// Lists the files. Directories that `conditions` rule out are not listed.
    ///
    /// Hidden names are passed over, but for `marks` and for the directories of partition keys.
    /// With no `conditions` the keys are not known yet, and any `key=value` is one.
    pub fn list(
        &self,
        conditions: Option<&Conditions>,
        exclusions: &Exclusions,
        marks: &Marks,
    ) -> Result<Found> {
        if self.kind == SourceKind::File {
            return Ok(Found { files: vec![self.entry.clone()], ..Found::default() });
        }
        let has_marked_directory = Cell::new(false);
        let hidden_level = RefCell::new(None);
        let is_wanted = |name: &str| {
            if !name::is_hidden(name) {
                return !name.ends_with("_$folder$") && !name.ends_with(".lzo.index");
            }
            has_marked_directory.update(|seen| seen || name == marks.directory);
            let Some(level) = Level::parse(name) else { return marks.files.contains(&name) };
            let is_key = match conditions {
                Some(conditions) => conditions.keys().iter().any(|key| level.is_of(key)),
                None => name.starts_with('_'),
            };
            if !is_key {
                hidden_level.replace(Some(name.to_owned()));
            }
            is_key
        };

        let mut found = Found::default();
        for entry in self.walk(conditions.unwrap_or(&Conditions::default()), &is_wanted)? {
            if marks.files.contains(&entry.name()) {
                found.marks.push(entry);
            } else if name::is_hidden(entry.name()) || !self.matches(&entry.path) {
                continue;
            } else if exclusions.matches(&entry.path) {
                found.excluded.push(entry);
            } else {
                found.files.push(entry);
            }
        }
        if let SourceKind::Glob(pattern) = &self.kind
            && found.files.is_empty()
        {
            return Err(Error::layout(format!("no file in {} matches {pattern}", self.root)));
        }
        found.files.sort_unstable_by(|left, right| left.path.cmp(&right.path));
        found.has_marked_directory = has_marked_directory.get();
        found.hidden_level = hidden_level.take();
        Ok(found)
    }

    /// Lists a level at a time while that can rule directories out, and then all that is below.
    fn walk(
        &self,
        conditions: &Conditions,
        is_wanted: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<Entry>> {
        let mut files = Vec::new();
        let mut directories = vec![Entry::default()];
        while let Some(directory) = directories.pop() {
            let names: Vec<_> = directory.path.split_terminator('/').collect();
            let mut is_ruled_out = !self.may_match(&names);
            let mut is_undecided = names.len() < self.glob_names().count();
            for (index, key) in conditions.keys().iter().enumerate() {
                match name::find_text(key, &names) {
                    Some((_, text)) => {
                        is_ruled_out |= conditions.accepts(index, &text) == Some(false)
                    }
                    None => is_undecided |= conditions.constrains(index),
                }
            }
            if is_ruled_out {
                continue;
            }
            let depth =
                if is_undecided && names.len() <= MOST_LEVELS { Depth::One } else { Depth::All };
            for mut entry in self.root.join(&directory.path).list(depth, is_wanted)? {
                if !directory.path.is_empty() {
                    entry.path = name::join(&directory.path, &entry.path);
                }
                entry.is_behind_link |= directory.is_link || directory.is_behind_link;
                if entry.is_directory {
                    directories.push(entry);
                } else {
                    files.push(entry);
                }
            }
        }
        Ok(files)
    }

    fn glob(&self) -> Option<&Pattern> {
        if let SourceKind::Glob(pattern) = &self.kind { Some(pattern) } else { None }
    }

    fn matches(&self, path: &str) -> bool {
        self.glob().is_none_or(|pattern| matches_or_holds(pattern, path))
    }

    /// The names of the glob, up to a `**`.
    fn glob_names(&self) -> impl Iterator<Item = &str> {
        let names = self.glob().into_iter().flat_map(|pattern| pattern.as_str().split('/'));
        names.take_while(|name| *name != "**")
    }

    fn may_match(&self, names: &[&str]) -> bool {
        let matches = |(glob, name)| Pattern::new(glob).is_ok_and(|glob| glob.matches(name));
        self.glob_names().zip(names.iter().copied()).all(matches)
    }

    /// The files that are links, and the directories that are reached through one.
    pub fn linked_places(&self, found: &Found) -> Vec<Location> {
        let mut paths = BTreeSet::new();
        for file in &found.files {
            if file.is_link {
                paths.insert(&*file.path);
            }
            if file.is_behind_link {
                let directories = file.path.match_indices('/').map(|(end, _)| &file.path[..end]);
                paths.extend(directories);
            }
        }
        paths.into_iter().map(|path| self.root.join(path)).collect()
    }

    /// Refuses the directories of Hive's transactional tables. A base repeats the rows of the deltas
    /// that it was made from, and a delta may be of a transaction that was aborted.
    pub fn check_is_not_transactional(&self, file: &Entry) -> Result<()> {
        let is_transactional = |name: &&str| {
            let id =
                ["base_", "delta_", "delete_delta_"].iter().find_map(|it| name.strip_prefix(it));
            let id = id.and_then(|rest| rest.split('_').next());
            id.is_some_and(|id| id.len() == 7 && id.bytes().all(|byte| byte.is_ascii_digit()))
        };
        match file.directory().split('/').find(is_transactional) {
            Some(name) => Err(Error::layout(format!(
                "{} is in {name}, so the table is transactional, and only the metastore knows which of its files count; have Hive copy it to an external table",
                self.root.join(&file.path)
            ))),
            None => Ok(()),
        }
    }

    /// Refuses a file that is named as one is while it is copied. Its last row may be cut short,
    /// but an abandoned one may also hold the only copy of its rows.
    pub fn check_uploaded(&self, file: &Entry) -> Result<()> {
        let Some(ending) = UPLOAD_ENDINGS.iter().find(|ending| file.path.ends_with(*ending)) else {
            return Ok(());
        };
        if file.size == Some(0) || self.glob().is_some_and(|glob| glob.as_str().ends_with(ending)) {
            return Ok(());
        }
        let cause = format!(
            "{} is named as a file that is still being written; rename it if it is whole",
            self.root.join(&file.path)
        );
        Err(Error::layout(cause).with_cure(Cure::Exclude(format!("*{ending}"))))
    }
}

/// Hidden names that a listing reports.
pub(crate) struct Marks {
    pub files: &'static [&'static str],
    pub directory: &'static str,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exclusion_matches_a_name_anywhere_or_a_path_from_the_root() {
        for (glob, expected) in [
            ("*.tmp", [true, false, false]),
            ("day=1", [true, true, false]),
            ("day=1/", [true, true, false]),
            ("day=*/a", [false, true, false]),
            ("./old/**", [false, false, true]),
        ] {
            let mut exclusions = Exclusions::default();
            exclusions.add(glob).unwrap();
            let paths = ["day=1/a.tmp", "day=1/a", "old/day=2/a"];
            assert_eq!(paths.map(|path| exclusions.matches(path)), expected, "{glob}");
        }
    }
}
