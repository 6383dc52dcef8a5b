//! Arrow batches to Parquet and back.
//!
//! Each thread encodes a row group of its own, a batch at a time, and one [`FileWriter`] puts the
//! groups in order.
//!
//! ```
//! use std::sync::Arc;
//!
//! use arrow_array::{Int32Array, RecordBatch};
//! use lazysimple_parquet::{Codec, Encoder, Forms};
//!
//! let batch = RecordBatch::try_from_iter([("n", Arc::new(Int32Array::from(vec![1, 2])) as _)])?;
//! let encoder = Encoder::new(batch.schema(), Codec::Snappy, Forms::Current)?;
//! let mut group = encoder.start_row_group(2)?;
//! group.write(&batch)?;
//!
//! let mut bytes = Vec::new();
//! let mut file = encoder.start_file(&mut bytes)?;
//! file.append(group.finish()?)?;
//! file.finish()?;
//! assert!(bytes.ends_with(b"PAR1"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod calendar;
mod error;
mod footer;
mod leaves;
mod read;
mod write;

pub use error::{Error, Result};
pub use leaves::map_children;
pub use read::{Batches, ParquetFile};
pub use write::{
    Codec, ColumnBounds, EncodedRowGroup, Encoder, FileSummary, FileWriter, Forms, RowGroup,
};
