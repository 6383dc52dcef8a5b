//! `lazysimple schema`.

use std::io::{self, Write};

use arrow_schema::{DataType, Field};
use clap::Subcommand;
use lazysimple::Printable;
use lazysimple_schema::{HIVE_TYPE_KEY, Storage, to_arrow};

use crate::failure::Failure;
use crate::table::TableArgs;

#[derive(Subcommand)]
pub enum Schema {
    /// Print the Arrow schema and the delimiters in force
    Show {
        /// The same as --schema
        #[arg(value_name = "FILE", conflicts_with_all = ["schema", "columns"])]
        file: Option<std::path::PathBuf>,

        /// Print the definition as DDL instead
        #[arg(long)]
        ddl: bool,

        #[command(flatten)]
        table: TableArgs,
    },
    /// Propose DDL that reads a table without loss
    Infer {
        /// A file, a table's directory, a glob, an s3:// URL, or -
        source: String,

        /// Look at only the first N rows [default: all]
        #[arg(long, value_name = "N")]
        limit: Option<usize>,

        #[command(flatten)]
        table: TableArgs,
    },
}

impl Schema {
    pub fn run(self) -> Result<(), Failure> {
        let out = &mut io::stdout().lock();
        let (ddl, table) = match self {
            Self::Infer { source, limit, table } => {
                let table = table
                    .builder(Some(&source), |options| options)?
                    .with_inferred_rows(limit.unwrap_or(usize::MAX))
                    .open()?;
                return Ok(write!(out, "{}", table.definition().to_ddl(Storage::Text))?);
            }
            Self::Show { file, ddl, table } => (ddl, table.or_schema(file)),
        };
        if !table.has_columns() {
            return Err(Failure::usage("give a FILE, or `--columns`"));
        }
        let mut definition = table.definition()?;
        definition.properties = table.options(&definition)?.properties();
        if ddl {
            return Ok(write!(out, "{}", definition.to_ddl(Storage::Text))?);
        }
        for (title, columns) in
            [("columns", &definition.columns), ("partition keys", &definition.partition_keys)]
        {
            if !columns.is_empty() {
                writeln!(out, "{title}")?;
                to_arrow(columns, table.unit())
                    .fields()
                    .iter()
                    .try_for_each(|field| print_field(field, 1, out))?;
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
    writeln!(
        out,
        "{:indent$}{}: {name}{declared}",
        "",
        Printable(field.name().as_bytes()),
        indent = 2 * depth
    )?;
    children.iter().try_for_each(|child| print_field(child, depth + 1, out))
}
