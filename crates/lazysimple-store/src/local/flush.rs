//! Puts local files on the disk, so that they outlast a loss of power.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::mpsc::{self, SyncSender};
use std::thread::JoinHandle;

use super::unless_absent;

/// Beyond this many, flushing their whole file system once is quicker than flushing each.
#[cfg(target_os = "linux")]
const FLUSHED_SINGLY: usize = 32;

pub(crate) fn flush(root: &Path, paths: &[&str]) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    if paths.len() > FLUSHED_SINGLY {
        return Ok(rustix::fs::syncfs(File::open(root)?)?);
    }
    let all: BTreeSet<_> = paths.iter().flat_map(|path| Path::new(path).ancestors()).collect();
    all.into_iter().rev().try_for_each(|path| flush_one(&root.join(path)))
}

/// Flushes a file, or the names in a directory.
pub(crate) fn flush_one(path: &Path) -> io::Result<()> {
    // Windows opens no directory, and flushes only a file that is open for writing.
    if cfg!(windows) && path.is_dir() {
        return Ok(());
    }
    let opened = File::options().read(true).write(cfg!(windows)).open(path);
    match unless_absent(opened)?.map_or(Ok(()), |file| file.sync_all()) {
        // Some network file systems have no flush for a directory.
        Err(error) if error.kind() == io::ErrorKind::InvalidInput && path.is_dir() => Ok(()),
        result => result,
    }
}

/// A thread that flushes a large file while it is written, so that little is left for the end.
pub(super) struct Background {
    requests: SyncSender<()>,
    thread: JoinHandle<io::Result<()>>,
}

impl Background {
    pub fn start(file: &File) -> io::Result<Self> {
        let file = file.try_clone()?;
        let (requests, waiting) = mpsc::sync_channel(1);
        let flush_on_request = move || waiting.iter().try_for_each(|()| file.sync_data());
        let thread = std::thread::Builder::new().name("flush".into()).spawn(flush_on_request)?;
        Ok(Self { requests, thread })
    }

    /// Never waits. A request that is already in the queue covers these bytes too.
    pub fn request(&self) {
        let _ = self.requests.try_send(());
    }

    /// The kernel reports a failed write once, so one that the thread saw must be passed on.
    pub fn finish(self) -> io::Result<()> {
        drop(self.requests);
        self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}
