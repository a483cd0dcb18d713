//! Keeps an index following the log, on a thread of its own.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::Retriever;
use crate::Store;

/// Other servers write to the log too, and tell nobody.
const POLLING_INTERVAL: Duration = Duration::from_secs(1);
/// A long sync is indexed in batches of this much time, and not in many small commits.
const GATHERING_TIME: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Follower {
    state: Mutex<State>,
    has_changed: Condvar,
}

#[derive(Default)]
struct State {
    /// The index holds every record up to this sequence number.
    reached: i64,
    /// Whether someone waits for it to get further.
    is_urged: bool,
    is_stopped: bool,
}

impl Follower {
    /// Returns once it is stopped.
    pub fn run(&self, retriever: &dyn Retriever, store: &Store) {
        let mut last_failure = None;
        while !self.state().is_stopped {
            let outcome = retriever.follow(store);
            let mut state = self.state();
            let has_moved = outcome
                .as_ref()
                .is_ok_and(|&it| it != std::mem::replace(&mut state.reached, it));
            let failure = outcome.err().map(|error| format!("{error:#}"));
            if let Some(cause) = failure.as_ref().filter(|_| failure != last_failure) {
                log::warn!("the index does not follow the log: {cause}");
            }
            last_failure = failure;
            self.has_changed.notify_all();
            let rest = if has_moved {
                GATHERING_TIME
            } else {
                POLLING_INTERVAL
            };
            let is_idle =
                |it: &mut State| !it.is_stopped && (!it.is_urged || last_failure.is_some());
            let rested = self.has_changed.wait_timeout_while(state, rest, is_idle);
            rested.unwrap_or_else(PoisonError::into_inner).0.is_urged = false;
        }
    }

    /// Says whether the index has got to `sequence` in time.
    pub fn wait_for(&self, sequence: i64, patience: Duration) -> bool {
        let is_behind = |state: &mut State| {
            let is_behind = state.reached < sequence && !state.is_stopped;
            if is_behind && !std::mem::replace(&mut state.is_urged, true) {
                self.has_changed.notify_all();
            }
            is_behind
        };
        let waited = self
            .has_changed
            .wait_timeout_while(self.state(), patience, is_behind);
        waited.unwrap_or_else(PoisonError::into_inner).0.reached >= sequence
    }

    pub fn stop(&self) {
        self.state().is_stopped = true;
        self.has_changed.notify_all();
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
