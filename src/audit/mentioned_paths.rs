//! `missing-path`: a note names a file that its repository no longer has.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::folder::Folder;
use super::{Check, Finding};
use crate::note::{Source, prose_lines};
use crate::sources::Repository;

/// A path that starts with one of these is the repository's, even if the whole folder has gone.
const USUAL_FOLDERS: [&str; 16] = [
    "src", "lib", "app", "apps", "docs", "test", "tests", "scripts", "config", "packages",
    "crates", "cmd", "internal", "pkg", "bin", "tools",
];
/// What a build makes comes and goes.
const MADE_FOLDERS: [&str; 9] = [
    ".git",
    "node_modules",
    "target",
    "dist",
    "build",
    "out",
    "tmp",
    ".venv",
    "vendor",
];
/// A sentence with one of these knows that the file is not there.
const ABSENCE_WORDS: [&str; 14] = [
    "delet",
    "remov",
    "renam",
    "moved",
    "no longer",
    "not exist",
    "n't exist",
    "formerly",
    "used to",
    "replaced",
    "create",
    "e.g.",
    "example",
    "ignored",
];
const MAX_ENTRIES_SEARCHED: usize = 100_000;

pub(super) fn check(folder: &Folder<'_>) -> Vec<Finding> {
    let Repository::Resolved(repository) = &folder.project.repository else {
        return Vec::new();
    };
    let all_files = LazyCell::new(|| files_in(repository));
    let is_missing = |named: &str| {
        let path = Path::new(named)
            .strip_prefix(repository)
            .unwrap_or(Path::new(named.trim_start_matches("./")));
        let Some(first) = path.iter().next().filter(|_| path.is_relative()) else {
            return false;
        };
        let is_ours = named.starts_with('/')
            || USUAL_FOLDERS.iter().any(|usual| first == *usual)
            || repository.join(first).is_dir();
        let is_made = path
            .iter()
            .any(|part| part == ".." || MADE_FOLDERS.iter().any(|made| part == *made));
        let is_there = || {
            [repository, &folder.place.path]
                .iter()
                .any(|base| base.join(path).exists())
        };
        // In a repository of several packages, a path is often given from one of them.
        let is_deeper = || {
            all_files
                .as_ref()
                .is_none_or(|files| files.iter().any(|file| file.ends_with(path)))
        };
        is_ours && !is_made && !is_there() && !is_deeper()
    };
    let mut findings = Vec::new();
    for file in folder
        .checked()
        .filter(|file| file.source != Source::MemoryIndex)
    {
        let mut seen = HashSet::default();
        let sentences = prose_lines(&file.note.body).flat_map(|(_, line)| line.split(". "));
        for sentence in sentences.filter(|sentence| sentence.contains('/')) {
            for named in paths_in(sentence).filter(|named| {
                seen.len() < 100
                    && seen.insert(*named)
                    && is_missing(named)
                    && !tells_of_absence(sentence)
            }) {
                let message = format!(
                    "{named} is not in the repository, so this may describe code that has changed."
                );
                let fix = "Correct the path, or forget the note if it no longer holds.";
                findings.push(
                    folder
                        .finding(
                            Check::MissingPath,
                            file,
                            file.note.line_of(sentence),
                            &message,
                            fix,
                        )
                        .or_forget(),
                );
            }
        }
    }
    findings
}

fn tells_of_absence(sentence: &str) -> bool {
    let prose = sentence
        .split(' ')
        .filter(|piece| !piece.contains('/'))
        .collect::<Vec<_>>()
        .join(" ")
        .to_lowercase();
    ABSENCE_WORDS.iter().any(|word| prose.contains(word))
}

/// Words with a folder and a file extension, and no pattern or placeholder.
fn paths_in(line: &str) -> impl Iterator<Item = &str> {
    let words = line.split(|c: char| c.is_whitespace() || "`\"'(),;".contains(c));
    let bare = words.filter_map(|word| {
        word.trim_matches('*')
            .split([':', '#'])
            .next()
            .filter(|_| !word.contains("://"))
    });
    bare.map(|word| word.trim_end_matches('.')).filter(|word| {
        let extension = Path::new(word)
            .extension()
            .and_then(|extension| extension.to_str())
            .unwrap_or_default();
        let is_literal = word
            .chars()
            .all(|c| c.is_alphanumeric() || "/._-".contains(c));
        let is_placeholder = ["...", "YYYY", "NN", "XX", "xxx", "foo"]
            .iter()
            .any(|mark| word.contains(mark));
        word.contains('/')
            && extension.starts_with(|c: char| c.is_ascii_lowercase())
            && is_literal
            && !is_placeholder
    })
}

/// `None` if there are too many to be sure of any absence.
fn files_in(repository: &Path) -> Option<Vec<PathBuf>> {
    let is_kept = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !MADE_FOLDERS.iter().any(|made| entry.file_name() == *made)
    };
    let entries = walkdir::WalkDir::new(repository)
        .into_iter()
        .filter_entry(is_kept)
        .flatten();
    let files: Vec<PathBuf> = entries
        .take(MAX_ENTRIES_SEARCHED)
        .map(|entry| entry.path().to_owned())
        .collect();
    (files.len() < MAX_ENTRIES_SEARCHED).then_some(files)
}
