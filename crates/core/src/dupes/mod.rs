//! Notes that state the same rule, and notes that state opposite ones.
//!
//! Notes become rules (`rule`), each rule is given its nearest neighbours (`tfidf`, `meaning`), a
//! logistic model says how alike two neighbours are (`comparison`), their wording says whether they
//! agree (`stance`), and pairs are joined into groups (`linkage`). Where a judge has compared two
//! rules (`judging`), its verdict takes the place of all that. See `docs/tidy.md`.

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
mod instruction;
mod judging;
mod linkage;
mod listed;
mod meaning;
mod pairs;
mod promotion;
mod rule;
mod stance;
mod tfidf;
mod word;

pub use comparison::DEFAULT_THRESHOLD;
pub(crate) use covering::says_it_all;
pub use digest::{DigestLine, digest};
pub use few::{Match, Overlaps, Subject, conflicts_among, matches, overlaps};
pub use group::{Group, Member, Relation};
pub use grouping::{Wanted, groups, groups_with_keys};
pub(crate) use instruction::restates;
pub use judging::{Batch, JudgeReply, Pending, RuleScope, Verdicts, pending, pending_drafts};
pub use pairs::{Bearing, Pair, bearing_on, candidate_pairs};
