//! Files that have no path: those that are open already, and a program's own readers and writers.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Mutex, PoisonError};

use crate::entry::Entry;
use crate::opened::Opened;

pub(crate) enum Handle {
    File {
        file: File,
        /// The position that a regular file had. `None` for a pipe.
        start: Option<u64>,
    },
    Reader(Mutex<Option<Box<dyn Read + Send>>>),
    Writer(Mutex<Option<Box<dyn Write + Send>>>),
}

impl Handle {
    pub fn of_file(mut file: File) -> Self {
        let is_regular = file.metadata().is_ok_and(|about| about.is_file());
        let start = if is_regular { file.stream_position().ok() } else { None };
        Self::File { file, start }
    }

    pub fn stat(&self) -> io::Result<Entry> {
        match self {
            Self::File { file, .. } => Ok(crate::local::entry(String::new(), &file.metadata()?)),
            _ => Ok(Entry::default()),
        }
    }

    /// What tells a regular file from all others.
    pub fn identity(&self) -> Option<same_file::Handle> {
        let Self::File { file, start: Some(_) } = self else { return None };
        file.try_clone().and_then(same_file::Handle::from_file).ok()
    }

    pub fn open(&self) -> io::Result<Opened> {
        match self {
            Self::File { file, start } => {
                let mut file = file.try_clone()?;
                // Clones share one position, so each reader rewinds it.
                if let Some(start) = start {
                    file.seek(SeekFrom::Start(*start))?;
                }
                Ok(Opened::File(file))
            }
            Self::Reader(reader) => take(reader).map(Opened::Stream),
            Self::Writer(_) => Err(io::Error::other("it is open only for writing")),
        }
    }

    pub fn writer(&self) -> io::Result<Box<dyn Write + Send>> {
        match self {
            Self::File { file, .. } => Ok(Box::new(file.try_clone()?)),
            Self::Writer(writer) => take(writer),
            Self::Reader(_) => Err(io::Error::other("it is open only for reading")),
        }
    }
}

fn take<T>(stream: &Mutex<Option<T>>) -> io::Result<T> {
    let mut stream = stream.lock().unwrap_or_else(PoisonError::into_inner);
    stream.take().ok_or_else(|| io::Error::other("a stream can be used only once"))
}
