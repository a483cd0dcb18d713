//! Brings the index up to date and answers a request from it. The daemon holds one engine for good;
//! without a daemon, each command makes its own. So both give the same answers.

mod answer;
mod archiving;
mod conversations;
mod projects;
mod refresh;
mod request;
mod semantic;
mod warnings;

pub use answer::Embedding;
pub use archiving::ArchiveStatus;
pub use projects::change_privacy_records;
pub use refresh::{Changes, Engine, Fresh, Refresh, Watch};
pub use request::*;
pub use semantic::SemanticStatus;
