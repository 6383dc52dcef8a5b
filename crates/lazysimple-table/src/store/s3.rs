//! S3 as the environment sets it up, on a runtime of our own.

use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use object_store::aws::AmazonS3Builder;
use tokio::runtime::{Builder, Handle, Runtime};

use super::object::Key;
use crate::credentials::store_error;
use crate::error::{Error, Result};

/// `bucket/key`.
pub(super) fn parse(text: &str) -> Result<Key> {
    let (bucket, key) = text.split_once('/').unwrap_or((text, ""));
    if bucket.contains(':') && text.contains('@') {
        return Err(Error::Usage(
            "give S3 credentials in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, not in the URL"
                .to_owned(),
        ));
    }
    let mut builder = AmazonS3Builder::from_env().with_bucket_name(bucket);
    // Whoever names an http:// endpoint means it.
    if ["AWS_ENDPOINT_URL", "AWS_ENDPOINT"]
        .iter()
        .any(|name| std::env::var(name).is_ok_and(|url| url.starts_with("http://")))
    {
        builder = builder.with_allow_http(true);
    }
    let url = format!("s3://{bucket}");
    let refused = |error| Error::Usage(format!("cannot set up S3: {}", store_error(error)));
    let store = builder.build().map_err(refused)?;
    Ok(Key::new(Arc::new(store), &url, key, runtime().map_err(|error| Error::io(&url, error))?))
}

/// One for each process, since a runtime's threads do not survive a `fork`.
fn runtime() -> io::Result<Handle> {
    static RUNTIMES: Mutex<Vec<(u32, Runtime)>> = Mutex::new(Vec::new());
    let (mut runtimes, process) =
        (RUNTIMES.lock().unwrap_or_else(PoisonError::into_inner), std::process::id());
    if let Some((_, runtime)) = runtimes.last().filter(|(owner, _)| *owner == process) {
        return Ok(runtime.handle().clone());
    }
    let runtime = Builder::new_multi_thread().enable_all().build()?;
    let handle = runtime.handle().clone();
    runtimes.push((process, runtime));
    Ok(handle)
}
