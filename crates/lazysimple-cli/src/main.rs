//! The `lazysimple` command: arguments and display only.

mod cat;
mod check;
mod convert;
mod failure;
mod report;
mod schema;
mod table;

use std::num::NonZeroUsize;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use failure::Failure;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Read, check and convert Hive text tables (LazySimpleSerDe).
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
    /// Convert a table to Parquet, Arrow or Hive text
    Convert(convert::Convert),
    /// Report what Hive would lose in a table, and where; exits with 1 if anything
    Check(check::Check),
    /// Show a table's definition, or propose one
    #[command(subcommand)]
    Schema(schema::Schema),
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
        Command::Check(check) => check.run(),
        Command::Schema(schema) => schema.run(),
    }
}

fn main() -> ExitCode {
    run(Cli::parse()).map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}
