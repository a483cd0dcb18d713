//! Ranked search. `docs/ranking.md` explains the method and gives its figures.
//!
//! A query becomes concepts, BM25F scores every note that holds one, meaning is added where it is
//! on, and the best few notes are then read to see how closely the words stand together.

mod bm25f;
mod closeness;
mod concepts;
mod confidence;
mod hit;
mod matches;
mod meaning;
mod order;
mod passage;
mod query;
mod rank;
mod related;
mod spelling;
mod why;

pub use hit::{Contribution, Hit, Results, hits_with_notes, likely_to_help, search};
pub use meaning::Meaning;
pub use query::Query;
pub use why::{Connection, Role, WhyHit, why};
