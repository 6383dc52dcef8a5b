//! Rows on standard output.

mod cells;
mod table;

use std::io::{self, BufWriter, IsTerminal, Write};

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_ipc::writer::StreamWriter;
use arrow_schema::ArrowError;
use clap::ValueEnum;
use lazysimple::Printable;
use lazysimple::driver::Pipeline;

use crate::failure::Failure;
use crate::table::duplicate;
use cells::Cells;

#[derive(Clone, Copy, ValueEnum)]
pub enum Output {
    /// Aligned columns
    Table,
    /// A JSON object on each line
    Jsonl,
    /// With a header; NULL is empty, and nested values are JSON
    Csv,
    /// An Arrow IPC stream
    Arrow,
}

pub fn print(batches: &mut impl RecordBatchReader, output: Output) -> Result<(), Failure> {
    let (schema, mut out) =
        (batches.schema(), BufWriter::with_capacity(1 << 16, io::stdout().lock()));
    match output {
        Output::Table => table::print(batches, &mut out)?,
        Output::Jsonl => print_in_parallel(batches, json_lines, &mut out)?,
        Output::Csv => {
            let mut header = Vec::new();
            for field in schema.fields() {
                csv_field(field.name().as_bytes(), &mut header);
                header.push(b',');
            }
            header.pop();
            header.push(b'\n');
            write_lines(&header, &mut out)?;
            print_in_parallel(batches, csv_lines, &mut out)?;
        }
        Output::Arrow if io::stdout().is_terminal() => {
            return Err(Failure::usage(
                "an Arrow stream is not written to a terminal; redirect it",
            ));
        }
        Output::Arrow => {
            // Standard output would search all of this for line ends.
            let mut writer = StreamWriter::try_new_buffered(duplicate(io::stdout())?, &schema)?;
            batches.try_for_each(|batch| writer.write(&batch?))?;
            writer.finish()?;
        }
    }
    Ok(out.flush()?)
}

fn print_in_parallel(
    batches: &mut impl RecordBatchReader,
    render: fn(RecordBatch) -> Result<Vec<u8>, ArrowError>,
    out: &mut impl Write,
) -> Result<(), Failure> {
    let mut pipeline = Pipeline::new(None, move |batch: Result<_, _>| render(batch?));
    while let Some(text) = pipeline.next_from(batches) {
        write_lines(&text?, out)?;
    }
    Ok(())
}

/// A terminal would obey the control characters in values, so there they are shown as escapes.
fn write_lines(text: &[u8], out: &mut impl Write) -> io::Result<()> {
    if !io::stdout().is_terminal() {
        return out.write_all(text);
    }
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        writeln!(out, "{}", Printable(line.strip_suffix(b"\n").unwrap_or(line)))?;
    }
    Ok(())
}

fn json_lines(batch: RecordBatch) -> Result<Vec<u8>, ArrowError> {
    let mut writer = arrow_json::WriterBuilder::new()
        .with_explicit_nulls(true)
        .with_encoder_factory(cells::lossless())
        .build::<_, arrow_json::writer::LineDelimited>(Vec::new());
    writer.write(&batch)?;
    Ok(writer.into_inner())
}

fn csv_lines(batch: RecordBatch) -> Result<Vec<u8>, ArrowError> {
    let (mut cells, mut out) = (Cells::new(&batch)?, Vec::new());
    for row in 0..batch.num_rows() {
        for column in 0..batch.num_columns() {
            out.extend((column > 0).then_some(b','));
            if let Some(text) = cells.text(row, column)? {
                csv_field(text, &mut out);
            }
        }
        out.push(b'\n');
    }
    Ok(out)
}

/// Quotes the empty string too, to tell it from NULL, which CSV libraries do not.
fn csv_field(text: &[u8], out: &mut Vec<u8>) {
    if !text.is_empty() && !text.iter().any(|byte| matches!(byte, b',' | b'"' | b'\n' | b'\r')) {
        return out.extend_from_slice(text);
    }
    out.push(b'"');
    for piece in text.split_inclusive(|&byte| byte == b'"') {
        out.extend_from_slice(piece);
        out.extend(piece.ends_with(b"\"").then_some(b'"'));
    }
    out.push(b'"');
}
