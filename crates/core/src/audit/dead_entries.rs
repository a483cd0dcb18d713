//! What to cut from an index so that a dead link is gone, and nothing that is still of use.

use std::ops::Range;

use foldhash::HashSet;

use super::folder::{AuditedFile, AuditedFolder};
use super::mentions::Mentions;
use super::repair::Repair;
use whydex_text::note::{Block, BlockKind, Link, LinkKind};

/// A repair for each of the `dead` links, which are in order.
///
/// An entry goes whole. A link within a sentence loses only its markup, and so does one whose entry
/// is also the only way to another note.
pub(super) fn repairs(
    folder: &AuditedFolder<'_>,
    index: &AuditedFile,
    blocks: &[Block],
    dead: &[&Link],
) -> Vec<Option<Repair>> {
    if dead.is_empty() {
        return Vec::new();
    }
    let entries: Vec<_> = dead
        .iter()
        .map(|link| entry_of(link, index, blocks))
        .collect();
    let mentions = Mentions::new(folder);
    let mut named_elsewhere = HashSet::default();
    let mut start = 0;
    let end = index.text().len();
    for entry in entries.iter().flatten().chain([&(end..end)]) {
        named_elsewhere.extend(mentions.within(index, start.min(entry.start)..entry.start));
        start = entry.end;
    }
    let can_go = |entry: &Range<usize>| {
        let text = &index.text()[entry.clone()];
        // Each `](` must be a link to a note, and not one to an image or a source file.
        let is_to_note = |link: &&Link| {
            let is_dead = dead.binary_search_by_key(&link.span.start, |dead| dead.span.start);
            link.kind == LinkKind::Markdown && (is_dead.is_ok() || folder.resolves(link, index))
        };
        let links_to_notes = index.links_in(entry).iter().filter(is_to_note).count();
        let leads_out = text.contains("://") || text.matches("](").count() > links_to_notes;
        let opens_comment = text.matches("<!--").count() > text.matches("-->").count();
        let names = mentions.within(index, entry.clone());
        !leads_out && !opens_comment && names.is_subset(&named_elsewhere)
    };
    let repair = |(link, entry): (&&Link, &Option<Range<usize>>)| match entry {
        Some(entry) if can_go(entry) => Some(Repair::Cut(vec![entry.clone()])),
        _ => markup_of(link, index.text()).map(Repair::Cut),
    };
    dead.iter().zip(&entries).map(repair).collect()
}

/// The lines that are there only to point at `link`, with the last line end.
fn entry_of(link: &Link, index: &AuditedFile, blocks: &[Block]) -> Option<Range<usize>> {
    let text = index.text();
    let nth = blocks.partition_point(|block| block.span.end <= link.span.start);
    let block = blocks.get(nth)?;
    let number = index.line_at(link.span.start);
    let mut entry = index.line(number);
    if index.links_in(&entry).first()?.span != link.span {
        return None;
    }
    let (before, after) = (
        &text[entry.start..link.span.start],
        text.get(link.span.end..entry.end)?,
    );
    // "- See [Title](file.md)." says nothing but the link, and "- Never force-push (…)" does.
    let words_before = before
        .split_whitespace()
        .filter(|word| word.contains(char::is_alphabetic));
    let is_only_a_pointer = words_before.count() <= 1 && !after.contains(char::is_alphanumeric);
    let is_entry = link.leads_its_line(text) || is_only_a_pointer;
    match block.kind {
        // A table's head is one block with the line below it, and has to stay.
        BlockKind::TableRow => (block.span.end <= entry.end).then_some(entry),
        BlockKind::Paragraph => {
            let goes_on = after.trim_start().starts_with(char::is_alphabetic);
            let is_wrapped =
                block.span.end > entry.end && index.links_in(&index.line(number + 1)).is_empty();
            (is_entry && !goes_on && !is_wrapped).then_some(entry)
        }
        BlockKind::Item if is_entry && entry.start == block.span.start => {
            let indent = |start: usize| {
                text[start..].len() - text[start..].trim_start_matches([' ', '\t']).len()
            };
            let is_deeper = |start: usize| indent(start) > indent(block.span.start);
            let mut next = number + 1;
            while entry.end < block.span.end && is_deeper(entry.end) {
                entry.end = index.line(next).end;
                next += 1;
            }
            let has_children = (blocks.get(nth + 1)).is_some_and(|next| is_deeper(next.span.start));
            (!has_children).then_some(entry)
        }
        _ => None,
    }
}

/// The spans to cut so that only a link's words stay. A `.md` in them goes too, or `[a.md](a.md)`
/// would become `a.md`, which is a link again.
fn markup_of(link: &Link, text: &str) -> Option<Vec<Range<usize>>> {
    let Range { start, end } = link.span;
    let words = match link.kind {
        LinkKind::Markdown => start + 1..start + text[start..end].rfind("](")?,
        LinkKind::Wiki => start + 2..end - 2,
        LinkKind::Bare => start..end,
    };
    let mut spans = vec![start..words.start, words.end..end];
    for (dot, extension) in text[words.clone()].match_indices(".md") {
        spans.push(words.start + dot..words.start + dot + extension.len());
    }
    spans.retain(|span| !span.is_empty());
    Some(spans)
}
