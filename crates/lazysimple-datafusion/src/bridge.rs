//! Between DataFusion's async world and the table crate's blocking one.

use datafusion::common::runtime::SpawnedTask;
use datafusion::datasource::listing::ListingTableUrl;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::runtime_env::RuntimeEnv;
use lazysimple::FrontEnd;
use lazysimple_table::Location;

/// The error, with its cures as they are given in `OPTIONS`.
pub(crate) fn external(error: impl Into<lazysimple_table::Error>) -> DataFusionError {
    DataFusionError::External(Box::new(error.into().worded_for(FrontEnd::Sql)))
}

/// Does `work` off the async threads. The task that waits is idle meanwhile, so no more threads
/// are busy than DataFusion has partitions.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> lazysimple_table::Result<T> + Send + 'static,
) -> Result<T> {
    let joined = SpawnedTask::spawn_blocking(work).join_unwind().await;
    joined.map_err(|error| DataFusionError::ExecutionJoin(error.into()))?.map_err(external)
}

/// In the session's store for the URL, if it has one. Local files are read directly.
pub(crate) fn locate(runtime: &RuntimeEnv, location: &str) -> Result<Location> {
    let in_store = || {
        let (scheme, rest) = location.split_once("://").filter(|(scheme, _)| *scheme != "file")?;
        let (authority, key) = rest.split_once('/').unwrap_or((rest, ""));
        let find = |scheme| {
            let url = ListingTableUrl::parse(format!("{scheme}://{authority}/")).ok()?;
            runtime.object_store(url.object_store()).ok()
        };
        let store =
            find(scheme).or_else(|| ["s3a", "s3n"].contains(&scheme).then(|| find("s3"))?)?;
        // What is before an @ may be a password, and the URL goes into messages.
        let url = format!("{scheme}://{}", authority.rsplit('@').next()?);
        Some(Location::in_store(store, &url, key, tokio::runtime::Handle::current()))
    };
    in_store().map_or_else(|| Location::parse(location).map_err(external), Ok)
}
