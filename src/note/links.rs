//! References from one Markdown file to another.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

use crate::text::fold;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkKind {
    /// `[Title](file.md)`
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

/// The links to local Markdown files, in order. Code blocks and comments hold none.
pub fn links(text: &str) -> Vec<Link> {
    let mut found = Vec::new();
    let (mut inert, mut code) = (Vec::new(), Vec::new());
    for (event, span) in Parser::new(text).into_offset_iter() {
        match event {
            Event::Start(Tag::Link { dest_url, .. }) => {
                inert.push(span.clone());
                found.extend(local_file(&dest_url).map(|target| Link {
                    kind: LinkKind::Markdown,
                    target,
                    span,
                }));
            }
            Event::Start(Tag::CodeBlock(_)) => inert.push(span),
            Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_)
                if text[span.clone()].trim_start().starts_with("<!--") =>
            {
                inert.push(span)
            }
            Event::Code(_) => code.push(span),
            _ => {}
        }
    }
    let inside = |spans: &[Range<usize>], at: usize| {
        spans
            .get(spans.partition_point(|span| span.end <= at))
            .is_some_and(|span| span.start <= at)
    };
    let wikilinks: Vec<Link> = wikilinks(text)
        .filter(|link| !inside(&inert, link.span.start) && !inside(&code, link.span.start))
        .collect();
    let wiki_spans: Vec<_> = wikilinks.iter().map(|link| link.span.clone()).collect();
    found.extend(
        file_names(text).filter(|link| {
            !inside(&inert, link.span.start) && !inside(&wiki_spans, link.span.start)
        }),
    );
    found.extend(wikilinks);
    found.sort_by_key(|link| link.span.start);
    found
}

/// What a wikilink and the note that it names have in common, whichever way each is spelled.
pub fn link_key(name: &str) -> String {
    let folded = fold(name.rsplit('/').next().unwrap_or(name));
    let mut words = folded
        .trim_end_matches(".md")
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .peekable();
    // Files that are kept in order have a number in front.
    let has_more = words.clone().nth(2).is_some();
    words.next_if(|word| {
        has_more && word.len() <= 3 && word.bytes().all(|byte| byte.is_ascii_digit())
    });
    let has_more = words.clone().nth(1).is_some();
    words.next_if(|word| has_more && ["user", "feedback", "project", "reference"].contains(word));
    words.collect::<Vec<_>>().join("-")
}

fn local_file(destination: &str) -> Option<String> {
    let path = destination.split('#').next()?;
    let path = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
    (path.to_ascii_lowercase().ends_with(".md") && !path.contains("://")).then(|| path.into_owned())
}

fn wikilinks(text: &str) -> impl Iterator<Item = Link> {
    text.match_indices("[[").filter_map(|(start, _)| {
        let rest = &text[start + 2..];
        let inner = &rest[..rest.find(['[', ']', '\n'])?];
        let target = inner.split(['|', '#']).next()?.trim_end_matches('\\');
        // Not `[[:space:]]`, a shell's `[[ -f x ]]` or a nested list.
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
    text.match_indices(".md").filter_map(move |(dot, _)| {
        let end = dot + 3;
        if text[end..].trim_start_matches('.').starts_with(in_path) {
            return None;
        }
        let mut start = text[..dot].trim_end_matches(in_path).len();
        let mut span = start..end;
        // Markdown allows no space in a destination, but people write `[Title](my note.md)`.
        if text[end..].starts_with(')')
            && let Some(open) = text[..dot]
                .rfind(['(', ')', '\n'])
                .filter(|&at| text[..=at].ends_with("]("))
            && let Some(title) = text[..open]
                .rfind(['[', '\n'])
                .filter(|&at| text[at..].starts_with('['))
        {
            (start, span) = (open + 1, title..end + 1);
        }
        let kind = if span.start == start {
            LinkKind::Bare
        } else {
            LinkKind::Markdown
        };
        (start < dot && !text[start..].starts_with("//")).then(|| Link {
            kind,
            target: text[start..end].to_owned(),
            span,
        })
    })
}
