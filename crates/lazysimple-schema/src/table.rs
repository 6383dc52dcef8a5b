//! A table's definition, from whichever tool printed it.

use std::collections::BTreeMap;

use crate::engine::Engine;
use crate::error::{Result, SchemaError};
use crate::types::Column;

/// The property that names the SerDe, as in Hive's own table descriptors.
pub const SERDE_KEY: &str = "serialization.lib";
/// The usual SerDe of text tables.
pub const LAZY_SIMPLE_SERDE: &str = "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe";
/// The SerDe whose field delimiter is text of any length.
pub const MULTI_DELIMIT_SERDE: &str = "org.apache.hadoop.hive.serde2.MultiDelimitSerDe";

pub(crate) const VIEW: &str =
    "this is a view, which has no files; use the table that it selects from";
pub(crate) const NESTED_KEY: &str = "partition keys must be of primitive types";

/// A table stored as Hive text.
///
/// ```
/// let table = lazysimple_schema::TableDefinition::parse(
///     r"CREATE TABLE t (id INT) PARTITIONED BY (day DATE) ROW FORMAT DELIMITED FIELDS TERMINATED BY '\t'",
///     None,
/// )?;
/// assert_eq!((&*table.partition_keys[0].name, &*table.properties["field.delim"]), ("day", "\t"));
/// # Ok::<(), lazysimple_schema::SchemaError>(())
/// ```
#[derive(Debug, Clone, PartialEq, Default)]
pub struct TableDefinition {
    /// The parts of the name, such as database and table.
    pub name: Vec<String>,
    /// The text of its `COMMENT`.
    pub comment: Option<String>,
    /// The columns that are in the files.
    pub columns: Vec<Column>,
    /// The columns that are in the names of directories.
    pub partition_keys: Vec<Column>,
    /// Serde and table properties together, as raw text. [`SERDE_KEY`] names an unusual SerDe.
    pub properties: BTreeMap<String, String>,
    /// Where the files are.
    pub location: Option<String>,
    /// The partitions that have a location of their own.
    pub partitions: Vec<PartitionDefinition>,
    /// The engine that printed it, where that shows.
    pub engine: Option<Engine>,
}

/// A partition with a `LOCATION`.
#[derive(Debug, Clone, PartialEq)]
pub struct PartitionDefinition {
    /// The text of each key's value, in the order of the keys.
    pub values: Vec<String>,
    /// A URL, or a path from the table's location.
    pub location: String,
}

/// A table that a text defines, or why it is not one that we can read.
pub(crate) struct Candidate {
    pub name: Vec<String>,
    pub table: Result<TableDefinition>,
    /// A view counts only if it is asked for, or if there is nothing else.
    pub is_view: bool,
}

impl TableDefinition {
    /// Parses `CREATE TABLE` as Hive, Spark, Athena, Impala, Trino or Sqoop prints it, or the JSON
    /// of `aws glue get-table`. Where the text defines several tables, `name` picks one.
    pub fn parse(text: &str, name: Option<&str>) -> Result<Self> {
        let mut tables = candidates(text)?;
        if name.is_none() && tables.iter().any(|table| !table.is_view) {
            tables.retain(|table| !table.is_view);
        }
        let names = tables
            .iter()
            .map(|table| table.name.join(".").escape_debug().to_string())
            .collect::<Vec<_>>()
            .join(", ");
        if let Some(name) = name {
            let wanted: Vec<_> = name.split('.').map(str::to_owned).collect();
            tables.retain(|table| is_same_table(&table.name, &wanted));
        }
        let choices = tables.iter().map(|table| table.name.join(".")).collect();
        let problem = match (tables.pop(), name) {
            (Some(only), _) if tables.is_empty() => return only.table,
            (Some(_), _) => format!("there are several tables; pick one: {names}"),
            (None, Some(name)) if !names.is_empty() => {
                format!("there is no table {name:?}, only {names}")
            }
            (None, _) => "there is no CREATE TABLE statement or Glue table here".to_owned(),
        };
        Err(SchemaError::new(text, 0..0, problem).with_tables(choices))
    }

    /// As [`Self::parse`], but a text that defines no table is taken as a column list.
    pub fn parse_or_columns(text: &str, name: Option<&str>) -> Result<Self> {
        if candidates(text)?.is_empty() {
            return Ok(Self { columns: crate::parse_columns(text)?, ..Self::default() });
        }
        Self::parse(text, name)
    }
}

fn candidates(text: &str) -> Result<Vec<Candidate>> {
    let is_json = text.trim_start_matches('\u{feff}').trim_start().starts_with('{');
    if is_json { crate::glue::tables(text) } else { crate::ddl::tables(text) }
}

/// Names match as far as both go, from the table's own name outwards.
pub(crate) fn is_same_table(left: &[String], right: &[String]) -> bool {
    left.iter()
        .rev()
        .zip(right.iter().rev())
        .all(|(left, right)| left.to_lowercase() == right.to_lowercase())
}

/// The value to keep under [`SERDE_KEY`], or why the SerDe is refused.
pub(crate) fn check_serde(class: &str) -> Result<Option<&'static str>, String> {
    match class.rsplit('.').next() {
        Some("LazySimpleSerDe") => Ok(None),
        Some("MultiDelimitSerDe") => Ok(Some(MULTI_DELIMIT_SERDE)),
        _ => Err(format!(
            "the table uses the SerDe {class:?}; only LazySimpleSerDe and MultiDelimitSerDe are read"
        )),
    }
}

/// Takes a `STORED AS` name or an input format's class.
pub(crate) fn check_format(format: &str) -> Result<(), String> {
    let text = [
        "TEXTFILE",
        "TextInputFormat",
        "CombineTextInputFormat",
        "DeprecatedLzoTextInputFormat",
        "LzoTextInputFormat",
    ];
    if text
        .iter()
        .any(|name| format.rsplit('.').next().is_some_and(|last| last.eq_ignore_ascii_case(name)))
    {
        return Ok(());
    }
    Err(format!("the table is stored as {format:?}, not as text"))
}

/// Refuses the properties under which a table's rows are not simply those of its files.
pub(crate) fn check_property(key: &str, value: &str) -> Result<(), String> {
    let problem = match &*key.to_ascii_lowercase() {
        "transactional" if value.eq_ignore_ascii_case("true") => {
            "only the metastore knows which of its files count"
        }
        "storage.location.template" => {
            "its partitions are not in key=value directories; remove it and the partition keys to read the files alone"
        }
        "table_type" if ["iceberg", "delta"].contains(&&*value.to_ascii_lowercase()) => {
            "its files are not Hive text"
        }
        "spark.sql.sources.provider" if !value.eq_ignore_ascii_case("hive") => {
            "Spark reads it by other rules than Hive's"
        }
        _ => return Ok(()),
    };
    Err(format!("the table has {key}={}: {problem}", value.escape_debug()))
}
