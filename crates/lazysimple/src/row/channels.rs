//! The two ends of a pipeline of threads joined by channels.

use std::io::{Read, Write};
use std::sync::mpsc::{Receiver, SyncSender};
use std::sync::{Arc, OnceLock};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Decoder, Encoder};

/// The first error of a pipeline, which every stage returns. It downcasts to the stage's own.
pub type StageError = Arc<dyn std::error::Error + Send + Sync>;

/// Lets the first error in any stage stop the others. Clones share it.
///
/// A stage that fails calls [`Self::fail`] before it drops its channels. That wakes the stages
/// that wait on them, and they then see the error.
#[derive(Clone, Default)]
pub struct Cancellation(Arc<OnceLock<StageError>>);

impl Cancellation {
    /// For a pipeline that has not failed.
    pub fn new() -> Self {
        Self::default()
    }

    /// Cancels the pipeline, and gives its first error, which may not be this one.
    pub fn fail(&self, error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> StageError {
        self.0.get_or_init(|| error.into().into()).clone()
    }

    /// The first error, if a stage has failed.
    pub fn check(&self) -> Result<(), StageError> {
        self.0.get().cloned().map_or(Ok(()), Err)
    }
}

/// Sends every record to `rows`, waiting while the channel is full. It stops at the end of the
/// input, when the receiver is gone, or when a stage fails. A read that is under way is finished
/// first.
pub fn decode_all<T: DeserializeOwned>(
    decoder: &mut Decoder<impl Read>,
    rows: SyncSender<T>,
    cancellation: &Cancellation,
) -> Result<(), StageError> {
    loop {
        cancellation.check()?;
        let row = decoder.decode().map_err(|error| cancellation.fail(error))?;
        if row.is_none_or(|row| rows.send(row).is_err()) {
            return cancellation.check();
        }
    }
}

/// Writes every value from `rows` and flushes. It stops when the senders are gone, or when a stage
/// fails.
pub fn encode_all<T: Serialize>(
    encoder: &mut Encoder<impl Write>,
    rows: Receiver<T>,
    cancellation: &Cancellation,
) -> Result<(), StageError> {
    for row in &rows {
        cancellation.check()?;
        encoder.encode(&row).map_err(|error| cancellation.fail(error))?;
    }
    cancellation.check()?;
    encoder.flush().map_err(|error| cancellation.fail(error))
}
