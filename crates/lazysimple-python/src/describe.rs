//! A table's builder from the arguments that every Python function takes.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use lazysimple_table::{SchemaSource, TableBuilder, TableSpec};
use pyo3::prelude::*;
use pyo3_arrow::PySchema;

use crate::errors::exception;
use crate::files::Place;

/// The attributes of a `lazysimple._source.Source`.
#[derive(FromPyObject)]
pub struct Source {
    place: Option<Place>,
    schema_text: Option<String>,
    schema_file: Option<String>,
    arrow_schema: Option<PySchema>,
    partition_by: Option<Vec<String>>,
    properties: Vec<(String, String)>,
    options: Vec<(String, String)>,
    for_polars: bool,
}

impl Source {
    /// Setting `stop` ends all work on the table.
    pub fn into_builder(self, stop: &Arc<AtomicBool>) -> PyResult<TableBuilder> {
        let mut spec = TableSpec::new(lazysimple::FrontEnd::Python);
        if let Some(text) = self.schema_text {
            spec.set_schema(SchemaSource::Text(text));
        } else if let Some(path) = self.schema_file {
            spec.set_schema(SchemaSource::File(path));
        } else if let Some(schema) = self.arrow_schema {
            spec.set_schema(SchemaSource::Arrow(schema.into_inner()));
        }
        if let Some(keys) = self.partition_by {
            spec.set_partition_keys(keys);
        }
        for (key, value) in &self.properties {
            spec.set_property(key, value).map_err(exception)?;
        }
        for (name, value) in &self.options {
            spec.set(name, value).map_err(exception)?;
        }
        let source = self.place.map(|place| place.into_source(stop)).transpose()?;
        let builder = spec.builder(source, lazysimple_thrift::describe).map_err(exception)?;
        let builder = builder.with_interrupt(stop.clone());
        Ok(if self.for_polars { builder.with_polars_types() } else { builder })
    }
}
