//! Decodes runs in parallel and gives their batches in order.

use std::collections::VecDeque;
use std::iter::{Enumerate, Fuse};
use std::sync::{Mutex, PoisonError};

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};

use crate::decode::{Decoder, MAX_BATCH_VALUES};
use crate::error::{Error, Result};
use crate::input::Run;
use crate::loss::Losses;
use crate::pipeline::Pipeline;
use crate::run_reader::{RunReader, Step};

/// A worker decodes no further ahead than this, however much a small compressed file holds.
const BYTES_AT_ONCE: u64 = 32 << 20;

/// What a worker made of a run.
#[derive(Default)]
struct Decoded {
    steps: VecDeque<Result<Step>>,
    /// The rest of a run whose batches would take too much memory to hold all at once.
    rest: Option<RunReader>,
}

/// The batches of a read, in file order. Dropping this stops the workers.
///
/// The rows before the first error, and that error, are the same for any number of threads.
/// [`Error::from_arrow`] gives the error's kind and place. Nothing follows an error.
pub struct Batches<I> {
    schema: SchemaRef,
    runs: Enumerate<Fuse<I>>,
    /// `None` once the read has ended.
    pipeline: Option<Pipeline<(usize, Run), Decoded>>,
    current: Decoded,
    rows_left: usize,
    losses: Losses,
    bytes: u64,
    tag: usize,
}

impl<I: Iterator<Item = Run>> Batches<I> {
    /// Decodes `runs` with forks of `decoder` on `threads`, and stops after `limit` rows.
    pub fn new(runs: I, decoder: Decoder, threads: Option<usize>, limit: Option<usize>) -> Self {
        let schema = decoder.schema();
        let rows_at_once =
            (MAX_BATCH_VALUES / decoder.values_per_row()).min(limit.unwrap_or(usize::MAX)).max(1);
        // The first is the pattern for forks. The others are idle, each with the last run it read.
        let decoders = Mutex::new((decoder, Vec::<(usize, Decoder)>::new()));
        let pipeline = Pipeline::new(threads, move |(number, run)| {
            let lock = || decoders.lock().unwrap_or_else(PoisonError::into_inner);
            let (last_run, mut decoder) = {
                let (pattern, idle) = &mut *lock();
                idle.pop().unwrap_or_else(|| (0, pattern.fork()))
            };
            if last_run > number {
                decoder.forget_examples();
            }
            let (mut reader, mut steps) = (RunReader::new(decoder, run), VecDeque::new());
            let (mut rows, mut bytes) = (0, 0);
            while rows < rows_at_once
                && bytes < BYTES_AT_ONCE
                && let Some(step) = reader.step()
            {
                rows += step.as_ref().map_or(0, |step| step.batch.num_rows());
                bytes += step.as_ref().map_or(0, |step| step.bytes);
                steps.push_back(step);
            }
            if !reader.is_done() {
                return Decoded { steps, rest: Some(reader) };
            }
            lock().1.push((number, reader.into_decoder()));
            Decoded { steps, rest: None }
        });
        Self {
            pipeline: Some(pipeline),
            rows_left: limit.unwrap_or(usize::MAX),
            ..Self::ended(runs, schema)
        }
    }

    /// A read that gives only `error`.
    pub(crate) fn failed(runs: I, schema: SchemaRef, error: Error) -> Self {
        Self {
            current: Decoded { steps: [Err(error)].into(), rest: None },
            ..Self::ended(runs, schema)
        }
    }

    fn ended(runs: I, schema: SchemaRef) -> Self {
        let (current, losses) = Default::default();
        Self {
            schema,
            runs: runs.fuse().enumerate(),
            pipeline: None,
            current,
            rows_left: usize::MAX,
            losses,
            bytes: 0,
            tag: 0,
        }
    }

    /// What the batches given so far have lost. In `strict` mode that is only what was allowed.
    pub fn losses(&self) -> &Losses {
        &self.losses
    }

    /// As [`Self::losses`], and starts the counts afresh.
    pub fn take_losses(&mut self) -> Losses {
        std::mem::take(&mut self.losses)
    }

    /// The tag of the [`Run`] that the last batch came from.
    pub fn tag(&self) -> usize {
        self.tag
    }

    /// The bytes of text behind the batches given so far.
    pub fn bytes_read(&self) -> u64 {
        self.bytes
    }

    fn next_step(&mut self) -> Option<Result<Step>> {
        loop {
            let Decoded { steps, rest } = &mut self.current;
            if let Some(step) = steps.pop_front().or_else(|| rest.as_mut()?.step()) {
                return Some(step);
            }
            self.current = self.pipeline.as_mut()?.next_from(&mut self.runs)?;
        }
    }

    fn end(&mut self) {
        (self.pipeline, self.current) = Default::default();
    }
}

impl<I: Iterator<Item = Run>> Iterator for Batches<I> {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.rows_left > 0 {
            let Step { mut batch, tally, bytes, tag } = match self.next_step()? {
                Ok(step) => step,
                Err(error) => {
                    self.end();
                    return Some(Err(error.into()));
                }
            };
            tally.record(self.rows_left, &mut self.losses);
            (self.bytes, self.tag) = (self.bytes + bytes, tag);
            if batch.num_rows() >= self.rows_left {
                batch = batch.slice(0, self.rows_left);
                self.end();
            }
            self.rows_left -= batch.num_rows();
            if batch.num_rows() > 0 {
                return Some(Ok(batch));
            }
        }
        None
    }
}

impl<I: Iterator<Item = Run>> RecordBatchReader for Batches<I> {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }
}
