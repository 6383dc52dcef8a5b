//! What a destination holds, from one listing of it.

use std::collections::BTreeMap;

use foldhash::HashMap;
use lazysimple_store::{Depth, Entry, HIDDEN_PREFIX, Location};

use super::swap::directory_of;
use crate::error::{Error, Result};
use crate::manifest::{self, Digest, RecordName, inside};
use crate::partition::name;

#[derive(Default)]
pub(crate) struct Contents {
    /// By directory. Each has some data.
    pub partitions: BTreeMap<String, StoredPartition>,
    /// The records of partitions that have no file left, by the digest of their directory.
    pub orphan_records: HashMap<Digest, RecordName>,
    /// The size of each file that an earlier run staged, by path.
    pub staged: HashMap<String, u64>,
    /// The paths of our other files, such as `_SUCCESS` and `job.json`.
    pub notes: Vec<String>,
    /// The paths of hidden files that are no part of a table.
    pub strangers: Vec<String>,
}

/// The files of one directory.
#[derive(Default)]
pub(crate) struct StoredPartition {
    /// Those that engines read.
    pub files: Vec<Entry>,
    /// The paths of those that belong with them, such as Hadoop's checksums.
    pub side_files: Vec<String>,
    /// The paths of its rejected lines.
    pub rejects: Vec<String>,
    pub record: Option<RecordName>,
}

impl Contents {
    pub fn list(root: &Location) -> Result<Self> {
        let mut contents = Self::default();
        let mut stored: HashMap<String, StoredPartition> = HashMap::default();
        for file in root.list(Depth::All, &|name| !name.starts_with(HIDDEN_PREFIX))? {
            if let Some(name) = inside(manifest::RECORDS, &file.path) {
                let name = RecordName::parse(name);
                contents.orphan_records.extend(name.map(|name| (name.directory, name)));
            } else if let Some(path) = inside(manifest::REJECTS, &file.path) {
                stored.entry(directory_of(path).to_owned()).or_default().rejects.push(file.path);
            } else if inside(manifest::STAGED, &file.path).is_some() {
                contents.staged.insert(file.path, file.size.unwrap_or(0));
            } else if is_note(&file.path) {
                if file.path != manifest::LOCK {
                    contents.notes.push(file.path);
                }
            } else if let Some(directory) = owner_of_side_file(&file) {
                stored.entry(directory.to_owned()).or_default().side_files.push(file.path);
            } else if file.path.split('/').any(|it| name::is_hidden(it) && !it.contains('=')) {
                contents.strangers.push(file.path);
            } else if !is_mark_of_directory(&file) {
                stored.entry(file.directory().to_owned()).or_default().files.push(file);
            }
        }
        for (directory, mut partition) in stored {
            if partition.files.is_empty() {
                contents.notes.extend(partition.side_files.into_iter().chain(partition.rejects));
                continue;
            }
            partition.files.sort_unstable_by(|left, right| left.path.cmp(&right.path));
            let digest = RecordName::digest_of_directory(&directory);
            partition.record = contents.orphan_records.remove(&digest);
            contents.partitions.insert(directory, partition);
        }
        Ok(contents)
    }

    pub fn has(&self, note: &str) -> bool {
        self.notes.iter().any(|path| path == note)
    }

    /// Whether it has nothing but what a writer of ours left on its way.
    pub fn is_empty(&self) -> bool {
        self.partitions.is_empty() && self.strangers.is_empty() && !self.has(manifest::DEFINITION)
    }

    /// Refuses to overwrite a directory that has anything else than a table in it, so that a slip in
    /// its name cannot empty some other one.
    pub fn check_is_table(&self, root: &Location) -> Result<()> {
        let files = self.partitions.values().flat_map(|partition| &partition.files);
        let other = files.filter(|file| !is_data_file(&file.path)).map(|file| &file.path);
        match other.chain(&self.strangers).next() {
            Some(path) => Err(Error::usage(format!(
                "{root} holds {path}, which is not a table's file, so it is not replaced"
            ))),
            None => Ok(()),
        }
    }
}

impl StoredPartition {
    /// What its record's name would say of these files.
    pub fn digest_of_files(&self) -> Digest {
        RecordName::digest_of_outputs(self.files.iter().map(|it| (it.name(), it.size.unwrap_or(0))))
    }

    /// Refuses files in a directory elsewhere that a link leads to.
    pub fn check_removable(&self, root: &Location) -> Result<()> {
        match self.files.iter().find(|file| file.is_behind_link) {
            Some(file) => Err(Error::usage(format!(
                "{} is reached through a link, so it is not replaced",
                root.join(&file.path)
            ))),
            None => Ok(()),
        }
    }
}

fn is_note(path: &str) -> bool {
    let marks = [manifest::SUCCESS, manifest::UNFINISHED, manifest::DEFINITION];
    marks.contains(&path) || inside(manifest::FOLDER, path).is_some()
}

/// The directory of the data that a hidden file belongs with: a checksum, or a note of a table that
/// was written into one partition's directory.
fn owner_of_side_file(file: &Entry) -> Option<&str> {
    if let Some((directory, _)) = file.path.split_once(&format!("/{}/", manifest::FOLDER)) {
        return is_in_partition(&name::join(directory, "_")).then_some(directory);
    }
    let name = file.name();
    let checked = name.strip_prefix('.').and_then(|name| name.strip_suffix(".crc"));
    let is_side = is_note(name) || checked.is_some_and(|name| is_note(name) || is_data_file(name));
    (is_side && is_in_partition(&file.path)).then(|| file.directory())
}

/// An object store's mark of an empty directory.
fn is_mark_of_directory(file: &Entry) -> bool {
    file.size == Some(0) && file.name().contains('=')
}

fn is_in_partition(path: &str) -> bool {
    path.rsplit('/').skip(1).all(|directory| directory.contains('='))
}

/// Whether the file is named as Hive, Spark or we name a table's.
fn is_data_file(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default();
    let shape = name.replace(|c: char| c.is_ascii_digit(), "0");
    let is_part =
        ["part-00000", "part-m-00000", "part-r-00000"].iter().any(|it| shape.starts_with(it));
    let stem = shape.split('.').next().and_then(|stem| stem.split("_copy_").next());
    (is_part || stem == Some("000000_0")) && is_in_partition(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_tables_files_may_be_replaced() {
        for (path, expected) in [
            ("part-00003.parquet", true),
            ("day=1/part-m-00000.gz", true),
            ("day=1/000012_0_copy_3", true),
            ("part-list.docx", false),
            ("202401_report.xlsx", false),
            ("backup/part-00000.parquet", false),
        ] {
            assert_eq!(is_data_file(path), expected, "{path}");
        }
    }
}
