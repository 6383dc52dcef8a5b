//! The table provider.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use datafusion::arrow::datatypes::{DataType, SchemaRef};
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::not_impl_err;
use datafusion::datasource::source::DataSourceExec;
use datafusion::error::Result;
use datafusion::logical_expr::dml::InsertOp;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;
use lazysimple::Losses;
use lazysimple_table::{Compression, Location, Table, TableBuilder, TableWriter};

use crate::bridge::{blocking, locate};
use crate::pruning;
use crate::scan::Scan;
use crate::sink::Sink;

/// A Hive text table in DataFusion. Each query lists its files afresh.
///
/// Strings are `Utf8View`. A data error is a [`lazysimple_table::Error`] inside
/// `DataFusionError::External`.
pub struct LazySimpleTable {
    /// For its schema and options.
    table: Table,
    compression: Option<Compression>,
    losses: Arc<Mutex<Losses>>,
}

impl LazySimpleTable {
    /// The table at `location`: a path, a glob, or a URL in one of the session's object stores.
    /// `describe` makes its builder, from a definition or an Arrow schema.
    ///
    /// The files are looked at only if the columns or the partition keys must be found from them.
    pub async fn open(
        session: &dyn Session,
        location: &str,
        describe: impl FnOnce(Location) -> lazysimple_table::Result<TableBuilder> + Send + 'static,
    ) -> Result<Self> {
        let location = locate(session.runtime_env(), location)?;
        let open = move || {
            let builder = describe(location)?.with_types(|data_type| match data_type {
                DataType::Utf8 => DataType::Utf8View,
                other => other,
            });
            if builder.has_schema() { builder.open_unlisted() } else { builder.open() }
        };
        Ok(Self { table: blocking(open).await?, compression: None, losses: Arc::default() })
    }

    /// Sets the codec of the files that `INSERT INTO` adds. By default there is none.
    pub fn with_compression(mut self, compression: Compression) -> Self {
        self.compression = Some(compression);
        self
    }

    /// What the queries since the last call were allowed to lose.
    pub fn take_losses(&self) -> Losses {
        std::mem::take(&mut self.losses.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl fmt::Debug for LazySimpleTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "LazySimpleTable({})", self.table.root())
    }
}

#[async_trait]
impl TableProvider for LazySimpleTable {
    fn schema(&self) -> SchemaRef {
        self.table.schema()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> Result<Vec<TableProviderFilterPushDown>> {
        let support =
            |filter: &&Expr| match pruning::is_on_keys(filter, self.table.partition_keys()) {
                true => TableProviderFilterPushDown::Exact,
                false => TableProviderFilterPushDown::Unsupported,
            };
        Ok(filters.iter().map(support).collect())
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&[usize]>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let keys = self.table.partition_keys();
        let conditions = filters.iter().filter_map(|filter| pruning::for_listing(filter, keys));
        let builder = self.table.builder().with_filters(conditions);
        let table = pruning::prune(blocking(|| builder.open()).await?, filters, session)?;
        let scan =
            Scan::new(table, projection, limit, session.config_options(), self.losses.clone())?;
        Ok(DataSourceExec::from_data_source(scan))
    }

    async fn insert_into(
        &self,
        _: &dyn Session,
        input: Arc<dyn ExecutionPlan>,
        operation: InsertOp,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        if operation != InsertOp::Append {
            return not_impl_err!("{operation} on Hive text; `COPY` has the option `overwrite`");
        }
        let table = self.table.clone();
        let writer = blocking(move || table.appender()).await?;
        let sink = Sink {
            writer: self.compression.into_iter().fold(writer, TableWriter::with_compression),
            typed: self.table.root().to_string(),
            dest: self.table.root().clone(),
            schema: self.schema(),
            losses: self.losses.clone(),
            metrics: Default::default(),
        };
        Ok(sink.into_plan(input, None))
    }
}
