//! Prints the statements that make a table of our Parquet files known to an engine.

use super::print::{Storage, columns_with, list, literal};
use crate::defuse::defused;
use crate::engine::Engine;
use crate::table::TableDefinition;
use crate::types::{Column, HiveType, Quoted};

impl TableDefinition {
    /// The DDL of the table as Parquet, with the statement that registers its partitions. Its first
    /// line names the engine.
    ///
    /// ```
    /// use lazysimple_schema::{Engine, TableDefinition};
    ///
    /// let table = TableDefinition::parse("CREATE TABLE t (seen timestamp)", None)?;
    /// assert!(table.to_parquet_ddl(Engine::Spark).contains("`seen` timestamp_ntz"));
    /// # Ok::<(), lazysimple_schema::SchemaError>(())
    /// ```
    pub fn to_parquet_ddl(&self, engine: Engine) -> String {
        let repair = self.repair_statement().unwrap_or_default();
        let statements = match engine {
            Engine::Hive | Engine::Hive2 | Engine::Athena => self.for_hive() + &repair,
            Engine::Impala if self.partition_keys.is_empty() => self.for_hive(),
            Engine::Impala => {
                format!(
                    "{}ALTER TABLE {} RECOVER PARTITIONS;\n",
                    self.for_hive(),
                    self.quoted_name()
                )
            }
            Engine::Spark => self.for_spark() + &repair,
            Engine::Trino => self.for_trino(),
            Engine::DuckDb => self.for_duckdb(),
        };
        format!(
            "-- For {engine}. Another engine's: lazysimple schema show DIRECTORY --ddl --for ENGINE\n{statements}"
        )
    }

    fn all_columns(&self) -> Vec<Column> {
        [&self.columns[..], &self.partition_keys].concat()
    }

    fn for_hive(&self) -> String {
        self.create_external_table(Storage::Parquet, &|it| type_for(Engine::Hive, it))
    }

    /// Only a table of Spark's own kind can have `timestamp_ntz`.
    fn for_spark(&self) -> String {
        let columns = columns_with(&self.all_columns(), &|it| type_for(Engine::Spark, it));
        let mut lines = vec![format!("CREATE TABLE {} {columns}", self.quoted_name())];
        lines.push("USING parquet".to_owned());
        if !self.partition_keys.is_empty() {
            let keys = self.partition_keys.iter().map(|key| Quoted(&key.name).to_string());
            lines.push(format!("PARTITIONED BY ({})", joined(keys)));
        }
        lines.extend(self.comment.iter().map(|text| format!("COMMENT {}", literal(text))));
        lines.extend(self.location.iter().map(|url| format!("LOCATION {}", literal(url))));
        lines.join("\n") + ";\n"
    }

    fn for_trino(&self) -> String {
        let column = |column: &Column| {
            let own = format!(
                "{} {}",
                identifier(&column.name),
                type_for(Engine::Trino, &column.data_type)
            );
            match &column.comment {
                Some(text) => format!("{own} COMMENT {}", standard_literal(text)),
                None => own,
            }
        };
        let (schema, table) = match &self.name[..] {
            [.., schema, table] => (&**schema, &**table),
            [table] => ("default", &**table),
            [] => ("default", "t"),
        };
        let columns = list(self.all_columns().iter().map(column));
        let mut properties = vec!["format = 'PARQUET'".to_owned()];
        if let Some(url) = &self.location {
            properties.push(format!("external_location = {}", standard_literal(url)));
        }
        let mut registration = String::new();
        if !self.partition_keys.is_empty() {
            let keys =
                self.partition_keys.iter().map(|key| standard_literal(&key.name.to_lowercase()));
            properties.push(format!("partitioned_by = ARRAY[{}]", joined(keys)));
            let schema = standard_literal(schema);
            let table = standard_literal(table);
            registration = format!(
                "CALL hive.system.sync_partition_metadata({schema}, {table}, 'ADD', false);\n"
            );
        }

        let mut lines = vec!["SET SESSION hive.timestamp_precision = 'MICROSECONDS';".to_owned()];
        lines.push(format!(
            "CREATE TABLE hive.{}.{} {columns}",
            identifier(schema),
            identifier(table)
        ));
        lines.extend(self.comment.iter().map(|text| format!("COMMENT {}", standard_literal(text))));
        lines.push(format!("WITH {};\n{registration}", list(properties.into_iter())));
        lines.join("\n")
    }

    /// A view, whose columns come from the files. It has its partitions from the start.
    fn for_duckdb(&self) -> String {
        let directory = self.location.as_deref().unwrap_or(".");
        let directory = directory.strip_prefix("file://").unwrap_or(directory);
        let escape = |c: char| if "*?[".contains(c) { format!("[{c}]") } else { c.to_string() };
        let files = directory.chars().map(escape).collect::<String>() + "/**/*.parquet";
        // Partitions from before a column was added lack it.
        let mut arguments = vec![standard_literal(&files), "union_by_name = true".to_owned()];
        if self.partition_keys.is_empty() {
            arguments.push("hive_partitioning = false".to_owned());
        } else {
            let key = |key: &Column| {
                let own_type = type_for(Engine::DuckDb, &key.data_type);
                format!("{}: '{own_type}'", standard_literal(&key.name))
            };
            arguments
                .push(format!("hive_types = {{{}}}", joined(self.partition_keys.iter().map(key))));
        }
        let name = identifier(self.name.last().map_or("t", String::as_str));
        format!("CREATE VIEW {name} AS FROM read_parquet{};\n", list(arguments.into_iter()))
    }
}

/// The type that reads a column of our Parquet files.
fn type_for(engine: Engine, own: &HiveType) -> String {
    let is_standard = matches!(engine, Engine::Trino | Engine::DuckDb);
    let inner = |inner| type_for(engine, inner);
    match own {
        // Parquet holds a union as a struct of its tag and its members.
        HiveType::Union(members) => {
            let tag = Column::new("tag", HiveType::TinyInt);
            type_for(engine, &HiveType::Struct([vec![tag], Column::of_union(members)].concat()))
        }
        HiveType::Array(item) if is_standard => format!("array({})", inner(item)),
        HiveType::Array(item) => format!("array<{}>", inner(item)),
        HiveType::Map(key, value) if is_standard => {
            format!("map({}, {})", inner(key), inner(value))
        }
        HiveType::Map(key, value) => format!("map<{},{}>", inner(key), inner(value)),
        HiveType::Struct(fields) if is_standard => {
            let fields = fields
                .iter()
                .map(|it| format!("{} {}", identifier(&it.name), inner(&it.data_type)));
            format!("row({})", joined(fields))
        }
        HiveType::Struct(fields) => {
            let fields =
                fields.iter().map(|it| format!("{}:{}", Quoted(&it.name), inner(&it.data_type)));
            format!("struct<{}>", fields.collect::<Vec<_>>().join(","))
        }
        // Spark's plain `timestamp` is an instant, which it shows in the session's zone.
        HiveType::Timestamp if engine == Engine::Spark => "timestamp_ntz".to_owned(),
        HiveType::TimestampLocalZone if engine == Engine::DuckDb => "timestamptz".to_owned(),
        HiveType::Timestamp | HiveType::TimestampLocalZone if is_standard => {
            "timestamp(6)".to_owned()
        }
        // No metastore's Parquet reader takes a zoned type.
        HiveType::TimestampLocalZone => "timestamp".to_owned(),
        HiveType::Float if is_standard => "real".to_owned(),
        HiveType::String if is_standard => "varchar".to_owned(),
        HiveType::Binary if is_standard => "varbinary".to_owned(),
        primitive => primitive.to_string(),
    }
}

fn joined(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

fn identifier(name: &str) -> String {
    format!("\"{}\"", defused(&name.replace('"', "\"\"")))
}

/// Standard SQL has no backslash escapes, and its clients look for no `;` inside quotes.
fn standard_literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''").replace(char::is_control, " "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_engine_gets_its_types_and_its_way_to_register_partitions() {
        let ddl =
            "CREATE TABLE web.t (`it's` array<struct<at:timestamp>>) PARTITIONED BY (day date)";
        let table = TableDefinition::parse(ddl, None).unwrap();
        for (engine, column, registration) in [
            (Engine::Hive, "`it's` array<struct<`at`:timestamp>>", "MSCK REPAIR TABLE `web`.`t`"),
            (
                Engine::Impala,
                "array<struct<`at`:timestamp>>",
                "ALTER TABLE `web`.`t` RECOVER PARTITIONS",
            ),
            (Engine::Spark, "array<struct<`at`:timestamp_ntz>>", "MSCK REPAIR TABLE"),
            (
                Engine::Trino,
                r#""it's" array(row("at" timestamp(6)))"#,
                "sync_partition_metadata('web', 't'",
            ),
            (Engine::DuckDb, "read_parquet", "hive_types = {'day': 'date'}"),
        ] {
            let printed = table.to_parquet_ddl(engine);
            assert!(printed.starts_with(&format!("-- For {engine}.")), "{printed}");
            assert!(printed.contains(column) && printed.contains(registration), "{printed}");
        }
    }
}
