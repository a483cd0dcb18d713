//! A Codex fork may begin by replaying its parent's records, all with the time of the fork.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::json::text_at;

/// A replay is written at once, and clocks that count in seconds are out by this much.
const MOMENT: SignedDuration = SignedDuration::from_secs(1);
const LONGEST_REPLAY: SignedDuration = SignedDuration::from_secs(60);

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Fork {
    made: Timestamp,
    /// When its first record was written, which may be long after it was made.
    written: Timestamp,
    /// During the replay, the last time that is known of the parent.
    replayed: Option<Timestamp>,
}

impl Fork {
    pub fn of(header: &Value, written: Timestamp) -> Option<Self> {
        header["forked_from_id"].is_string().then(|| Self {
            made: text_at(&header["timestamp"]).parse().unwrap_or(written),
            written,
            replayed: None,
        })
    }

    /// The parent's header is replayed too.
    pub fn note_header(&mut self, header: &Value) {
        let began = text_at(&header["timestamp"]).parse().ok();
        self.replayed = began.filter(|&it| it < self.made).or(self.replayed);
    }

    pub fn start_task(&mut self, task: &Value, written: Timestamp) {
        let started = task["started_at"].as_i64();
        let started = started.and_then(|it| Timestamp::from_second(it).ok());
        let delay = written.duration_since(self.written);
        self.replayed = match started.or_else(|| time_in_id(text_at(&task["turn_id"]))) {
            Some(time) => {
                (self.made.duration_since(time) > MOMENT && delay < LONGEST_REPLAY).then_some(time)
            }
            None => self.replayed.filter(|_| delay < MOMENT),
        };
    }

    pub fn is_replaying(&self) -> bool {
        self.replayed.is_some()
    }

    /// When a record happened that was `written` then.
    pub fn true_time(&mut self, written: Timestamp) -> Timestamp {
        let is_soon = written.duration_since(self.written) < LONGEST_REPLAY;
        self.replayed = self.replayed.filter(|_| is_soon);
        self.replayed.unwrap_or(written)
    }
}

/// A UUID of version 7 begins with the millisecond in which it was made.
fn time_in_id(id: &str) -> Option<Timestamp> {
    let digits = id.get(..13).filter(|_| id.get(13..15) == Some("-7"))?;
    Timestamp::from_millisecond(i64::from_str_radix(&digits.replace('-', ""), 16).ok()?).ok()
}
