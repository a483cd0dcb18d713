//! Rewrites a link so that it leads to another file, in the form in which it was written.

use std::path::{Path, PathBuf};

use percent_encoding::percent_encode_byte;

use super::exact_text::Splice;
use whydex_sources::platform::with_forward_slashes;
use whydex_text::note::{Link, LinkKind};

/// Where a link is to lead.
pub(super) struct Destination {
    /// As the linking file is to spell it.
    pub path: PathBuf,
    /// What a wikilink calls it. `None` in another memory folder, where only a path can lead.
    pub name: Option<String>,
}

/// `None` for a link that has its destination elsewhere, as `[title][label]` does.
pub(super) fn relinked(text: &str, link: &Link, to: &Destination) -> Option<Splice> {
    let written = &text[link.span.clone()];
    let path = to.path.to_string_lossy();
    // In Markdown a backslash escapes what follows it.
    let path = with_forward_slashes(&path);
    let rewritten = match link.kind {
        LinkKind::Bare => path.into_owned(),
        LinkKind::Markdown => {
            let (title, old) = written.rsplit_once("](")?;
            let fragment = old.find('#').map_or("", |at| &old[at..]);
            let fragment = fragment.split([' ', ')', '>']).next().unwrap_or_default();
            format!("{title}]({}{fragment})", escaped(&path))
        }
        LinkKind::Wiki => {
            let inside = written.trim_start_matches('[').trim_end_matches(']');
            let (old, rest) =
                inside.split_at(inside.find(['#', '|', '\\']).unwrap_or(inside.len()));
            match &to.name {
                Some(name) => format!("[[{name}{rest}]]"),
                None => {
                    let title = rest.split_once('|').map_or(old, |(_, title)| title);
                    format!("[{title}]({})", escaped(&path))
                }
            }
        }
    };
    Some(Splice::new(link.span.clone(), rewritten))
}

/// What a link reads as without its markup. `None` for a file name in prose or code, which has
/// none, and for a link that has its destination elsewhere.
pub(super) fn plain_words<'a>(text: &'a str, link: &Link) -> Option<&'a str> {
    let written = &text[link.span.clone()];
    match link.kind {
        LinkKind::Bare => None,
        LinkKind::Markdown => written
            .strip_prefix('[')?
            .rsplit_once("](")
            .map(|(title, _)| title),
        LinkKind::Wiki => {
            let inside = written.strip_prefix("[[")?.strip_suffix("]]")?;
            Some(inside.split_once('|').map_or(inside, |(_, title)| title))
        }
    }
}

/// The way from the file `from` to the file `to`. Both are absolute.
pub(super) fn relative(from: &Path, to: &Path) -> PathBuf {
    let folder = from.parent().unwrap_or(from);
    let pairs = folder.components().zip(to.components());
    let shared = pairs.take_while(|(ours, theirs)| ours == theirs).count();
    let up = folder.components().skip(shared).map(|_| Path::new(".."));
    let mut path: PathBuf = up.collect();
    path.extend(to.components().skip(shared));
    path
}

/// Only what would end a Markdown destination is escaped, so that other scripts stay readable.
fn escaped(path: &str) -> String {
    let mut escaped = String::new();
    for c in path.chars() {
        if c.is_ascii_control() || " ()<>#%".contains(c) {
            escaped.push_str(percent_encode_byte(c as u8));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;
    use whydex_text::note::links;

    #[test]
    fn a_link_keeps_its_form_its_title_and_its_fragment() {
        for (written, is_near, rewritten) in [
            ("[B](b.md#why)", true, "[B](a%20b.md#why)"),
            ("[[b#why|the rule]]", true, "[[a#why|the rule]]"),
            ("[[b|the rule]]", false, "[the rule](a%20b.md)"),
            ("b.md", true, "a b.md"),
        ] {
            let to = Destination {
                path: relative(Path::new("/m/MEMORY.md"), Path::new("/m/a b.md")),
                name: is_near.then(|| "a".into()),
            };
            let splice = relinked(written, &links(written)[0], &to).unwrap();
            assert_eq!(splice.text, rewritten);
        }
        assert_eq!(
            relative(Path::new("/p/x/m/MEMORY.md"), Path::new("/p/y/m/a.md")),
            Path::new("../../y/m/a.md")
        );
    }
}
