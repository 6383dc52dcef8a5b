//! The `ALTER TABLE`s that change how a table's files are read.

use super::create::{Draft, properties, storage_format};
use crate::cursor::Cursor;
use crate::error::Result;
use crate::parse::{self, Names};

/// Changes that say nothing about the text.
const HARMLESS: [&str; 5] =
    ["recover partitions", "add constraint", "drop constraint", "touch", "update statistics"];

impl Draft {
    /// Applies what changes how the files are read, and refuses what we would otherwise misread.
    pub fn alter(&mut self, cursor: &mut Cursor) -> Result<()> {
        let start = cursor.position();
        let is_supported = if cursor.eat("set") {
            self.set(cursor)?
        } else if cursor.eat("add columns (") {
            let added = self.columns(cursor)?;
            self.table.columns.extend(added);
            true
        } else if cursor.eat("add if not exists partition") || cursor.eat("add partition") {
            self.add_partitions(cursor)?;
            true
        } else if cursor.eat("partition") {
            self.alter_partition(cursor)?
        } else if cursor.eat("change") {
            self.is_unchanged_column(cursor)?
        } else {
            HARMLESS.iter().any(|words| cursor.eat(words))
        };
        if is_supported {
            return Ok(());
        }
        cursor.skip_token();
        Err(cursor.error_since(
            start,
            "this ALTER TABLE is not supported; use the output of SHOW CREATE TABLE",
        ))
    }

    /// Takes what follows `SET`, and says whether it is known.
    fn set(&mut self, cursor: &mut Cursor) -> Result<bool> {
        if cursor.eat("serdeproperties") {
            self.table.properties.extend(properties(cursor)?);
        } else if cursor.eat("tblproperties") || cursor.eat("table properties") {
            self.table_properties.extend(properties(cursor)?);
        } else if cursor.eat("serde") {
            self.serde(cursor)?;
            self.clause(cursor)?;
        } else if cursor.eat("location") {
            self.table.location = Some(cursor.string()?);
        } else if cursor.eat("fileformat") {
            storage_format(cursor)?;
        } else {
            return Ok(cursor.eat("owner"));
        }
        Ok(true)
    }

    fn add_partitions(&mut self, cursor: &mut Cursor) -> Result<()> {
        loop {
            let values = self.partition_values(cursor)?;
            if cursor.eat("location") {
                // Adding a partition that exists changes nothing.
                self.locations.entry(values).or_insert(cursor.string()?);
            }
            cursor.eat(",");
            if !cursor.eat("partition") {
                return Ok(());
            }
        }
    }

    /// Takes what follows `PARTITION`, and says whether it is known.
    fn alter_partition(&mut self, cursor: &mut Cursor) -> Result<bool> {
        let values = self.partition_values(cursor)?;
        if !cursor.eat("set location") {
            return Ok(cursor.eat("update statistics"));
        }
        self.locations.insert(values, cursor.string()?);
        Ok(true)
    }

    /// `(key = value, ...)`, as the values in the order of the keys.
    fn partition_values(&self, cursor: &mut Cursor) -> Result<Vec<String>> {
        let start = cursor.position();
        cursor.expect("(")?;
        let pairs = cursor.list(")", |cursor| {
            let key = cursor.name()?.to_lowercase();
            cursor.expect("=")?;
            Ok((key, constant(cursor)?))
        })?;
        let keys = &self.table.partition_keys;
        let value_of = |name: String| Some(pairs.iter().find(|(key, _)| *key == name)?.1.clone());
        let values: Option<_> = keys.iter().map(|key| value_of(key.name.to_lowercase())).collect();
        match values {
            Some(values) if pairs.len() == keys.len() => Ok(values),
            _ => Err(cursor
                .error_since(start, "a partition needs one value for each of the table's keys")),
        }
    }

    /// Hive 4 prints a column's constraint as a `CHANGE` of the column to itself.
    fn is_unchanged_column(&self, cursor: &mut Cursor) -> Result<bool> {
        cursor.eat("column");
        let old_name = cursor.name()?.to_lowercase();
        let new = parse::column(cursor, &mut Names::default(), 0)?;
        let mut columns = self.table.columns.iter().chain(&self.table.partition_keys);
        let is_same = new.name.to_lowercase() == old_name
            && columns
                .any(|old| old.name.to_lowercase() == old_name && old.data_type == new.data_type);
        let mut is_moved = false;
        while !cursor.rest().is_empty() && !cursor.eat(";") && !super::starts_statement(cursor) {
            is_moved |= ["first", "after"].iter().any(|word| cursor.clone().eat(word));
            cursor.skip_token();
        }
        Ok(is_same && !is_moved)
    }
}

/// The text of a string, a number, a boolean, or a typed literal such as `DATE '2024-05-01'`.
fn constant(cursor: &mut Cursor) -> Result<String> {
    let _ = cursor.eat("date") || cursor.eat("timestamp");
    let rest = cursor.rest();
    let is_bare = |c: char| c.is_ascii_alphanumeric() || "+-._".contains(c);
    let bare = &rest[..rest.find(|c| !is_bare(c)).unwrap_or(rest.len())];
    if bare.is_empty() {
        return cursor.string();
    }
    cursor.advance(bare.len());
    Ok(bare.to_owned())
}
