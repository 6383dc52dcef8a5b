//! What the Arrow writer and the row API share: a buffer, and the rules for which text reads back.

mod buffer;
mod byte_set;
mod edges;
mod place;

pub(crate) use buffer::Buffer;
pub(crate) use byte_set::Suspects;
pub(crate) use edges::{file_end, file_start, line_end, row_flaw};
pub(crate) use place::{Place, Rules};
