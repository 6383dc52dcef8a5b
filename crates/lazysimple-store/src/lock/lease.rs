//! A lock in an object store, made of conditional writes.
//!
//! The holder writes its object again every few seconds. Another writer watches the object, and
//! takes it over once it has not changed for [`TERM`]. No two clocks are compared.
//!
//! The holder also locks a local file that is named after its token. A writer on the same machine
//! learns from that file at once whether the holder lives.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant, SystemTime};

use object_store::{PutMode, UpdateVersion};

use crate::local::unless_absent;
use crate::object::{Key, SmallObject};

/// How long a lease lasts without being renewed.
const TERM: Duration = if cfg!(test) { Duration::from_secs(1) } else { Duration::from_secs(30) };
const RENEWALS_PER_TERM: u32 = 10;

pub(super) struct Lease {
    state: Arc<Mutex<State>>,
    renewer: Option<Renewer>,
    _sign_of_life: Option<File>,
}

struct Renewer {
    /// Dropping it ends the thread.
    stop: Sender<()>,
    thread: JoinHandle<()>,
}

struct State {
    key: Key,
    token: String,
    /// Makes each write differ, since an ETag may be a digest of the content.
    writes: u64,
    /// `None` while there is no object.
    version: Option<UpdateVersion>,
    /// By the wall clock, which unlike `Instant` runs while a machine sleeps.
    renewed: SystemTime,
}

impl Lease {
    pub fn try_take(key: &Key) -> io::Result<Option<Self>> {
        let token = crate::unique_name();
        let sign_of_life = File::create_new(sign_of_life(&token)).ok();
        let sign_of_life = sign_of_life.filter(|file| file.try_lock().is_ok());
        let renewed = SystemTime::now();
        let mut state = State { key: key.clone(), token, writes: 0, version: None, renewed };
        let is_taken = state.take();
        if !matches!(is_taken, Ok(true)) {
            forget(&state.token);
            return is_taken.map(|_| None);
        }

        let state = Arc::new(Mutex::new(state));
        let shared = state.clone();
        let (stop, stopped) = mpsc::channel();
        let thread = std::thread::Builder::new().name("lease".into()).spawn(move || {
            while stopped.recv_timeout(TERM / RENEWALS_PER_TERM) == Err(RecvTimeoutError::Timeout) {
                // `check` reports a lease that is lost.
                let _ = lock(&shared).write();
            }
        })?;
        Ok(Some(Self {
            state,
            renewer: Some(Renewer { stop, thread }),
            _sign_of_life: sign_of_life,
        }))
    }

    pub fn check(&self) -> io::Result<()> {
        let mut state = lock(&self.state);
        let is_fresh = state.renewed.elapsed().is_ok_and(|age| age < TERM / 3);
        if is_fresh || state.write()? { Ok(()) } else { Err(super::lost()) }
    }

    pub fn release(&mut self) -> io::Result<()> {
        if let Some(Renewer { stop, thread }) = self.renewer.take() {
            drop(stop);
            let _ = thread.join();
        }
        self.check()?;
        let state = lock(&self.state);
        state.key.remove()?;
        forget(&state.token);
        Ok(())
    }
}

impl State {
    /// Whether the lease is now ours.
    fn take(&mut self) -> io::Result<bool> {
        if self.write()? {
            return Ok(true);
        }
        let Some(found) = unless_absent(self.key.get())? else { return self.write() };
        let holder = token_of(&found);
        match File::open(sign_of_life(&holder)) {
            Ok(file) if file.try_lock().is_err() => return Ok(false),
            Ok(_) => forget(&holder),
            Err(_) => {
                let start = Instant::now();
                while start.elapsed() < TERM {
                    std::thread::sleep(TERM / RENEWALS_PER_TERM / 2);
                    match unless_absent(self.key.get())? {
                        None => return self.write(),
                        Some(now) if now.bytes != found.bytes => return Ok(false),
                        Some(_) => {}
                    }
                }
            }
        }
        self.version = Some(found.version);
        self.write()
    }

    /// Writes the object, unless another writer has since we last saw it.
    fn write(&mut self) -> io::Result<bool> {
        let start = SystemTime::now();
        self.writes += 1;
        let text = format!("{} {}\n", self.token, self.writes).into_bytes();
        let mode = self.version.clone().map_or(PutMode::Create, PutMode::Update);
        let version = match self.key.put(text.clone(), mode) {
            Ok(version) => version,
            Err(error)
                if matches!(error.kind(), ErrorKind::AlreadyExists | ErrorKind::NotFound) =>
            {
                // A write whose reply was lost makes the next one conflict with it.
                match unless_absent(self.key.get())? {
                    Some(found) if found.bytes == text => found.version,
                    Some(found) if token_of(&found) == self.token => {
                        self.version = Some(found.version);
                        return self.write();
                    }
                    _ => return Ok(false),
                }
            }
            Err(error) => return Err(error),
        };
        self.version = Some(version);
        self.renewed = start;
        Ok(true)
    }
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

fn token_of(object: &SmallObject) -> String {
    let digits = object.bytes.iter().take_while(|byte| byte.is_ascii_hexdigit());
    digits.map(|&digit| char::from(digit)).collect()
}

fn sign_of_life(token: &str) -> PathBuf {
    std::env::temp_dir().join(format!("lazysimple-lease-{token}"))
}

fn forget(token: &str) {
    let _ = std::fs::remove_file(sign_of_life(token));
}

#[cfg(test)]
mod tests {
    use object_store::memory::InMemory;

    use super::*;
    use crate::object::Bucket;

    fn with_key(test: impl FnOnce(&Key)) {
        let runtime = tokio::runtime::Builder::new_multi_thread().build().unwrap();
        let bucket = Bucket::new(Arc::new(InMemory::new()), "mem://b", runtime.handle().clone());
        test(&Key::new(bucket, "lock"));
    }

    fn move_to_another_machine(lease: &Lease) {
        forget(&lock(&lease.state).token);
    }

    #[test]
    fn a_live_holder_keeps_its_lease() {
        with_key(|key| {
            let mut lease = Lease::try_take(key).unwrap().unwrap();
            assert!(Lease::try_take(key).unwrap().is_none());
            move_to_another_machine(&lease);
            assert!(Lease::try_take(key).unwrap().is_none());
            lease.release().unwrap();
            assert!(key.stat().unwrap().is_none());
        });
    }

    #[test]
    fn a_paused_holder_loses_its_lease_and_learns_so() {
        with_key(|key| {
            let mut paused = Lease::try_take(key).unwrap().unwrap();
            paused.renewer = None;
            move_to_another_machine(&paused);
            let mut next = Lease::try_take(key).unwrap().unwrap();
            assert_eq!(paused.check().unwrap_err().kind(), ErrorKind::ResourceBusy);
            assert!(paused.release().is_err());
            next.release().unwrap();
        });
    }
}
