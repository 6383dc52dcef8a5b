//! What Hive would lose in a table, and the signs of what caused it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_schema::Schema;
use lazysimple::driver::{Chunk, Decoder, FirstRow, Pipeline, Run, RunReader};
use lazysimple::{Codec, LossKind, Losses, Mode, Options, Printable};
use serde_json::json;

use crate::error::{Error, Result};
use crate::format::{Format, TableFile};
use crate::open::Table;
use crate::partition::{ListedPartition, Partition};

/// Something about a table that is often a mistake, though it may lose nothing itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum HintKind {
    /// The file is in UTF-16.
    Utf16,
    /// The first row is short, and has another common delimiter in it.
    WrongDelimiter,
    /// A field of the first row opens a quote, as in CSV.
    Quotes,
    /// The first row is the column names.
    Header,
    /// Rows have too few fields, as when a string has a line break in it.
    StrayNewline,
    /// A file's rows have fewer fields than the schema.
    NarrowFile,
    /// A string column has the text `null`, which Sqoop writes for NULL.
    SqoopNull,
    /// The last row has no line end, so the file may have been cut short.
    NoFinalNewline,
    /// A compressed file has no bytes, on which Hive fails.
    EmptyCompressedFile,
}

/// A kind of hint, with the first file that has it.
#[derive(Debug, Clone, serde::Serialize)]
#[non_exhaustive]
pub struct Hint {
    /// What was seen.
    pub kind: HintKind,
    /// In how many files.
    pub files: u64,
    /// The first of them.
    pub file: String,
    /// What it means there, and what to do.
    pub message: String,
}

/// What [`Table::check`] found.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Report {
    /// How many files there are.
    pub files: u64,
    /// How many rows Hive reads from them.
    pub rows: u64,
    /// What it loses. The examples have their lines.
    pub losses: Losses,
    /// In order of kind.
    pub hints: Vec<Hint>,
}

impl Report {
    /// The report as `lazysimple check --json` prints it.
    pub fn to_json(&self) -> serde_json::Value {
        let place = |error: &lazysimple::Error| {
            json!({
                "file": error.file(),
                "line": error.line(),
                "offset": error.offset(),
                "message": error.message(),
            })
        };
        let losses = self.losses.iter().map(|(column, kind, loss)| {
            json!({
                "column": Some(column).filter(|column| !column.is_empty()),
                "kind": kind.name(),
                "count": loss.count,
                "first": loss.examples.iter().map(place).collect::<Vec<_>>(),
            })
        });
        let losses: Vec<_> = losses.collect();
        json!({"files": self.files, "rows": self.rows, "losses": losses, "hints": self.hints})
    }
}

#[derive(Default)]
struct FileReport {
    name: String,
    rows: u64,
    losses: Losses,
    hints: BTreeMap<HintKind, String>,
}

impl Table {
    /// Reads the whole table by Hive's rules, a file to each thread.
    pub fn check(&self) -> Result<Report> {
        if self.storages().iter().any(|storage| storage.format != Format::Text) {
            return Err(Error::usage("only Hive text can be checked"));
        }
        let mut decoders = Vec::new();
        for storage in self.storages() {
            let options = storage.options.clone().with_mode(Mode::Hive);
            decoders.push(Decoder::new(storage.columns.clone(), options, None)?);
        }
        let table = self.clone();
        let mut pipeline = Pipeline::new(None, move |(partition, file, decoder)| {
            table.check_file(&partition, file, decoder)
        });
        let mut files = self.listed().iter().flat_map(|ListedPartition { partition, files }| {
            let decoder = &decoders[partition.storage];
            files.iter().map(|file| (partition.clone(), file.clone(), decoder.fork()))
        });
        let mut report = Report { losses: self.listing_losses().clone(), ..Report::default() };
        let mut hints = BTreeMap::new();
        while let Some(file) = pipeline.next_from(&mut files).transpose()? {
            report.files += 1;
            report.rows += file.rows;
            report.losses.merge(file.losses);
            for (kind, message) in file.hints {
                hints
                    .entry(kind)
                    .or_insert_with(|| Hint { kind, files: 0, file: file.name.clone(), message })
                    .files += 1;
            }
        }
        Ok(Report { hints: hints.into_values().collect(), ..report })
    }

    fn check_file(
        &self,
        partition: &Partition,
        file: TableFile,
        decoder: Decoder,
    ) -> Result<FileReport> {
        let directory = partition.location.resolve(self.root())?;
        let options = &self.storage(partition).options.clone().with_mode(Mode::Hive);
        let name = directory.join(&file.path).to_string();
        let mut report = FileReport { name, ..FileReport::default() };
        if file.is_empty() && file.codec != Codec::None {
            report.hints.insert(
                HintKind::EmptyCompressedFile,
                "it has no bytes, and Hive fails on that; delete it".to_owned(),
            );
        }
        let (seen, schema, own_options) =
            (Arc::new(Mutex::new(BTreeMap::new())), decoder.schema(), options.clone());
        let noted = seen.clone();
        let chunks = file.numbered_chunks(&directory, options).inspect(move |chunk| {
            let hints = chunk.iter().flat_map(|chunk| Self::hints(chunk, &schema, &own_options));
            noted.lock().unwrap_or_else(PoisonError::into_inner).extend(hints);
        });
        let mut reader = RunReader::new(decoder, self.interrupt().guard(Run::new(chunks)));
        for batch in &mut reader {
            let batch = batch?;
            report.rows += batch.num_rows() as u64;
            if let Some(column) =
                sqoop_null(&batch).filter(|_| !report.hints.contains_key(&HintKind::SqoopNull))
            {
                let message = format!(
                    "the column {} has the string \"null\"; if Sqoop wrote it for NULL, use `--null null`",
                    Printable(column.as_bytes())
                );
                report.hints.insert(HintKind::SqoopNull, message);
            }
        }
        report.losses = reader.take_losses();
        report.hints.append(&mut seen.lock().unwrap_or_else(PoisonError::into_inner));
        let ragged = report
            .losses
            .iter()
            .filter(|loss| loss.1 == LossKind::Ragged)
            .flat_map(|loss| &loss.2.examples);
        // Of a row that was split, at least one piece is short.
        let short = ragged
            .filter(|row| row.text().is_some_and(|text| !text.is_empty()))
            .filter_map(lazysimple::Error::line)
            .next();
        if let Some(line) = short.filter(|_| !report.hints.contains_key(&HintKind::WrongDelimiter))
        {
            let message = format!(
                "a line break or a delimiter inside a string may have split a row at or before line {line}; Hive pads the pieces with NULL"
            );
            report.hints.insert(HintKind::StrayNewline, message);
        }
        Ok(report)
    }

    fn hints(
        chunk: &Chunk,
        schema: &Schema,
        options: &Options,
    ) -> impl Iterator<Item = (HintKind, String)> + use<> {
        let of_first_row =
            chunk.first_row().and_then(|first| first_row_hint(first, schema, options));
        let of_end = (!chunk.is_terminated()).then(|| {
            (
                HintKind::NoFinalNewline,
                "its last row has no line end, so it may have been cut short".to_owned(),
            )
        });
        of_first_row.into_iter().chain(of_end)
    }
}

fn first_row_hint(
    first: &FirstRow,
    schema: &Schema,
    options: &Options,
) -> Option<(HintKind, String)> {
    let (columns, FirstRow { fields, line, .. }) = (schema.fields().len(), first);
    Some(if first.is_utf16(options) {
        (HintKind::Utf16, "it is UTF-16, in which Hive cannot find line ends".to_owned())
    } else if let Some(byte) = first.other_delimiter(columns) {
        let cure = format!("try `--delimiter '{}'`", Printable(&[byte]));
        (HintKind::WrongDelimiter, format!("it seems to use another delimiter: {cure}"))
    } else if first.is_header(schema, options) {
        let cure = format!("use `--skip-header {line}`");
        (
            HintKind::Header,
            format!("it starts with the column names, which Hive reads as a row; {cure}"),
        )
    } else if first.has_quotes(options) {
        (HintKind::Quotes, "it seems to be quoted CSV, and Hive reads quotes as data".to_owned())
    } else if *fields < columns {
        (
            HintKind::NarrowFile,
            format!("its first row has {fields} of the {columns} columns; the rest are NULL"),
        )
    } else {
        return None;
    })
}

/// The first string column that has the text `null`.
fn sqoop_null(batch: &RecordBatch) -> Option<&str> {
    let has_null = |column: &arrow_array::ArrayRef| {
        column
            .as_string_opt::<i32>()
            .is_some_and(|strings| strings.iter().any(|text| text == Some("null")))
    };
    batch
        .columns()
        .iter()
        .position(has_null)
        .map(|index| batch.schema_ref().field(index).name().as_str())
}
