//! Writes `RecordBatch`es as Hive text.

use std::io::Write;

use arrow_array::{Array, RecordBatch, RecordBatchWriter};
use arrow_schema::{ArrowError, SchemaRef};

use crate::codec::{Bzip2Stream, Codec};
use crate::encode::Encoder;
use crate::error::{Error, Result};
use crate::loss::Losses;
use crate::options::Options;
use crate::pipeline::Pipeline;

/// About how much of Arrow's memory a worker encodes at a time.
const JOB_BYTES: usize = 512 << 10;
/// A smaller batch is not worth another thread, and is written before `write` returns.
const INLINE_BYTES: usize = 32 << 10;

/// Rows to encode, with the encoder and buffer that pass from job to job.
struct Job {
    rows: RecordBatch,
    rows_before: u64,
    encoder: Encoder,
    text: Vec<u8>,
}

struct Started {
    pattern: Encoder,
    pipeline: Pipeline<Job, (Job, Result<Losses>)>,
    idle: Vec<(Encoder, Vec<u8>)>,
}

/// Writes `RecordBatch`es as Hive text, in parallel and in order.
///
/// In `strict` mode, a value that would not read back the same is an error that names its row and
/// column. Large batches are encoded in the background, so the error may come from a later call.
/// Nothing from that row on is written, and every call after it fails too.
///
/// ```
/// use lazysimple::{LazySimpleReader, LazySimpleWriter, Options};
///
/// let schema = lazysimple::schema("id int, names array<string>")?;
/// let batch = LazySimpleReader::new(&b"1\x01a,b\x02c"[..], schema.clone()).batches().next().unwrap()?;
///
/// let mut text = Vec::new();
/// let options = Options::new().with_field_delimiter(b',').with_escape(b'\\');
/// let mut writer = LazySimpleWriter::new(&mut text, schema).with_options(options);
/// writer.write(&batch)?;
/// writer.close()?;
/// assert_eq!(text, b"1,a\\,b\x02c\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "rows are written only as far as `flush` or `close`"]
pub struct LazySimpleWriter<W> {
    sink: W,
    schema: SchemaRef,
    options: Options,
    codec: Codec,
    bzip2: Option<Bzip2Stream>,
    threads: Option<usize>,
    started: Option<Started>,
    failure: Option<Error>,
    rows: u64,
    losses: Losses,
}

impl<W: Write> LazySimpleWriter<W> {
    /// A writer of batches with this schema. It writes large pieces, so `sink` needs no buffer.
    pub fn new(sink: W, schema: SchemaRef) -> Self {
        Self {
            sink,
            schema,
            options: Options::new(),
            codec: Codec::None,
            bzip2: None,
            threads: None,
            started: None,
            failure: None,
            rows: 0,
            losses: Losses::default(),
        }
    }

    /// Sets the table's format and the policy on losses, before anything is written.
    pub fn with_options(mut self, options: Options) -> Self {
        self.options = options;
        self
    }

    /// Compresses the text, in parallel.
    pub fn with_codec(mut self, codec: Codec) -> Self {
        self.codec = codec;
        self.bzip2 = (codec == Codec::Bzip2).then(Bzip2Stream::default);
        self
    }

    /// Sets how many threads work, the caller's included. The default is the size of the current
    /// rayon pool, which lends the others.
    pub fn with_threads(mut self, threads: usize) -> Self {
        self.threads = Some(threads);
        self
    }

    /// Writes a batch's rows.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.guarded(|writer| {
            let size = |column: &dyn Array| column.to_data().get_slice_memory_size().unwrap_or(0);
            let bytes: usize = batch.columns().iter().map(|column| size(column)).sum();
            let job_rows = batch
                .num_rows()
                .div_ceil(bytes / JOB_BYTES.max(batch.num_columns() << 13) + 1)
                .max(1);
            for first in (0..batch.num_rows()).step_by(job_rows) {
                writer.submit(batch.slice(first, job_rows.min(batch.num_rows() - first)))?;
            }
            if bytes < INLINE_BYTES { writer.drain() } else { Ok(()) }
        })
    }

    /// Waits until every row given so far is written, flushes the sink, and frees its buffers.
    pub fn flush(&mut self) -> Result<()> {
        self.guarded(|writer| {
            writer.drain()?;
            writer.start()?.idle.clear();
            Ok(writer.sink.flush()?)
        })
    }

    /// Ends the file, and gives the losses that the options allowed.
    pub fn close(self) -> Result<Losses> {
        self.into_parts().map(|(_, losses)| losses)
    }

    /// As [`Self::close`], and gives the sink back too.
    pub fn into_parts(mut self) -> Result<(W, Losses)> {
        self.guarded(Self::drain)?;
        let (rows, mut end) = (self.rows, Vec::new());
        self.start()?.pattern.finish(rows, &mut end);
        if rows == 0 || !end.is_empty() {
            compress(self.codec, &mut end)?;
        }
        self.emit(&end)?;
        if let Some(stream) = self.bzip2 {
            self.sink.write_all(&stream.finish())?;
        }
        self.sink.flush()?;
        Ok((self.sink, self.losses))
    }

    /// Remembers the first failure, since later rows would follow a gap.
    fn guarded(&mut self, step: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        if self.failure.is_none() {
            self.failure = self.start().map(drop).and_then(|()| step(self)).err();
        }
        self.failure.clone().map_or(Ok(()), Err)
    }

    fn start(&mut self) -> Result<&mut Started> {
        let codec = self.codec;
        let started = match self.started.take() {
            Some(started) => started,
            None => Started {
                pattern: Encoder::new(self.schema.clone(), self.options.clone())?,
                pipeline: Pipeline::new(self.threads, move |mut job: Job| {
                    let mut losses = Losses::default();
                    job.text.clear();
                    let encoded =
                        job.encoder.encode(&job.rows, job.rows_before, &mut job.text, &mut losses);
                    let compressed = encoded.and_then(|()| compress(codec, &mut job.text));
                    (job, compressed.map(|()| losses))
                }),
                idle: Vec::new(),
            },
        };
        Ok(self.started.insert(started))
    }

    fn submit(&mut self, rows: RecordBatch) -> Result<()> {
        if self.start()?.pipeline.is_full() {
            self.write_next()?;
        }
        let rows_before = self.rows;
        self.rows += rows.num_rows() as u64;
        let started = self.start()?;
        let (encoder, text) =
            started.idle.pop().unwrap_or_else(|| (started.pattern.fork(), Vec::new()));
        started.pipeline.push(Job { rows, rows_before, encoder, text });
        Ok(())
    }

    fn emit(&mut self, compressed: &[u8]) -> std::io::Result<()> {
        match &mut self.bzip2 {
            Some(stream) => self.sink.write_all(&stream.add(compressed)),
            None => self.sink.write_all(compressed),
        }
    }

    fn drain(&mut self) -> Result<()> {
        while self.write_next()? {}
        Ok(())
    }

    /// Writes the oldest job's text, and says whether there was one.
    fn write_next(&mut self) -> Result<bool> {
        let Some((job, losses)) = self.start()?.pipeline.pop() else { return Ok(false) };
        self.losses.merge(losses?);
        self.emit(&job.text)?;
        self.start()?.idle.push((job.encoder, job.text));
        Ok(true)
    }
}

fn compress(codec: Codec, text: &mut Vec<u8>) -> Result<()> {
    if codec != Codec::None {
        codec.compress(&std::mem::take(text), text)?;
    }
    Ok(())
}

impl<W: Write> RecordBatchWriter for LazySimpleWriter<W> {
    fn write(&mut self, batch: &RecordBatch) -> Result<(), ArrowError> {
        Ok(Self::write(self, batch)?)
    }

    fn close(self) -> Result<(), ArrowError> {
        Ok(Self::close(self).map(drop)?)
    }
}
