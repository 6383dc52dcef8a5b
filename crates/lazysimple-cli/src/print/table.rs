//! Aligned columns, printed as the rows arrive.

use std::io::{self, Write};

use arrow_array::RecordBatchReader;
use lazysimple::Printable;
use unicode_width::UnicodeWidthStr;

use super::cells::Cells;
use crate::failure::Failure;

/// Columns are fitted to this many rows at a time, and only ever widen.
const PAGE_ROWS: usize = 1000;
/// A longer value pushes the rest of its row along, and not the whole column.
const WIDEST: usize = 80;

pub fn print(batches: &mut impl RecordBatchReader, out: &mut impl Write) -> Result<(), Failure> {
    let schema = batches.schema();
    let names: Vec<_> = schema
        .fields()
        .iter()
        .map(|field| Printable(field.name().as_bytes()).to_string())
        .collect();
    let mut table = Table {
        widths: names.iter().map(|name| name.width()).collect(),
        is_numeric: schema.fields().iter().map(|field| field.data_type().is_numeric()).collect(),
        header: Some(names),
    };
    for batch in batches {
        let batch = batch?;
        let mut cells = Cells::new(&batch)?;
        for first in (0..batch.num_rows()).step_by(PAGE_ROWS) {
            let mut page = Vec::new();
            for row in first..batch.num_rows().min(first + PAGE_ROWS) {
                for column in 0..batch.num_columns() {
                    page.push(Printable(cells.text(row, column)?.unwrap_or(b"NULL")).to_string());
                }
            }
            table.print_page(&page, out)?;
        }
    }
    Ok(table.print_page(&[], out)?)
}

struct Table {
    widths: Vec<usize>,
    is_numeric: Vec<bool>,
    /// Until it is printed.
    header: Option<Vec<String>>,
}

impl Table {
    fn print_page(&mut self, cells: &[String], out: &mut impl Write) -> io::Result<()> {
        let columns = self.widths.len();
        for (index, cell) in cells.iter().enumerate() {
            self.widths[index % columns] =
                self.widths[index % columns].max(cell.width().min(WIDEST));
        }
        if let Some(names) = self.header.take() {
            self.print_row(&names, out)?;
            self.print_row(
                &self.widths.iter().map(|&width| "-".repeat(width)).collect::<Vec<_>>(),
                out,
            )?;
        }
        cells.chunks(columns).try_for_each(|row| self.print_row(row, out))
    }

    fn print_row(&self, cells: &[String], out: &mut impl Write) -> io::Result<()> {
        for (column, cell) in cells.iter().enumerate() {
            let (padding, is_last) =
                (self.widths[column].saturating_sub(cell.width()), column + 1 == cells.len());
            let (before, after) = if self.is_numeric[column] { (padding, 0) } else { (0, padding) };
            write!(
                out,
                "{:before$}{cell}{:after$}",
                "",
                "",
                after = if is_last { 0 } else { after + 2 }
            )?;
        }
        writeln!(out)
    }
}
