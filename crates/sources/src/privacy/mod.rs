//! Decides which projects are private or excluded.
//!
//! `observe.rs` gathers facts, `records.rs` carries them from run to run, and `verdict.rs` judges
//! them by the rules, without touching the disk.

mod caution;
mod mark;
mod observe;
mod records;
mod verdict;
pub(crate) mod viewer;

#[cfg(test)]
mod tests;

pub use caution::Caution;
pub(super) use mark::IGNORE_MARKER;
pub use mark::{Evidence, Mark, PrivacyRule, Restriction};
pub use records::PrivacyRecords;
pub(crate) use records::{GitRecord, ProjectRecord};
