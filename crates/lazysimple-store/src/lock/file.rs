//! A lock on a local disk, which the system gives up when its holder dies.

use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use same_file::Handle;

use crate::local::{flush_one, parent, unless_absent};

pub(super) struct LockFile {
    handle: Handle,
    path: PathBuf,
    /// The directories that were made for it, innermost first.
    made: Vec<PathBuf>,
}

impl LockFile {
    pub fn try_take(path: &Path) -> io::Result<Option<Self>> {
        let folder = parent(path);
        let absent = folder.ancestors().take_while(|it| !it.exists() && *it != Path::new(""));
        let made: Vec<_> = absent.map(Path::to_owned).collect();
        // A holder removes the file when it is done, perhaps just after it was opened here.
        loop {
            std::fs::create_dir_all(&folder)?;
            let opened = File::options().create(true).append(true).open(path);
            let Some(file) = unless_absent(opened)? else { continue };
            match file.try_lock() {
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(error)) => return Err(error),
            }
            let lock = Self { handle: Handle::from_file(file)?, path: path.into(), made: vec![] };
            if lock.has_its_name()? {
                // The last of them may be the destination itself, which must outlast a power cut.
                made.iter().skip(1).try_for_each(|directory| flush_one(&parent(directory)))?;
                return Ok(Some(Self { made, ..lock }));
            }
        }
    }

    fn has_its_name(&self) -> io::Result<bool> {
        Ok(unless_absent(Handle::from_path(&self.path))?.as_ref() == Some(&self.handle))
    }

    pub fn check(&self) -> io::Result<()> {
        if self.has_its_name()? { Ok(()) } else { Err(super::lost()) }
    }

    /// Removes the file, and its directory and those made for it as far as they are empty.
    pub fn release(&mut self) -> io::Result<()> {
        self.check()?;
        std::fs::remove_file(&self.path)?;
        std::fs::remove_dir(parent(&self.path))?;
        self.made.iter().skip(1).try_for_each(std::fs::remove_dir)
    }
}
