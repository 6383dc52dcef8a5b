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

mod builder;
mod check;
mod columnar;
mod compression;
mod convert;
mod credentials;
mod error;
mod fit;
mod leaves;
mod listing;
mod marks;
mod parquet;
mod partition;
mod plugins;
mod projection;
mod read;
mod settings;
mod sniff;
mod split;
mod store;
mod summary;
mod table;
mod write;

pub use builder::TableBuilder;
pub use check::{Hint, HintKind, Report};
pub use compression::Compression;
pub use convert::{Conversion, DirectoryJob, Task};
pub use credentials::without_credentials;
pub use error::{Error, Result};
pub use partition::PartitionFilter;
pub use plugins::{Adapter, RecordFormat};
pub use read::TableBatches;
pub use settings::{Settings, read_text};
pub use split::{Part, Split};
pub use store::Location;
pub use summary::Summary;
pub use table::{Format, Table};
pub use write::{IfExists, TableWriter};
