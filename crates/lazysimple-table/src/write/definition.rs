//! The DDL that goes with a table's files.

use lazysimple::{Dialect, Options};
use lazysimple_schema::{Column, HiveType, Storage, TableDefinition};
use lazysimple_store::Location;

use crate::error::{Error, Result};
use crate::format::Format;
use crate::manifest::DEFINITION;

/// The DDL of a table in `dest` whose files have `columns` columns, if Hive can read those files.
pub(crate) fn ddl(
    dest: &Location,
    mut definition: TableDefinition,
    columns: usize,
    format: Format,
    dialect: Dialect,
) -> Option<String> {
    // The definition lacks any column that Hive has no type for.
    if definition.columns.len() != columns {
        return None;
    }
    let location = dest.url();
    if definition.name.is_empty() {
        let name = location.rsplit('/').next()?;
        definition.name.push(name.replace(|c: char| !c.is_alphanumeric(), "_"));
    }
    definition.location = Some(location);
    let ddl = match format {
        Format::Text if dialect == Dialect::Hive => definition.to_ddl(Storage::Text),
        Format::Parquet => {
            definition.columns.iter_mut().for_each(|column| without_unions(&mut column.data_type));
            definition.to_ddl(Storage::Parquet)
        }
        Format::Text | Format::Arrow | Format::Records => return None,
    };
    Some(ddl + &definition.repair_statement().unwrap_or_default())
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
        false => Err(Error::usage(format!(
            "the rows have other columns, types, keys or another format than {} says",
            dest.join(DEFINITION)
        ))),
    }
}
