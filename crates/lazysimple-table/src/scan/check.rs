//! What Hive would lose in a table, and the signs of what caused it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use lazysimple::driver::{Decoder, Pipeline, Run, RunReader};
use lazysimple::{Codec, Losses, Mode};
use serde_json::json;

use super::hints::{self, HintKind, Sign};
use crate::error::{Error, Result};
use crate::format::{Format, TableFile};
use crate::open::Table;
use crate::partition::{ListedPartition, Partition};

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
    /// The error of each file that could not be read to its end.
    pub unreadable: Vec<String>,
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
        json!({"files": self.files, "rows": self.rows, "losses": losses, "hints": self.hints, "unreadable": self.unreadable})
    }
}

#[derive(Default)]
struct FileReport {
    name: String,
    rows: u64,
    losses: Losses,
    hints: BTreeMap<HintKind, Sign>,
    failure: Option<String>,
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
            report.unreadable.extend(file.failure);
            for (kind, sign) in file.hints {
                let message = sign.message(self.front_end());
                hints
                    .entry(kind)
                    .or_insert_with(|| Hint { kind, files: 0, file: file.name.clone(), message })
                    .files += 1;
            }
        }
        Ok(Report { hints: hints.into_values().collect(), ..report })
    }

    /// The hints that the first rows of a batch of text give, for a job that cannot look at all.
    pub(crate) fn notices_of(&self, batch: &arrow_array::RecordBatch) -> Vec<String> {
        const SAMPLE_ROWS: usize = 1024;
        if self.format() != Format::Text {
            return Vec::new();
        }
        let mut signs =
            hints::of_batch(&batch.slice(0, batch.num_rows().min(SAMPLE_ROWS)), self.options());
        signs.sort_by_key(|sign| sign.kind);
        signs.dedup_by_key(|sign| sign.kind);
        signs.iter().map(|sign| sign.message(self.front_end())).collect()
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
            let kind = HintKind::EmptyCompressedFile;
            report.hints.insert(
                kind,
                Sign::new(kind, "it has no bytes, and Hive fails on that; delete it"),
            );
        }
        let seen = Arc::new(Mutex::new(BTreeMap::new()));
        let noted = seen.clone();
        let schema = decoder.schema();
        let strict = options.clone().with_mode(Mode::Strict);
        let chunks = file.numbered_chunks(&directory, options).inspect(move |chunk| {
            let signs = chunk.iter().flat_map(|chunk| hints::of_chunk(chunk, &schema, &strict));
            noted
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .extend(signs.map(|it| (it.kind, it)));
        });
        let mut reader = RunReader::new(decoder, self.interrupt().guard(Run::new(chunks)));
        for batch in &mut reader {
            let batch = match batch {
                Ok(batch) => batch,
                Err(error) => {
                    self.interrupt().check()?;
                    report.failure = Some(Error::from(error).message_for(self.front_end()));
                    break;
                }
            };
            report.rows += batch.num_rows() as u64;
            for sign in hints::of_batch(&batch, options) {
                report.hints.entry(sign.kind).or_insert(sign);
            }
        }
        report.losses = reader.take_losses();
        report.hints.append(&mut seen.lock().unwrap_or_else(PoisonError::into_inner));
        if !report.hints.contains_key(&HintKind::WrongDelimiter) {
            report.hints.extend(hints::of_losses(&report.losses).map(|sign| (sign.kind, sign)));
        }
        Ok(report)
    }
}
