//! Lets a program watch each operation on a store, and make it fail.

use std::io;

/// What is done to a store.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// Asking what is at a place.
    Stat,
    /// Listing a directory.
    List,
    /// Opening a file, or reading a small one.
    Read,
    /// Starting a file.
    Create,
    /// Adding bytes to it.
    Write,
    /// Ending it, so that it appears.
    Commit,
    /// Copying an object, which is the first half of moving it.
    Copy,
    /// Renaming a local file.
    Rename,
    /// Removing a file.
    Remove,
    /// Waiting until files are on the disk.
    Flush,
    /// Taking a lock, or making sure that it is still held.
    Lock,
    /// Giving it up.
    Unlock,
}

/// When an observer is called.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    /// An error prevents the operation.
    Before,
    /// It has succeeded. An error stands for a reply that was lost.
    After,
}

/// One call of an observer.
#[derive(Debug, Clone, Copy)]
pub struct Operation<'a> {
    /// What is done.
    pub action: Action,
    /// Whether it has been done.
    pub moment: Moment,
    /// The path or URL. Of a move or a copy, it is the target.
    pub location: &'a str,
}

pub(crate) type Observer = dyn Fn(Operation) -> io::Result<()> + Send + Sync;
