//! Queries and writes Hive text tables from [DataFusion](datafusion).
//!
//! ```
//! # #[tokio::main] async fn main() -> datafusion::error::Result<()> {
//! # let folder = tempfile::tempdir()?;
//! # let folder = folder.path().display();
//! let context = datafusion::prelude::SessionContext::new();
//! lazysimple_datafusion::register(&context)?;
//! context.sql(&format!(
//!     "CREATE EXTERNAL TABLE t (id BIGINT, tags ARRAY<STRING>, day DATE) STORED AS LAZYSIMPLE
//!      PARTITIONED BY (day) LOCATION '{folder}' OPTIONS (delimiter '|')"
//! )).await?;
//! context.sql("INSERT INTO t VALUES (1, NULL, '2024-05-01')").await?.collect().await?;
//! assert_eq!(context.sql("SELECT id FROM t WHERE day = '2024-05-01'").await?.count().await?, 1);
//! # Ok(()) }
//! ```
//!
//! [`LazySimpleTable`] makes a table from a definition or an Arrow schema.

mod bridge;
mod pruning;
mod scan;
mod sink;
mod sql;
mod table;

pub use sql::{LazySimpleFactory, register};
pub use table::LazySimpleTable;
