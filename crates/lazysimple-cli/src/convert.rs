//! `lazysimple convert`.

use std::io::{self, IsTerminal, Write};
use std::time::Instant;

use clap::Args;
use indicatif::{DecimalBytes, ProgressBar, ProgressStyle};
use lazysimple_table::{
    Compression, Conversion, Engine, Format, Location, Rerun, RerunFlags, Summary,
};

use crate::failure::{Failure, STANDARD_OUTPUT};
use crate::report::{self, counted, say};
use crate::table::{FORMATS, TableArgs, duplicate};

#[derive(Args)]
// Not `allow_missing_positional`, which refuses an option between the two paths.
#[command(override_usage = "lazysimple convert [OPTIONS] [SOURCE] <DEST>")]
pub struct Convert {
    /// A file, a table's directory, a glob, an s3:// URL, or - [default: the schema's LOCATION]
    source: Option<String>,

    /// A file, a directory, an s3:// URL, or -
    ///
    /// It is a directory if it ends in /, is one already, or has no known ending while SOURCE is
    /// more than one file.
    dest: Option<String>,

    /// The format to write [default: from DEST's ending; else Parquet from text, and text from the others]
    #[arg(long, value_name = "FORMAT", value_parser = FORMATS)]
    to: Option<String>,

    /// none, snappy, gzip, zstd or lz4, and for text also deflate or bzip2
    /// [default: snappy for Parquet, and from DEST's ending for text]
    #[arg(long, value_name = "NAME")]
    compression: Option<Compression>,

    /// Write the DDL and the Parquet that this engine needs: hive, hive2, spark, trino, athena, impala
    /// or duckdb [default: files for all but hive2, and DDL for the engine that printed the schema]
    #[arg(long = "for", value_name = "ENGINE")]
    engine: Option<Engine>,

    /// About how large a directory's files are, as in 128MB
    #[arg(long, value_name = "SIZE", default_value = "256MB", value_parser = size)]
    file_size: u64,

    /// Keep the raw lines that lost something in this file
    #[arg(long, value_name = "FILE")]
    rejects: Option<String>,

    /// Also replace the partitions whose source or settings have changed
    #[arg(long, conflicts_with = "overwrite")]
    sync: bool,

    /// With --sync, also remove the partitions whose source is gone
    #[arg(long, requires = "sync")]
    delete: bool,

    /// Write everything again, and remove the partitions whose source is gone
    #[arg(long)]
    overwrite: bool,

    /// Print what was done as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    table: TableArgs,
}

impl Convert {
    pub fn run(self) -> Result<(), Failure> {
        let start = Instant::now();
        let (source, dest_name) = match (self.source.as_deref(), self.dest.as_deref()) {
            (source, Some(dest)) => (source, dest),
            (Some(dest), None) => (None, dest),
            (None, None) => return Err(Failure::usage("give DEST, the place to write to")),
        };
        let chosen = self.to.as_deref().map(str::parse).transpose()?;
        // A slip in the ending shows before any work is done.
        chosen.map_or_else(|| Format::Text.opposite(dest_name), Ok)?;
        let dest = match dest_name {
            "-" if self.json => {
                return Err(Failure::usage("with `--json`, DEST cannot be standard output"));
            }
            "-" if io::stdout().is_terminal() => {
                return Err(Failure::usage(
                    "raw bytes are not written to a terminal; redirect them, or use `cat`",
                ));
            }
            "-" => Location::from_file(duplicate(io::stdout())?, STANDARD_OUTPUT),
            dest => Location::parse(dest)?,
        };
        if source.is_none() {
            self.check_single_path(dest_name, &dest)?;
        }
        let rerun = Rerun::try_from(RerunFlags {
            sync: self.sync,
            delete: self.delete,
            overwrite: self.overwrite,
        })?;
        let table = self.table.builder(source)?.with_rejects(self.rejects.is_some())?.open()?;
        report::opened(&self.table, &table);
        let format = chosen.map_or_else(|| table.format().opposite(dest_name), Ok)?;

        let bar = progress_bar(table.text_size());
        let advanced = bar.clone();
        let mut conversion = Conversion::new(table, format)
            .with_file_size(self.file_size)
            .with_rerun(rerun)
            .with_progress(move |bytes| advanced.inc(bytes));
        if let Some(compression) = self.compression {
            conversion = conversion.with_compression(compression);
        }
        if let Some(engine) = self.engine {
            conversion = conversion.with_engine(engine);
        }
        if let Some(rejects) = &self.rejects {
            conversion = conversion.with_rejects(Location::parse(rejects)?);
        }
        let is_directory = conversion.is_directory(dest_name, &dest)?;
        let summary =
            if is_directory { conversion.to_directory(&dest) } else { conversion.to_file(&dest) };
        bar.finish_and_clear();
        let summary = summary?;
        report_summary(&summary, is_directory, start.elapsed().as_secs_f64());
        if self.json {
            writeln!(io::stdout(), "{:#}", serde_json::json!(summary))?;
        }
        Ok(())
    }

    /// Someone who forgot DEST has just named their source in its place.
    fn check_single_path(&self, typed: &str, dest: &Location) -> Result<(), Failure> {
        let is_named_columnar = Format::from_file_name(typed).is_some_and(|it| it != Format::Text);
        let could_be_source = typed != "-" && (typed.ends_with('/') || !is_named_columnar);
        if self.overwrite && could_be_source && dest.exists()? && !Conversion::has_written_to(dest)?
        {
            return Err(Failure::usage(
                "a single path is DEST, and SOURCE is then the schema's LOCATION; to replace what is there, give both",
            ));
        }
        if self.table.spec()?.definition()?.location.is_none() {
            return Err(Failure::usage(
                "give SOURCE and DEST; a single path is DEST, and needs a schema that has a LOCATION",
            ));
        }
        Ok(())
    }
}

fn report_summary(summary: &Summary, is_directory: bool, seconds: f64) {
    report::losses(&summary.losses);
    summary.notices.iter().for_each(|text| report::notice(text));
    if !summary.partitions_gone.is_empty() {
        report::notice(&format!(
            "kept, though gone from the source: {}",
            Summary::name_all(&summary.partitions_gone)
        ));
    }
    if !summary.partitions_removed.is_empty() {
        report::notice(&format!("removed: {}", Summary::name_all(&summary.partitions_removed)));
    }
    if summary.files_kept > 0 {
        say(format_args!("kept {} from an earlier run", counted(summary.files_kept, "file")));
    }
    say(format_args!(
        "{}, {} read, {} written{} in {seconds:.2} s ({}/s)",
        counted(summary.rows, "row"),
        DecimalBytes(summary.bytes_read),
        DecimalBytes(summary.bytes_written),
        if is_directory {
            format!(" to {}", counted(summary.files, "file"))
        } else {
            String::new()
        },
        DecimalBytes((summary.bytes_read as f64 / seconds) as u64),
    ));
}

/// A number of bytes, where K, M and G are powers of 1,024 as they are in Hadoop.
fn size(text: &str) -> Result<u64, &'static str> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let power = ["", "K", "M", "G"]
        .iter()
        .position(|known| *known == unit.to_uppercase().trim_end_matches(['I', 'B']));
    let bytes = number
        .trim()
        .parse::<f64>()
        .ok()
        .zip(power)
        .map(|(number, power)| number * 1024f64.powi(power as i32));
    bytes
        .filter(|&bytes| bytes >= 1024.0)
        .map(|bytes| bytes as u64)
        .ok_or("expected a size of 1KB or more, such as 128MB")
}

/// Draws only on a terminal.
fn progress_bar(size: Option<u64>) -> ProgressBar {
    let (bar, template) = match size {
        Some(size) => (
            ProgressBar::new(size),
            "{wide_bar} {decimal_bytes} of {decimal_total_bytes}, {decimal_bytes_per_sec}, {eta} left",
        ),
        None => (ProgressBar::no_length(), "{spinner} {decimal_bytes}, {decimal_bytes_per_sec}"),
    };
    bar.with_style(ProgressStyle::with_template(template).expect("the templates are valid"))
}
