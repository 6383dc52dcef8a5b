//! The `lazysimple` command: arguments and display only.

mod cat;
mod convert;
mod failure;
mod format;
mod report;
mod source;

use std::num::NonZeroUsize;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use failure::Failure;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Read Hive text tables (LazySimpleSerDe) and convert them to Parquet.
///
/// Exit status: 0 done, 1 bad data or failed I/O, 2 bad usage.
#[derive(Parser)]
#[command(name = "lazysimple", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// How many threads to use [default: one for each core]
    #[arg(long, global = true, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

#[derive(Subcommand)]
enum Command {
    /// Print a table's rows
    Cat(cat::Cat),
    /// Convert a table to Parquet
    Convert(convert::Convert),
}

fn run(cli: Cli) -> Result<(), Failure> {
    if let Some(threads) = cli.threads {
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads.get())
            .build_global()
            .map_err(Failure::usage)?;
    }
    match cli.command {
        Command::Cat(cat) => cat.run(),
        Command::Convert(convert) => convert.run(),
    }
}

fn main() -> ExitCode {
    run(Cli::parse()).map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}
