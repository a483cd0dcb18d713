//! `missing-path`: a note names a file that its repository no longer has.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use foldhash::HashSet;

use super::finding::Fault;
use super::folder::{AuditedFile, AuditedFolder};
use super::orphans::is_emptied;
use super::wording::tells_of_absence;
use whydex_sources::{Layout, Repository};
use whydex_text::count_newlines;
use whydex_text::note::{Source, prose_lines};
use whydex_text::sentences::sentences;

/// A path that starts with one of these is the repository's, even if the whole folder has gone.
const USUAL_FOLDERS: [&str; 16] = [
    "src", "lib", "app", "apps", "docs", "test", "tests", "scripts", "config", "packages",
    "crates", "cmd", "internal", "pkg", "bin", "tools",
];
/// What a build makes comes and goes.
const BUILD_FOLDERS: [&str; 9] = [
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
const PLACEHOLDERS: [&str; 6] = ["...", "YYYY", "NN", "XX", "xxx", "foo"];
const MAX_ENTRIES_SEARCHED: usize = 100_000;

/// The files of each project's repository, walked once and only when a path seems to be missing.
pub(super) struct Repositories(Vec<OnceLock<Option<Tails>>>);

/// Every ending of every path in a repository, such as `web/src/app.ts` and `src/app.ts`. In a
/// repository of several packages, a path is often given from one of them.
type Tails = HashSet<PathBuf>;

impl Repositories {
    pub fn new(layout: &Layout) -> Self {
        Self(layout.projects.iter().map(|_| OnceLock::new()).collect())
    }
}

pub(super) fn check(folder: &AuditedFolder<'_>, file: &AuditedFile) -> Vec<Fault> {
    let Repository::Resolved(repository) = &folder.project.repository else {
        return Vec::new();
    };
    if file.source == Source::MemoryIndex {
        return Vec::new();
    }
    let is_missing = |named: &str| {
        let Some(path) = within(repository, named) else {
            return false;
        };
        let is_anywhere = || {
            let tails = &folder.run.repositories.0[folder.place.project];
            let tails = tails.get_or_init(|| tails_in(repository));
            tails.as_ref().is_none_or(|tails| tails.contains(path))
        };
        !repository.join(path).exists() && !folder.place.path.join(path).exists() && !is_anywhere()
    };
    let mut faults = Vec::new();
    let mut seen = HashSet::default();
    let body = &file.note.body;
    let (mut counted_to, mut number) = (0, file.note.body_line);
    for (offset, line) in prose_lines(body) {
        number += count_newlines(&body[counted_to..offset]);
        counted_to = offset;
        if !line.contains('/') {
            continue;
        }
        for sentence in sentences(line) {
            let mut missing: Vec<&str> = paths_in(sentence).collect();
            missing.retain(|named| seen.insert(*named) && is_missing(named));
            if missing.is_empty() || tells_of_absence(sentence) {
                continue;
            }
            let context = file.line_around(file.line(number).start);
            faults.extend(missing.iter().map(|named| fault(number, named, context)));
        }
    }
    faults
}

fn fault(line: u32, named: &str, context: &str) -> Fault {
    Fault {
        line,
        subject: format!("{named} {context}"),
        message: format!(
            "{named} is not in the repository, so this may describe code that has changed."
        ),
        fix: "Correct the path, or forget the note if it no longer holds.".into(),
        ..Fault::default()
    }
}

/// The path from the repository's root, if `named` is surely one of its own files.
fn within<'a>(repository: &Path, named: &'a str) -> Option<&'a Path> {
    let path = Path::new(named.trim_start_matches("./"));
    let path = path.strip_prefix(repository).unwrap_or(path);
    if path.has_root() {
        return None;
    }
    let first = path.iter().next()?;
    let is_ours = named.starts_with('/')
        || USUAL_FOLDERS.iter().any(|usual| first == *usual)
        || repository.join(first).is_dir();
    let is_built = path
        .iter()
        .any(|part| part == ".." || BUILD_FOLDERS.iter().any(|built| part == *built));
    (is_ours && !is_built).then_some(path)
}

/// Words with a folder and a file extension, and no pattern or placeholder.
fn paths_in(sentence: &str) -> impl Iterator<Item = &str> {
    let is_path = |word: &&str| {
        let extension = Path::new(word).extension().and_then(|end| end.to_str());
        let is_literal = |c: char| c.is_alphanumeric() || "/._-".contains(c);
        word.contains('/')
            && extension.is_some_and(|end| end.starts_with(|c: char| c.is_ascii_lowercase()))
            && word.chars().all(is_literal)
            && !PLACEHOLDERS.iter().any(|mark| word.contains(mark))
    };
    sentence
        .split(|c: char| c.is_whitespace() || "`\"'(),;".contains(c))
        .filter(|word| !word.contains("://"))
        .filter_map(|word| word.trim_matches('*').split([':', '#']).next())
        .map(|word| word.trim_end_matches('.'))
        .filter(is_path)
}

/// `None` if no absence would tell anything: the repository has moved away, or has too many files.
fn tails_in(repository: &Path) -> Option<Tails> {
    if is_emptied(repository) {
        return None;
    }
    let is_source = |entry: &walkdir::DirEntry| {
        entry.depth() == 0
            || !BUILD_FOLDERS
                .iter()
                .any(|built| entry.file_name() == *built)
    };
    let entries = walkdir::WalkDir::new(repository).into_iter();
    let mut tails = Tails::default();
    for (nth, entry) in entries.filter_entry(is_source).flatten().enumerate() {
        if nth == MAX_ENTRIES_SEARCHED {
            return None;
        }
        let mut parts = entry.path().strip_prefix(repository).ok()?.iter();
        // A name alone is never looked up, so the last part needs no entry of its own.
        for _ in 1..entry.depth() {
            tails.insert(parts.as_path().to_owned());
            parts.next();
        }
    }
    Some(tails)
}
