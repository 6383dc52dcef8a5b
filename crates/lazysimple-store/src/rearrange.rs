//! Moving, removing and flushing files. Each can be repeated after it was interrupted.

use std::io;
use std::sync::Mutex;

use crate::error::{Error, Result};
use crate::local;
use crate::location::{Location, Place};
use crate::new_file::Creation;
use crate::observer::Action;

/// How many requests to an object store are under way at once.
#[cfg(feature = "object-store")]
const REQUESTS_AT_ONCE: usize = 32;

impl Location {
    /// Gives this file the name `target`, and makes its directory if need be. Readers of `target`
    /// see its old content or all of the new.
    pub fn move_to(&self, target: &Self) -> Result<()> {
        match (&self.place, &target.place) {
            (Place::Local(from), Place::Local(to)) => {
                match target.observed(Action::Rename, || local::rename(from, to)) {
                    Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
                        self.stream_to(target)?;
                    }
                    renamed => return renamed.map_err(|source| Error::io(target, source)),
                }
            }
            #[cfg(feature = "object-store")]
            (Place::Object(from), Place::Object(to)) => {
                if let Err(error) = target.perform(Action::Copy, || from.copy_to(to)) {
                    let size = self.stat()?.and_then(|entry| entry.size);
                    if size <= Some(crate::object::MOST_COPIED_BYTES) {
                        return Err(error);
                    }
                    self.stream_to(target)?;
                }
            }
            _ => self.stream_to(target)?,
        }
        self.remove()
    }

    /// Copies the file through this process.
    fn stream_to(&self, target: &Self) -> Result<()> {
        let entry = self.stat()?.ok_or_else(|| Error::io(self, io::ErrorKind::NotFound.into()))?;
        let mut copy = target.create(Creation::Replace)?;
        self.copy_to(&entry, &mut copy)?;
        copy.commit()
    }

    /// Gives this file the permissions of `model`, if that exists, and its owner if that is allowed.
    /// Objects take theirs from their bucket.
    pub fn take_permissions_of(&self, model: &Self) -> Result<()> {
        let (Some(path), Some(model)) = (self.local_path(), model.local_path()) else {
            return Ok(());
        };
        local::copy_permissions(model, path).map_err(|source| Error::io(self, source))
    }

    /// Removes the file, if it exists.
    pub fn remove(&self) -> Result<()> {
        self.perform(Action::Remove, || {
            local::unless_absent(match &self.place {
                Place::Local(path) => std::fs::remove_file(path),
                Place::Open { .. } => Ok(()),
                #[cfg(feature = "object-store")]
                Place::Object(key) => key.remove(),
            })
        })?;
        Ok(())
    }

    /// Removes `directory` below this one, and those between, as far as they are empty.
    pub fn prune(&self, directory: &str) {
        if let Some(root) = self.local_path() {
            local::prune(root, directory);
        }
    }

    /// Waits until these files and directories below this one are on the disk, with every name that
    /// leads to them from here. Those that do not exist are passed over.
    pub fn flush(&self, paths: &[&str]) -> Result<()> {
        match self.local_path() {
            Some(root) if !paths.is_empty() => {
                self.perform(Action::Flush, || local::flush(root, paths))
            }
            _ => Ok(()),
        }
    }

    /// Does `work` for each item, several at once where this store answers slowly. After a failure
    /// it starts no more.
    pub fn for_each<T: Sync, E: Send>(
        &self,
        items: &[T],
        work: impl Fn(&T) -> Result<(), E> + Sync,
    ) -> Result<(), E> {
        let workers = match self.place {
            #[cfg(feature = "object-store")]
            Place::Object(_) => REQUESTS_AT_ONCE.min(items.len()),
            _ => 1,
        };
        if workers <= 1 {
            return items.iter().try_for_each(work);
        }
        let waiting = Mutex::new(items.iter());
        let lock = || waiting.lock().expect("nothing panics while it is held");
        let worker = || {
            loop {
                let Some(item) = lock().next() else { return Ok(()) };
                work(item).inspect_err(|_| *lock() = [].iter())?;
            }
        };
        std::thread::scope(|scope| {
            let workers: Vec<_> = (0..workers).map(|_| scope.spawn(worker)).collect();
            workers.into_iter().try_for_each(|worker| {
                worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
        })
    }
}
