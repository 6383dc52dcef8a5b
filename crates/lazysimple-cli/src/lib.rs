//! The `lazysimple` command: arguments and display only.

mod cat;
mod check;
mod convert;
mod failure;
mod print;
mod query;
mod report;
mod schema;
mod table;

use std::ffi::OsString;
use std::num::NonZeroUsize;

use clap::{CommandFactory, Parser, Subcommand};

use failure::Failure;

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
    /// Convert a table to Parquet, Arrow, Hive text or Thrift records
    Convert(convert::Convert),
    /// Report what Hive would lose in a table, and where; exits with 1 if anything
    Check(check::Check),
    /// Run SQL over the tables of a DDL file
    Query(query::Query),
    /// Show a table's definition, propose one, or judge changes to it
    #[command(subcommand)]
    Schema(schema::Schema),
    /// Print a script that completes this command in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

fn execute(cli: Cli) -> Result<(), Failure> {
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
        Command::Query(query) => query.run(),
        Command::Schema(schema) => schema.run(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "lazysimple", &mut script);
            Ok(std::io::Write::write_all(&mut std::io::stdout(), &script)?)
        }
    }
}

/// Runs the command with these arguments, its own name first, and gives its exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let outcome = match Cli::try_parse_from(arguments) {
        Ok(cli) => execute(cli),
        Err(error) if error.use_stderr() => Err(error.into()),
        Err(help) => help.print().map_err(Failure::from),
    };
    outcome.map_or_else(Failure::report, |()| 0)
}
