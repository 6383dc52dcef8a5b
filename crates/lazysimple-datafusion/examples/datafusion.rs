//! Queries a Hive table from its DDL: `cargo run -p lazysimple-datafusion --example datafusion`.

use std::sync::Arc;

use datafusion::prelude::SessionContext;
use lazysimple_datafusion::LazySimpleTable;
use lazysimple_schema::TableDefinition;
use lazysimple_table::TableBuilder;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let definition =
        TableDefinition::parse(&std::fs::read_to_string("testdata/orders.sql")?, None)?;
    let context = SessionContext::new();
    let describe = |source| Ok(TableBuilder::new(source).with_definition(definition));
    let table = LazySimpleTable::open(&context.state(), "testdata/orders", describe).await?;
    context.register_table("orders", Arc::new(table))?;
    Ok(context.sql("SELECT * FROM orders LIMIT 3").await?.show().await?)
}
