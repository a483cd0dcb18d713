//! Brings the index up to date and answers a request from it. The daemon holds one engine for good;
//! without a daemon, each command makes its own. So both give the same answers.

mod answer;
mod archiving;
mod asker;
mod commits;
mod conversations;
mod extract;
mod fresh;
mod overview;
mod projects;
mod refresh;
mod relevance;
mod request;
mod semantic;
mod settled;
mod sync;
mod team;
mod warning;

pub use answer::Embedding;
pub use archiving::{ArchiveStatus, FoundAgent};
pub use asker::Asker;
pub use fresh::Fresh;
pub use overview::{IndexInfo, Overview, RootInfo};
pub use projects::change_privacy_records;
pub use refresh::{Changes, Engine, Refresh, Watch};
pub use request::*;
pub use semantic::SemanticStatus;
pub use sync::{Counts, Offer, SyncReport};
pub use warning::Warning;

#[cfg(test)]
mod tests;
