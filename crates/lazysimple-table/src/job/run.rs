//! Writes a plan's splits on this machine.
//!
//! The workers only decode and write. A thread of its own flushes their files and commits them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use lazysimple::driver::Pipeline;
use lazysimple_store::Location;

use super::Conversion;
use super::plan::Plan;
use super::receipt::{PlannedSplit, Receipt};
use super::recorder::Recorder;
use super::split_writer::SplitWriter;
use crate::error::Result;
use crate::write::Summary;

/// One thread writes each file, and would hold up many more than this.
const THREADS_PER_FILE: usize = 8;
/// Threads share a file only if each gets this much of its text.
const LEAST_SHARED_BYTES: u64 = 16 << 20;
/// Files are flushed in groups, since one flush serves many. A group is open for this long.
const GROUP_TIME: Duration = Duration::from_millis(50);

impl Plan {
    pub(super) fn run(mut self) -> Result<Summary> {
        let splits = std::mem::take(&mut self.splits);
        if splits.is_empty() {
            return self.commit();
        }
        let root = self.root().clone();
        let Self { conversion, recorder, summary, .. } = &mut self;
        let (sender, receiver) = mpsc::channel();
        let (written, last_group) = std::thread::scope(|scope| {
            let recording = scope.spawn(|| record_groups(recorder, receiver));
            let written = write_splits(conversion, splits, &root, sender, summary);
            (written, recording.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        if let Err(error) = written {
            // The files that were finished are kept for the next run, if they can be.
            let _ = last_group.and_then(|receipts| self.recorder.checkpoint(receipts));
            return Err(error);
        }
        self.recorder.accept(last_group?)?;
        self.commit()
    }
}

/// Checkpoints the receipts as they come. Gives those of the last group, which it leaves undone.
fn record_groups(recorder: &mut Recorder, receipts: Receiver<Receipt>) -> Result<Vec<Receipt>> {
    while let Ok(first) = receipts.recv() {
        let mut group = vec![first];
        let end = Instant::now() + GROUP_TIME;
        loop {
            match receipts.recv_timeout(end.saturating_duration_since(Instant::now())) {
                Ok(receipt) => group.push(receipt),
                Err(RecvTimeoutError::Timeout) => break,
                Err(RecvTimeoutError::Disconnected) => return Ok(group),
            }
        }
        recorder.checkpoint(group)?;
    }
    Ok(Vec::new())
}

/// Stops early, with no error of its own, if nobody takes the receipts any more.
fn write_splits(
    conversion: &Conversion,
    splits: Vec<PlannedSplit>,
    root: &Location,
    receipts: Sender<Receipt>,
    summary: &mut Summary,
) -> Result<()> {
    let threads = conversion.threads.unwrap_or_else(rayon::current_num_threads).max(1);
    let files_at_once = files_at_once(conversion, &splits, threads);
    let conversion = conversion.clone().with_threads(threads.div_ceil(files_at_once));
    let writer = SplitWriter::of_stored_columns(&conversion)?;
    let root = root.clone();
    let is_stopped = Arc::new(AtomicBool::new(false));
    let stop = is_stopped.clone();
    let mut pipeline = Pipeline::new(Some(files_at_once), move |planned| {
        (!is_stopped.load(Ordering::Relaxed)).then(|| conversion.stage(planned, &writer, &root))
    });

    let mut splits = splits.into_iter();
    let mut outcome = Ok(());
    // After a failure the loop goes on, since nothing may still be writing when it has ended.
    while let Some(result) = pipeline.next_from(&mut splits) {
        let goes_on = match result {
            Some(Ok(receipt)) => {
                summary.add(receipt.summary.clone());
                receipts.send(receipt).is_ok()
            }
            Some(Err(error)) => {
                outcome = outcome.and(Err(error));
                false
            }
            None => false,
        };
        if !goes_on {
            stop.store(true, Ordering::Relaxed);
            splits = Vec::new().into_iter();
        }
    }
    outcome
}

/// Threads share a large file of plain text. Otherwise each takes a file of its own.
fn files_at_once(conversion: &Conversion, splits: &[PlannedSplit], threads: usize) -> usize {
    let table = &conversion.table;
    let bytes: u64 = splits.iter().flat_map(|it| &it.split).map(|split| table.size_of(split)).sum();
    let sharers = threads.min(THREADS_PER_FILE);
    let are_large = bytes / splits.len().max(1) as u64 >= sharers as u64 * LEAST_SHARED_BYTES;
    let is_shared = are_large && table.text_size().is_some();
    splits.len().clamp(1, if is_shared { threads / sharers } else { threads })
}
