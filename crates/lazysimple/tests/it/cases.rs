//! The recorded answers of Hive 4.1. `testdata/README.md` describes the fields.

use std::sync::Arc;

use arrow_schema::{SchemaRef, TimeUnit};
use base64::prelude::*;
use lazysimple::{LazySimpleReader, Mode, Options};
use serde_json::Value;

use crate::reading::Outcome;

pub struct Case(pub Value);

/// The lines of a file in `testdata/conformance`, or in `$LAZYSIMPLE_CONFORMANCE`.
pub fn load(name: &str) -> Vec<Case> {
    let ours = concat!(env!("CARGO_MANIFEST_DIR"), "/../../testdata/conformance");
    let folder = std::env::var("LAZYSIMPLE_CONFORMANCE").unwrap_or(ours.to_owned());
    let text = std::fs::read_to_string(format!("{folder}/{name}")).unwrap();
    text.lines().map(|line| Case(serde_json::from_str(line).unwrap())).collect()
}

pub fn all() -> impl Iterator<Item = Case> {
    load("hive-4.1.jsonl").into_iter()
}

impl Case {
    pub fn has(&self, key: &str) -> bool {
        !self.0[key].is_null()
    }

    pub fn text(&self, key: &str) -> &str {
        self.0[key].as_str().unwrap_or_default()
    }

    pub fn bytes(&self, key: &str) -> Vec<u8> {
        BASE64_STANDARD.decode(self.text(key)).unwrap()
    }

    pub fn schema(&self) -> Result<SchemaRef, lazysimple::SchemaError> {
        let unit = if self.text("timestamp_unit") == "ns" {
            TimeUnit::Nanosecond
        } else {
            TimeUnit::Microsecond
        };
        Ok(Arc::new(lazysimple_schema::to_arrow(
            &lazysimple_schema::parse_columns(self.text("columns"))?,
            unit,
        )))
    }

    pub fn options(&self) -> lazysimple::Result<Options> {
        Options::from_properties(
            self.0["props"]
                .as_object()
                .unwrap()
                .iter()
                .map(|(key, value)| (key, value.as_str().unwrap()))
                .map(|(key, value)| (&**key, value))
                .chain(self.0["serde"].as_str().map(|class| (lazysimple_schema::SERDE_KEY, class))),
        )
    }

    pub fn read_with(&self, adjust: impl FnOnce(Options) -> Options) -> Outcome {
        match self.options() {
            Ok(options) => Outcome::of(
                LazySimpleReader::new(&self.bytes("input_b64")[..], self.schema().unwrap())
                    .with_options(adjust(options))
                    .with_codec(lazysimple::Codec::from_file_name(self.text("extension"))),
            ),
            Err(error) => Outcome { error: Some(error), ..Outcome::default() },
        }
    }

    pub fn read_as_hive(&self) -> Outcome {
        self.read_with(|options| options.with_mode(Mode::Hive))
    }

    /// Rows in Hive's canonical JSON, in the form of [`Outcome::rows`].
    pub fn normalise(&self, rows: &Value) -> Vec<Value> {
        let schema = self.schema().unwrap();
        rows.as_array()
            .unwrap()
            .iter()
            .map(|row| crate::canonical::expected_row(schema.fields(), row))
            .collect()
    }
}
