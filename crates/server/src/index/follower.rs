//! Keeps an index following the log, on a thread of its own.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::Retriever;
use crate::Store;

/// Other servers write to the log too, and tell nobody.
const POLLING_INTERVAL: Duration = Duration::from_secs(1);
/// While a query waits for another server to feed the index, it is looked at so often.
const URGED_INTERVAL: Duration = Duration::from_millis(30);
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
    /// Why it got no further at the last try.
    failure: Option<String>,
    is_stopped: bool,
}

impl Follower {
    /// Returns once it is stopped.
    pub fn run(&self, retriever: &dyn Retriever, store: &Store) {
        while !self.state().is_stopped {
            let outcome = retriever.follow(store);
            let has_more = matches!(outcome, Ok(true));
            let failure = outcome.err().map(|error| format!("{error:#}"));
            let mut state = self.state();
            match &failure {
                _ if failure == state.failure => {}
                Some(cause) => log::warn!("the index does not follow the log: {cause}"),
                None => log::info!("the index follows the log again"),
            }
            let before = std::mem::replace(&mut state.reached, retriever.reached());
            state.failure = failure;
            self.has_changed.notify_all();
            let (least, most) = match (has_more, state.reached == before) {
                (true, _) => continue,
                (false, true) => (URGED_INTERVAL, POLLING_INTERVAL),
                (false, false) => (Duration::ZERO, GATHERING_TIME),
            };
            drop(state);
            std::thread::sleep(least);
            let is_idle = |it: &mut State| !it.is_stopped && (!it.is_urged || it.failure.is_some());
            let rested = (self.has_changed).wait_timeout_while(self.state(), most, is_idle);
            rested.unwrap_or_else(PoisonError::into_inner).0.is_urged = false;
        }
    }

    /// Says whether the index has got to `sequence` in time. Nobody waits for one that is failing.
    pub fn wait_for(&self, sequence: i64, patience: Duration) -> bool {
        let is_behind = |state: &mut State| {
            let is_behind =
                state.reached < sequence && !state.is_stopped && state.failure.is_none();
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
