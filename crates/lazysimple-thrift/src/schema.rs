//! A struct of an IDL file as the schema of a table.

use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use arrow_schema::{Fields, Schema, SchemaRef};
use lazysimple_table::{Idl, PartitionFilter, TableBuilder};

use crate::adapt::Evolution;
use crate::error::{Error, Result};
use crate::records::{Protocol, Records};
use crate::types::{Field, Struct, Type};

/// A Thrift struct, whose fields are a table's columns. A union is a table of one column.
#[derive(Debug, Clone, PartialEq)]
pub struct ThriftSchema(pub(crate) Arc<Struct>);

/// Partitions, or with no filters a whole table, and the schema that their text was written with.
pub type WrittenWith = (Vec<PartitionFilter>, ThriftSchema);

/// Gives a table the schema that its options name, for [`TableSpec::builder`].
///
/// [`TableSpec::builder`]: lazysimple_table::TableSpec::builder
pub fn describe(idl: Idl, table: TableBuilder) -> lazysimple_table::Result<TableBuilder> {
    let schema: ThriftSchema = idl.reference.parse()?;
    let history = idl.written_with.iter().map(|text| ThriftSchema::written_with(text));
    Ok(schema.describe(table, idl.protocol.parse()?, history.collect::<Result<_>>()?)?)
}

impl ThriftSchema {
    /// The struct `name` of this IDL. Includes are found from the current directory.
    pub fn parse(idl: &str, name: &str) -> Result<Self> {
        crate::idl::resolve(Path::new("the IDL"), idl.to_owned(), name).map(Self)
    }

    /// `FILE.thrift#Struct`, and for some partitions only `@day<2024-05-01` once or more after it.
    pub fn written_with(text: &str) -> Result<WrittenWith> {
        let name = text.find(".thrift#").unwrap_or(text.len());
        let mut pieces = text[name..].split('@');
        let schema = text[..name + pieces.next().unwrap_or_default().len()].parse()?;
        let filters = pieces.map(str::parse).collect::<Result<_, lazysimple_table::Error>>();
        Ok((filters.map_err(|error| Error::Usage(format!("in {text}: {error}")))?, schema))
    }

    /// The struct's name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The columns. Each field has its id under the metadata key `PARQUET:field_id`.
    pub fn to_arrow(&self) -> SchemaRef {
        Schema::new(self.row().fields.iter().map(Field::to_arrow).collect::<Fields>()).into()
    }

    /// Makes this a table's schema, and `protocol` that of any records read from it or written.
    /// Text is read as the first of `history` that fits its partition says, or else as this does.
    pub fn describe(
        &self,
        mut table: TableBuilder,
        protocol: Protocol,
        history: Vec<WrittenWith>,
    ) -> Result<TableBuilder> {
        for (partitions, written) in history.into_iter().chain([(Vec::new(), self.clone())]) {
            table = table.with_adapter(partitions, Arc::new(Evolution::new(&written, self)?));
        }
        Ok(table.with_schema(self.to_arrow()).with_records(Arc::new(Records::new(self, protocol))))
    }

    /// The struct whose fields are the columns.
    pub(crate) fn row(&self) -> Arc<Struct> {
        if !self.0.is_union {
            return self.0.clone();
        }
        let (name, kind) = (self.0.name.clone(), Type::Struct(self.0.clone()));
        let column = Field { id: 1, name: name.clone(), kind, is_required: true, default: None };
        Arc::new(Struct { name, is_union: false, fields: vec![column] })
    }
}

/// Loads `FILE.thrift#Struct`.
impl FromStr for ThriftSchema {
    type Err = Error;

    fn from_str(reference: &str) -> Result<Self> {
        let (path, name) = reference.rsplit_once('#').unwrap_or((reference, ""));
        let text = lazysimple_table::read_text(Path::new(path))
            .map_err(|error| Error::Usage(format!("{path}: {error}")))?;
        crate::idl::resolve(Path::new(path), text, name).map(Self)
    }
}
