//! The search index, which follows the log and is a cache. It only says which records may match.

mod embedded;
mod follower;
mod opensearch;

use std::time::Duration;

use anyhow::Result;

use crate::Store;
pub use embedded::Embedded;
pub use follower::Follower;
pub use opensearch::{Layout, OpenSearch};
use whydex_core::search::{Admitted, Picked, Sought};

pub trait Retriever: Send + Sync {
    /// Brings the index one batch nearer to the end of the log, and says whether more is waiting.
    fn follow(&self, store: &Store) -> Result<bool>;

    /// The index holds every record up to this sequence number.
    fn reached(&self) -> i64;

    fn pick(&self, sought: &Sought, admitted: &Admitted, limit: usize) -> Result<Picked>;
}

/// How long a query waits for the index to catch up, and then to answer. A machine waits for both.
pub fn patience() -> Duration {
    let is_tested_under_load = whydex_sources::fault::is_injected("deadline");
    Duration::from_secs(if is_tested_under_load { 40 } else { 3 })
}
