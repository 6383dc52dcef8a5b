//! Scans, reads and writes Hive text tables with [Polars](polars).
//!
//! ```
//! use lazysimple_polars::LazySimpleScan;
//! use lazysimple_table::{Location, TableBuilder, TableWriter};
//! use polars::prelude::*;
//!
//! let folder = tempfile::tempdir()?;
//! let file = Location::from(folder.path().join("000000_0"));
//! let frame = df!("id" => [1i64, 2], "name" => ["one", "two"])?;
//! TableWriter::default().to_file(lazysimple_polars::batches(&frame)?, &file)?;
//!
//! let table = TableBuilder::new(file).with_schema(lazysimple::schema("id bigint, name string")?);
//! let scan = LazySimpleScan::new(table)?;
//! assert_eq!(scan.read()?, frame);
//! assert_eq!(scan.lazy()?.filter(col("id").gt(lit(1))).collect()?.height(), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Polars has no type for maps, so one arrives as a list of structs of `key` and `value`. Such a
//! list is written as the same text.

mod ffi;
mod scan;

pub use ffi::batches;
pub use scan::LazySimpleScan;
