//! Reads an object.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use bytes::Bytes;
use lazysimple::driver::ReadAt;
use object_store::GetOptions;

use super::Key;
use super::bucket::{Slot, copy_error};

const BLOCK_BYTES: u64 = 4 << 20;
/// How many blocks after the one being read are on their way.
const BLOCKS_AHEAD: u64 = 3;

/// One version of an object, fetched in blocks by ranged requests that run ahead of the readers.
pub(super) struct Object {
    key: Key,
    size: u64,
    version: String,
    /// The most recently used last.
    blocks: Mutex<VecDeque<(u64, Slot<Bytes>)>>,
}

impl Object {
    /// A small object is fetched at once.
    pub fn new(key: Key, size: u64, version: &str) -> Self {
        let object = Self { key, size, version: version.to_owned(), blocks: Mutex::default() };
        if (1..=BLOCK_BYTES).contains(&size) {
            object.block(0);
        }
        object
    }

    fn block(&self, number: u64) -> Slot<Bytes> {
        let mut blocks = self.blocks.lock().unwrap_or_else(PoisonError::into_inner);
        let known = blocks.iter().position(|block| block.0 == number);
        let slot = match known.and_then(|index| blocks.remove(index)) {
            Some((_, slot)) => slot,
            None => self.fetch(number * BLOCK_BYTES..self.size.min((number + 1) * BLOCK_BYTES)),
        };
        blocks.push_back((number, slot.clone()));
        if blocks.len() > (BLOCKS_AHEAD as usize + 2) * rayon::current_num_threads() {
            blocks.pop_front();
        }
        slot
    }

    fn fetch(&self, range: Range<u64>) -> Slot<Bytes> {
        let version = (!self.version.is_empty()).then_some(&self.version);
        let options = GetOptions::new().with_range(Some(range)).with_if_match(version);
        let store = self.key.bucket.store.clone();
        let path = self.key.path();
        self.key.bucket.spawn(async move {
            match store.get_opts(&path?, options).await {
                Err(object_store::Error::Precondition { .. }) => {
                    Err(object_store::Error::Generic {
                        store: "read",
                        source: "the file changed after it was listed".into(),
                    })
                }
                found => found?.bytes().await,
            }
        })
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
            for later in (number + 1..self.size.div_ceil(BLOCK_BYTES)).take(ahead as usize) {
                self.block(later);
            }
            let block = slot.wait().as_ref().map_err(copy_error)?;
            let bytes = block
                .get((offset % BLOCK_BYTES) as usize..)
                .filter(|bytes| !bytes.is_empty())
                .ok_or(io::ErrorKind::UnexpectedEof)?;
            offset += buffer.write(bytes)? as u64;
        }
        Ok(())
    }
}
