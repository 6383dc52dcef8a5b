//! Proposes a schema for text that has none.
//!
//! A sample gives the structure. Every row then narrows the types, and a value that does not fit
//! turns its column, or its part of one, into a STRING, which holds anything.

use arrow_schema::TimeUnit;
use lazysimple_schema::{Column, HiveType};

use crate::diagnose;
use crate::error::Result;
use crate::input::{Chunk, fields};
use crate::options::Options;
use crate::value::{Parsed, date, timestamp};

const SAMPLE_BYTES: usize = 1 << 20;
/// The levels that every table has.
const LEVELS: usize = 8;

/// The types that every value so far is the usual text of.
#[derive(Clone, PartialEq)]
struct Scalar {
    kinds: u8,
    is_empty: bool,
    whole_digits: usize,
    /// The least and the most.
    places: (usize, usize),
}

const BOOLEAN: u8 = 1;
const INT: u8 = 2;
const BIGINT: u8 = 4;
const DECIMAL: u8 = 8;
const DOUBLE: u8 = 16;
const DATE: u8 = 32;
const TIMESTAMP: u8 = 64;
const STRING: u8 = 128;

impl Scalar {
    fn any() -> Self {
        Self { kinds: u8::MAX, is_empty: true, whole_digits: 0, places: (usize::MAX, 0) }
    }

    fn observe(&mut self, text: &[u8]) {
        if matches!(text, b"" | b"null" | b"NULL") {
            return;
        }
        self.is_empty = false;
        self.kinds &= match str::from_utf8(text) {
            Err(_) => 0,
            Ok(_) if self.kinds & !STRING == 0 => STRING,
            Ok("true" | "false") => STRING | BOOLEAN,
            Ok(text) => STRING | self.number_kinds(text) | time_kinds(text.as_bytes()),
        };
    }

    /// A number whose text says more than its value, such as `007` or `+1`, is a string.
    fn number_kinds(&mut self, text: &str) -> u8 {
        let (plain, exponent) =
            text.split_once('E').map_or((text, None), |(plain, exponent)| (plain, Some(exponent)));
        let unsigned = plain.strip_prefix('-').unwrap_or(plain);
        let (whole, fraction) = unsigned
            .split_once('.')
            .map_or((unsigned, None), |(whole, fraction)| (whole, Some(fraction)));
        let is_digits =
            |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        if !is_digits(whole)
            || !fraction.is_none_or(is_digits)
            || (whole.len() > 1 && whole.starts_with('0'))
            || (exponent.is_some() && fraction.is_none())
        {
            return if matches!(text, "NaN" | "Infinity" | "-Infinity") { DOUBLE } else { 0 };
        }
        let digits = |text: &str| {
            text.split(['e', 'E'])
                .next()
                .unwrap_or_default()
                .replace(['-', '.'], "")
                .trim_matches('0')
                .to_owned()
        };
        let keeps_digits = |value: f64| {
            (exponent.is_none() && unsigned.len() <= 15)
                || (value.is_normal() && digits(&format!("{value:e}")) == digits(text))
        };
        let double = if self.kinds & DOUBLE != 0 && text.parse().is_ok_and(keeps_digits) {
            DOUBLE
        } else {
            0
        };
        if exponent.is_some()
            || (plain.starts_with('-') && unsigned.bytes().all(|byte| b"0.".contains(&byte)))
        {
            return if fraction.is_some() { double } else { 0 };
        }
        let places = fraction.map_or(0, str::len);
        (self.whole_digits, self.places) = (
            self.whole_digits.max(whole.len()),
            (self.places.0.min(places), self.places.1.max(places)),
        );
        let flag = |fits: bool, kind| if fits { kind } else { 0 };
        double
            | flag(text.parse::<i32>().is_ok(), INT)
            | flag(text.parse::<i64>().is_ok(), BIGINT)
            | flag(self.whole_digits + self.places.1 <= 38, DECIMAL)
    }

    fn hive_type(&self) -> HiveType {
        let decimal = || HiveType::Decimal {
            precision: (self.whole_digits + self.places.1) as u8,
            scale: self.places.1 as u8,
        };
        // The same count of places in every value is how a decimal is written, and not a double.
        let is_decimal =
            self.kinds & DOUBLE == 0 || (self.places.0 == self.places.1 && self.places.0 != 1);
        match self.kinds {
            _ if self.is_empty => HiveType::String,
            kinds if kinds & BOOLEAN != 0 => HiveType::Boolean,
            kinds if kinds & INT != 0 => HiveType::Int,
            kinds if kinds & BIGINT != 0 => HiveType::BigInt,
            kinds if kinds & DECIMAL != 0 && is_decimal => decimal(),
            kinds if kinds & DOUBLE != 0 => HiveType::Double,
            kinds if kinds & DATE != 0 => HiveType::Date,
            kinds if kinds & TIMESTAMP != 0 => HiveType::Timestamp,
            kinds if kinds & STRING != 0 => HiveType::String,
            _ => HiveType::Binary,
        }
    }
}

fn time_kinds(text: &[u8]) -> u8 {
    static HIVE: std::sync::LazyLock<Options> =
        std::sync::LazyLock::new(|| Options::new().with_mode(crate::Mode::Hive));
    match text.len() {
        10 if text[0] != b'-'
            && text[7] == b'-'
            && matches!(date::parse(text, true), Parsed { value: Some(_), flaw: None }) =>
        {
            DATE
        }
        19.. if matches!(
            timestamp::parse(text, TimeUnit::Microsecond, false, &HIVE),
            Parsed { value: Some(_), flaw: None }
        ) =>
        {
            TIMESTAMP
        }
        _ => 0,
    }
}

#[derive(Clone, PartialEq)]
enum Guess {
    Scalar(Scalar),
    List(Box<Guess>),
    Map(Scalar, Box<Guess>),
    Struct(Vec<Guess>),
}

/// Splits text as the options say.
struct Cutter<'a>(&'a Options);

impl Cutter<'_> {
    fn pieces<'t>(&self, text: &'t [u8], level: usize) -> Vec<&'t [u8]> {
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

    fn guess(&self, mut cells: Vec<&[u8]>, level: usize) -> Guess {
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

    fn observe(&self, guess: &mut Guess, text: &[u8], level: usize) {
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
                    // Only text that is equal as bytes is sure to be equal as a key.
                    key.observe(if matches!(entry[0], b"" | b"null" | b"NULL") {
                        b"?"
                    } else {
                        entry[0]
                    });
                    key.kinds &= !(DECIMAL | DOUBLE | TIMESTAMP);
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
            let kinds =
                if guess.has_binary() || str::from_utf8(text).is_err() { 0 } else { STRING };
            *guess = Guess::Scalar(Scalar { kinds, is_empty: false, ..Scalar::any() });
        }
    }
}

impl Guess {
    fn hive_type(&self) -> HiveType {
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

    fn has_binary(&self) -> bool {
        match self {
            Self::Scalar(scalar) => scalar.kinds == 0,
            Self::List(item) => item.has_binary(),
            Self::Map(key, value) => key.kinds == 0 || value.has_binary(),
            Self::Struct(members) => members.iter().any(Self::has_binary),
        }
    }
}

/// Proposes columns, and the options that go with them, which read the first `limit` rows of
/// `chunks` without loss. With `find_delimiter`, the field delimiter of `options` is only the first
/// choice. A first line of names above typed columns becomes a header.
///
/// `chunks` is called with the options to split by, and is called twice.
pub fn infer<I: Iterator<Item = Result<Chunk>>>(
    mut chunks: impl FnMut(&Options) -> I,
    mut options: Options,
    find_delimiter: bool,
    limit: usize,
) -> Result<(Vec<Column>, Options)> {
    let (mut sample, mut size, mut first_line) = (Vec::new(), 0, None);
    for_each_row(chunks(&options), &options, |row, chunk| {
        first_line = first_line.or(chunk.first_row().map(|first| first.line));
        size += row.len();
        sample.push(row.to_vec());
        Ok(size < SAMPLE_BYTES && sample.len() < limit)
    })?;
    if find_delimiter && !sample.iter().any(|row| fields(row, &options).nth(1).is_some()) {
        let counts = |&byte: &u8| {
            sample.iter().map(move |row| crate::input::pieces(row, byte, options.escape).count())
        };
        let usual = |byte: &u8| {
            counts(byte).filter(|&count| count > 1 && Some(count) == counts(byte).next()).count()
        };
        let best = b",;|\t"
            .iter()
            .filter(|byte| 2 * usual(byte) > sample.len())
            .max_by_key(|byte| usual(byte));
        options =
            options.clone().with_field_delimiter(best.copied().unwrap_or(options.delimiters[0]));
    }

    let cutter = Cutter(&options);
    let rows: Vec<_> = sample.iter().map(|row| cutter.pieces(row, 0)).collect();
    let guess_columns = |rows: &[Vec<&[u8]>], width| -> Vec<_> {
        (0..width)
            .map(|index| {
                cutter.guess(rows.iter().filter_map(|row| row.get(index).copied()).collect(), 1)
            })
            .collect()
    };
    let width = rows.first().map_or(1, Vec::len);
    let mut guesses = guess_columns(rows.get(1..).unwrap_or_default(), width);
    let names = rows
        .first()
        .filter(|_| {
            options.header_lines == 0
                && guesses.iter().any(|guess| guess.hive_type() != HiveType::String)
        })
        .and_then(|row| header_names(row));
    if names.is_none() {
        guesses = guess_columns(&rows, width);
    }
    let mut options = options.clone().with_header_lines(
        options.header_lines + first_line.filter(|_| names.is_some()).unwrap_or(0),
    );

    let (cutter, mut count) = (Cutter(&options), 0);
    for_each_row(chunks(&options), &options, |row, chunk| {
        let (pieces, first) = (cutter.pieces(row, 0), chunk.first_row());
        if first.is_some_and(|first| first.fields != pieces.len())
            && !options.policy.allows(crate::LossKind::Ragged)
        {
            return Err(chunk.locate(diagnose::ragged(row, first, 1, &options), chunk.offset()));
        }
        guesses.resize(guesses.len().max(pieces.len()), Guess::Scalar(Scalar::any()));
        guesses.iter_mut().zip(pieces).for_each(|(guess, piece)| cutter.observe(guess, piece, 1));
        count += 1;
        Ok(count < limit)
    })?;
    if guesses.iter().any(Guess::has_binary) {
        options = options.with_base64(false);
    }
    let name = |index: usize| {
        names.as_ref().and_then(|names| names.get(index).cloned()).unwrap_or(format!("_c{index}"))
    };
    Ok((
        guesses
            .iter()
            .enumerate()
            .map(|(index, guess)| Column::new(name(index), guess.hive_type()))
            .collect(),
        options,
    ))
}

/// The names in a row that can only be a header.
fn header_names(row: &[&[u8]]) -> Option<Vec<String>> {
    let mut seen = foldhash::HashSet::default();
    let name = |text: &&[u8]| {
        let name = str::from_utf8(text).ok()?.trim();
        let is_value =
            ["true", "false", "null", "nan", "infinity"].contains(&&*name.to_lowercase());
        let is_name = name.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && !name.contains(char::is_control);
        (is_name && !is_value && seen.insert(name.to_lowercase())).then(|| name.to_owned())
    };
    row.iter().map(name).collect()
}

/// Calls `visit` with each row that is not blank, and the chunk that starts with it, while it
/// says to go on.
fn for_each_row(
    chunks: impl Iterator<Item = Result<Chunk>>,
    options: &Options,
    mut visit: impl FnMut(&[u8], &Chunk) -> Result<bool>,
) -> Result<()> {
    let mut row = Vec::new();
    for chunk in chunks {
        let mut chunk = chunk?;
        while !chunk.is_empty() {
            let (record, step) =
                options.terminator.records(chunk.text(), 0).next().unwrap_or_default();
            row.clear();
            options.recoding.read(&chunk.text()[record], &mut row);
            if !row.is_empty() && !visit(&row, &chunk)? {
                return Ok(());
            }
            chunk.advance(step);
        }
    }
    Ok(())
}
