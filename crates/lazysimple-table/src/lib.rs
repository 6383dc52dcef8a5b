//! Converts Hive text to Parquet.
//!
//! ```
//! use lazysimple::driver::Input;
//! use lazysimple_table::ToParquet;
//!
//! let schema = lazysimple::schema("id bigint, tags array<string>")?;
//! let folder = tempfile::tempdir()?;
//! let summary = ToParquet::new(schema).convert(Input::new(&b"1\x01a\x02b\n"[..]), folder.path().join("t.parquet"))?;
//! assert_eq!(summary.rows, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod error;
mod output;
mod parquet;

pub use error::{Error, Result};
pub use parquet::{Codec, Summary, ToParquet};
