//! From a file, a pipe or a slice to runs of chunks that workers can decode independently.

mod chunk;
mod positional;
mod splitter;
mod terminator;

use std::fs::File;
use std::io::Read;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::sync::Arc;

pub use chunk::{Chunk, FirstRow};
pub(crate) use chunk::{fields, pieces};
pub use positional::{RangeReader, ReadAt};
pub(crate) use splitter::BOM;
pub use splitter::{MAX_RECORD_BYTES, Splitter};
pub(crate) use terminator::Terminator;

use crate::codec::{Codec, Decompressor};
use crate::error::Result;
use crate::options::Options;
use chunk::BufferPool;
use positional::{FileRange, Settled};
use splitter::{CHUNK_BYTES, Owned};

/// One worker's share of the input: chunks that follow each other, read when asked for.
pub struct Run {
    chunks: Box<dyn Iterator<Item = Result<Chunk>> + Send>,
    pub(crate) tag: usize,
}

impl Run {
    /// A run of these chunks, which may come from several files.
    pub fn new(chunks: impl Iterator<Item = Result<Chunk>> + Send + 'static) -> Self {
        Self { chunks: Box::new(chunks), tag: 0 }
    }

    /// A run that gives only an error.
    pub fn failed(error: impl Into<crate::Error>) -> Self {
        Self::new(std::iter::once(Err(error.into())))
    }

    /// Sets a number that [`Batches::tag`](crate::Batches::tag) gives with this run's batches.
    pub fn with_tag(self, tag: usize) -> Self {
        Self { tag, ..self }
    }
}

impl Iterator for Run {
    type Item = Result<Chunk>;

    fn next(&mut self) -> Option<Result<Chunk>> {
        self.chunks.next()
    }
}

enum Source<R> {
    Stream(InOrder<R>),
    Positional(Arc<dyn ReadAt>),
}

/// One file's bytes, and the name that its errors carry.
pub struct Input<R> {
    source: Source<R>,
    name: Option<Arc<str>>,
    owned: Owned,
    codec: Codec,
    threads: Option<usize>,
}

impl<R: Read> Input<R> {
    /// A regular [`File`] is read by all workers at once. Anything else is read in order, by the
    /// thread that asks for runs.
    pub fn new(source: R) -> Self {
        as_file(source)
            .map_or_else(|other| Self::of(Source::Stream(InOrder::Other(other))), Self::file)
    }

    /// As [`Self::new`], where `R` is the type of other inputs.
    pub fn file(file: File) -> Self {
        match FileRange::new(file) {
            Ok(file) => Self::positional(Arc::new(file)),
            Err(pipe) => Self::of(Source::Stream(InOrder::Pipe(pipe))),
        }
    }

    /// An input that all workers read at once.
    pub fn positional(source: Arc<dyn ReadAt>) -> Self {
        Self::of(Source::Positional(source))
    }

    fn of(source: Source<R>) -> Self {
        Self { source, name: None, owned: Owned::ALL, codec: Codec::None, threads: None }
    }

    /// Sets the name that errors carry.
    pub fn with_name(mut self, name: impl Into<Arc<str>>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Decompresses the input, on up to `threads` where the codec allows. Offsets and byte ranges
    /// are then those of the decompressed text.
    pub fn with_codec(mut self, codec: Codec, threads: Option<usize>) -> Self {
        (self.codec, self.threads) = (codec, threads);
        self
    }

    /// Reads a source in order even if workers could share it. Its chunks then know their lines.
    pub fn in_order(mut self) -> Self {
        if let Source::Positional(source) = self.source {
            self.source = Source::Stream(InOrder::Range(RangeReader::new(source, 0)));
        }
        self
    }

    /// Keeps the records that a Hadoop split of this range has: those that start after
    /// `range.start`, up to and at `range.end`, and the first record if the range starts at 0.
    pub fn with_byte_range(mut self, range: Range<u64>) -> Self {
        self.owned = Owned::range(&range);
        self
    }

    /// How many bytes of text will be read, if that is known.
    pub fn size(&self) -> Option<u64> {
        let (Source::Positional(source), Codec::None) = (&self.source, self.codec) else {
            return None;
        };
        Some(source.size().min(self.owned.last).saturating_sub(self.owned.after.unwrap_or(0)))
    }

    /// Cuts the input into runs of about `run_bytes`.
    pub fn runs(self, options: &Options, run_bytes: usize) -> InputRuns<R> {
        let Self { source, name, owned, codec, threads } = self;
        let run_bytes = run_bytes.max(1);
        let splitter = |source, chunk_bytes: usize| {
            let mut splitter = Splitter::new(codec.decompress(source, threads), options);
            (splitter.file.name, splitter.owned, splitter.chunk_bytes) =
                (name.clone(), owned, chunk_bytes.min(run_bytes));
            Cutting::Stream(Box::new(splitter))
        };
        let cutting = match source {
            Source::Stream(source) => splitter(source, CHUNK_BYTES),
            Source::Positional(source) if codec != Codec::None => {
                let size = source.size();
                splitter(
                    InOrder::Range(RangeReader(source, 0..size)),
                    size.saturating_mul(8).clamp(4096, CHUNK_BYTES as u64) as usize,
                )
            }
            Source::Positional(source)
                if options.terminator.bytes().is_none()
                    || source.size() < run_bytes.min(CHUNK_BYTES) as u64 =>
            {
                let size = source.size();
                splitter(
                    InOrder::Range(RangeReader(source, 0..size)),
                    size.saturating_add(1).min(CHUNK_BYTES as u64) as usize,
                )
            }
            Source::Positional(source) => {
                match Settled::new(source, name, options, BufferPool::default()) {
                    Ok(file) => Cutting::Ranges(Arc::new(file), owned),
                    Err(error) => Cutting::Done(Some(error)),
                }
            }
        };
        InputRuns { cutting, run_bytes }
    }
}

impl<R: Read + Send + 'static> Input<R> {
    /// The whole input as one run, read as it is asked for.
    pub fn into_run(self, options: &Options) -> Run {
        let mut runs = self.runs(options, usize::MAX);
        match runs.cutting {
            Cutting::Stream(splitter) => Run::new(splitter),
            _ => runs.next().unwrap_or_else(|| Run::new(std::iter::empty())),
        }
    }
}

/// `Any` cannot do this, since a source may borrow.
fn as_file<R>(source: R) -> Result<File, R> {
    if typeid::of::<R>() != typeid::of::<File>() {
        return Err(source);
    }
    // SAFETY: `File` has no lifetime parameters, so equal ids mean that `R` is `File`. The value
    // is moved, and the original not dropped.
    Ok(unsafe { std::mem::transmute_copy(&*ManuallyDrop::new(source)) })
}

enum InOrder<R> {
    Other(R),
    Pipe(File),
    Range(RangeReader),
}

impl<R: Read> Read for InOrder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        match self {
            Self::Other(source) => source.read(buffer),
            Self::Pipe(source) => source.read(buffer),
            Self::Range(source) => source.read(buffer),
        }
    }
}

enum Cutting<R> {
    Stream(Box<Splitter<Decompressor<InOrder<R>>>>),
    /// With what is left of the byte range.
    Ranges(Arc<Settled>, Owned),
    Done(Option<crate::Error>),
}

/// The runs of one [`Input`], in order.
pub struct InputRuns<R> {
    cutting: Cutting<R>,
    run_bytes: usize,
}

impl<R: Read> Iterator for InputRuns<R> {
    type Item = Run;

    fn next(&mut self) -> Option<Run> {
        match &mut self.cutting {
            Cutting::Stream(splitter) => {
                let (mut chunks, mut bytes) = (Vec::new(), 0);
                while bytes < self.run_bytes
                    && let Some(chunk) = splitter.next()
                {
                    bytes += chunk.as_ref().map_or(0, |chunk| chunk.text().len());
                    chunks.push(chunk);
                }
                (!chunks.is_empty()).then(|| Run::new(chunks.into_iter()))
            }
            Cutting::Ranges(file, left) => {
                let last =
                    left.after.unwrap_or(0).saturating_add(self.run_bytes as u64).min(left.last);
                let run = file.run(Owned { last, ..*left });
                left.after = Some(last);
                if last >= left.last.min(file.data.end) {
                    self.cutting = Cutting::Done(None);
                }
                Some(run)
            }
            Cutting::Done(error) => error.take().map(Run::failed),
        }
    }
}
