//! Ranked search. `docs/search.md` lists the signals.
//!
//! A query goes one way, through the stages that `rank` calls in order: `understand`, `retrieve`,
//! `collapse`, `load` and `rescore`. Each corpus is ranked apart, and `merge` joins the hits.
//! Whether the best document is good enough is for the caller to judge.

mod bm25f;
mod collapse;
mod collection;
mod concept;
mod explain;
mod hit;
mod language;
mod last_word;
mod load;
mod matches;
mod meaning;
mod merge;
mod order;
mod picking;
mod query;
mod rank;
mod rescore;
mod retrieve;
mod sessions;
mod signals;
mod snippet;
mod sought;
mod spelling;
mod steering;
mod understand;

pub use bm25f::idf_among;
pub use collection::Collection;
pub use concept::{Concept, Origin};
pub use explain::Contribution;
pub use hit::{Hit, Results, hits, hits_with_notes, ranking_examples};
pub use last_word::last_word;
pub use matches::{EXAMINED_BYTES, Match, densest, presence};
pub use meaning::Meaning;
pub use merge::{in_each, search};
pub use picking::{Admitted, Picked, pick};
pub use query::Query;
pub use rank::Ranking;
pub use rescore::Ranked;
pub use snippet::passage;
pub use sought::{Sought, SoughtWord};
pub use steering::Steering;
pub use understand::{Intent, Understood};

#[cfg(test)]
mod tests;
