//! From the text of Thrift IDL to resolved types.

mod constant;
mod parse;
mod resolve;
mod tokens;

pub(crate) use resolve::resolve;

/// How deep types, constants and includes may nest. Apache Thrift's libraries have the same limit.
pub(crate) const MAX_DEPTH: usize = 64;
