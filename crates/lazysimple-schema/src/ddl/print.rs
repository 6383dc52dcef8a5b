//! Prints `CREATE TABLE`. Names are quoted and strings escaped, so users' text stays text.

use std::fmt::Write;

use crate::defuse::defused;
use crate::table::{LAZY_SIMPLE_SERDE, SERDE_KEY, TableDefinition};
use crate::types::{Column, HiveType, Quoted};

/// Gives a type's text.
type Spelling<'a> = &'a dyn Fn(&HiveType) -> String;

/// How the files of a printed table are stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    /// Hive text, with the definition's properties.
    Text,
    /// Parquet.
    Parquet,
}

impl TableDefinition {
    pub(super) fn quoted_name(&self) -> String {
        let parts: Vec<_> = self.name[self.name.len().saturating_sub(2)..]
            .iter()
            .map(|part| Quoted(part).to_string())
            .collect();
        if parts.is_empty() { "`t`".to_owned() } else { parts.join(".") }
    }

    /// The statement that makes a metastore find the table's partitions, if it has any.
    pub fn repair_statement(&self) -> Option<String> {
        (!self.partition_keys.is_empty())
            .then(|| format!("MSCK REPAIR TABLE {};\n", self.quoted_name()))
    }

    /// The `CREATE EXTERNAL TABLE` statement, for Hive, Spark and Athena.
    ///
    /// In a name, a control character, `;` or `${` becomes `\uXXXX`. [`Self::parse`] undoes that,
    /// but to Hive it is another name.
    pub fn to_ddl(&self, storage: Storage) -> String {
        self.create_external_table(storage, &|own| format!("{own:#}"))
    }

    pub(super) fn create_external_table(&self, storage: Storage, spelling: Spelling) -> String {
        let columns = |columns| columns_with(columns, spelling);
        let mut ddl =
            format!("CREATE EXTERNAL TABLE {} {}", self.quoted_name(), columns(&self.columns));
        let mut clause = |keyword: &str, value: String| _ = write!(ddl, "\n{keyword} {value}");
        if let Some(comment) = &self.comment {
            clause("COMMENT", literal(comment));
        }
        if !self.partition_keys.is_empty() {
            clause("PARTITIONED BY", columns(&self.partition_keys));
        }
        let properties =
            self.properties.iter().filter(|(key, _)| storage == Storage::Text && *key != SERDE_KEY);
        // Hive looks for these among the table's properties, and for the rest among the serde's.
        let (of_table, of_serde): (Vec<_>, Vec<_>) = properties
            .partition(|(key, _)| key.starts_with("skip.") || key.starts_with("textinputformat."));
        if storage == Storage::Text {
            clause(
                "ROW FORMAT SERDE",
                literal(self.properties.get(SERDE_KEY).map_or(LAZY_SIMPLE_SERDE, String::as_str)),
            );
        }
        let pairs = |pairs: &[(&String, &String)]| {
            list(pairs.iter().map(|(key, value)| format!("{} = {}", literal(key), literal(value))))
        };
        if !of_serde.is_empty() {
            clause("WITH SERDEPROPERTIES", pairs(&of_serde));
        }
        clause(
            "STORED AS",
            if storage == Storage::Text { "TEXTFILE" } else { "PARQUET" }.to_owned(),
        );
        if let Some(location) = &self.location {
            clause("LOCATION", literal(location));
        }
        if !of_table.is_empty() {
            clause("TBLPROPERTIES", pairs(&of_table));
        }
        ddl + ";\n"
    }
}

pub(super) fn list(items: impl Iterator<Item = String>) -> String {
    format!("(\n  {}\n)", items.collect::<Vec<_>>().join(",\n  "))
}

pub(super) fn columns_with(columns: &[Column], spelling: Spelling) -> String {
    list(columns.iter().map(|column| {
        let comment =
            column.comment.as_deref().map(|comment| format!(" COMMENT {}", literal(comment)));
        format!(
            "{} {}{}",
            Quoted(&column.name),
            spelling(&column.data_type),
            comment.unwrap_or_default()
        )
    }))
}

pub(super) fn literal(text: &str) -> String {
    format!("'{}'", defused(&text.replace('\\', r"\\").replace('\'', r"\'")))
}
