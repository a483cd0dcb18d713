//! Which of a folder's notes a link leads to. This is the one resolver that every command uses.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;

use super::links::{Link, LinkKind, link_key, without_extension};
use crate::fold;

/// Enough for `.claude/agent-memory/reviewer/topics/note.md`, as a repository's root sees it.
const MAX_TAIL_PARTS: usize = 5;

/// Notes are known by their position in the list that this was made from. Making it is linear in
/// the notes, and a link then costs a few look-ups.
#[derive(Default)]
pub struct Targets {
    home: Option<PathBuf>,
    by_path: HashMap<PathBuf, usize>,
    /// Under each note's `spelling`, whole and cut down to its last few parts.
    by_tail: HashMap<String, Vec<usize>>,
    /// File stems and names, folded.
    by_name: HashMap<String, Vec<usize>>,
    by_key: BTreeMap<String, Vec<usize>>,
}

impl Targets {
    /// From each note's path and name.
    pub fn new<'a>(notes: impl IntoIterator<Item = (&'a Path, &'a str)>) -> Self {
        let mut targets = Self::default();
        for (note, (path, name)) in notes.into_iter().enumerate() {
            let add_to = |notes: &mut Vec<usize>| {
                if notes.last() != Some(&note) {
                    notes.push(note);
                }
            };
            targets.by_path.insert(path.to_owned(), note);
            let whole = spelling(path);
            let cuts = whole.rmatch_indices('/').take(MAX_TAIL_PARTS);
            for start in cuts.map(|(slash, _)| slash + 1).chain([0]) {
                add_to(targets.by_tail.entry(whole[start..].into()).or_default());
            }
            let stem = path.file_stem().unwrap_or_default().to_string_lossy();
            for name in [&*stem, name] {
                add_to(targets.by_name.entry(fold(name)).or_default());
                add_to(targets.by_key.entry(link_key(name)).or_default());
            }
        }
        targets
    }

    /// Lets links start with `~/`.
    pub fn with_home(mut self, home: &Path) -> Self {
        self.home = Some(home.to_owned());
        self
    }

    /// Several, if a name fits several equally well. `from` is the file that holds the link.
    pub fn of(&self, link: &Link, from: &Path) -> &[usize] {
        let path = self.path_of(link, from);
        if let Some(note) = self.by_path.get(&path) {
            return std::slice::from_ref(note);
        }
        let whole = spelling(&path);
        let found = self.by_tail.get(&whole).or_else(|| {
            if link.is_absolute() {
                self.by_tail.get(below_projects(&whole)?)
            } else {
                self.named_by(link)
            }
        });
        found.map_or(&[], Vec::as_slice)
    }

    /// The file that a link names when it is taken as a path, whether or not that is a note.
    pub fn path_of(&self, link: &Link, from: &Path) -> PathBuf {
        match (file_name_of(link).strip_prefix("~/"), &self.home) {
            (Some(below_home), Some(home)) => joined(home, below_home),
            _ => link.path_from(from),
        }
    }

    /// Whether some note's name starts with these words, as when a ticket's id stands for its note.
    pub fn has_name_starting(&self, words: &str) -> bool {
        let key = link_key(words);
        let start = format!("{key}-");
        let next = self.by_key.range(start.clone()..).next();
        key.contains('-') && next.is_some_and(|(name, _)| name.starts_with(&start))
    }

    /// The notes that a link means though its path leads to none. A folder that it names counts,
    /// so `archive/plan.md` never means `plan.md`.
    fn named_by(&self, link: &Link) -> Option<&Vec<usize>> {
        let has_folder = link.target.trim_start_matches("./").contains(['/', '\\']);
        let by_tail = || self.by_tail.get(&spelling(Path::new(&file_name_of(link))));
        let by_name = || {
            let name = without_extension(&link.target).unwrap_or(&link.target);
            self.by_name.get(&fold(name))
        };
        // Behind a type, as in `project_412_retry_budget`, a number is a part of the key.
        let by_key = || {
            let keys = [
                link_key(&format!("project {}", link.target)),
                link_key(&link.target),
            ];
            keys.iter().find_map(|key| self.by_key.get(key))
        };
        match link.kind {
            LinkKind::Wiki if has_folder => by_name().or_else(by_tail),
            LinkKind::Wiki => by_name().or_else(by_key),
            // `[Plan](plan.md)` is an exact path, and is broken once the file is in a sub-folder.
            LinkKind::Markdown if !has_folder => None,
            LinkKind::Markdown | LinkKind::Bare => by_tail(),
        }
    }
}

impl Link {
    /// Its target as a path, seen from the file `from`. [`Targets::path_of`] also knows `~/`.
    pub fn path_from(&self, from: &Path) -> PathBuf {
        joined(from.parent().unwrap_or(from), &file_name_of(self))
    }
}

/// Takes `.` and `..` by their spelling, without asking the disk.
fn joined(folder: &Path, target: &str) -> PathBuf {
    let mut path = folder.to_owned();
    for part in Path::new(target).components() {
        match part {
            Component::ParentDir => {
                path.pop();
            }
            Component::CurDir => {}
            part => path.push(part),
        }
    }
    path
}

/// The link's target with forward slashes, and with `.md` where it was left out.
fn file_name_of(link: &Link) -> String {
    let mut target = link.target.replace('\\', "/");
    // On Windows, looking at `//host/share` would sign in to whichever machine a note names.
    while target.starts_with("//") {
        target.remove(0);
    }
    if without_extension(&target).is_some() {
        target
    } else {
        target + ".md"
    }
}

/// A path without the differences that macOS and Windows ignore, since notes travel between
/// systems.
fn spelling(path: &Path) -> String {
    let lower = path.to_string_lossy().replace('\\', "/").to_lowercase();
    if lower.is_ascii() {
        lower
    } else {
        lower.nfc().collect()
    }
}

/// `<slug>/memory/note.md`, which stays the same when a Claude Code folder is moved or synced.
fn below_projects(path: &str) -> Option<&str> {
    let (_, below) = path.rsplit_once("/projects/")?;
    let (_, below_slug) = below.split_once('/')?;
    below_slug.starts_with("memory/").then_some(below)
}

#[cfg(test)]
mod tests {
    use super::super::links::links;
    use super::*;

    const FOLDER: &str = "/home/a/.claude/projects/-w-app/memory";

    fn resolved(text: &str) -> Vec<&'static str> {
        let files = ["plan.md", "old/idea.md", "queue (1).md", "cafe\u{301}.md"];
        let paths = files.map(|file| Path::new(FOLDER).join(file));
        let targets = Targets::new(paths.iter().map(|path| (path.as_path(), "")))
            .with_home(Path::new("/home/a"));
        let from = Path::new(FOLDER).join("MEMORY.md");
        links(text)
            .iter()
            .flat_map(|link| targets.of(link, &from))
            .map(|&note| files[note])
            .collect()
    }

    #[test]
    fn every_way_to_name_a_note_leads_to_it() {
        for (text, file) in [
            ("[x](plan.md)", "plan.md"),
            ("[x](./old/../Plan.MD)", "plan.md"),
            ("[x](plan)", "plan.md"),
            ("[[project_Plan]]", "plan.md"),
            ("memory/plan.md", "plan.md"),
            ("[x](memory/plan.md)", "plan.md"),
            ("~/.claude/projects/-w-app/memory/plan.md", "plan.md"),
            (
                "[x](/home/a/.claude/projects/-w-app/memory/plan)",
                "plan.md",
            ),
            ("/Users/b/.claude/projects/-w-app/memory/plan.md", "plan.md"),
            ("`idea.md`", "old/idea.md"),
            ("[[old/idea]]", "old/idea.md"),
            ("[x](old\\idea.md)", "old/idea.md"),
            ("[x](queue (1).md)", "queue (1).md"),
            ("[x](caf\u{e9}.md)", "cafe\u{301}.md"),
        ] {
            assert_eq!(resolved(text), [file], "{text}");
        }
    }

    #[test]
    fn a_file_of_the_same_name_in_another_folder_is_another_file() {
        for text in [
            "[x](archive/plan.md)",
            "archive/plan.md",
            "[[archive/plan]]",
            "[x](../plan.md)",
            "[x](idea.md)",
            "~/plan.md",
            "/plan.md",
            "~/.claude/projects/-w-other/memory/plan.md",
        ] {
            assert!(resolved(text).is_empty(), "{text}");
        }
    }
}
