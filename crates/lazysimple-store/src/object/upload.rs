//! Writes an object, which appears only when its upload is complete.

use std::io::{self, Write};

use object_store::{ObjectStoreExt, PutMode, WriteMultipart};

use super::Key;
use crate::new_file::Creation;

/// S3 takes 10,000 parts, so this allows an object of 160 GB.
const PART_BYTES: usize = 16 << 20;
const PARTS_IN_FLIGHT: usize = 3;

pub(crate) struct Upload {
    key: Key,
    creation: Creation,
    pending: Vec<u8>,
    /// Started once there is more than one part.
    parts: Option<WriteMultipart>,
}

impl Upload {
    pub fn new(key: &Key, creation: Creation) -> io::Result<Self> {
        let upload = Self { key: key.clone(), creation, pending: Vec::new(), parts: None };
        upload.check_name_is_free()?;
        Ok(upload)
    }

    fn check_name_is_free(&self) -> io::Result<()> {
        if self.creation == Creation::New && self.key.stat()?.is_some() {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        Ok(())
    }

    pub fn commit(mut self) -> io::Result<()> {
        let pending = std::mem::take(&mut self.pending);
        if self.parts.is_some() {
            // object_store cannot put a condition on the end of an upload in parts.
            self.check_name_is_free()?;
        }
        if let Some(mut parts) = self.parts.take() {
            return self.key.bucket.wait(async move {
                parts.put(pending.into());
                parts.finish().await.map(drop)
            });
        }
        let mode =
            if self.creation == Creation::New { PutMode::Create } else { PutMode::Overwrite };
        let store = self.key.bucket.patient_store()?;
        self.key.request(|_, path| async move {
            store.put_opts(&path, pending.into(), mode.into()).await.map(drop)
        })
    }

    fn send_part(&mut self) -> io::Result<()> {
        let store = self.key.bucket.patient_store()?;
        let pending = std::mem::take(&mut self.pending);
        let parts = self.parts.take();
        let parts = self.key.request(|_, path| async move {
            let mut parts = match parts {
                Some(parts) => parts,
                None => {
                    let upload = store.put_multipart(&path).await?;
                    WriteMultipart::new_with_chunk_size(upload, PART_BYTES)
                }
            };
            if let Err(error) = parts.wait_for_capacity(PARTS_IN_FLIGHT).await {
                let _ = parts.abort().await;
                return Err(error);
            }
            parts.put(pending.into());
            Ok(parts)
        })?;
        self.parts = Some(parts);
        Ok(())
    }
}

impl Write for Upload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.pending.extend_from_slice(bytes);
        if self.pending.len() >= PART_BYTES {
            self.send_part()?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        if let Some(parts) = self.parts.take() {
            let _ = self.key.bucket.wait(parts.abort());
        }
    }
}
