//! What goes to standard error besides failures.

use std::fmt::Display;
use std::io::{self, Write};

use indicatif::HumanCount;
use lazysimple::{Losses, Printable};
use lazysimple_table::{Format, Table};

use crate::table::TableArgs;

/// Unlike `eprintln!`, this does not panic when standard error is closed.
pub fn say(message: impl Display) {
    let _ = writeln!(io::stderr(), "{message}");
}

pub fn notice(text: &str) {
    say(Printable(text.as_bytes()));
}

/// `1 row` or `2,000 rows`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}

pub fn losses(losses: &Losses) {
    for (column, kind, loss) in losses.iter() {
        let what = match column {
            "" => counted(loss.count, "row"),
            _ => format!("{} in {}", counted(loss.count, "value"), Printable(column.as_bytes())),
        };
        let example = loss.examples.first().map(|first| format!("; first: {}", first.message()));
        say(format_args!("{kind}: {what}{}", example.unwrap_or_default()));
    }
    if losses.blank_lines() > 0 {
        say(format_args!("skipped {}", counted(losses.blank_lines(), "blank line")));
    }
}

/// Says so if the table's columns are a guess, or if the filters leave none of it.
pub fn opened(arguments: &TableArgs, table: &Table) {
    if !arguments.has_columns() && table.format() == Format::Text {
        say("no schema was given, so one was inferred; `lazysimple schema infer` prints it");
    }
    table.notices().iter().for_each(|text| notice(text));
    if table.is_filtered_out() {
        say("no partition with data matches `--partition`");
    }
}
