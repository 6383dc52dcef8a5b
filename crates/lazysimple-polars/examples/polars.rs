//! Scans a Hive table from its DDL: `cargo run -p lazysimple-polars --example polars`.

use lazysimple_polars::LazySimpleScan;
use lazysimple_schema::TableDefinition;
use lazysimple_table::{Location, TableBuilder};
use polars::prelude::*;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let definition =
        TableDefinition::parse(&std::fs::read_to_string("testdata/orders.sql")?, None)?;
    let table = TableBuilder::new(Location::parse("testdata/orders")?).with_definition(definition);
    let orders = LazySimpleScan::new(table)?.lazy()?;
    println!("{}", orders.filter(col("id").gt(lit(1))).limit(3).collect()?);
    Ok(())
}
