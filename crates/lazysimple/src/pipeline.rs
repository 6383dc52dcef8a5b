//! Runs jobs on rayon's workers and gives their results in order, with a bounded number in flight.
//!
//! The thread that waits for a result runs jobs itself, and waits only for one that a worker has
//! already started. So nothing deadlocks when the pool is busy, has one thread, or did not survive
//! a `fork`.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

/// An ordered, bounded queue of jobs. Dropping it abandons those that have not started.
pub struct Pipeline<J, T> {
    shared: Arc<Shared<J, T>>,
    /// `None` until it matters, since asking rayon starts its threads.
    threads: Option<usize>,
    in_flight: usize,
}

struct Shared<J, T> {
    work: Box<dyn Fn(J) -> T + Send + Sync>,
    state: Mutex<State<J, T>>,
    first_is_done: Condvar,
}

struct State<J, T> {
    waiting: VecDeque<J>,
    /// A place for the result of each job that has started, in order.
    started: VecDeque<Option<std::thread::Result<T>>>,
    /// How many results have been taken.
    taken: usize,
    helpers: usize,
}

impl<J: Send + 'static, T: Send + 'static> Pipeline<J, T> {
    /// `threads` counts the calling thread. The default is the size of rayon's pool.
    pub fn new(threads: Option<usize>, work: impl Fn(J) -> T + Send + Sync + 'static) -> Self {
        let state =
            State { waiting: VecDeque::new(), started: VecDeque::new(), taken: 0, helpers: 0 };
        let shared = Shared {
            work: Box::new(work),
            state: Mutex::new(state),
            first_is_done: Condvar::new(),
        };
        Self {
            shared: Arc::new(shared),
            threads: threads.map(|threads| threads.max(1)),
            in_flight: 0,
        }
    }

    /// Whether a result should be taken before another job is added.
    pub fn is_full(&self) -> bool {
        self.threads.is_some_and(|threads| {
            self.in_flight >= (threads - 1).saturating_mul(3).saturating_add(threads.min(2))
        })
    }

    /// Adds a job.
    pub fn push(&mut self, job: J) {
        self.in_flight += 1;
        let mut state = self.shared.lock();
        state.waiting.push_back(job);
        // A lone job is left to the caller, so that small inputs start no threads.
        if self.in_flight > 1
            && state.helpers + 1 < *self.threads.get_or_insert_with(rayon::current_num_threads)
        {
            state.helpers += 1;
            drop(state);
            let shared = self.shared.clone();
            rayon::spawn(move || {
                let mut state = shared.lock();
                while !state.waiting.is_empty() {
                    state = shared.run_next(state);
                }
                state.helpers -= 1;
            });
        }
    }

    /// The result of the oldest job, or `None` if there are no jobs.
    pub fn pop(&mut self) -> Option<T> {
        self.in_flight = self.in_flight.checked_sub(1)?;
        let mut state = self.shared.lock();
        loop {
            if let Some(result) = state.started.front_mut().and_then(Option::take) {
                state.started.pop_front();
                state.taken += 1;
                drop(state);
                return Some(result.unwrap_or_else(|panic| resume_unwind(panic)));
            }
            state = if state.waiting.is_empty() {
                self.shared.first_is_done.wait(state).unwrap_or_else(PoisonError::into_inner)
            } else {
                self.shared.run_next(state)
            };
        }
    }

    /// Tops the queue up from `jobs`, then gives the oldest result.
    pub fn next_from(&mut self, jobs: &mut impl Iterator<Item = J>) -> Option<T> {
        while !self.is_full()
            && let Some(job) = jobs.next()
        {
            self.push(job);
        }
        self.pop()
    }
}

impl<J, T> Shared<J, T> {
    fn lock(&self) -> MutexGuard<'_, State<J, T>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs the next waiting job, with the lock released meanwhile.
    fn run_next<'a>(
        &'a self,
        mut state: MutexGuard<'a, State<J, T>>,
    ) -> MutexGuard<'a, State<J, T>> {
        let Some(job) = state.waiting.pop_front() else { return state };
        let number = state.taken + state.started.len();
        state.started.push_back(None);
        drop(state);
        let result = catch_unwind(AssertUnwindSafe(|| (self.work)(job)));
        let mut state = self.lock();
        let place = number - state.taken;
        state.started[place] = Some(result);
        if place == 0 {
            self.first_is_done.notify_one();
        }
        state
    }
}

impl<J, T> Drop for Pipeline<J, T> {
    fn drop(&mut self) {
        let abandoned = std::mem::take(&mut self.shared.lock().waiting);
        drop(abandoned);
    }
}
