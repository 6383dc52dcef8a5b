//! Batches become files, and one [`Destination`] commits files to a table's directory.

mod contents;
pub(crate) mod definition;
mod destination;
pub(crate) mod guards;
mod spool;
mod summary;
mod swap;
mod table_writer;

pub(crate) use contents::{Contents, StoredPartition};
pub(crate) use destination::{Destination, Patience};
pub use summary::Summary;
pub(crate) use summary::{Counted, Meter, Progress};
pub(crate) use swap::{StagedFile, Swap};
pub use table_writer::{IfExists, TableWriter};
