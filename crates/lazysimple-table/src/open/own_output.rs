//! What a source says about itself, if we wrote it.

use arrow_schema::{Field, Fields, TimeUnit};
use lazysimple_schema::{Column, TableDefinition, parse_type, to_arrow};
use lazysimple_store::Location;

use crate::error::{Error, Result};
use crate::format::fit::namesake;
use crate::manifest::{self, JobFile, Shape};
use crate::partition::name::Level;
use crate::partition::{Found, Marks, Source, SourceKind};

/// The hidden names that a listing must report.
pub(super) const MARKS: Marks = Marks {
    files: &[manifest::UNFINISHED, manifest::SUCCESS, manifest::DEFINITION],
    directory: manifest::FOLDER,
};

#[derive(Default)]
pub(super) struct OwnOutput {
    /// `None` unless a conversion of this release or a later one wrote it.
    pub shape: Option<Shape>,
    pub notice: Option<String>,
    /// Its `_CREATE_TABLE.sql`, if it has one.
    definition: Option<Location>,
}

impl OwnOutput {
    /// Refuses a source that is unfinished, or that is part of a table that is.
    pub fn of(source: &Source, found: &Found) -> Result<Self> {
        let root = &source.root;
        if let Some(mark) = found.marks.iter().find(|it| it.name() == manifest::UNFINISHED) {
            return Err(unfinished(&root.join(mark.directory())));
        }
        for directory in directories_above(source) {
            // We may have no right to look outside the source.
            if matches!(directory.join(manifest::UNFINISHED).read(), Ok(Some(_))) {
                return Err(unfinished(&directory));
            }
        }

        let has = |path: &str| found.marks.iter().any(|mark| mark.path == path);
        let mut own = Self::default();
        if has(manifest::DEFINITION) {
            own.definition = Some(root.join(manifest::DEFINITION));
        }
        if found.has_marked_directory {
            match JobFile::read(root)? {
                Some(JobFile::Current(shape)) => own.shape = Some(shape),
                Some(JobFile::Version1(_)) if !has(manifest::SUCCESS) => {
                    own.notice = Some(format!(
                        "{root} has no _SUCCESS, so the conversion that wrote it did not finish, and rows may be missing"
                    ));
                }
                _ => {}
            }
        }
        Ok(own)
    }

    /// Gives keys that were found in the names of directories the types that they were written with.
    pub fn type_keys(&self, keys: &mut [Field], unit: TimeUnit) -> Result<()> {
        if keys.is_empty() {
            return Ok(());
        }
        let written = to_arrow(&self.written_keys()?, unit).fields;
        for key in keys {
            if let Some((_, typed)) = namesake(&written, key) {
                *key = Field::clone(typed);
            }
        }
        Ok(())
    }

    fn written_keys(&self) -> Result<Vec<Column>> {
        if let Some(shape) = &self.shape {
            let keys = shape.partition_keys.iter().filter_map(|key| {
                Some(Column::new(&key.name, parse_type(key.hive_type.as_ref()?).ok()?))
            });
            return Ok(keys.collect());
        }
        let Some(file) = &self.definition else { return Ok(Vec::new()) };
        let ddl = String::from_utf8_lossy(&file.read()?.unwrap_or_default()).into_owned();
        // The parser takes only tables of text.
        let definition = TableDefinition::parse(&ddl.replace("\nSTORED AS PARQUET\n", "\n"), None);
        Ok(definition.map(|definition| definition.partition_keys).unwrap_or_default())
    }

    /// Whether a file with these columns is from before the table's last ones were added.
    pub fn is_narrow(&self, columns: &Fields) -> bool {
        self.shape.as_ref().is_some_and(|shape| columns.len() < shape.columns.len())
    }
}

fn unfinished(directory: &Location) -> Error {
    Error::layout(format!(
        "{directory} is unfinished: the job that writes it is running or has stopped; run that job again to finish it"
    ))
}

/// The directories outside the source that may be the root of its table: those that it is below
/// through `key=value` directories alone.
fn directories_above(source: &Source) -> Vec<Location> {
    if !source.root.is_named() {
        return Vec::new();
    }
    let path = source.root.absolute();
    let mut names = path.rsplit(['/', '\\']);
    let mut directory = source.root.clone();
    let mut above = Vec::new();
    if source.kind == SourceKind::File {
        names.next();
        directory = directory.parent();
    }
    for _ in names.take_while(|name| Level::parse(name).is_some()) {
        directory = directory.parent();
        above.push(directory.clone());
    }
    above
}
