//! What gets past an error, as a value that each front end words in its own terms.

use std::fmt;

use arrow_schema::TimeUnit;

use crate::error::Printable;
use crate::loss::LossKind;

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
            Self::Exclude(glob) => format!("with_excluded({glob:?})"),
            Self::PartitionBy(keys) => format!("with_partition_columns(&{keys:?})"),
            Self::Sync => "with_rerun(Rerun::Sync)".to_owned(),
            Self::Overwrite => "with_overwrite(true)".to_owned(),
        }
    }

    /// What following it does, to come after its spelling in a sentence.
    pub fn effect(&self) -> &'static str {
        match self {
            Self::Allow(kind) => kind.remedy(),
            Self::SkipHeader(_) => "skips it",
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
                }
            }
            FrontEnd::Python => match value {
                Value::On => format!("{name}=True"),
                Value::Number(number) => format!("{name}={number}"),
                Value::Text(text) => format!("{name}={}", for_python(&text)),
                Value::List(items) => {
                    let items: Vec<_> = items.iter().map(|item| for_python(item)).collect();
                    format!("{name}=[{}]", items.join(", "))
                }
            },
            FrontEnd::Sql => match value {
                Value::On => format!("{name} true"),
                Value::Number(number) => format!("{name} '{number}'"),
                Value::Text(text) => format!("{name} {}", for_sql(&text)),
                Value::List(items) => format!("{name} {}", for_sql(&items.join(","))),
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
