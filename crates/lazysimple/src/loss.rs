//! The kinds of loss, the policy that allows them, and their counts.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use crate::error::{Error, ErrorKind};

/// What to do where text and value cannot both be kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Mode {
    /// Every value is what the text plainly says. Any loss that was not allowed is an error.
    #[default]
    Strict,
    /// The rows that Hive 4.1 reads and the bytes that it writes. Every loss is counted.
    Hive,
}

/// A way in which Hive silently loses or changes data.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum LossKind {
    /// A row with more or fewer fields than its file's first. Allowed, it is padded with NULL.
    Ragged,
    /// Fields with content beyond the schema, in a row or a struct. Allowed, they are dropped.
    Surplus,
    /// Text that does not parse or is out of range. Allowed, it is read as in Hive, mostly NULL.
    Invalid,
    /// Digits that do not fit. Allowed, decimals are rounded and the rest is cut.
    Precision,
    /// Text longer than its CHAR or VARCHAR. Allowed, it is cut.
    Length,
    /// Bytes that are invalid in the table's charset. Allowed, they become U+FFFD.
    Encoding,
    /// A NULL or repeated map key. Allowed, the entry is dropped.
    MapKey,
    /// On writing, a value that would not read back the same. Allowed, it is written as in Hive.
    Ambiguous,
}

impl LossKind {
    /// Every kind.
    pub const ALL: [Self; 8] = [
        Self::Ragged,
        Self::Surplus,
        Self::Invalid,
        Self::Precision,
        Self::Length,
        Self::Encoding,
        Self::MapKey,
        Self::Ambiguous,
    ];

    /// The name that `--allow` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ragged => "ragged",
            Self::Surplus => "surplus",
            Self::Invalid => "invalid",
            Self::Precision => "precision",
            Self::Length => "length",
            Self::Encoding => "encoding",
            Self::MapKey => "map-key",
            Self::Ambiguous => "ambiguous",
        }
    }

    /// What allowing this kind does, to follow its option in a sentence.
    pub(crate) fn remedy(self) -> &'static str {
        match self {
            Self::Ragged => "pads short rows with NULL",
            Self::Surplus => "drops the extra fields",
            Self::Invalid => "reads such values as Hive does, mostly as NULL",
            Self::Precision => "rounds decimals and cuts other values",
            Self::Length => "cuts the text",
            Self::Encoding => "replaces what the charset cannot hold",
            Self::MapKey => "drops such entries",
            Self::Ambiguous => "writes it as Hive does",
        }
    }
}

impl fmt::Display for LossKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for LossKind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::ALL.into_iter().find(|kind| kind.name() == name).ok_or_else(|| {
            let names = Self::ALL.map(Self::name).join(", ");
            Error::new(ErrorKind::Options, format!("{name:?} is not a kind of loss: {names}"))
        })
    }
}

/// Decides whether a loss is an error or is handled as Hive does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(crate) struct Policy {
    pub mode: Mode,
    allowed: u8,
}

impl Policy {
    pub fn allow(&mut self, kind: LossKind) {
        self.allowed |= 1 << kind as u8;
    }

    /// The kind of loss that `kind` is, if it is one that is allowed.
    pub fn allowed(self, kind: ErrorKind) -> Option<LossKind> {
        match kind {
            ErrorKind::Loss(kind) if self.allows(kind) => Some(kind),
            _ => None,
        }
    }

    pub fn allows(self, kind: LossKind) -> bool {
        self.mode == Mode::Hive || self.allowed & (1 << kind as u8) != 0
    }
}

/// How many places are kept for each column and kind.
pub(crate) const EXAMPLES: usize = 3;

/// The allowed losses of one kind in one column.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct LossCount {
    /// How many values, entries or rows.
    pub count: u64,
    /// The first few, each as the error that `strict` mode would have given.
    pub examples: Vec<Error>,
}

/// The losses that were allowed, by column and kind.
#[derive(Debug, Clone, Default)]
pub struct Losses {
    counts: BTreeMap<(Arc<str>, LossKind), LossCount>,
    pub(crate) blank_lines: u64,
    pub(crate) rejects: Vec<u8>,
}

impl Losses {
    /// Column path, kind and count, in order of path. The path of whole rows is empty.
    pub fn iter(&self) -> impl Iterator<Item = (&str, LossKind, &LossCount)> {
        self.counts.iter().map(|((column, kind), count)| (&**column, *kind, count))
    }

    /// The count of one kind over all columns.
    pub fn count(&self, kind: LossKind) -> u64 {
        self.iter().filter(|entry| entry.1 == kind).map(|entry| entry.2.count).sum()
    }

    /// Whether nothing was lost. Skipped blank lines are no loss.
    pub fn is_empty(&self) -> bool {
        self.counts.is_empty()
    }

    /// The blank lines that `strict` mode skipped.
    pub fn blank_lines(&self) -> u64 {
        self.blank_lines
    }

    /// Takes the raw records that lost something, each with its line end, if
    /// [`Options::with_rejects`](crate::Options::with_rejects) asked for them.
    pub fn take_rejects(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.rejects)
    }

    /// Adds a count that was kept from earlier work.
    pub fn add_count(&mut self, column: &str, kind: LossKind, count: u64) {
        self.add(column.into(), kind, count, []);
    }

    /// Adds the losses of what was read or written after these.
    pub fn merge(&mut self, later: Self) {
        self.blank_lines += later.blank_lines;
        self.rejects.extend(later.rejects);
        for ((column, kind), LossCount { count, examples }) in later.counts {
            self.add(column, kind, count, examples);
        }
    }

    /// Counts one loss, which `example` describes if it is among the first.
    pub(crate) fn note(
        &mut self,
        column: Arc<str>,
        kind: LossKind,
        example: impl FnOnce() -> Error,
    ) {
        self.add(column, kind, 1, std::iter::once_with(example));
    }

    pub(crate) fn add(
        &mut self,
        column: Arc<str>,
        kind: LossKind,
        count: u64,
        examples: impl IntoIterator<Item = Error>,
    ) {
        let entry = self.counts.entry((column, kind)).or_default();
        entry.count += count;
        let room = EXAMPLES - entry.examples.len();
        entry.examples.extend(examples.into_iter().take(room));
    }
}
