//! A file that is open for reading.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Arc;

use lazysimple::driver::{RangeReader, ReadAt};

/// Opens a file when it is called, which may be on another thread.
pub type Opener = Box<dyn FnOnce() -> io::Result<Opened> + Send>;

/// A file that is open for reading.
pub enum Opened {
    /// A local file, or a pipe.
    File(File),
    /// Bytes that can be read once, in order.
    Stream(Box<dyn Read + Send>),
    /// One version of an object.
    Object(Arc<dyn ReadAt>),
}

impl Opened {
    /// Whether the bytes end with `ending`.
    pub fn ends_with(&mut self, ending: &[u8]) -> io::Result<bool> {
        let mut last = vec![0; ending.len()];
        match self {
            Self::File(file) => {
                let position = file.stream_position()?;
                file.seek(SeekFrom::End(-(ending.len() as i64)))?;
                file.read_exact(&mut last)?;
                file.seek(SeekFrom::Start(position))?;
            }
            Self::Stream(_) => return Err(io::ErrorKind::NotSeekable.into()),
            Self::Object(object) => {
                let start = object.size().saturating_sub(ending.len() as u64);
                object.read_exact_at(&mut last, start)?;
            }
        }
        Ok(last == ending)
    }

    /// Reads the bytes in order.
    pub fn into_reader(self) -> Box<dyn Read + Send> {
        match self {
            Self::File(file) => Box::new(file),
            Self::Stream(reader) => reader,
            Self::Object(object) => Box::new(RangeReader::new(object, 0)),
        }
    }
}
