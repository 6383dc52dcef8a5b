//! Files on a local disk.

mod flush;
mod list;
mod write;

use std::fs::Metadata;
use std::io;
use std::path::{Component, Path, PathBuf};

pub(crate) use flush::{flush, flush_one};
pub(crate) use list::list;
pub(crate) use write::Writer;

use crate::entry::Entry;

/// Starts the names of temporary files. Readers of Hive tables pass over a leading dot.
pub const HIDDEN_PREFIX: &str = ".lazysimple-";

pub(crate) fn entry(path: String, about: &Metadata) -> Entry {
    Entry {
        path,
        is_directory: about.is_dir(),
        size: about.is_file().then_some(about.len()),
        version: version(about),
        ..Entry::default()
    }
}

fn version(about: &Metadata) -> String {
    let since_epoch = |time: std::time::SystemTime| time.duration_since(std::time::UNIX_EPOCH).ok();
    let modified = about.modified().ok().and_then(since_epoch).unwrap_or_default().as_nanos();
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        format!("{modified}-{}{:09}-{}", about.ctime(), about.ctime_nsec(), about.ino())
    }
    #[cfg(not(unix))]
    modified.to_string()
}

/// Makes `None` of the error that nothing is there.
pub(crate) fn unless_absent<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

pub(crate) fn stat(path: &Path) -> io::Result<Option<Entry>> {
    Ok(unless_absent(path.metadata())?.map(|about| entry(String::new(), &about)))
}

/// Resolves the part of the path that exists.
pub(crate) fn canonical(path: &Path) -> PathBuf {
    if let Ok(whole) = path.canonicalize() {
        return whole;
    }
    let mut resolved = PathBuf::new();
    for part in absolute(path).components() {
        resolved.push(part);
        resolved = resolved.canonicalize().unwrap_or(resolved);
    }
    resolved
}

/// Follows links only where a `..` leads out of one.
pub(crate) fn absolute(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for part in std::path::absolute(path).as_deref().unwrap_or(path).components() {
        if part == Component::ParentDir {
            resolved = resolved.canonicalize().unwrap_or(resolved);
            resolved.pop();
        } else {
            resolved.push(part);
        }
    }
    resolved
}

pub(crate) fn parent(path: &Path) -> PathBuf {
    // `.` and `..` have no name to take off.
    let mut parent = if path.file_name().is_some() { path.to_owned() } else { absolute(path) };
    parent.pop();
    if parent.as_os_str().is_empty() { PathBuf::from(".") } else { parent }
}

/// Does `work` on `path`, and again once its directory is made if that was missing.
fn with_directory<T>(path: &Path, work: impl Fn() -> io::Result<T>) -> io::Result<T> {
    if let Some(result) = unless_absent(work())? {
        return Ok(result);
    }
    std::fs::create_dir_all(parent(path))?;
    work()
}

pub(crate) fn rename(from: &Path, to: &Path) -> io::Result<()> {
    with_directory(to, || std::fs::rename(from, to))
}

pub(crate) fn copy_permissions(model: &Path, path: &Path) -> io::Result<()> {
    let Some(wanted) = unless_absent(model.metadata())? else { return Ok(()) };
    let own = path.metadata()?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, chown};
        // Only root may give a file away, and only a member may give it to a group.
        if own.gid() != wanted.gid() {
            let _ = chown(path, None, Some(wanted.gid()));
        }
        if own.uid() != wanted.uid() {
            let _ = chown(path, Some(wanted.uid()), None);
        }
    }
    if own.permissions() != wanted.permissions() {
        std::fs::set_permissions(path, wanted.permissions())?;
    }
    Ok(())
}

pub(crate) fn prune(root: &Path, directory: &str) {
    for directory in Path::new(directory).ancestors() {
        if directory.as_os_str().is_empty() || std::fs::remove_dir(root.join(directory)).is_err() {
            return;
        }
    }
}
