//! References from one Markdown file to another.

use std::ops::Range;

use memchr::memmem::find_iter;
use pulldown_cmark::{Event, LinkType, Parser, Tag};

use crate::fold;

/// Bounds the search for the ends of a link that the parser did not take for one.
const MAX_LOOSE_LINK_BYTES: usize = 400;
/// Claude Code starts a file's name with its note's type, and leaves that out of most wikilinks.
pub(super) const TYPE_PREFIXES: [&str; 4] = ["user", "feedback", "project", "reference"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkKind {
    /// `[Title](file.md)`, or `[Title](file)`.
    Markdown,
    /// `[[name]]`
    Wiki,
    /// `file.md`, with or without backticks.
    Bare,
}

#[derive(Debug)]
pub struct Link {
    pub kind: LinkKind,
    /// A path for a Markdown or bare link, and a name for a wikilink.
    pub target: String,
    pub span: Range<usize>,
}

impl Link {
    /// Whether its target starts at a root, a drive or the home folder, on any system.
    pub fn is_absolute(&self) -> bool {
        let has_drive = matches!(self.target.as_bytes(), [_, b':', b'/' | b'\\', ..]);
        has_drive || self.target.starts_with(['/', '\\', '~'])
    }

    /// `[Title](name)` may mean `name.md`, but as well a folder or a file such as `Makefile`.
    pub fn is_surely_to_markdown(&self) -> bool {
        self.kind == LinkKind::Wiki || without_extension(&self.target).is_some()
    }
}

/// Spans in order of their starts, none of which overlap.
#[derive(Default)]
struct Spans(Vec<Range<usize>>);

impl Spans {
    fn of(links: &[Link]) -> Self {
        Self(links.iter().map(|link| link.span.clone()).collect())
    }

    fn hold(&self, offset: usize) -> bool {
        let next = self.0.partition_point(|span| span.end <= offset);
        self.0.get(next).is_some_and(|span| span.start <= offset)
    }
}

/// The links to local Markdown files, in order. Code blocks and comments hold none.
pub fn links(text: &str) -> Vec<Link> {
    let mut found = Vec::new();
    // Nothing is looked for inside a link, a code block or a comment.
    let mut taken = Spans::default();
    let mut inline_code = Spans::default();
    for (event, span) in Parser::new(text).into_offset_iter() {
        match event {
            Event::Start(Tag::Link {
                link_type,
                dest_url,
                ..
            }) => {
                taken.0.push(span.clone());
                if link_type != LinkType::Email
                    && let Some(target) = local_file(&dest_url)
                {
                    found.push(Link {
                        kind: LinkKind::Markdown,
                        target,
                        span,
                    });
                }
            }
            Event::Start(Tag::CodeBlock(_)) => taken.0.push(span),
            Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_)
                if text[span.clone()].trim_start().starts_with("<!--")
                    && !taken.hold(span.start) =>
            {
                taken.0.push(span);
            }
            Event::Code(_) => inline_code.0.push(span),
            _ => {}
        }
    }
    let is_in_prose = |link: &Link| {
        let last = link.span.end - 1;
        !taken.hold(link.span.start) && !taken.hold(last) && !inline_code.hold(last)
    };
    let loose: Vec<Link> = loose_links(text).filter(is_in_prose).collect();
    let in_loose = Spans::of(&loose);
    let wiki: Vec<Link> = wikilinks(text)
        .filter(|link| is_in_prose(link) && !in_loose.hold(link.span.start))
        .collect();
    let in_wiki = Spans::of(&wiki);
    found.extend(file_names(text).filter(|link| {
        [&taken, &in_loose, &in_wiki]
            .iter()
            .all(|spans| !spans.hold(link.span.start))
    }));
    found.extend(loose);
    found.extend(wiki);
    found.sort_by_key(|link| link.span.start);
    found
}

/// What a wikilink and the note that it names have in common, whichever way each is spelled.
pub fn link_key(name: &str) -> String {
    let folded = fold(name.rsplit('/').next().unwrap_or(name));
    let words: Vec<&str> = folded
        .trim_end_matches(".md")
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    // Files that are kept in order have a number in front.
    let is_number = |word: &str| word.len() <= 3 && word.bytes().all(|byte| byte.is_ascii_digit());
    let mut words = words.as_slice();
    if words.len() > 2 && is_number(words[0]) {
        words = &words[1..];
    }
    if words.len() > 1 && TYPE_PREFIXES.contains(&words[0]) {
        words = &words[1..];
    }
    words.join("-")
}

/// `path` without `.md`, if it ends so in either case.
pub(super) fn without_extension(path: &str) -> Option<&str> {
    let (stem, extension) = path.rsplit_once('.')?;
    extension.eq_ignore_ascii_case("md").then_some(stem)
}

/// The path in a link's destination, unless that is a URL, a folder or a file of another format.
fn local_file(destination: &str) -> Option<String> {
    let destination = destination.strip_prefix("file://").unwrap_or(destination);
    let path = destination.split('#').next()?;
    let path = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
    let name = path.rsplit('/').next()?;
    let has_other_extension = name.rsplit_once('.').is_some_and(|(_, extension)| {
        extension.is_empty() || extension.bytes().all(|byte| byte.is_ascii_alphabetic())
    });
    let may_be_markdown = without_extension(name).is_some()
        || !name.is_empty() && !has_other_extension && !path.contains([':', '?']);
    (may_be_markdown && !path.contains("://")).then(|| path.into_owned())
}

/// Markdown allows no space in a destination, but people write `[Title](queue (1).md)`.
fn loose_links(text: &str) -> impl Iterator<Item = Link> {
    find_iter(text.as_bytes(), "](").filter_map(|middle| {
        let earliest = text.ceil_char_boundary(middle.saturating_sub(MAX_LOOSE_LINK_BYTES));
        let start = earliest + text[earliest..middle].rfind(['[', ']', '\n'])?;
        let after = &text[middle + 2..text.floor_char_boundary(middle + MAX_LOOSE_LINK_BYTES)];
        let destination = &after[..closing_parenthesis(after)?];
        let target = local_file(destination.trim())?;
        (text[start..].starts_with('[') && without_extension(&target).is_some()).then(|| Link {
            kind: LinkKind::Markdown,
            target,
            span: start..middle + destination.len() + 3,
        })
    })
}

/// The offset of the `)` that closes a `(` just before `text`, unless a link or a line ends first.
fn closing_parenthesis(text: &str) -> Option<usize> {
    let mut depth = 0;
    for (offset, byte) in text.bytes().enumerate() {
        match byte {
            b'\n' | b']' => return None,
            b'(' => depth += 1,
            b')' if depth == 0 => return Some(offset),
            b')' => depth -= 1,
            _ => {}
        }
    }
    None
}

fn wikilinks(text: &str) -> impl Iterator<Item = Link> {
    find_iter(text.as_bytes(), "[[").filter_map(|start| {
        let rest = &text[start + 2..];
        let inner = &rest[..rest.find(['[', ']', '\n'])?];
        let target = inner.split(['|', '#']).next()?.trim_end_matches('\\');
        // `[[:space:]]`, a shell's `[[ -f x ]]` and a nested list are no links.
        let is_name = target.starts_with(char::is_alphanumeric)
            && !target.contains(['$', '=', '"', ',', '<', '{']);
        (is_name && rest[inner.len()..].starts_with("]]")).then(|| Link {
            kind: LinkKind::Wiki,
            target: target.trim().to_owned(),
            span: start..start + inner.len() + 4,
        })
    })
}

fn file_names(text: &str) -> impl Iterator<Item = Link> {
    let in_path = |c: char| c.is_alphanumeric() || "_-./~".contains(c);
    find_iter(text.as_bytes(), ".md").filter_map(move |dot| {
        let end = dot + ".md".len();
        if text[end..].trim_start_matches('.').starts_with(in_path) {
            return None;
        }
        let start = text[..dot].trim_end_matches(in_path).len();
        let is_url = text[start..].starts_with("//");
        (start < dot && !is_url).then(|| Link {
            kind: LinkKind::Bare,
            target: text[start..end].to_owned(),
            span: start..end,
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_destination_is_read_as_its_writer_meant_it() {
        for (text, target) in [
            ("[x](queue (1).md)", "queue (1).md"),
            ("[x](queue(1).md)", "queue(1).md"),
            ("[x](<queue (1).md>)", "queue (1).md"),
            ("[`x` (old)](a (b) (c).MD#top)", "a (b) (c).MD"),
            ("[x](queue)", "queue"),
            ("[x](v1.2-plan#top)", "v1.2-plan"),
            ("[x](file:///notes/a.md)", "/notes/a.md"),
        ] {
            let found = links(text);
            assert_eq!(found.len(), 1, "{text}");
            assert_eq!(found[0].target, target);
            assert_eq!(found[0].span, 0..text.len());
        }
    }

    #[test]
    fn other_destinations_are_no_links_to_notes() {
        for text in [
            "[x](#top) [x](docs/) [x](..) [x](main.rs) [x](mailto:a@b) <a@example.com>",
            "[x](https://example.com/a) [x](https://example.com/a b.md",
            "    [x](a b.md)",
        ] {
            let is_markdown = |link: &Link| link.kind == LinkKind::Markdown;
            assert!(!links(text).iter().any(is_markdown), "{text}");
        }
    }
}
