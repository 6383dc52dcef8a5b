//! `lazysimple schema`.

use std::io::{self, Write};

use arrow_schema::{DataType, Field};
use clap::Subcommand;
use lazysimple::Printable;
use lazysimple_schema::{HIVE_TYPE_KEY, Storage, TableDefinition};
use lazysimple_table::{Engine, Format, Idl, Location, Table, TableSpec, without_credentials};
use lazysimple_thrift::ThriftSchema;

use crate::failure::Failure;
use crate::report::counted;
use crate::table::{TableArgs, hide, schema_file};

#[derive(Subcommand)]
pub enum Schema {
    /// Print the Arrow schema and the delimiters in force
    #[command(mut_args = hide(&["partition", "exclude", "from", "protocol", "written_with", "mode", "allow"]))]
    Show {
        /// The same as --schema; with --for, also a directory of Parquet
        #[arg(value_name = "FILE", conflicts_with_all = ["schema", "columns"])]
        file: Option<String>,

        /// Print the definition as DDL instead
        #[arg(long)]
        ddl: bool,

        /// Print the DDL of the table as Parquet, for hive, hive2, spark, trino, athena, impala or duckdb
        #[arg(long = "for", value_name = "ENGINE", requires = "ddl")]
        engine: Option<Engine>,

        #[command(flatten)]
        table: TableArgs,
    },
    /// Propose DDL that reads a table without loss
    #[command(mut_args = hide(&["schema", "columns", "table", "protocol", "written_with"]))]
    Infer {
        /// A file, a table's directory, a glob, an s3:// URL, or -
        #[arg(conflicts_with_all = ["schema", "columns"])]
        source: String,

        /// Look at only the first N rows [default: all]
        #[arg(long, value_name = "N")]
        limit: Option<usize>,

        #[command(flatten)]
        table: TableArgs,
    },
    /// Judge a history of schemas; exits with 1 if a change breaks earlier files
    Diff {
        /// Oldest first: each FILE.thrift#Struct, or each a file of DDL
        #[arg(value_name = "SCHEMA", num_args = 2.., required = true)]
        versions: Vec<String>,

        /// Which table, if the files define several
        #[arg(long, value_name = "NAME")]
        table: Option<String>,
    },
}

impl Schema {
    pub fn run(self) -> Result<(), Failure> {
        let out = &mut io::stdout().lock();
        let (ddl, engine, table) = match self {
            Self::Infer { source, limit, table } => {
                let table = table
                    .builder(Some(&source))?
                    .with_inferred_rows(limit.unwrap_or(usize::MAX))
                    .open()?;
                return Ok(write!(out, "{}", table.definition().to_ddl(Storage::Text))?);
            }
            Self::Diff { versions, table } => return diff(&versions, table.as_deref(), out),
            Self::Show { file, ddl, engine, mut table } => {
                if let Some(engine) = engine
                    && let Some(converted) = converted_table(file.as_deref(), &table)?
                {
                    return Ok(write!(out, "{}", converted.parquet_ddl(engine)?)?);
                }
                table.schema = file.or(table.schema);
                (ddl, engine, table)
            }
        };
        if !table.has_columns() {
            return Err(Failure::usage("give a FILE, or `--columns`"));
        }
        let spec = table.spec()?;
        let thrift = spec.idl().map(|idl| idl.reference.parse::<ThriftSchema>()).transpose()?;
        let nowhere = Some(Location::parse("")?);
        let table = spec.builder(nowhere, lazysimple_thrift::describe)?.open_unlisted()?;
        let mut definition = table.definition().clone();
        definition.name.extend(thrift.map(|schema| schema.name().to_owned()));
        definition.location = definition.location.as_deref().map(without_credentials);
        if let Some(engine) = engine {
            // That is where the text is.
            definition.location = None;
            return Ok(write!(out, "{}", definition.to_parquet_ddl(engine))?);
        }
        if ddl {
            // Some Thrift types have no text, and then Hive must not be given a definition.
            table.read(None, None)?;
            return Ok(write!(out, "{}", definition.to_ddl(Storage::Text))?);
        }
        let (schema, keys) = (table.schema(), table.partition_keys());
        let columns = &schema.fields()[..schema.fields().len() - keys.len()];
        for (title, fields) in [("columns", columns), ("partition keys", keys)] {
            if !fields.is_empty() {
                writeln!(out, "{title}")?;
                fields.iter().try_for_each(|field| print_field(field, 1, out))?;
            }
        }
        writeln!(out, "format")?;
        for (key, value) in
            definition.properties.iter().filter(|(key, _)| *key != "colelction.delim")
        {
            writeln!(out, "  {key}: \"{}\"", Printable(value.as_bytes()))?;
        }
        definition.location.iter().try_for_each(|location| {
            writeln!(out, "location\n  {}", Printable(location.as_bytes()))
        })?;
        Ok(())
    }
}

/// The table of Parquet in a directory, if `path` is one or is the DDL written into one.
fn converted_table(path: Option<&str>, arguments: &TableArgs) -> Result<Option<Table>, Failure> {
    let Some(path) = path else { return Ok(None) };
    let directory = match path.strip_suffix("_CREATE_TABLE.sql") {
        Some("") => ".",
        Some(directory) => directory,
        None => path,
    };
    let location = Location::parse(directory)?;
    if !location.is_directory()? {
        return Ok(None);
    }
    let table = arguments.builder(Some(directory))?.with_inferred_rows(1).open()?;
    Ok((table.format() == Format::Parquet).then_some(table))
}

fn diff(versions: &[String], table: Option<&str>, out: &mut impl Write) -> Result<(), Failure> {
    let changes = match versions.iter().filter(|version| Idl::file_of(version).is_some()).count() {
        0 => {
            let history = versions.iter().map(|path| load(path, table));
            lazysimple_thrift::diff_definitions(&history.collect::<Result<Vec<_>, _>>()?)?
        }
        count if count == versions.len() => lazysimple_thrift::diff(
            &versions.iter().map(|text| text.parse()).collect::<Result<Vec<_>, _>>()?,
        ),
        _ => return Err(Failure::usage("the versions must be all Thrift or all DDL")),
    };
    let breaking = changes.iter().filter(|change| change.is_breaking).count() as u64;
    let mut lines = changes
        .iter()
        .map(|change| {
            let verdict = if change.is_breaking { "BREAKING" } else { "safe" };
            format!("{verdict:8}  {}  {change}", versions[change.version])
        })
        .chain([format!("{}, {breaking} breaking", counted(changes.len() as u64, "change"))]);
    let printed = lines.try_for_each(|line| writeln!(out, "{}", Printable(line.as_bytes())));
    if breaking == 0 { Ok(printed?) } else { Err(Failure::Found) }
}

fn load(path: &str, table: Option<&str>) -> Result<TableDefinition, Failure> {
    let mut spec = TableSpec::default();
    spec.set_schema(schema_file(path)?);
    if let Some(table) = table {
        spec.set("table", table)?;
    }
    Ok(spec.definition()?)
}

fn print_field(field: &Field, depth: usize, out: &mut impl Write) -> io::Result<()> {
    let (name, children) = match field.data_type() {
        DataType::List(item) => ("List".to_owned(), vec![item.clone()]),
        DataType::Map(entry, _) => (
            "Map".to_owned(),
            if let DataType::Struct(fields) = entry.data_type() {
                fields.to_vec()
            } else {
                Vec::new()
            },
        ),
        DataType::Struct(fields) => ("Struct".to_owned(), fields.to_vec()),
        other => (other.to_string(), Vec::new()),
    };
    let declared = field
        .metadata()
        .get(HIVE_TYPE_KEY)
        .map(|declared| format!(" ({declared})"))
        .unwrap_or_default();
    let required = if field.is_nullable() || field.name() == "key" { "" } else { ", required" };
    writeln!(
        out,
        "{:indent$}{}: {name}{declared}{required}",
        "",
        Printable(field.name().as_bytes()),
        indent = 2 * depth
    )?;
    children.iter().try_for_each(|child| print_field(child, depth + 1, out))
}
