//! The documents around an answer: those it is linked with, and what was decided on its subject
//! elsewhere or later.

use std::cmp::Reverse;

use anyhow::Result;

use super::candidate::Candidate;
use super::evidence::Evidence;
use super::parts::Parts;
use super::reply::Connection;
use crate::catalog::Loaded;
use crate::search::{Collection, presence};
use whydex_text::note::links;
use whydex_text::{utc_date, words};

const MAX_LINKED: usize = 5;
const MAX_ELSEWHERE: usize = 3;
/// Another note is on the subject if its head has this share of the answer's subject, and this
/// share of the question.
const MIN_SHARE_OF_SUBJECT: f32 = 0.5;
const MIN_SHARE_OF_QUESTION: f32 = 0.25;
/// A reason with no more words than this besides its link, as "see [[rota]]", only points at one.
const MAX_WORDS_IN_A_POINTER: usize = 4;

/// Gives the documents around the answer their connection to it, and returns their numbers.
pub fn connect(evidence: &mut Evidence<'_>, answer: usize) -> Result<Vec<usize>> {
    let corpus = evidence.candidates[answer].corpus;
    let mut related = Vec::new();
    for (loaded, connection) in linked(evidence, &evidence.candidates[answer])? {
        let at = evidence.include(corpus, loaded);
        evidence.candidates[at].connection.get_or_insert(connection);
        related.push(at);
    }
    let is_replaced =
        |&at: &usize| evidence.candidates[at].connection == Some(Connection::Replaced);
    related.extend((0..evidence.candidates.len()).filter(is_replaced));
    related.extend(same_subject(evidence, &evidence.candidates[answer]));
    Ok(related)
}

/// A turn is linked with the one that it replies to, and with a reply to it.
fn linked(evidence: &Evidence<'_>, answer: &Candidate) -> Result<Vec<(Loaded, Connection)>> {
    let Collection {
        catalog, selection, ..
    } = &evidence.collections[answer.corpus];
    let (loaded, query) = (&answer.ranked.loaded, &evidence.queries[answer.corpus]);
    let mut linked = Vec::new();
    let mut add = |documents: Vec<Loaded>, connection| {
        linked.extend(documents.into_iter().map(|it| (it, connection)));
    };
    if loaded.turn.is_some() {
        let before = catalog
            .turn_before(loaded, selection)?
            .filter(|_| loaded.is_a_reply());
        let after = catalog.reply_to(loaded, selection, |it| query.is_touched_by(it))?;
        add(Vec::from_iter(before), Connection::TurnBefore);
        add(Vec::from_iter(after), Connection::TurnAfter);
    } else {
        add(
            catalog.linked_from(loaded, answer.body(), selection)?,
            Connection::LinkedFromAnswer,
        );
        add(
            catalog.linking_to(loaded, selection)?,
            Connection::LinksToAnswer,
        );
    }
    linked.truncate(MAX_LINKED);
    Ok(linked)
}

/// The best note on the answer's subject from each other project, and a later one from its own. The
/// newest come first, since they may reverse the answer.
fn same_subject(evidence: &Evidence<'_>, answer: &Candidate) -> Vec<usize> {
    let (query, catalog) = (&evidence.queries[answer.corpus], evidence.catalog(answer));
    // A note is about what its name and description say. Without those, go by all that matched.
    let mut subject: Vec<_> = answer.ranked.matches.in_head().collect();
    if subject.is_empty() {
        subject = answer.ranked.matches.all().collect();
    }
    let enough = f32::max(
        MIN_SHARE_OF_SUBJECT * query.matched_idf(subject.iter().copied()),
        MIN_SHARE_OF_QUESTION * query.total_idf,
    );
    let in_subject = presence(subject, &query.concepts);
    let project = |it: &Candidate| catalog.place(it.ranked.loaded.doc).project;
    let date = |it: &Candidate| it.ranked.loaded.document.modified.map(utc_date);

    let mut found: Vec<usize> = Vec::new();
    let notes = evidence.candidates.iter().enumerate();
    for (at, other) in notes.filter(|(_, it)| it.corpus == answer.corpus && !catalog.holds_turns())
    {
        let shared = other
            .ranked
            .matches
            .in_head()
            .filter(|it| in_subject[it.concept] > 0.0);
        let is_news = project(other) != project(answer) || date(other) > date(answer);
        let is_first = found
            .iter()
            .all(|&it| project(&evidence.candidates[it]) != project(other));
        if query.matched_idf(shared) >= enough && is_news && is_first {
            found.push(at);
        }
    }
    found.sort_by_key(|&at| Reverse(date(&evidence.candidates[at])));
    found.truncate(MAX_ELSEWHERE);
    found
}

/// The reason of an answer whose body gives none: in its frontmatter, in a note that its decision
/// links to, or for a reply such as "yes, do 2", in the turn before.
pub fn borrowed_reason(
    evidence: &Evidence<'_>,
    answer: &Candidate,
    parts: &Parts,
) -> Result<Option<(Loaded, String)>> {
    let Collection {
        catalog, selection, ..
    } = &evidence.collections[answer.corpus];
    let (loaded, span) = (
        &answer.ranked.loaded,
        parts.reason.as_ref().or(parts.decision.as_ref()),
    );
    let text = &answer.body()[span.cloned().unwrap_or_default()];
    if parts.reason.is_some() && !is_a_pointer(text) {
        return Ok(None);
    }
    if loaded.is_a_reply() {
        let Some(before) = catalog.turn_before(loaded, selection)? else {
            return Ok(None);
        };
        let before = evidence.unranked(answer.corpus, before);
        let reason = Parts::of(&before, None)
            .reason
            .map(|it| before.body()[it].to_owned());
        return Ok(reason.map(|reason| (before.ranked.loaded, reason)));
    }
    if let Some(reason) = answer.reason_in_head() {
        return Ok(Some((loaded.clone(), reason.to_owned())));
    }
    for source in catalog.linked_from(loaded, text, selection)? {
        let statement = parts.reason.as_ref().and(source.document.statement());
        if let Some(reason) = source.document.reason().or(statement).map(str::to_owned)
            && catalog.replacement_of(&source, selection)?.is_none()
        {
            return Ok(Some((source, reason)));
        }
    }
    Ok(None)
}

fn is_a_pointer(reason: &str) -> bool {
    let links = links(reason);
    let is_outside = |start: &usize| links.iter().all(|link| !link.span.contains(start));
    let outside = words(reason)
        .into_iter()
        .map(|it| it.span.start)
        .filter(is_outside);
    !links.is_empty() && outside.count() <= MAX_WORDS_IN_A_POINTER
}
