//! Follows lines back to the change that wrote them. `git blame -M` would take every copy of a line
//! for a move, and sees through no formatter, so those steps are taken here.

use std::collections::{BTreeMap, btree_map::Entry};
use std::ops::RangeInclusive;
use std::rc::Rc;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::Regex;
use similar::{Algorithm, DiffTag, capture_diff_slices_by_key};

use whydex_sources::agents::hash_of_masked;
use whydex_sources::{FilePatch, Hunk, Lines, Patch, WorkingTree};

/// Each costs a blame.
const MAX_STEPS: usize = 6;
/// Lines with no more letters and digits than this may well be written twice. The numbers are git's.
const MOVED_IN_A_FILE: usize = 20;
const MOVED_BETWEEN_FILES: usize = 40;
/// So many lines on each side are compared, to tell where a line was moved from.
const SURROUNDINGS: usize = 8;

pub struct Origin {
    /// The line's number now.
    pub asked: usize,
    pub patch: Rc<Patch>,
    /// Where it stood after that patch.
    pub path: String,
    pub line: usize,
}

/// `text` is the file as it is on disk.
pub fn origins(
    tree: &WorkingTree,
    path: &str,
    text: &str,
    lines: RangeInclusive<usize>,
) -> Result<Vec<Origin>> {
    let patch = Rc::new(uncommitted(path, &tree.committed_text(path)?, text));
    let mut origins = Vec::from_iter(lines.map(|line| Origin {
        asked: line,
        patch: patch.clone(),
        path: path.to_owned(),
        line,
    }));
    let hashes = Vec::from_iter(text.lines().map(hash_of_masked));
    let is_unique = |line: usize| {
        let hash = hashes[line - 1];
        hash.is_some() && hashes.iter().filter(|it| **it == hash).count() == 1
    };
    let (mut patches, mut open) = (BTreeMap::new(), Vec::from_iter(0..origins.len()));
    for _ in 0..MAX_STEPS {
        let mut earlier = BTreeMap::<_, Vec<_>>::new();
        for at in open.drain(..) {
            if let Some(parent) = origins[at].patch.parent.clone()
                && let Some((path, line)) = origins[at].before(is_unique(origins[at].asked))
            {
                earlier
                    .entry((parent, path.to_owned()))
                    .or_default()
                    .push((at, line));
            }
        }
        for ((revision, path), lines) in earlier {
            let blamed = tree.blame(&revision, &path, lines.iter().map(|it| it.1))?;
            for (at, line) in lines {
                let blamed = blamed.get(&line).with_context(|| format!("git cannot blame {path}; in a partial clone, `git blame` fetches what it lacks"))?;
                // A first commit moved nothing, and may hold all of a large repository.
                let only = blamed.is_first.then(|| blamed.path.clone());
                origins[at].patch = match patches.entry((blamed.commit.clone(), only.clone())) {
                    Entry::Occupied(known) => Rc::clone(known.get()),
                    Entry::Vacant(new) => new
                        .insert(Rc::new(tree.patch(&blamed.commit, only.as_deref())?))
                        .clone(),
                };
                (origins[at].path, origins[at].line) = (blamed.path.clone(), blamed.line);
                open.push(at);
            }
        }
    }
    Ok(origins)
}

fn uncommitted(path: &str, old: &str, new: &str) -> Patch {
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.lines()));
    let bare = |line: &&str| String::from_iter(line.split_whitespace());
    let side = |lines: &[&str], range: std::ops::Range<usize>| Lines {
        start: range.start + 1,
        texts: lines[range].iter().map(|it| it.to_string()).collect(),
    };
    let changes = capture_diff_slices_by_key(Algorithm::Myers, &old, &new, bare).into_iter();
    let hunks = changes
        .filter(|it| it.tag() != DiffTag::Equal)
        .map(|it| Hunk {
            removed: side(&old, it.old_range()),
            added: side(&new, it.new_range()),
        });
    Patch {
        parent: Some("HEAD".into()),
        files: vec![FilePatch {
            old_path: path.to_owned(),
            path: path.to_owned(),
            hunks: hunks.collect(),
        }],
        ..Patch::default()
    }
}

impl Origin {
    /// Where the line stood before the patch, if that kept, reformatted or moved it.
    fn before(&self, is_unique: bool) -> Option<(&str, usize)> {
        let file = self.patch.file(&self.path)?;
        let Some(hunk) = file.hunks.iter().rfind(|it| it.added.start <= self.line) else {
            return Some((&file.old_path, self.line));
        };
        if let Some(below) = self.line.checked_sub(hunk.added.end()) {
            return Some((&file.old_path, hunk.removed.end() + below));
        }
        let (added, nth) = (&hunk.added.texts, self.line - hunk.added.start);
        if let Some(line) = reformatted(hunk, nth) {
            return Some((&file.old_path, line));
        }
        let mut moves = Vec::new();
        for other in &self.patch.files {
            let least = match other.path == file.path {
                true if is_unique => 0,
                true => MOVED_IN_A_FILE,
                false => MOVED_BETWEEN_FILES,
            };
            for Lines { start, texts } in other.hunks.iter().map(|it| &it.removed) {
                for at in (0..texts.len()).filter(|&at| is_alike(&texts[at], &added[nth])) {
                    let above = added[..nth].iter().rev().zip(texts[..at].iter().rev());
                    let size = shared(above) + shared(added[nth..].iter().zip(&texts[at..]));
                    moves.extend((size > least).then_some((size, &*other.old_path, start + at)));
                }
            }
        }
        moves.into_iter().max().map(|(_, path, line)| (path, line))
    }
}

/// The removed line that the `nth` added one is part of, if the hunk only lays its text out anew.
fn reformatted(hunk: &Hunk, nth: usize) -> Option<usize> {
    let (added, removed) = (&hunk.added.texts, &hunk.removed.texts);
    let is_same = is_alike(&added.join("\n"), &removed.join("\n"));
    let offset = is_same.then(|| added[..nth].iter().flat_map(|it| essence(it)).count())?;
    let mut lines = (hunk.removed.start..).zip(removed);
    let mut end = 0;
    lines.find_map(|(number, text)| {
        end += essence(text).count();
        (end > offset).then_some(number)
    })
}

/// The letters and digits in the pairs of lines, as far as those are alike.
fn shared<'a>(pairs: impl Iterator<Item = (&'a String, &'a String)>) -> usize {
    let alike = pairs.take(SURROUNDINGS).take_while(|(a, b)| is_alike(a, b));
    alike
        .map(|it| it.0.matches(char::is_alphanumeric).count())
        .sum()
}

fn is_alike(a: &str, b: &str) -> bool {
    essence(a).eq(essence(b)) && values(a).eq(values(b))
}

/// The words, numbers and quoted texts, in which a comma or a space does matter.
fn values(text: &str) -> impl Iterator<Item = &str> {
    static VALUE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""[^"\n]*"|\B'[^'\n]*'|\w+"#).expect("the pattern is valid"));
    VALUE
        .find_iter(text)
        .map(|it| it.as_str().trim_matches(['"', '\'']))
}

/// What no formatter changes.
fn essence(line: &str) -> impl Iterator<Item = char> {
    let kept = line
        .chars()
        .filter(|&c| !c.is_whitespace() && c != ',' && c != ';');
    kept.map(|c| if c == '\'' { '"' } else { c })
}
