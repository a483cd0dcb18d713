//! What one file says: `secret`, `frontmatter`, `expired` and `unresolved-wikilink`.

use foldhash::HashSet;
use jiff::Timestamp;

use super::folder::{File, Folder};
use super::index_file::{MAX_PER_FILE, is_surely_an_entry};
use super::{Check, Finding};
use crate::note::{Frontmatter, Link, LinkKind, Source};
use crate::text::{find_secrets, lines_with_offsets, mask_secrets, one_line};

pub(super) fn check(folder: &Folder<'_>, now: Timestamp) -> Vec<Finding> {
    let mut findings = Vec::new();
    for file in folder.checked() {
        findings.extend(secrets(folder, file));
        findings.extend(expired(folder, file, now));
        if file.source.is_topic() {
            findings.extend(frontmatter(folder, file));
        }
        if file.source != Source::Instructions {
            findings.extend(unresolved_wikilinks(folder, file));
        }
    }
    findings
}

fn secrets(folder: &Folder<'_>, file: &File) -> Vec<Finding> {
    let masked = mask_secrets(&file.text);
    let report = |secret: crate::text::Secret| {
        let lead = &masked
            [masked.floor_char_boundary(secret.span.start.saturating_sub(32))..secret.span.start];
        let lead = one_line(lead.rsplit('\n').next().unwrap_or_default());
        let message = format!(
            "It holds {}, in \"{lead}********\". That goes to the model whenever the file is read.",
            secret.kind
        );
        let fix = "Revoke it, and take it out of the file. After `forget`, `whydex undo --purge` erases the saved copy.";
        folder
            .finding(
                Check::Secret,
                file,
                file.line_at(secret.span.start),
                &message,
                fix,
            )
            .or_forget()
    };
    find_secrets(&file.text)
        .into_iter()
        .take(MAX_PER_FILE)
        .map(report)
        .collect()
}

fn frontmatter(folder: &Folder<'_>, file: &File) -> Vec<Finding> {
    let report = |line, problem: &str, fix: &str| {
        folder.finding(Check::Frontmatter, file, line, problem, fix)
    };
    let mut findings = Vec::new();
    for problem in Frontmatter::find(&file.text).problems() {
        let message = format!(
            "Here {}, so a strict reader loses what the note is about.",
            problem.message
        );
        findings.push(report(problem.line, &message, &problem.fix));
    }
    if let Some(date) = &file.note.unreadable_date {
        let line = file.line_at(
            file.text
                .to_ascii_lowercase()
                .find("modified:")
                .unwrap_or(0),
        );
        let message = format!("`{date}` is not one clear date, so the note is dated by its file.");
        findings.push(report(line, &message, "Write it as YYYY-MM-DD."));
    }
    findings
}

fn expired(folder: &Folder<'_>, file: &File, now: Timestamp) -> Option<Finding> {
    let expiry = file.note.expiry(now)?;
    // An entry only repeats its note, which has the finding.
    let line = lines_with_offsets(&file.text)
        .nth(expiry.line as usize - 1)
        .map_or(0..0, |(start, line)| start..start + line.len());
    let is_in_entry = |link: &Link| {
        line.contains(&link.span.start) && !folder.targets.of(link, &file.path).is_empty()
    };
    if file.source == Source::MemoryIndex && file.links.iter().any(is_in_entry) {
        return None;
    }
    let message = format!(
        "\"{}\" ran out on {}, and Claude may still follow it.",
        expiry.phrase, expiry.ended
    );
    let fix = if file.source.is_topic() {
        "Update the note, or forget it."
    } else {
        "Update the line, or remove it."
    };
    Some(
        folder
            .finding(Check::Expired, file, expiry.line, &message, fix)
            .or_forget(),
    )
}

fn unresolved_wikilinks(folder: &Folder<'_>, file: &File) -> Vec<Finding> {
    let mut seen = HashSet::default();
    let is_unresolved = |link: &&Link| {
        let is_dead_entry = file.source == Source::MemoryIndex && is_surely_an_entry(link, file);
        link.kind == LinkKind::Wiki
            && !is_dead_entry
            && folder.targets.of(link, &file.path).is_empty()
            && seen.insert(link.target.clone())
            && !folder.targets.has_name_starting(&link.target)
    };
    let report = |link: &Link| {
        let message = format!(
            "No note here is called [[{}]], so the link leads Claude nowhere.",
            link.target
        );
        let fix = "Write that note, correct the name, or remove the link.";
        folder.finding(
            Check::UnresolvedWikilink,
            file,
            file.line_at(link.span.start),
            &message,
            fix,
        )
    };
    file.links
        .iter()
        .filter(is_unresolved)
        .take(MAX_PER_FILE)
        .map(report)
        .collect()
}
