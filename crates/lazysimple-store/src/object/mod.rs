//! Object stores. The object_store crate retries failed requests and resumes broken bodies.

mod bucket;
#[cfg(feature = "s3")]
mod doubled_slash;
mod read;
#[cfg(feature = "s3")]
pub(crate) mod s3;
mod upload;

use std::fmt;
use std::io;
use std::sync::Arc;

pub(crate) use bucket::Bucket;
use futures_util::{StreamExt, TryStreamExt};
use lazysimple::driver::ReadAt;
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt, PutMode, UpdateVersion};
pub(crate) use upload::Upload;

use crate::entry::{Depth, Entry};
use crate::local::unless_absent;
use crate::location::split_scheme;

/// S3 copies no larger object in one request.
pub(crate) const MOST_COPIED_BYTES: u64 = 5_000_000_000;

/// Hadoop's old clients and EMR mark a directory with an empty object of its name and this ending.
const FOLDER_MARK: &str = "_$folder$";

/// An object, or the prefix of several.
#[derive(Clone)]
pub(crate) struct Key {
    bucket: Arc<Bucket>,
    /// With no `/` at either end.
    key: String,
}

/// An object that was read whole.
pub(crate) struct SmallObject {
    pub bytes: Vec<u8>,
    pub version: UpdateVersion,
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.bucket.url, self.key)
    }
}

impl Key {
    pub fn new(bucket: Bucket, key: &str) -> Self {
        Self { bucket: Arc::new(bucket), key: String::new() }.with_key(key)
    }

    fn with_key(&self, key: &str) -> Self {
        Self { bucket: self.bucket.clone(), key: key.trim_matches('/').to_owned() }
    }

    pub fn join(&self, path: &str) -> Self {
        self.with_key(&format!("{}/{path}", self.key))
    }

    pub fn parent(&self) -> Self {
        self.with_key(self.key.rsplit_once('/').map_or("", |(parent, _)| parent))
    }

    pub fn canonical(&self) -> String {
        canonical(&self.to_string())
    }

    /// The key of `url`, if that is in this key's bucket.
    pub fn in_same_store(&self, url: &str) -> Option<Self> {
        let bucket = canonical(&self.bucket.url) + "/";
        Some(self.with_key(canonical(url).strip_prefix(&bucket)?))
    }

    /// The key as it is spelt, with no further escaping.
    fn path(&self) -> Result<Path, object_store::path::Error> {
        Path::parse(&self.key)
    }

    fn request<T: Send + 'static, F>(
        &self,
        request: impl FnOnce(Arc<dyn ObjectStore>, Path) -> F,
    ) -> io::Result<T>
    where
        F: Future<Output = object_store::Result<T>> + Send + 'static,
    {
        let path = self.path().map_err(io::Error::other)?;
        self.bucket.wait(request(self.bucket.store.clone(), path))
    }

    fn relative(&self, path: &Path) -> String {
        let rest = path.as_ref().get(self.key.len()..).unwrap_or_default();
        rest.trim_start_matches('/').to_owned()
    }

    fn entry(&self, object: ObjectMeta) -> Entry {
        Entry {
            path: self.relative(&object.location),
            size: Some(object.size),
            version: object.e_tag.unwrap_or_default(),
            ..Entry::default()
        }
    }

    fn head(&self) -> io::Result<Option<ObjectMeta>> {
        unless_absent(self.request(|store, path| async move { store.head(&path).await }))
    }

    pub fn stat(&self) -> io::Result<Option<Entry>> {
        let directory = Entry { is_directory: true, ..Entry::default() };
        // Some servers answer for a directory as if it were an empty object, so look below first.
        // The first key there may be the directory's own mark.
        let first =
            self.request(
                |store, path| async move { store.list(Some(&path)).next().await.transpose() },
            )?;
        if first.is_some() || self.key.is_empty() {
            return Ok(Some(directory));
        }
        if let Some(object) = self.head()? {
            return Ok(Some(self.entry(object)));
        }
        let mark = self.with_key(&format!("{}{FOLDER_MARK}", self.key));
        Ok(mark.head()?.and(Some(directory)))
    }

    pub fn list(&self, depth: Depth, is_wanted: &dyn Fn(&str) -> bool) -> io::Result<Vec<Entry>> {
        let (directories, objects) = self.request(|store, path| async move {
            if depth == Depth::All {
                return Ok((Vec::new(), store.list(Some(&path)).try_collect().await?));
            }
            let found = store.list_with_delimiter(Some(&path)).await?;
            Ok((found.common_prefixes, found.objects))
        })?;
        let mut entries: Vec<_> = objects.into_iter().map(|object| self.entry(object)).collect();
        for path in directories {
            entries.push(Entry {
                path: self.relative(&path),
                is_directory: true,
                ..Entry::default()
            });
        }
        drop_directory_marks(&mut entries);
        entries.retain(|entry| entry.path.split('/').all(is_wanted));
        Ok(entries)
    }

    pub fn get(&self) -> io::Result<SmallObject> {
        self.request(|store, path| async move {
            let found = store.get(&path).await?;
            let ObjectMeta { e_tag, version, .. } = found.meta.clone();
            let bytes = found.bytes().await?.to_vec();
            Ok(SmallObject { bytes, version: UpdateVersion { e_tag, version } })
        })
    }

    /// Writes a small object. If `mode`'s condition fails, the error is `AlreadyExists`.
    pub fn put(&self, bytes: Vec<u8>, mode: PutMode) -> io::Result<UpdateVersion> {
        self.request(|store, path| async move {
            Ok(store.put_opts(&path, bytes.into(), mode.into()).await?.into())
        })
    }

    pub fn copy_to(&self, target: &Self) -> io::Result<()> {
        let store = self.bucket.patient_store()?;
        let target = target.path().map_err(io::Error::other)?;
        self.request(|_, path| async move { store.copy(&path, &target).await })
    }

    pub fn remove(&self) -> io::Result<()> {
        self.request(|store, path| async move { store.delete(&path).await })
    }

    pub fn open(&self, size: u64, version: &str) -> Arc<dyn ReadAt> {
        Arc::new(read::Object::new(self.clone(), size, version))
    }
}

/// The URL with one spelling for S3's three schemes.
fn canonical(url: &str) -> String {
    match split_scheme(url) {
        Some((scheme, rest)) if ["s3", "s3a", "s3n"].contains(&&*scheme) => format!("s3://{rest}"),
        _ => url.to_owned(),
    }
}

/// Tools mark a directory with an empty object. object_store gives its name without the last `/`.
fn drop_directory_marks(entries: &mut Vec<Entry>) {
    let mut directories = foldhash::HashSet::default();
    for Entry { path, .. } in entries.iter() {
        directories.extend(path.match_indices('/').map(|(end, _)| &path[..end]));
    }
    let is_mark = |entry: &Entry| {
        let is_named_so = directories.contains(&*entry.path) || entry.path.ends_with(FOLDER_MARK);
        entry.path.is_empty() || (entry.size == Some(0) && is_named_so)
    };
    let marks: Vec<_> = entries.iter().map(is_mark).collect();
    let mut marks = marks.into_iter();
    entries.retain(|_| marks.next() == Some(false));
}
