//! Which of a folder's notes a link leads to.

use std::path::{Component, Path, PathBuf};

use foldhash::HashMap;

use super::links::{Link, LinkKind, link_key};
use crate::text::fold;

/// Notes are known by their position in the list that this was made from.
#[derive(Default)]
pub struct Targets {
    by_path: HashMap<PathBuf, usize>,
    /// File stems and names, folded.
    by_name: HashMap<String, Vec<usize>>,
    by_file_name: HashMap<String, Vec<usize>>,
    by_key: HashMap<String, Vec<usize>>,
}

impl Targets {
    /// From each note's path and name.
    pub fn new<'a>(notes: impl IntoIterator<Item = (&'a Path, &'a str)>) -> Self {
        let mut targets = Self::default();
        for (at, (path, name)) in notes.into_iter().enumerate() {
            targets.by_path.insert(path.to_owned(), at);
            targets
                .by_file_name
                .entry(
                    path.file_name()
                        .unwrap_or_default()
                        .to_string_lossy()
                        .into(),
                )
                .or_default()
                .push(at);
            for name in [
                &*path.file_stem().unwrap_or_default().to_string_lossy(),
                name,
            ] {
                for found in [
                    targets.by_name.entry(fold(name)).or_default(),
                    targets.by_key.entry(link_key(name)).or_default(),
                ] {
                    found.extend((found.last() != Some(&at)).then_some(at));
                }
            }
        }
        targets
    }

    /// Whether some note's name starts with these words, as when a ticket's id stands for its note.
    pub fn has_name_starting(&self, words: &str) -> bool {
        let start = link_key(words) + "-";
        start.matches('-').count() > 1 && self.by_key.keys().any(|key| key.starts_with(&start))
    }

    /// Several, if a name fits several equally well. `from` is the file that holds the link.
    pub fn of(&self, link: &Link, from: &Path) -> &[usize] {
        let named = |name: &str| {
            self.by_name
                .get(&fold(name.strip_suffix(".md").unwrap_or(name)))
        };
        let by_name = match (link.kind, self.by_path.get(&link.path_from(from))) {
            (_, Some(at)) => return std::slice::from_ref(at),
            (LinkKind::Wiki, None) => {
                named(&link.target).or_else(|| self.by_key.get(&link_key(&link.target)))
            }
            (LinkKind::Bare, None) => self
                .by_file_name
                .get(link.target.trim_start_matches("memory/")),
            (LinkKind::Markdown, None) => None,
        };
        by_name.map_or(&[], Vec::as_slice)
    }
}

impl Link {
    /// Its target as a path, seen from the file `from`.
    pub fn path_from(&self, from: &Path) -> PathBuf {
        let mut path = from.parent().unwrap_or(from).to_owned();
        for part in Path::new(&self.target).components() {
            match part {
                Component::ParentDir => drop(path.pop()),
                Component::CurDir => {}
                part => path.push(part),
            }
        }
        path
    }
}
