//! `lazysimple query`.

#[cfg(feature = "sql")]
mod engine;

use clap::Args;

use crate::print::Output;
use crate::table::TableArgs;

#[derive(Args)]
pub struct Query {
    /// A query in DataFusion's SQL
    sql: String,

    /// Where the files are, if there is one table; unless the schema names it, it is `t`
    /// [default: each table's LOCATION]
    source: Option<String>,

    /// How to print the rows
    #[arg(long, value_name = "FORMAT", default_value = "table")]
    to: Output,

    #[command(flatten)]
    table: TableArgs,
}

#[cfg(not(feature = "sql"))]
impl Query {
    pub fn run(self) -> Result<(), crate::Failure> {
        Err(crate::Failure::usage(
            "this build has no SQL; in a checkout, run \
             `cargo install --locked --path crates/lazysimple-cli --features sql --profile engines`",
        ))
    }
}
