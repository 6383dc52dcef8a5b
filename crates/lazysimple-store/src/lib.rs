//! Files on a local disk, behind an open handle, or in an object store.
//!
//! A [`Location`] lists, reads, writes, moves and locks them in the same way everywhere. A file
//! that is written appears whole or not at all, and is on the disk once it has appeared.
//!
//! ```
//! use lazysimple_store::{Depth, Location};
//!
//! let folder = tempfile::tempdir()?;
//! let root = Location::from(folder.path().to_owned());
//! root.join("a.txt").replace_with(b"hello")?;
//! assert_eq!(root.list(Depth::All, &|_| true)?[0].path, "a.txt");
//! assert_eq!(root.join("a.txt").read()?.as_deref(), Some(&b"hello"[..]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod credentials;
mod entry;
mod error;
mod handle;
mod local;
mod location;
mod lock;
mod new_file;
#[cfg(feature = "object-store")]
mod object;
mod observer;
mod opened;
mod rearrange;

pub use credentials::without_credentials;
pub use entry::{Depth, Entry};
pub use error::{Error, Result};
pub use local::HIDDEN_PREFIX;
pub use location::Location;
pub use lock::Lock;
pub use new_file::{Creation, NewFile};
pub use observer::{Action, Moment, Operation};
pub use opened::{Opened, Opener};

/// Sixteen hex digits that no other call gives, on any machine.
pub fn unique_name() -> String {
    use std::hash::{BuildHasher, RandomState};
    // A forked child has its parent's random keys.
    let salt = (std::process::id(), std::time::SystemTime::now());
    format!("{:016x}", RandomState::new().hash_one(salt))
}
