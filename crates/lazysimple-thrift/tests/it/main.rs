//! Tests of the public interface.

mod evolution;
mod idl;
mod model;
mod records;
