//! The block structure of a text, as pulldown-cmark reads it.
//!
//! A block here is a run of whole lines, and blocks do not nest: a list item ends where its first
//! sub-item starts. That is the shape in which notes are quoted, split and edited.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};

use crate::lines_with_offsets;

const MAX_UNDERLINED_TITLE_BYTES: usize = 120;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockKind {
    /// With its level, from 1 to 6.
    Heading(u8),
    Paragraph,
    Item,
    TableRow,
    /// A fenced code block, with its fences.
    Code,
    /// Code to Markdown, but in a note it is as often prose that was indented too far.
    Indented,
    Comment,
    Rule,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    pub kind: BlockKind,
    /// From the start of its first line, with any bullet, to its last character that is no space.
    pub span: Range<usize>,
}

impl BlockKind {
    /// Whether it is a paragraph, a list item or a table row.
    pub fn is_prose(self) -> bool {
        matches!(self, Self::Paragraph | Self::Item | Self::TableRow)
    }
}

impl Block {
    /// A heading's words, without its hashes or its underline. `text` is what was parsed.
    pub fn title<'a>(&self, text: &'a str) -> Option<&'a str> {
        let BlockKind::Heading(_) = self.kind else {
            return None;
        };
        let line = text[self.span.clone()].lines().next()?;
        Some(without_marker(line).trim_start_matches('#').trim())
    }
}

/// The blocks of `text` in order. Every line that is not blank lies in exactly one of them.
pub fn typed_blocks(text: &str) -> Vec<Block> {
    let mut elements = elements(text).into_iter().peekable();
    let mut blocks: Vec<Block> = Vec::new();
    // A line that starts before this offset belongs to the last block, blank lines or not.
    let mut closed_until = 0;
    let mut is_open = false;
    for (start, line) in lines_with_offsets(text) {
        let end = start + line.trim_end().len();
        let mut opened: Option<Block> = None;
        while let Some(element) = elements.next_if(|next| next.span.start <= start + line.len()) {
            // An item's first paragraph is the item, but its first code block is code.
            if opened.is_none() || !element.kind.is_prose() {
                opened = Some(element);
            }
        }
        if end == start {
            is_open = false;
            continue;
        }
        let continues = opened.is_none() && (is_open || start < closed_until);
        if continues && let Some(last) = blocks.last_mut() {
            last.span.end = end;
            continue;
        }
        let kind = opened
            .as_ref()
            .map_or(BlockKind::Paragraph, |element| element.kind);
        // Prose goes on until a blank line. Any other block has its end marked.
        is_open = kind.is_prose();
        closed_until = match opened {
            Some(element) if !is_open => text[..element.span.end].trim_end().len(),
            _ => 0,
        };
        blocks.push(Block {
            kind,
            span: start..end,
        });
    }
    blocks
}

/// The spans of [`typed_blocks`].
pub fn blocks(text: &str) -> Vec<Range<usize>> {
    typed_blocks(text)
        .into_iter()
        .map(|block| block.span)
        .collect()
}

/// The lines outside fenced code, each with its offset.
pub fn prose_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut code = typed_blocks(text)
        .into_iter()
        .filter(|block| block.kind == BlockKind::Code)
        .peekable();
    lines_with_offsets(text).filter(move |&(offset, _)| {
        while code.next_if(|block| block.span.end <= offset).is_some() {}
        code.peek().is_none_or(|block| offset < block.span.start)
    })
}

/// The title of a note that has no `name`.
///
/// Every build asks this of every such note, so it looks at lines and does not parse. Only a `#`
/// below a fence is left to the parser, because that may be a comment in code.
pub(super) fn first_heading(body: &str) -> Option<&str> {
    if let Some((title, rest)) = body.split_once('\n')
        && rest.starts_with("===")
        && !title.trim().is_empty()
    {
        return Some(title.trim());
    }
    let (offset, title) = lines_with_offsets(body).find_map(|(offset, line)| {
        let title = line.trim_start_matches('#');
        let is_heading = (1..=6).contains(&(line.len() - title.len())) && title.starts_with(' ');
        (is_heading && !title.trim().is_empty()).then(|| (offset, title.trim()))
    })?;
    let above = &body[..offset];
    if !above.contains("```") && !above.contains("~~~") {
        return Some(title);
    }
    typed_blocks(body)
        .iter()
        .filter_map(|block| block.title(body))
        .find(|title| !title.is_empty())
}

/// A line without its indentation, quote marks, bullet or number.
pub fn without_marker(line: &str) -> &str {
    let line = line.trim_start_matches([' ', '\t', '>']);
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let markers: &[char] = if after_number.len() < line.len() {
        &['.', ')']
    } else {
        &['-', '*', '+']
    };
    after_number
        .strip_prefix(markers)
        .and_then(|rest| rest.strip_prefix(' '))
        .map_or(line, str::trim_start)
}

/// The parser's block elements, in the order in which they start, and with its own spans.
fn elements(text: &str) -> Vec<Block> {
    let mut elements = Vec::new();
    for (event, mut span) in Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter() {
        let source = &text[span.clone()];
        let kind = match event {
            Event::Start(Tag::Heading { level, .. }) if is_meant_as_heading(source) => {
                BlockKind::Heading(level as u8)
            }
            Event::Start(Tag::HtmlBlock) if is_comment(source) => BlockKind::Comment,
            Event::Start(Tag::Heading { .. } | Tag::HtmlBlock | Tag::Paragraph) => {
                BlockKind::Paragraph
            }
            Event::Start(Tag::Item) => BlockKind::Item,
            Event::Start(Tag::TableHead | Tag::TableRow) => BlockKind::TableRow,
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => BlockKind::Code,
            Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)) => BlockKind::Indented,
            Event::Rule => BlockKind::Rule,
            _ => continue,
        };
        // An item that is indented with a tab is said to start on the line above.
        span.start += source.len() - source.trim_start().len();
        elements.push(Block { kind, span });
    }
    elements
}

/// A sentence with a rule directly below it is a heading to Markdown, but not to its writer.
fn is_meant_as_heading(source: &str) -> bool {
    let Some((title, underline)) = source.trim_end().split_once('\n') else {
        return true;
    };
    let is_sentence = title.len() > MAX_UNDERLINED_TITLE_BYTES
        || title.trim_end().ends_with(['.', '。'])
        || title.replace(['*', '_'], "").trim_end().contains(": ");
    !underline.contains('\n') && (underline.contains('=') || !is_sentence)
}

fn is_comment(html: &str) -> bool {
    html.trim_start().starts_with("<!--") && html.contains("-->")
}

#[cfg(test)]
mod tests {
    use super::BlockKind::*;
    use super::*;

    fn parsed(text: &str) -> Vec<(BlockKind, &str)> {
        typed_blocks(text)
            .into_iter()
            .map(|block| (block.kind, &text[block.span]))
            .collect()
    }

    #[test]
    fn each_kind_of_block_is_told_apart() {
        let text = "Title\n=====\none\ntwo\n\n- a\n  wrapped\n\t- b\n\n| x |\n|---|\n| y |\n\n\
                    ## Sub\n<!-- c\n\nd -->\n***\n\n    deep";
        assert_eq!(
            parsed(text),
            [
                (Heading(1), "Title\n====="),
                (Paragraph, "one\ntwo"),
                (Item, "- a\n  wrapped"),
                (Item, "\t- b"),
                (TableRow, "| x |\n|---|"),
                (TableRow, "| y |"),
                (Heading(2), "## Sub"),
                (Comment, "<!-- c\n\nd -->"),
                (Rule, "***"),
                (Indented, "    deep"),
            ]
        );
    }

    #[test]
    fn a_fence_is_closed_only_by_its_like() {
        for code in [
            "````md\n```\n# no heading\n\n```\n````",
            "~~~\n```\n~~~",
            "- ```\n  # no heading\n  ```",
            "> ```\n> # no heading\n> ```",
        ] {
            let text = format!("{code}\n# After");
            assert_eq!(parsed(&text), [(Code, code), (Heading(1), "# After")]);
            let prose: Vec<&str> = prose_lines(&text).map(|(_, line)| line).collect();
            assert_eq!(prose, ["# After"]);
        }
    }

    #[test]
    fn a_sentence_above_a_rule_is_no_heading() {
        for text in ["It is slow.\n---", "**Why:** cost\n---", "one\ntwo\n---"] {
            assert_eq!(parsed(text), [(Paragraph, text)]);
        }
        assert_eq!(parsed("Why\n---"), [(Heading(2), "Why\n---")]);
    }

    #[test]
    fn blocks_hold_every_word_once_and_in_order() {
        let pieces = [
            "\n", "\n\n", "# ", "- ", "  ", "\t", "```", "> ", "|", "---", "<!--", "-->", "é",
            "word", "[a]: b", "1. ", "<div>", "\u{a0}",
        ];
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..5000 {
            let text: String = (0..random.usize(..20))
                .filter_map(|_| random.choice(pieces))
                .collect();
            let words: Vec<&str> = blocks(&text)
                .into_iter()
                .flat_map(|span| text[span].split_whitespace())
                .collect();
            assert_eq!(words, text.split_whitespace().collect::<Vec<_>>());
        }
    }
}
