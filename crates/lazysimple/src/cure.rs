//! What gets past an error, as a value that each front end words in its own terms.

use std::fmt;

use arrow_schema::TimeUnit;

use crate::error::Printable;
use crate::loss::LossKind;
use crate::properties::null_key;

/// Whose terms a message is in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum FrontEnd {
    /// Methods, such as `with_header_lines(1)`.
    #[default]
    Rust,
    /// Flags, such as `--skip-header 1`.
    Command,
    /// Keywords, such as `skip_header=1`.
    Python,
    /// The pairs of `OPTIONS`, such as `skip_header '1'`.
    Sql,
}

/// A change of options that gets past an error.
///
/// ```
/// use lazysimple::{Cure, FrontEnd};
///
/// assert_eq!(Cure::SkipHeader(1).spelling(FrontEnd::Command), "--skip-header 1");
/// assert_eq!(Cure::SkipHeader(1).spelling(FrontEnd::Python), "skip_header=1");
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cure {
    /// Accept this kind of loss.
    Allow(LossKind),
    /// Skip so many lines of each file.
    SkipHeader(u64),
    /// Cut fields at these bytes.
    Delimiter(Vec<u8>),
    /// Take each of these texts for NULL.
    Null(Vec<String>),
    /// Protect separators and line ends with a backslash.
    Escape,
    /// Read the text in this charset.
    Encoding(&'static str),
    /// Set one of Hive's properties.
    Property {
        /// Its name.
        key: &'static str,
        /// Its raw text.
        value: String,
    },
    /// Read as Hive does.
    HiveMode,
    /// Take this one of a schema's tables.
    Table(String),
    /// Read timestamps in this unit.
    TimestampUnit(TimeUnit),
    /// Leave out the files that match this glob.
    Exclude(String),
    /// Take these as the partition keys.
    PartitionBy(Vec<String>),
    /// Replace the partitions that have changed.
    Sync,
    /// Replace earlier output.
    Overwrite,
}

/// The value that a cure gives its option.
enum Value {
    /// The option is a switch.
    On,
    Number(u64),
    Text(String),
    List(Vec<String>),
    /// The option is given once for each.
    Repeated(Vec<String>),
    Property(&'static str, String),
}

impl Cure {
    /// The option's name, as Python and SQL have it, and its value.
    fn option(&self) -> (&'static str, Value) {
        match self {
            Self::Allow(kind) => ("allow", Value::Text(kind.name().to_owned())),
            Self::SkipHeader(lines) => ("skip_header", Value::Number(*lines)),
            Self::TimestampUnit(TimeUnit::Nanosecond) => {
                ("timestamp_unit", Value::Text("ns".into()))
            }
            Self::TimestampUnit(_) => ("timestamp_unit", Value::Text("us".into())),
            Self::Delimiter(bytes) => ("delimiter", Value::Text(Printable(bytes).to_string())),
            Self::Null(markers) => ("null", Value::Repeated(markers.clone())),
            Self::Escape => ("escape", Value::Text("\\".into())),
            Self::Encoding(name) => ("encoding", Value::Text((*name).into())),
            Self::Property { key, value } => {
                ("property", Value::Property(key, Printable(value.as_bytes()).to_string()))
            }
            Self::HiveMode => ("mode", Value::Text("hive".into())),
            Self::Table(name) => ("table", Value::Text(name.clone())),
            Self::Exclude(glob) => ("exclude", Value::Text(glob.clone())),
            Self::PartitionBy(keys) => ("partition_by", Value::List(keys.clone())),
            Self::Sync => ("sync", Value::On),
            Self::Overwrite => ("overwrite", Value::On),
        }
    }

    fn in_rust(&self) -> String {
        match self {
            Self::Allow(kind) => format!("with_allowed([LossKind::{kind:?}])"),
            Self::SkipHeader(lines) => format!("with_header_lines({lines})"),
            Self::TimestampUnit(unit) => format!("with_timestamp_unit(TimeUnit::{unit:?})"),
            Self::Delimiter(bytes) => match bytes[..] {
                [byte] => format!("with_field_delimiter(b'{}')", byte.escape_ascii()),
                _ => format!("with_multi_delimiter({:?})", String::from_utf8_lossy(bytes)),
            },
            Self::Null(markers) => format!("with_nulls({markers:?})"),
            Self::Escape => r"with_escape(b'\\')".to_owned(),
            Self::Encoding(name) => format!("with_encoding({name:?})"),
            Self::Property { key, value } => format!("from_properties([.., ({key:?}, {value:?})])"),
            Self::HiveMode => "with_mode(Mode::Hive)".to_owned(),
            Self::Table(name) => format!("TableDefinition::parse(text, Some({name:?}))"),
            Self::Exclude(glob) => format!("with_excluded({glob:?})"),
            Self::PartitionBy(keys) => format!("with_partition_columns(&{keys:?})"),
            Self::Sync => "with_rerun(Rerun::Sync)".to_owned(),
            Self::Overwrite => "with_overwrite(true)".to_owned(),
        }
    }

    pub(crate) fn property(key: &'static str, value: impl Into<String>) -> Self {
        Self::Property { key, value: value.into() }
    }

    /// Whether following it keeps every value.
    pub fn is_lossless(&self) -> bool {
        !matches!(self, Self::Allow(_) | Self::HiveMode)
    }

    /// What following it does, to come after its spelling in a sentence.
    pub fn effect(&self) -> &'static str {
        match self {
            Self::Allow(kind) => kind.remedy(),
            Self::SkipHeader(_) => "skips it",
            Self::Delimiter(_) => "cuts the fields there",
            Self::Null(_) => "reads it as NULL",
            Self::Escape => "protects it",
            Self::Encoding(_) => "reads it, if the text is Western European; else name its charset",
            Self::Property { key, .. } => match *key {
                "serialization.last.column.takes.rest" => "keeps the rest in the last column",
                "textinputformat.record.delimiter" => "ends the rows there",
                "collection.delim" => "cuts the items there",
                "hive.serialization.decode.binary.as.base64" => "reads raw bytes",
                _ => "reads it",
            },
            Self::HiveMode => "reads it as Hive does",
            Self::Table(_) => "picks that one",
            Self::TimestampUnit(_) => "holds it",
            Self::Exclude(_) => "leaves it out",
            Self::PartitionBy(_) => "keeps it as a partition key",
            Self::Sync => "replaces the partitions that have changed",
            Self::Overwrite => "replaces it",
        }
    }

    /// What a user of `front_end` types. It can be pasted as it is.
    pub fn spelling(&self, front_end: FrontEnd) -> String {
        let (name, value) = self.option();
        match front_end {
            FrontEnd::Rust => self.in_rust(),
            FrontEnd::Command => {
                let flag = format!("--{}", name.replace('_', "-"));
                match value {
                    Value::On => flag,
                    Value::Number(number) => format!("{flag} {number}"),
                    Value::Text(text) => format!("{flag} {}", for_shell(&text)),
                    Value::List(items) => format!("{flag} {}", for_shell(&items.join(","))),
                    Value::Repeated(items) => {
                        let flags = items.iter().map(|item| format!("{flag} {}", for_shell(item)));
                        flags.collect::<Vec<_>>().join(" ")
                    }
                    Value::Property(key, text) => {
                        format!("{flag} {}", for_shell(&format!("{key}={text}")))
                    }
                }
            }
            FrontEnd::Python => match value {
                Value::On => format!("{name}=True"),
                Value::Number(number) => format!("{name}={number}"),
                Value::Text(text) => format!("{name}={}", for_python(&text)),
                Value::Property(key, text) => {
                    format!("properties={{'{key}': {}}}", for_python(&text))
                }
                Value::List(items) | Value::Repeated(items) => {
                    let items: Vec<_> = items.iter().map(|item| for_python(item)).collect();
                    format!("{name}=[{}]", items.join(", "))
                }
            },
            FrontEnd::Sql => match value {
                Value::On => format!("{name} true"),
                Value::Number(number) => format!("{name} '{number}'"),
                Value::Text(text) => format!("{name} {}", for_sql(&text)),
                Value::List(items) => format!("{name} {}", for_sql(&items.join(","))),
                // SQL refuses an option that is given twice.
                Value::Repeated(items) => {
                    let pair = |(index, item): (usize, &String)| {
                        format!("'{}' {}", null_key(index), for_sql(item))
                    };
                    items.iter().enumerate().map(pair).collect::<Vec<_>>().join(", ")
                }
                Value::Property(key, text) => format!("'{key}' {}", for_sql(&text)),
            },
        }
    }
}

fn for_shell(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.=".contains(c);
    if !text.is_empty() && text.chars().all(is_plain) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

fn for_python(text: &str) -> String {
    format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'"))
}

fn for_sql(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// An error's cures, the best first. They are displayed a line each, after a line break.
#[derive(Debug, Clone, Default)]
pub struct Cures {
    /// Those that lose nothing come first.
    pub list: Vec<Cure>,
    /// Whose terms they are displayed in.
    pub front_end: FrontEnd,
}

impl fmt::Display for Cures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for cure in &self.list {
            let spelling = cure.spelling(self.front_end);
            write!(f, "\n  `{}` {}", Printable(spelling.as_bytes()), cure.effect())?;
        }
        Ok(())
    }
}
