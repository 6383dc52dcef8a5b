//! Guesses how a column is nested from a sample, and holds later values against that.

use lazysimple_schema::{Column, HiveType};

use super::scalar::Scalar;
use crate::options::Options;

/// The levels that every table has.
const LEVELS: usize = 8;

#[derive(Clone, PartialEq)]
pub(super) enum Guess {
    Scalar(Scalar),
    List(Box<Guess>),
    Map(Scalar, Box<Guess>),
    Struct(Vec<Guess>),
}

/// Splits text as the options say.
pub(super) struct Cutter<'a>(pub &'a Options);

impl Cutter<'_> {
    pub fn pieces<'t>(&self, text: &'t [u8], level: usize) -> Vec<&'t [u8]> {
        crate::input::pieces(
            text,
            self.0.separator(level).unwrap_or_default(),
            self.0.escape_at(level),
        )
        .collect()
    }

    /// Keys and values, if every entry is one of each and no key is NULL or repeated.
    fn entries<'t>(&self, text: &'t [u8], level: usize) -> Option<Vec<[&'t [u8]; 2]>> {
        let entries: Vec<[&[u8]; 2]> = self
            .pieces(text, level)
            .into_iter()
            .map(|entry| self.pieces(entry, level + 1).try_into().ok())
            .collect::<Option<_>>()?;
        let mut keys = foldhash::HashSet::default();
        entries
            .iter()
            .all(|[key, _]| {
                !self.0.is_null(key)
                    && !key.contains(&self.0.escape.unwrap_or(0))
                    && keys.insert(*key)
            })
            .then_some(entries)
    }

    pub fn guess(&self, mut cells: Vec<&[u8]>, level: usize) -> Guess {
        cells.retain(|cell| !cell.is_empty() && !self.0.is_null(cell));
        let is_nested = |cell: &&[u8]| {
            (level..LEVELS).any(|level| cell.contains(&self.0.separator(level).unwrap_or_default()))
        };
        let mut guess = if !cells.iter().any(is_nested) {
            Guess::Scalar(Scalar::any())
        } else if let Some(maps) = (level + 1 < LEVELS)
            .then(|| cells.iter().map(|cell| self.entries(cell, level)).collect::<Option<Vec<_>>>())
            .flatten()
        {
            Guess::Map(
                Scalar::any(),
                Box::new(
                    self.guess(maps.concat().iter().map(|[_, value]| *value).collect(), level + 2),
                ),
            )
        } else {
            let rows: Vec<_> = cells.iter().map(|cell| self.pieces(cell, level)).collect();
            let width = Some(rows[0].len())
                .filter(|&width| width <= 64 && rows.iter().all(|row| row.len() == width))
                .unwrap_or(0);
            let members: Vec<_> = (0..width)
                .map(|index| self.guess(rows.iter().map(|row| row[index]).collect(), level + 1))
                .collect();
            match members.iter().any(|member| member.hive_type() != members[0].hive_type()) {
                true => Guess::Struct(members),
                false => Guess::List(Box::new(self.guess(rows.concat(), level + 1))),
            }
        };
        cells.iter().for_each(|cell| self.observe(&mut guess, cell, level));
        guess
    }

    pub fn observe(&self, guess: &mut Guess, text: &[u8], level: usize) {
        if text.is_empty() || self.0.is_null(text) {
            return;
        }
        let fits = match guess {
            Guess::Scalar(scalar) => return scalar.observe(text),
            Guess::List(item) => {
                return self
                    .pieces(text, level)
                    .iter()
                    .for_each(|piece| self.observe(item, piece, level + 1));
            }
            Guess::Map(key, value) => self.entries(text, level).map(|entries| {
                for entry in entries {
                    key.observe_key(entry[0]);
                    self.observe(value, entry[1], level + 2);
                }
            }),
            Guess::Struct(members) => Some(self.pieces(text, level))
                .filter(|pieces| pieces.len() <= members.len())
                .map(|pieces| {
                    members
                        .iter_mut()
                        .zip(pieces)
                        .for_each(|(member, piece)| self.observe(member, piece, level + 1));
                }),
        };
        if fits.is_none() {
            *guess =
                Guess::Scalar(Scalar::text(guess.has_binary() || str::from_utf8(text).is_err()));
        }
    }
}

impl Guess {
    /// Takes in the values that `other`, which began as the same guess, has seen.
    pub fn merge(&mut self, other: &Self) {
        match (&mut *self, other) {
            (Self::Scalar(own), Self::Scalar(other)) => own.merge(other),
            (Self::List(own), Self::List(other)) => own.merge(other),
            (Self::Map(key, value), Self::Map(other_key, other)) => {
                key.merge(other_key);
                value.merge(other);
            }
            (Self::Struct(own), Self::Struct(other)) => {
                own.iter_mut().zip(other).for_each(|(own, other)| own.merge(other))
            }
            _ => *self = Self::Scalar(Scalar::text(self.has_binary() || other.has_binary())),
        }
    }

    pub fn hive_type(&self) -> HiveType {
        match self {
            Self::Scalar(scalar) => scalar.hive_type(),
            Self::List(item) => HiveType::Array(Box::new(item.hive_type())),
            Self::Map(key, value) => {
                HiveType::Map(Box::new(key.hive_type()), Box::new(value.hive_type()))
            }
            Self::Struct(members) => HiveType::Struct(
                members
                    .iter()
                    .enumerate()
                    .map(|(index, member)| Column::new(format!("f{index}"), member.hive_type()))
                    .collect(),
            ),
        }
    }

    pub fn has_binary(&self) -> bool {
        match self {
            Self::Scalar(scalar) => scalar.is_binary(),
            Self::List(item) => item.has_binary(),
            Self::Map(key, value) => key.is_binary() || value.has_binary(),
            Self::Struct(members) => members.iter().any(Self::has_binary),
        }
    }
}
