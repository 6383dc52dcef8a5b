//! The tree of Hive types, and its text.

use std::fmt;

use crate::defuse::defused;

/// The number of separators that Hive has, and so the deepest that a table can nest.
pub const MAX_LEVELS: usize = 154;

/// A type that a Hive table can hold.
#[derive(Debug, Clone, PartialEq, Eq)]
#[allow(missing_docs, reason = "the variants are Hive's own names")]
pub enum HiveType {
    Boolean,
    TinyInt,
    SmallInt,
    Int,
    BigInt,
    Float,
    Double,
    Decimal { precision: u8, scale: u8 },
    String,
    Varchar(u16),
    Char(u8),
    Binary,
    Date,
    Timestamp,
    TimestampLocalZone,
    Array(Box<HiveType>),
    Map(Box<HiveType>, Box<HiveType>),
    Struct(Vec<Column>),
    Union(Vec<HiveType>),
}

impl HiveType {
    /// Whether the type holds no other types.
    pub fn is_primitive(&self) -> bool {
        !matches!(self, Self::Array(_) | Self::Map(..) | Self::Struct(_) | Self::Union(_))
    }
}

/// A column of a table, or a field of a struct.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Column {
    /// The name, without quotes.
    pub name: String,
    /// The type.
    pub data_type: HiveType,
    /// The text of its `COMMENT`.
    pub comment: Option<String>,
}

impl Column {
    /// A column with no comment.
    pub fn new(name: impl Into<String>, data_type: HiveType) -> Self {
        Self { name: name.into(), data_type, comment: None }
    }

    /// A union's members, under the names that they have in Arrow and Parquet.
    pub fn of_union(members: &[HiveType]) -> Vec<Self> {
        let column =
            |(tag, member): (usize, &HiveType)| Self::new(member_name(tag), member.clone());
        members.iter().enumerate().map(column).collect()
    }
}

pub(crate) fn member_name(tag: usize) -> String {
    format!("field{tag}")
}

/// A name in backticks, so that it is never read as a keyword or as punctuation.
pub(crate) struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", defused(&self.0.replace('`', "``")))
    }
}

/// Hive's type string. The alternate form, `{:#}`, quotes every field name, as DDL needs.
impl fmt::Display for HiveType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Boolean => f.write_str("boolean"),
            Self::TinyInt => f.write_str("tinyint"),
            Self::SmallInt => f.write_str("smallint"),
            Self::Int => f.write_str("int"),
            Self::BigInt => f.write_str("bigint"),
            Self::Float => f.write_str("float"),
            Self::Double => f.write_str("double"),
            Self::Decimal { precision, scale } => write!(f, "decimal({precision},{scale})"),
            Self::String => f.write_str("string"),
            Self::Varchar(length) => write!(f, "varchar({length})"),
            Self::Char(length) => write!(f, "char({length})"),
            Self::Binary => f.write_str("binary"),
            Self::Date => f.write_str("date"),
            Self::Timestamp => f.write_str("timestamp"),
            Self::TimestampLocalZone => f.write_str("timestamp with local time zone"),
            Self::Array(item) => write_members(f, "array", [(None, &**item)]),
            Self::Map(key, value) => write_members(f, "map", [(None, &**key), (None, &**value)]),
            Self::Struct(fields) => {
                write_members(f, "struct", fields.iter().map(|c| (Some(&*c.name), &c.data_type)))
            }
            Self::Union(variants) => {
                write_members(f, "uniontype", variants.iter().map(|v| (None, v)))
            }
        }
    }
}

fn write_members<'a>(
    f: &mut fmt::Formatter<'_>,
    container: &str,
    members: impl IntoIterator<Item = (Option<&'a str>, &'a HiveType)>,
) -> fmt::Result {
    write!(f, "{container}<")?;
    for (index, (name, data_type)) in members.into_iter().enumerate() {
        if index > 0 {
            f.write_str(",")?;
        }
        match name {
            Some(name) if !f.alternate() && name.chars().all(crate::cursor::is_word_char) => {
                write!(f, "{name}:")?
            }
            Some(name) => write!(f, "{}:", Quoted(name))?,
            None => {}
        }
        fmt::Display::fmt(data_type, f)?;
    }
    f.write_str(">")
}
