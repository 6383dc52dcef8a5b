//! `lazysimple convert`.

use std::path::PathBuf;
use std::time::Instant;

use clap::{Args, ValueEnum};
use indicatif::{DecimalBytes, ProgressBar, ProgressStyle};
use lazysimple::driver::Input;
use lazysimple_table::{Codec, ToParquet};
use same_file::Handle;

use crate::failure::Failure;
use crate::format::FormatArgs;
use crate::report::{self, counted, say};

#[derive(Args)]
pub struct Convert {
    /// A file of Hive text, or - for standard input
    source: PathBuf,

    /// The file to write, or - for standard output
    dest: PathBuf,

    /// The format to write
    #[arg(long, value_name = "FORMAT")]
    to: Option<Target>,

    /// The codec of the output
    #[arg(long, value_name = "NAME", default_value = "snappy", ignore_case = true)]
    compression: Compression,

    /// Replace DEST if it exists
    #[arg(long)]
    overwrite: bool,

    #[command(flatten)]
    format: FormatArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Target {
    Parquet,
}

#[derive(Clone, Copy, ValueEnum)]
enum Compression {
    #[value(alias = "uncompressed")]
    None,
    Snappy,
    Gzip,
    Zstd,
    Lz4,
}

impl Convert {
    pub fn run(self) -> Result<(), Failure> {
        let start = Instant::now();
        let conversion = ToParquet::new(self.format.schema()?).with_options(self.format.options()?);
        let codec = match self.compression {
            Compression::None => Codec::None,
            Compression::Snappy => Codec::Snappy,
            Compression::Gzip => Codec::Gzip,
            Compression::Zstd => Codec::Zstd,
            Compression::Lz4 => Codec::Lz4,
        };
        let (file, name) = crate::source::open(&self.source)?;
        if self.dest.is_file()
            && file.try_clone().and_then(Handle::from_file).ok()
                == Handle::from_path(&self.dest).ok()
        {
            return Err(Failure::usage("DEST is the same file as SOURCE"));
        }
        let input = Input::new(file).with_name(name);
        let bar = progress_bar(input.size());
        let advanced = bar.clone();
        let conversion = conversion
            .with_codec(codec)
            .with_overwrite(self.overwrite)
            .with_progress(move |bytes| advanced.inc(bytes));
        let summary = match self.dest.to_str() {
            Some("-") => conversion.write(input, std::io::stdout()),
            _ => conversion.convert(input, &self.dest),
        };
        bar.finish_and_clear();
        let (summary, seconds) = (summary?, start.elapsed().as_secs_f64());
        report::losses(&summary.losses);
        say(format_args!(
            "{}, {} read, {} written in {seconds:.2} s ({}/s)",
            counted(summary.rows, "row"),
            DecimalBytes(summary.bytes_read),
            DecimalBytes(summary.bytes_written),
            DecimalBytes((summary.bytes_read as f64 / seconds) as u64),
        ));
        Ok(())
    }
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
