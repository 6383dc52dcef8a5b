//! Conditions on partition keys.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::fmt;
use std::str::FromStr;

use arrow_array::{Array, ArrayRef};
use arrow_schema::{Fields, SortOptions};
use lazysimple::{Losses, Options};

use super::name;
use crate::error::{Error, Result};

/// A condition on a partition key, such as `day>=2024-05-01`. The operators are `=`, `!=`, `<`,
/// `<=`, `>` and `>=`, and values are compared in the key's type.
///
/// Several `=` on one key mean any of them; otherwise all conditions must hold. As in SQL, a NULL
/// partition meets no comparison with a value. `=__HIVE_DEFAULT_PARTITION__` selects it.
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

#[derive(Debug, Clone, Copy)]
struct Operator {
    symbol: &'static str,
    /// The orders of a partition's value to the operand that meet it.
    accepted: &'static [Ordering],
}

/// A symbol comes before any that it starts with.
const OPERATORS: [Operator; 7] = [
    Operator { symbol: "==", accepted: &[Equal] },
    Operator { symbol: "!=", accepted: &[Less, Greater] },
    Operator { symbol: "<=", accepted: &[Less, Equal] },
    Operator { symbol: ">=", accepted: &[Greater, Equal] },
    Operator { symbol: "=", accepted: &[Equal] },
    Operator { symbol: "<", accepted: &[Less] },
    Operator { symbol: ">", accepted: &[Greater] },
];

impl PartitionFilter {
    /// Compares `key` with the one value of an array of its type. `None` for any other operator.
    pub fn new(key: &str, operator: &str, value: ArrayRef) -> Option<Self> {
        let operator = OPERATORS.into_iter().find(|known| known.symbol == operator)?;
        Some(Self { key: key.to_lowercase(), operator, value: Operand::Typed(value) })
    }
}

impl fmt::Display for PartitionFilter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match &self.value {
            Operand::Text(text) => Some(text.clone()),
            Operand::Typed(value) => {
                Options::new().print_values(value).unwrap_or_default().pop().flatten()
            }
        };
        write!(f, "{}{}{}", self.key, self.operator.symbol, text.as_deref().unwrap_or(name::NULL))
    }
}

impl FromStr for PartitionFilter {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (key, rest) = text.split_at(text.find(['!', '<', '>', '=']).unwrap_or(0));
        let operator = OPERATORS.into_iter().find(|operator| rest.starts_with(operator.symbol));
        let (Some(operator), false) = (operator, key.is_empty()) else {
            return Err(Error::usage("expected KEY=VALUE, or !=, <, <=, > or >="));
        };
        let value = Operand::Text(rest[operator.symbol.len()..].trim().to_owned());
        Ok(Self { key: key.trim().to_lowercase(), operator, value })
    }
}

/// A filter with its key found and its value typed.
#[derive(Clone)]
struct Condition {
    key: usize,
    operator: Operator,
    operand: ArrayRef,
}

impl Condition {
    fn is_equality(&self) -> bool {
        self.operator.accepted == [Equal]
    }

    fn holds_for(&self, value: &ArrayRef) -> bool {
        if self.operand.is_null(0) {
            let is_inequality = self.operator.accepted == [Less, Greater];
            return if value.is_null(0) { self.is_equality() } else { is_inequality };
        }
        let compare = arrow_cmp::make_comparator(value, &self.operand, SortOptions::default());
        let order = compare.expect("both have the key's type")(0, 0);
        !value.is_null(0) && self.operator.accepted.contains(&order)
    }
}

/// Filters that are bound to a table's keys.
#[derive(Clone, Default)]
pub(crate) struct Conditions {
    all: Vec<Condition>,
    keys: Fields,
    options: Options,
}

impl Conditions {
    pub fn new(filters: &[PartitionFilter], keys: &Fields, options: &Options) -> Result<Self> {
        let all =
            filters.iter().map(|filter| bind(filter, keys, options)).collect::<Result<_>>()?;
        Ok(Self { all, keys: keys.clone(), options: options.clone() })
    }

    pub fn keys(&self) -> &Fields {
        &self.keys
    }

    pub fn constrains(&self, key: usize) -> bool {
        self.all.iter().any(|condition| condition.key == key)
    }

    /// Whether this text of a key meets them. `None` if it is no value of the key's type.
    pub fn accepts(&self, key: usize, text: &str) -> Option<bool> {
        if !self.constrains(key) {
            return Some(true);
        }
        let value =
            name::value(&self.keys[key], text, &self.options, &mut Losses::default()).ok()?;
        let on_key = self.all.iter().filter(|condition| condition.key == key);
        let (any_of, all_of): (Vec<_>, Vec<_>) = on_key.partition(|it| it.is_equality());
        let holds = |condition: &&Condition| condition.holds_for(&value);
        Some((any_of.is_empty() || any_of.iter().any(holds)) && all_of.iter().all(holds))
    }

    /// Whether one of these texts, a text for each key, plainly fails them.
    pub fn rules_out(&self, texts: &[String]) -> bool {
        texts.iter().enumerate().any(|(key, text)| self.accepts(key, text) == Some(false))
    }
}

fn bind(filter: &PartitionFilter, keys: &Fields, options: &Options) -> Result<Condition> {
    let names: Vec<_> = keys.iter().map(|key| key.name().to_lowercase()).collect();
    let Some(key) = names.iter().position(|name| *name == filter.key) else {
        let cause = format!("{:?} is not among the partition keys {names:?}", filter.key);
        return Err(Error::usage(cause));
    };
    let refused = |why: &str| Error::usage(format!("in the filter on {}: {why}", filter.key));
    let operand = match &filter.value {
        Operand::Text(text) => {
            let strict = Options::from_properties(options.properties())?;
            let parsed = name::value(&keys[key], text, &strict, &mut Losses::default());
            parsed.map_err(|error| refused(error.message()))?
        }
        Operand::Typed(value) if value.len() == 1 && value.data_type() == keys[key].data_type() => {
            value.clone()
        }
        Operand::Typed(_) => {
            return Err(refused(&format!("expected one value of {}", keys[key].data_type())));
        }
    };
    Ok(Condition { key, operator: filter.operator, operand })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn null_meets_what_it_would_in_sql() {
        let keys = lazysimple::schema("n int").unwrap().fields().clone();
        for (filters, expected) in [
            ("n!=1", [false, true, false]),
            ("n<=2", [true, true, false]),
            ("n=1 n=2", [true, true, false]),
            ("n=__HIVE_DEFAULT_PARTITION__", [false, false, true]),
            ("n!=__HIVE_DEFAULT_PARTITION__", [true, true, false]),
            ("n>=__HIVE_DEFAULT_PARTITION__", [false, false, false]),
        ] {
            let parsed: Vec<_> = filters.split(' ').map(|text| text.parse().unwrap()).collect();
            let conditions = Conditions::new(&parsed, &keys, &Options::new()).unwrap();
            let met = ["01", "2", name::NULL].map(|text| conditions.accepts(0, text).unwrap());
            assert_eq!(met, expected, "{filters}");
        }
    }
}
