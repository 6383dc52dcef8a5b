//! The file of a directory's rejected lines.
//!
//! Each partition keeps its own in the manifest. The user's file is made from those after each run,
//! so it has the lines of partitions that earlier runs wrote too.

use lazysimple::Cure;
use lazysimple_store::{Creation, Depth, Location};

use super::Rerun;
use super::comparison::Author;
use crate::error::{Error, Result};
use crate::manifest::{self, Digest};
use crate::write::Contents;

/// The note that says that we have written to `file`, and so may again.
fn claim(file: &Location) -> String {
    format!("{}/rejects-file-{}", manifest::FOLDER, Digest::of(file.canonical().as_bytes()))
}

/// Refuses a file that someone else wrote.
pub(super) fn check_may_write(
    file: &Location,
    rerun: Rerun,
    author: &Author,
    contents: &Contents,
) -> Result<()> {
    let is_ours = match author {
        Author::Release1(job) if job.wrote_rejects_to(file) => true,
        _ => contents.has(&claim(file)),
    };
    if !is_ours && rerun != Rerun::Overwrite && file.exists()? {
        return Err(Error::exists(format!("{file} already exists"), Cure::Overwrite));
    }
    Ok(())
}

/// Notes in the table at `root` that `file` is its file of rejects.
pub(super) fn claim_file(file: &Location, root: &Location) -> Result<()> {
    Ok(root.join(&claim(file)).replace_with(b"")?)
}

/// Writes the rejected lines of the table in `root` to `file`.
pub(super) fn write(file: &Location, root: &Location) -> Result<()> {
    let folder = root.join(manifest::REJECTS);
    let mut pieces = Vec::new();
    if folder.is_directory()? {
        pieces = folder.list(Depth::All, &|_| true)?;
    }
    pieces.sort_unstable_by(|left, right| left.path.cmp(&right.path));
    let mut whole = file.create(Creation::Replace)?;
    for piece in &pieces {
        folder.join(&piece.path).copy_to(piece, &mut whole)?;
    }
    Ok(whole.commit()?)
}
