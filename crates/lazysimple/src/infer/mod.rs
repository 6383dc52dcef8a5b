//! Proposes a schema for text that has none.
//!
//! A sample gives the structure. Every row then narrows the types, and a value that does not fit
//! turns its column, or its part of one, into a STRING, which holds anything.

mod guess;
mod scalar;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use lazysimple_schema::{Column, HiveType};

use crate::diagnose;
use crate::error::Result;
use crate::input::{Chunk, fields};
use crate::options::Options;
use crate::pipeline::Pipeline;
use crate::plan::check_width;
use guess::{Cutter, Guess};
use scalar::Scalar;

const SAMPLE_BYTES: usize = 1 << 20;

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

    sample.iter().try_for_each(|row| check_width(fields(row, &options).count()))?;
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

    let guesses = narrow(guesses, chunks(&options), &options, limit)?;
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

/// Holds the first `limit` rows against the guesses. With no limit, threads take a chunk each.
fn narrow(
    mut guesses: Vec<Guess>,
    mut chunks: impl Iterator<Item = Result<Chunk>>,
    options: &Options,
    limit: usize,
) -> Result<Vec<Guess>> {
    let rows_left = Arc::new(AtomicUsize::new(limit));
    let (start, options, shared) = (guesses.clone(), options.clone(), rows_left.clone());
    let mut pipeline = Pipeline::new((limit < usize::MAX).then_some(1), move |chunk| {
        let (mut guesses, mut count, most) = (start.clone(), 0, shared.load(Ordering::Relaxed));
        for_each_row(std::iter::once(chunk), &options, |row, chunk| {
            let (mut width, first) = (0, chunk.first_row());
            for piece in fields(row, &options) {
                if width == guesses.len() {
                    check_width(width + 1).map_err(|error| chunk.locate(error, chunk.offset()))?;
                    guesses.push(Guess::Scalar(Scalar::any()));
                }
                Cutter(&options).observe(&mut guesses[width], piece, 1);
                width += 1;
            }
            if first.is_some_and(|first| first.fields != width)
                && !options.policy.allows(crate::LossKind::Ragged)
            {
                return Err(chunk.locate(diagnose::ragged(row, first, 1, &options), chunk.offset()));
            }
            count += 1;
            Ok(count < most)
        })
        .map(|()| (guesses, count))
    });
    while rows_left.load(Ordering::Relaxed) > 0
        && let Some((seen, count)) = pipeline.next_from(&mut chunks).transpose()?
    {
        rows_left.fetch_sub(count, Ordering::Relaxed);
        guesses.resize(guesses.len().max(seen.len()), Guess::Scalar(Scalar::any()));
        guesses.iter_mut().zip(&seen).for_each(|(guess, seen)| guess.merge(seen));
    }
    Ok(guesses)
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
