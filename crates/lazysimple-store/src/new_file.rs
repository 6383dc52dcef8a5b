//! Writing a file.

use std::io::{self, Write};

use crate::error::{Error, Result};
use crate::local;
use crate::location::{Location, Place};
use crate::observer::Action;

/// How a file comes to be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Creation {
    /// It appears whole and flushed, and only if nothing has its name.
    New,
    /// It appears whole and flushed, and keeps the permissions of a file that it replaces.
    Replace,
    /// Its name is one that no reader looks at, so it is written in place. Its directory is made
    /// if need be. [`Location::flush`] puts many such files on the disk at once.
    Staged,
}

/// A file that is being written. Dropping it before [`Self::commit`] leaves nothing.
pub struct NewFile {
    location: Location,
    creation: Creation,
    sink: Sink,
}

enum Sink {
    Local(local::Writer),
    Open(Box<dyn Write + Send>),
    #[cfg(feature = "object-store")]
    Object(crate::object::Upload),
}

impl Location {
    /// Starts writing a file here.
    pub fn create(&self, creation: Creation) -> Result<NewFile> {
        let sink = self.observed(Action::Create, || match &self.place {
            Place::Local(path) => local::Writer::new(path, creation).map(Sink::Local),
            Place::Open { handle, .. } => handle.writer().map(Sink::Open),
            #[cfg(feature = "object-store")]
            Place::Object(key) => crate::object::Upload::new(key, creation).map(Sink::Object),
        });
        let sink = sink.map_err(|source| failure(self, creation, source))?;
        Ok(NewFile { location: self.clone(), creation, sink })
    }

    /// Writes a small file.
    pub fn put(&self, creation: Creation, bytes: &[u8]) -> Result<()> {
        let mut file = self.create(creation)?;
        file.write_all(bytes).map_err(|source| Error::io(self, source))?;
        file.commit()
    }

    /// Writes a small file as [`Creation::Replace`] does.
    pub fn replace_with(&self, bytes: &[u8]) -> Result<()> {
        self.put(Creation::Replace, bytes)
    }
}

impl NewFile {
    /// Makes the file appear.
    pub fn commit(self) -> Result<()> {
        let Self { location, creation, sink } = self;
        let committed = location.observed(Action::Commit, || match sink {
            Sink::Local(writer) => writer.commit(),
            Sink::Open(mut writer) => writer.flush(),
            #[cfg(feature = "object-store")]
            Sink::Object(upload) => upload.commit(),
        });
        committed.map_err(|source| failure(&location, creation, source))
    }
}

impl Write for NewFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.location.observed(Action::Write, || match &mut self.sink {
            Sink::Local(writer) => writer.write(bytes),
            Sink::Open(writer) => writer.write(bytes),
            #[cfg(feature = "object-store")]
            Sink::Object(upload) => upload.write(bytes),
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn failure(location: &Location, creation: Creation, source: io::Error) -> Error {
    if creation == Creation::New && source.kind() == io::ErrorKind::AlreadyExists {
        return Error::Exists(location.to_string());
    }
    Error::io(location, source)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_appears_meanwhile_is_not_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let file = Location::from(folder.path().join("f"));
        let mut slow = file.create(Creation::New).unwrap();
        slow.write_all(b"slow").unwrap();
        file.put(Creation::New, b"quick").unwrap();
        assert!(matches!(slow.commit(), Err(Error::Exists(_))));
        assert_eq!(file.read().unwrap().unwrap(), b"quick");
    }

    #[test]
    fn a_file_that_is_dropped_leaves_nothing() {
        let folder = tempfile::tempdir().unwrap();
        for creation in [Creation::New, Creation::Replace, Creation::Staged] {
            let mut file = Location::from(folder.path().join("f")).create(creation).unwrap();
            file.write_all(b"half").unwrap();
            drop(file);
            assert_eq!(folder.path().read_dir().unwrap().count(), 0, "{creation:?}");
        }
    }
}
