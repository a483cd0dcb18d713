//! The only code that writes to a user's files.
//!
//! A command changes files in a `Draft`, which becomes a plan: a list of edits, each with the state
//! that it expects to find. The plan goes into the journal, synced, before the first edit is made.
//! Undoing is a plan too, made from the journal and the disk.

mod combined;
mod diff;
mod draft;
mod edit;
mod entries;
mod exact_text;
mod fix;
mod forget;
mod journal;
mod keep;
mod merge;
mod merged_text;
mod named;
mod original;
mod plan;
mod promote;
mod relink;
mod reversal;
mod sentences;
mod state;
mod three_way;
mod undo;
mod wording;

pub use diff::FileDiff;
pub use fix::fix;
pub use forget::forget;
pub use journal::{Journal, SavedChange};
pub use keep::{keep_finding, keep_group};
pub use merge::merge;
pub use plan::Plan;
pub use promote::promote;
pub use undo::{undo, undo_since};
pub use wording::{Revise, Wording};
