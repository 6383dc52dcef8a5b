//! The name of a file or a directory, and the ways to look at it.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex};

use crate::entry::{Depth, Entry};
use crate::error::{Error, Result};
use crate::handle::Handle;
use crate::local;
use crate::observer::{Action, Moment, Observer, Operation};
use crate::opened::{Opened, Opener};

/// A file or a directory, which need not exist.
#[derive(Clone)]
pub struct Location {
    pub(crate) place: Place,
    observer: Option<Arc<Observer>>,
}

#[derive(Clone)]
pub(crate) enum Place {
    Local(PathBuf),
    Open {
        handle: Arc<Handle>,
        name: Arc<str>,
    },
    #[cfg(feature = "object-store")]
    Object(crate::object::Key),
}

impl From<PathBuf> for Location {
    fn from(path: PathBuf) -> Self {
        // `absent/../there` does not exist, until making its directories leads into `there`.
        let goes_up = path.components().any(|part| part == Component::ParentDir);
        let path = if goes_up && !path.exists() { local::canonical(&path) } else { path };
        Self::at(Place::Local(path))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Place::Local(path) => path.display().fmt(f),
            Place::Open { name, .. } => name.fmt(f),
            #[cfg(feature = "object-store")]
            Place::Object(key) => key.fmt(f),
        }
    }
}

impl Location {
    fn at(place: Place) -> Self {
        Self { place, observer: None }
    }

    /// Another place, under the same observer.
    fn moved_to(&self, place: Place) -> Self {
        Self { place, observer: self.observer.clone() }
    }

    /// A path, a `file:` URL, or an `s3://`, `s3a://` or `s3n://` URL. S3 is set up by the usual
    /// `AWS_` environment variables.
    pub fn parse(text: &str) -> Result<Self> {
        let Some((scheme, rest)) = split_scheme(text) else {
            return Ok(PathBuf::from(text).into());
        };
        match &*scheme {
            "file" => Ok(PathBuf::from(format!("/{rest}")).into()),
            #[cfg(feature = "s3")]
            "s3" | "s3a" | "s3n" => {
                Ok(Self::at(Place::Object(crate::object::s3::parse(&scheme, rest)?)))
            }
            #[cfg(not(feature = "s3"))]
            "s3" | "s3a" | "s3n" => {
                Err(Error::Url("this build has no S3; turn on the `s3` feature".to_owned()))
            }
            _ => Err(Error::Url(format!(
                "{scheme}:// cannot be read; copy the files to a local disk or to S3, and give that as SOURCE"
            ))),
        }
    }

    /// As [`Self::parse`], but a URL in this location's own store shares its connections.
    pub fn parse_beside(&self, text: &str) -> Result<Self> {
        #[cfg(feature = "object-store")]
        if let Place::Object(key) = &self.place
            && let Some(other) = key.in_same_store(text)
        {
            return Ok(self.moved_to(Place::Object(other)));
        }
        Ok(self.moved_to(Self::parse(text)?.place))
    }

    /// A file that is open already, such as standard input. `name` is for messages.
    pub fn from_file(file: File, name: &str) -> Self {
        Self::from_handle(Handle::of_file(file), name)
    }

    /// A source that can be read once, in order. `name` is for messages.
    pub fn from_reader(reader: impl Read + Send + 'static, name: &str) -> Self {
        Self::from_handle(Handle::Reader(Mutex::new(Some(Box::new(reader)))), name)
    }

    /// A destination that can be written once. What a failed job wrote to it stays there.
    pub fn from_writer(writer: impl Write + Send + 'static, name: &str) -> Self {
        Self::from_handle(Handle::Writer(Mutex::new(Some(Box::new(writer)))), name)
    }

    fn from_handle(handle: Handle, name: &str) -> Self {
        Self::at(Place::Open { handle: Arc::new(handle), name: name.into() })
    }

    /// The object or prefix `key` in any store. `store_url`, such as `gs://bucket`, is for messages.
    /// Requests run on `runtime` while the caller blocks, so use the result off its async threads.
    #[cfg(feature = "object-store")]
    pub fn in_store(
        store: Arc<dyn object_store::ObjectStore>,
        store_url: &str,
        key: &str,
        runtime: tokio::runtime::Handle,
    ) -> Self {
        let bucket = crate::object::Bucket::new(store, store_url, runtime);
        Self::at(Place::Object(crate::object::Key::new(bucket, key)))
    }

    /// Has `observer` called before and after each operation on this place, and on those that are
    /// derived from it. An error that it gives becomes the operation's.
    pub fn with_observer(
        mut self,
        observer: impl Fn(Operation) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        self.observer = Some(Arc::new(observer));
        self
    }

    /// Does `work` between the two calls of the observer.
    pub(crate) fn observed<T>(
        &self,
        action: Action,
        work: impl FnOnce() -> io::Result<T>,
    ) -> io::Result<T> {
        let Some(observer) = &self.observer else { return work() };
        let location = &self.to_string();
        observer(Operation { action, moment: Moment::Before, location })?;
        let result = work()?;
        observer(Operation { action, moment: Moment::After, location })?;
        Ok(result)
    }

    /// As [`Self::observed`], and names this place in an error.
    pub(crate) fn perform<T>(
        &self,
        action: Action,
        work: impl FnOnce() -> io::Result<T>,
    ) -> Result<T> {
        self.observed(action, work).map_err(|source| Error::io(self, source))
    }

    /// Whether it has a path or a URL, whose ending can say what is in it.
    pub fn is_named(&self) -> bool {
        !matches!(self.place, Place::Open { .. })
    }

    /// Its path, if it is on a local disk.
    pub fn local_path(&self) -> Option<&Path> {
        if let Place::Local(path) = &self.place { Some(path) } else { None }
    }

    /// The same text for every spelling of the place, as far as it exists. Links are followed.
    pub fn canonical(&self) -> String {
        match &self.place {
            Place::Local(path) => local::canonical(path).display().to_string(),
            Place::Open { name, .. } => name.to_string(),
            #[cfg(feature = "object-store")]
            Place::Object(key) => key.canonical(),
        }
    }

    /// The whole path or URL as it was spelt. Links keep their own names.
    pub fn absolute(&self) -> String {
        match &self.place {
            Place::Local(path) => local::absolute(path).display().to_string(),
            _ => self.to_string(),
        }
    }

    /// The URL under which other programs find it.
    pub fn url(&self) -> String {
        match &self.place {
            Place::Local(_) => format!("file://{}", self.canonical()),
            _ => self.to_string(),
        }
    }

    /// Whether `other` is this place, or inside it.
    pub fn contains(&self, other: &Self) -> bool {
        let are_named = self.is_named() && other.is_named();
        if are_named && Path::new(&other.canonical()).starts_with(self.canonical()) {
            return true;
        }
        self.identity().is_some_and(|own| other.identity() == Some(own))
    }

    /// What all names of one regular file share.
    fn identity(&self) -> Option<same_file::Handle> {
        match &self.place {
            Place::Local(path) if path.is_file() => same_file::Handle::from_path(path).ok(),
            Place::Open { handle, .. } => handle.identity(),
            _ => None,
        }
    }

    /// The place at `path` below this directory.
    pub fn join(&self, path: &str) -> Self {
        match &self.place {
            _ if path.is_empty() => self.clone(),
            Place::Local(folder) => self.moved_to(Place::Local(folder.join(path))),
            Place::Open { .. } => self.clone(),
            #[cfg(feature = "object-store")]
            Place::Object(key) => self.moved_to(Place::Object(key.join(path))),
        }
    }

    /// The directory that holds this place. That of a root is the root.
    pub fn parent(&self) -> Self {
        match &self.place {
            Place::Local(path) => self.moved_to(Place::Local(local::parent(path))),
            Place::Open { .. } => self.clone(),
            #[cfg(feature = "object-store")]
            Place::Object(key) => self.moved_to(Place::Object(key.parent())),
        }
    }

    /// What is there, if anything.
    pub fn stat(&self) -> Result<Option<Entry>> {
        self.perform(Action::Stat, || match &self.place {
            Place::Local(path) => local::stat(path),
            Place::Open { handle, .. } => handle.stat().map(Some),
            #[cfg(feature = "object-store")]
            Place::Object(key) => key.stat(),
        })
    }

    /// Whether anything is there.
    pub fn exists(&self) -> Result<bool> {
        Ok(self.stat()?.is_some())
    }

    /// Whether this is a directory that exists.
    pub fn is_directory(&self) -> Result<bool> {
        Ok(self.stat()?.is_some_and(|entry| entry.is_directory))
    }

    /// What is in this directory, in no order. Only names that `is_wanted` are given or gone into.
    pub fn list(&self, depth: Depth, is_wanted: &dyn Fn(&str) -> bool) -> Result<Vec<Entry>> {
        // The inner error names the file that could not be listed.
        self.perform(Action::List, || match &self.place {
            Place::Local(path) => Ok(local::list(path, depth, is_wanted)),
            Place::Open { .. } => Ok(Ok(Vec::new())),
            #[cfg(feature = "object-store")]
            Place::Object(key) => key.list(depth, is_wanted).map(Ok),
        })?
    }

    /// What opens the file, which a listing found with this size and version. A small object is
    /// fetched meanwhile.
    #[cfg_attr(not(feature = "object-store"), expect(unused_variables))]
    pub fn opener(self, size: Option<u64>, version: &str) -> Opener {
        #[cfg(feature = "object-store")]
        let object = match &self.place {
            Place::Object(key) => Some(key.open(size.unwrap_or(0), version)),
            _ => None,
        };
        Box::new(move || {
            self.observed(Action::Read, || match &self.place {
                Place::Local(path) => File::open(path).map(Opened::File),
                Place::Open { handle, .. } => handle.open(),
                #[cfg(feature = "object-store")]
                Place::Object(_) => Ok(Opened::Object(object.expect("it was opened above"))),
            })
        })
    }

    /// Appends the whole file, which a listing found as `entry`, to `sink`.
    pub fn copy_to(&self, entry: &Entry, sink: &mut dyn Write) -> Result<()> {
        let failed = |source| Error::io(self, source);
        let opened = self.clone().opener(entry.size, &entry.version)().map_err(failed)?;
        io::copy(&mut opened.into_reader(), sink).map_err(failed)?;
        Ok(())
    }

    /// A small file's bytes, if it exists.
    pub fn read(&self) -> Result<Option<Vec<u8>>> {
        self.perform(Action::Read, || {
            local::unless_absent(match &self.place {
                Place::Local(path) => std::fs::read(path),
                Place::Open { .. } => Err(io::ErrorKind::NotFound.into()),
                #[cfg(feature = "object-store")]
                Place::Object(key) => key.get().map(|object| object.bytes),
            })
        })
    }
}

/// The scheme in lower case, and what follows its slashes. One letter is a drive, and no scheme.
pub(crate) fn split_scheme(text: &str) -> Option<(String, &str)> {
    let (scheme, rest) = text.split_once(":/")?;
    let is_scheme = scheme.len() > 1 && scheme.chars().all(|c| c.is_ascii_alphanumeric());
    is_scheme.then(|| (scheme.to_ascii_lowercase(), rest.trim_start_matches('/')))
}
