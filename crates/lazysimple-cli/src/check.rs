//! `lazysimple check`.

use std::io::{self, Write};

use clap::Args;
use lazysimple::{LossKind, Printable};
use lazysimple_table::Report;

use crate::failure::Failure;
use crate::report::{self, counted};
use crate::table::{TableArgs, hide};

#[derive(Args)]
#[command(
    mut_args = hide(&["mode", "from", "protocol"]),
    mut_arg("allow", |option| option.help("Report these kinds of loss, but exit with 0 for them")),
)]
pub struct Check {
    /// A file, a table's directory, a glob, an s3:// URL, or - [default: the schema's LOCATION]
    source: Option<String>,

    /// Print the report as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    table: TableArgs,
}

impl Check {
    pub fn run(mut self) -> Result<(), Failure> {
        self.table.mode = "hive".to_owned();
        let table = self.table.builder(self.source.as_deref())?.open()?;
        report::opened(&self.table, &table);
        let (report, out) = (table.check()?, &mut io::stdout().lock());
        let printed =
            if self.json { writeln!(out, "{:#}", report.to_json()) } else { print(&report, out) };
        let is_allowed = |kind: LossKind| self.table.allow.iter().any(|name| name == kind.name());
        if report.unreadable.is_empty() && report.losses.iter().all(|(_, kind, _)| is_allowed(kind))
        {
            Ok(printed?)
        } else {
            Err(Failure::Found)
        }
    }
}

fn print(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let shown = |column: &str| {
        if column.is_empty() {
            "(row)".to_owned()
        } else {
            Printable(column.as_bytes()).to_string()
        }
    };
    let width = report
        .losses
        .iter()
        .map(|(column, ..)| shown(column).chars().count())
        .max()
        .map(|width| width.max(6));
    if let Some(width) = width {
        writeln!(out, "{:width$}  {:9}  {:>9}  first places", "column", "kind", "count")?;
    }
    for (column, kind, loss) in report.losses.iter() {
        let mut start = format!(
            "{:width$}  {kind:9}  {:>9}",
            shown(column),
            loss.count,
            width = width.unwrap_or(0)
        );
        for error in &loss.examples {
            let file =
                error.file().map(|file| Printable(file.as_bytes()).to_string()).unwrap_or_default();
            writeln!(
                out,
                "{start}  {file}{}: {}",
                error.line().map(|line| format!(":{line}")).unwrap_or_default(),
                error.message()
            )?;
            start = " ".repeat(start.chars().count());
        }
    }
    for hint in &report.hints {
        let others = if hint.files > 1 {
            format!(" and {}", counted(hint.files - 1, "other file"))
        } else {
            String::new()
        };
        writeln!(out, "hint: {}{others}: {}", Printable(hint.file.as_bytes()), hint.message)?;
    }
    for failure in &report.unreadable {
        writeln!(out, "unreadable: {failure}")?;
    }
    let total: u64 = report.losses.iter().map(|(.., loss)| loss.count).sum();
    let verdict = if total == 0 {
        "nothing".to_owned()
    } else {
        format!("data in {}", counted(total, "place"))
    };
    let unread = match report.unreadable.len() as u64 {
        0 => String::new(),
        count => format!(", and fail on {}", counted(count, "file")),
    };
    writeln!(
        out,
        "{} in {}; Hive would lose {verdict}{unread}",
        counted(report.rows, "row"),
        counted(report.files, "file")
    )
}
