//! The one text that several notes become.
//!
//! What a passage means depends on all that stands before it: "reset the database freely" follows
//! "this is for staging". So only the opening that all the notes share is said once. From where
//! they part, each goes on unchanged under a heading of its own, even if that says something twice.

use std::ops::Range;

use super::exact_text::{Splice, spliced};
use super::sentences::{key, says};
use crate::catalog::Catalog;
use whydex_text::note::{BlockKind, typed_blocks};

/// What one note brings to the result.
pub(super) struct NoteContent {
    /// Its name, which heads it for want of a title.
    pub name: String,
    pub title: Option<String>,
    pub project: String,
    /// What it says outside its body, such as its description, to stand before and after the body.
    pub above: Vec<String>,
    pub below: Vec<String>,
    /// Without the title.
    pub body: String,
}

/// What is left of one note after the shared opening, or of several that go on alike.
struct OwnSection<'a> {
    note: &'a NoteContent,
    projects: Vec<&'a str>,
    above: Vec<&'a str>,
    rest: &'a str,
    below: Vec<&'a str>,
}

/// A heading, or a paragraph with the list, code or paragraph that it introduces.
struct BlockGroup {
    span: Range<usize>,
    /// Its level, if it is a heading. A line that is all bold is one of the lowest level.
    level: Option<u8>,
}

const BOLD_LEVEL: u8 = 7;

/// Has no line end after its last line. There is at least one note.
pub(super) fn combined(notes: &[NoteContent]) -> String {
    let first = &notes[0];
    let projects_differ = notes.iter().any(|note| note.project != first.project);
    // "This repo" is another one in each project, so it must stand under a heading that says which.
    let can_be_shared = |text: &str| !(projects_differ && Catalog::speaks_of_own_project(text));
    let in_all = |lines: fn(&NoteContent) -> &Vec<String>| -> Vec<&str> {
        let has =
            |note: &NoteContent, line: &str| lines(note).iter().any(|own| key(own) == key(line));
        let lines = lines(first).iter().map(String::as_str);
        lines
            .filter(|line| can_be_shared(line) && notes.iter().all(|note| has(note, line)))
            .collect()
    };
    let (above, below) = (in_all(|note| &note.above), in_all(|note| &note.below));
    let partings = partings(notes, can_be_shared);
    let opening = [&above[..], &[first.body[..partings[0]].trim_end()], &below].concat();
    let opening = paragraphs(opening);

    let mut sections: Vec<OwnSection<'_>> = Vec::new();
    for (note, parting) in notes.iter().zip(partings) {
        let section = OwnSection {
            note,
            projects: vec![&note.project],
            above: without(&note.above, &above),
            rest: &note.body[parting..],
            below: without(&note.below, &below),
        };
        match sections.iter_mut().find(|known| known.is_like(&section)) {
            Some(known) => known.join(section),
            None => sections.push(section),
        }
    }
    let known = paragraphs([first.title.as_deref().unwrap_or(&first.name), &opening]);
    let has_new_title = |note: &NoteContent| {
        note.title
            .as_ref()
            .is_some_and(|title| !says(&known, title))
    };
    // If the first note goes on after the opening, its title heads its own section.
    let leads = !sections[0].is_empty();
    sections.retain(|section| !section.is_empty() || has_new_title(section.note));

    let title = first.title.as_ref().map(|title| format!("# {title}"));
    if leads && sections.len() == 1 && !projects_differ {
        return paragraphs([title.unwrap_or_default(), opening, sections[0].text(None)]);
    }
    let mut text = vec![opening];
    if !leads {
        text.insert(0, title.unwrap_or_default());
    }
    for section in sections {
        let credit = projects_differ.then(|| format!(" (from {})", section.projects.join(", ")));
        let heading = section.note.title.as_ref().unwrap_or(&section.note.name);
        text.push(match &credit {
            Some(credit) if !is_credited(heading) => format!("# {heading}{credit}"),
            _ => format!("# {heading}"),
        });
        text.push(section.text(credit.as_deref()));
    }
    paragraphs(text)
}

impl<'a> OwnSection<'a> {
    fn is_empty(&self) -> bool {
        self.above.is_empty() && self.rest.is_empty() && self.below.is_empty()
    }

    fn is_like(&self, other: &Self) -> bool {
        let said = |section: &Self| {
            let title = section.note.title.as_deref().unwrap_or_default();
            [
                key(title),
                key(&section.above.join("\n")),
                key(section.rest),
            ]
        };
        // Notes that have nothing left but their summaries are alike only if those are the same.
        said(self) == said(other) && (!self.rest.is_empty() || self.below == other.below)
    }

    fn join(&mut self, other: Self) {
        for (ours, theirs) in [
            (&mut self.projects, other.projects),
            (&mut self.below, other.below),
        ] {
            for text in theirs {
                if !ours.contains(&text) {
                    ours.push(text);
                }
            }
        }
    }

    /// `credit` is such as " (from shop-api)". A `# Heading` within the note starts a new section,
    /// so it gets the credit too.
    fn text(&self, credit: Option<&str>) -> String {
        let mut splices = Vec::new();
        for block in typed_blocks(self.rest) {
            if let Some(credit) = credit
                && block.kind == BlockKind::Heading(1)
                && let Some(title) = block.title(self.rest).filter(|title| !is_credited(title))
            {
                splices.push(Splice::new(block.span, format!("# {title}{credit}")));
            }
        }
        let rest = spliced(self.rest, splices);
        paragraphs([&self.above[..], &[&*rest], &self.below].concat())
    }
}

/// Whether an earlier merge has named the heading's repository.
fn is_credited(heading: &str) -> bool {
    heading.contains(" (from ") && heading.ends_with(')')
}

fn without<'a>(lines: &'a [String], shared: &[&str]) -> Vec<&'a str> {
    let is_own = |line: &&str| shared.iter().all(|shared| key(shared) != key(line));
    lines.iter().map(String::as_str).filter(is_own).collect()
}

fn paragraphs(texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let texts: Vec<_> = texts.into_iter().collect();
    let filled = texts
        .iter()
        .map(AsRef::as_ref)
        .filter(|text| !text.is_empty());
    filled.collect::<Vec<_>>().join("\n\n")
}

/// For each note, the offset in its body at which the shared opening ends.
fn partings(notes: &[NoteContent], can_be_shared: impl Fn(&str) -> bool) -> Vec<usize> {
    let all: Vec<Vec<BlockGroup>> = notes.iter().map(|note| passages(&note.body)).collect();
    let text = |note: usize, nth: usize| {
        let passage = all[note].get(nth)?;
        Some((passage.level, key(&notes[note].body[passage.span.clone()])))
    };
    let is_shared = |&nth: &usize| {
        let first = text(0, nth);
        first.as_ref().is_some_and(|(_, text)| can_be_shared(text))
            && (1..notes.len()).all(|note| text(note, nth) == first)
    };
    // No passage may be parted from a heading that it stands under.
    let is_clean_cut = |&count: &usize| {
        let highest = all[0][..count]
            .iter()
            .filter_map(|passage| passage.level)
            .min();
        let mut next = all.iter().filter_map(|passages| passages.get(count));
        highest
            .is_none_or(|highest| next.all(|next| next.level.is_some_and(|level| level <= highest)))
    };
    let shared = (0..).take_while(is_shared).count();
    let count = (0..=shared).rev().find(is_clean_cut).unwrap_or(0);
    let parting = |(note, passages): (&NoteContent, &Vec<BlockGroup>)| {
        passages
            .get(count)
            .map_or(note.body.len(), |passage| passage.span.start)
    };
    notes.iter().zip(&all).map(parting).collect()
}

fn passages(body: &str) -> Vec<BlockGroup> {
    let mut passages: Vec<BlockGroup> = Vec::new();
    for block in typed_blocks(body) {
        let text = &body[block.span.clone()];
        let is_paragraph = block.kind == BlockKind::Paragraph && !text.starts_with([' ', '\t']);
        let bold = text
            .strip_prefix("**")
            .and_then(|rest| rest.strip_suffix("**"));
        let level = match block.kind {
            BlockKind::Heading(level) => Some(level),
            _ => (is_paragraph && bold.is_some_and(|words| !words.contains(['*', '.', '。'])))
                .then_some(BOLD_LEVEL),
        };
        let introduces = |last: &BlockGroup| {
            let text = body[last.span.clone()].trim_end_matches('*');
            text.ends_with([':', '：'])
        };
        match passages.last_mut() {
            Some(last)
                if level.is_none()
                    && last.level.is_none()
                    && (!is_paragraph || introduces(last)) =>
            {
                last.span.end = block.span.end;
            }
            _ => passages.push(BlockGroup {
                span: block.span,
                level,
            }),
        }
    }
    passages
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(notes: &[(&str, &str)]) -> String {
        let note = |((project, body), name): (&(&str, &str), char)| NoteContent {
            name: name.into(),
            title: None,
            project: (*project).into(),
            above: Vec::new(),
            below: Vec::new(),
            body: (*body).into(),
        };
        combined(&notes.iter().zip('a'..).map(note).collect::<Vec<_>>())
    }

    #[test]
    fn the_opening_that_all_share_is_said_once() {
        for [first, second, both] in [
            ["Ask\nfirst.", "ask first", "Ask\nfirst."],
            ["Ask.\n\nNo tags.", "Ask.", "Ask.\n\nNo tags."],
            ["Ask.", "Ask.\n\nNo tags.", "Ask.\n\n# b\n\nNo tags."],
            [
                "## X\nx\n## Y\ny",
                "## X\nx\n## Z\nz",
                "## X\nx\n\n# a\n\n## Y\ny\n\n# b\n\n## Z\nz",
            ],
        ] {
            assert_eq!(of(&[("app", first), ("app", second)]), both);
        }
    }

    #[test]
    fn no_passage_leaves_its_context() {
        for [first, second] in [
            [
                "For staging.\n\n**How to apply:**\n- Reset freely.",
                "For production.\n\n**How to apply:**\n- Ask Ann.",
            ],
            ["For staging.\n\nBack up.", "For production.\n\nBack up."],
            [
                "Steps:\n- test\n- deploy",
                "Steps:\n- back up\n- test\n- deploy",
            ],
            ["## Never\nPush.\n\nTag.", "## Never\nPush.\n\nRebase."],
            ["**Never**\n\nPush.", "**Never**\n\nRebase."],
            ["Never:\n\nPush.", "Never:\n\nRebase."],
            ["Use version 1.", "Use version 1.2"],
            ["Use git branch -d.", "Use git branch -D."],
        ] {
            assert_eq!(
                of(&[("app", first), ("app", second)]),
                format!("# a\n\n{first}\n\n# b\n\n{second}")
            );
        }
    }

    #[test]
    fn this_repo_keeps_its_referent() {
        let same = "Ask.\n\nSquash in this repo.";
        assert_eq!(
            of(&[
                ("app", same),
                ("api", same),
                ("web", "Ask.\n\nRebase.\n\n# CI\nWait.")
            ]),
            "Ask.\n\n# a (from app, api)\n\nSquash in this repo.\n\n\
             # c (from web)\n\nRebase.\n\n# CI (from web)\nWait."
        );
    }
}
