//! What other crates can add to a table: older layouts of its files, a format of records, and a way
//! to stop it.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{Field, SchemaRef};
use lazysimple::driver::Run;

use crate::error::Result;
use crate::partition::PartitionFilter;

/// Makes a table's columns from those that some of its files hold.
pub trait Adapter: Send + Sync {
    /// Changes when the results would, so that a conversion is not resumed with another adapter.
    fn identity(&self) -> String;

    /// The columns of the files.
    fn stored(&self) -> SchemaRef;

    /// Which of them the table's `column` is made from, if any.
    fn source(&self, column: usize) -> Option<usize>;

    /// `rows` values of the table's `column`, whose field is `to`.
    fn adapt(
        &self,
        column: usize,
        source: Option<&ArrayRef>,
        rows: usize,
        to: &Field,
    ) -> Result<ArrayRef>;
}

/// Files of records that follow each other, with the table's columns: [`Format::Records`].
///
/// [`Format::Records`]: crate::Format::Records
pub trait RecordFormat: Send + Sync {
    /// As [`Adapter::identity`].
    fn identity(&self) -> String;

    /// The records of one file.
    fn read(
        &self,
        source: Box<dyn Read + Send>,
    ) -> Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

    /// Appends the records of a batch that follows `rows_before` rows.
    fn write(&self, batch: &RecordBatch, rows_before: u64, out: &mut Vec<u8>) -> Result<()>;
}

#[derive(Clone, Default)]
pub(crate) struct Plugins {
    /// Each with the partitions that it is for. The first that fits counts.
    pub adapters: Vec<(Vec<PartitionFilter>, Arc<dyn Adapter>)>,
    pub records: Option<Arc<dyn RecordFormat>>,
    pub interrupt: Interrupt,
}

impl Plugins {
    pub fn records(&self) -> Result<&dyn RecordFormat> {
        self.records.as_deref().ok_or_else(|| {
            crate::Error::Usage(
                "Thrift records need their IDL, as in `--schema FILE.thrift#Struct`".to_owned(),
            )
        })
    }

    pub fn identity(&self) -> Vec<String> {
        let adapters = self.adapters.iter().map(|(filters, adapter)| {
            let filters: Vec<_> = filters.iter().map(ToString::to_string).collect();
            format!("{} {filters:?}", adapter.identity())
        });
        adapters.chain(self.records.as_ref().map(|records| records.identity())).collect()
    }
}

#[derive(Clone, Default)]
pub(crate) struct Interrupt(pub Option<Arc<AtomicBool>>);

impl Interrupt {
    pub fn check(&self) -> lazysimple::Result<()> {
        match self.0.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed)) {
            true => Err(io::Error::other("the job was interrupted").into()),
            false => Ok(()),
        }
    }

    /// The run, which fails at the first chunk after an interruption.
    pub fn guard(&self, run: Run) -> Run {
        let own = self.clone();
        Run::new(run.map(move |chunk| own.check().and(chunk)))
    }
}
