//! S3 as the environment sets it up, on a runtime of our own.

use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use object_store::ClientConfigKey;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use tokio::runtime::{Builder, Handle, Runtime};

use super::doubled_slash::Connector;
use super::{Bucket, Key};
use crate::credentials::store_error;
use crate::error::{Error, Result};

/// The limit on a whole request. It lets the parts that are in flight go up at 30 KB a second.
const REQUEST_TIMEOUT: &str = "30m";
/// The limit on silence. The HTTP client counts the time of sending as silence, so uploads lack it.
const READ_TIMEOUT: &str = "30s";

/// `rest` is `bucket/key`.
pub(crate) fn parse(scheme: &str, rest: &str) -> Result<Key> {
    let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
    if bucket.contains(':') && rest.contains('@') {
        let cure =
            "give S3 credentials in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, not in the URL";
        return Err(Error::Url(cure.to_owned()));
    }
    let mut patient = AmazonS3Builder::from_env().with_bucket_name(bucket);
    let endpoint = (patient.get_config_value(&AmazonS3ConfigKey::S3Endpoint))
        .or_else(|| patient.get_config_value(&AmazonS3ConfigKey::Endpoint));
    // Whoever names an http:// endpoint means it.
    if endpoint.is_some_and(|url| url.starts_with("http://")) {
        patient = patient.with_allow_http(true);
    }
    let region = patient.get_config_value(&AmazonS3ConfigKey::Region);
    let connector = Connector {
        region: region.unwrap_or_else(|| "us-east-1".to_owned()),
        credentials: Arc::default(),
    };
    let patient = patient.with_http_connector(connector.clone());
    let patient = with_default(patient, ClientConfigKey::Timeout, REQUEST_TIMEOUT);
    let usual = with_default(patient.clone(), ClientConfigKey::ReadTimeout, READ_TIMEOUT);

    let refused = |error| Error::Url(format!("cannot set up S3: {}", store_error(error)));
    let store = usual.build().map_err(refused)?;
    connector.credentials.get_or_init(|| store.credentials().clone());
    let patient = patient.with_credentials(store.credentials().clone());
    let url = format!("{scheme}://{bucket}");
    let runtime = runtime().map_err(|error| Error::io(&url, error))?;
    let bucket = Bucket::new(Arc::new(store), &url, runtime)
        .with_patient_store(Box::new(move || Ok(Arc::new(patient.clone().build()?))));
    Ok(Key::new(bucket, key))
}

/// Sets `key`, unless the environment has.
fn with_default(builder: AmazonS3Builder, key: ClientConfigKey, value: &str) -> AmazonS3Builder {
    if std::env::var_os(format!("AWS_{}", key.as_ref().to_uppercase())).is_some() {
        return builder;
    }
    builder.with_config(AmazonS3ConfigKey::Client(key), value)
}

/// One for each process, since a runtime's threads do not survive a `fork`.
fn runtime() -> io::Result<Handle> {
    static RUNTIMES: Mutex<Vec<(u32, Runtime)>> = Mutex::new(Vec::new());
    let mut runtimes = RUNTIMES.lock().unwrap_or_else(PoisonError::into_inner);
    let process = std::process::id();
    if let Some((owner, runtime)) = runtimes.last()
        && *owner == process
    {
        return Ok(runtime.handle().clone());
    }
    let runtime = Builder::new_multi_thread().enable_all().build()?;
    let handle = runtime.handle().clone();
    runtimes.push((process, runtime));
    Ok(handle)
}
