//! Keeps a second writer out. A holder that dies does not keep the next one out for long.

mod file;
#[cfg(feature = "object-store")]
mod lease;

use std::io;

use crate::error::{Error, Result};
use crate::location::{Location, Place};
use crate::observer::Action;

/// A lock that is held until this is dropped.
pub struct Lock {
    location: Location,
    held: Held,
}

enum Held {
    File(file::LockFile),
    #[cfg(feature = "object-store")]
    Lease(lease::Lease),
}

impl Location {
    /// Takes the lock that has this name, unless another writer holds it.
    ///
    /// On a disk it is a file lock. In an object store it is an object that its holder writes again
    /// every few seconds. Telling a live holder on another machine from a dead one takes up to half
    /// a minute.
    pub fn try_lock(&self) -> Result<Option<Lock>> {
        let held = self.perform(Action::Lock, || match &self.place {
            Place::Local(path) => Ok(file::LockFile::try_take(path)?.map(Held::File)),
            Place::Open { .. } => Err(io::ErrorKind::NotADirectory.into()),
            #[cfg(feature = "object-store")]
            Place::Object(key) => Ok(lease::Lease::try_take(key)?.map(Held::Lease)),
        })?;
        Ok(held.map(|held| Lock { location: self.clone(), held }))
    }
}

impl Lock {
    /// Fails if another writer may have the lock by now, as after a long pause of this process.
    pub fn check(&self) -> Result<()> {
        let checked = match &self.held {
            Held::File(file) => file.check(),
            #[cfg(feature = "object-store")]
            Held::Lease(lease) => lease.check(),
        };
        checked.map_err(|source| Error::io(&self.location, source))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // A lock that cannot be removed is taken over as a dead holder's is.
        let _ = self.location.observed(Action::Unlock, || match &mut self.held {
            Held::File(file) => file.release(),
            #[cfg(feature = "object-store")]
            Held::Lease(lease) => lease.release(),
        });
    }
}

fn lost() -> io::Error {
    io::Error::new(io::ErrorKind::ResourceBusy, "the lock was lost to another writer")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_writer_holds_a_lock_and_leaves_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let name = Location::from(folder.path().join("a/b/lock"));
        let lock = name.try_lock().unwrap().unwrap();
        assert!(name.try_lock().unwrap().is_none());
        lock.check().unwrap();
        drop(lock);
        assert!(name.try_lock().unwrap().is_some());
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }
}
