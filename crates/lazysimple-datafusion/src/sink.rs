//! Writes a query's rows, for `INSERT INTO` and `COPY`.

use std::fmt;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use datafusion::arrow::array::RecordBatchIterator;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::arrow::error::ArrowError;
use datafusion::datasource::sink::{DataSink, DataSinkExec};
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::LexRequirement;
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, MetricBuilder, MetricsSet};
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan};
use futures_util::TryStreamExt;
use lazysimple::Losses;
use lazysimple_table::{Location, TableWriter};

use crate::bridge::blocking;

pub(crate) struct Sink {
    pub writer: TableWriter,
    pub typed: String,
    pub dest: Location,
    /// It has the lengths of CHAR and VARCHAR, which a query's batches lack.
    pub schema: SchemaRef,
    pub losses: Arc<Mutex<Losses>>,
    pub metrics: ExecutionPlanMetricsSet,
}

impl Sink {
    pub fn into_plan(
        self,
        input: Arc<dyn ExecutionPlan>,
        order: Option<LexRequirement>,
    ) -> Arc<dyn ExecutionPlan> {
        Arc::new(DataSinkExec::new(input, Arc::new(self), order))
    }
}

impl fmt::Debug for Sink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "lazysimple={}", self.dest)
    }
}

impl DisplayAs for Sink {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

#[async_trait]
impl DataSink for Sink {
    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }

    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    async fn write_all(
        &self,
        mut data: SendableRecordBatchStream,
        _: &Arc<TaskContext>,
    ) -> Result<u64> {
        // The end is sent as `None`. A channel that just closes is a query that failed or was dropped.
        let (sender, mut receiver) = tokio::sync::mpsc::channel(2);
        let batches = std::iter::from_fn(move || match receiver.blocking_recv() {
            Some(batch) => Option::map(batch, Ok),
            None => Some(Err(ArrowError::ComputeError("the query was abandoned".to_owned()))),
        });
        let batches = RecordBatchIterator::new(batches, self.schema.clone());
        let (writer, typed, dest) =
            (self.writer.clone().with_threads(1), self.typed.clone(), self.dest.clone());
        let feed = async move {
            loop {
                let batch = data.try_next().await?;
                let is_end = batch.is_none();
                if sender.send(batch).await.is_err() || is_end {
                    return Result::<()>::Ok(());
                }
            }
        };
        let write = blocking(move || writer.write(batches, &typed, &dest));
        let (fed, written) = futures_util::future::join(feed, write).await;
        let summary = fed.and(written)?;
        MetricBuilder::new(&self.metrics)
            .counter("bytes_written", 0)
            .add(summary.bytes_written as usize);
        crate::scan::record(summary.losses, &self.metrics, 0, &self.losses);
        Ok(summary.rows)
    }
}
