//! What other crates can add to a table: older layouts of its files, a format of records, and a way
//! to stop it.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{Field, SchemaRef};
use lazysimple::driver::Run;

use crate::error::Result;

/// Makes a table's columns from those that some of its files hold.
pub trait Adapter: Send + Sync {
    /// Changes when the results would, and only then. It goes into the manifest, so that a
    /// conversion does not keep what another adapter wrote.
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

/// A flag that makes all work on a table fail soon after it is set.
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
