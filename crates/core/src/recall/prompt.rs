//! The few notes that are worth an agent's attention before it reads a prompt. Usually there are
//! none.

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::judge;
use super::known::Known;
use crate::catalog::{Catalog, Corpus, DocumentInfo, Loaded};
use crate::dupes::{self, Overlaps};
use crate::index::turn_document;
use crate::search::{
    Collection, Intent, Query, Ranked, Ranking, Understood, in_each, last_word, passage,
};
use crate::weights::Example;
use whydex_text::shorten;

const MAX_NOTES: usize = 3;
/// Enough for the best few to be left when their repeats are taken out.
const CANDIDATES: usize = 10;
const MAX_PASSAGE_BYTES: usize = 400;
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

/// For an agent that knows nothing yet.
pub fn recall(
    collections: &[Collection<'_>],
    prompt: &Query,
    now: Timestamp,
) -> Result<Vec<Recalled>> {
    recall_beyond(&Known::default(), collections, prompt, now)
}

/// One turn at most comes first, since it is judged more strictly than the notes that follow. One
/// decision record may take a place that is left.
pub fn recall_beyond(
    known: &Known,
    collections: &[Collection<'_>],
    prompt: &Query,
    now: Timestamp,
) -> Result<Vec<Recalled>> {
    let found = in_each(collections, |collection| match collection.catalog.corpus {
        Corpus::Notes => helpful_notes(collection, prompt, known, now),
        Corpus::Records => helpful_record(collection, prompt, known, now),
        Corpus::Commits => Ok(Vec::new()),
        Corpus::Turns(_) => {
            let turn = helpful_turn(collection, prompt, now)?;
            Ok(Vec::from_iter(turn.filter(|it| !known.was_given(it))))
        }
    })?;
    let mut found = Vec::from_iter(found.into_iter().flatten());
    found.sort_by_key(|it| it.note.turn.is_none());
    // A colleague's turn comes only in place of the user's own.
    found.dedup_by(|later, first| later.note.turn.is_some() && first.note.turn.is_some());
    found.truncate(MAX_NOTES);
    Ok(found)
}

/// A record that was replaced is given only in the shape of its replacement.
fn helpful_record(
    records: &Collection<'_>,
    prompt: &Query,
    known: &Known,
    now: Timestamp,
) -> Result<Vec<Recalled>> {
    let (catalog, ranking) = (records.catalog, candidates(records, prompt)?);
    let helps = judge::helpful(&ranking, catalog);
    let Some(best) = helps.iter().position(|&helps| helps) else {
        return Ok(Vec::new());
    };
    let best = &ranking.documents[best].loaded;
    let newer = catalog.replacement_of(best, records.selection)?;
    let record = newer.as_ref().unwrap_or(best);
    let record = recalled(catalog, record, [record], now);
    Ok(Vec::from_iter(
        Some(record).filter(|it| !known.was_given(it)),
    ))
}

fn helpful_turn(
    turns: &Collection<'_>,
    prompt: &Query,
    now: Timestamp,
) -> Result<Option<Recalled>> {
    let ranking = candidates(turns, prompt)?;
    if !judge::has_a_subject(&ranking.query) {
        return Ok(None);
    }
    let helps = judge::helpful(&ranking, turns.catalog);
    let mut helpful = ranking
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
    let Some((best, _)) = helpful.find(|(it, _)| outcome_of(&it.loaded).is_some()) else {
        return Ok(None);
    };
    let last = last_word(best, ranking.documents.iter(), turns.catalog);
    let turn = &last.unwrap_or(best).loaded;
    let reply =
        (turns.catalog).reply_to(turn, turns.selection, |it| ranking.query.is_touched_by(it))?;
    Ok(Some(Recalled {
        summary: turn.document.name.clone(),
        reason: outcome_of(turn),
        reply: reply.map(|reply| shorten(reply.document.prompt(), MAX_REPLY_CHARS).into_owned()),
        expired: None,
        ..recalled(turns.catalog, turn, [turn], now)
    }))
}

fn helpful_notes(
    notes: &Collection<'_>,
    prompt: &Query,
    known: &Known,
    now: Timestamp,
) -> Result<Vec<Recalled>> {
    let (catalog, selection) = (notes.catalog, notes.selection);
    let mut ranking = candidates(notes, prompt)?;
    (ranking.documents).retain(|it| !known.has_loaded(&it.loaded, catalog, &selection.access));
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
        let mut note = recalled(catalog, found[at], repeats.map(|other| found[other]), now);
        if note.note.source.has_sections() {
            quote_nearest_passage(&mut note, found[at], &ranking.query);
        }
        note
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
            if !known.was_given(&note) && given.iter().all(|it| it.note.id != note.note.id) {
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

/// A section may hold many rules, and its first need not be the one that bears on the prompt.
fn quote_nearest_passage(recalled: &mut Recalled, section: &Loaded, prompt: &Understood) {
    let (body, reason) = (&section.document.body, recalled.reason.as_deref());
    let weight = |text: &str| prompt.matched_idf(&prompt.matcher.find(text));
    let is_whole = recalled.summary.len() <= MAX_PASSAGE_BYTES;
    let summed_up = weight(&[&recalled.summary, reason.unwrap_or_default()].join("\n"));
    let nearest = shorten(passage(body, prompt, MAX_PASSAGE_BYTES), MAX_PASSAGE_BYTES);
    if !is_whole || weight(&nearest) > summed_up {
        (recalled.summary, recalled.reason) = (nearest.into_owned(), None);
    }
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
    // The last word on a subject may be far down among the turns.
    if !collection.catalog.holds_turns() {
        ranking.documents.truncate(CANDIDATES);
    }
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
        let row = catalog.snapshot.row(same.doc);
        // The sections of a file share its id.
        let id = match row.source.has_sections() {
            true => format!("{}:{}", catalog.id(same.doc), row.line),
            false => catalog.id(same.doc),
        };
        [id, format!("{:016x}", row.identity)]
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
