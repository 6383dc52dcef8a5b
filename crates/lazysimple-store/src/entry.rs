//! What a listing gives.

/// How far down a listing goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// The files and directories that are directly inside.
    One,
    /// Every file below, and no directories.
    All,
}

/// A file or a directory.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Entry {
    /// From where the listing started, with `/` between names.
    pub path: String,
    /// Whether it is a directory.
    pub is_directory: bool,
    /// `None` for a directory or a pipe.
    pub size: Option<u64>,
    /// Changes when the content does.
    ///
    /// Of an object it is the ETag. Of a local file it is the modification time in nanoseconds, and
    /// on Unix then the time of the last change and the inode, each after a `-`. Programs can set
    /// the first, but not the others.
    pub version: String,
    /// Whether it is a symbolic link. The other fields are those of its target.
    pub is_link: bool,
    /// Whether the listing reached it through a link to a directory.
    pub is_behind_link: bool,
}

impl Entry {
    /// The last name of the path.
    pub fn name(&self) -> &str {
        self.path.rsplit_once('/').map_or(&self.path, |(_, name)| name)
    }

    /// The path without its last name, and with no `/` at its end.
    pub fn directory(&self) -> &str {
        self.path.rsplit_once('/').map_or("", |(directory, _)| directory)
    }
}
