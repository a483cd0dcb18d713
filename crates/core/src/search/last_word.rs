//! A conversation may disprove what it found an hour before, so a turn is weighed against later ones.

use std::cmp::Reverse;

use super::rescore::Ranked;
use crate::catalog::Catalog;
use whydex_text::{Folded, lexicon};

/// A turn is on the subject if it has this share of the best score in its project.
const ON_THE_SUBJECT: f32 = 2.0 / 3.0;
/// A turn that says that it corrects a finding needs less, since it seldom restates the problem.
const ON_THE_SUBJECT_IF_CORRECTING: f32 = 0.5;

/// Of the turns that one query `found` in the project of `turn` and after it, those that are on the
/// subject and have an answer: the latest that corrects a finding, or else the latest.
pub fn last_word<'a>(
    turn: &Ranked,
    found: impl Iterator<Item = &'a Ranked>,
    catalog: &Catalog,
) -> Option<&'a Ranked> {
    let project = |it: &Ranked| catalog.place(it.loaded.doc).project;
    let time = |it: &Ranked| it.loaded.document.modified;
    let mut found = Vec::from_iter(found.filter(|it| project(it) == project(turn)));
    let best = found.iter().map(|it| it.score).fold(0.0, f32::max);
    found.retain(|it| time(it) > time(turn) && it.loaded.document.messages.len() > 1);
    found.sort_by_key(|it| Reverse(time(it)));
    let corrects = |it: &&&Ranked| {
        it.score >= ON_THE_SUBJECT_IF_CORRECTING * best
            && lexicon::list("correcting").any_is_in(&Folded::new(&it.loaded.document.body))
    };
    let latest = || found.iter().find(|it| it.score > ON_THE_SUBJECT * best);
    found.iter().find(corrects).or_else(latest).copied()
}
