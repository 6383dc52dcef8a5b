//! Partition values: in the names of directories, as typed values, and in filters.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::fmt::{self, Write};
use std::str::FromStr;

use arrow_array::{Array, ArrayRef, new_null_array};
use arrow_schema::{Field, Fields, SortOptions};
use lazysimple::{LossKind, Losses, Options};

use crate::error::{Error, Result};

const NULL_NAME: &str = "__HIVE_DEFAULT_PARTITION__";

/// `FileUtils.escapePathName`. Nothing that it gives can leave its directory.
fn escape(text: &str) -> String {
    text.chars().fold(String::new(), |mut name, c| {
        match c.is_ascii_control() || "\"#%'*/:=?[\\]^{".contains(c) {
            true => _ = write!(name, "%{:02X}", c as u8),
            false => name.push(c),
        }
        name
    })
}

/// Each `%XX` is one character, and any other `%` is itself.
fn unescape(name: &str) -> String {
    let mut pieces = name.split('%');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| {
        let code = piece
            .get(..2)
            .filter(|hex| !hex.starts_with('+'))
            .and_then(|hex| u8::from_str_radix(hex, 16).ok());
        code.map_or_else(
            || format!("{text}%{piece}"),
            |code| format!("{text}{}{}", char::from(code), &piece[2..]),
        )
    })
}

/// The key and the value in a directory's name.
pub(crate) fn parse_name(name: &str) -> Option<(String, String)> {
    name.split_once('=')
        .filter(|(key, _)| !key.is_empty())
        .map(|(key, value)| (unescape(key).to_lowercase(), unescape(value)))
}

/// The text that one of these directories, from the table's own down, gives `key`.
pub(crate) fn find_text(key: &Field, directories: &[&str]) -> Option<String> {
    let name = key.name().to_lowercase();
    let named = directories
        .iter()
        .rev()
        .filter_map(|directory| parse_name(directory))
        .find(|(key, _)| *key == name);
    // Glue's crawler numbers the directories that have no key.
    let positional = || {
        directories
            .get(name.strip_prefix("partition_")?.parse::<usize>().ok()?)
            .map(|directory| unescape(directory))
    };
    named.map(|(_, value)| value).or_else(positional)
}

/// An array of the one value.
pub(crate) fn value(
    key: &Field,
    text: &str,
    options: &Options,
    losses: &mut Losses,
) -> lazysimple::Result<ArrayRef> {
    if text == NULL_NAME {
        Ok(new_null_array(key.data_type(), 1))
    } else {
        options.parse_value(text, key, losses)
    }
}

/// The directories, each with a `/` after it, that hold a partition with these values. One that
/// would be read back as NULL is an error, or else adds `count` to `losses`.
pub(crate) fn directory(
    keys: &Fields,
    values: &[ArrayRef],
    options: &Options,
    count: u64,
    losses: &mut Losses,
) -> Result<String> {
    let name = |(key, value): (&arrow_schema::FieldRef, &ArrayRef)| {
        let text =
            (value.logical_null_count() == 0).then(|| options.print_value(value)).transpose()?;
        if let Some(text @ ("" | NULL_NAME)) = text.as_deref() {
            if !options.policy().1.contains(&LossKind::Ambiguous) {
                return Err(Error::Layout(format!(
                    "the partition key {} is {text:?}, which would be read back as NULL; `--allow ambiguous` writes it as Hive does",
                    key.name(),
                )));
            }
            losses.add_count(key.name(), LossKind::Ambiguous, count);
        }
        let text = text.as_deref().filter(|text| !text.is_empty()).unwrap_or(NULL_NAME);
        Ok(format!("{}={}/", escape(&key.name().to_lowercase()), escape(text)))
    };
    keys.iter().zip(values).map(name).collect()
}

/// A condition on a partition key, such as `day>=2024-05-01`. The operators are `=`, `!=`, `<`,
/// `<=`, `>` and `>=`, and values are compared in the key's type.
///
/// Several `=` on one key mean any of them; otherwise all conditions must hold. A NULL partition
/// meets only `=__HIVE_DEFAULT_PARTITION__`, and `!=` any other value.
#[derive(Debug, Clone)]
pub struct PartitionFilter {
    key: String,
    operator: Operator,
    value: Operand,
}

#[derive(Debug, Clone)]
enum Operand {
    Text(String),
    Typed(ArrayRef),
}

/// Its symbol, and the orders that meet it.
type Operator = (&'static str, &'static [Ordering]);

const OPERATORS: [Operator; 7] = [
    ("==", &[Equal]),
    ("!=", &[Less, Greater]),
    ("<=", &[Less, Equal]),
    (">=", &[Greater, Equal]),
    ("=", &[Equal]),
    ("<", &[Less]),
    (">", &[Greater]),
];

impl PartitionFilter {
    /// Compares `key` with the one value of an array of its type. `None` for any other operator.
    pub fn new(key: &str, operator: &str, value: ArrayRef) -> Option<Self> {
        let operator = OPERATORS.into_iter().find(|known| known.0 == operator)?;
        Some(Self { key: key.to_lowercase(), operator, value: Operand::Typed(value) })
    }
}

impl fmt::Display for PartitionFilter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.value {
            Operand::Text(text) => write!(f, "{}{}{text}", self.key, self.operator.0),
            Operand::Typed(value) => write!(f, "{}{}{value:?}", self.key, self.operator.0),
        }
    }
}

impl FromStr for PartitionFilter {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (key, rest) = text.split_at(text.find(['!', '<', '>', '=']).unwrap_or(0));
        let parsed = OPERATORS
            .into_iter()
            .find_map(|operator| Some((operator, rest.strip_prefix(operator.0)?)));
        let (operator, value) = parsed
            .filter(|_| !key.is_empty())
            .ok_or_else(|| Error::Usage("expected KEY=VALUE, or !=, <, <=, > or >=".to_owned()))?;
        let value = Operand::Text(value.trim().to_owned());
        Ok(Self { key: key.trim().to_lowercase(), operator, value })
    }
}

/// Filters with their keys found and their values typed.
#[derive(Clone, Default)]
pub(crate) struct Conditions(Vec<(usize, &'static [Ordering], ArrayRef)>);

impl Conditions {
    pub fn new(filters: &[PartitionFilter], keys: &Fields, options: &Options) -> Result<Self> {
        let strict = Options::from_properties(options.properties())?;
        let bind = |filter: &PartitionFilter| {
            let names: Vec<_> = keys.iter().map(|key| key.name().to_lowercase()).collect();
            let index = names.iter().position(|name| *name == filter.key);
            let index = index.ok_or_else(|| {
                Error::Usage(format!("{:?} is not among the partition keys {names:?}", filter.key))
            })?;
            let typed = match &filter.value {
                Operand::Text(text) => value(&keys[index], text, &strict, &mut Losses::default())
                    .map_err(|error| error.message().to_owned()),
                Operand::Typed(value) => Some(value.clone())
                    .filter(|value| {
                        value.len() == 1 && value.data_type() == keys[index].data_type()
                    })
                    .ok_or_else(|| format!("expected one value of {}", keys[index].data_type())),
            };
            let refused = |why| Error::Usage(format!("in the filter on {}: {why}", filter.key));
            Ok((index, filter.operator.1, typed.map_err(refused)?))
        };
        filters.iter().map(bind).collect::<Result<_>>().map(Self)
    }

    pub fn constrains(&self, key: usize) -> bool {
        self.0.iter().any(|condition| condition.0 == key)
    }

    pub fn accepts_all(&self, values: &[ArrayRef]) -> bool {
        values.iter().enumerate().all(|(key, value)| self.accepts(key, value))
    }

    pub fn accepts(&self, key: usize, value: &ArrayRef) -> bool {
        let holds = |(_, accepted, wanted): &&(usize, &[Ordering], ArrayRef)| {
            let order = arrow_cmp::make_comparator(value, wanted, SortOptions::default())
                .expect("both have the key's type")(0, 0);
            let is_range =
                accepted.contains(&Ordering::Less) != accepted.contains(&Ordering::Greater);
            accepted.contains(&order) && !(is_range && (value.is_null(0) || wanted.is_null(0)))
        };
        let (any_of, all_of): (Vec<_>, Vec<_>) = self
            .0
            .iter()
            .filter(|condition| condition.0 == key)
            .partition(|condition| condition.1 == [Ordering::Equal]);
        (any_of.is_empty() || any_of.iter().any(holds)) && all_of.iter().all(holds)
    }
}
