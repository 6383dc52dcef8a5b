//! Writes a local file.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::flush::{Background, flush_one};
use super::{HIDDEN_PREFIX, copy_permissions, parent, with_directory};
use crate::new_file::Creation;

/// After each so many bytes, a flush is started in the background.
const FLUSHED_AT_ONCE: usize = 8 << 20;

pub(crate) struct Writer {
    file: File,
    path: PathBuf,
    creation: Creation,
    /// The file's name for now, which goes when this is dropped. `None` if it has none.
    temporary: Option<TempPath>,
    unflushed: usize,
    background: Option<Background>,
}

impl Writer {
    pub fn new(path: &Path, creation: Creation) -> io::Result<Self> {
        let (file, temporary) = match creation {
            Creation::Staged => {
                let file = with_directory(path, || File::create(path))?;
                (file, Some(TempPath::try_from_path(path)?))
            }
            Creation::New if path.symlink_metadata().is_ok() => {
                return Err(io::ErrorKind::AlreadyExists.into());
            }
            // Renaming over a device or a pipe would replace it.
            _ if path.metadata().is_ok_and(|existing| !existing.is_file()) => {
                return Err(io::Error::other("this is not a regular file"));
            }
            _ => create_beside(path)?,
        };
        Ok(Self {
            file,
            path: path.to_owned(),
            creation,
            temporary,
            unflushed: 0,
            background: None,
        })
    }

    pub fn commit(self) -> io::Result<()> {
        let Self { file, path, creation, temporary, background, .. } = self;
        if let Some(background) = background {
            background.finish()?;
        }
        if creation == Creation::Staged {
            temporary.map(TempPath::keep).transpose()?;
            return Ok(());
        }
        file.sync_all()?;
        let folder = parent(&path);
        let temporary = match temporary {
            Some(temporary) => temporary,
            None => {
                let link = |name: &Path| unnamed::link(&file, name, &path);
                hidden_names().make_in(&folder, link)?.into_temp_path()
            }
        };
        match creation {
            Creation::New => temporary.persist_noclobber(&path)?,
            _ => temporary.persist(&path)?,
        }
        flush_one(&folder)
    }
}

impl Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.file.write(bytes)?;
        self.unflushed += count;
        if self.unflushed >= FLUSHED_AT_ONCE {
            self.unflushed = 0;
            match &self.background {
                Some(background) => background.request(),
                None => self.background.insert(Background::start(&self.file)?).request(),
            }
        }
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn hidden_names() -> tempfile::Builder<'static, 'static> {
    let mut names = tempfile::Builder::new();
    names.prefix(HIDDEN_PREFIX);
    names
}

/// A file in the directory of `path` that is as private as `path` before it holds anything.
fn create_beside(path: &Path) -> io::Result<(File, Option<TempPath>)> {
    let folder = parent(path);
    if let Some(file) = unnamed::create(&folder) {
        return Ok((file, None));
    }
    let (file, name) = hidden_names().make_in(&folder, |name| File::create_new(name))?.into_parts();
    copy_permissions(path, &name)?;
    Ok((file, Some(name)))
}

/// A file with no name yet, which leaves nothing behind even if the process is killed.
#[cfg(target_os = "linux")]
mod unnamed {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    use super::*;

    fn alias(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }

    pub fn create(folder: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(folder, flags, Mode::from(0o666)).ok()?);
        alias(&file).exists().then_some(file)
    }

    /// Gives the file a name, and first the permissions of `model`.
    pub fn link(file: &File, name: &Path, model: &Path) -> io::Result<()> {
        copy_permissions(model, &alias(file))?;
        Ok(rustix::fs::linkat(CWD, alias(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod unnamed {
    use super::*;

    pub fn create(_: &Path) -> Option<File> {
        None
    }

    pub fn link(_: &File, _: &Path, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
