//! A file that appears whole or not at all.

use std::fs::File;
use std::io;
use std::path::Path;

use crate::error::{Error, Result};

/// Readers of Hive tables pass over names that start with a dot.
const HIDDEN_PREFIX: &str = ".lazysimple-";

/// Lets `write` fill a file beside `path`, then moves that into place.
pub(crate) fn write_file<T>(
    path: &Path,
    overwrite: bool,
    write: impl FnOnce(&mut File) -> Result<T>,
) -> Result<T> {
    let failed = |source: io::Error| match source.kind() {
        io::ErrorKind::AlreadyExists => Error::Exists(path.to_owned()),
        _ => Error::Io { path: path.to_owned(), source },
    };
    if !overwrite && path.symlink_metadata().is_ok() {
        return Err(Error::Exists(path.to_owned()));
    }
    // Renaming over a device or a pipe would replace it.
    if path.metadata().is_ok_and(|existing| !existing.is_file()) {
        return Err(failed(io::Error::other("this is not a regular file")));
    }
    let folder =
        path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut names = tempfile::Builder::new();
    names.prefix(HIDDEN_PREFIX);
    let (result, hidden) = match unnamed::create(folder) {
        Some(mut file) => (
            write(&mut file)?,
            names
                .make_in(folder, |name| unnamed::link(&file, name))
                .map_err(failed)?
                .into_temp_path(),
        ),
        None => {
            let (mut file, hidden) =
                names.make_in(folder, |name| File::create_new(name)).map_err(failed)?.into_parts();
            (write(&mut file)?, hidden)
        }
    };
    let moved = if overwrite { hidden.persist(path) } else { hidden.persist_noclobber(path) };
    moved.map_err(|error| failed(error.error))?;
    Ok(result)
}

/// A file with no name yet, which leaves nothing behind even if the process is killed.
#[cfg(target_os = "linux")]
mod unnamed {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    use super::*;

    fn alias(file: &File) -> String {
        format!("/proc/self/fd/{}", file.as_raw_fd())
    }

    pub fn create(folder: &Path) -> Option<File> {
        let file = rustix::fs::open(
            folder,
            OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC,
            Mode::from(0o666),
        );
        file.ok().map(File::from).filter(|file| Path::new(&alias(file)).exists())
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(CWD, alias(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod unnamed {
    use super::*;

    pub fn create(_: &Path) -> Option<File> {
        None
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
