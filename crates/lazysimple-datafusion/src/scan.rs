//! Reads a table's splits, some for each of DataFusion's partitions.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::Statistics;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::config::ConfigOptions;
use datafusion::datasource::source::{DataSource, DataSourceExec};
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::projection::ProjectionExprs;
use datafusion::physical_expr::{EquivalenceProperties, Partitioning, PhysicalExpr};
use datafusion::physical_plan::execution_plan::SchedulingType;
use datafusion::physical_plan::metrics::{
    BaselineMetrics, ExecutionPlanMetricsSet, MetricBuilder, RecordOutput,
};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayFormatType, ExecutionPlan};
use lazysimple::{LossKind, Losses};
use lazysimple_table::{Split, Table, TableBatches};

use crate::bridge::blocking;

/// So few rows are read in one partition, which makes them the table's first.
const FEW_ROWS: usize = 1 << 16;

#[derive(Clone)]
pub(crate) struct Scan {
    table: Table,
    /// The splits of each of DataFusion's partitions.
    workers: Arc<[Vec<Split>]>,
    columns: Vec<usize>,
    schema: SchemaRef,
    /// For each partition. DataFusion still applies its own.
    limit: Option<usize>,
    losses: Arc<Mutex<Losses>>,
    metrics: ExecutionPlanMetricsSet,
}

/// Shows losses in `EXPLAIN ANALYZE`, and adds them to `total`.
pub(crate) fn record(
    losses: Losses,
    metrics: &ExecutionPlanMetricsSet,
    partition: usize,
    total: &Mutex<Losses>,
) {
    let counter = |name: String| MetricBuilder::new(metrics).counter(name, partition);
    counter("losses".to_owned()).add(losses.iter().map(|(.., loss)| loss.count as usize).sum());
    for kind in LossKind::ALL.into_iter().filter(|&kind| losses.count(kind) > 0) {
        counter(format!("losses_{kind}")).add(losses.count(kind) as usize);
    }
    total.lock().unwrap_or_else(PoisonError::into_inner).merge(losses);
}

/// The tables that a plan reads.
pub(crate) fn tables(plan: &dyn ExecutionPlan) -> Vec<Table> {
    let scan = plan
        .downcast_ref::<DataSourceExec>()
        .and_then(|exec| exec.data_source().downcast_ref::<Scan>());
    let below = plan.children().into_iter().flat_map(|child| tables(&**child));
    below.chain(scan.map(|scan| scan.table.clone())).collect()
}

impl Scan {
    pub fn new(
        table: Table,
        columns: Option<&[usize]>,
        limit: Option<usize>,
        config: &ConfigOptions,
        losses: Arc<Mutex<Losses>>,
    ) -> Result<Self> {
        let all = table.schema();
        let columns = columns.map_or_else(|| (0..all.fields().len()).collect(), <[_]>::to_vec);
        let is_spread =
            config.optimizer.repartition_file_scans && limit.is_none_or(|rows| rows > FEW_ROWS);
        let count = if is_spread { config.execution.target_partitions } else { 1 };
        let mut workers =
            table.splits_by_worker(count, config.optimizer.repartition_file_min_size as u64);
        workers.resize(workers.len().max(1), Vec::new());
        let metrics = ExecutionPlanMetricsSet::new();
        record(table.listing_losses().clone(), &metrics, 0, &losses);
        let schema = Arc::new(all.project(&columns)?);
        Ok(Self { table, workers: workers.into(), columns, schema, limit, losses, metrics })
    }

    fn bytes(&self, workers: &[Vec<Split>]) -> u64 {
        workers.iter().flatten().fold(0, |sum, split| sum.saturating_add(self.table.size_of(split)))
    }
}

impl fmt::Debug for Scan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fmt_as(DisplayFormatType::Default, f)
    }
}

impl DataSource for Scan {
    fn open(&self, partition: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let baseline = Arc::new(BaselineMetrics::new(&self.metrics, partition));
        let bytes = MetricBuilder::new(&self.metrics).counter("bytes_read", partition);
        let scan = Arc::new(self.clone());
        let next = move |batches: Option<TableBatches>| {
            let (scan, baseline, bytes) = (scan.clone(), baseline.clone(), bytes.clone());
            blocking(move || {
                let _timer = baseline.elapsed_compute().timer();
                let start = || {
                    let splits = scan.workers[partition].clone();
                    scan.table.read_splits(splits, Some(&scan.columns), scan.limit, Some(1))
                };
                let mut batches = batches.map_or_else(start, Ok)?;
                let before = batches.bytes_read();
                let batch = batches.next().transpose()?;
                bytes.add((batches.bytes_read() - before) as usize);
                let losses = batches.take_losses();
                if !losses.is_empty() || losses.blank_lines() > 0 {
                    record(losses, &scan.metrics, partition, &scan.losses);
                }
                Ok(batch.map(|batch| (batch.record_output(&baseline), Some(batches))))
            })
        };
        let batches = futures_util::stream::try_unfold(None, next);
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema.clone(), batches)))
    }

    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        let ranges = self.workers.iter().flatten().flat_map(|split| &split.files);
        let files = ranges.filter(|file| file.range.as_ref().is_none_or(|range| range.start == 0));
        let names: Vec<_> =
            self.schema.fields().iter().map(|field| field.name().as_str()).collect();
        write!(f, "lazysimple={}, files={}", self.table.root(), files.count())?;
        write!(f, ", bytes={}, partitions={}", self.bytes(&self.workers), self.workers.len())?;
        write!(f, ", projection=[{}]", names.join(", "))?;
        self.limit.iter().try_for_each(|limit| write!(f, ", limit={limit}"))
    }

    fn output_partitioning(&self) -> Partitioning {
        Partitioning::UnknownPartitioning(self.workers.len())
    }

    fn eq_properties(&self) -> EquivalenceProperties {
        EquivalenceProperties::new(self.schema.clone())
    }

    /// It yields while it waits for each batch.
    fn scheduling_type(&self) -> SchedulingType {
        SchedulingType::Cooperative
    }

    /// The size lets joins put the smaller table on their build side.
    fn partition_statistics(&self, partition: Option<usize>) -> Result<Arc<Statistics>> {
        let bytes =
            self.bytes(partition.map_or(&self.workers, |index| &self.workers[index..=index]));
        let share = self.columns.len() as f64 / self.table.schema().fields().len() as f64;
        let size = Precision::Inexact((bytes as f64 * share) as usize);
        Ok(Arc::new(Statistics::new_unknown(&self.schema).with_total_byte_size(size)))
    }

    fn with_fetch(&self, _: Option<usize>) -> Option<Arc<dyn DataSource>> {
        None
    }

    fn fetch(&self) -> Option<usize> {
        None
    }

    fn metrics(&self) -> ExecutionPlanMetricsSet {
        self.metrics.clone()
    }

    fn try_swapping_with_projection(
        &self,
        _: &ProjectionExprs,
    ) -> Result<Option<Arc<dyn DataSource>>> {
        Ok(None)
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }
}
