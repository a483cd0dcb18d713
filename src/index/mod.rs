//! The tantivy index, and the one `reconcile` that makes it agree with the disk.
//!
//! The index is its own manifest: each document carries the stamp of its file. So one commit moves
//! both, and what to do is the difference between two sets of stamps.

mod directory;
mod inverter;
mod lock;
mod plan;
mod reconcile;
mod schema;
mod snapshot;
mod store;
mod writer;

pub use reconcile::{Extent, Index, Report};
pub use schema::{Row, Zone, kind_hash, note_id};
pub use snapshot::{Doc, Snapshot};
pub use store::Usage;

/// Told how much of a long job is done, and how much there is.
pub type Progress<'a> = &'a (dyn Fn(u64, u64) + Sync);
