//! The tantivy indexes. Each corpus has one [`Index`], which a [`Feed`] keeps up to date.

mod commits;
mod directory;
mod doc_set;
mod documents;
mod error;
mod files;
mod inverter;
mod lifecycle;
mod lock;
mod merge;
mod open_segment;
mod plan;
mod report;
mod schema;
mod segments;
mod snapshot;
mod store;
#[cfg(test)]
mod tests;
pub(crate) mod turn_document;
mod turns;
mod vocabulary;
mod work_terms;
mod writer;

pub use commits::CommitFeed;
pub use doc_set::Doc;
pub use files::{FileFeed, ScanHistory};
pub use lifecycle::{Feed, Index};
pub use report::{Progress, ScanReport, Undated};
pub use schema::{Row, Zone, agent_hash, document_id, kind_hash};
pub use snapshot::{Posting, Snapshot};
pub use store::Usage;
pub use turns::{TurnFeed, turn_stamp};
