//! TPC-H's tables and queries, for the tests and the timing of both engines.

use std::error::Error;
use std::fmt::Display;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use datafusion::arrow::array::RecordBatchReader;
use datafusion::arrow::util::pretty::pretty_format_batches;
use datafusion::prelude::SessionContext;
use tpchgen::generators::*;
use tpchgen_arrow::*;

/// Any failure.
pub type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

/// One of the generator's tables, as its own text and as its own Arrow.
pub struct Generated {
    /// The table's name.
    pub name: &'static str,
    /// Each with a `|` after every field.
    lines: Box<dyn Iterator<Item = String>>,
    /// The same rows.
    pub batches: Box<dyn RecordBatchReader>,
}

/// The eight tables, lineitem first.
pub fn tables(scale: f64) -> Vec<Generated> {
    fn lines(
        rows: impl Iterator<Item = impl Display> + 'static,
    ) -> Box<dyn Iterator<Item = String>> {
        Box::new(rows.map(|row| row.to_string()))
    }
    macro_rules! table {
        ($name:literal, $generator:ident, $arrow:ident) => {
            Generated {
                name: $name,
                lines: lines($generator::new(scale, 1, 1).iter()),
                batches: Box::new($arrow::new($generator::new(scale, 1, 1))),
            }
        };
    }
    vec![
        table!("lineitem", LineItemGenerator, LineItemArrow),
        table!("orders", OrderGenerator, OrderArrow),
        table!("customer", CustomerGenerator, CustomerArrow),
        table!("part", PartGenerator, PartArrow),
        table!("partsupp", PartSuppGenerator, PartSuppArrow),
        table!("supplier", SupplierGenerator, SupplierArrow),
        table!("nation", NationGenerator, NationArrow),
        table!("region", RegionGenerator, RegionArrow),
    ]
}

impl Generated {
    /// Writes the lines with Hive's delimiter.
    pub fn write_text(&mut self, path: &Path) -> Result<()> {
        let mut file = BufWriter::new(File::create(path)?);
        for line in &mut self.lines {
            writeln!(file, "{}", line.trim_end_matches('|').replace('|', "\x01"))?;
        }
        Ok(file.into_inner()?.sync_all()?)
    }
}

/// What fills each query's template. Those of 18 and 20 give rows at a small scale too.
const PARAMETERS: [&str; 22] = [
    "90",
    "15,BRASS,EUROPE",
    "BUILDING,1995-03-15",
    "1993-07-01",
    "ASIA,1994-01-01",
    "1994-01-01,0.06,24",
    "FRANCE,GERMANY",
    "BRAZIL,AMERICA,ECONOMY ANODIZED STEEL",
    "green",
    "1993-10-01",
    "GERMANY,0.0001",
    "MAIL,SHIP,1994-01-01",
    "special,requests",
    "1995-09-01",
    "1996-01-01",
    "Brand#45,MEDIUM POLISHED,49,14,23,45,19,3,36,9",
    "Brand#23,MED BOX",
    "270",
    "Brand#12,Brand#23,Brand#34,1,10,20",
    "f,1994-01-01,CANADA",
    "SAUDI ARABIA",
    "13,31,23,29,30,18,17",
];

/// The rows of the query with this number, as text and sorted.
pub async fn answer(context: &SessionContext, number: usize) -> Result<Vec<String>> {
    let template = tpchgen::q_and_a::queries::query(number as i32).ok_or("there are 22 queries")?;
    let mut sql = template.replace(" day (3)", " day").replace(":s", "0");
    for (index, value) in
        PARAMETERS[number - 1].split(',').enumerate().collect::<Vec<_>>().into_iter().rev()
    {
        sql = sql.replace(&format!(":{}", index + 1), value);
    }
    let mut batches = Vec::new();
    for statement in sql.split_terminator(';') {
        batches.extend(context.sql(statement).await?.collect().await?);
    }
    let table = pretty_format_batches(&batches)?.to_string();
    let mut rows: Vec<_> =
        table.lines().filter(|line| line.starts_with('|')).skip(1).map(str::to_owned).collect();
    rows.sort();
    Ok(rows)
}
