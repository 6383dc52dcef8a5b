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

pub use chunk::Chunk;
pub(crate) use chunk::{FirstRow, fields};
pub use positional::ReadAt;
pub(crate) use splitter::BOM;
pub use splitter::{MAX_RECORD_BYTES, Splitter};
pub(crate) use terminator::Terminator;

use crate::error::Result;
use crate::options::Options;
use chunk::BufferPool;
use positional::{FileRange, RangeReader, Settled};
use splitter::{CHUNK_BYTES, Owned};

/// One worker's share of the input: chunks that follow each other, read when asked for.
pub struct Run {
    pub(crate) chunks: Box<dyn Iterator<Item = Result<Chunk>> + Send>,
    /// For chunks that do not know their lines: how many line ends come before an offset.
    pub(crate) count_lines: Option<Box<dyn Fn(u64) -> Option<u64> + Send>>,
}

impl Run {
    /// A run of these chunks.
    pub fn new(chunks: impl Iterator<Item = Result<Chunk>> + Send + 'static) -> Self {
        Self { chunks: Box::new(chunks), count_lines: None }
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
}

impl<R: Read> Input<R> {
    /// A regular [`File`] is read by all workers at once. Anything else is read in order, by the
    /// thread that asks for runs.
    pub fn new(source: R) -> Self {
        let source = match as_file(source).map(FileRange::new) {
            Ok(Ok(file)) => Source::Positional(Arc::new(file)),
            Ok(Err(pipe)) => Source::Stream(InOrder::Pipe(pipe)),
            Err(other) => Source::Stream(InOrder::Other(other)),
        };
        Self { source, name: None, owned: Owned::ALL }
    }

    /// An input that all workers read at once.
    pub fn positional(source: Arc<dyn ReadAt>) -> Self {
        Self { source: Source::Positional(source), name: None, owned: Owned::ALL }
    }

    /// Sets the name that errors carry.
    pub fn with_name(mut self, name: impl Into<Arc<str>>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Keeps the records that a Hadoop split of this range has: those that start after
    /// `range.start`, up to and at `range.end`, and the first record if the range starts at 0.
    pub fn with_byte_range(mut self, range: Range<u64>) -> Self {
        self.owned = Owned::range(&range);
        self
    }

    /// How many bytes will be read, if that is known.
    pub fn size(&self) -> Option<u64> {
        let Source::Positional(source) = &self.source else { return None };
        Some(source.size().min(self.owned.last).saturating_sub(self.owned.after.unwrap_or(0)))
    }

    /// Cuts the input into runs of about `run_bytes`.
    pub fn runs(self, options: &Options, run_bytes: usize) -> InputRuns<R> {
        let Self { source, name, owned } = self;
        let run_bytes = run_bytes.max(1);
        let splitter = |source, chunk_bytes: usize| {
            let mut splitter = Splitter::new(source, options);
            (splitter.file.name, splitter.owned, splitter.chunk_bytes) =
                (name.clone(), owned, chunk_bytes.min(run_bytes));
            Cutting::Stream(Box::new(splitter))
        };
        let cutting = match source {
            Source::Stream(source) => splitter(source, CHUNK_BYTES),
            Source::Positional(source)
                if options.terminator.bytes().is_none()
                    || source.size() < run_bytes.min(CHUNK_BYTES) as u64 =>
            {
                let (size, request) = (source.size(), source.request_size());
                splitter(
                    InOrder::Range(RangeReader(source, 0..size)),
                    size.saturating_add(1).min(request as u64) as usize,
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
    Stream(Box<Splitter<InOrder<R>>>),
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
            Cutting::Done(error) => error.take().map(|error| Run::new(std::iter::once(Err(error)))),
        }
    }
}
