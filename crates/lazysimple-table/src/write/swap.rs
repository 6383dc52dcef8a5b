//! A change to a table's directory, as a list of moves that can be finished after any of them.
//!
//! ```text
//! 1. old files   day=1/part-00000.parquet -> _lazysimple/old/0
//! 2. new files   _lazysimple/staged/…     -> day=1/part-00000.parquet
//! 3. old notes   removed
//! ```
//!
//! No reader sees old and new rows of a partition together, and both are on the store throughout.
//! One file that replaces one of its own name skips the first step, so it is never absent.

use foldhash::HashSet;
use lazysimple_store::Location;
use serde::{Deserialize, Serialize};

use super::contents::StoredPartition;
use crate::error::{Error, Result};
use crate::manifest;

/// As JSON, it is the intent that a [`Destination`](super::Destination) records.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Swap {
    /// Whether it only adds files for a caller who will write them again if it is interrupted. It is
    /// then undone. Any other is finished.
    is_undone_if_interrupted: bool,
    /// Data files that are replaced or removed.
    retired: Vec<String>,
    published: Vec<StagedFile>,
    /// Notes that no longer hold.
    dropped: Vec<String>,
    #[serde(skip)]
    replaces_data: bool,
}

/// A file that is whole, and waits for its place.
#[derive(Serialize, Deserialize)]
pub(crate) struct StagedFile {
    pub staged: String,
    pub path: String,
    /// The file whose permissions it takes.
    #[serde(skip)]
    model: Option<String>,
}

impl StagedFile {
    pub fn new(staged: String, path: String) -> Self {
        Self { staged, path, model: None }
    }
}

impl Swap {
    /// Puts `new` files in the place of a partition's `old` ones and of their notes.
    pub fn replace_partition(&mut self, old: &StoredPartition, mut new: Vec<StagedFile>) {
        for file in &mut new {
            let namesake = old.files.binary_search_by(|old| old.path.cmp(&file.path)).unwrap_or(0);
            file.model = old.files.get(namesake).map(|old| old.path.clone());
        }
        let is_one_for_one =
            matches!((&old.files[..], &new[..]), ([old], [new]) if old.path == new.path);
        if !is_one_for_one {
            self.retired.extend(old.files.iter().map(|file| file.path.clone()));
        }
        self.retired.extend(old.side_files.iter().cloned());
        self.dropped.extend(old.rejects.iter().cloned());
        self.dropped.extend(old.record.map(|record| record.path()));
        self.replaces_data |= !old.files.is_empty();
        self.published.extend(new);
    }

    /// Adds a note, which takes the place of any that has its path.
    pub fn publish_note(&mut self, staged: String, path: String) {
        self.published.push(StagedFile::new(staged, path));
    }

    /// As [`Self::publish_note`], for one that users may have given other permissions.
    pub fn replace_note(&mut self, staged: String, path: &str) {
        self.published.push(StagedFile { staged, path: path.into(), model: Some(path.into()) });
    }

    /// Removes a note, unless a new one takes its place.
    pub fn drop_note(&mut self, path: String) {
        self.dropped.push(path);
    }

    /// Has the swap undone if it is interrupted, provided that it replaces nothing.
    pub fn undo_if_interrupted(&mut self) {
        self.is_undone_if_interrupted = !self.replaces_data && self.dropped.is_empty();
    }

    pub fn is_undone_if_interrupted(&self) -> bool {
        self.is_undone_if_interrupted
    }

    pub fn replaces_data(&self) -> bool {
        self.replaces_data
    }

    pub fn is_empty(&self) -> bool {
        self.retired.is_empty() && self.published.is_empty() && self.dropped.is_empty()
    }

    /// Whether it is one new file, which appears whole with no intent to vouch for it.
    pub fn is_one_addition(&self) -> bool {
        self.is_undone_if_interrupted && self.published.len() == 1
    }

    /// Gives the staged files their permissions, and puts them on the disk.
    pub(super) fn prepare(&self, root: &Location) -> Result<()> {
        for StagedFile { staged, model, .. } in &self.published {
            if let Some(model) = model {
                root.join(staged).take_permissions_of(&root.join(model))?;
            }
        }
        let staged: Vec<_> = self.published.iter().map(|file| &*file.staged).collect();
        Ok(root.flush(&staged)?)
    }

    /// Makes the moves. `check_lock` is called before each.
    pub(super) fn apply(
        &self,
        root: &Location,
        check_lock: impl Fn() -> Result<()> + Sync,
    ) -> Result<()> {
        self.apply_rest(root, &Done::default(), check_lock)
    }

    /// Makes the moves that an interrupted run did not, given the paths of the files that exist.
    pub(super) fn resume(
        &self,
        root: &Location,
        existing: &HashSet<String>,
        check_lock: impl Fn() -> Result<()> + Sync,
    ) -> Result<()> {
        let mut done = Done::default();
        for StagedFile { staged, path, .. } in &self.published {
            if existing.contains(staged) {
                continue;
            }
            // With no old files at stake, a new one that is gone is only missing.
            if !existing.contains(path) && !self.retired.is_empty() {
                return Err(Error::layout(format!(
                    "{root} was left in the middle of a change, and {staged}, which was to become {path}, has been removed since; the files that it replaces are in {}, in the order of {}; move them back or away, remove that file, and write the table again",
                    manifest::OLD,
                    manifest::INTENT
                )));
            }
            done.published.insert(path);
        }
        for (index, path) in self.retired.iter().enumerate() {
            if existing.contains(&aside(index))
                || !existing.contains(path)
                || done.published.contains(&**path)
            {
                done.retired.insert(path);
            }
        }
        self.apply_rest(root, &done, check_lock)
    }

    fn apply_rest(
        &self,
        root: &Location,
        done: &Done,
        check_lock: impl Fn() -> Result<()> + Sync,
    ) -> Result<()> {
        let new_paths: HashSet<_> = self.published.iter().map(|file| &*file.path).collect();
        let remove_unless_new = |path: &str| -> Result<()> {
            check_lock()?;
            if !new_paths.contains(path) {
                root.join(path).remove()?;
            }
            Ok(())
        };
        let move_file = |from: &str, to: &str| -> Result<()> {
            check_lock()?;
            Ok(root.join(from).move_to(&root.join(to))?)
        };

        let retired: Vec<_> = self.retired.iter().enumerate().collect();
        root.for_each(&retired, |&(index, path)| match done.retired.contains(&**path) {
            // An object may have been copied, and not yet removed.
            true => remove_unless_new(path),
            false => move_file(path, &aside(index)),
        })?;
        root.for_each(&self.published, |file| match done.published.contains(&*file.path) {
            true => Ok(()),
            false => move_file(&file.staged, &file.path),
        })?;
        root.for_each(&self.dropped, |path| remove_unless_new(path))?;
        self.flush_directories(root)
    }

    /// Removes the files that it has published.
    pub(super) fn undo(&self, root: &Location) -> Result<()> {
        root.for_each(&self.published, |file| root.join(&file.path).remove())?;
        self.flush_directories(root)?;
        for file in &self.published {
            root.prune(directory_of(&file.path));
        }
        Ok(())
    }

    fn flush_directories(&self, root: &Location) -> Result<()> {
        let new = self.published.iter().map(|file| &file.path);
        let paths = new.chain(&self.retired).chain(&self.dropped);
        let directories: HashSet<_> = paths.map(|path| directory_of(path)).collect();
        Ok(root.flush(&directories.into_iter().collect::<Vec<_>>())?)
    }

    /// Removes the old files, once the new ones are in place and on the disk.
    pub(super) fn discard_retired(&self, root: &Location) -> Result<()> {
        let asides: Vec<_> = (0..self.retired.len()).map(aside).collect();
        root.for_each(&asides, |path| root.join(path).remove())?;
        let paths = self.retired.iter().chain(&self.dropped);
        let directories: HashSet<_> = paths.map(|path| directory_of(path)).collect();
        for directory in directories {
            root.prune(directory);
        }
        Ok(())
    }

    /// Whether all its paths stay inside the table's directory, as those that we wrote do.
    pub(super) fn is_contained(&self) -> bool {
        let moves = self.published.iter().flat_map(|file| [&file.staged, &file.path]);
        let mut paths = moves.chain(&self.retired).chain(&self.dropped);
        paths.all(|path| path.split('/').all(|name| !name.is_empty() && name != ".."))
    }
}

/// The moves that an interrupted run has made, by their paths in the table.
#[derive(Default)]
struct Done<'a> {
    retired: HashSet<&'a str>,
    published: HashSet<&'a str>,
}

fn aside(index: usize) -> String {
    format!("{}/{index}", manifest::OLD)
}

pub(super) fn directory_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(directory, _)| directory)
}
