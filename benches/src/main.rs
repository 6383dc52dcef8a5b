//! The Rust contenders of the side-by-side run. `compare.py` calls this and times the others.

mod csv_peer;
mod rows;

use std::error::Error;
use std::fs::File;
use std::hint::black_box;
use std::io::{BufWriter, Read, stdout};
use std::path::PathBuf;
use std::time::Instant;

use arrow_array::RecordBatch;
use arrow_ipc::writer::StreamWriter;
use clap::{Args, Parser};
use lazysimple::{Codec, LazySimpleWriter, Mode, Options};
use lazysimple_benches::workloads::Workload;
use lazysimple_schema::TableDefinition;
use lazysimple_table::{Conversion, Format, Table, TableBatches, TableBuilder};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

#[derive(Parser)]
enum Command {
    /// Print a workload's column list.
    Columns { workload: Workload },
    /// Write a workload's text to standard output.
    Generate {
        workload: Workload,
        megabytes: u64,
        #[arg(long, default_value_t = 1)]
        seed: u64,
    },
    /// Time reading into Arrow, keeping every batch.
    Read(Job),
    /// Time arrow-csv on rayon doing the same.
    ArrowCsv(Job),
    /// Time converting to Parquet.
    Convert(Job),
    /// Time reading a table's files, dropping each batch.
    Scan(Job),
    /// Time what that cannot avoid, on one thread: opening each file, and decompressing it.
    Raw(Job),
    /// Time writing a file's batches as text, into memory.
    Write(Job),
    /// Time serde rows in memory: our reading and writing, then the csv crate's.
    Rows { workload: Workload, file: PathBuf },
}

#[derive(Args)]
struct Job {
    file: PathBuf,
    columns: String,
    /// Where the result goes: Parquet, or after the timing an Arrow stream.
    #[arg(long)]
    out: Option<PathBuf>,
    /// That of Parquet.
    #[arg(long, default_value = "snappy")]
    compression: lazysimple_table::Compression,
    #[arg(long, default_value_t = 3)]
    repeats: usize,
    #[arg(long)]
    threads: Option<usize>,
    #[arg(long)]
    property: Vec<String>,
    #[arg(long)]
    hive: bool,
    #[arg(long, value_delimiter = ',')]
    select: Option<Vec<String>>,
}

impl Job {
    fn options(&self) -> Result<Options> {
        let options =
            Options::from_properties(self.property.iter().filter_map(|pair| pair.split_once('=')))?;
        Ok(options.with_mode(if self.hive { Mode::Hive } else { Mode::Strict }))
    }

    fn table(&self) -> Result<Table> {
        let definition = TableDefinition {
            columns: lazysimple_schema::parse_columns(&self.columns)?,
            ..Default::default()
        };
        Ok(TableBuilder::new(self.file.clone().into())
            .with_definition(definition)
            .with_options(self.options()?)
            .open()?)
    }

    fn batches(&self) -> Result<TableBatches> {
        let table = self.table()?;
        let columns = self.select.as_ref().map(|names| table.positions(names)).transpose()?;
        Ok(table.read(columns.as_deref(), None)?)
    }

    /// Prints the best time in seconds, and gives the last result.
    fn time<T>(&self, mut run: impl FnMut() -> Result<T>) -> Result<T> {
        self.threads
            .map(|count| rayon::ThreadPoolBuilder::new().num_threads(count).build_global())
            .transpose()?;
        let (mut best, mut last) = (f64::INFINITY, None);
        for _ in 0..self.repeats {
            drop(last.take());
            if let Some(out) = self.out.as_ref().filter(|out| out.exists()) {
                std::fs::remove_file(out)?;
            }
            let start = Instant::now();
            last = Some(run()?);
            best = best.min(start.elapsed().as_secs_f64());
        }
        println!("{best}");
        last.ok_or_else(|| "nothing was run".into())
    }

    fn save(&self, batches: &[RecordBatch]) -> Result<()> {
        if let Some(out) = &self.out {
            let mut writer =
                StreamWriter::try_new_buffered(File::create(out)?, batches[0].schema_ref())?;
            batches.iter().try_for_each(|batch| writer.write(batch))?;
            writer.finish()?;
        }
        Ok(())
    }
}

fn main() -> Result<()> {
    match Command::parse() {
        Command::Columns { workload } => println!("{}", workload.columns()),
        Command::Generate { workload, megabytes, seed } => {
            workload.generate(
                megabytes * 1_000_000,
                seed,
                &mut BufWriter::with_capacity(1 << 20, stdout()),
            )?;
        }
        Command::Read(job) => {
            job.save(
                &job.time(|| Ok(job.batches()?.collect::<std::result::Result<Vec<_>, _>>()?))?,
            )?;
        }
        Command::Write(job) => {
            let batches = job.batches()?.collect::<std::result::Result<Vec<_>, _>>()?;
            let (schema, options) = (batches[0].schema(), job.options()?);
            let mut text = Vec::new();
            job.time(|| {
                text.clear();
                let mut writer =
                    LazySimpleWriter::new(&mut text, schema.clone()).with_options(options.clone());
                batches.iter().try_for_each(|batch| writer.write(batch))?;
                Ok(writer.close()?)
            })?;
            job.out.map_or(Ok(()), |out| std::fs::write(out, text))?;
        }
        Command::Rows { workload, file } => rows::time(workload, &std::fs::read(file)?)?,
        Command::ArrowCsv(job) => {
            let schema = lazysimple::schema(&job.columns)?;
            job.save(&job.time(|| csv_peer::read(&job.file, &schema))?)?;
        }
        Command::Convert(job) => {
            let out = job.out.clone().ok_or("give --out")?.into();
            job.time(|| {
                Ok(Conversion::new(job.table()?, Format::Parquet)
                    .with_compression(job.compression)
                    .to_file(&out)?)
            })?;
        }
        Command::Scan(job) => {
            job.time(|| {
                Ok(job
                    .batches()?
                    .try_fold(0, |rows, batch| batch.map(|batch| rows + batch.num_rows()))?)
            })?;
        }
        Command::Raw(job) => {
            let files = match job.file.read_dir() {
                Ok(entries) => entries.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?,
                Err(_) => vec![job.file.clone()],
            };
            let mut buffer = vec![0; 256 << 10];
            job.time(|| {
                for path in &files {
                    let (codec, file) =
                        (Codec::from_file_name(&path.to_string_lossy()), File::open(path)?);
                    let mut text = codec.decompress(&file, Some(1));
                    black_box(file.metadata()?);
                    while codec != Codec::None && text.read(&mut buffer)? > 0 {}
                }
                Ok(())
            })?;
        }
    }
    Ok(())
}
