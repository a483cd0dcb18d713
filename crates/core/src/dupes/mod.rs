//! Notes that state the same rule, and notes that state opposite ones.
//!
//! Notes become rules (`rule`), each rule is given its nearest neighbours (`tfidf`, `meaning`), a
//! logistic model says how alike two neighbours are (`comparison`), their wording says whether they
//! agree (`stance`), and pairs are joined into groups (`linkage`). See `docs/duplicates.md`.

mod advice;
mod comparison;
mod content;
mod covering;
mod digest;
mod doubt;
mod few;
mod graph;
mod group;
mod grouping;
mod linkage;
mod listed;
mod meaning;
mod pairs;
mod rule;
mod stance;
mod tfidf;
mod word;

pub use comparison::DEFAULT_THRESHOLD;
pub use digest::{DigestLine, digest};
pub use few::{Match, Overlaps, Subject, conflicts_among, matches, overlaps};
pub use group::{Group, Relation};
pub use grouping::{Wanted, groups, groups_with_keys};
pub use pairs::{Pair, candidate_pairs, opposites};
