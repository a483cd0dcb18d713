//! Tells a question about code from one in words.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};

use whydex_sources::WorkingTree;

/// Its name, and the folder where it was looked for.
#[derive(Debug, thiserror::Error)]
#[error("there is no file {} in {}; to search for it, use `search`", .0, .1.display())]
pub struct NoSuchFile(String, PathBuf);

const MAX_WORDS_IN_A_PATH: usize = 8;
const MAX_LINES: usize = 1000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Target {
    /// As it was typed.
    pub name: String,
    /// What followed it.
    pub words: String,
    /// Absolute. For a commit, it is the asker's folder.
    pub path: PathBuf,
    pub kind: Kind,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Kind {
    Lines(RangeInclusive<usize>),
    File,
    Commit(String),
}

impl Target {
    /// Whether the question can only be about a file. No disk is looked at.
    pub fn is_meant_by(question: &str) -> bool {
        let mut words = without_opening(question).split_whitespace();
        (words.next()).is_some_and(|first| missing_file(first, words.next().is_none()).is_some())
    }

    /// What the question begins with, if that is a file or a commit as seen from `folder`. A file that
    /// `is_hidden` is taken not to exist.
    pub fn named_in(
        question: &str,
        folder: &Path,
        is_hidden: &dyn Fn(&Path) -> bool,
    ) -> Result<Option<Self>> {
        let text = without_opening(question);
        let file_at = |name: &str| file_at(folder, name).filter(|path| !is_hidden(path));
        let spaces = text.match_indices(char::is_whitespace).map(|it| it.0);
        let ends = Vec::from_iter(spaces.chain([text.len()]).take(MAX_WORDS_IN_A_PATH));
        let target = |end: usize, path, kind| Self {
            name: text[..end].to_owned(),
            words: text[end..].trim().to_owned(),
            path,
            kind,
        };
        for &end in ends.iter().rev() {
            let name = &text[..end];
            if let Some(path) = file_at(name) {
                return Ok(Some(target(end, path, Kind::File)));
            }
            if let Some((name, lines)) = with_lines(name)
                && let Some(path) = file_at(name)
            {
                let (first, last) = (*lines.start(), *lines.end());
                ensure!(
                    0 < first && first <= last,
                    "lines are counted from 1, and a range is FIRST-LAST"
                );
                ensure!(
                    last - first < MAX_LINES,
                    "a range has at most {MAX_LINES} lines; leave it out for the whole file"
                );
                return Ok(Some(target(end, path, Kind::Lines(lines))));
            }
        }
        let (word, is_alone) = (&text[..ends[0]], ends.len() == 1);
        if let Some(name) = missing_file(word, is_alone) {
            bail!(NoSuchFile(name.to_string(), folder.to_owned()));
        }
        let is_hash =
            (7..=64).contains(&word.len()) && word.bytes().all(|it| it.is_ascii_hexdigit());
        let is_head =
            word.starts_with("HEAD~") || word.starts_with("HEAD^") || word == "HEAD" && is_alone;
        let tree = (is_hash || is_head)
            .then(|| WorkingTree::around(folder))
            .flatten();
        let commit = tree.and_then(|it| it.commit_named(word));
        Ok(commit.map(|hash| target(ends[0], folder.to_owned(), Kind::Commit(hash))))
    }
}

fn without_opening(question: &str) -> &str {
    let text = question.trim();
    text.strip_prefix("why ").unwrap_or(text).trim_start()
}

/// Windows would sign in to a share if it were looked at.
fn file_at(folder: &Path, name: &str) -> Option<PathBuf> {
    let path = folder.join(name);
    let is_share = name.len() - name.trim_start_matches(['/', '\\']).len() > 1;
    (!is_share && path.is_file()).then_some(path)
}

/// From `PATH:12`, `PATH:12-20`, or a compiler's `PATH:12:5`.
fn with_lines(word: &str) -> Option<(&str, RangeInclusive<usize>)> {
    let (path, lines) = word.trim_end_matches([':', '?']).rsplit_once(':')?;
    let (first, last) = lines.split_once('-').unwrap_or((lines, lines));
    let lines = first.parse().ok()?..=last.parse().ok()?;
    let before_column = path
        .rsplit_once(':')
        .and_then(|(path, line)| Some((path, line.parse().ok()?)));
    Some(before_column.map_or((path, lines), |(path, line)| (path, line..=line)))
}

/// The path in a word that can only be meant as one, which `node.js` and `node:18 in CI` need not.
fn missing_file(word: &str, is_alone: bool) -> Option<&str> {
    let located = with_lines(word).map(|it| it.0);
    let path = located.unwrap_or(word);
    let has_folder = path.contains(['/', '\\']);
    let has_extension = path
        .rsplit_once('.')
        .is_some_and(|it| it.1.starts_with(char::is_alphabetic));
    let is_meant = match located {
        Some(_) => has_folder || has_extension || is_alone && path.contains(char::is_alphabetic),
        None => has_folder && has_extension && is_alone,
    };
    (is_meant && !word.contains("://")).then_some(path)
}
