//! `lazysimple cat`.

use clap::Args;

use crate::failure::Failure;
use crate::print::{Output, print};
use crate::report;
use crate::table::TableArgs;

#[derive(Args)]
pub struct Cat {
    /// A file, a table's directory, a glob, an s3:// URL, or - [default: the schema's LOCATION]
    source: Option<String>,

    /// How to print the rows
    #[arg(long, value_name = "FORMAT", default_value = "table")]
    to: Output,

    /// Print only these columns
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    select: Option<Vec<String>>,

    /// Print only the first N rows
    #[arg(long, value_name = "N")]
    limit: Option<usize>,

    #[command(flatten)]
    table: TableArgs,
}

impl Cat {
    pub fn run(self) -> Result<(), Failure> {
        let sample = self.limit.map_or(usize::MAX, |limit| limit.max(10_000));
        let table =
            self.table.builder(self.source.as_deref())?.with_inferred_rows(sample).open()?;
        report::opened(&self.table, &table);
        let columns =
            self.select.map(|names| table.positions(names.iter().map(|name| name.trim())));
        let mut batches = table.read(columns.transpose()?.as_deref(), self.limit)?;
        let printed = print(&mut batches, self.to);
        report::losses(&batches.take_losses());
        printed
    }
}
