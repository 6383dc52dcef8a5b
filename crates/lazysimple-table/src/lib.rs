//! Hive text tables in directories and on S3: listing, partitions, reading, checks and conversion.
//!
//! ```
//! use lazysimple_schema::TableDefinition;
//! use lazysimple_table::{Conversion, Format, TableBuilder};
//!
//! let folder = tempfile::tempdir()?;
//! let (source, dest) = (folder.path().join("orders"), folder.path().join("out"));
//! std::fs::create_dir_all(source.join("day=2024-05-01"))?;
//! std::fs::write(source.join("day=2024-05-01/000000_0"), "1\x01a\x02b\n")?;
//!
//! let ddl = "CREATE TABLE orders (id bigint, tags array<string>) PARTITIONED BY (day date)";
//! let table = TableBuilder::new(source.into()).with_definition(TableDefinition::parse(ddl, None)?).open()?;
//! let summary = Conversion::new(table, Format::Parquet).to_directory(&dest.clone().into())?;
//! assert_eq!(summary.rows, 1);
//! assert!(dest.join("day=2024-05-01/part-00000.parquet").exists());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Five words name the units of work. A **table** has **partitions**, and those have **files**. A
//! **split** is one task's share of a partition, and a **chunk** what one thread decodes at once.

// Each module imports only those before it in this list.
mod error;

mod format;

mod partition;

mod manifest;

mod open;

mod scan;

mod write;

mod job;

pub use error::{Error, Problem, Result, SchemaProblem};
pub use format::{Adapter, Compression, Format, RecordFormat, TableFile};
pub use job::{Conversion, Plan, PlannedSplit, Receipt, Rerun, RerunFlags};
pub use lazysimple_schema::Engine;
pub use lazysimple_store::{Error as StoreError, Location, without_credentials};
pub use open::{DescribeIdl, Idl, SchemaSource, Table, TableBuilder, TableSpec, read_text};
pub use partition::{DeclaredPartition, Partition, PartitionFilter, PartitionLocation};
pub use scan::{Hint, HintKind, Report, Split, TableBatches};
pub use write::{IfExists, Summary, TableWriter};
