//! Runs a query on DataFusion, over those of the schema's tables that it names.

use std::sync::Arc;

use arrow_array::RecordBatchIterator;
use arrow_schema::ArrowError;
use datafusion::catalog::MemorySchemaProvider;
use datafusion::common::TableReference;
use datafusion::error::DataFusionError;
use datafusion::prelude::{SQLOptions, SessionConfig, SessionContext};
use futures_util::StreamExt;
use lazysimple::FrontEnd;
use lazysimple_datafusion::LazySimpleTable;
use lazysimple_table::TableSpec;
use lazysimple_thrift::ThriftSchema;

use super::Query;
use crate::failure::{Failure, printable_lines};
use crate::report;

impl Query {
    pub fn run(self) -> Result<(), Failure> {
        let threads = rayon::current_num_threads();
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(threads)
            .enable_all()
            .build()?;
        let context =
            SessionContext::new_with_config(SessionConfig::new().with_target_partitions(threads));
        // DataFusion's own writers would replace any file unasked, the source too.
        let read_only = SQLOptions::new().with_allow_ddl(false).with_allow_dml(false);
        let (mut rows, tables) = runtime.block_on(async {
            let tables = self.register_tables(&context).await?;
            Ok::<_, Failure>((
                context.sql_with_options(&self.sql, read_only).await?.execute_stream().await?,
                tables,
            ))
        })?;
        let (schema, mut failure) = (rows.schema(), None);
        let batches = std::iter::from_fn(|| runtime.block_on(rows.next())).map(|batch| {
            batch.map_err(|error| {
                failure.get_or_insert(error);
                ArrowError::ComputeError("the query failed".to_owned())
            })
        });
        let printed =
            crate::print::print(&mut RecordBatchIterator::new(batches.fuse(), schema), self.to);
        tables.iter().for_each(|table| report::losses(&table.take_losses()));
        failure.map_or(printed, |error| Err(error.into()))
    }

    async fn register_tables(
        &self,
        context: &SessionContext,
    ) -> Result<Vec<Arc<LazySimpleTable>>, Failure> {
        if self.source.as_deref() == Some("-") {
            return Err(Failure::usage(
                "a query may read a table several times, so SOURCE cannot be a pipe",
            ));
        }
        if !self.table.has_columns() && self.source.is_some() {
            report::say("no schema was given, so the columns of `t` are found from its files");
        }
        let state = context.state();
        let statement =
            state.sql_to_statement(&self.sql, &state.config_options().sql_parser.dialect)?;
        let (mut tables, mut is_source_taken) = (Vec::new(), None);
        for reference in state.resolve_table_references(&statement)? {
            if state.table_functions().contains_key(reference.table()) {
                continue;
            }
            let spec = self.spec(&reference)?;
            let definition = spec.definition()?;
            if self.source.is_some()
                && *is_source_taken.get_or_insert(definition.name.clone()) != definition.name
            {
                return Err(Failure::usage("SOURCE is for one table; give each a LOCATION"));
            }
            let location = self.source.clone().or_else(|| definition.location.clone());
            let location = location.ok_or_else(|| {
                Failure::usage(format_args!("{:?} has no LOCATION; give SOURCE", reference.table()))
            })?;
            let describe = move |source| spec.builder(Some(source), lazysimple_thrift::describe);
            let table = LazySimpleTable::open(&state, &location, describe).await?;
            if let Some(database) = reference.schema() {
                let catalog = context.catalog(&state.config_options().catalog.default_catalog);
                if let Some(catalog) = catalog.filter(|catalog| catalog.schema(database).is_none())
                {
                    catalog.register_schema(database, Arc::new(MemorySchemaProvider::new()))?;
                }
            }
            tables.push(Arc::new(table));
            context.register_table(reference, tables[tables.len() - 1].clone())?;
        }
        Ok(tables)
    }

    /// A table that the schema has but we cannot read matters only if it is used.
    fn spec(&self, reference: &TableReference) -> Result<TableSpec, Failure> {
        let mut spec = self.table.spec()?;
        let thrift = spec.idl().map(|idl| idl.reference.parse::<ThriftSchema>()).transpose()?;
        if self.table.schema.is_some() && thrift.is_none() {
            let name: Vec<_> = reference.schema().into_iter().chain([reference.table()]).collect();
            spec.set("table", &name.join("."))?;
            return Ok(spec);
        }
        let is_named = |name: &str| name.eq_ignore_ascii_case(reference.table());
        if is_named("t") || thrift.is_some_and(|schema| is_named(schema.name())) {
            return Ok(spec);
        }
        Err(Failure::usage(format_args!(
            "there is no table {:?}; with no DDL to name it, the table is `t`",
            reference.table()
        )))
    }
}

impl From<DataFusionError> for Failure {
    fn from(error: DataFusionError) -> Self {
        let root = error.find_root();
        if let DataFusionError::External(inner) = root
            && let Some(ours) = inner.downcast_ref::<lazysimple_table::Error>()
        {
            let text = ours.message_for(FrontEnd::Command);
            let is_usage = matches!(ours, lazysimple_table::Error::Usage(_));
            return if is_usage { Self::usage(text) } else { Self::data(text) };
        }
        let text = printable_lines(&match root {
            DataFusionError::SQL(syntax, _) => syntax.to_string(),
            other => other.strip_backtrace(),
        });
        match root {
            DataFusionError::SQL(..)
            | DataFusionError::Plan(_)
            | DataFusionError::SchemaError(..)
            | DataFusionError::NotImplemented(_) => Self::usage(text),
            _ => Self::data(text),
        }
    }
}
