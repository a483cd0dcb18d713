//! Notes that state the same rule, and notes that state opposite ones. `docs/duplicates.md` has the method.

mod advice;
mod grouping;
mod like;
mod neighbours;
mod profile;
mod report;
mod rules;
mod similarity;
mod stance;
mod twins;

use serde::{Deserialize, Serialize};

use crate::catalog::{Catalog, Filter, Selection};
use crate::models::Vectors;
pub use like::{LikeHit, like, repeats};
pub use report::Group;
use similarity::Comparison;

pub const DEFAULT_THRESHOLD: f32 = 0.5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Relation {
    Identical,
    Duplicate,
    Conflict,
}

impl Relation {
    pub fn name(self) -> &'static str {
        match self {
            Self::Identical => "identical",
            Self::Duplicate => "duplicate",
            Self::Conflict => "conflict",
        }
    }
}

/// The strongest first, and conflicts after all duplicates.
pub fn groups(
    catalog: &Catalog,
    filter: &Filter,
    selection: &Selection,
    vectors: Option<&Vectors>,
    threshold: f32,
) -> Vec<Group> {
    let (rules, profiles) = rules::collect(catalog, filter, selection, vectors);
    let comparison = Comparison::new(&rules, profiles, rules.len() as u32);
    report::describe(catalog, &rules, grouping::group(&comparison, threshold))
}
