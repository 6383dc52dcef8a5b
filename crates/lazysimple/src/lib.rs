//! Hive's text format (`LazySimpleSerDe`, `STORED AS TEXTFILE`) to Apache Arrow and back.
//!
//! ```
//! use lazysimple::LazySimpleReader;
//!
//! let schema = lazysimple::schema("id bigint, attrs map<string,int>")?;
//! let file = &b"1\x01a\x031\x02b\x032\n2\x01\\N\n"[..];
//! for batch in LazySimpleReader::new(file, schema).batches() {
//!     assert_eq!(batch?.num_rows(), 2);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`LazySimpleWriter`] writes batches as text. [`to_vec`], [`from_slice`], [`Encoder`] and
//! [`Decoder`] do the same for Rust values, through serde.
//!
//! Where Hive would silently lose data, the default is an [`Error`] that names the place, the
//! cause and the option that gets past it. See [`Mode`] and [`LossKind`].

mod batches;
mod codec;
mod cure;
mod decode;
mod diagnose;
mod dictionary;
mod encode;
mod error;
mod flaw;
mod infer;
mod input;
mod keys;
mod loss;
mod options;
mod output;
mod pipeline;
mod plan;
mod properties;
mod reader;
mod recode;
mod row;
mod run_reader;
mod value;
mod value_text;
mod writer;

pub use batches::Batches;
pub use codec::Codec;
pub use cure::{Cure, Cures, FrontEnd};
pub use error::{Error, ErrorKind, Printable, Result};
pub use lazysimple_schema::SchemaError;
pub use loss::{LossCount, LossKind, Losses, Mode};
pub use options::{Dialect, Nesting, Options};
pub use reader::LazySimpleReader;
pub use row::{
    Cancellation, Decoder, Encoder, Rows, StageError, decode_all, encode_all, from_slice, from_str,
    to_string, to_vec,
};
pub use writer::LazySimpleWriter;

/// The parts of [`LazySimpleReader`], for engines that bring their own scheduling or I/O.
///
/// An [`Input`](driver::Input) is cut into [`Run`](driver::Run)s of [`Chunk`](driver::Chunk)s. A
/// [`Decoder`](driver::Decoder) turns chunks into batches, and a [`Pipeline`](driver::Pipeline)
/// does such jobs in parallel and in order.
pub mod driver {
    pub use crate::codec::Decompressor;
    pub use crate::decode::Decoder;
    pub use crate::encode::Encoder;
    pub use crate::infer::{Inference, infer};
    pub use crate::input::{
        Chunk, FirstRow, Input, InputRuns, MAX_RECORD_BYTES, RangeReader, ReadAt, Run, Splitter,
    };
    pub use crate::pipeline::Pipeline;
    pub use crate::plan::check_size;
    pub use crate::properties::{null_key, property_meant_by};
    pub use crate::reader::DEFAULT_RUN_BYTES;
    pub use crate::run_reader::RunReader;
}

/// The Arrow schema of a Hive column list, with timestamps in microseconds.
///
/// The `lazysimple-schema` crate has the other choices.
pub fn schema(columns: &str) -> Result<arrow_schema::SchemaRef, SchemaError> {
    let columns = lazysimple_schema::parse_columns(columns)?;
    Ok(lazysimple_schema::to_arrow(&columns, arrow_schema::TimeUnit::Microsecond).into())
}
