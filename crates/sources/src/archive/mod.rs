//! The turns of past conversations. Once a transcript has expired this is their only copy, so
//! nothing here replaces, repairs or deletes it unasked. `docs/archive.md` has the format.

mod capture;
mod consent;
mod cursors;
mod database;
mod error;
mod exchange;
mod masking;
mod memory_owners;
mod migration;
mod pages;
mod record;
mod repair;
mod salvage;
mod session_facts;
mod sessions;
mod stamps;
#[cfg(test)]
mod tests;
pub(crate) mod workplace;
mod writing;

pub use capture::Capture;
pub use cursors::{Cursors, Drift, Unreadable};
pub use database::{Archive, Revision, StoredTurn};
pub use error::ArchiveError;
pub use exchange::{Exported, Import, LeftOut};
pub use record::{Record, Sighting, is_tombstone, title_tombstone, tombstone};
pub use salvage::Losses;
pub use sessions::TurnOutline;
pub use stamps::TurnStamp;
pub use writing::{Arrival, Batch, StoreCounts};
