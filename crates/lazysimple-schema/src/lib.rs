//! Hive's types and table definitions: as text, as a tree and as Arrow fields.
//!
//! ```
//! use arrow_schema::{DataType, TimeUnit};
//!
//! let columns = lazysimple_schema::parse_columns("id bigint, tags array<string>")?;
//! let schema = lazysimple_schema::to_arrow(&columns, TimeUnit::Microsecond);
//! assert_eq!(schema.field(0).data_type(), &DataType::Int64);
//! # Ok::<(), lazysimple_schema::SchemaError>(())
//! ```

mod arrow;
mod cursor;
mod ddl;
mod defuse;
mod engine;
mod error;
mod glue;
mod parse;
mod table;
mod types;

pub use arrow::{
    HIVE_TYPE_KEY, REQUIRED_KEY, declared_type, from_arrow, is_required, is_too_deep, is_union,
    primitive_type, to_arrow, union_field,
};
pub use ddl::Storage;
pub use engine::Engine;
pub use error::SchemaError;
pub use parse::{parse_columns, parse_type};
pub use table::{
    LAZY_SIMPLE_SERDE, MULTI_DELIMIT_SERDE, PartitionDefinition, SERDE_KEY, TableDefinition,
};
pub use types::{Column, HiveType, MAX_LEVELS};
