//! Reads a table: its splits, their batches, and the check of what Hive would lose.

mod check;
pub(crate) mod hints;
mod projection;
mod read;
mod split;

pub use check::{Hint, Report};
pub use hints::HintKind;
pub(crate) use projection::Projection;
pub use read::TableBatches;
pub use split::Split;
