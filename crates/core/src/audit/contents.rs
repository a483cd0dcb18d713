//! What one file says: `secret`, `frontmatter` and `expired`.

use std::ops::Range;

use jiff::Timestamp;
use xxhash_rust::xxh3::xxh3_64;

use super::check::Check;
use super::finding::{Fault, Finding};
use super::folder::{File, Folder};
use super::repair::Repair;
use crate::catalog::Suggestion;
use whydex_sources::read_note;
use whydex_text::note::{Expiry, Frontmatter, Source, quotings, typed_blocks};
use whydex_text::one_line;

/// How much of what stands before a secret is quoted, so that its owner can tell which it is.
const LEAD_BYTES: usize = 32;

pub(super) fn secrets(folder: &Folder<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for file in folder.checked() {
        if file.note.secrets().is_empty() {
            continue;
        }
        let raw = read_note(&file.path).map(|read| read.text);
        let (raw, text) = (raw.unwrap_or_default(), file.text());
        for secret in file.note.secrets() {
            let start = secret.span.start;
            let lead = &text[text.floor_char_boundary(start.saturating_sub(LEAD_BYTES))..start];
            let lead = one_line(&format!(
                "{}********",
                lead.rsplit('\n').next().unwrap_or_default()
            ));
            // Keys are shown to agents. Sixteen bits of the secret's hash bring a kept finding back
            // when the secret is another, and are too few to confirm a guess at it.
            let digest = xxh3_64(raw.get(secret.span.clone()).unwrap_or_default().as_bytes());
            let fault = Fault {
                check: Check::Secret,
                subject: format!("{} {}", digest as u16, file.line_around(start)),
                message: format!(
                    "It holds {}, in \"{lead}\". That goes to the model whenever the file \
                     is read.",
                    secret.kind
                ),
                fix: "Revoke it, and take it out of the file. Afterwards `whydex undo --purge` \
                      erases the saved copy."
                    .into(),
            };
            let repair = Repair::Redact {
                span: secret.span.clone(),
                of: file.version(),
            };
            let finding = folder.finding(file, file.line_at(start), fault);
            findings.push(finding.with_repair(Some(repair)));
        }
    }
    findings
}

pub(super) fn frontmatter(folder: &Folder<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for file in folder.checked() {
        if !file.source.belongs_in_index() {
            continue;
        }
        let frontmatter = Frontmatter::find(file.text());
        let problems = frontmatter.problems();
        let quotings = if problems.is_empty() {
            Vec::new()
        } else {
            quotings(file.text())
        };
        for problem in problems {
            let fault = Fault {
                check: Check::Frontmatter,
                subject: format!(
                    "{} {}",
                    problem.fix,
                    file.text()[file.line(problem.line)].trim()
                ),
                message: format!(
                    "Here {}, so a strict reader loses what the note is about.",
                    problem.message
                ),
                fix: problem.fix,
            };
            let is_quotable = quotings.iter().any(|quoting| quoting.line == problem.line);
            let finding = folder.finding(file, problem.line, fault);
            findings.push(finding.with_repair(is_quotable.then_some(Repair::Quote)));
        }
        if let Some(date) = &file.note.unreadable_date {
            let head = file.text()[..frontmatter.body_start].to_ascii_lowercase();
            let fault = Fault {
                check: Check::Frontmatter,
                subject: date.clone(),
                message: format!(
                    "`{date}` is not one clear date, so the note is dated by its file."
                ),
                fix: "Write it as YYYY-MM-DD.".into(),
            };
            let line = file.line_at(head.find("modified:").unwrap_or(0));
            findings.push(folder.finding(file, line, fault));
        }
    }
    findings
}

pub(super) fn expired(folder: &Folder<'_>, now: Timestamp) -> Vec<Finding> {
    let mut findings = Vec::new();
    for file in folder.checked() {
        let mut expiries = file.note.expiries(now);
        expiries.retain(|expiry| !is_in_entry(folder, file, expiry));
        let is_whole_note = is_all_it_says(file, &expiries);
        // A note tends to repeat its deadline, and to be about one thing.
        if file.source.holds_one_subject() {
            let mut days = foldhash::HashSet::default();
            expiries.retain(|expiry| days.insert(expiry.ended));
        }
        for expiry in expiries {
            let line = file.line(expiry.line);
            let fix = if is_whole_note {
                "Update the note, or forget it."
            } else {
                "Update the line, or remove it."
            };
            let fault = Fault {
                check: Check::Expired,
                subject: format!("{} {}", expiry.phrase, file.line_around(line.start)),
                message: format!(
                    "\"{}\" ran out on {}, and Claude may still follow it.",
                    expiry.phrase, expiry.ended
                ),
                fix: fix.into(),
            };
            let mut finding = folder.finding(file, expiry.line, fault);
            if is_whole_note && let Some(id) = finding.id.clone() {
                finding.suggest(Suggestion::Forget { notes: vec![id] });
            }
            findings.push(finding);
        }
    }
    findings
}

/// An entry only repeats its note, which has the finding.
fn is_in_entry(folder: &Folder<'_>, file: &File, expiry: &Expiry) -> bool {
    file.source == Source::MemoryIndex
        && (file.links_in(&file.line(expiry.line)).iter())
            .any(|link| !folder.targets().of(link, &file.path).is_empty())
}

/// Whether the note is there to give one of these orders, so that forgetting it loses no other.
fn is_all_it_says(file: &File, expiries: &[Expiry]) -> bool {
    let note = &file.note;
    if expiries.is_empty() || !file.source.can_be_removed() {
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
