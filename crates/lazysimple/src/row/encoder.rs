//! Writes Rust values as a stream of records.

use std::io::Write;

use serde::Serialize;

use super::ser::RecordWriter;
use crate::error::{Error, ErrorKind, Result};
use crate::flaw::Flaw;
use crate::loss::{LossKind, Losses};
use crate::options::{Dialect, Options};
use crate::output::{self, Buffer, Rules};

const BUFFER_BYTES: usize = 64 << 10;

/// Writes Rust values to any [`Write`], which needs no buffer. [`to_vec`](crate::to_vec) lists the
/// types.
///
/// Dropping an encoder writes what it holds, but only [`Self::finish`] says whether that worked.
///
/// ```
/// let mut encoder = lazysimple::Encoder::new(Vec::new());
/// encoder.encode(&(1, "one"))?;
/// assert!(encoder.encode(&(2, "two\nlines")).is_err());
/// encoder.encode(&(3, "three"))?;
/// assert_eq!(encoder.finish()?, b"1\x01one\n3\x01three\n");
/// # Ok::<(), lazysimple::Error>(())
/// ```
pub struct Encoder<W: Write> {
    /// `None` once finished, or after it failed, since later rows would follow a gap.
    sink: Option<W>,
    writer: RecordWriter,
    rows: u64,
    first_fields: usize,
    losses: Losses,
}

impl<W: Write> Encoder<W> {
    /// An encoder of Hive's default format.
    pub fn new(sink: W) -> Self {
        Self {
            sink: Some(sink),
            writer: RecordWriter::new(Rules::new(Options::new())),
            rows: 0,
            first_fields: 0,
            losses: Losses::default(),
        }
    }

    /// Sets the format and the policy on losses, before anything is written.
    pub fn with_options(mut self, options: Options) -> Self {
        self.writer = RecordWriter::new(Rules::new(options));
        self
    }

    /// Ends records with this byte, in place of LF.
    pub fn with_line_delimiter(self, delimiter: u8) -> Self {
        let options = self.writer.rules.options.clone().with_rows_ending_in(delimiter);
        self.with_options(options)
    }

    /// Writes a record. One that is refused leaves nothing behind.
    #[inline]
    pub fn encode<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        let (start, row) = (self.writer.out.len(), self.rows + 1);
        self.writer.names = (self.rows == 0).then(Vec::new);
        if let Err(error) = self
            .writer
            .write(value)
            .and_then(|()| self.writer.recode(start))
            .and_then(|()| self.end_row(start))
        {
            self.writer.out.set_len(start);
            return Err(error.at_row(row));
        }
        self.rows = row;
        if !self.writer.allowed.is_empty() {
            super::count(&mut self.writer.allowed, &mut self.losses, |error| error.at_row(row));
        }
        if self.writer.out.len() >= BUFFER_BYTES { self.write_out() } else { Ok(()) }
    }

    fn end_row(&mut self, start: usize) -> Result<()> {
        let (end, writer) = (self.writer.out.len(), &mut self.writer);
        writer.out.extend(output::line_end(&writer.rules.options));
        if let Some(flaw) = output::row_flaw(&writer.out.text()[start..], &writer.rules.options) {
            writer.report(flaw, start..end)?;
        }
        let Some(names) = writer.names.take() else {
            return if writer.fields == self.first_fields { Ok(()) } else { self.report_ragged() };
        };
        writer.rules.options.check()?;
        let mut text = Buffer::default();
        let found = output::file_start(
            Some(&writer.out.text()[..end]),
            &names,
            &writer.rules.options,
            &mut text,
        );
        found
            .map(|(flaw, text)| flaw.error(text, "row"))
            .map_or(Ok(()), |error| writer.keep(error))?;
        text.extend(writer.out.text());
        (writer.out, self.first_fields) = (text, writer.fields);
        Ok(())
    }

    /// serde does not say what type a `None` is, so this is how a NULL struct shows in the flat
    /// dialect.
    #[cold]
    fn report_ragged(&mut self) -> Result<()> {
        let counts = format!(
            "the row has {} fields, but the first row has {}",
            self.writer.fields, self.first_fields
        );
        self.writer.keep(match self.writer.rules.options.dialect {
            Dialect::Flat => Flaw::NullFlatStruct.error(b"", "").with_notes([counts]),
            Dialect::Hive => Error::new(ErrorKind::Loss(LossKind::Ambiguous), counts),
        })
    }

    fn write_out(&mut self) -> Result<()> {
        let mut sink =
            self.sink.take().ok_or_else(|| std::io::Error::other("an earlier write failed"))?;
        sink.write_all(self.writer.out.text())?;
        self.writer.out.set_len(0);
        self.sink = Some(sink);
        Ok(())
    }

    /// Writes every record given so far, and flushes the sink.
    pub fn flush(&mut self) -> Result<()> {
        self.write_out()?;
        Ok(self.sink.as_mut().map_or(Ok(()), Write::flush)?)
    }

    /// What the records written so far have lost.
    pub fn losses(&self) -> &Losses {
        &self.losses
    }

    /// Ends the file, flushes it, and gives the sink back.
    pub fn finish(mut self) -> Result<W> {
        self.writer.rules.options.check()?;
        self.end_file()?;
        Ok(self.sink.take().expect("flushing has just worked"))
    }

    fn end_file(&mut self) -> Result<()> {
        output::file_end(&self.writer.rules.options, &mut self.writer.out);
        self.flush().inspect_err(|_| self.sink = None)
    }
}

impl<W: Write> Drop for Encoder<W> {
    fn drop(&mut self) {
        if self.sink.is_some() {
            let _ = self.end_file();
        }
    }
}
