//! The tantivy indexes. Each corpus has one [`Index`], which a [`Feed`] keeps up to date.

mod commits;
mod directory;
mod doc_set;
mod documents;
mod error;
mod extract;
mod files;
mod inverter;
mod lifecycle;
mod lock;
mod log;
mod merge;
mod open_segment;
mod plan;
mod report;
mod schema;
mod segments;
mod snapshot;
mod store;
mod terms;
#[cfg(test)]
mod tests;
pub(crate) mod turn_document;
mod turns;
mod vocabulary;
mod work_terms;
mod writer;

pub use self::log::{Change, Changes, Log, LogFeed, Searchable};
pub use commits::CommitFeed;
pub use doc_set::Doc;
pub(crate) use extract::{index_held_notes, index_held_turns};
pub use files::{FileFeed, ScanHistory};
pub use lifecycle::{Feed, Index};
pub use report::{Progress, ScanReport, Undated};
pub use schema::{Row, Zone, agent_hash, document_id, kind_hash};
pub use snapshot::{Posting, Snapshot};
pub use store::Usage;
pub use terms::Terms;
pub use turns::{TurnFeed, turn_stamp};
