//! Reads a stream of records as Rust values.

use std::io::Read;
use std::marker::PhantomData;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::de::{self, InFile};
use crate::error::{Error, Result};
use crate::input::{Chunk, Splitter};
use crate::loss::Losses;
use crate::options::Options;

/// Reads Rust values from any [`Read`], which needs no buffer. [`to_vec`](crate::to_vec) lists the
/// types.
///
/// ```
/// let mut decoder = lazysimple::Decoder::new(&b"1\x01one\n2\x01two\n3\x01three\n"[..]);
///
/// // One at a time, borrowing from the decoder.
/// assert_eq!(decoder.decode::<(u8, &str)>()?, Some((1, "one")));
///
/// // Or as an iterator.
/// let rest: Vec<(u8, String)> = decoder.rows().collect::<Result<_, _>>()?;
/// assert_eq!(rest.len(), 2);
/// # Ok::<(), lazysimple::Error>(())
/// ```
pub struct Decoder<R> {
    splitter: Splitter<R>,
    chunk: Option<Chunk>,
    /// The last record, if it had to be converted.
    recoded: Vec<u8>,
    allowed: Vec<Error>,
    losses: Losses,
}

impl<R: Read> Decoder<R> {
    /// A decoder of Hive's default format.
    pub fn new(source: R) -> Self {
        Self {
            splitter: Splitter::new(source, &Options::new()).eager(),
            chunk: None,
            recoded: Vec::new(),
            allowed: Vec::new(),
            losses: Losses::default(),
        }
    }

    /// Sets the format and the policy on losses, before anything is read.
    pub fn with_options(self, options: Options) -> Self {
        Self { splitter: self.splitter.with_options(&options), ..self }
    }

    /// Ends records at this byte, in place of LF, CR and CRLF.
    pub fn with_line_delimiter(self, delimiter: u8) -> Self {
        let options = self.splitter.options().clone().with_rows_ending_in(delimiter);
        self.with_options(options)
    }

    /// The next record, or `None` at the end. After an error in a record, the next call goes on
    /// with the record after it.
    #[inline]
    pub fn decode<'de, T: Deserialize<'de>>(&'de mut self) -> Result<Option<T>> {
        let (length, step) = loop {
            let Some(chunk) = self.chunk.as_mut().filter(|chunk| !chunk.is_empty()) else {
                self.chunk = None;
                self.chunk = self.splitter.next().transpose()?;
                if self.chunk.is_none() {
                    return Ok(None);
                }
                continue;
            };
            let options = self.splitter.options();
            let (record, step) =
                options.terminator.records(chunk.text(), 0).next().unwrap_or_default();
            let is_blank = options.is_blank(&chunk.text()[record.clone()]);
            chunk.advance(step);
            if !is_blank || options.is_hive() || !has_several_columns::<T>(options) {
                break (record.len(), step);
            }
            self.losses.blank_lines += 1;
        };
        let (Some(chunk), options) = (&self.chunk, self.splitter.options()) else {
            return Ok(None);
        };
        let offset = chunk.offset() - step as u64;
        let first_row = chunk.first_row().filter(|first| first.offset <= offset);
        let file =
            InFile { first_row, is_first: first_row.is_some_and(|first| first.offset == offset) };
        let mut record = &chunk.taken(step)[..length];
        let is_recoded = options.recoding.changes(record);
        if is_recoded {
            self.recoded.clear();
            options.recoding.read(record, &mut self.recoded);
            record = &self.recoded;
        }
        let locate = |error: Error| {
            let position = offset + error.offset().filter(|_| !is_recoded).unwrap_or(0);
            chunk.locate(error, position)
        };
        self.allowed.clear();
        let result = de::read(record, options, Some(file), &mut self.allowed);
        if result.is_ok() && !self.allowed.is_empty() {
            super::count(&mut self.allowed, &mut self.losses, locate);
        }
        match result {
            Ok(value) => Ok(Some(value)),
            Err(error) => Err(locate(error)),
        }
    }

    /// The records that are left, as an iterator.
    pub fn rows<T: DeserializeOwned>(self) -> Rows<R, T> {
        Rows { decoder: self, row: PhantomData }
    }

    /// What the records given so far have lost.
    pub fn losses(&self) -> &Losses {
        &self.losses
    }
}

/// The iterator of a [`Decoder`].
pub struct Rows<R, T> {
    decoder: Decoder<R>,
    row: PhantomData<fn() -> T>,
}

impl<R: Read, T> Rows<R, T> {
    /// What the records given so far have lost.
    pub fn losses(&self) -> &Losses {
        self.decoder.losses()
    }
}

impl<R: Read, T: DeserializeOwned> Iterator for Rows<R, T> {
    type Item = Result<T>;

    #[inline]
    fn next(&mut self) -> Option<Result<T>> {
        self.decoder.decode().transpose()
    }
}

/// Whether a blank line is ragged for `T`, and so is no row of it.
#[cold]
fn has_several_columns<'de, T: Deserialize<'de>>(options: &Options) -> bool {
    let strict = Options { policy: Default::default(), ..options.clone() };
    let ragged = crate::ErrorKind::Loss(crate::LossKind::Ragged);
    de::read::<T>(b"", &strict, None, &mut Vec::new()).is_err_and(|error| error.kind() == ragged)
}
