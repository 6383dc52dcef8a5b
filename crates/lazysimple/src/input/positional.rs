//! Sources that can be read at any offset, so that each worker reads its own part.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::ops::Range;
use std::sync::Arc;

use super::Run;
use super::chunk::{BufferPool, FileHead};
use super::splitter::{MAX_RECORD_BYTES, Owned, Splitter};
use crate::error::{Error, Result};
use crate::options::Options;

/// Bytes that several threads can read at once, such as a file or an object in a store.
pub trait ReadAt: Send + Sync {
    /// The number of bytes.
    fn size(&self) -> u64;

    /// Fills `buffer` from `offset`. The range is within [`Self::size`].
    fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()>;
}

/// A regular file, from the position that it had to the end that it had.
pub(super) struct FileRange {
    file: File,
    range: Range<u64>,
}

impl FileRange {
    /// Gives the file back if it is a pipe, a device or the like.
    pub fn new(mut file: File) -> Result<Self, File> {
        // Files under /proc claim to be empty.
        let size = file
            .metadata()
            .ok()
            .filter(|about| cfg!(any(unix, windows)) && about.is_file() && about.len() > 0)
            .map(|about| about.len());
        match size.and_then(|size| Some(file.stream_position().ok()?.min(size)..size)) {
            Some(range) => Ok(Self { file, range }),
            None => Err(file),
        }
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        #[cfg(unix)]
        return std::os::unix::fs::FileExt::read_at(&self.file, buffer, offset);
        #[cfg(windows)]
        return std::os::windows::fs::FileExt::seek_read(&self.file, buffer, offset);
        #[cfg(not(any(unix, windows)))]
        return Err(io::ErrorKind::Unsupported.into());
    }
}

impl ReadAt for FileRange {
    fn size(&self) -> u64 {
        self.range.end - self.range.start
    }

    fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        let mut filled = 0;
        while filled < buffer.len() {
            match self.read_at(&mut buffer[filled..], self.range.start + offset + filled as u64) {
                Ok(0) => {
                    return Err(io::Error::new(
                        io::ErrorKind::UnexpectedEof,
                        "the file became shorter while it was being read",
                    ));
                }
                Ok(count) => filled += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

/// Reads a range of a source in order.
pub struct RangeReader(pub(super) Arc<dyn ReadAt>, pub(super) Range<u64>);

impl RangeReader {
    /// Reads from `offset` to the end.
    pub fn new(source: Arc<dyn ReadAt>, offset: u64) -> Self {
        let size = source.size();
        Self(source, offset..size)
    }
}

impl Read for RangeReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Self(source, range) = self;
        let count = range.end.saturating_sub(range.start).min(buffer.len() as u64) as usize;
        if count > 0 {
            source.read_exact_at(&mut buffer[..count], range.start)?;
            range.start += count as u64;
        }
        Ok(count)
    }
}

/// A file whose header, footer and first row are known, so that any range of it can be read.
pub(super) struct Settled {
    source: Arc<dyn ReadAt>,
    options: Options,
    file: FileHead,
    pool: BufferPool,
    /// From the first record after the header to the first of the footer.
    pub data: Range<u64>,
}

impl Settled {
    pub fn new(
        source: Arc<dyn ReadAt>,
        name: Option<Arc<str>>,
        options: &Options,
        pool: BufferPool,
    ) -> Result<Self> {
        let in_file = |error: io::Error| Error::from(error).in_file(name.as_ref());
        let end = footer_start(&*source, options).map_err(in_file)?;
        let mut head = Splitter::new(
            RangeReader(source.clone(), 0..end),
            &Options { footer_lines: 0, ..options.clone() },
        );
        (head.file.name, head.chunk_bytes) = (name, 16 << 10);
        let mut start = None;
        while head.file.first_row.is_none()
            && let Some(chunk) = head.next().transpose()?
        {
            start.get_or_insert(chunk.offset());
        }
        Ok(Self {
            source,
            options: options.clone(),
            file: head.file,
            pool,
            data: start.unwrap_or(end)..end,
        })
    }

    pub fn run(self: &Arc<Self>, mut owned: Owned) -> Run {
        let mut start = self.data.start;
        // After a BOM, the first record still belongs to the range that starts at 0.
        let first_record = if self.options.header_lines == 0 { 0 } else { start };
        match owned.after {
            Some(after) if after >= first_record => {
                start = start.max(after);
                owned.after = Some(start);
            }
            _ => owned.after = None,
        }
        if owned.last >= first_record {
            owned.last = owned.last.max(self.data.start);
        }
        let reader = RangeReader(self.source.clone(), start..self.data.end);
        let mut splitter =
            Splitter::new(reader, &self.options).starting_at(start, self.file.clone());
        // A chunk of a wide table must still have enough rows to fill the decoder's groups.
        let fields = self.file.first_row.as_ref().map_or(0, |first| first.fields);
        splitter.chunk_bytes =
            (fields << 12).clamp(splitter.chunk_bytes, crate::reader::DEFAULT_RUN_BYTES);
        (splitter.owned, splitter.pool) = (owned, self.pool.clone());
        let settled = self.clone();
        splitter.file.count_lines = Some(Arc::new(move |offset| settled.lines_before(offset).ok()));
        Run::new(splitter)
    }

    /// Only a failure needs this, so reading need not count.
    fn lines_before(&self, offset: u64) -> Result<u64> {
        let options = Options { header_lines: 0, footer_lines: 0, ..self.options.clone() };
        let splitter = Splitter::new(RangeReader(self.source.clone(), 0..offset), &options)
            .starting_at(0, self.file.clone());
        splitter.map(|chunk| Ok(self.file.terminator.count(chunk?.text()))).sum()
    }
}

fn footer_start(source: &dyn ReadAt, options: &Options) -> io::Result<u64> {
    let (size, mut length) = (source.size(), 16 << 10);
    if options.footer_lines == 0 {
        return Ok(size);
    }
    while length <= MAX_RECORD_BYTES as u64 {
        let start = size.saturating_sub(length);
        let mut tail = vec![0; (size - start) as usize];
        source.read_exact_at(&mut tail, start)?;
        match options.terminator.without_last(&tail, options.footer_lines) {
            0 if start > 0 => length *= 4,
            kept => return Ok(start + kept as u64),
        }
    }
    Err(io::Error::other(format!("the footer is longer than {} MiB", MAX_RECORD_BYTES >> 20)))
}
