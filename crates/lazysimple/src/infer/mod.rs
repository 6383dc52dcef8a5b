//! Proposes a schema for text that has none.
//!
//! A sample gives the structure. Every row then narrows the types, and a value that does not fit
//! turns its column, or its part of one, into a STRING, which holds anything.

mod guess;
mod scalar;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use lazysimple_schema::{Column, HiveType};

use crate::cure::Cure;
use crate::diagnose;
use crate::error::{Error, ErrorKind, Result};
use crate::input::{Chunk, fields};
use crate::options::Options;
use crate::pipeline::Pipeline;
use crate::plan::check_width;
use guess::{Cutter, Guess};
use scalar::Scalar;

const SAMPLE_BYTES: usize = 1 << 20;

/// What [`infer`] is free to choose, and from how much.
#[derive(Debug, Clone, Copy)]
pub struct Inference {
    /// Whether the field delimiter of the options is only the first choice.
    pub finds_delimiter: bool,
    /// Whether a first line of names above typed columns becomes a header.
    pub finds_header: bool,
    /// How many rows it looks at.
    pub rows: usize,
}

/// Proposes columns, and the options that go with them, which read the rows of `chunks` without loss.
///
/// `chunks` is called with the options to split by, and is called twice.
pub fn infer<I: Iterator<Item = Result<Chunk>>>(
    mut chunks: impl FnMut(&Options) -> I,
    mut options: Options,
    inference: Inference,
) -> Result<(Vec<Column>, Options)> {
    let Inference { finds_delimiter, finds_header, rows: limit } = inference;
    let (mut sample, mut size, mut first_line) = (Vec::<Vec<u8>>::new(), 0, None);
    for_each_row(chunks(&options), &options, |row, chunk| {
        first_line = first_line.or(chunk.first_row().map(|first| first.line));
        // If every file starts with a header, the later ones are no data either.
        if !(is_first_row(chunk) && sample.first().is_some_and(|first| first == row)) {
            sample.push(row.to_vec());
        }
        size += row.len();
        Ok(size < SAMPLE_BYTES && sample.len() < limit)
    })?;
    if finds_delimiter && let Some(delimiter) = usual_delimiter(&sample, &options) {
        options = options.with_field_delimiter(delimiter);
        if diagnose::has_quotes(&sample[0], &options) {
            let cure = Cure::Delimiter(vec![delimiter]);
            return Err(Error::new(ErrorKind::Format, diagnose::QUOTED).with_cures([cure]));
        }
    }

    sample.iter().try_for_each(|row| check_width(fields(row, &options).count()))?;
    let cutter = Cutter(&options);
    let rows: Vec<_> = sample.iter().map(|row| cutter.pieces(row, 0)).collect();
    let guess_columns = |skipped: usize| -> Vec<_> {
        let mut columns = vec![Vec::new(); rows.first().map_or(1, Vec::len)];
        for row in rows.iter().skip(skipped) {
            columns.iter_mut().zip(row).for_each(|(column, &piece)| column.push(piece));
        }
        columns.into_iter().map(|pieces| cutter.guess(pieces, 1)).collect()
    };
    let mut guesses = guess_columns(1);
    let is_typed = guesses.iter().any(|guess| guess.hive_type() != HiveType::String);
    let names = rows
        .first()
        .filter(|_| finds_header && options.header_lines == 0 && is_typed)
        .and_then(|row| header_names(row));
    let header = first_line.filter(|_| names.is_some()).map(|line| (sample[0].clone(), line));
    if header.is_none() {
        guesses = guess_columns(0);
    }

    let guesses = narrow(guesses, chunks(&options), &options, header.clone(), limit)?;
    if let Some((_, line)) = header {
        options = options.with_header_lines(line);
    }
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

/// The common delimiter that gives most rows the first one's width, if that of `options` cuts none.
fn usual_delimiter(sample: &[Vec<u8>], options: &Options) -> Option<u8> {
    let first = sample.first().filter(|first| !diagnose::is_json(first))?;
    let usual = |&byte: &u8| {
        let width = |row: &[u8]| crate::input::pieces(row, byte, options.escape).count();
        let wanted = Some(width(first)).filter(|&width| width > 1);
        sample.iter().filter(|row| Some(width(row)) == wanted).count()
    };
    let is_cut = sample.iter().any(|row| fields(row, options).nth(1).is_some());
    b",;|\t"
        .iter()
        .copied()
        .filter(|byte| !is_cut && 2 * usual(byte) > sample.len())
        .max_by_key(usual)
}

/// Whether the chunk starts with its file's first row.
fn is_first_row(chunk: &Chunk) -> bool {
    chunk.first_row().is_some_and(|first| first.offset == chunk.offset())
}

/// Holds the first `limit` rows against the guesses. Every file must start with `header`, on its
/// line. With no limit, threads take a chunk each.
fn narrow(
    mut guesses: Vec<Guess>,
    mut chunks: impl Iterator<Item = Result<Chunk>>,
    options: &Options,
    header: Option<(Vec<u8>, u64)>,
    limit: usize,
) -> Result<Vec<Guess>> {
    let rows_left = Arc::new(AtomicUsize::new(limit));
    let (start, options, shared) = (guesses.clone(), options.clone(), rows_left.clone());
    let mut pipeline = Pipeline::new((limit < usize::MAX).then_some(1), move |chunk| {
        let (mut guesses, mut count, most) = (start.clone(), 0, shared.load(Ordering::Relaxed));
        for_each_row(std::iter::once(chunk), &options, |row, chunk| {
            let (mut width, first) = (0, chunk.first_row());
            if let Some((names, line)) = header.as_ref().filter(|_| is_first_row(chunk)) {
                if names == row && first.is_some_and(|first| first.line == *line) {
                    return Ok(true);
                }
                let message = "this file lacks the header that the first one has; read them apart";
                return Err(chunk.locate(Error::new(ErrorKind::Header, message), chunk.offset()));
            }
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
            if !options.is_blank(&row) && !visit(&row, &chunk)? {
                return Ok(());
            }
            chunk.advance(step);
        }
    }
    Ok(())
}
