//! The files that an instruction file brings in with `@path`.

use std::ops::Range;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Parser, Tag};

use super::disk::Disk;
use super::read::MAX_NOTE_BYTES;
use crate::config::setup::expand_home;

/// Claude Code follows a chain of imports this far.
pub(crate) const MAX_IMPORT_HOPS: usize = 4;
/// Claude Code imports any text, such as `package.json`, but only prose is worth searching.
const PROSE_ENDINGS: [&str; 5] = [".md", ".markdown", ".mdc", ".mdx", ".txt"];

pub(crate) fn imported_by(importer: &Path, home: &Path, disk: Disk<'_>) -> Vec<PathBuf> {
    let text = disk.read_at_most(importer, MAX_NOTE_BYTES);
    let path = |written| importer.with_file_name(expand_home(Path::new(written), home));
    imports(&text.unwrap_or_default())
        .iter()
        .map(path)
        .collect()
}

/// The paths as written, in order. Code and comments import nothing.
fn imports(text: &str) -> Vec<String> {
    let mut found: Vec<(usize, String)> = text
        .match_indices('@')
        .filter(|(at, _)| starts_a_word(&text[..*at]))
        .filter_map(|(at, _)| Some((at, path_at_start(&text[at + 1..])?)))
        .collect();
    // Most files import nothing, and need not be parsed.
    if !found.is_empty() {
        let inert = inert_spans(text);
        found.retain(|(at, _)| {
            let next = inert.partition_point(|span| span.end <= *at);
            inert.get(next).is_none_or(|span| !span.contains(at))
        });
    }
    found.into_iter().map(|(_, path)| path).collect()
}

fn starts_a_word(before: &str) -> bool {
    let before = before.trim_end_matches(['*', '_', '>']);
    before.is_empty() || before.ends_with(char::is_whitespace)
}

/// A path ends at a space that no backslash escapes, or at a `#` and the name of a section.
fn path_at_start(text: &str) -> Option<String> {
    let ends_path = |(at, c): &(usize, char)| {
        *c == '#' || (c.is_whitespace() && !(*c == ' ' && text[..*at].ends_with('\\')))
    };
    let end = text.char_indices().find(ends_path);
    let written = &text[..end.map_or(text.len(), |(at, _)| at)];
    let path = written.trim_end_matches(['.', ',', ';', ':', ')', '*', '_']);
    let lowercase = path.to_ascii_lowercase();
    let is_prose = PROSE_ENDINGS.iter().any(|end| lowercase.ends_with(end));
    is_prose.then(|| path.replace("\\ ", " "))
}

fn inert_spans(text: &str) -> Vec<Range<usize>> {
    let inert = |(event, span): (Event<'_>, Range<usize>)| match event {
        Event::Code(_) | Event::InlineHtml(_) | Event::Start(Tag::CodeBlock(_)) => Some(span),
        Event::Start(Tag::HtmlBlock) => {
            let block = &text[span.clone()];
            let end = block
                .rfind("-->")
                .map_or(block.len(), |at| at + "-->".len());
            let is_comment = block.trim_start().starts_with("<!--");
            is_comment.then_some(span.start..span.start + end)
        }
        _ => None,
    };
    let events = Parser::new(text).into_offset_iter();
    events.filter_map(inert).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_paths_that_claude_code_would_import() {
        for (text, expected) in [
            ("@AGENTS.md", &["AGENTS.md"][..]),
            (
                "See @docs/a.md, and\r\n- @~/b.md#style",
                &["docs/a.md", "~/b.md"],
            ),
            ("**@../my\\ notes.md**", &["../my notes.md"]),
            ("`@a.md` and ` @b.md`\n\n```\n@c.md\n```\n@d.md", &["d.md"]),
            ("<!--\n@a.md\n--> @b.md", &["b.md"]),
            ("Write to ann@example.md or @ann about @package.json", &[]),
        ] {
            assert_eq!(imports(text), expected, "{text}");
        }
    }
}
