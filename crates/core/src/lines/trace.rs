//! Finds the turns and commits that belong to lines, a file or a commit.

use std::cmp::Reverse;
use std::ops::RangeInclusive;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Result, ensure};
use foldhash::{HashMap, HashSet};

use super::authorship::{Authorship, MIN_LINES_IF_DOUBTFUL, Proof, hashes_of};
use super::origin::origins;
use super::scope::Scope;
use super::target::{Kind, Target};
use super::traced::{Traced, terms};
use crate::why::Connection::{EditedFile, MadeCommit, WroteCommit, WroteLine};
use whydex_sources::agents::hash_of_masked;
use whydex_sources::{Commit, FilePatch};
use whydex_text::{counted, mask_secrets, shorten};

const MAX_FILE_MEGABYTES: u64 = 16;
const MAX_CODE_CHARS: usize = 600;
/// So many files of a commit, and commits of a file, are looked at.
const MAX_EXAMINED: usize = 40;

const NO_WRITER: &str = "No conversation is known to have written this.";
const MADE_THE_COMMIT: &str = "It made the commit.";
const WROTE_THE_REST: &str = "It wrote most of the lines that were added to the file with this.";
const SHALLOW: &str = "This clone is shallow, so its oldest commit stands for all before it. \
                       `git fetch --unshallow` gets those.";
const NO_ARCHIVE: &str = "Conversations were not searched. `whydex archive enable` keeps them, \
                          from the transcripts that are still there.";

/// A judge may read the `allowed` projects.
pub fn trace(target: &Target, scope: &Scope<'_>, allowed: &[usize]) -> Result<Traced> {
    let mut traced = match &target.kind {
        Kind::Lines(lines) => of_lines(scope, lines.clone())?,
        Kind::File => of_file(scope, &terms(&target.words))?,
        Kind::Commit(hash) => of_commit(scope, hash)?,
    };
    traced.trace.name.clone_from(&target.name);
    traced.trace.is_private = !scope.is_open_to(allowed, false);
    if scope.tree.is_shallow() {
        traced.remark(SHALLOW);
    }
    if scope.turns.is_none() {
        traced.remark(NO_ARCHIVE);
    }
    Ok(traced)
}

fn of_lines(scope: &Scope<'_>, lines: RangeInclusive<usize>) -> Result<Traced> {
    let (path, text) = (scope.relative_path()?, text_of(&scope.path)?);
    let (total, asked) = (text.lines().count(), lines.clone().count());
    let length = counted(total, "line");
    ensure!(*lines.end() <= total, "{path} has only {length}");
    let (masked, mut traced) = (mask_secrets(&text), Traced::default());
    let code = Vec::from_iter(masked.lines().skip(lines.start() - 1).take(asked)).join("\n");
    traced.trace.code = shorten(&code, MAX_CODE_CHARS).into_owned();
    let current = Vec::from_iter(masked.lines().filter_map(hash_of_masked));

    let mut origins = origins(&scope.tree, &path, &text, lines)?;
    origins.sort_by_key(|it| (it.patch.commit.clone(), it.path.clone()));
    let (mut written, mut nearby, mut commits) = (Vec::new(), Vec::new(), Vec::new());
    for group in origins.chunk_by(|a, b| Rc::ptr_eq(&a.patch, &b.patch) && a.path == b.path) {
        let patch = &group[0].patch;
        let makers = scope.makers_of(patch.commit.as_deref())?;
        if let Some(file) = patch.file(&group[0].path) {
            let edits = scope.edits(&[&file.path, &file.old_path], patch.committed)?;
            let authorship = Authorship::new(patch, file, &current, &edits, &makers);
            for origin in group {
                let author = authorship.author(origin.line);
                written.extend(author.map(|(edit, proof)| (edit.doc, (proof, origin.asked))));
            }
            let writer = authorship.main_writer();
            nearby.extend(writer.map(|it| (it.doc, WroteCommit, WROTE_THE_REST)));
        }
        nearby.extend(
            makers
                .iter()
                .map(|it| (it.doc, MadeCommit, MADE_THE_COMMIT)),
        );
        match &patch.commit {
            Some(hash) => commits.extend(group.iter().map(|_| (hash.as_str(), ()))),
            None if group.len() == asked => traced.remark("It is not committed yet."),
            None => traced.remark("Some of it is not committed yet."),
        }
    }

    let unknown = asked - written.len();
    for (doc, proofs) in most_first(written) {
        traced.add_turn(scope, doc, WroteLine, &basis(&proofs, asked))?;
        if let Some(tie) = traced.ties.iter_mut().find(|it| it.loaded.doc == doc) {
            tie.lines = proofs.iter().map(|it| it.1).collect();
            tie.lines.sort_unstable();
        }
    }
    traced.author = traced.ties.first().map(|_| 0);
    if unknown == asked {
        traced.remark(NO_WRITER);
        for (doc, connection, basis) in nearby {
            traced.add_turn(scope, doc, connection, basis)?;
        }
    } else if unknown > 0 {
        traced.remark(&NO_WRITER.replace("this", &format!("{unknown} of these lines")));
    }
    let hashes = Vec::from_iter(most_first(commits).into_iter().map(|it| it.0));
    traced.add_commits(scope, scope.tree.commits(&hashes)?);
    traced.add_notes(scope, &path)?;
    Ok(traced)
}

fn basis(proofs: &[(Proof, usize)], asked: usize) -> String {
    match proofs {
        _ if asked > 1 => format!("It wrote {} of these lines.", proofs.len()),
        [(Proof::Surroundings, _)] => "It wrote the change that this line came with.".into(),
        [(Proof::Commit, _)] => {
            "It wrote most of the change here, and its session committed it.".into()
        }
        _ => "It wrote this line.".into(),
    }
}

/// If any terms are `wanted`, only the turns and commits that have one are told of.
fn of_file(scope: &Scope<'_>, wanted: &[String]) -> Result<Traced> {
    let (path, mut traced) = (scope.relative_path()?, Traced::default());
    let history = scope.tree.history(&path, MAX_EXAMINED)?;
    let (hashes, mut paths): (Vec<_>, Vec<_>) = history.iter().map(|it| (&*it.0, &*it.1)).unzip();
    paths.push(&path);
    let (mut edits, mut commits) = (scope.edits(&paths, None)?, scope.tree.commits(&hashes)?);
    let current = hashes_of(&text_of(&scope.path).unwrap_or_default());
    let current = current.into_iter().collect();
    edits.retain(|it| {
        !it.is_doubtful || it.lines.intersection(&current).count() >= MIN_LINES_IF_DOUBTFUL
    });
    if edits.is_empty() {
        traced.remark("No conversation is known to have edited this.");
    }
    if !wanted.is_empty() {
        let terms_of = |it: &Commit| [terms(&it.subject), terms(&it.body)].concat();
        commits.retain(|it| terms_of(it).iter().any(|term| wanted.contains(term)));
        let mut holding = HashSet::default();
        if let Some(turns) = scope.turns {
            for term in wanted {
                holding.extend(turns.snapshot.docs_holding(term)?.iter());
            }
        }
        edits.retain(|it| holding.contains(&it.doc));
        traced.remark("Only what has one of those words is shown.");
    }
    for edit in edits.iter().rev() {
        traced.add_turn(scope, edit.doc, EditedFile, "It edited this file.")?;
    }
    traced.trace.is_story = true;
    traced.add_commits(scope, commits);
    traced.add_notes(scope, &path)?;
    Ok(traced)
}

fn of_commit(scope: &Scope<'_>, hash: &str) -> Result<Traced> {
    let (patch, makers) = (scope.tree.patch(hash, None)?, scope.makers_of(Some(hash))?);
    let size = |it: &FilePatch| -> usize { it.hunks.iter().map(|it| it.added.texts.len()).sum() };
    let hunks = patch.files.iter().flat_map(|it| &it.hunks);
    let moved = HashSet::from_iter(hunks.flat_map(|it| hashes_of(&it.removed.texts.join("\n"))));
    let mut files = Vec::from_iter(patch.files.iter().filter(|it| size(it) > 0));
    files.sort_by_key(|it| Reverse(size(it)));
    let (mut written, mut traced) = (Vec::new(), Traced::default());
    for file in files.into_iter().take(MAX_EXAMINED) {
        let edits = scope.edits(&[&file.path, &file.old_path], patch.committed)?;
        let authorship = Authorship::new(&patch, file, &[], &edits, &makers);
        written.extend(authorship.writers_except(&moved).map(|it| (it.doc, ())));
    }
    if written.is_empty() {
        traced.remark(NO_WRITER);
    }
    for (doc, lines) in most_first(written) {
        let lines = counted(lines.len(), "line");
        let basis = format!("It wrote at least {lines} of the commit.");
        traced.add_turn(scope, doc, WroteCommit, &basis)?;
    }
    traced.author = traced.ties.first().map(|_| 0);
    for maker in &makers {
        traced.add_turn(scope, maker.doc, MadeCommit, MADE_THE_COMMIT)?;
    }
    traced.add_commits(scope, scope.tree.commits(&[hash])?);
    traced.subject = traced.messages.iter().map(|it| &*it.note.name).collect();
    Ok(traced)
}

fn text_of(path: &Path) -> Result<String> {
    let (name, is_small) = (
        path.display(),
        path.metadata()?.len() >> 20 < MAX_FILE_MEGABYTES,
    );
    ensure!(is_small, "{name} is larger than {MAX_FILE_MEGABYTES} MB");
    let bytes = std::fs::read(path)?;
    ensure!(!bytes.contains(&0), "{name} is not text, and has no lines");
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// The values of each key. Keys with as many keep the order in which they came.
fn most_first<K: Copy + Eq + std::hash::Hash, V>(
    pairs: impl IntoIterator<Item = (K, V)>,
) -> Vec<(K, Vec<V>)> {
    let (mut places, mut groups) = (HashMap::default(), Vec::new());
    for (key, value) in pairs {
        let at = *places.entry(key).or_insert_with(|| {
            groups.push((key, Vec::new()));
            groups.len() - 1
        });
        groups[at].1.push(value);
    }
    groups.sort_by_key(|it| Reverse(it.1.len()));
    groups
}
