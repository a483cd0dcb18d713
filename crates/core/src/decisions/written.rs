//! The decisions in files: project notes with a reason, and decision records.

use anyhow::Result;
use jiff::Timestamp;

use super::decision::{Basis, Found, Status, Successor, quotation};
use super::wording::{only_names_a_subject, stated_decision};
use crate::catalog::{Catalog, Loaded, Selection};
use whydex_text::sentences::sentences;
use whydex_text::{Document, Folded, lexicon, words};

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
        false if why.is_some() && is_a_current_project_note(file, now) => Basis::Note,
        false => return Ok(None),
    };
    let Standing::Decided(status) = standing(document) else {
        return Ok(None);
    };
    let (statement, is_explicit) = statement_of(document);
    let mut found = Found::new(catalog, file, basis, &statement, why).with_status(status);
    found.needs_a_judge = !is_explicit && status != Status::Rejected;
    if status != Status::Rejected
        && let Some(newer) = catalog.replacement_of(file, scope)?
    {
        let (newer_statement, _) = statement_of(&newer.document);
        let successor = Successor::new(&catalog.info(&newer), quotation(&newer_statement));
        found.decision.replaced_by = Some(successor);
        found.decision.status = Status::Replaced;
    }
    Ok(Some(found))
}

/// The words to quote, and whether they show by themselves that something was decided.
fn statement_of(document: &Document) -> (String, bool) {
    if !document.is_record
        && let Some(stated) = stated_decision(document)
    {
        return (stated, true);
    }
    let description = document
        .description
        .as_deref()
        .filter(|it| !it.trim().is_empty());
    let opening = document.statement().filter(|_| !document.is_record);
    let summary = description.filter(|it| opening.is_none() || !only_names_a_subject(it));
    let summary = summary.or(opening).unwrap_or(&document.name);
    (summary.to_owned(), document.is_record)
}

fn sentence_with_because(document: &Document) -> Option<&str> {
    let texts = [document.statement(), document.description.as_deref()];
    let mut sentences = texts.into_iter().flatten().flat_map(sentences);
    sentences.find(|it| lexicon::list("because").any_is_in(&Folded::new(it)))
}

fn is_a_current_project_note(file: &Loaded, now: Timestamp) -> bool {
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
    !note.expiries(now).iter().any(|it| is_the_subject(it.line))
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
