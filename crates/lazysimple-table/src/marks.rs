//! The files of a table that we write: which are data, its definition, and the mark that it is whole.

use lazysimple::{Dialect, Options};
use lazysimple_schema::{Column, HiveType, Storage, TableDefinition};

use crate::error::{Error, Result};
use crate::store::{Entry, HIDDEN_PREFIX, Location};
use crate::table::Format;

/// Readers of Hive tables pass over this directory.
pub(crate) const FOLDER: &str = "_lazysimple";
pub(crate) const SUCCESS: &str = "_SUCCESS";
const DEFINITION: &str = "_CREATE_TABLE.sql";

/// Writes the DDL of a table of `columns` columns, where Hive can read it, and then `_SUCCESS`.
pub(crate) fn finish(
    dest: &Location,
    definition: &TableDefinition,
    columns: usize,
    format: Format,
    dialect: Dialect,
) -> Result<()> {
    // The definition lacks any column that Hive has no type for.
    let suits_hive =
        definition.columns.len() == columns && (format != Format::Text || dialect == Dialect::Hive);
    if let Some(ddl) = ddl(dest, definition.clone(), format).filter(|_| suits_hive) {
        dest.join(DEFINITION).write_bytes(ddl.as_bytes())?;
    }
    dest.join(SUCCESS).write_bytes(b"")
}

fn ddl(dest: &Location, mut definition: TableDefinition, format: Format) -> Option<String> {
    let location = match dest.canonical() {
        path if path.starts_with('/') => format!("file://{path}"),
        url => url,
    };
    if definition.name.is_empty() {
        let name = location.rsplit('/').next()?;
        definition.name.push(name.replace(|c: char| !c.is_alphanumeric(), "_"));
    }
    definition.location = Some(location);
    let ddl = match format {
        Format::Text => definition.to_ddl(Storage::Text),
        Format::Parquet => {
            definition.columns.iter_mut().for_each(|column| without_unions(&mut column.data_type));
            definition.to_ddl(Storage::Parquet)
        }
        Format::Arrow | Format::Records => return None,
    };
    Some(ddl + &definition.repair_statement().unwrap_or_default())
}

pub(crate) fn name(file: &Entry) -> &str {
    file.path.rsplit('/').next().unwrap_or_default()
}

/// Whether it is a note or a leftover of ours, and no data.
pub(crate) fn is_ours(file: &Entry) -> bool {
    file.path.split_once('/').is_some_and(|(top, _)| top == FOLDER)
        || name(file).starts_with(HIDDEN_PREFIX)
}

pub(crate) fn check_replaceable(dest: &Location, files: &[Entry]) -> Result<()> {
    files.iter().find(|file| !is_ours(file) && !is_table_file(file)).map_or(Ok(()), |other| {
        Err(Error::Usage(format!(
            "{dest} holds {}, which is not a table's file, so it is not replaced",
            other.path
        )))
    })
}

/// Whether the file is named as Hive, Spark or we name a table's. Only such files are replaced, so
/// that a slip in DEST cannot empty some other directory.
fn is_table_file(file: &Entry) -> bool {
    let name =
        name(file).strip_suffix(".crc").map_or(name(file), |name| name.trim_start_matches('.'));
    let shape = name.replace(|c: char| c.is_ascii_digit(), "0");
    let is_data =
        ["part-00000", "part-m-00000", "part-r-00000"].iter().any(|start| shape.starts_with(start))
            || shape
                .split('.')
                .next()
                .is_some_and(|stem| stem.split("_copy_").next() == Some("000000_0"));
    // An object store's mark of an empty directory.
    let is_mark = file.size == Some(0) && name.contains('=');
    let is_in_partition = file.path.rsplit('/').skip(1).all(|folder| folder.contains('='));
    is_in_partition && (is_data || is_mark || [SUCCESS, DEFINITION].contains(&name))
}

/// Parquet holds a union as a struct of its tag and its members.
fn without_unions(hive_type: &mut HiveType) {
    if let HiveType::Union(members) = hive_type {
        let members = Column::of_union(members);
        *hive_type = HiveType::Struct(
            [Column::new("tag", HiveType::TinyInt)].into_iter().chain(members).collect(),
        );
    }
    match hive_type {
        HiveType::Array(inner) | HiveType::Map(_, inner) => without_unions(inner),
        HiveType::Struct(fields) => {
            fields.iter_mut().for_each(|field| without_unions(&mut field.data_type))
        }
        _ => {}
    }
}

/// Refuses text that the definition in `dest`, if it has one, would misread.
pub(crate) fn check_appendable(
    dest: &Location,
    added: &TableDefinition,
    dialect: Dialect,
) -> Result<()> {
    let Some(ddl) = dest.join(DEFINITION).read()? else { return Ok(()) };
    let typed = |columns: &[Column]| -> Vec<_> {
        columns
            .iter()
            .map(|column| format!("{} {}", column.name, column.data_type).to_lowercase())
            .collect()
    };
    let fits = |own: TableDefinition| {
        dialect == Dialect::Hive
            && typed(&added.columns).starts_with(&typed(&own.columns))
            && typed(&added.partition_keys) == typed(&own.partition_keys)
            && Options::from_properties(&own.properties)
                .is_ok_and(|own| own.properties() == added.properties)
    };
    match TableDefinition::parse(&String::from_utf8_lossy(&ddl), None).is_ok_and(fits) {
        true => Ok(()),
        false => Err(Error::Usage(format!(
            "the rows have other columns, types, keys or another format than {} says",
            dest.join(DEFINITION)
        ))),
    }
}
