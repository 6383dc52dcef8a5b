//! A table's builder from the arguments that every Python function takes.

use std::path::PathBuf;

use lazysimple_schema::TableDefinition;
use lazysimple_table::{Settings, TableBuilder};
use lazysimple_thrift::ThriftSchema;
use pyo3::prelude::*;
use pyo3_arrow::PySchema;

use crate::errors::{exception, usage};
use crate::files::Place;

/// The attributes of a `lazysimple._source.Source`.
#[derive(FromPyObject)]
pub struct Source {
    place: Option<Place>,
    schema_text: Option<String>,
    schema_file: Option<PathBuf>,
    arrow_schema: Option<PySchema>,
    table: Option<String>,
    partition_by: Option<Vec<String>>,
    written_with: Vec<String>,
    protocol: String,
    properties: Vec<(String, String)>,
    settings: Vec<(String, String)>,
    for_polars: bool,
}

impl Source {
    pub fn into_builder(self) -> PyResult<TableBuilder> {
        let mut settings = Settings::default();
        (self.properties.iter().try_for_each(|(key, value)| settings.set_property(key, value)))
            .and_then(|()| {
                self.settings.iter().try_for_each(|(name, value)| settings.set(name, value))
            })
            .map_err(exception)?;
        let reference = self.schema_file.as_ref().and_then(|path| path.to_str());
        let reference = reference.filter(|path| ThriftSchema::is_reference(path));
        let thrift = reference.map(str::parse::<ThriftSchema>).transpose().map_err(usage)?;
        let definition =
            if thrift.is_none() { self.definition()? } else { TableDefinition::default() };
        let place = self.place.or_else(|| definition.location.clone().map(Place::Named));
        let source =
            place.ok_or_else(|| usage("give a source, or a schema that has a LOCATION"))?;
        let mut builder = settings.builder(source.into_source()?, definition).map_err(exception)?;
        if let Some(schema) = self.arrow_schema {
            builder = builder.with_schema(schema.into_inner());
        }
        let protocol = self.protocol.parse().map_err(usage)?;
        builder =
            ThriftSchema::describe_if_any(thrift.as_ref(), builder, protocol, &self.written_with)
                .map_err(usage)?;
        if let Some(keys) = &self.partition_by {
            builder = builder.with_partition_columns(keys).map_err(exception)?;
        }
        Ok(if self.for_polars { builder.with_polars_types() } else { builder })
    }

    fn definition(&self) -> PyResult<TableDefinition> {
        let (origin, text) = match (&self.schema_file, &self.schema_text) {
            (Some(path), _) => {
                let location = path.display().to_string();
                let failed = |source| {
                    exception(lazysimple_table::Error::Io { location: location.clone(), source })
                };
                (location.clone(), lazysimple_table::read_text(path).map_err(failed)?)
            }
            (None, Some(text)) => ("the schema".to_owned(), text.clone()),
            (None, None) => return Ok(TableDefinition::default()),
        };
        TableDefinition::parse_or_columns(&text, self.table.as_deref())
            .map_err(|error| usage(format_args!("in {origin}: {error}")))
    }
}
