//! The decisions in files: project notes with a reason, and decision records.

use anyhow::Result;
use jiff::Timestamp;

use super::decision::{Basis, Found, Status, Successor, quotation};
use crate::catalog::{Catalog, Loaded, Selection};
use whydex_text::sentences::sentences;
use whydex_text::{Document, Folded, lexicon, words};

/// The name and so many phrases of the description say what kind of text a note is.
const TELLING_PHRASES: usize = 2;

/// What a file says of its own standing.
enum Standing {
    Decided(Status),
    Undecided,
}

pub(super) fn decision_in(
    catalog: &Catalog,
    file: &Loaded,
    scope: &Selection,
    now: Timestamp,
) -> Result<Option<Found>> {
    let document = &*file.document;
    let why = document
        .reason()
        .or_else(|| sentence_with_because(document));
    let basis = match document.is_record {
        true => Basis::Record,
        false if why.is_some() && is_a_decision(file, now) => Basis::Note,
        false => return Ok(None),
    };
    let Standing::Decided(status) = standing(document) else {
        return Ok(None);
    };
    let mut found = Found::new(catalog, file, basis, statement(document), why).with_status(status);
    if status != Status::Rejected
        && let Some(newer) = catalog.replacement_of(file, scope)?
    {
        let successor =
            Successor::new(&catalog.info(&newer), quotation(statement(&newer.document)));
        found.decision.replaced_by = Some(successor);
        found.decision.status = Status::Replaced;
    }
    Ok(Some(found))
}

/// A description sums the decision up, unless it only names the subject, as "How jobs run" does.
fn statement(document: &Document) -> &str {
    let names_a_subject = |text: &&str| {
        let asks = |list| lexicon::list(list).strip_from(&words(text)).is_some();
        asks("asking-what") || asks("asking-why")
    };
    let description = document
        .description
        .as_deref()
        .filter(|it| !it.trim().is_empty());
    let opening = document.statement().filter(|_| !document.is_record);
    let summary = description.filter(|it| opening.is_none() || !names_a_subject(it));
    summary.or(opening).unwrap_or(&document.name)
}

fn sentence_with_because(document: &Document) -> Option<&str> {
    let texts = [document.statement(), document.description.as_deref()];
    let mut sentences = texts.into_iter().flatten().flat_map(sentences);
    sentences.find(|it| lexicon::list("because").any_is_in(&Folded::new(it)))
}

/// Claude gives a "Why" to every project note, also to a report of progress or a list of ideas.
fn is_a_decision(file: &Loaded, now: Timestamp) -> bool {
    let note = &*file.document;
    let stem = file.path.file_stem().unwrap_or_default().to_string_lossy();
    let (prefix, _) = stem.split_once(['_', '-']).unwrap_or_default();
    let kind = note.kind.as_deref().unwrap_or(prefix);
    if !["project", "decision"].contains(&kind) || Catalog::is_stub(note) {
        return false;
    }
    // An order that has run out is neither in force nor replaced.
    let first_line = note.statement().map(|it| note.line_of(it));
    let is_the_subject = |line| line == note.description_line || Some(line) == first_line;
    if note.expiries(now).iter().any(|it| is_the_subject(it.line)) {
        return false;
    }
    let description = note.description.as_deref().unwrap_or_default();
    let head = Folded::new(&format!("{} {description}", note.name.replace('_', " ")));
    let is_an_order = |text: &str| {
        lexicon::list("imperative")
            .strip_from(&words(&spaced(text)))
            .is_some()
    };
    if lexicon::list("decided").any_is_in(&head)
        || is_an_order(description)
        || is_an_order(&note.name)
    {
        return true;
    }
    let mut nouns = last_words_of_phrases(description);
    nouns.truncate(TELLING_PHRASES);
    let titles = [
        &note.name,
        &*stem,
        stem.split_once('_').unwrap_or_default().0,
    ];
    nouns.extend(titles.into_iter().flat_map(last_words_of_phrases));
    !lexicon::list("work-done").any_is_in(&head)
        && !nouns.iter().any(|it| lexicon::list("report").contains(it))
}

fn spaced(name: &str) -> String {
    name.replace(['_', '-', '/'], " ")
}

/// The noun that a phrase is about comes last: "storage audit" is an audit, and "audit log" is not.
fn last_words_of_phrases(text: &str) -> Vec<String> {
    let mut last_words = Vec::new();
    for clause in text.split([',', ';', ':', '—', '–', '(', '+']) {
        let said = Vec::from_iter(words(&spaced(clause)).into_iter().map(|it| it.text));
        let phrases = said.split(|word| lexicon::list("phrase-end").contains(word));
        let is_a_word = |word: &&String| word.chars().all(char::is_alphabetic);
        last_words.extend(phrases.filter_map(|it| it.iter().rfind(is_a_word)).cloned());
    }
    last_words
}

fn standing(document: &Document) -> Standing {
    let known = lexicon::list("status");
    let value = match &document.status {
        // A record's status may go on, as "accepted with changes" does.
        Some(status) => known.strip_from(&words(status)).map(|(value, _)| value),
        None => document.status_labels().iter().find_map(|label| {
            let label = words(label);
            let (value, rest) = known.strip_from(&label)?;
            rest.is_empty().then_some(value)
        }),
    };
    match value {
        Some("replaced") => Standing::Decided(Status::Replaced),
        Some("rejected") => Standing::Decided(Status::Rejected),
        Some(_) => Standing::Undecided,
        None => Standing::Decided(Status::InForce),
    }
}
