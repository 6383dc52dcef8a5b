//! What a conversion does for the engine that will read it.

use arrow_schema::{DataType, TimeUnit};
use lazysimple::Cure;
use lazysimple_parquet::Forms;
use lazysimple_schema::Engine;

use super::Conversion;
use crate::error::{Error, Result};
use crate::format::Format;

impl Conversion {
    /// The engine that the DDL of Parquet is for.
    pub(super) fn engine(&self) -> Engine {
        let printer = self.table.definition().engine;
        let able_printer = printer.filter(|&it| it != Engine::Spark || !self.has_nanoseconds());
        self.engine.or(able_printer).unwrap_or_default()
    }

    pub(super) fn forms(&self) -> Forms {
        match (self.format, self.engine) {
            (Format::Parquet, Some(Engine::Hive2)) => Forms::Legacy,
            _ => Forms::Current,
        }
    }

    /// What the manifest calls the forms, unless they are the default.
    pub(super) fn forms_name(&self) -> Option<&'static str> {
        (self.forms() == Forms::Legacy).then_some("legacy")
    }

    /// Refuses output that the engine that was named cannot read.
    pub(super) fn check_engine(&self) -> Result<()> {
        match (self.engine, self.format) {
            (Some(Engine::Spark), Format::Parquet) if self.has_nanoseconds() => {
                let error = Error::usage("Spark does not read timestamps in nanoseconds");
                Err(error.with_cure(Cure::TimestampUnit(TimeUnit::Microsecond)))
            }
            (Some(engine @ (Engine::Trino | Engine::DuckDb)), Format::Text) => {
                Err(Error::usage(format!(
                    "only Parquet is written for {engine}, whose DDL cannot describe Hive text"
                )))
            }
            (Some(engine), Format::Arrow | Format::Records) => {
                Err(Error::usage(format!("only Parquet and text are written for {engine}")))
            }
            _ => Ok(()),
        }
    }

    fn has_nanoseconds(&self) -> bool {
        let in_nanoseconds = self.table.file_schema().fields().filter_leaves(|_, leaf| {
            matches!(leaf.data_type(), DataType::Timestamp(TimeUnit::Nanosecond, _))
        });
        !in_nanoseconds.is_empty()
    }
}
