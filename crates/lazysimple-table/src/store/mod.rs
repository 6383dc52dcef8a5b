//! Where files are: on a local disk, behind an open handle, or in an object store.

mod local;
#[cfg(feature = "object-store")]
mod object;
#[cfg(feature = "s3")]
mod s3;

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use lazysimple::driver::ReadAt;

use crate::error::{Error, Result};

pub(crate) use local::HIDDEN_PREFIX;

/// A file or a directory, which need not exist.
#[derive(Clone)]
pub struct Location(Place);

#[derive(Clone)]
enum Place {
    Local(PathBuf),
    /// With its name, and the position that it had if it is a regular file.
    Open(Arc<File>, Arc<str>, Option<u64>),
    /// With its name. It can be used once.
    Stream(Arc<Mutex<Option<Stream>>>, Arc<str>),
    #[cfg(feature = "object-store")]
    Object(object::Key),
}

enum Stream {
    Reader(Box<dyn Read + Send>),
    Writer(Box<dyn Write + Send>),
}

fn take(stream: &Mutex<Option<Stream>>) -> Option<Stream> {
    stream.lock().unwrap_or_else(PoisonError::into_inner).take()
}

/// What a listing says of a file or a directory.
#[derive(Debug, Clone, Default)]
pub(crate) struct Entry {
    /// From where the listing started, with `/` between names.
    pub path: String,
    pub is_directory: bool,
    /// `None` for a pipe.
    pub size: Option<u64>,
    /// Changes when the content does.
    pub version: String,
}

pub(crate) enum Opened {
    File(File),
    Stream(Box<dyn Read + Send>),
    #[cfg_attr(not(feature = "object-store"), allow(dead_code))]
    Object(Arc<dyn ReadAt>),
}

pub(crate) type Opener = Box<dyn FnOnce() -> io::Result<Opened> + Send>;

impl From<PathBuf> for Location {
    fn from(path: PathBuf) -> Self {
        // `absent/../there` does not exist, until making its directories leads into `there`.
        let is_hidden =
            path.components().any(|part| part == Component::ParentDir) && !path.exists();
        Self(Place::Local(if is_hidden { local::canonical(&path) } else { path }))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Place::Local(path) => path.display().fmt(f),
            Place::Open(_, name, _) | Place::Stream(_, name) => name.fmt(f),
            #[cfg(feature = "object-store")]
            Place::Object(key) => key.fmt(f),
        }
    }
}

impl Location {
    /// A path, a `file:` URL, or an `s3://`, `s3a://` or `s3n://` URL. S3 is set up by the usual
    /// `AWS_` environment variables.
    pub fn parse(text: &str) -> Result<Self> {
        let is_scheme =
            |scheme: &str| scheme.len() > 1 && scheme.chars().all(|c| c.is_ascii_alphanumeric());
        let Some((scheme, rest)) = text.split_once(":/").filter(|(scheme, _)| is_scheme(scheme))
        else {
            return Ok(PathBuf::from(text).into());
        };
        match &*scheme.to_ascii_lowercase() {
            "file" => Ok(PathBuf::from(format!("/{}", rest.trim_start_matches('/'))).into()),
            #[cfg(feature = "s3")]
            "s3" | "s3a" | "s3n" => {
                s3::parse(rest.trim_start_matches('/')).map(|key| Self(Place::Object(key)))
            }
            #[cfg(not(feature = "s3"))]
            "s3" | "s3a" | "s3n" => {
                Err(Error::Usage("this build has no S3; turn on the `s3` feature".to_owned()))
            }
            _ => Err(Error::Usage(format!(
                "{scheme}:// cannot be read; copy the files to a local disk or to S3, and give that as SOURCE"
            ))),
        }
    }

    /// A file that is open already, such as standard input. `name` is for messages.
    pub fn from_file(file: File, name: &str) -> Self {
        let start = file
            .metadata()
            .ok()
            .filter(|about| about.is_file())
            .and_then(|_| (&file).stream_position().ok());
        Self(Place::Open(Arc::new(file), name.into(), start))
    }

    /// A source that can be read once, in order. `name` is for messages.
    pub fn from_reader(reader: impl Read + Send + 'static, name: &str) -> Self {
        Self::from_stream(Stream::Reader(Box::new(reader)), name)
    }

    /// A destination that can be written once. What a failed job wrote to it stays there.
    pub fn from_writer(writer: impl Write + Send + 'static, name: &str) -> Self {
        Self::from_stream(Stream::Writer(Box::new(writer)), name)
    }

    fn from_stream(stream: Stream, name: &str) -> Self {
        Self(Place::Stream(Arc::new(Mutex::new(Some(stream))), name.into()))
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
        Self(Place::Object(object::Key::new(store, store_url, key, runtime)))
    }

    /// Whether it has a name, whose ending can say what is in it.
    pub(crate) fn is_named(&self) -> bool {
        !matches!(self.0, Place::Open(..) | Place::Stream(..))
    }

    /// Whether anything is there.
    pub fn exists(&self) -> Result<bool> {
        Ok(self.stat()?.is_some())
    }

    /// Whether this is a directory that exists.
    pub fn is_directory(&self) -> Result<bool> {
        Ok(self.stat()?.is_some_and(|entry| entry.is_directory))
    }

    /// The same text for every spelling of the place, as far as it exists.
    pub fn canonical(&self) -> String {
        match &self.0 {
            Place::Local(path) => local::canonical(path).display().to_string(),
            _ => self.to_string(),
        }
    }

    /// Whether `other` is this place, or inside it.
    pub(crate) fn contains(&self, other: &Self) -> bool {
        let handle = |location: &Self| match &location.0 {
            Place::Local(path) if path.is_file() => same_file::Handle::from_path(path).ok(),
            Place::Open(file, _, Some(_)) => {
                file.try_clone().and_then(same_file::Handle::from_file).ok()
            }
            _ => None,
        };
        (self.is_named()
            && other.is_named()
            && Path::new(&other.canonical()).starts_with(self.canonical()))
            || handle(self).is_some_and(|own| handle(other) == Some(own))
    }

    pub(crate) fn join(&self, path: &str) -> Self {
        match &self.0 {
            Place::Local(folder) if !path.is_empty() => Self(Place::Local(folder.join(path))),
            #[cfg(feature = "object-store")]
            Place::Object(key) if !path.is_empty() => Self(Place::Object(key.join(path))),
            _ => self.clone(),
        }
    }

    /// The directory that is left without the last `bytes` of this place's name.
    pub(crate) fn ancestor(&self, bytes: usize) -> Self {
        let cut = |name: &str| name[..name.len().saturating_sub(bytes)].to_owned();
        match &self.0 {
            #[cfg(feature = "object-store")]
            Place::Object(key) => Self(Place::Object(key.with_key(cut))),
            _ => match cut(&self.to_string()) {
                path if path.is_empty() => PathBuf::from(".").into(),
                path => PathBuf::from(path).into(),
            },
        }
    }

    fn fail(&self) -> impl Fn(io::Error) -> Error {
        move |source| Error::io(self, source)
    }

    /// `None` if nothing is there.
    pub(crate) fn stat(&self) -> Result<Option<Entry>> {
        match &self.0 {
            Place::Local(path) => local::stat(path),
            Place::Open(file, ..) => {
                file.metadata().map(|about| Some(local::entry(String::new(), &about)))
            }
            Place::Stream(..) => Ok(Some(Entry::default())),
            #[cfg(feature = "object-store")]
            Place::Object(key) => key.stat(),
        }
        .map_err(self.fail())
    }

    /// What is directly inside or, with `is_deep`, every file below. Only names that `is_wanted`
    /// are given or gone into.
    pub(crate) fn list(
        &self,
        is_deep: bool,
        is_wanted: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<Entry>> {
        match &self.0 {
            Place::Local(path) => local::list(path, is_deep, is_wanted),
            Place::Open(..) | Place::Stream(..) => Ok(Vec::new()),
            #[cfg(feature = "object-store")]
            Place::Object(key) => {
                let entries = key.list(is_deep).map_err(self.fail())?;
                Ok(entries
                    .into_iter()
                    .filter(|entry| entry.path.split('/').all(is_wanted))
                    .collect())
            }
        }
    }

    /// Opens the file that a listing found. A small object is fetched meanwhile.
    #[cfg_attr(not(feature = "object-store"), allow(unused_variables))]
    pub(crate) fn opener(&self, size: Option<u64>, version: &str) -> Opener {
        match self.0.clone() {
            Place::Local(path) => Box::new(|| File::open(path).map(Opened::File)),
            // Clones share one position, so a file that can be rewound is, for each reader.
            Place::Open(file, _, start) => Box::new(move || {
                start.map(|start| (&*file).seek(SeekFrom::Start(start))).transpose()?;
                file.try_clone().map(Opened::File)
            }),
            Place::Stream(stream, _) => Box::new(move || match take(&stream) {
                Some(Stream::Reader(reader)) => Ok(Opened::Stream(reader)),
                _ => Err(io::Error::other("a stream can be read only once")),
            }),
            #[cfg(feature = "object-store")]
            Place::Object(key) => {
                let object = key.open(size.unwrap_or(0), version);
                Box::new(|| Ok(Opened::Object(object)))
            }
        }
    }

    /// Appends a whole file to `sink`.
    pub(crate) fn copy_to(&self, entry: &Entry, sink: &mut dyn Write) -> Result<()> {
        let mut copy =
            || io::copy(&mut self.opener(entry.size, &entry.version)()?.into_reader(), sink);
        copy().map(drop).map_err(self.fail())
    }

    /// A small file's bytes, if it exists.
    pub(crate) fn read(&self) -> Result<Option<Vec<u8>>> {
        let mut bytes = Vec::new();
        self.stat()?.map(|entry| self.copy_to(&entry, &mut bytes).map(|()| bytes)).transpose()
    }

    /// Lets `write` fill the file, which appears whole or not at all.
    pub(crate) fn write<T>(
        &self,
        overwrite: bool,
        write: impl FnOnce(&mut (dyn Write + Send)) -> Result<T>,
    ) -> Result<T> {
        let write =
            |sink: &mut (dyn Write + Send)| write(sink).map_err(|error| error.writing(self));
        match &self.0 {
            Place::Local(path) => local::write_file(path, overwrite, |file| write(file)),
            Place::Open(file, ..) => write(&mut &**file),
            Place::Stream(stream, _) => match take(stream) {
                Some(Stream::Writer(mut writer)) => write(&mut writer),
                _ => Err(self.fail()(io::Error::other("a stream can be written only once"))),
            },
            #[cfg(feature = "object-store")]
            Place::Object(_) if !overwrite && self.stat()?.is_some() => {
                Err(Error::Exists(format!("{self} already exists")))
            }
            #[cfg(feature = "object-store")]
            Place::Object(key) => key.write(write),
        }
    }

    pub(crate) fn write_bytes(&self, bytes: &[u8]) -> Result<()> {
        self.write(true, |sink| sink.write_all(bytes).map_err(self.fail()))
    }

    /// A hidden local folder for files that [`Self::publish`] will move below this directory.
    pub(crate) fn staging(&self) -> Result<tempfile::TempDir> {
        let mut names = tempfile::Builder::new();
        match &self.0 {
            Place::Local(path) => names.prefix(HIDDEN_PREFIX).tempdir_in(path),
            _ => names.prefix(HIDDEN_PREFIX).tempdir(),
        }
        .map_err(self.fail())
    }

    /// Makes a file from [`Self::staging`] appear here, whole.
    pub(crate) fn publish(&self, staged: &Path) -> Result<()> {
        match &self.0 {
            Place::Local(path) => (path.parent().map_or(Ok(()), std::fs::create_dir_all))
                .and_then(|()| std::fs::rename(staged, path))
                .map_err(self.fail()),
            _ => self.write(true, |sink| {
                let copied = File::open(staged).and_then(|mut file| io::copy(&mut file, sink));
                copied.map(drop).map_err(self.fail())
            }),
        }
    }

    pub(crate) fn create_directory(&self) -> Result<()> {
        match &self.0 {
            Place::Local(path) => std::fs::create_dir_all(path).map_err(self.fail()),
            _ => Ok(()),
        }
    }

    /// Removes a file below this directory, and the directories that this leaves empty.
    pub(crate) fn remove(&self, path: &str) -> Result<()> {
        match &self.0 {
            Place::Local(root) => local::remove(root, path),
            Place::Open(..) | Place::Stream(..) => Ok(()),
            #[cfg(feature = "object-store")]
            Place::Object(key) => key.join(path).remove(),
        }
        .map_err(self.join(path).fail())
    }
}

impl Opened {
    /// Whether the bytes end with `ending`.
    pub fn ends_with(&mut self, ending: &[u8]) -> io::Result<bool> {
        let mut last = vec![0; ending.len()];
        match self {
            Self::File(file) => {
                let position = file.stream_position()?;
                file.seek(SeekFrom::End(-(ending.len() as i64)))?;
                file.read_exact(&mut last)?;
                file.seek(SeekFrom::Start(position))?;
            }
            Self::Stream(_) => return Err(io::ErrorKind::NotSeekable.into()),
            Self::Object(object) => object
                .read_exact_at(&mut last, object.size().saturating_sub(ending.len() as u64))?,
        }
        Ok(last == ending)
    }

    pub fn into_reader(self) -> Box<dyn Read + Send> {
        match self {
            Self::File(file) => Box::new(file),
            Self::Stream(reader) => reader,
            Self::Object(object) => Box::new(lazysimple::driver::RangeReader::new(object, 0)),
        }
    }
}
