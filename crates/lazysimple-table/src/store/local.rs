//! Local files.

use std::fs::{File, Metadata};
use std::io;
use std::path::{Component, Path, PathBuf};

use lazysimple::driver::Pipeline;

use super::Entry;
use crate::error::{Error, Result};

/// Readers of Hive tables pass over names that start with a dot.
pub(crate) const HIDDEN_PREFIX: &str = ".lazysimple-";

pub(super) fn entry(path: String, about: &Metadata) -> Entry {
    let modified =
        about.modified().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    Entry {
        path,
        is_directory: about.is_dir(),
        size: about.is_file().then_some(about.len()),
        version: modified.unwrap_or_default().as_nanos().to_string(),
    }
}

pub(super) fn stat(path: &Path) -> io::Result<Option<Entry>> {
    match path.metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        about => Ok(Some(entry(String::new(), &about?))),
    }
}

/// Resolves the part of the path that exists.
pub(super) fn canonical(path: &Path) -> PathBuf {
    if let Ok(whole) = path.canonicalize() {
        return whole;
    }
    let mut resolved = PathBuf::new();
    for part in std::path::absolute(path).as_deref().unwrap_or(path).components() {
        if part == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(part);
            resolved = resolved.canonicalize().unwrap_or(resolved);
        }
    }
    resolved
}

/// Follows symbolic links. A loop of them is an error.
pub(super) fn list(
    root: &Path,
    is_deep: bool,
    is_wanted: &dyn Fn(&str) -> bool,
) -> Result<Vec<Entry>> {
    let is_wanted =
        |path: &Path| path.file_name().is_none_or(|name| is_wanted(&name.to_string_lossy()));
    let walk = walkdir::WalkDir::new(root)
        .min_depth(1)
        .max_depth(if is_deep { usize::MAX } else { 1 })
        .follow_links(true);
    let mut found = Vec::new();
    for next in walk.into_iter().filter_entry(|next| is_wanted(next.path())) {
        match next {
            Ok(next) if is_deep && next.file_type().is_dir() => {}
            Ok(next) => found.push(next.into_path()),
            Err(error)
                if error.depth() > 0 && error.path().is_some_and(|path| !is_wanted(path)) => {}
            Err(error) => {
                let path = error.path().unwrap_or(root).display().to_string();
                return Err(Error::io(
                    path,
                    error
                        .into_io_error()
                        .unwrap_or_else(|| io::Error::other("this link makes a loop")),
                ));
            }
        }
    }
    // Asking for a small file's size takes a good part of the time that reading it does.
    let root = root.to_owned();
    let mut pipeline = Pipeline::new(None, move |paths: Vec<PathBuf>| {
        paths.iter().map(|path| describe(&root, path)).collect::<Result<Vec<_>>>()
    });
    let mut found = found.into_iter();
    let mut groups = std::iter::from_fn(|| {
        Some(found.by_ref().take(256).collect::<Vec<_>>()).filter(|group| !group.is_empty())
    });
    let mut entries = Vec::new();
    while let Some(group) = pipeline.next_from(&mut groups) {
        entries.extend(group?);
    }
    Ok(entries)
}

fn describe(root: &Path, path: &Path) -> Result<Entry> {
    let relative = path.strip_prefix(root).ok().and_then(Path::to_str);
    let relative = relative
        .ok_or_else(|| Error::Layout(format!("the name of {} is not UTF-8", path.display())))?;
    let about = path.metadata().map_err(|error| Error::io(path.display(), error))?;
    Ok(entry(relative.replace(std::path::MAIN_SEPARATOR, "/"), &about))
}

pub(super) fn remove(root: &Path, path: &str) -> io::Result<()> {
    let file = root.join(path);
    // A link to a directory elsewhere must not lead to removing what is there.
    if !file.parent().is_some_and(|folder| canonical(folder).starts_with(canonical(root))) {
        return Err(io::Error::other("it is reached through a link, so it is not removed"));
    }
    std::fs::remove_file(&file)?;
    let _ = file
        .ancestors()
        .skip(1)
        .take_while(|folder| *folder != root)
        .try_for_each(std::fs::remove_dir);
    Ok(())
}

/// Lets `write` fill a file beside `path`, then moves that into place.
pub(super) fn write_file<T>(
    path: &Path,
    overwrite: bool,
    write: impl FnOnce(&mut File) -> Result<T>,
) -> Result<T> {
    let exists = || Error::Exists(format!("{} already exists", path.display()));
    let failed = |source: io::Error| match source.kind() {
        io::ErrorKind::AlreadyExists => exists(),
        _ => Error::io(path.display(), source),
    };
    if !overwrite && path.symlink_metadata().is_ok() {
        return Err(exists());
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
