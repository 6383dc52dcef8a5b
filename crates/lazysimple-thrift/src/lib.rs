//! Thrift IDL as the schema of Hive text, evolution by field id, and Thrift records as Arrow.
//!
//! ```
//! use lazysimple_table::TableBuilder;
//! use lazysimple_thrift::{Protocol, ThriftSchema};
//!
//! let old = ThriftSchema::parse("struct User {1: required i32 id; 2: string name}", "User")?;
//! let new = ThriftSchema::parse("struct User {3: i32 level = 7; 1: required i64 key}", "User")?;
//!
//! let folder = tempfile::tempdir()?;
//! std::fs::write(folder.path().join("000000_0"), "5\x01ann\n")?;
//! let builder = TableBuilder::new(folder.path().to_owned().into());
//! let table = new.describe(builder, Protocol::Binary, vec![(Vec::new(), old)])?.open()?;
//!
//! let batch = table.read(None, None)?.next().unwrap()?;
//! assert_eq!(batch["level"].as_ref(), &arrow_array::Int32Array::from(vec![7]));
//! assert_eq!(batch["key"].as_ref(), &arrow_array::Int64Array::from(vec![5]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod adapt;
mod diff;
mod error;
mod idl;
mod positional;
mod records;
mod schema;
mod types;

pub use diff::{Change, diff};
pub use error::{Error, Result};
pub use positional::diff_definitions;
pub use records::{Protocol, Records};
pub use schema::{ThriftSchema, WrittenWith, describe};
