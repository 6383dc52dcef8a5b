//! Takes over a directory that release 0.1.0 wrote.
//!
//! That release recorded one digest of all inputs, and neither sizes nor checksums of its files. So
//! a partition of its is kept only if the inputs and settings are still the same, and its files are
//! Parquet, whose footers show that they are whole. Under the same inputs and settings any other is
//! written again, to the same rows. Otherwise it counts as changed.

use foldhash::{HashMap, HashSet};
use lazysimple::{Dialect, Mode};
use lazysimple_store::Location;
use serde_json::{Value, json};

use super::Conversion;
use super::outputs::OutputPartition;
use crate::format::columnar::ColumnarFile;
use crate::format::{Format, TableFile};
use crate::manifest::{Digest, FOLDER, FileRecord, PartitionRecord, Version1};
use crate::open::Table;
use crate::partition::{PartitionLocation, name};
use crate::write::{Contents, StoredPartition};

pub(super) struct EarlierJob {
    settings: Value,
    /// This conversion's settings, as that release spelt them.
    own_settings: Value,
    has_same_inputs: bool,
    /// The names of the files of each directory, if they lost nothing and are Parquet.
    keepable: HashMap<String, Vec<String>>,
}

impl EarlierJob {
    pub fn new(
        job: Version1,
        conversion: &Conversion,
        partitions: &[OutputPartition],
        contents: &Contents,
    ) -> Self {
        let table = &conversion.table;
        let mut earlier = Self {
            has_same_inputs: job.split_bytes > 0 && job.inputs == inputs_digest(table).to_string(),
            settings: job.settings,
            own_settings: settings(conversion),
            keepable: HashMap::default(),
        };
        if !earlier.is_same() || conversion.format != Format::Parquet {
            return earlier;
        }
        // It numbered the files of the whole table in one series.
        let mut numbers = Vec::new();
        for listed in table.listed() {
            let first = numbers.last().map_or(0, |range: &std::ops::Range<usize>| range.end);
            numbers.push(first..first + table.splits_of(listed, job.split_bytes).len());
        }
        let notes: HashSet<_> = contents.notes.iter().collect();
        for OutputPartition { directory, sources } in partitions {
            let own = sources.iter().flat_map(|&source| numbers[source].clone());
            if !own.clone().any(|number| notes.contains(&format!("{FOLDER}/losses-{number:05}"))) {
                let names = own.map(|number| conversion.file_name(number)).collect();
                earlier.keepable.insert(directory.clone(), names);
            }
        }
        earlier
    }

    /// Whether it had this conversion's inputs and settings.
    pub fn is_same(&self) -> bool {
        self.has_same_inputs && self.other_setting().is_none()
    }

    /// The name of the first setting that it had otherwise.
    pub fn other_setting(&self) -> Option<&str> {
        let mut own = self.own_settings.as_object()?.iter();
        own.find(|(name, value)| self.settings[name] != **value).map(|(name, _)| &**name)
    }

    /// What keeps one definition from reading both its files and this conversion's, if anything.
    pub fn conflict(&self) -> Option<&'static str> {
        let differs = |name: &str| self.settings[name] != self.own_settings[name];
        let is_text = self.settings["format"] == "Text";
        if differs("format") {
            Some("another format")
        } else if differs("columns") {
            Some("other columns")
        } else if differs("engine") {
            Some("other forms of Parquet")
        } else if is_text && (differs("properties") || differs("dialect")) {
            Some("other delimiters or properties")
        } else {
            None
        }
    }

    pub fn wrote_rejects_to(&self, file: &Location) -> bool {
        self.is_same() && self.settings["rejects"] == file.canonical()
    }

    /// The path of a file that it cannot have written.
    pub fn stranger_among<'a>(&self, stored: &'a StoredPartition) -> Option<&'a str> {
        let is_ours = |name: &str| {
            let stem = name.split('.').next().and_then(|stem| stem.strip_prefix("part-"));
            stem.is_some_and(|number| number.parse::<u64>().is_ok())
        };
        stored.files.iter().find(|file| !is_ours(file.name())).map(|file| &*file.path)
    }

    /// The records of a partition's files, if it can be kept.
    pub fn whole_files(
        &self,
        root: &Location,
        directory: &str,
        stored: &StoredPartition,
    ) -> Option<Vec<FileRecord>> {
        let expected = self.keepable.get(directory)?.iter().map(|it| name::join(directory, it));
        if !expected.eq(stored.files.iter().map(|file| &*file.path)) {
            return None;
        }
        let mut records = Self::bare_record(directory, stored).files;
        for (entry, record) in stored.files.iter().zip(&mut records) {
            let file = TableFile::whole(root, entry.clone());
            let unit = arrow_schema::TimeUnit::Microsecond;
            record.rows = ColumnarFile::open(root, &file, Format::Parquet, unit).ok()?.rows;
        }
        Some(records)
    }

    /// A record that only says that these files are ours.
    pub fn bare_record(directory: &str, stored: &StoredPartition) -> PartitionRecord {
        let files = stored.files.iter().map(|file| FileRecord {
            name: file.name().to_owned(),
            size: file.size.unwrap_or(0),
            checksum: None,
            rows: None,
            bounds: Vec::new(),
        });
        PartitionRecord::new(directory, files.collect())
    }
}

/// Of each file's path, size, and modification time or ETag.
fn inputs_digest(table: &Table) -> Digest {
    let is_local = table.root().local_path().is_some();
    let mut files = Vec::new();
    for listed in table.listed() {
        let (PartitionLocation::Below(directory) | PartitionLocation::Elsewhere(directory)) =
            &listed.partition.location;
        for TableFile { path, size, version, .. } in &listed.files {
            let modified = version.split('-').next().unwrap_or_default();
            files.push((
                name::join(directory, path),
                size,
                if is_local { modified } else { version },
            ));
        }
    }
    Digest::of_json(&files)
}

/// The spellings are those of that release. The fixtures in `testdata/release-0.1.0` pin them.
fn settings(conversion: &Conversion) -> Value {
    let table = &conversion.table;
    let (mode, allowed) = table.options().policy();
    let column = |field: &arrow_schema::FieldRef| {
        let length = match lazysimple_schema::declared_type(field) {
            Some(declared) => format!("Some({})", capitalised(&declared.to_string())),
            None => "None".to_owned(),
        };
        format!("{} {} {length}", field.name(), field.data_type())
    };
    let compression = conversion.compression.map(|it| format!("Some({})", capitalised(it.name())));
    let history = table.schema_history();
    json!({
        "columns": table.schema().fields().iter().map(column).collect::<Vec<_>>(),
        "properties": table.definition().properties,
        "schema's history": (!history.is_empty()).then_some(history),
        "dialect": if table.options().dialect() == Dialect::Flat { "Flat" } else { "Hive" },
        "mode": if mode == Mode::Hive { "Hive" } else { "Strict" },
        "allowed losses": allowed.iter().map(|kind| kind.name()).collect::<Vec<_>>(),
        "format": capitalised(conversion.format.name()).replace("Thrift", "Records"),
        "compression": compression.as_deref().unwrap_or("None"),
        "engine": conversion.forms_name(),
        "file size": conversion.file_bytes,
    })
}

fn capitalised(word: &str) -> String {
    word[..1].to_uppercase() + &word[1..]
}
