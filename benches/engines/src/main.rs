//! Times TPC-H's Q1 and Q6 in each engine, on our reader and on its own CSV reader. It prints MB/s
//! as JSON, for `compare.py`.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use clap::Parser;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::prelude::{CsvReadOptions, SessionConfig, SessionContext};
use lazysimple_datafusion::LazySimpleTable;
use lazysimple_engine_benches::{Result, answer, tables};
use lazysimple_polars::LazySimpleScan;
use lazysimple_table::TableBuilder;
use polars::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
struct Arguments {
    #[arg(long, default_value_t = 300)]
    megabytes: u32,
}

/// Runs the contenders in turns. The first is ours, and all must give the same answer.
fn race<T: PartialEq + std::fmt::Debug>(
    job: &str,
    file: &Path,
    contenders: &[(&str, &dyn Fn() -> Result<T>)],
) -> Result<()> {
    let (megabytes, expected) = (file.metadata()?.len() as f64 / 1e6, contenders[0].1()?);
    let mut speeds = vec![0f64; contenders.len()];
    for _ in 0..5 {
        for ((name, run), speed) in contenders.iter().zip(&mut speeds) {
            let start = Instant::now();
            let found = run()?;
            *speed = speed.max(megabytes / start.elapsed().as_secs_f64());
            assert_eq!(found, expected, "{name} disagrees on {job}");
        }
    }
    let speeds: Vec<_> = contenders.iter().map(|(name, _)| name).zip(speeds).collect();
    println!("{}", serde_json::json!([job, speeds]));
    Ok(())
}

fn datafusion(file: &Path, schema: &SchemaRef) -> Result<()> {
    let (runtime, path) =
        (tokio::runtime::Runtime::new()?, file.to_str().ok_or("the path is not UTF-8")?);
    let context = || {
        let config =
            SessionConfig::new().set_bool("datafusion.sql_parser.parse_float_as_decimal", true);
        SessionContext::new_with_config(config)
    };
    let (ours, theirs) = (context(), context());
    // Quoting cannot be switched off, but the file has no such byte.
    let csv = CsvReadOptions::new()
        .has_header(false)
        .delimiter(1)
        .quote(0)
        .schema(schema)
        .file_extension("");
    runtime.block_on(theirs.register_csv("lineitem", path, csv))?;
    let schema = schema.clone();
    let describe = |source| Ok(TableBuilder::new(source).with_schema(schema));
    let table = runtime.block_on(LazySimpleTable::open(&ours.state(), path, describe))?;
    ours.register_table("lineitem", Arc::new(table))?;
    [1, 6].into_iter().try_for_each(|number| {
        let run = |context| runtime.block_on(answer(context, number));
        race(
            &format!("TPC-H Q{number}, DataFusion"),
            file,
            &[("lazysimple", &|| run(&ours)), ("its CSV reader", &|| run(&theirs))],
        )
    })
}

fn polars_query(items: LazyFrame, number: usize) -> LazyFrame {
    let date = |days: i32| lit(days).cast(DataType::Date);
    let cents = |cents: i128| lit(Scalar::new_decimal(cents, 15, 2));
    let (price, discount) = (|| col("l_extendedprice"), || col("l_discount"));
    if number == 6 {
        let is_in_1994 = col("l_shipdate").gt_eq(date(8766)).and(col("l_shipdate").lt(date(9131)));
        let is_discounted = discount().gt_eq(cents(5)).and(discount().lt_eq(cents(7)));
        let wanted = is_in_1994.and(is_discounted).and(col("l_quantity").lt(cents(2400)));
        return items.filter(wanted).select([(price() * discount()).sum()]);
    }
    let discounted = || price() * (cents(100) - discount());
    let sums =
        [col("l_quantity"), price(), discounted(), discounted() * (cents(100) + col("l_tax"))]
            .map(Expr::sum);
    // The last digits of a mean depend on the order of its terms.
    let means =
        [col("l_quantity"), price(), discount()].map(|value| value.mean().cast(DataType::Float32));
    let figures = sums.into_iter().chain(means).chain([len()]).enumerate();
    (items.filter(col("l_shipdate").lt_eq(date(10471))))
        .group_by([col("l_returnflag"), col("l_linestatus")])
        .agg(figures.map(|(index, figure)| figure.alias(index.to_string())).collect::<Vec<_>>())
        .sort(["l_returnflag", "l_linestatus"], Default::default())
}

fn polars(file: &Path, schema: &SchemaRef) -> Result<()> {
    let ours =
        LazySimpleScan::new(TableBuilder::new(file.to_owned().into()).with_schema(schema.clone()))?
            .lazy()?;
    let theirs = LazyCsvReader::new(PlRefPath::try_from_path(file)?)
        .with_has_header(false)
        .with_separator(1)
        .with_quote_char(None)
        .with_schema(Some(ours.clone().collect_schema()?))
        .finish()?;
    [1, 6].into_iter().try_for_each(|number| {
        let run = |items: &LazyFrame, engine| {
            Ok(polars_query(items.clone(), number).collect_with_engine(engine)?.unwrap_single())
        };
        race(
            &format!("TPC-H Q{number}, Polars"),
            file,
            &[
                ("lazysimple", &|| run(&ours, Engine::InMemory)),
                ("its CSV reader", &|| run(&theirs, Engine::InMemory)),
                ("its CSV reader, streaming", &|| run(&theirs, Engine::Streaming)),
            ],
        )
    })
}

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("lineitem");
    let mut items = tables(f64::from(Arguments::parse().megabytes) / 750.0).swap_remove(0);
    items.write_text(&file)?;
    datafusion(&file, &items.batches.schema())?;
    polars(&file, &items.batches.schema())
}
