//! The notes around an answer: those it is linked with, and what was decided on its subject
//! elsewhere or later.

use anyhow::Result;

use super::reply::Connection;
use crate::catalog::Loaded;
use crate::search::{Collection, Ranked, Understood, presence};
use whydex_text::utc_date;

const MAX_LINKED: usize = 5;
const MAX_ELSEWHERE: usize = 3;
/// Another note is on the subject if its head has this share of the answer's subject, and this
/// share of the question.
const MIN_SHARE_OF_SUBJECT: f32 = 0.5;
const MIN_SHARE_OF_QUESTION: f32 = 0.25;

/// A turn is linked with the one that it replies to, and with a reply to it.
pub fn linked(
    notes: &Collection<'_>,
    answer: &Loaded,
    query: &Understood,
) -> Result<Vec<(Loaded, Connection)>> {
    let Collection {
        catalog, selection, ..
    } = notes;
    if answer.turn.is_some() {
        let before = if answer.is_a_reply() {
            catalog.turn_before(answer, selection)?
        } else {
            None
        };
        let after = catalog.reply_to(answer, selection, |it| query.is_touched_by(it))?;
        let before = before.map(|turn| (turn, Connection::TurnBefore));
        return Ok(before
            .into_iter()
            .chain(after.map(|turn| (turn, Connection::TurnAfter)))
            .collect());
    }
    let outgoing = catalog.linked_from(answer, &answer.document.body, selection)?;
    let mut linked: Vec<_> = outgoing
        .into_iter()
        .map(|note| (note, Connection::LinkedFromAnswer))
        .collect();
    for note in catalog.linking_to(answer, selection)? {
        if linked.iter().all(|(known, _)| known.doc != note.doc) {
            linked.push((note, Connection::LinksToAnswer));
        }
    }
    linked.truncate(MAX_LINKED);
    Ok(linked)
}

/// The best note on the answer's subject from each other project, and a later one from its own,
/// oldest first. The newest is always among them, since it may reverse the answer.
pub fn same_subject<'a>(
    notes: &Collection<'_>,
    answer: &Ranked,
    others: impl Iterator<Item = &'a Ranked>,
    query: &Understood,
) -> Vec<&'a Ranked> {
    // A note is about what its name and description say. Without those, go by all that matched.
    let mut subject: Vec<_> = answer.matches.in_head().collect();
    if subject.is_empty() {
        subject = answer.matches.all().collect();
    }
    let enough = f32::max(
        MIN_SHARE_OF_SUBJECT * query.matched_idf(subject.iter().copied()),
        MIN_SHARE_OF_QUESTION * query.total_idf,
    );
    let in_subject = presence(subject, &query.concepts);
    let project = |ranked: &Ranked| notes.catalog.place(ranked.loaded.doc).project;
    let date = |ranked: &Ranked| ranked.loaded.document.modified.map(utc_date);

    let mut found: Vec<&Ranked> = Vec::new();
    for other in others {
        let shared = other
            .matches
            .in_head()
            .filter(|found| in_subject[found.concept] > 0.0);
        let is_news = project(other) != project(answer) || date(other) > date(answer);
        let is_first_of_project = found.iter().all(|known| project(known) != project(other));
        if query.matched_idf(shared) >= enough && is_news && is_first_of_project {
            found.push(other);
        }
    }
    let newest = (0..found.len()).rev().max_by_key(|&at| date(found[at]));
    if let Some(newest) = newest.filter(|&at| at >= MAX_ELSEWHERE) {
        found.swap(newest, MAX_ELSEWHERE - 1);
    }
    found.truncate(MAX_ELSEWHERE);
    found.sort_by_key(|other| other.loaded.document.modified);
    found
}
