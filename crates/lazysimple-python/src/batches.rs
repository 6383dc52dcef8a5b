//! A table's rows as an Arrow C stream.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arrow_array::{RecordBatchIterator, RecordBatchReader};
use arrow_schema::ArrowError;
use lazysimple::Losses;
use lazysimple_table::TableBatches;
use pyo3::prelude::*;
use pyo3_arrow::PyRecordBatchReader;

use crate::errors::exception;
use crate::jobs::with_threads;

/// What a C stream cannot carry: a typed error, and the losses.
#[pyclass(frozen)]
#[derive(Clone, Default)]
pub struct Outcome(Arc<Mutex<(Option<ArrowError>, Losses)>>);

impl Outcome {
    fn lock(&self) -> MutexGuard<'_, (Option<ArrowError>, Losses)> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[pymethods]
impl Outcome {
    fn raise_failure(&self) -> PyResult<()> {
        let failure = self.lock().0.take();
        failure.map_or(Ok(()), |error| Err(exception(error)))
    }

    fn losses(&self) -> Counts {
        counts(&self.lock().1)
    }
}

/// Each column, kind and count.
pub type Counts = Vec<(String, &'static str, u64)>;

pub fn counts(losses: &Losses) -> Counts {
    losses.iter().map(|(column, kind, loss)| (column.to_owned(), kind.name(), loss.count)).collect()
}

pub fn export(mut batches: TableBatches) -> (PyRecordBatchReader, Outcome) {
    let (schema, outcome) = (batches.schema(), Outcome::default());
    let shared = outcome.clone();
    let next = move || {
        let batch = with_threads(|| batches.next());
        let mut outcome = shared.lock();
        outcome.1.merge(batches.take_losses());
        Some(batch?.map_err(|error| {
            outcome.0 = Some(error);
            ArrowError::ComputeError("the table could not be read".to_owned())
        }))
    };
    let reader = RecordBatchIterator::new(std::iter::from_fn(next), schema);
    (PyRecordBatchReader::new(Box::new(reader)), outcome)
}
