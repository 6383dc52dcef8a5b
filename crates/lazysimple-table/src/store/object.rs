//! Object stores. The object_store crate retries failed requests and resumes broken bodies.

use std::collections::VecDeque;
use std::fmt;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt};
use lazysimple::driver::ReadAt;
use object_store::path::Path;
use object_store::{GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, WriteMultipart};
use tokio::runtime::Handle;

use super::Entry;
use crate::credentials::store_error;
use crate::error::{Error, Result};

const BLOCK_BYTES: u64 = 4 << 20;
/// How many blocks after the one being read are on their way.
const BLOCKS_AHEAD: u64 = 3;
/// S3 takes 10,000 parts, so this allows an object of 160 GB.
const PART_BYTES: usize = 16 << 20;
const PARTS_IN_FLIGHT: usize = 3;

type Slot<T> = Arc<OnceLock<io::Result<T>>>;

/// Fills its slot when dropped, so that nobody waits for ever on a request that was abandoned.
struct Pending<T>(Slot<T>);

impl<T> Drop for Pending<T> {
    fn drop(&mut self) {
        self.0.get_or_init(|| Err(io::Error::other("the request was abandoned")));
    }
}

fn copy(error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), error.to_string())
}

#[derive(Clone)]
pub(super) struct Key {
    store: Arc<dyn ObjectStore>,
    runtime: Handle,
    /// Such as `s3://bucket`.
    store_url: Arc<str>,
    key: String,
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.store_url, self.key)
    }
}

impl Key {
    pub fn new(store: Arc<dyn ObjectStore>, store_url: &str, key: &str, runtime: Handle) -> Self {
        Self { store, runtime, store_url: store_url.into(), key: key.trim_matches('/').to_owned() }
    }

    /// Starts a request. Waiting on a slot, unlike `block_on`, works inside another runtime.
    fn spawn<T: Send + Sync + 'static>(
        &self,
        request: impl Future<Output = object_store::Result<T>> + Send + 'static,
    ) -> Slot<T> {
        let slot = Slot::default();
        let pending = Pending(slot.clone());
        self.runtime.spawn(async move {
            _ = pending.0.set(request.await.map_err(store_error));
            drop(pending);
        });
        slot
    }

    fn wait<T: Send + 'static>(
        &self,
        request: impl Future<Output = object_store::Result<T>> + Send + 'static,
    ) -> io::Result<T> {
        let slot = self.spawn(async { Ok(Mutex::new(Some(request.await?))) });
        let result = slot.wait().as_ref().map_err(copy)?;
        Ok(result
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take()
            .expect("only this call takes it"))
    }

    pub fn join(&self, path: &str) -> Self {
        self.with_key(|key| format!("{key}/{path}"))
    }

    pub fn with_key(&self, change: impl FnOnce(&str) -> String) -> Self {
        Self { key: change(&self.key).trim_matches('/').to_owned(), ..self.clone() }
    }

    /// Runs a request on the key as it is spelt, with no further escaping.
    fn request<T: Send + 'static, F>(
        &self,
        request: impl FnOnce(Arc<dyn ObjectStore>, Path) -> F,
    ) -> io::Result<T>
    where
        F: Future<Output = object_store::Result<T>> + Send + 'static,
    {
        self.wait(request(self.store.clone(), Path::parse(&self.key).map_err(io::Error::other)?))
    }

    fn relative(&self, path: &Path) -> String {
        path.as_ref().get(self.key.len()..).unwrap_or_default().trim_start_matches('/').to_owned()
    }

    fn entry(&self, object: ObjectMeta) -> Entry {
        Entry {
            path: self.relative(&object.location),
            is_directory: false,
            size: Some(object.size),
            version: object.e_tag.unwrap_or_default(),
        }
    }

    pub fn stat(&self) -> io::Result<Option<Entry>> {
        // Some servers answer for a directory as if it were an empty object, so look below first.
        let first = self.request(|store, path| async move {
            store
                .list(Some(&path))
                .try_filter(|below| std::future::ready(below.location != path))
                .next()
                .await
                .transpose()
        })?;
        if first.is_some() || self.key.is_empty() {
            return Ok(Some(Entry { is_directory: true, ..Entry::default() }));
        }
        match self.request(|store, path| async move { store.head(&path).await }) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            object => Ok(Some(self.entry(object?))),
        }
    }

    pub fn list(&self, is_deep: bool) -> io::Result<Vec<Entry>> {
        let (directories, objects) = self.request(|store, path| async move {
            if is_deep {
                return Ok((Vec::new(), store.list(Some(&path)).try_collect().await?));
            }
            store
                .list_with_delimiter(Some(&path))
                .await
                .map(|found| (found.common_prefixes, found.objects))
        })?;
        let directories = directories.iter().map(|path| Entry {
            path: self.relative(path),
            is_directory: true,
            ..Entry::default()
        });
        let mut entries: Vec<_> =
            objects.into_iter().map(|object| self.entry(object)).chain(directories).collect();
        // Tools mark a directory with an empty object, whose name object_store gives without its `/`.
        let folders: foldhash::HashSet<_> = entries
            .iter()
            .flat_map(|entry| {
                entry.path.match_indices('/').map(|(end, _)| entry.path[..end].to_owned())
            })
            .collect();
        entries.retain(|entry| {
            !(entry.path.is_empty() || entry.size == Some(0) && folders.contains(&entry.path))
        });
        Ok(entries)
    }

    pub fn remove(&self) -> io::Result<()> {
        self.request(|store, path| async move { store.delete(&path).await })
    }

    pub fn open(&self, size: u64, version: &str) -> Arc<dyn ReadAt> {
        let object = Object {
            key: self.clone(),
            size,
            version: version.to_owned(),
            blocks: Mutex::default(),
        };
        if (1..=BLOCK_BYTES).contains(&size) {
            object.block(0);
        }
        Arc::new(object)
    }

    /// An object appears only when its upload is complete.
    pub fn write<T>(&self, write: impl FnOnce(&mut (dyn Write + Send)) -> Result<T>) -> Result<T> {
        let mut upload = Upload { key: self, pending: Vec::new(), parts: None };
        let written = write(&mut upload);
        let Upload { pending, parts, .. } = upload;
        let finished = match parts {
            Some(parts) if written.is_err() => self.wait(parts.abort()).or(Ok(())),
            None if written.is_err() => Ok(()),
            Some(mut parts) => self.wait(async move {
                parts.put(pending.into());
                parts.finish().await.map(drop)
            }),
            None => self.request(|store, path| async move {
                store.put(&path, pending.into()).await.map(drop)
            }),
        };
        finished.map_err(|error| Error::io(self, error)).and(written)
    }
}

struct Upload<'a> {
    key: &'a Key,
    pending: Vec<u8>,
    /// Started once there is more than one part.
    parts: Option<WriteMultipart>,
}

impl Write for Upload<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.pending.extend_from_slice(bytes);
        if self.pending.len() >= PART_BYTES {
            let (pending, parts) = (std::mem::take(&mut self.pending), self.parts.take());
            self.parts = Some(self.key.request(|store, path| async move {
                let mut parts = match parts {
                    Some(parts) => parts,
                    None => WriteMultipart::new_with_chunk_size(
                        store.put_multipart(&path).await?,
                        PART_BYTES,
                    ),
                };
                if let Err(error) = parts.wait_for_capacity(PARTS_IN_FLIGHT).await {
                    let _ = parts.abort().await;
                    return Err(error);
                }
                parts.put(pending.into());
                Ok(parts)
            })?);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// One version of an object, fetched in blocks by ranged requests that run ahead of the readers.
struct Object {
    key: Key,
    size: u64,
    version: String,
    /// The most recently used last.
    blocks: Mutex<VecDeque<(u64, Slot<Bytes>)>>,
}

impl Object {
    fn block(&self, number: u64) -> Slot<Bytes> {
        let mut blocks = self.blocks.lock().unwrap_or_else(PoisonError::into_inner);
        let known = blocks
            .iter()
            .position(|block| block.0 == number)
            .and_then(|index| blocks.remove(index));
        let (_, slot) = known.unwrap_or_else(|| {
            let range = number * BLOCK_BYTES..self.size.min((number + 1) * BLOCK_BYTES);
            let options = GetOptions::new()
                .with_range(Some(range))
                .with_if_match(Some(&self.version).filter(|tag| !tag.is_empty()));
            let (store, path) = (self.key.store.clone(), Path::parse(&self.key.key));
            (
                number,
                self.key.spawn(async move { store.get_opts(&path?, options).await?.bytes().await }),
            )
        });
        blocks.push_back((number, slot.clone()));
        if blocks.len() > (BLOCKS_AHEAD as usize + 2) * rayon::current_num_threads() {
            blocks.pop_front();
        }
        slot
    }
}

impl ReadAt for Object {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_exact_at(&self, mut buffer: &mut [u8], mut offset: u64) -> io::Result<()> {
        // A short read is a look at a header or a footer, and not the start of a scan.
        let ahead = if buffer.len() >= 64 << 10 { BLOCKS_AHEAD } else { 0 };
        while !buffer.is_empty() {
            let number = offset / BLOCK_BYTES;
            let slot = self.block(number);
            (number + 1..self.size.div_ceil(BLOCK_BYTES))
                .take(ahead as usize)
                .for_each(|later| drop(self.block(later)));
            let block = slot.wait().as_ref().map_err(copy)?;
            let bytes = block
                .get((offset % BLOCK_BYTES) as usize..)
                .filter(|bytes| !bytes.is_empty())
                .ok_or(io::ErrorKind::UnexpectedEof)?;
            offset += buffer.write(bytes)? as u64;
        }
        Ok(())
    }
}
