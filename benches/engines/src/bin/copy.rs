//! Times SQL's `COPY` of a table in memory to a text file, and prints seconds for `untuned.py`.

use std::sync::Arc;
use std::time::Instant;

use clap::Parser;
use datafusion::datasource::MemTable;
use datafusion::prelude::SessionContext;
use lazysimple_engine_benches::Result;
use lazysimple_table::{Location, TableBuilder};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
struct Arguments {
    /// An Arrow file with the rows.
    rows: String,
    repeats: usize,
    /// `KEY=VALUE`.
    options: Vec<String>,
}

#[tokio::main]
async fn main() -> Result<()> {
    let Arguments { rows, repeats, options } = Arguments::parse();
    let table = TableBuilder::new(Location::parse(&rows)?).open()?;
    let batches = table.read(None, None)?.collect::<std::result::Result<_, _>>()?;
    let context = SessionContext::new();
    lazysimple_datafusion::register(&context)?;
    context.register_table("t", Arc::new(MemTable::try_new(table.schema(), vec![batches])?))?;

    let pairs = options.iter().filter_map(|option| option.split_once('='));
    let options: Vec<_> = pairs.map(|(key, value)| format!("'{key}' '{value}'")).collect();
    let mut best = f64::INFINITY;
    for _ in 0..repeats {
        let folder = tempfile::tempdir()?;
        let (folder, options) = (folder.path().display(), options.join(", "));
        let sql = format!("COPY t TO '{folder}/t.txt' STORED AS LAZYSIMPLE OPTIONS ({options})");
        let start = Instant::now();
        context.sql(&sql).await?.collect().await?;
        best = best.min(start.elapsed().as_secs_f64());
    }
    println!("{best}");
    Ok(())
}
