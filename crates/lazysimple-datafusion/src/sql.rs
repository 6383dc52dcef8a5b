//! `STORED AS LAZYSIMPLE`, in `CREATE EXTERNAL TABLE` and in `COPY`.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::{Schema, SchemaRef};
use datafusion::catalog::{Session, TableProvider, TableProviderFactory};
use datafusion::common::{GetExt, Statistics, plan_err};
use datafusion::datasource::file_format::file_compression_type::FileCompressionType;
use datafusion::datasource::file_format::{FileFormat, FileFormatFactory};
use datafusion::datasource::physical_plan::{FileScanConfig, FileSinkConfig, FileSource};
use datafusion::datasource::table_schema::TableSchema;
use datafusion::error::Result;
use datafusion::logical_expr::CreateExternalTable;
use datafusion::object_store::{ObjectMeta, ObjectStore};
use datafusion::physical_expr::LexRequirement;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::prelude::SessionContext;
use lazysimple_table::{Compression, IfExists, SchemaSource, TableSpec, TableWriter};

use crate::bridge::{blocking, external, locate};
use crate::sink::Sink;
use crate::table::LazySimpleTable;

const NAME: &str = "lazysimple";

/// Lets the session's SQL say `STORED AS LAZYSIMPLE`.
///
/// `OPTIONS` takes the names of [`TableSpec`], and these:
///
/// | Name | Value |
/// |---|---|
/// | `codec` | of the files written: `gzip`, `zstd`, `snappy`, `lz4`, `deflate` or `bzip2` |
/// | `overwrite` | `true` lets `COPY` replace earlier output |
pub fn register(context: &SessionContext) -> Result<()> {
    let state = context.state_ref();
    let mut state = state.write();
    state.table_factories_mut().insert(NAME.to_uppercase(), Arc::new(LazySimpleFactory));
    state.register_file_format(Arc::new(LazySimpleFactory), true)
}

/// What [`register`] adds, for those who build a `SessionState` themselves.
#[derive(Debug, Clone, Copy)]
pub struct LazySimpleFactory;

#[derive(Debug, Default)]
struct SqlOptions {
    spec: TableSpec,
    compression: Option<Compression>,
    if_exists: IfExists,
}

impl SqlOptions {
    fn parse(options: &HashMap<String, String>) -> Result<Self> {
        let mut parsed =
            Self { spec: TableSpec::new(lazysimple::FrontEnd::Sql), ..Self::default() };
        for (name, value) in options {
            // DataFusion gives this prefix to names that have no dot.
            match (name.strip_prefix("format.").unwrap_or(name), &*value.to_ascii_lowercase()) {
                ("codec" | "compression", codec) => {
                    parsed.compression = Some(codec.parse().map_err(external)?)
                }
                ("overwrite", "true") => parsed.if_exists = IfExists::Replace,
                ("overwrite", "false") => {}
                ("overwrite", _) => return plan_err!("overwrite must be true or false"),
                (name, _) => parsed.spec.set(name, value).map_err(external)?,
            }
        }
        Ok(parsed)
    }
}

/// Fails if any of these `names`, which the `statement` would ignore, is among the options.
fn refuse(options: &HashMap<String, String>, statement: &str, names: &[&str]) -> Result<()> {
    let mut given = options.keys().map(|name| name.strip_prefix("format.").unwrap_or(name));
    given
        .find(|name| names.contains(name))
        .map_or(Ok(()), |name| plan_err!("{statement} takes no option {name}"))
}

#[async_trait]
impl TableProviderFactory for LazySimpleFactory {
    async fn create(
        &self,
        session: &dyn Session,
        command: &CreateExternalTable,
    ) -> Result<Arc<dyn TableProvider>> {
        refuse(&command.options, "CREATE EXTERNAL TABLE", &["overwrite"])?;
        let SqlOptions { mut spec, compression, .. } = SqlOptions::parse(&command.options)?;
        let ([location], declared) = (&command.locations[..], command.schema.fields()) else {
            return plan_err!("a Hive table has one location; a glob can match several");
        };
        if !declared.is_empty() {
            if spec.schema().is_some() {
                return plan_err!(
                    "give the columns in the statement or in the option schema, not in both"
                );
            }
            spec.set_schema(SchemaSource::Arrow(Schema::new(declared.clone()).into()));
        }
        let has_key_option = command.options.contains_key("format.partition_by");
        if !command.table_partition_cols.is_empty() || (!declared.is_empty() && !has_key_option) {
            spec.set_partition_keys(command.table_partition_cols.clone());
        }
        let describe = move |source| spec.builder(Some(source), lazysimple_thrift::describe);
        let table = LazySimpleTable::open(session, location, describe).await?;
        Ok(Arc::new(compression.into_iter().fold(table, LazySimpleTable::with_compression)))
    }
}

impl GetExt for LazySimpleFactory {
    fn get_ext(&self) -> String {
        NAME.to_owned()
    }
}

impl FileFormatFactory for LazySimpleFactory {
    fn create(
        &self,
        _: &dyn Session,
        options: &HashMap<String, String>,
    ) -> Result<Arc<dyn FileFormat>> {
        refuse(
            options,
            "COPY",
            &["format", "partition", "partition_by", "exclude", "written_with"],
        )?;
        let SqlOptions { spec, compression, if_exists } = SqlOptions::parse(options)?;
        if spec.schema().is_some() {
            return plan_err!(
                "COPY writes the columns of its query; INSERT INTO writes those of a schema"
            );
        }
        let options = spec.apply(&mut Default::default()).map_err(external)?;
        let writer = TableWriter::default().with_options(options).with_if_exists(if_exists);
        Ok(Arc::new(CopyFormat(
            compression.into_iter().fold(writer, TableWriter::with_compression),
        )))
    }

    fn default(&self) -> Arc<dyn FileFormat> {
        Arc::new(CopyFormat(TableWriter::default()))
    }
}

/// Only writes. DataFusion's own listing would read `_SUCCESS` and staging files as data.
#[derive(Debug)]
struct CopyFormat(TableWriter);

fn not_for_reading<T>() -> Result<T> {
    plan_err!(
        "Hive text is read with CREATE EXTERNAL TABLE or LazySimpleTable, not with a ListingTable"
    )
}

#[async_trait]
impl FileFormat for CopyFormat {
    async fn create_writer_physical_plan(
        &self,
        input: Arc<dyn ExecutionPlan>,
        session: &dyn Session,
        config: FileSinkConfig,
        order: Option<LexRequirement>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        if config.keep_partition_by_columns {
            return plan_err!("the files of a Hive table do not hold its partition keys");
        }
        let is_file = config.file_output_mode.single_file_output(&config.table_paths[0]);
        let dest = locate(session.runtime_env(), &config.original_url)?;
        let (sources, output) = (crate::scan::tables(&*input), dest.clone());
        blocking(move || sources.iter().try_for_each(|table| table.check_apart(&output))).await?;
        let sink = Sink {
            writer: self
                .0
                .clone()
                .with_partition_keys(config.table_partition_cols.into_iter().map(|key| key.0)),
            dest,
            typed: config.original_url + if is_file { "" } else { "/" },
            schema: input.schema(),
            losses: Arc::default(),
            metrics: Default::default(),
        };
        Ok(sink.into_plan(input, order))
    }

    fn get_ext(&self) -> String {
        NAME.to_owned()
    }

    fn get_ext_with_compression(&self, _: &FileCompressionType) -> Result<String> {
        Ok(self.get_ext())
    }

    fn compression_type(&self) -> Option<FileCompressionType> {
        None
    }

    async fn infer_schema(
        &self,
        _: &dyn Session,
        _: &Arc<dyn ObjectStore>,
        _: &[ObjectMeta],
    ) -> Result<SchemaRef> {
        not_for_reading()
    }

    async fn infer_stats(
        &self,
        _: &dyn Session,
        _: &Arc<dyn ObjectStore>,
        _: SchemaRef,
        _: &ObjectMeta,
    ) -> Result<Statistics> {
        not_for_reading()
    }

    async fn create_physical_plan(
        &self,
        _: &dyn Session,
        _: FileScanConfig,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        not_for_reading()
    }

    /// The trait needs one. It is never opened, since no plan is made from it.
    fn file_source(&self, schema: TableSchema) -> Arc<dyn FileSource> {
        Arc::new(datafusion::datasource::physical_plan::CsvSource::new(schema))
    }
}
