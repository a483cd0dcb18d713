//! A Markdown text as sections of passages, to which another can be added without repeating it.
//!
//! Words count as a repetition only where they stand in the same context: under the same headings,
//! and in a list with the same introduction. So "push tags" under "Never" and under "Always" are
//! two instructions, and a doubtful case is said twice.

use std::ops::Range;

use foldhash::HashMap;

use crate::note::{BlockKind, Note, Part, typed_blocks, without_marker};
use crate::text::lines_with_offsets;

const SENTENCE_ENDS: [char; 6] = ['.', '!', '?', '。', '！', '？'];

#[derive(Default)]
pub(super) struct Outline {
    /// The heading of level one that the text opens with, as written.
    pub title: Option<String>,
    sections: Vec<Section>,
}

#[derive(Default)]
struct Section {
    /// The keys of its heading and of those above it. Empty for the text before any heading.
    path: Vec<String>,
    heading: String,
    passages: Vec<Passage>,
}

/// A paragraph with the list that follows it. A list that follows none has an empty `opening`.
#[derive(Default)]
struct Passage {
    opening: Piece,
    items: Vec<Piece>,
}

/// A paragraph or a list item, with the code, steps and sub-items that belong to it.
#[derive(Default)]
struct Piece {
    text: String,
    /// Whether no blank line stands before it.
    is_tight: bool,
    ends_in_prose: bool,
    /// Where a reason ends in this piece, the projects that gave it.
    projects: Vec<String>,
}

impl Outline {
    /// The reasons in `body` are credited to `project`.
    pub fn parse(body: &str, project: &str) -> Self {
        let note = Note {
            body: body.to_owned(),
            ..Note::default()
        };
        let parts = note.labelled_parts().into_iter();
        let reasons: Vec<_> = parts.filter(|(part, _)| *part == Part::Why).collect();
        let mut outline = Self::default();
        let mut section = Section::default();
        let mut above: Vec<(u8, String)> = Vec::new();
        let mut previous_end = 0;
        for (kind, span) in blocks_split_at_labels(body) {
            let (gap, text) = (&body[previous_end..span.start], &body[span.clone()]);
            match kind {
                BlockKind::Heading(1) if previous_end == 0 => outline.title = Some(text.into()),
                BlockKind::Heading(level) => {
                    above.retain(|(higher, _)| *higher < level);
                    above.push((level, key(text.trim_start_matches('#'))));
                    outline.sections.push(section);
                    section = Section {
                        path: above.iter().map(|(_, key)| key.clone()).collect(),
                        heading: text.into(),
                        passages: Vec::new(),
                    };
                }
                _ => {
                    let piece = section.push(kind, gap, text);
                    let ends_here = |end: usize| span.start < end && end <= span.end;
                    if reasons.iter().any(|(_, reason)| ends_here(reason.end)) {
                        piece.projects = vec![project.to_owned()];
                    }
                }
            }
            previous_end = span.end;
        }
        outline.sections.push(section);
        outline
    }

    /// Adds what `other` says and this does not, each passage at the end of its section.
    pub fn add(&mut self, other: Self) {
        for section in other.sections {
            match self
                .sections
                .iter_mut()
                .find(|ours| ours.path == section.path)
            {
                Some(ours) => ours.add(section.passages),
                None => {
                    let parent = section.path.split_last().map_or(&[][..], |(_, rest)| rest);
                    let last_sibling =
                        (self.sections.iter()).rposition(|ours| ours.path.starts_with(parent));
                    let at = last_sibling.map_or(self.sections.len(), |last| last + 1);
                    self.sections.insert(at, section);
                }
            }
        }
    }

    /// Without the title.
    pub fn text(&self) -> String {
        let mut text = String::new();
        for section in &self.sections {
            append(&mut text, &section.heading, false);
            for piece in section.passages.iter().flat_map(Passage::pieces) {
                append(&mut text, &piece.credited(), piece.is_tight);
            }
        }
        text
    }

    /// The paragraphs and list items that are not in `text` word for word.
    pub fn missing_from(&self, text: &str) -> Vec<&str> {
        let text = key(text).to_lowercase();
        let passages = self.sections.iter().flat_map(|section| &section.passages);
        let pieces = passages.flat_map(Passage::pieces).map(|piece| &*piece.text);
        pieces
            .filter(|piece| !text.contains(&key(piece).to_lowercase()))
            .collect()
    }
}

impl Section {
    /// Returns the piece that the block has become, or has joined.
    fn push(&mut self, kind: BlockKind, gap: &str, text: &str) -> &mut Piece {
        let is_bullet = kind == BlockKind::Item && text.starts_with(['-', '*', '+']);
        let is_introduced = self.passages.last().is_some_and(|last| {
            last.items.is_empty()
                && last
                    .opening
                    .text
                    .trim_end_matches('*')
                    .ends_with([':', '：'])
        });
        let stands_alone = matches!(kind, BlockKind::Paragraph | BlockKind::Rule)
            && !text.starts_with([' ', '\t'])
            && !is_introduced;
        if stands_alone || self.passages.is_empty() {
            self.passages.push(Passage::default());
        }
        let last = self.passages.len() - 1;
        let Passage { opening, items } = &mut self.passages[last];
        if is_bullet {
            items.push(Piece::default());
        }
        let piece = items.last_mut().unwrap_or(opening);
        if piece.text.is_empty() {
            piece.is_tight = gap.matches('\n').count() == 1;
        } else {
            piece.text.push_str(gap);
        }
        piece.text.push_str(text);
        piece.ends_in_prose = matches!(kind, BlockKind::Paragraph | BlockKind::Item);
        piece
    }

    /// Only what was here before is compared with, so a text that repeats itself stays as it is.
    fn add(&mut self, passages: Vec<Passage>) {
        let mut by_first_sentence = HashMap::<String, Vec<usize>>::default();
        for (nth, ours) in self.passages.iter().enumerate() {
            let fellows = by_first_sentence.entry(ours.first_sentence());
            fellows.or_default().push(nth);
        }
        let mut follows_its_neighbour = false;
        for mut passage in passages {
            let candidates = by_first_sentence.get(&passage.first_sentence());
            let mut candidates = candidates.into_iter().flatten();
            if let Some(&nth) = candidates.find(|&&nth| self.passages[nth].can_absorb(&passage)) {
                self.passages[nth].absorb(passage);
                follows_its_neighbour = false;
            } else {
                passage.opening.is_tight &= follows_its_neighbour;
                if passage.opening.text.is_empty() {
                    passage.items[0].is_tight = false;
                }
                self.passages.push(passage);
                follows_its_neighbour = true;
            }
        }
    }
}

impl Passage {
    fn pieces(&self) -> impl Iterator<Item = &Piece> {
        let all = std::iter::once(&self.opening).chain(&self.items);
        all.filter(|piece| !piece.text.is_empty())
    }

    fn first_sentence(&self) -> String {
        let key = key(&self.opening.text);
        key.split(SENTENCE_ENDS).next().unwrap_or_default().into()
    }

    /// Whether they open alike, or one paragraph is the other with more sentences.
    fn can_absorb(&self, other: &Self) -> bool {
        let (ours, theirs) = (key(&self.opening.text), key(&other.opening.text));
        let is_plain = |passage: &Self| {
            let Self { opening, items } = passage;
            items.is_empty() && opening.projects.is_empty() && opening.ends_in_prose
        };
        let goes_on = |longer: &str, shorter: &str| {
            longer.strip_prefix(shorter).is_some_and(|rest| {
                // In "Use version 1.2", the stop after the 1 ends no sentence.
                rest.starts_with(". ") || rest.starts_with('。')
            })
        };
        ours == theirs
            || is_plain(self)
                && is_plain(other)
                && (goes_on(&ours, &theirs) || goes_on(&theirs, &ours))
    }

    fn absorb(&mut self, other: Self) {
        if key(&other.opening.text).len() > key(&self.opening.text).len() {
            self.opening.text = other.opening.text;
        }
        self.opening.credit(other.opening.projects);
        let keys = self.items.iter().map(|item| key(&item.text));
        let known: HashMap<String, usize> = keys.zip(0..).collect();
        for item in other.items {
            match known.get(&key(&item.text)) {
                Some(&nth) => self.items[nth].credit(item.projects),
                None => self.items.push(Piece {
                    is_tight: true,
                    ..item
                }),
            }
        }
    }
}

impl Piece {
    fn credit(&mut self, projects: Vec<String>) {
        for project in projects {
            if !self.projects.contains(&project) {
                self.projects.push(project);
            }
        }
    }

    fn credited(&self) -> String {
        let has_credit = (self.text.rsplit_once("(from "))
            .is_some_and(|(_, rest)| rest.find(')') == rest.len().checked_sub(1));
        if self.projects.is_empty() || has_credit {
            return self.text.clone();
        }
        let gap = if self.ends_in_prose { " " } else { "\n\n" };
        format!("{}{gap}(from {})", self.text, self.projects.join(", "))
    }
}

fn append(text: &mut String, block: &str, is_tight: bool) {
    if !block.is_empty() {
        if !text.is_empty() {
            text.push_str(if is_tight { "\n" } else { "\n\n" });
        }
        text.push_str(block);
    }
}

/// Equal for texts that differ only in their bullet, wrapping, first capital or final stop.
/// Other capitals count, since `-d` and `-D` are different flags.
pub(super) fn key(text: &str) -> String {
    let words: Vec<&str> = without_marker(text).split_whitespace().collect();
    let text = words.join(" ");
    let mut rest = text.trim_end_matches(['.', '。']).chars();
    let first = rest.next().into_iter().flat_map(char::to_lowercase);
    first.chain(rest).collect()
}

/// "**Why:** …" and "**How to apply:** …" on successive lines are one paragraph to Markdown.
fn blocks_split_at_labels(body: &str) -> Vec<(BlockKind, Range<usize>)> {
    let is_label = |line: &str| {
        let label = line
            .strip_prefix("**")
            .and_then(|rest| rest.split_once("**"));
        label.is_some_and(|(label, rest)| label.ends_with([':', '：']) || rest.starts_with(':'))
    };
    let mut blocks = Vec::new();
    for block in typed_blocks(body) {
        let mut start = block.span.start;
        if block.kind.is_prose() {
            let mut kind = block.kind;
            for (offset, line) in lines_with_offsets(&body[block.span.clone()]).skip(1) {
                if is_label(line) {
                    blocks.push((kind, start..block.span.start + offset - 1));
                    (kind, start) = (BlockKind::Paragraph, block.span.start + offset);
                }
            }
            blocks.push((kind, start..block.span.end));
        } else {
            blocks.push((block.kind, block.span));
        }
    }
    blocks
}

#[cfg(test)]
mod tests {
    use super::*;

    fn combined(first: &str, second: &str) -> String {
        let mut outline = Outline::parse(first, "app");
        outline.add(Outline::parse(second, "api"));
        outline.text()
    }

    #[test]
    fn says_once_what_both_say() {
        for [first, second, both] in [
            ["Ask\nfirst.", "ask first", "Ask\nfirst."],
            ["Ask first.", "Ask first. No tags.", "Ask first. No tags."],
            ["Ask first. No tags.", "Ask first.", "Ask first. No tags."],
            [
                "Never:\n- a\n- b",
                "Never:\n* b\n* c",
                "Never:\n- a\n- b\n* c",
            ],
            [
                "Do.\n**Why:** r.",
                "Do.\n**Why:** r.",
                "Do.\n**Why:** r. (from app, api)",
            ],
            [
                "A.\n\n## Notes\nN.",
                "B.\n\n## Notes\nN.",
                "A.\n\nB.\n\n## Notes\nN.",
            ],
        ] {
            assert_eq!(combined(first, second), both);
        }
    }

    #[test]
    fn the_same_words_in_another_context_are_another_instruction() {
        for [first, second] in [
            ["Always:\n- push tags", "Never:\n- push tags"],
            ["## Always\nPush tags.", "## Never\nPush tags."],
            [
                "On staging, migrate. Then restart.",
                "On prod, back up. Then restart.",
            ],
            ["Use version 1.", "Use version 1.2"],
            ["Use git branch -d.", "Use git branch -D."],
            ["Run:\n\n```\nmake\n```", "Avoid:\n\n```\nmake\n```"],
            ["Steps:\n1. build\n2. test", "Steps:\n1. test\n2. build"],
        ] {
            assert_eq!(combined(first, second), format!("{first}\n\n{second}"));
        }
    }

    #[test]
    fn each_reason_names_its_project() {
        assert_eq!(
            combined(
                "**Why:** one.\n**How to apply:** so.",
                "## Why\n- two\n- three"
            ),
            "**Why:** one. (from app)\n**How to apply:** so.\n\n## Why\n- two\n- three (from api)"
        );
    }
}
