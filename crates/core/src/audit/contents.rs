//! What one file says: `secret`, `frontmatter` and `expired`.

use std::cell::LazyCell;
use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64;

use super::finding::Fault;
use super::folder::{AuditedFile, AuditedFolder};
use super::repair::Repair;
use crate::catalog::Suggestion;
use whydex_sources::read_note;
use whydex_text::note::{Expiry, Frontmatter, Source, quotings, typed_blocks};
use whydex_text::{Secret, one_line};

/// How much of what stands before a secret is quoted, so that its owner can tell which it is.
const LEAD_BYTES: usize = 32;

pub(super) fn secrets(_: &AuditedFolder<'_>, file: &AuditedFile) -> Vec<Fault> {
    if file.note.secrets().is_empty() {
        return Vec::new();
    }
    let raw = read_note(&file.path).map(|read| read.text);
    let (raw, text) = (raw.unwrap_or_default(), file.text());
    let fault = |secret: &Secret| {
        let start = secret.span.start;
        let lead = &text[text.floor_char_boundary(start.saturating_sub(LEAD_BYTES))..start];
        let lead = lead.rsplit('\n').next().unwrap_or_default();
        // Keys are shown to agents. Sixteen bits of the secret's hash bring a kept finding back
        // when the secret is another, and are too few to confirm a guess at it.
        let digest = xxh3_64(raw.get(secret.span.clone()).unwrap_or_default().as_bytes());
        Fault {
            line: file.line_at(start),
            subject: format!("{} {}", digest as u16, file.line_around(start)),
            message: format!(
                "It holds {}, in \"{}\". That goes to the model whenever the file is read.",
                secret.kind,
                one_line(&format!("{lead}********"))
            ),
            fix: "Revoke it, and take it out of the file. Afterwards `whydex undo --purge` erases \
                  the saved copy."
                .into(),
            repair: Some(Repair::Redact(secret.span.clone())),
            ..Fault::default()
        }
    };
    file.note.secrets().iter().map(fault).collect()
}

pub(super) fn frontmatter(_: &AuditedFolder<'_>, file: &AuditedFile) -> Vec<Fault> {
    if !file.source.is_memory_note() {
        return Vec::new();
    }
    let frontmatter = Frontmatter::find(file.text());
    let quotings = LazyCell::new(|| quotings(file.text()));
    let mut faults = Vec::new();
    for problem in frontmatter.problems() {
        let written = file.text()[file.line(problem.line)].trim();
        let is_quotable = quotings.iter().any(|quoting| quoting.line == problem.line);
        faults.push(Fault {
            line: problem.line,
            subject: format!("{} {written}", problem.fix),
            message: format!(
                "Here {}, so a strict reader loses what the note is about.",
                problem.message
            ),
            fix: problem.fix,
            repair: is_quotable.then_some(Repair::Quote),
            ..Fault::default()
        });
    }
    if let Some(date) = &file.note.unreadable_date {
        let head = file.text()[..frontmatter.body_start].to_ascii_lowercase();
        faults.push(Fault {
            line: file.line_at(head.find("modified:").unwrap_or(0)),
            subject: date.clone(),
            message: format!("`{date}` is not one clear date, so the note is dated by its file."),
            fix: "Write it as YYYY-MM-DD.".into(),
            ..Fault::default()
        });
    }
    faults
}

pub(super) fn expired(folder: &AuditedFolder<'_>, file: &AuditedFile) -> Vec<Fault> {
    let mut expiries = file.note.expiries(folder.run.options.now);
    expiries.retain(|expiry| !is_in_entry(folder, file, expiry));
    let is_whole_note = is_all_it_says(file, &expiries);
    // A note tends to repeat its deadline, and to be about one thing.
    if file.source.holds_one_subject() {
        let mut days = foldhash::HashSet::default();
        expiries.retain(|expiry| days.insert(expiry.ended));
    }
    let fix = if is_whole_note {
        "Update the note, or forget it."
    } else {
        "Update the line, or remove it."
    };
    let fault = |expiry: Expiry| {
        let (phrase, ended) = (expiry.phrase, expiry.ended);
        let written = file.line_around(file.line(expiry.line).start);
        Fault {
            line: expiry.line,
            subject: format!("{phrase} {written}"),
            message: format!("\"{phrase}\" ran out on {ended}, and Claude may still follow it."),
            fix: fix.into(),
            suggestion: is_whole_note.then(|| Suggestion::Forget {
                notes: vec![folder.run.catalog.id(file.doc)],
            }),
            ..Fault::default()
        }
    };
    expiries.into_iter().map(fault).collect()
}

/// An entry of MEMORY.md only repeats the deadline of its note, which has a finding of its own.
fn is_in_entry(folder: &AuditedFolder<'_>, file: &AuditedFile, expiry: &Expiry) -> bool {
    let links = || file.links_in(&file.line(expiry.line)).iter();
    file.source == Source::MemoryIndex && links().any(|link| folder.resolves(link, file))
}

/// Whether the note is there to give one of these orders, so that forgetting it loses no other.
fn is_all_it_says(file: &AuditedFile, expiries: &[Expiry]) -> bool {
    let note = &file.note;
    if expiries.is_empty() || !file.source.is_memory_note() {
        return false;
    }
    let parts = note.labelled_parts();
    let is_explanation = |span: &Range<usize>| {
        let next = parts.partition_point(|(_, part)| part.end <= span.start);
        parts
            .get(next)
            .is_some_and(|(_, part)| part.start < span.end)
    };
    let mut statements = typed_blocks(&note.body);
    statements.retain(|block| block.kind.is_prose() && !is_explanation(&block.span));
    let [statement] = statements.as_slice() else {
        return statements.is_empty();
    };
    let lines = note.line_at(statement.span.start)..=note.line_at(statement.span.end);
    let is_in_description = |line| note.description.is_some() && line == note.description_line;
    (expiries.iter()).any(|expiry| lines.contains(&expiry.line) || is_in_description(expiry.line))
}
