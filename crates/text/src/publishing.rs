//! Makes a quotation fit for a page that others read.

use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::safe::{is_hidden, one_line};
use super::sentences::without_emphasis;

/// A path into a home folder, a drive, a share or a mount, and what stands before it. One such as
/// `/api/users` or `/etc/hosts` says nothing of a machine.
const LOCAL_PATH: &str = r#"(?x)
    (^|[^\w./\\]|file://)
    (?: ~[\w.-]*[/\\] | (?:[A-Za-z]:|/mnt/[a-z]|/var)?[/\\]+(?:home|Users|users)[/\\]+[^\s/\\`'")\]]+
      | [A-Za-z]:[/\\] | \\\\[\w.$-]+\\
      | /(?:root|tmp|mnt|media|Volumes|private|var/folders|var/tmp|workspaces?)/ )
    ([^\s`'")\]]*)"#;

/// Paths in the `repository` become relative, and of other local ones only the last name stays.
pub fn without_local_paths(text: &str, repository: Option<&Path>, home: &Path) -> String {
    static PATH: LazyLock<Regex> = LazyLock::new(|| Regex::new(LOCAL_PATH).expect("it is valid"));
    let mut text = text.to_owned();
    if let Some(repository) = repository.filter(|it| it.parent().is_some()) {
        text = with_folder_as(&text, repository, ".");
    }
    if home.parent().is_some() {
        text = with_folder_as(&text, home, "~");
    }
    let shortened = |found: &Captures<'_>| {
        let name = found[2].rsplit(['/', '\\']).find(|it| !it.is_empty());
        // Claude Code names a project's folder after its whole path.
        match name.filter(|it| !it.starts_with('-') && !it.contains("--")) {
            Some(name) => format!("{}…/{name}", &found[1]),
            None => format!("{}…", &found[1]),
        }
    };
    PATH.replace_all(&text, shortened).into_owned()
}

/// `/code/shop` is not the start of `/code/shop-api`.
fn with_folder_as(text: &str, folder: &Path, name: &str) -> String {
    let folder = folder.to_string_lossy();
    let mut pieces = text.split(&*folder);
    let mut result = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_in_a_name = |c: char| c.is_alphanumeric() || c == '-' || c == '_';
        let is_other = piece.starts_with(is_in_a_name) || result.ends_with(is_in_a_name);
        result.extend([if is_other { &folder } else { name }, piece]);
    }
    result
}

/// One line that Markdown shows as it is, if it does not begin a line. It can make no link, image,
/// tag or formula, and no import of a file that an agent loads.
pub fn markdown_text(text: &str) -> String {
    let text = without_emphasis(&one_line(text).replace(is_hidden, ""));
    let mut escaped = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        let is_in_a_word =
            before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric);
        let opens_an_address = c == ':' && after.starts_with("//")
            || c == '.'
                && before
                    .get(at.saturating_sub(3)..)
                    .is_some_and(|it| it.eq_ignore_ascii_case("www"));
        match c {
            '<' => escaped += "&lt;",
            '&' => escaped += "&amp;",
            '_' if is_in_a_word => escaped.push(c),
            _ if opens_an_address
                || r"\*_[]()!~$@#|{}".contains(c) && !is_harmless(c, before, after) =>
            {
                escaped.extend(['\\', c]);
            }
            _ => escaped.push(c),
        }
    }
    escaped
}

/// Brackets and exclamation marks are common in prose, and matter only beside a link's text.
fn is_harmless(c: char, before: &str, after: &str) -> bool {
    c == ')' || c == '(' && !before.ends_with(']') || c == '!' && !after.starts_with('[')
}

#[cfg(test)]
mod tests {
    use pulldown_cmark::{Event, Options, Parser};

    use super::*;

    #[test]
    fn no_path_of_the_machine_is_left() {
        let (repository, home) = (Path::new("/data/me/shop"), Path::new("/data/me"));
        for (text, expected) in [
            ("See /data/me/shop/src/a.rs.", "See ./src/a.rs."),
            ("`/data/me/shop-api/b.rs`", "`…/b.rs`"),
            ("in /home/dev, or /Users/dev/x/y.md", "in … or …/y.md"),
            (r"C:\Users\dev\a.txt and D:\work\b", "…/a.txt and …/b"),
            ("~/.claude/projects/-home-dev-shop", "…"),
            (
                "GET /api/users/7 takes ~5 ms",
                "GET /api/users/7 takes ~5 ms",
            ),
            (
                "https://example.com/home/page",
                "https://example.com/home/page",
            ),
        ] {
            assert_eq!(without_local_paths(text, Some(repository), home), expected);
        }
    }

    #[test]
    fn markup_stays_text() {
        let text = r"![a](b) [c][d] <img src=x> <!-- *e* _f_ g_h ~~i~~ $j$ &amp; \ | {#k} [^l]";
        let line = format!("Why: {}", markdown_text(text));
        let mut shown = String::new();
        for event in Parser::new_ext(&line, Options::all() - Options::ENABLE_SMART_PUNCTUATION) {
            match event {
                Event::Text(text) => shown += &text,
                Event::Start(pulldown_cmark::Tag::Paragraph) | Event::End(_) => {}
                other => panic!("{other:?} in {line}"),
            }
        }
        assert_eq!(shown, format!("Why: {text}"));
    }
}
