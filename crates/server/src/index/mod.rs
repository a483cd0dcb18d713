//! The search index, which follows the log and is a cache. It only says which records may match.

mod embedded;
mod follower;

use anyhow::Result;

use crate::Store;
pub use embedded::Embedded;
pub use follower::Follower;
use whydex_core::search::{Admitted, Picked, Sought};

pub trait Retriever: Send + Sync {
    /// Brings the index one batch nearer to the end of the log, and says up to which sequence
    /// number it holds every record.
    fn follow(&self, store: &Store) -> Result<i64>;

    fn pick(&self, sought: &Sought, admitted: &Admitted, limit: usize) -> Result<Picked>;
}
