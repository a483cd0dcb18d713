//! Rewrites a link so that it leads to another file, in the form in which it was written.

use std::path::{Path, PathBuf};

use super::exact_text::Splice;
use crate::audit::escaped_destination;
use whydex_sources::platform::with_forward_slashes;
use whydex_text::note::{Link, LinkKind};

/// `path` is as the linking file is to spell it. A wikilink stays one if the file has a `name`,
/// which it has only within its own memory folder. `None` for a link that has its destination
/// elsewhere, as `[title][label]` does.
pub(super) fn relinked(text: &str, link: &Link, path: &Path, name: Option<&str>) -> Option<Splice> {
    let written = &text[link.span.clone()];
    let path = path.to_string_lossy();
    // In Markdown a backslash escapes what follows it.
    let path = with_forward_slashes(&path);
    let rewritten = match link.kind {
        LinkKind::Bare => path.into_owned(),
        LinkKind::Markdown => {
            let (title, old) = written.rsplit_once("](")?;
            let fragment = old.find('#').map_or("", |at| &old[at..]);
            let fragment = fragment.split([' ', ')', '>']).next().unwrap_or_default();
            format!("{title}]({}{fragment})", escaped_destination(&path))
        }
        LinkKind::Wiki => {
            let inside = written.trim_start_matches('[').trim_end_matches(']');
            let (old, rest) =
                inside.split_at(inside.find(['#', '|', '\\']).unwrap_or(inside.len()));
            match name {
                Some(name) => format!("[[{name}{rest}]]"),
                None => {
                    let title = rest.split_once('|').map_or(old, |(_, title)| title);
                    format!("[{title}]({})", escaped_destination(&path))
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
            let path = relative(Path::new("/m/MEMORY.md"), Path::new("/m/a b.md"));
            let name = is_near.then_some("a");
            let splice = relinked(written, &links(written)[0], &path, name).unwrap();
            assert_eq!(splice.text, rewritten);
        }
        assert_eq!(
            relative(Path::new("/p/x/m/MEMORY.md"), Path::new("/p/y/m/a.md")),
            Path::new("../../y/m/a.md")
        );
    }
}
