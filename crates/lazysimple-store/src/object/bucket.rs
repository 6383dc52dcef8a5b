//! Runs a store's async requests for callers that block.

use std::io;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use object_store::ObjectStore;
use tokio::runtime::Handle;

use crate::credentials::store_error;

/// Where a request leaves its result. Waiting on it, unlike `block_on`, works inside a runtime.
pub(super) type Slot<T> = Arc<OnceLock<io::Result<T>>>;

type MakeStore = Box<dyn Fn() -> object_store::Result<Arc<dyn ObjectStore>> + Send + Sync>;

pub(crate) struct Bucket {
    pub(super) store: Arc<dyn ObjectStore>,
    /// Such as `s3a://bucket`, as the user spelt it.
    pub(super) url: String,
    runtime: Handle,
    /// Makes a client for requests that may be long in answering, if `store` is not one.
    make_patient: Option<MakeStore>,
    patient: OnceLock<Arc<dyn ObjectStore>>,
}

/// Fills its slot when dropped, so that nobody waits for ever on a request that was abandoned.
struct Pending<T>(Slot<T>);

impl<T> Drop for Pending<T> {
    fn drop(&mut self) {
        self.0.get_or_init(|| Err(io::Error::other("the request was abandoned")));
    }
}

impl Bucket {
    pub fn new(store: Arc<dyn ObjectStore>, url: &str, runtime: Handle) -> Self {
        Self { store, url: url.to_owned(), runtime, make_patient: None, patient: OnceLock::new() }
    }

    #[cfg(feature = "s3")]
    pub(super) fn with_patient_store(mut self, make: MakeStore) -> Self {
        self.make_patient = Some(make);
        self
    }

    /// The client for uploads and copies, whose reply comes only when all bytes have arrived.
    pub(super) fn patient_store(&self) -> io::Result<Arc<dyn ObjectStore>> {
        let Some(make) = &self.make_patient else { return Ok(self.store.clone()) };
        if let Some(store) = self.patient.get() {
            return Ok(store.clone());
        }
        let store = make().map_err(store_error)?;
        Ok(self.patient.get_or_init(|| store).clone())
    }

    /// Starts a request.
    pub(super) fn spawn<T: Send + Sync + 'static>(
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

    /// Runs a request to its end.
    pub(super) fn wait<T: Send + 'static>(
        &self,
        request: impl Future<Output = object_store::Result<T>> + Send + 'static,
    ) -> io::Result<T> {
        let slot = self.spawn(async { Ok(Mutex::new(Some(request.await?))) });
        let result = slot.wait().as_ref().map_err(copy_error)?;
        let mut result = result.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(result.take().expect("only this call takes it"))
    }
}

pub(super) fn copy_error(error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), error.to_string())
}
