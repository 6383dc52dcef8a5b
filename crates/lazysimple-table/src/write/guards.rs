//! What every writer refuses, whether it writes a file or a directory.

use arrow_schema::Fields;
use lazysimple::{Mode, Options};
use lazysimple_store::Location;

use crate::error::{Error, Result};
use crate::manifest::DEFINITION;
use crate::open::TableBuilder;
use crate::partition::name::Level;

/// Whether a destination that a user typed stands for a directory. It does if it ends in `/` or is
/// one already.
pub(crate) fn names_directory(typed: &str, dest: &Location) -> Result<bool> {
    Ok(dest.is_named() && (typed.ends_with('/') || dest.is_directory()?))
}

/// Refuses to put output with no rows in the place of `dest`, if that has some. A source is most
/// often empty because its disk is not mounted, or because it was deleted after its conversion.
pub(crate) fn check_has_no_rows(dest: &Location, options: &Options) -> Result<()> {
    if !dest.is_named() || !dest.exists()? {
        return Ok(());
    }
    let builder = TableBuilder::new(dest.clone()).with_inferred_rows(1);
    let table = builder.with_options(options.clone().with_mode(Mode::Hive)).open();
    // What cannot be read may well have rows.
    if table.and_then(|table| table.has_rows()).unwrap_or(true) {
        return Err(Error::layout(format!(
            "the source has no rows, so {dest}, which has some, is not replaced; to empty it, remove it"
        )));
    }
    Ok(())
}

/// Refuses an output that would replace one of the schema's files.
///
/// A directory may hold the schema as its own `_CREATE_TABLE.sql`, if that already is `ddl`.
pub(crate) fn check_spares_schema(
    dest: &Location,
    schema_files: &[Location],
    ddl: Option<&str>,
) -> Result<()> {
    for file in schema_files.iter().filter(|file| dest.contains(file)) {
        let is_unchanged = dest.join(DEFINITION).contains(file)
            && file
                .read()?
                .zip(ddl)
                .is_some_and(|(stored, ddl)| super::definition::is_same(&stored, ddl));
        if !is_unchanged {
            let cause =
                format!("{dest} would replace the schema's file {file}, which is never written to");
            return Err(Error::usage(cause));
        }
    }
    Ok(())
}

/// The last names of a directory's path that are levels of these keys, outermost first.
pub(crate) fn own_levels(dest: &Location, keys: &Fields) -> Vec<Level> {
    let path = dest.absolute();
    let levels = path.rsplit(['/', '\\']).map_while(Level::parse);
    let mut levels: Vec<_> = levels.take_while(|it| keys.iter().any(|key| it.is_of(key))).collect();
    levels.reverse();
    levels
}

/// The error for a destination that is named like one of the partitions that would go inside it.
pub(crate) fn nested_in_itself(dest: &Location, level: &Level) -> Error {
    Error::usage(format!(
        "{dest} is named like a partition, and would get directories for the key {} inside it; give the table's own directory",
        level.key
    ))
}
