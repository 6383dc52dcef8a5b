//! Parses type strings and column lists.

use std::collections::HashSet;

use crate::cursor::{Cursor, Strings};
use crate::error::Result;
use crate::types::{Column, HiveType, MAX_LEVELS};

/// Parses one type, such as `map<string,array<int>>`.
pub fn parse_type(text: &str) -> Result<HiveType> {
    let mut cursor = Cursor::new(text);
    let data_type = data_type(&mut cursor, 0)?;
    cursor.expect_end("the end of the type")?;
    Ok(data_type)
}

/// Parses a column list, such as `id bigint, tags array<string>`, or a row type, such as
/// `struct<id:bigint,tags:array<string>>`.
pub fn parse_columns(text: &str) -> Result<Vec<Column>> {
    let mut cursor = Cursor::new(text);
    let mut names = Names::default();
    let mut next = |cursor: &mut Cursor| column(cursor, &mut names, 0);
    let columns = if cursor.eat("struct <") {
        cursor.list(">", next)?
    } else if cursor.eat("(") {
        cursor.list(")", next)?
    } else {
        let mut columns = vec![next(&mut cursor)?];
        while cursor.eat(",") && !cursor.rest().is_empty() {
            columns.push(next(&mut cursor)?);
        }
        columns
    };
    cursor.expect_end("`,` or the end of the columns")?;
    Ok(columns)
}

/// The names seen so far among siblings. Hive compares them without regard to case.
#[derive(Default)]
pub(crate) struct Names(HashSet<String>);

impl Names {
    /// Says whether the name is new.
    pub fn insert(&mut self, name: &str) -> bool {
        self.0.insert(name.to_lowercase())
    }
}

pub(crate) fn column(cursor: &mut Cursor, names: &mut Names, depth: usize) -> Result<Column> {
    let start = cursor.position();
    let name = if depth > 0 { field_name(cursor)? } else { cursor.name()? };
    if !names.insert(&name) {
        let message = format!("the name `{}` is used twice", name.escape_debug());
        return Err(cursor.error_since(start, message));
    }
    cursor.eat(":");
    let data_type = data_type(cursor, depth)?;
    // Text files do not enforce it, so a NULL in such a column is read like any other.
    cursor.eat("not null");
    let comment = if cursor.eat("comment") { Some(cursor.string()?) } else { None };
    Ok(Column { name, data_type, comment: comment.filter(|text| !text.is_empty()) })
}

/// The metastore prints struct fields unquoted, even with blanks, dots or dashes in them.
fn field_name(cursor: &mut Cursor) -> Result<String> {
    let rest = cursor.rest();
    match rest.find([':', ',', '<', '>', '(', ')', '\'', '"', '`', '\n', '\r']) {
        Some(end) if end > 0 && rest[end..].starts_with(':') && !rest[..end].contains("--") => {
            let name = rest[..end].trim_end();
            cursor.advance(name.len());
            Ok(name.to_owned())
        }
        _ => cursor.name(),
    }
}

pub(crate) fn data_type(cursor: &mut Cursor, depth: usize) -> Result<HiveType> {
    let start = cursor.position();
    let word = cursor.peek_word();
    if word.is_empty() {
        return Err(cursor.expected("a type"));
    }
    cursor.advance(word.len());
    let name = word.to_ascii_lowercase();
    if !matches!(&*name, "array" | "map" | "struct" | "row" | "uniontype") {
        return primitive(cursor, &name, start);
    }
    if depth + 1 >= MAX_LEVELS {
        return Err(
            cursor.error_since(start, format!("types nest {MAX_LEVELS} levels deep at most"))
        );
    }
    // Trino puts members in parentheses.
    let close = if cursor.eat("(") { ")" } else { cursor.expect("<").map(|()| ">")? };
    let member = |cursor: &mut Cursor| data_type(cursor, depth + 1);
    match &*name {
        "array" => {
            let item = member(cursor)?;
            cursor.expect(close)?;
            Ok(HiveType::Array(Box::new(item)))
        }
        "map" => {
            let key_start = cursor.position();
            let key = member(cursor)?;
            if !key.is_primitive() {
                return Err(
                    cursor.error_since(key_start, "a map's keys must be of a primitive type")
                );
            }
            cursor.expect(",")?;
            let value = member(cursor)?;
            cursor.expect(close)?;
            Ok(HiveType::Map(Box::new(key), Box::new(value)))
        }
        "uniontype" => match cursor.list(close, member)? {
            variants if variants.len() <= 128 => Ok(HiveType::Union(variants)),
            _ => Err(cursor.error_since(start, "a union has 128 members at most")),
        },
        _ => {
            let mut names = Names::default();
            cursor.list(close, |cursor| column(cursor, &mut names, depth + 1)).map(HiveType::Struct)
        }
    }
}

fn primitive(cursor: &mut Cursor, name: &str, start: usize) -> Result<HiveType> {
    let length = |cursor: &mut Cursor, most| {
        cursor.expect("(")?;
        let length = cursor.number("a length", 1..=most)?;
        cursor.expect(")").map(|()| length)
    };
    let data_type = match name {
        "boolean" => HiveType::Boolean,
        "tinyint" => HiveType::TinyInt,
        "smallint" => HiveType::SmallInt,
        "int" | "integer" => HiveType::Int,
        "bigint" => HiveType::BigInt,
        "float" => HiveType::Float,
        // Trino's REAL is a float, and Impala's a double.
        "real" if cursor.strings == Strings::Standard => HiveType::Float,
        "real" => HiveType::Double,
        "double" => {
            cursor.eat("precision");
            HiveType::Double
        }
        "decimal" | "numeric" | "dec" => decimal(cursor)?,
        "string" => HiveType::String,
        "varchar" if !cursor.rest().starts_with('(') => HiveType::String,
        "varchar" => HiveType::Varchar(length(cursor, u16::MAX.into())? as u16),
        "char" => HiveType::Char(length(cursor, u8::MAX.into())? as u8),
        "binary" | "varbinary" => HiveType::Binary,
        "date" => HiveType::Date,
        "timestamp" | "timestamp_ntz" => {
            if cursor.eat("(") {
                cursor.number("a precision", 0..=12)?;
                cursor.expect(")")?;
            }
            if cursor.eat("with local time zone") || cursor.eat("with time zone") {
                HiveType::TimestampLocalZone
            } else {
                HiveType::Timestamp
            }
        }
        "timestamplocaltz" => HiveType::TimestampLocalZone,
        "void" | "interval" | "interval_year_month" | "interval_day_time" => {
            let message = format!("the type {name} is not supported; declare the column as string");
            return Err(cursor.error_since(start, message));
        }
        _ => return Err(cursor.error_since(start, unknown_type(name))),
    };
    // Spark prints a collation after string types. It affects comparisons, not the text.
    if cursor.eat("collate") {
        cursor.name()?;
    }
    Ok(data_type)
}

fn decimal(cursor: &mut Cursor) -> Result<HiveType> {
    let (mut precision, mut scale) = (10, 0);
    if cursor.eat("(") {
        precision = cursor.number("a precision", 1..=38)?;
        if cursor.eat(",") {
            scale = cursor.number("a scale", 0..=precision)?;
        }
        cursor.expect(")")?;
    }
    Ok(HiveType::Decimal { precision: precision as u8, scale: scale as u8 })
}

fn unknown_type(name: &str) -> String {
    let hive_name = match name {
        "long" | "int64" => "bigint",
        "bool" => "boolean",
        "text" | "str" | "utf8" => "string",
        "list" => "array",
        "union" => "uniontype",
        "datetime" => "timestamp",
        "float64" => "double",
        _ => return format!("unknown type `{name}`"),
    };
    format!("unknown type `{name}`; Hive calls it `{hive_name}`")
}
