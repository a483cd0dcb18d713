//! The few notes that are worth an agent's attention before it reads a prompt. Usually there are
//! none.

use std::cmp::Reverse;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::judge;
use crate::catalog::{Catalog, Corpus, DocumentInfo, Loaded};
use crate::dupes::{self, Overlaps};
use crate::index::turn_document;
use crate::search::{Collection, Intent, Query, Ranked, Ranking, in_each, passage};
use crate::weights::Example;
use whydex_text::note::Source;
use whydex_text::shorten;

const MAX_NOTES: usize = 3;
/// Enough for the best few to be left when their repeats are taken out.
const CANDIDATES: usize = 10;
/// A shorter prompt, such as "sounds good", has been typed before about something else. Stop words
/// are not counted.
const MIN_WORDS_FOR_A_TURN: usize = 3;
const MAX_OUTCOME_CHARS: usize = 700;
const MAX_REPLY_CHARS: usize = 200;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recalled {
    pub note: DocumentInfo,
    pub summary: String,
    /// Of a turn, the passage of its outcome that is nearest to the prompt.
    pub reason: Option<String>,
    /// Of a turn, the start of the prompt that replied to it.
    pub reply: Option<String>,
    /// The phrase by which it has expired.
    pub expired: Option<String>,
    /// The name of the later note that replaces it.
    pub replaced_by: Option<String>,
    /// The ids of the note and its duplicates, and the hashes of their texts.
    pub keys: Vec<String>,
}

/// Notes come first, and one turn at most follows them. It is judged more strictly than they are,
/// so it keeps its place.
pub fn recall(
    collections: &[Collection<'_>],
    prompt: &Query,
    now: Timestamp,
) -> Result<Vec<Recalled>> {
    let mut found = in_each(collections, |collection| match collection.catalog.corpus {
        Corpus::Notes => helpful_notes(collection, prompt, now),
        Corpus::Turns(_) => Ok(Vec::from_iter(helpful_turn(collection, prompt, now)?)),
    })?;
    let others: usize = found[1..].iter().map(Vec::len).sum();
    found[0].truncate(MAX_NOTES.saturating_sub(others));
    Ok(found.concat())
}

fn helpful_turn(
    turns: &Collection<'_>,
    prompt: &Query,
    now: Timestamp,
) -> Result<Option<Recalled>> {
    let ranking = candidates(turns, prompt)?;
    let words = ranking.query.concepts.iter().filter(|it| it.is_word);
    if words.count() < MIN_WORDS_FOR_A_TURN {
        return Ok(None);
    }
    let helps = judge::helpful(&ranking, turns.catalog);
    let helpful = ranking
        .documents
        .iter()
        .zip(helps)
        .filter(|(_, helps)| *helps);
    let outcome_of = |document: &Loaded| {
        // A prompt that got no answer has nothing to teach.
        let outcome =
            turn_document::outcome(&document.document, &document.turn.as_ref()?.record.turn)?;
        let quoted = passage(outcome, &ranking.query, MAX_OUTCOME_CHARS);
        Some(shorten(quoted, MAX_OUTCOME_CHARS).into_owned())
    };
    // A later turn may have reversed the decision. Of equally late ones, the best is given.
    let given = (helpful.take(MAX_NOTES))
        .filter_map(|(ranked, _)| Some((&ranked.loaded, outcome_of(&ranked.loaded)?)));
    let Some((turn, outcome)) = given.min_by_key(|(turn, _)| Reverse(turn.document.modified))
    else {
        return Ok(None);
    };
    let reply =
        (turns.catalog).reply_to(turn, turns.selection, |it| ranking.query.is_touched_by(it))?;
    Ok(Some(Recalled {
        summary: turn.document.name.clone(),
        reason: Some(outcome),
        reply: reply.map(|reply| shorten(reply.document.prompt(), MAX_REPLY_CHARS).into_owned()),
        expired: None,
        ..recalled(turns.catalog, turn, [turn], now)
    }))
}

fn helpful_notes(notes: &Collection<'_>, prompt: &Query, now: Timestamp) -> Result<Vec<Recalled>> {
    let (catalog, selection) = (notes.catalog, notes.selection);
    let mut ranking = candidates(notes, prompt)?;
    ranking.documents.retain(
        |Ranked {
             loaded: document, ..
         }| {
            let is_an_index = catalog.snapshot.row(document.doc).source == Source::MemoryIndex;
            // The agent has its own project's MEMORY.md already.
            !(is_an_index
                && selection
                    .access
                    .works_in(catalog.place(document.doc).project))
        },
    );
    let helps = judge::helpful(&ranking, catalog);
    if !helps.contains(&true) {
        return Ok(Vec::new());
    }
    let found: Vec<&Loaded> = ranking
        .documents
        .iter()
        .map(|ranked| &ranked.loaded)
        .collect();
    let Overlaps {
        firsts,
        newer_opposites,
    } = dupes::overlaps(catalog, &found);
    let with_repeats = |at: usize| {
        let repeats = (0..found.len()).filter(|&other| firsts[other] == at);
        recalled(catalog, found[at], repeats.map(|other| found[other]), now)
    };
    let mut given: Vec<Recalled> = Vec::new();
    for at in (0..found.len()).filter(|&at| helps[at] && firsts[at] == at) {
        let mut notes = vec![with_repeats(at)];
        // A note that was replaced comes after its replacement, and its reason no longer holds.
        if let Some(newer) = catalog.replacement_of(found[at], selection)? {
            notes[0].replaced_by = Some(newer.document.name.clone());
            notes[0].reason = None;
            notes.insert(0, recalled(catalog, &newer, [&newer], now));
        }
        // An old permission is not given without the newer ban, however the prompt is worded.
        if let Some(newer) = newer_opposites[at] {
            notes.insert(0, with_repeats(firsts[newer]));
        }
        for note in notes {
            if given.iter().all(|known| known.note.id != note.note.id) {
                given.push(note);
            }
        }
        if given.len() >= MAX_NOTES {
            break;
        }
    }
    given.truncate(MAX_NOTES);
    Ok(given)
}

/// The best notes with their features, from which `eval/` fits the judgement.
pub fn examples(notes: &Collection<'_>, prompt: &Query) -> Result<Vec<Example>> {
    let ranking = candidates(notes, prompt)?;
    let example = |ranked: &Ranked| {
        let features = judge::features(ranked, &ranking.query, notes.catalog);
        Example {
            mode: judge::mode(ranked),
            ..Example::new(ranked.loaded.label(), features)
        }
    };
    Ok(ranking
        .documents
        .iter()
        .take(MAX_NOTES)
        .map(example)
        .collect())
}

fn candidates(collection: &Collection<'_>, prompt: &Query) -> Result<Ranking> {
    let mut ranking = collection.rank(prompt, Intent::Lookup, CANDIDATES)?;
    ranking.documents.truncate(CANDIDATES);
    Ok(ranking)
}

fn recalled<'a>(
    catalog: &Catalog,
    loaded: &Loaded,
    with_repeats: impl IntoIterator<Item = &'a Loaded>,
    now: Timestamp,
) -> Recalled {
    let note = &loaded.document;
    let keys = |same: &Loaded| {
        [
            catalog.id(same.doc),
            format!("{:016x}", catalog.snapshot.row(same.doc).identity),
        ]
    };
    Recalled {
        note: catalog.info(loaded),
        summary: note
            .description
            .as_deref()
            .or(note.statement())
            .unwrap_or(&note.name)
            .to_owned(),
        reason: note.reason().map(str::to_owned),
        reply: None,
        expired: note.expiry(now).map(|expiry| expiry.phrase),
        replaced_by: None,
        keys: with_repeats.into_iter().flat_map(keys).collect(),
    }
}
