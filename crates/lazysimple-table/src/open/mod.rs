//! A definition, a source and options become a [`Table`].

mod builder;
mod columns;
mod finding;
mod own_output;
mod spec;
mod table;

pub use builder::TableBuilder;
pub(crate) use builder::hive_columns;
pub use spec::{DescribeIdl, Idl, SchemaSource, TableSpec, read_text};
pub use table::Table;
