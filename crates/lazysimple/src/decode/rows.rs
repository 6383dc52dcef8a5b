//! Turns a block's tape into a table of field positions, and checks the shape of each row.

use std::ops::Range;

use super::cells::{Cells, Fields, Finding, ROW};
use super::scan::{PAD, Tape};
use crate::flaw::Flaw;
use crate::options::Options;

/// What the rows of a block are held against.
#[derive(Clone, Copy)]
pub(super) struct Expected {
    /// The fields that the schema has.
    pub columns: usize,
    /// The fields that the file's rows have.
    pub fields: usize,
}

/// For each row, where its fields start, and then where one more would.
pub(super) struct Rows<'a> {
    bounds: &'a [u32],
    stride: usize,
    /// How many of the schema's columns have bounds. The others are missing from every row.
    columns: usize,
    /// Which bound ends the last of those.
    last_end: usize,
    pub len: usize,
    /// The position after the last record taken.
    pub end: usize,
}

impl<'a> Rows<'a> {
    /// Uses the tape itself as the table, if every row has the expected fields and the same line
    /// end.
    pub fn uniform(
        data: &[u8],
        tape: &'a Tape,
        expected: Expected,
        most: usize,
        options: &Options,
        findings: &mut Vec<Finding>,
    ) -> Option<Self> {
        let bounds = tape.positions();
        let line_ends = options.terminator.bytes()?;
        let Expected { columns, fields } = expected;
        let (len, is_crlf) = match tape.line_ends {
            [count, _] if line_ends[0] == line_ends[1] => (count, false),
            [count, 0] | [0, count] => (count, false),
            [feeds, returns] => ((feeds == returns).then_some(feeds)?, true),
        };
        let stride = fields + usize::from(is_crlf);
        if bounds.len() != len * stride + 1 || bounds[len * stride] as usize != data.len() - PAD {
            return None;
        }
        let ends_line = |row: &[u32]| {
            let end = row[fields - 1] as usize;
            if is_crlf {
                data[end - 1..=end] == *b"\r\n"
            } else {
                (data[end - 1] == line_ends[0]) | (data[end - 1] == line_ends[1])
            }
        };
        if !bounds[1..].chunks_exact(stride).all(ends_line) {
            return None;
        }
        let len = len.min(most);
        if fields > columns && !options.takes_rest {
            let beyond =
                |row: &[u32]| surplus(row[columns - 1], row[fields - 1] - 1, fields - columns);
            findings.extend(bounds[1..].chunks_exact(stride).take(len).filter_map(beyond));
        }
        let columns = columns.min(fields);
        let last_end = if options.takes_rest { fields } else { columns };
        Some(Self { bounds, stride, columns, last_end, len, end: bounds[len * stride] as usize })
    }

    /// The first row that does not have all of these `columns`.
    pub fn first_short(&self, columns: usize) -> Option<Finding> {
        let last = self.field(columns - 1);
        let row = (0..self.len)
            .find(|row| last.starts[row * last.stride] == last.ends[row * last.stride])?;
        let start = self.start(row);
        Some(Finding {
            start,
            length: last.span(row).0 - start,
            column: ROW,
            flaw: Flaw::ShortFlatRow,
        })
    }

    pub fn start(&self, row: usize) -> u32 {
        self.bounds[row * self.stride]
    }

    /// The row that has this position.
    pub fn containing(&self, position: u32) -> usize {
        let (mut low, mut high) = (0, self.len);
        while high - low > 1 {
            let middle = (low + high) / 2;
            (low, high) =
                if self.start(middle) <= position { (middle, high) } else { (low, middle) };
        }
        low
    }
}

impl Fields for Rows<'_> {
    fn field(&self, index: usize) -> Cells<'_> {
        if index >= self.columns || self.len == 0 {
            let row_ends = self.bounds.get(self.columns..).unwrap_or_default();
            return Cells { starts: row_ends, ends: row_ends, stride: self.stride, len: self.len };
        }
        let end = if index + 1 == self.columns { self.last_end } else { index + 1 };
        Cells {
            starts: &self.bounds[index..],
            ends: &self.bounds[end..],
            stride: self.stride,
            len: self.len,
        }
    }
}

/// The finding for `fields` beyond the schema, unless there is nothing but their separators.
fn surplus(start: u32, end: u32, fields: usize) -> Option<Finding> {
    ((end - start) as usize >= fields).then_some(Finding {
        start,
        length: end - start,
        column: ROW,
        flaw: Flaw::Surplus,
    })
}

/// The table for rows of any shape, built a record at a time.
#[derive(Default)]
pub(super) struct RowTable {
    bounds: Vec<u32>,
    /// For each blank line that was skipped, how many rows came before it.
    blank_lines: Vec<usize>,
}

impl RowTable {
    /// `records` gives each record's text and the position after its line end. Also returns the
    /// blank lines.
    pub fn build(
        &mut self,
        tape: &Tape,
        records: impl Iterator<Item = (Range<usize>, usize)>,
        expected: Expected,
        most: usize,
        options: &Options,
        findings: &mut Vec<Finding>,
    ) -> (Rows<'_>, &[usize]) {
        let Expected { columns, fields } = expected;
        let counted = |fields: usize| if options.takes_rest { fields.min(columns) } else { fields };
        let (mut tape, mut len, mut taken) = (tape.positions(), 0, PAD);
        self.bounds.clear();
        self.blank_lines.clear();
        for (text, next) in records {
            if len == most {
                break;
            }
            taken = next;
            if text.is_empty() && columns > 1 && !options.is_hive() {
                self.blank_lines.push(len);
                continue;
            }
            let (start, end) = (text.start as u32, text.end as u32);
            tape = &tape[tape.iter().take_while(|&&after| after <= start).count()..];
            // Most rows have the usual count, which spares a search.
            let is_usual = tape.get(fields - 1).is_some_and(|&after| after > end)
                && (fields == 1 || tape[fields - 2] <= end);
            let count = if is_usual {
                fields - 1
            } else {
                tape.iter().take_while(|&&after| after <= end).count()
            };
            let separators;
            (separators, tape) = tape.split_at(count);

            let kept = count.min(columns - usize::from(options.takes_rest));
            self.bounds.push(start);
            self.bounds.extend_from_slice(&separators[..kept]);
            len += 1;
            self.bounds.resize(len * (columns + 1), end + 1);
            if counted(count + 1) != counted(fields) {
                findings.push(Finding {
                    start,
                    length: end - start,
                    column: ROW,
                    flaw: Flaw::Ragged,
                });
            }
            if kept == columns {
                findings.extend(surplus(separators[columns - 1], end, count + 1 - columns));
            }
        }
        (
            Rows {
                bounds: &self.bounds,
                stride: columns + 1,
                columns,
                last_end: columns,
                len,
                end: taken,
            },
            &self.blank_lines,
        )
    }
}
