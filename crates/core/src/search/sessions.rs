//! Finds a session by its title or its id, and gives its first turn for it.
//!
//! Titles are not in the index. One may sum up any turn of its session, so whether it may be seen
//! depends on who asks, and it may change while the first turn does not.

use std::collections::BTreeSet;

use anyhow::Result;

use super::collection::Collection;
use super::explain::Contribution;
use super::hit::{Hit, Results};
use super::query::Query;
use crate::catalog::{Filter, SeenSession};
use whydex_text::{fold, highlight, is_stop_word, one_line, stem, words};

const MAX_FOUND: usize = 3;
const MAX_READ: usize = 50;
/// A shorter start of an id may be a word.
const MIN_START_OF_AN_ID: usize = 8;
/// A session that the query names in full scores so many times the best other hit.
const LEAD: f32 = 1.01;

pub(super) fn add_sessions(
    results: &mut Results,
    turns: &Collection<'_>,
    query: &Query,
    explain: bool,
) -> Result<()> {
    let terms = terms_of(&query.text);
    let best = results.hits.first().map_or(1.0, |hit| hit.score);
    for (session, share) in named(turns, query, &terms)? {
        let (catalog, score) = (turns.catalog, LEAD * best * share);
        let loaded = session.turns.iter().filter(|turn| {
            let doc = catalog.turn_with_key(&turn.key).unwrap_or_default();
            doc.is_some_and(|doc| turns.admits(catalog.snapshot.row(doc)))
        });
        let Some(first) = loaded.filter_map(|it| catalog.load_in(&session, it)).next() else {
            continue;
        };
        let note = catalog.info(&first);
        (results.hits).retain(|hit| hit.note.id != note.id || hit.score >= score);
        if results.hits.iter().any(|hit| hit.note.id == note.id) {
            continue;
        }
        let title = session.title.as_ref().unwrap_or(&session.id);
        let snippet = format!("Session: {}", one_line(title));
        let part = Contribution {
            signal: "session".into(),
            word: None,
            points: score,
        };
        let hit = Hit {
            note,
            score,
            matches: highlight(&snippet, |term| terms.contains(term), &[]),
            snippet,
            why: None,
            also_in: Vec::new(),
            explain: explain.then(|| vec![part]),
        };
        let at = results.hits.partition_point(|other| other.score >= score);
        results.hits.insert(at, hit);
        // The session has every word of the query.
        results.absent.clear();
        results.corrections.clear();
    }
    Ok(())
}

/// Each with the share of its title that the query is.
fn named(
    turns: &Collection<'_>,
    query: &Query,
    terms: &BTreeSet<String>,
) -> Result<Vec<(SeenSession, f32)>> {
    let (catalog, text) = (turns.catalog, query.text.trim());
    let Some(archive) = catalog.archive().filter(|_| query.excluded.is_empty()) else {
        return Ok(Vec::new());
    };
    let visible = std::cell::LazyCell::new(|| {
        Filter::default().select(&catalog.layout, &turns.selection.access)
    });
    // A start that several ids share names none, and damage costs only the sessions.
    if text.len() >= MIN_START_OF_AN_ID
        && !text.contains(' ')
        && let Ok(Some(session)) = match catalog.session_called(text, &visible) {
            Ok(None) if text.chars().all(|c| c.is_ascii_hexdigit() || c == '-') => {
                catalog.session_starting(text, &visible)
            }
            found => found,
        }
    {
        return Ok(vec![(session, 1.0)]);
    }
    // A word begins as its stem does, which rules out most titles before they are analysed.
    let mut pieces = Vec::from_iter(
        terms
            .iter()
            .map(|it| it[..it.floor_char_boundary(it.len().div_ceil(2))].to_owned()),
    );
    pieces.extend(query.phrases.iter().map(|phrase| fold(phrase)));
    let may_match = |title: &str| {
        let folded = fold(title);
        !terms.is_empty() && pieces.iter().all(|piece| folded.contains(piece))
    };
    let mut titled = Vec::new();
    for (id, title) in archive.titled_sessions(may_match).unwrap_or_default() {
        let own = terms_of(&title);
        if own.is_superset(terms) {
            titled.push((id, terms.len() as f32 / own.len() as f32));
        }
    }
    titled.sort_by(|a, b| b.1.total_cmp(&a.1));
    let is_wanted = |session: &SeenSession| {
        let mut workplaces = session.turns.iter().map(|turn| turn.workplace);
        session.title.is_some() && workplaces.any(|it| turns.selection.admits_turns_of(it))
    };
    let found = titled.iter().take(MAX_READ).filter_map(|(id, share)| {
        Some((
            catalog.session(id, &visible).ok()?.filter(is_wanted)?,
            *share,
        ))
    });
    Ok(found.take(MAX_FOUND).collect())
}

fn terms_of(text: &str) -> BTreeSet<String> {
    let telling = words(text).into_iter().filter(|it| !is_stop_word(&it.text));
    telling.map(|word| stem(&word.text).into_owned()).collect()
}
