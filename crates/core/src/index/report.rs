//! What a scan of the notes tells its caller, during the work and after it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Told how much of a long job is done, and how much there is.
pub type Progress<'a> = &'a (dyn Fn(u64, u64) + Sync);

/// A note whose `modified` is not one clear date. It quotes the note, and so is never logged.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Undated {
    pub path: Box<str>,
    pub value: String,
}

/// What one scan did, and how long each phase took.
#[derive(Default)]
pub struct ScanReport {
    pub places_scanned: usize,
    /// Files that were indexed.
    pub files_read: usize,
    pub bytes_read: u64,
    /// Files that were compared by content, because they were too recent for their stamp to tell.
    pub files_compared: usize,
    pub is_new_index: bool,
    /// What was wrong with the index that a new one has replaced.
    pub damage: Option<String>,
    pub undated: Vec<Undated>,
    pub walk: Duration,
    pub read: Duration,
    pub index: Duration,
    pub commit: Duration,
}
