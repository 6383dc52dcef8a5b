//! Opens what the user named as SOURCE.

use std::fs::File;
use std::io;
use std::path::Path;

use lazysimple::Printable;

use crate::failure::Failure;

/// The file, and the name for messages. Standard input is a file too, so that one that was
/// redirected is still read in parallel.
pub fn open(path: &Path) -> Result<(File, String), Failure> {
    let (opened, name) = match path.to_string_lossy() {
        name if name == "-" => (standard_input(), "standard input".to_owned()),
        name => (File::open(path), name.into_owned()),
    };
    let file = opened
        .map_err(|error| Failure::data(format_args!("{}: {error}", Printable(name.as_bytes()))))?;
    Ok((file, name))
}

fn standard_input() -> io::Result<File> {
    #[cfg(unix)]
    return std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned().map(File::from);
    #[cfg(windows)]
    return std::os::windows::io::AsHandle::as_handle(&io::stdin())
        .try_clone_to_owned()
        .map(File::from);
}
