//! Which partitions were asked for. Only their output is ever replaced or removed.

use foldhash::HashSet;

use super::filter::Conditions;
use super::name;
use super::source::Exclusions;

/// The partitions that a table stands for, whether its source has them or not.
#[derive(Clone)]
pub(crate) enum Scope {
    /// Just those that it has, as when a glob or an engine chose them.
    Listed { exclusions: Exclusions },
    /// All that would have been listed.
    Matching {
        conditions: Box<Conditions>,
        /// For each key, the text that the source's own path gives it, if any.
        fixed: Vec<Option<String>>,
        exclusions: Exclusions,
        /// The values of partitions that had files left out.
        excluded: HashSet<Vec<String>>,
    },
}

/// How a partition stands to a [`Scope`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Coverage {
    /// The source would have listed it, if it had it.
    Inside,
    /// The user has left it out by name.
    Excluded,
    Outside,
}

impl Scope {
    /// That of the partition that has this directory in an output.
    pub fn coverage(&self, directory: &str) -> Coverage {
        let (conditions, fixed, exclusions, excluded) = match self {
            Self::Listed { exclusions } if exclusions.cover(directory) => {
                return Coverage::Excluded;
            }
            Self::Listed { .. } => return Coverage::Outside,
            Self::Matching { conditions, fixed, exclusions, excluded } => {
                (conditions, fixed, exclusions, excluded)
            }
        };
        let names: Vec<_> = directory.split('/').collect();
        let mut values = Vec::new();
        for (index, key) in conditions.keys().iter().enumerate() {
            let text = name::find_text(key, &names).map(|(_, text)| name::plain_text(key, &text));
            let is_met = match &text {
                Some(text) => conditions.accepts(index, text) == Some(true),
                None => !conditions.constrains(index),
            };
            if !is_met || (fixed[index].is_some() && fixed[index] != text) {
                return Coverage::Outside;
            }
            values.extend(text);
        }
        let is_excluded = excluded.contains(&values) || exclusions.cover(directory);
        if is_excluded { Coverage::Excluded } else { Coverage::Inside }
    }
}
