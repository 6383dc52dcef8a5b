//! Drives a decoder through one run, on one thread.

use arrow_array::RecordBatch;

use crate::decode::{Decoder, Tally};
use crate::error::{Error, Result};
use crate::input::{Chunk, Run};
use crate::loss::Losses;

/// The batches of one [`Run`]. After an error there are no more.
pub struct RunReader {
    decoder: Decoder,
    run: Run,
    chunk: Option<Chunk>,
    is_exhausted: bool,
    /// Comes after the batch of the rows before it.
    error: Option<Error>,
    losses: Losses,
    bytes: u64,
}

/// A batch, which may be empty, and what it took to make it.
pub(crate) struct Step {
    pub batch: RecordBatch,
    pub tally: Tally,
    pub bytes: u64,
    pub tag: usize,
}

impl RunReader {
    /// Reads `run` with `decoder`.
    pub fn new(decoder: Decoder, run: Run) -> Self {
        Self {
            decoder,
            run,
            chunk: None,
            is_exhausted: false,
            error: None,
            losses: Losses::default(),
            bytes: 0,
        }
    }

    /// The bytes of text behind the batches given so far.
    pub fn bytes_read(&self) -> u64 {
        self.bytes
    }

    /// What the batches given since the last call have lost.
    pub fn take_losses(&mut self) -> Losses {
        std::mem::take(&mut self.losses)
    }

    pub(crate) fn into_decoder(self) -> Decoder {
        self.decoder
    }

    pub(crate) fn is_done(&self) -> bool {
        self.is_exhausted && self.error.is_none()
    }

    pub(crate) fn step(&mut self) -> Option<Result<Step>> {
        if self.is_exhausted {
            return self.error.take().map(Err);
        }
        let mut bytes = 0;
        if let Err(error) = self.fill(&mut bytes) {
            self.is_exhausted = true;
            let counted = || Some(self.chunk.as_ref()?.count_lines(error.offset()?)? + 1);
            let line = error.line().or_else(counted);
            self.error = Some(error.at_line(line));
        }
        let taken = self.decoder.take_batch();
        if taken.is_err() {
            (self.is_exhausted, self.error) = (true, None);
        }
        Some(taken.map(|(batch, tally)| Step { batch, tally, bytes, tag: self.run.tag }))
    }

    fn fill(&mut self, bytes: &mut u64) -> Result<()> {
        loop {
            // Dropping the last chunk first lets the next have its buffer, which is in the cache.
            self.chunk.take_if(|chunk| chunk.is_empty());
            if self.chunk.is_none() {
                self.chunk = self.run.next().transpose()?;
            }
            self.is_exhausted = self.chunk.is_none();
            let Some(chunk) = self.chunk.as_mut().filter(|_| !self.decoder.is_full()) else {
                return Ok(());
            };
            let start = chunk.offset();
            let decoded = self.decoder.decode(chunk);
            *bytes += chunk.offset() - start;
            decoded?;
        }
    }
}

impl Iterator for RunReader {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Result<RecordBatch>> {
        loop {
            let Step { batch, tally, bytes, .. } = match self.step()? {
                Ok(step) => step,
                Err(error) => return Some(Err(error)),
            };
            tally.record(usize::MAX, &mut self.losses);
            self.bytes += bytes;
            if batch.num_rows() > 0 {
                return Some(Ok(batch));
            }
        }
    }
}
