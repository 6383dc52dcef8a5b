//! The body of `CREATE TABLE`.

use std::collections::BTreeMap;

use crate::cursor::{Cursor, Strings};
use crate::engine::Engine;
use crate::error::Result;
use crate::parse::{self, Names};
use crate::table::{
    PartitionDefinition, SERDE_KEY, TableDefinition, check_format, check_property, check_serde,
};
use crate::types::Column;

/// The clauses of `ROW FORMAT DELIMITED`, and Trino's names for the same properties.
const DELIMITED: [(&str, &str); 6] = [
    ("fields terminated by", "field.delim"),
    ("escaped by", "escape.delim"),
    ("collection items terminated by", "collection.delim"),
    ("map keys terminated by", "mapkey.delim"),
    ("lines terminated by", "line.delim"),
    ("null defined as", "serialization.null.format"),
];
/// How many lines after the columns are searched for Spark's layout.
const SPARK_LINES: usize = 64;
const TRINO: [(&str, &str); 6] = [
    ("textfile_field_separator", "field.delim"),
    ("field_delimiter", "field.delim"),
    ("textfile_field_separator_escape", "escape.delim"),
    ("null_format", "serialization.null.format"),
    ("skip_header_line_count", "skip.header.line.count"),
    ("skip_footer_line_count", "skip.footer.line.count"),
];

/// How the statement's strings are written, which must be known before any is read.
pub(super) fn strings_of(cursor: &Cursor, name: &[String]) -> Strings {
    let mut ahead = cursor.clone();
    ahead.strings = Strings::Standard;
    ahead.skip_token();
    let mut clauses = ahead.rest().lines().take(SPARK_LINES).map(str::trim_end);
    if ahead.eat("comment") {
        ahead.skip_token();
    }
    if ahead.eat("with (") {
        return Strings::Standard;
    }
    // Spark names the database, puts the format on lines of its own, and pads `=`.
    let is_spark = name.len() > 1
        && cursor.rest().starts_with('(')
        && clauses.clone().take_while(|line| !line.ends_with(';')).any(|line| line == "STORED AS")
        && clauses.find(|line| line.starts_with("  '")).is_some_and(|line| line.contains("' = '"));
    if is_spark { Strings::PrintedBySpark } else { Strings::Hive }
}

#[derive(Default)]
pub(super) struct Draft {
    pub(super) table: TableDefinition,
    /// These override the serde's, which are in `table`.
    pub(super) table_properties: BTreeMap<String, String>,
    names: Names,
    /// The location of each partition that has one, by its values.
    pub(super) locations: BTreeMap<Vec<String>, String>,
}

impl Draft {
    pub fn parse(cursor: &mut Cursor, is_transactional: bool) -> Result<Self> {
        let (mut draft, start) = (Self::default(), cursor.position());
        if is_transactional {
            check_property("transactional", "true")
                .map_err(|message| cursor.error_since(start, message))?;
        }
        draft.table.engine = match cursor.strings {
            Strings::Standard => Some(Engine::Trino),
            Strings::PrintedBySpark => Some(Engine::Spark),
            Strings::Hive => None,
        };
        if cursor.eat("(") {
            draft.table.columns = draft.columns(cursor)?;
        }
        while draft.clause(cursor)? {}
        if draft.table.columns.is_empty() {
            return Err(cursor.error(
                start..start,
                "the statement lists no columns; use the output of SHOW CREATE TABLE",
            ));
        }
        let is_end = cursor.rest().is_empty()
            || super::starts_statement(cursor)
            || [";", "create", "time taken", "createtab_stmt", "( 1 row"]
                .iter()
                .any(|next| cursor.clone().eat(next));
        if is_end { Ok(draft) } else { Err(cursor.expected("a clause of CREATE TABLE, or `;`")) }
    }

    pub fn finish(mut self, name: Vec<String>) -> TableDefinition {
        self.table.properties.extend(self.table_properties);
        let is_impalas = |key: &String| key == "OBJCAPABILITIES" || key.starts_with("impala.");
        if self.table.properties.keys().any(is_impalas) {
            self.table.engine.get_or_insert(Engine::Impala);
        }
        let partition = |(values, location)| PartitionDefinition { values, location };
        let partitions = self.locations.into_iter().map(partition).collect();
        TableDefinition { name, partitions, ..self.table }
    }

    /// The columns up to `)`. Constraints say nothing about the text.
    pub(super) fn columns(&mut self, cursor: &mut Cursor) -> Result<Vec<Column>> {
        let column = |cursor: &mut Cursor| {
            let is_constraint = ["primary key", "foreign key", "constraint", "unique (", "check ("]
                .iter()
                .any(|start| cursor.clone().eat(start));
            let mut column =
                if is_constraint { None } else { Some(parse::column(cursor, &mut self.names, 0)?) };
            let is_clause = [
                "default",
                "check",
                "unique",
                "primary",
                "references",
                "constraint",
                "enable",
                "disable",
                "null",
                "not",
                "with",
            ];
            if column.is_none() || is_clause.iter().any(|word| cursor.clone().eat(word)) {
                while !cursor.rest().is_empty() && !cursor.rest().starts_with([',', ')']) {
                    match &mut column {
                        Some(column) if cursor.eat("comment") => {
                            column.comment = Some(cursor.string()?)
                        }
                        _ => cursor.skip_token(),
                    }
                }
            }
            Ok(column)
        };
        Ok(cursor.list(")", column)?.into_iter().flatten().collect())
    }

    /// Takes one clause, and says whether there was one.
    pub(super) fn clause(&mut self, cursor: &mut Cursor) -> Result<bool> {
        let start = cursor.position();
        if let Some((_, key)) = DELIMITED.iter().find(|(words, _)| cursor.eat(words)) {
            self.table.properties.insert((*key).to_owned(), cursor.string()?);
        } else if cursor.eat("comment") {
            self.table.comment = Some(cursor.string()?);
        } else if cursor.eat("partitioned by (") {
            self.partition_keys(cursor)?;
        } else if cursor.eat("row format serde") {
            self.serde(cursor)?;
        } else if cursor.eat("with serdeproperties") || cursor.eat("options") {
            self.table.properties.extend(properties(cursor)?);
        } else if cursor.eat("tblproperties") || cursor.eat("table properties") {
            self.table_properties.extend(properties(cursor)?);
        } else if cursor.eat("location") {
            self.table.location = Some(cursor.string()?);
        } else if cursor.eat("stored as directories")
            || ["row format delimited", "uncached", "buckets"].iter().any(|words| cursor.eat(words))
        {
        } else if cursor.eat("stored as") || cursor.eat("stored by") {
            storage_format(cursor)?;
        } else if cursor.eat("using") {
            self.table.engine = Some(Engine::Spark);
            let message = match &*cursor.qualified_name()?.join(".").to_ascii_lowercase() {
                "hive" => return Ok(true),
                "text" => "`USING text` hides the delimiters; ask Spark for `SHOW CREATE TABLE ... AS SERDE`".to_owned(),
                other => format!("the table is stored as {other:?}, not as Hive text"),
            };
            return Err(cursor.error_since(start, message));
        } else if cursor.eat("with (") {
            self.trino_properties(cursor)?;
        } else {
            // These bear on how rows are spread over files, and not on the text.
            let layout = [
                "clustered by",
                "sorted by",
                "into",
                "skewed by",
                "on",
                "sort by lexical",
                "sort by zorder",
                "sort by",
                "cached in",
                "with replication =",
            ];
            if !layout.iter().any(|words| cursor.eat(words)) {
                return Ok(false);
            }
            cursor.skip_token();
        }
        Ok(true)
    }

    fn partition_keys(&mut self, cursor: &mut Cursor) -> Result<()> {
        let (mut ahead, start) = (cursor.clone(), cursor.position());
        if ahead.name().is_ok() && (ahead.eat(",") || ahead.eat(")")) {
            let names = cursor.list(")", Cursor::name)?;
            return self.move_to_keys(&names, cursor, start);
        }
        self.table.partition_keys = self.columns(cursor)?;
        match self.table.partition_keys.iter().all(|key| key.data_type.is_primitive()) {
            true => Ok(()),
            false => Err(cursor.error_since(start, crate::table::NESTED_KEY)),
        }
    }

    /// Spark and Trino list partition keys among the columns.
    fn move_to_keys(&mut self, names: &[String], cursor: &Cursor, start: usize) -> Result<()> {
        for name in names {
            let is_named = |column: &Column| {
                column.name.to_lowercase() == name.to_lowercase() && column.data_type.is_primitive()
            };
            let index = self.table.columns.iter().position(is_named);
            let index = index.ok_or_else(|| {
                cursor.error_since(
                    start,
                    format!("the partition key {name:?} is not a column of a primitive type"),
                )
            })?;
            self.table.partition_keys.push(self.table.columns.remove(index));
        }
        Ok(())
    }

    pub(super) fn serde(&mut self, cursor: &mut Cursor) -> Result<()> {
        let start = cursor.position();
        let serde =
            check_serde(&cursor.string()?).map_err(|message| cursor.error_since(start, message))?;
        self.table.properties.remove(SERDE_KEY);
        self.table.properties.extend(serde.map(|class| (SERDE_KEY.to_owned(), class.to_owned())));
        Ok(())
    }

    fn trino_properties(&mut self, cursor: &mut Cursor) -> Result<()> {
        let (mut has_format, with) = (false, cursor.position());
        cursor.list(")", |cursor| {
            let (start, key) = (cursor.position(), cursor.name()?.to_ascii_lowercase());
            cursor.expect("=")?;
            let value = |cursor: &mut Cursor| {
                if cursor.peek_word().is_empty() || cursor.rest().starts_with("U&") {
                    cursor.string()
                } else {
                    cursor.name()
                }
            };
            match &*key {
                "partitioned_by" if !cursor.eat("array [ ]") => {
                    cursor.expect("array [")?;
                    let names = cursor.list("]", Cursor::string)?;
                    self.move_to_keys(&names, cursor, start)?;
                }
                "format" => {
                    has_format = true;
                    check_format(&value(cursor)?)
                        .map_err(|message| cursor.error_since(start, message))?;
                }
                "external_location" | "location" => self.table.location = Some(value(cursor)?),
                "transactional" | "partition_projection_location_template" => {
                    let key =
                        if key == "transactional" { &key } else { "storage.location.template" };
                    check_property(key, &value(cursor)?)
                        .map_err(|message| cursor.error_since(start, message))?;
                }
                _ => match TRINO.iter().find(|(trino, _)| *trino == key) {
                    Some((_, hive)) => {
                        drop(self.table.properties.insert((*hive).to_owned(), value(cursor)?))
                    }
                    None => {
                        while !cursor.rest().is_empty() && !cursor.rest().starts_with([',', ')']) {
                            cursor.skip_token();
                        }
                    }
                },
            }
            Ok(())
        })?;
        if has_format {
            Ok(())
        } else {
            Err(cursor
                .error(with..with, "without `format = 'TEXTFILE'`, Trino stores the table as ORC"))
        }
    }
}

pub(super) fn storage_format(cursor: &mut Cursor) -> Result<()> {
    let is_class = cursor.eat("inputformat") || cursor.peek_word().is_empty();
    let start = cursor.position();
    let format = if is_class { cursor.string()? } else { cursor.name()? };
    check_format(&format).map_err(|message| cursor.error_since(start, message))?;
    if cursor.eat("outputformat") {
        cursor.string()?;
    }
    Ok(())
}

/// `('key'='value', ...)`.
pub(super) fn properties(cursor: &mut Cursor) -> Result<Vec<(String, String)>> {
    cursor.expect("(")?;
    if cursor.eat(")") {
        return Ok(Vec::new());
    }
    cursor.list(")", |cursor| {
        let start = cursor.position();
        let key = if cursor.peek_word().is_empty() {
            cursor.string()?
        } else {
            cursor.qualified_name()?.join(".")
        };
        cursor.eat("=");
        let value = cursor.string()?;
        let checked = match &*key.to_ascii_lowercase() {
            // Spark's `USING hive OPTIONS (...)` has its own names for the row format.
            "fileformat" | "inputformat" => check_format(&value),
            "serde" | "fielddelim" | "escapedelim" | "collectiondelim" | "mapkeydelim" => {
                Err("ask Spark for `SHOW CREATE TABLE ... AS SERDE`".to_owned())
            }
            _ => check_property(&key, &value),
        };
        checked.map(|()| (key, value)).map_err(|message| cursor.error_since(start, message))
    })
}
