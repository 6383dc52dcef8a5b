//! Runs work without the GIL, so that Ctrl-C stops it and a forked child has threads for it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::errors::exception;

static FIRST_PROCESS: OnceLock<u32> = OnceLock::new();
static CHILD_POOL: Mutex<Option<(u32, &'static ThreadPool)>> = Mutex::new(None);

pub fn note_first_process() {
    FIRST_PROCESS.get_or_init(std::process::id);
}

/// The threads of rayon's global pool do not survive a `fork`, so a child makes its own.
pub fn with_threads<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let process = std::process::id();
    if FIRST_PROCESS.get() == Some(&process) {
        return work();
    }
    let mut own = CHILD_POOL.lock().unwrap_or_else(PoisonError::into_inner);
    if own.is_none_or(|(owner, _)| owner != process) {
        *own = ThreadPoolBuilder::new()
            .build()
            .ok()
            .map(|pool| (process, &*Box::leak(Box::new(pool))));
    }
    let pool = *own;
    drop(own);
    match pool {
        Some((_, pool)) => pool.install(work),
        None => work(),
    }
}

/// Python runs signal handlers only on its main thread, which therefore waits and asks. When one
/// raises, this sets `stop`, lets the work clean up, and passes the exception on.
pub fn interruptible<T: Send>(
    py: Python,
    stop: &Arc<AtomicBool>,
    work: impl FnOnce() -> lazysimple_table::Result<T> + Send,
) -> PyResult<T> {
    py.detach(|| {
        std::thread::scope(|scope| {
            let (running, watch) = mpsc::channel::<()>();
            let worker = scope.spawn(move || (with_threads(work), drop(running)).0);
            while watch.recv_timeout(Duration::from_millis(50)) == Err(RecvTimeoutError::Timeout) {
                Python::attach(|py| py.check_signals())
                    .inspect_err(|_| stop.store(true, Ordering::Relaxed))?;
            }
            worker
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                .map_err(exception)
        })
    })
}
