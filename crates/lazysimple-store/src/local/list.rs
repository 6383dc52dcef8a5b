//! Lists a local directory.

use std::io;
use std::path::{Path, PathBuf};

use lazysimple::driver::Pipeline;

use crate::entry::{Depth, Entry};
use crate::error::{Error, Result};

/// How many files one thread asks the size of at a time.
const FILES_AT_ONCE: usize = 256;

struct Found {
    path: PathBuf,
    is_link: bool,
    is_behind_link: bool,
}

/// Follows symbolic links. A loop of them is an error.
pub(crate) fn list(
    root: &Path,
    depth: Depth,
    is_wanted: &dyn Fn(&str) -> bool,
) -> Result<Vec<Entry>> {
    let is_wanted =
        |path: &Path| path.file_name().is_none_or(|name| is_wanted(&name.to_string_lossy()));
    let mut walk = walkdir::WalkDir::new(root)
        .min_depth(1)
        .max_depth(if depth == Depth::All { usize::MAX } else { 1 })
        .follow_links(true)
        .into_iter()
        .filter_entry(|next| is_wanted(next.path()));
    // The depth of the outermost link to a directory that the walk is inside.
    let mut link_depth = usize::MAX;
    let mut next_file = || {
        for next in &mut walk {
            let next = match next {
                Ok(next) => next,
                Err(error) if error.depth() > 0 && !error.path().is_none_or(is_wanted) => continue,
                Err(error) => return Some(Err(walk_error(root, error))),
            };
            if next.depth() <= link_depth {
                link_depth = if next.path_is_symlink() { next.depth() } else { usize::MAX };
            }
            if depth == Depth::One || !next.file_type().is_dir() {
                let is_behind_link = next.depth() > link_depth;
                let is_link = next.path_is_symlink();
                return Some(Ok(Found { path: next.into_path(), is_link, is_behind_link }));
            }
        }
        None
    };
    let mut groups = std::iter::from_fn(|| {
        let group: Vec<_> = std::iter::from_fn(&mut next_file).take(FILES_AT_ONCE).collect();
        (!group.is_empty()).then_some(group)
    });

    // Asking for a small file's size takes a good part of the time that reading it does.
    let root = root.to_owned();
    let mut pipeline = Pipeline::new(None, move |group: Vec<Result<Found>>| {
        group.into_iter().map(|found| describe(&root, found?)).collect::<Result<Vec<_>>>()
    });
    let mut entries = Vec::new();
    while let Some(group) = pipeline.next_from(&mut groups) {
        entries.extend(group?);
    }
    Ok(entries)
}

fn walk_error(root: &Path, error: walkdir::Error) -> Error {
    let path = error.path().unwrap_or(root).display().to_string();
    let is_loop = error.loop_ancestor().is_some();
    match error.into_io_error() {
        Some(source) if !is_loop => Error::io(path, source),
        _ => Error::io(path, io::Error::other("this link makes a loop")),
    }
}

fn describe(root: &Path, Found { path, is_link, is_behind_link }: Found) -> Result<Entry> {
    let failed = |source| Error::io(path.display(), source);
    let Some(relative) = path.strip_prefix(root).ok().and_then(Path::to_str) else {
        return Err(failed(io::Error::new(io::ErrorKind::InvalidData, "its name is not UTF-8")));
    };
    let about = path.metadata().map_err(failed)?;
    let entry = super::entry(relative.replace(std::path::MAIN_SEPARATOR, "/"), &about);
    Ok(Entry { is_link, is_behind_link, ..entry })
}
