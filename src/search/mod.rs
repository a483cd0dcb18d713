//! Ranked search. `docs/ranking.md` explains the method and gives its figures.
//!
//! A query becomes concepts, BM25F scores every note that holds one, meaning is added where it is
//! on, and the best few notes are then read to see how closely the words stand together.

mod bm25f;
mod closeness;
mod concepts;
mod confidence;
mod filter;
mod hit;
mod matches;
mod meaning;
mod order;
mod passage;
mod query;
mod rank;
mod spelling;
mod why;

pub use filter::{Filter, Sieve};
pub use hit::{Contribution, Hit, Results, hits_with_notes, likely_to_help, search};
pub use meaning::Meaning;
pub use query::Query;
pub use why::{Connection, Role, WhyHit, why};

pub fn p(name: &'static str, default: f32) -> f32 {
    static ALL: std::sync::LazyLock<std::collections::HashMap<String, f32>> = std::sync::LazyLock::new(|| {
        std::env::vars().filter_map(|(k, v)| Some((k.strip_prefix("WX_")?.to_owned(), v.parse().ok()?))).collect()
    });
    ALL.get(name).copied().unwrap_or(default)
}
