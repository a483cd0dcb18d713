//! The tantivy index, and the one `reconcile` that makes it agree with the disk.
//!
//! The index is its own manifest: each document carries the stamp of its file. So one commit moves
//! both, and what to do is the difference between two sets of stamps.

mod directory;
mod doc_set;
mod documents;
mod error;
mod inverter;
mod lock;
mod merge;
mod open_segment;
mod plan;
mod reconcile;
mod report;
mod schema;
mod segments;
mod snapshot;
mod stock;
mod store;
#[cfg(test)]
mod tests;
mod turns;
mod writer;

pub use doc_set::Doc;
pub use reconcile::{Extent, Index};
pub use report::{Progress, Report, Undated};
pub use schema::{Row, Zone, kind_hash, note_id};
pub use snapshot::{Posting, Snapshot};
pub use stock::{Indexer, build_with};
pub use store::Usage;
pub use turns::{Missing, Standing, TurnDocument, TurnFeed, TurnIndex, turn_stamp};
