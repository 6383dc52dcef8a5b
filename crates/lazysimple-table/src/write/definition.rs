//! The DDL that goes with a table's files.

use lazysimple::{Dialect, Options};
use lazysimple_schema::{Column, Engine, Storage, TableDefinition};
use lazysimple_store::Location;

use crate::error::{Error, Result};
use crate::format::Format;
use crate::manifest::{DEFINITION, JobFile};
use crate::open::Table;

const TEXT_HEADING: &str = "-- For Hive, Spark, Athena and Impala.\n";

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
    place(&mut definition, dest);
    match format {
        Format::Text if dialect == Dialect::Hive => {
            // Only the first NULL marker is written.
            definition.properties.retain(|key, _| !key.starts_with("lazysimple."));
            let repair = definition.repair_statement().unwrap_or_default();
            Some(format!("{TEXT_HEADING}{}{repair}", definition.to_ddl(Storage::Text)))
        }
        Format::Parquet => Some(definition.to_parquet_ddl(definition.engine.unwrap_or_default())),
        Format::Text | Format::Arrow | Format::Records => None,
    }
}

/// Gives a definition this location, and the directory's name if it has none.
fn place(definition: &mut TableDefinition, directory: &Location) {
    let location = directory.url();
    if definition.name.is_empty() {
        let name = location.rsplit('/').next().unwrap_or_default();
        definition.name.push(name.replace(|c: char| !c.is_alphanumeric(), "_"));
    }
    definition.location = Some(location);
}

impl Table {
    /// The DDL of its Parquet files where they are, if that engine can read them.
    pub fn parquet_ddl(&self, engine: Engine) -> Result<String> {
        let root = self.root();
        if let Some(JobFile::Current(shape)) = JobFile::read(root)? {
            let suits = match engine {
                Engine::Hive => true,
                Engine::Hive2 => shape.forms.is_some(),
                _ => shape.forms.is_none(),
            };
            if !suits {
                return Err(Error::usage(format!(
                    "{engine} needs other files than {root} has; convert again for it"
                )));
            }
        }
        let mut definition = self.definition().clone();
        place(&mut definition, root);
        Ok(definition.to_parquet_ddl(engine))
    }
}

/// Whether two texts of DDL have the same statements.
pub(crate) fn is_same(stored: &[u8], ddl: &str) -> bool {
    stored == ddl.as_bytes()
        || ddl.strip_prefix(TEXT_HEADING).is_some_and(|it| stored == it.as_bytes())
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
