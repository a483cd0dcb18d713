//! A conversation may disprove what it found an hour before, so a turn is weighed against later ones.

use super::rescore::Ranked;
use crate::catalog::Catalog;

/// A turn is on the subject if it has this share of the best score in its project.
const ON_THE_SUBJECT: f32 = 2.0 / 3.0;

/// Of the turns that one query `found` in the project of `turn`, the latest that is on the subject
/// and has an answer, if that is later than `turn`.
pub fn last_word<'a>(
    turn: &Ranked,
    found: impl Iterator<Item = &'a Ranked>,
    catalog: &Catalog,
) -> Option<&'a Ranked> {
    let project = |it: &Ranked| catalog.place(it.loaded.doc).project;
    let time = |it: &Ranked| it.loaded.document.modified;
    let mut found = Vec::from_iter(found.filter(|it| project(it) == project(turn)));
    let best = found
        .iter()
        .map(|it| it.score)
        .fold(f32::MIN_POSITIVE, f32::max);
    found.retain(|it| it.score >= ON_THE_SUBJECT * best && it.loaded.document.messages.len() > 1);
    found
        .into_iter()
        .max_by_key(|it| time(it))
        .filter(|it| time(it) > time(turn))
}
