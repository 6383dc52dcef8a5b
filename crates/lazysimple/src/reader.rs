//! The reader that most users need.

use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use arrow_schema::SchemaRef;

use crate::batches::Batches;
use crate::codec::Codec;
use crate::decode::{DEFAULT_BATCH_SIZE, Decoder};
use crate::input::{Input, InputRuns};
use crate::options::Options;

/// How much text a worker takes at a time, unless told otherwise.
pub const DEFAULT_RUN_BYTES: usize = 2 << 20;

/// Reads Hive text into `RecordBatch`es, in parallel and in file order.
///
/// ```
/// use lazysimple::{LazySimpleReader, LossKind, Mode, Options};
///
/// let text = b"1,a\x02b\nx,c\n";
/// let schema = lazysimple::schema("id bigint, tags array<string>")?;
/// let options = Options::new().with_field_delimiter(b',').with_mode(Mode::Hive);
///
/// let mut batches = LazySimpleReader::new(&text[..], schema).with_options(options).batches();
/// let batch = batches.next().unwrap()?;
/// assert_eq!((batch.num_rows(), batch.column(0).null_count()), (2, 1));
/// assert_eq!(batches.losses().count(LossKind::Invalid), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct LazySimpleReader<R> {
    input: Input<R>,
    schema: SchemaRef,
    options: Options,
    codec: Codec,
    projection: Option<Vec<usize>>,
    batch_size: usize,
    run_bytes: usize,
    threads: Option<usize>,
    limit: Option<usize>,
}

impl<R: Read> LazySimpleReader<R> {
    /// A reader of `source`, whose rows have the fields of `schema` in order.
    ///
    /// Pass a [`File`](std::fs::File) itself, with no `BufReader` around it: each worker then
    /// reads its own part.
    pub fn new(source: R, schema: SchemaRef) -> Self {
        Self {
            input: Input::new(source),
            schema,
            options: Options::new(),
            codec: Codec::None,
            projection: None,
            batch_size: DEFAULT_BATCH_SIZE,
            run_bytes: DEFAULT_RUN_BYTES,
            threads: None,
            limit: None,
        }
    }

    /// Sets the table's format and the policy on losses.
    pub fn with_options(mut self, options: Options) -> Self {
        self.options = options;
        self
    }

    /// Decompresses the source. Offsets and byte ranges are then those of the decompressed text.
    pub fn with_codec(mut self, codec: Codec) -> Self {
        self.codec = codec;
        self
    }

    /// Sets the file name that errors carry.
    pub fn with_file_name(mut self, name: impl Into<Arc<str>>) -> Self {
        self.input = self.input.with_name(name);
        self
    }

    /// Gives only these columns, in this order. The others are never parsed, but the shape of
    /// every row is still checked.
    pub fn with_projection(mut self, columns: impl Into<Vec<usize>>) -> Self {
        self.projection = Some(columns.into());
        self
    }

    /// Sets the most rows that a batch has: 65,536 by default. A batch also ends with its chunk.
    pub fn with_batch_size(mut self, rows: usize) -> Self {
        self.batch_size = rows;
        self
    }

    /// Sets how much text a worker takes at a time: 2 MiB by default.
    pub fn with_chunk_size(mut self, bytes: usize) -> Self {
        self.run_bytes = bytes;
        self
    }

    /// Sets how many threads work, the caller's included. The default is the size of the current
    /// rayon pool, which lends the others.
    pub fn with_threads(mut self, threads: usize) -> Self {
        self.threads = Some(threads);
        self
    }

    /// Reads the records that start after `range.start`, up to and at `range.end`, and the first
    /// record if the range starts at 0. Ranges that touch therefore share no record and miss none.
    /// Header, footer and row width are still those of the whole file.
    pub fn with_byte_range(mut self, range: Range<u64>) -> Self {
        self.input = self.input.with_byte_range(range);
        self
    }

    /// Stops after this many rows. Whatever is wrong with later rows goes unreported.
    pub fn with_limit(mut self, rows: usize) -> Self {
        self.limit = Some(rows);
        self
    }

    /// Starts reading. An unusable schema or option is the first and only item.
    pub fn batches(self) -> Batches<InputRuns<R>> {
        let runs =
            self.input.with_codec(self.codec, self.threads).runs(&self.options, self.run_bytes);
        match Decoder::new(self.schema.clone(), self.options, self.projection.as_deref()) {
            Ok(decoder) => {
                let decoder =
                    decoder.with_batch_size(self.batch_size.min(self.limit.unwrap_or(usize::MAX)));
                Batches::new(runs, decoder, self.threads, self.limit)
            }
            Err(error) => Batches::failed(runs, self.schema, error),
        }
    }
}
