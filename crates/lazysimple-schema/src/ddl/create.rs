//! The body of `CREATE TABLE`, and the `ALTER TABLE`s that change it.

use std::collections::BTreeMap;

use crate::cursor::Cursor;
use crate::error::Result;
use crate::parse::{self, Names};
use crate::table::{SERDE_KEY, TableDefinition, check_format, check_property, check_serde};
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
const TRINO: [(&str, &str); 6] = [
    ("textfile_field_separator", "field.delim"),
    ("field_delimiter", "field.delim"),
    ("textfile_field_separator_escape", "escape.delim"),
    ("null_format", "serialization.null.format"),
    ("skip_header_line_count", "skip.header.line.count"),
    ("skip_footer_line_count", "skip.footer.line.count"),
];

/// Trino's strings have no backslash escapes, so this must be known before any is read.
pub(super) fn is_trino(cursor: &Cursor) -> bool {
    let mut ahead = cursor.clone();
    ahead.has_standard_strings = true;
    ahead.skip_token();
    if ahead.eat("comment") {
        ahead.skip_token();
    }
    ahead.eat("with (")
}

#[derive(Default)]
pub(super) struct Draft {
    table: TableDefinition,
    /// These override the serde's, which are in `table`.
    table_properties: BTreeMap<String, String>,
    names: Names,
}

impl Draft {
    pub fn parse(cursor: &mut Cursor, is_transactional: bool) -> Result<Self> {
        let (mut draft, start) = (Self::default(), cursor.position());
        if is_transactional {
            check_property("transactional", "true")
                .map_err(|message| cursor.error_since(start, message))?;
        }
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
            || [";", "create", "time taken"].iter().any(|next| cursor.clone().eat(next));
        if is_end { Ok(draft) } else { Err(cursor.expected("a clause of CREATE TABLE, or `;`")) }
    }

    pub fn finish(mut self, name: Vec<String>) -> TableDefinition {
        self.table.properties.extend(self.table_properties);
        TableDefinition { name, ..self.table }
    }

    /// The columns up to `)`. Constraints say nothing about the text.
    fn columns(&mut self, cursor: &mut Cursor) -> Result<Vec<Column>> {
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
    fn clause(&mut self, cursor: &mut Cursor) -> Result<bool> {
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
        } else if cursor.eat("tblproperties") {
            self.table_properties.extend(properties(cursor)?);
        } else if cursor.eat("location") {
            self.table.location = Some(cursor.string()?);
        } else if cursor.eat("stored as directories")
            || ["row format delimited", "uncached", "buckets"].iter().any(|words| cursor.eat(words))
        {
        } else if cursor.eat("stored as") || cursor.eat("stored by") {
            storage_format(cursor)?;
        } else if cursor.eat("using") {
            let message = match &*cursor.name()?.to_ascii_lowercase() {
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

    fn serde(&mut self, cursor: &mut Cursor) -> Result<()> {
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

    /// Applies what changes how the files are read, and refuses what we would otherwise misread.
    pub fn alter(&mut self, cursor: &mut Cursor) -> Result<()> {
        let start = cursor.position();
        if cursor.eat("set serdeproperties") {
            self.table.properties.extend(properties(cursor)?);
        } else if cursor.eat("set tblproperties") {
            self.table_properties.extend(properties(cursor)?);
        } else if cursor.eat("set serde") {
            self.serde(cursor)?;
            self.clause(cursor)?;
        } else if cursor.eat("set location") {
            self.table.location = Some(cursor.string()?);
        } else if cursor.eat("set fileformat") {
            storage_format(cursor)?;
        } else if cursor.eat("add columns (") {
            let added = self.columns(cursor)?;
            self.table.columns.extend(added);
        } else if cursor.eat("add if not exists partition") || cursor.eat("add partition") {
            // A partition with a location of its own may be anywhere.
            while !cursor.rest().is_empty() && !cursor.rest().starts_with(';') {
                let at = cursor.position();
                if cursor.eat("location") {
                    return Err(cursor.error_since(at, "a partition's own LOCATION is not followed; only the directories under the table's are read, so remove this statement if the partition is among them"));
                }
                cursor.skip_token();
            }
        } else if ["recover partitions", "add constraint", "set owner", "touch"]
            .iter()
            .all(|words| !cursor.eat(words))
        {
            cursor.skip_token();
            return Err(cursor.error_since(
                start,
                "this ALTER TABLE is not supported; use the output of SHOW CREATE TABLE",
            ));
        }
        Ok(())
    }
}

fn storage_format(cursor: &mut Cursor) -> Result<()> {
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
fn properties(cursor: &mut Cursor) -> Result<Vec<(String, String)>> {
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
