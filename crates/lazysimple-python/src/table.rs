//! A table that has been opened. Splits and reports cross to Python as JSON.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arrow_array::{BooleanArray, RecordBatch, RecordBatchIterator};
use arrow_schema::ArrowError;
use lazysimple_schema::Storage;
use lazysimple_table::IfExists;
use pyo3::prelude::*;
use pyo3_arrow::{PyRecordBatch, PyRecordBatchReader, PySchema};

use crate::batches::{self, Outcome};
use crate::convert::{Conversion, Target};
use crate::describe::Source;
use crate::errors::{exception, usage};
use crate::files::Place;
use crate::jobs::{interruptible, with_threads};

/// How many rows are written between two looks for Ctrl-C.
const WRITTEN_ROWS: usize = 1 << 18;

#[pyclass(frozen)]
pub struct Table {
    pub table: lazysimple_table::Table,
    pub stop: Arc<AtomicBool>,
}

#[pymethods]
impl Table {
    #[new]
    #[pyo3(signature = (source, *, is_listed = true, keeps_rejects = false, inferred_rows = None))]
    fn new(
        py: Python,
        source: Source,
        is_listed: bool,
        keeps_rejects: bool,
        inferred_rows: Option<usize>,
    ) -> PyResult<Self> {
        let stop = Arc::<AtomicBool>::default();
        let builder =
            source.into_builder(&stop)?.with_inferred_rows(inferred_rows.unwrap_or(usize::MAX));
        let builder = builder.with_rejects(keeps_rejects).map_err(exception)?;
        let table = match is_listed {
            true => interruptible(py, &stop, || builder.open())?,
            false => builder.open_unlisted().map_err(exception)?,
        };
        Ok(Self { table, stop })
    }

    fn schema(&self) -> PySchema {
        self.table.schema().into()
    }

    fn keys(&self) -> Vec<String> {
        self.table.partition_keys().iter().map(|key| key.name().clone()).collect()
    }

    fn root(&self) -> String {
        self.table.root().canonical()
    }

    fn format(&self) -> &'static str {
        self.table.format().name()
    }

    fn properties(&self) -> std::collections::BTreeMap<String, String> {
        self.table.options().properties()
    }

    fn allowed_losses(&self) -> Vec<&'static str> {
        self.table.options().policy().1.into_iter().map(|kind| kind.name()).collect()
    }

    fn ddl(&self) -> String {
        self.table.definition().to_ddl(Storage::Text)
    }

    fn partitions(&self) -> PyResult<PyRecordBatch> {
        Ok(self.table.partitions().map_err(exception)?.into())
    }

    fn with_partitions(&self, wanted: Vec<Option<bool>>) -> Self {
        Self {
            table: self.table.with_partitions(&BooleanArray::from(wanted)),
            stop: self.stop.clone(),
        }
    }

    /// The splits of each of at most `count` workers.
    fn splits_by_worker(&self, count: usize, least_bytes: u64) -> Vec<String> {
        self.table
            .splits_by_worker(count, least_bytes)
            .iter()
            .map(|splits| serde_json::json!(splits).to_string())
            .collect()
    }

    fn read(
        &self,
        py: Python,
        columns: Option<Vec<String>>,
        limit: Option<usize>,
        splits: Option<&str>,
        threads: Option<usize>,
    ) -> PyResult<(PyRecordBatchReader, Outcome)> {
        let columns =
            columns.map(|names| self.table.positions(names)).transpose().map_err(exception)?;
        let splits = splits.map(serde_json::from_str).transpose().map_err(usage)?;
        let splits = splits.unwrap_or_else(|| self.table.splits(u64::MAX));
        let start = || self.table.read_splits(splits, columns.as_deref(), limit, threads);
        py.detach(|| with_threads(start)).map(batches::export).map_err(exception)
    }

    fn notices(&self) -> Vec<String> {
        self.table.notices().to_vec()
    }

    fn listing_losses(&self) -> batches::Counts {
        batches::counts(self.table.listing_losses())
    }

    fn check(&self, py: Python) -> PyResult<String> {
        Ok(interruptible(py, &self.stop, || self.table.check())?.to_json().to_string())
    }

    fn conversion(&self, dest: Place, target: Target) -> PyResult<Conversion> {
        Conversion::new(self, dest, target)
    }

    /// Writes batches that have this table's schema, with its options and partition keys.
    fn write(
        &self,
        py: Python,
        batches: PyRecordBatchReader,
        dest: Place,
        compression: Option<&str>,
        if_exists: &str,
    ) -> PyResult<String> {
        let if_exists = match if_exists {
            "fail" => IfExists::Fail,
            "append" => IfExists::Append,
            "replace" => IfExists::Replace,
            _ => return Err(usage("if_exists must be fail, append or replace")),
        };
        let mut writer = self.table.writer().with_if_exists(if_exists);
        if let Some(name) = compression {
            writer = writer.with_compression(name.parse().map_err(exception)?);
        }
        let (batches, typed, dest) =
            (batches.into_reader()?, dest.name().to_owned(), dest.into_dest()?);
        let schema = batches.schema();
        let pieces =
            batches.flat_map(pieces).map(|piece| match self.stop.load(Ordering::Relaxed) {
                true => Err(ArrowError::ComputeError("the job was interrupted".to_owned())),
                false => piece,
            });
        let write = || writer.write(RecordBatchIterator::new(pieces, schema), &typed, &dest);
        Ok(serde_json::json!(interruptible(py, &self.stop, write)?).to_string())
    }
}

fn pieces(batch: Result<RecordBatch, ArrowError>) -> Vec<Result<RecordBatch, ArrowError>> {
    let Ok(batch) = batch else { return vec![batch] };
    let piece = |start| Ok(batch.slice(start, WRITTEN_ROWS.min(batch.num_rows() - start)));
    (0..batch.num_rows()).step_by(WRITTEN_ROWS).map(piece).collect()
}
