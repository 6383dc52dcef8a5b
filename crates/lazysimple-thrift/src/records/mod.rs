//! Streams of Thrift records that follow each other with no framing.

mod decode;
mod encode;
mod input;

use std::io::Read;
use std::str::FromStr;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions, StructArray};
use arrow_schema::SchemaRef;
use lazysimple_table::{Adapter, Error, RecordFormat, Result};
use thrift::protocol::{
    TBinaryInputProtocol, TBinaryOutputProtocol, TCompactInputProtocol, TCompactOutputProtocol,
    TOutputProtocol,
};

use crate::adapt::Evolution;
use crate::schema::ThriftSchema;
use crate::types::Type;
use decode::Column;
use encode::Values;
use input::{Input, Wire};

const BATCH_ROWS: usize = 8192;
const BATCH_BYTES: u64 = 2 << 20;

/// How records are encoded.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Protocol {
    /// `TBinaryProtocol`.
    #[default]
    Binary,
    /// `TCompactProtocol`.
    Compact,
}

impl FromStr for Protocol {
    type Err = crate::Error;

    fn from_str(name: &str) -> crate::Result<Self> {
        match name {
            "binary" => Ok(Self::Binary),
            "compact" => Ok(Self::Compact),
            _ => Err(crate::Error::Usage(format!("{name:?} is not a protocol: binary or compact"))),
        }
    }
}

/// Reads and writes records as batches, through [`RecordFormat`].
///
/// ```
/// use lazysimple_table::RecordFormat;
/// use lazysimple_thrift::{Protocol, Records, ThriftSchema};
///
/// let records = Records::new(&ThriftSchema::parse("struct P {1: i32 x}", "P")?, Protocol::Compact);
/// let batch = records.read(Box::new(&[0x15, 0x0e, 0][..])).next().unwrap()?;
/// assert_eq!(batch["x"].as_ref(), &arrow_array::Int32Array::from(vec![7]));
///
/// let mut bytes = Vec::new();
/// records.write(&batch, 0, &mut bytes)?;
/// assert_eq!(bytes, [0x15, 0x0e, 0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Records {
    root: Type,
    is_union: bool,
    schema: SchemaRef,
    protocol: Protocol,
    /// Brings a caller's batches to the schema's own Arrow types.
    conform: Evolution,
}

/// What is wrong with a value, and the path to it, which grows on the way out.
struct Fault(Box<(String, String)>);

type Faulty<T> = std::result::Result<T, Fault>;

impl Fault {
    #[cold]
    fn new(cause: impl Into<String>) -> Self {
        Self(Box::new((String::new(), cause.into())))
    }

    #[cold]
    fn within(mut self, steps: [&str; 2]) -> Self {
        self.0.0.insert_str(0, &steps.concat());
        self
    }

    fn at(self, place: &str) -> String {
        match *self.0 {
            (path, cause) if path.is_empty() => format!("{place}: {cause}"),
            (path, cause) => format!("{place}, field {}: {cause}", path.trim_start_matches('.')),
        }
    }
}

impl From<thrift::Error> for Fault {
    #[cold]
    fn from(error: thrift::Error) -> Self {
        Self::new(match error {
            thrift::Error::Transport(error)
                if error.kind == thrift::TransportErrorKind::EndOfFile =>
            {
                input::CUT_SHORT.to_owned()
            }
            thrift::Error::Transport(error) => error.message,
            thrift::Error::Protocol(error) => error.message,
            other => other.to_string(),
        })
    }
}

/// An array of the one value in a default's bytes.
pub(crate) fn default_array(kind: &Type, bytes: &[u8]) -> std::result::Result<ArrayRef, String> {
    let mut column = Column::new(kind);
    column.append_default(bytes).map_err(|fault| fault.at("in it"))?;
    column.finish(kind.to_arrow("", true).data_type()).map_err(|error| error.to_string())
}

impl Records {
    /// Records of this struct.
    pub fn new(schema: &ThriftSchema, protocol: Protocol) -> Self {
        Self {
            root: Type::Struct(schema.0.clone()),
            is_union: schema.0.is_union,
            schema: schema.to_arrow(),
            protocol,
            conform: Evolution::new(schema, schema).expect("a schema does not differ from itself"),
        }
    }

    fn write_with(
        &self,
        rows: &ArrayRef,
        rows_before: u64,
        mut out: impl TOutputProtocol,
    ) -> Result<()> {
        let values = Values::new(&self.root, rows);
        (0..rows.len()).try_for_each(|row| {
            let place = || format!("row {}", rows_before + row as u64 + 1);
            values.write(row, &mut out).map_err(|fault| Error::layout(fault.at(&place())))
        })
    }
}

impl RecordFormat for Records {
    fn identity(&self) -> String {
        match self.protocol {
            Protocol::Binary => "thrift binary".to_owned(),
            Protocol::Compact => "thrift compact".to_owned(),
        }
    }

    fn read(
        &self,
        source: Box<dyn Read + Send>,
    ) -> Box<dyn Iterator<Item = Result<RecordBatch>> + Send> {
        let (protocol, is_union, schema) = (self.protocol, self.is_union, self.schema.clone());
        let (mut column, data_type) =
            (Column::new(&self.root), self.root.to_arrow("", true).data_type().clone());
        let (mut input, mut records) = (Some(Input::new(source)), 0);
        Box::new(std::iter::from_fn(move || {
            let source = input.take()?;
            let filled = match protocol {
                Protocol::Binary => fill(
                    &mut column,
                    &mut records,
                    TBinaryInputProtocol::new(&source, true),
                    &source,
                ),
                Protocol::Compact => {
                    fill(&mut column, &mut records, TCompactInputProtocol::new(&source), &source)
                }
            };
            let batch = filled.and_then(|()| {
                let rows = column.finish(&data_type)?;
                let options = RecordBatchOptions::new().with_row_count(Some(rows.len()));
                let columns =
                    if is_union { vec![rows] } else { rows.as_struct().columns().to_vec() };
                Ok(RecordBatch::try_new_with_options(schema.clone(), columns, &options)?)
            });
            input = batch.is_ok().then_some(source);
            Some(batch).filter(|batch| !batch.as_ref().is_ok_and(|batch| batch.num_rows() == 0))
        }))
    }

    fn write(&self, batch: &RecordBatch, rows_before: u64, out: &mut Vec<u8>) -> Result<()> {
        let (fields, rows) = (self.schema.fields(), batch.num_rows());
        let hive_types = |schema: &SchemaRef| -> Vec<_> {
            schema.fields().iter().map(|field| lazysimple_schema::from_arrow(field)).collect()
        };
        if hive_types(batch.schema_ref()) != hive_types(&self.schema) {
            return Err(Error::usage(format!(
                "the batch does not have the fields of {}",
                self.root
            )));
        }
        let conform = |(index, array)| self.conform.adapt(index, Some(array), rows, &fields[index]);
        let mut columns =
            batch.columns().iter().enumerate().map(conform).collect::<Result<Vec<_>>>()?;
        let rows = match self.is_union {
            true => columns.remove(0),
            false => std::sync::Arc::new(StructArray::try_new_with_length(
                fields.clone(),
                columns,
                None,
                rows,
            )?),
        };
        match self.protocol {
            Protocol::Binary => {
                self.write_with(&rows, rows_before, TBinaryOutputProtocol::new(out, true))
            }
            Protocol::Compact => {
                self.write_with(&rows, rows_before, TCompactOutputProtocol::new(out))
            }
        }
    }
}

/// Appends the records of one batch.
fn fill<W: Wire>(column: &mut Column, records: &mut u64, mut wire: W, input: &Input) -> Result<()> {
    let (first, mut absent) = (input.offset(), 0);
    for _ in 0..BATCH_ROWS {
        let start = input.offset();
        let read = input.start_record().and_then(|has_more| {
            has_more
                .then(|| column.append(thrift::protocol::TType::Struct, &mut wire, input))
                .transpose()
        });
        let read = read.map_err(|fault| {
            let hint =
                if *records == 0 { "; the records may be in the other protocol" } else { "" };
            Error::layout(fault.at(&format!("record {}, byte {start}", *records + 1)) + hint)
        })?;
        *records += u64::from(read.is_some());
        absent += input.absent();
        if read.is_none() || start - first + absent >= BATCH_BYTES {
            break;
        }
    }
    Ok(())
}
