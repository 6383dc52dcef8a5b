//! Deserialises one record.
//!
//! serde has to be told whether an `Option` is `Some` before it says what type is inside, and is
//! handed a map's key before that can be compared. But `null` is NULL only in a number, and keys
//! are equal only once parsed. Such a discovery is noted as a [`Late`] one, a stand-in value lets
//! the pass go on, and the record is read again with what was learnt.

mod access;
mod value;

use std::ops::Range;

use serde::Deserialize;

use crate::diagnose;
use crate::error::{Error, Result};
use crate::flaw::Flaw;
use crate::input::{FirstRow, fields};
use crate::options::Options;
use access::Pieces;
use value::{Role, Value};

/// Which value: its position, its level, and how many spliced structs it is in.
type At = (usize, usize, usize);

/// What a pass found out too late about a value.
#[derive(Clone, Copy)]
struct Late {
    at: At,
    /// Why it is NULL, with the name of its type.
    cause: Option<(Flaw, &'static str)>,
    is_repeated_key: bool,
}

/// What makes two map keys the same.
#[derive(PartialEq, Eq, Hash)]
enum Key<'de> {
    Number(i128),
    Bytes(std::borrow::Cow<'de, [u8]>),
}

struct Record<'de, 'a> {
    bytes: &'de [u8],
    /// The same, if it is valid UTF-8.
    text: Option<&'de str>,
    options: &'a Options,
    allowed: &'a mut Vec<Error>,
    /// Sorted up to `known`, which earlier passes found.
    late: Vec<Late>,
    known: usize,
    /// How many spliced structs are open.
    spliced: usize,
    /// The last key that was read, unless it equals no other.
    key: Option<Key<'de>>,
    /// The names of the row's fields, and how many it has asked for and been given.
    names: &'static [&'static str],
    columns: usize,
    fields: usize,
}

impl Record<'_, '_> {
    /// Counts a loss if the policy allows it, and otherwise fails.
    #[cold]
    fn report(&mut self, flaw: Flaw, piece: Range<usize>, type_name: &str) -> Result<()> {
        let error = flaw.error(&self.bytes[piece.clone()], type_name).at_offset(piece.start as u64);
        if self.options.policy.allowed(error.kind()).is_none() {
            return Err(error);
        }
        self.allowed.push(error);
        Ok(())
    }

    #[inline(always)]
    fn is_null(&self, piece: &Range<usize>) -> bool {
        self.options.is_null(&self.bytes[piece.clone()])
    }

    #[inline(always)]
    fn known(&self, at: At) -> Option<Late> {
        let known = &self.late[..Some(self.known).filter(|&count| count > 0)?];
        known.binary_search_by_key(&at, |late| late.at).ok().map(|index| known[index])
    }
}

/// The file that a record is in.
#[derive(Clone, Copy)]
pub(super) struct InFile<'a> {
    pub first_row: Option<&'a FirstRow>,
    pub is_first: bool,
}

/// Reads a record, and appends the losses that were allowed. Offsets are within the record.
#[inline]
pub(super) fn read<'de, T: Deserialize<'de>>(
    bytes: &'de [u8],
    options: &Options,
    file: Option<InFile>,
    allowed: &mut Vec<Error>,
) -> Result<T> {
    let text = simdutf8::basic::from_utf8(bytes).ok();
    let mut record = Record {
        bytes,
        text,
        options,
        allowed,
        late: Vec::new(),
        known: 0,
        spliced: 0,
        key: None,
        names: &[],
        columns: 1,
        fields: 0,
    };
    loop {
        let mut row = Pieces::row(&record);
        // A row can be large, so it is not moved until it is returned.
        let result = T::deserialize(Value::new(&mut record, &mut row, 0, Role::Required));
        if record.late.len() == record.known {
            finish(&mut record, result.is_ok().then_some(&mut row), file)?;
            return result;
        }
        record.late.sort_unstable_by_key(|late| late.at);
        record.known = record.late.len();
        record.allowed.clear();
    }
}

/// `row` is what is left of a row whose values were all read.
#[inline]
fn finish(record: &mut Record, row: Option<&mut Pieces>, file: Option<InFile>) -> Result<()> {
    let rest = row.map(|row| row.finish_row(record));
    let is_usual = match file.and_then(|file| file.first_row.filter(|_| !file.is_first)) {
        Some(first) => record.fields == first.fields && (record.fields > 1 || record.columns == 1),
        None => false,
    };
    if !(is_usual && matches!(rest, Some(Ok(())))) {
        check_row(record, file)?;
    }
    rest.unwrap_or(Ok(()))
}

/// The shape of a row matters before any of its values.
fn check_row(record: &mut Record, file: Option<InFile>) -> Result<()> {
    let (options, first_row) = (record.options, file.and_then(|file| file.first_row));
    let to_check = first_row.filter(|_| file.is_some_and(|file| file.is_first));
    if let Some(error) = to_check
        .and_then(|first| diagnose::head_error(first, record.names.iter().copied(), options))
    {
        return Err(error.at_offset(0));
    }
    let found = fields(record.bytes, options).count();
    let expected = match file {
        None if found > 1 => found,
        _ => FirstRow::expected_fields(first_row, record.columns),
    };
    let counted =
        |fields: usize| if options.takes_rest { fields.min(record.columns) } else { fields };
    if counted(found) == counted(expected) {
        return Ok(());
    }
    let error = diagnose::ragged(record.bytes, first_row, record.columns, options).at_offset(0);
    let error = match to_check {
        Some(first) => {
            diagnose::explain_first_row(error, first, Flaw::Ragged, record.columns, options)
        }
        None => error,
    };
    if options.policy.allowed(error.kind()).is_none() {
        return Err(error);
    }
    record.allowed.push(error);
    Ok(())
}
