//! Decides which turn wrote a line that a patch added to a file, or that none is shown to have.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::edits::Edit;
use whydex_sources::agents::hash_of_masked;
use whydex_sources::{FilePatch, Patch};
use whydex_text::mask_secrets;

const RECENT_SECONDS: i64 = 14 * 24 * 3600;
/// A turn from before that, or from an unknown folder, counts only with so many of the added lines.
pub const MIN_LINES_IF_DOUBTFUL: usize = 3;
/// So many added lines on each side are a line's neighbours.
const NEIGHBOURS: usize = 3;
/// A formatter is taken to break a line into so many at most, in a patch that adds at most so many.
const MAX_PIECES: usize = 10;
const MAX_REFORMATTED: usize = 5000;

/// What shows that a turn wrote a line.
#[derive(Clone, Copy, Debug)]
pub enum Proof {
    Line,
    Surroundings,
    Commit,
}

struct Added {
    number: usize,
    hunk: usize,
    /// Masked, and without white space.
    bare: String,
    hash: Option<u32>,
    /// Whether it has a hash that no other line of the file has.
    is_distinct: bool,
}

#[derive(Default)]
struct Session {
    lines: HashSet<u32>,
    has_made_the_commit: bool,
}

struct Writer<'a> {
    edit: &'a Edit,
    is_recent: bool,
    /// Whether half of what it wrote is in the patch, and whether half is there or in the file.
    is_in_patch: bool,
    stands: bool,
    /// Whether it wrote too little to have written the whole file again.
    is_partial: bool,
}

pub struct Authorship<'a> {
    patch: &'a Patch,
    added: Vec<Added>,
    /// The hashes of the added lines, and of the file's lines now.
    kept: HashSet<u32>,
    /// Oldest first.
    writers: Vec<Writer<'a>>,
    sessions: HashMap<&'a str, Session>,
}

impl<'a> Authorship<'a> {
    /// `current` has the hashes of the file's lines as it is now.
    pub fn new(
        patch: &'a Patch,
        file: &FilePatch,
        current: &[u32],
        edits: &'a [Edit],
        makers: &[Edit],
    ) -> Self {
        let mut sessions = HashMap::<&str, Session>::default();
        for edit in edits {
            let session = sessions.entry(&edit.session).or_default();
            session.lines.extend(&edit.lines);
            // A rebase changes a commit's hash, and keeps the time at which the turn made it.
            let during = edit.time()..=edit.turn.until.as_second();
            session.has_made_the_commit |= makers.iter().any(|it| it.session == edit.session)
                || patch.authored != patch.committed
                    && !edit.turn.work.commits.is_empty()
                    && patch.authored.is_some_and(|it| during.contains(&it));
        }
        let written = edits.iter().flat_map(|it| &it.lines).copied().collect();
        let added = added_lines(file, current, &written);
        let in_patch = HashSet::from_iter(added.iter().filter_map(|it| it.hash));
        let kept = HashSet::from_iter(in_patch.iter().chain(current).copied());
        let latest = patch.authored.or(edits.last().map(Edit::time));
        let writers = edits.iter().filter_map(|edit| {
            let session = &sessions[&*edit.session];
            let is_recent = latest.is_none_or(|it| it - edit.time() <= RECENT_SECONDS);
            let counts = is_recent && !edit.is_doubtful
                || session.has_made_the_commit
                || session.lines.intersection(&in_patch).count() >= MIN_LINES_IF_DOUBTFUL;
            counts.then(|| Writer {
                edit,
                is_recent,
                is_in_patch: has_half(&in_patch, edit.lines.iter().copied()),
                is_partial: 2 * edit.lines.len() <= current.len(),
                stands: has_half(&kept, edit.lines.iter().copied()),
            })
        });
        Self {
            writers: writers.collect(),
            patch,
            added,
            kept,
            sessions,
        }
    }

    /// `line` is its number after the patch.
    pub fn author(&self, line: usize) -> Option<(&'a Edit, Proof)> {
        let at = self
            .added
            .binary_search_by_key(&line, |it| it.number)
            .ok()?;
        let by_lines = match self.added[at].is_distinct {
            true => self.first_writer(at).map(|it| (it, Proof::Line)),
            false => self.writer_around(at).map(|it| (it, Proof::Surroundings)),
        };
        by_lines.or_else(|| Some((self.committer(at)?, Proof::Commit)))
    }

    /// The writer of each distinct line that has one, but for the lines with these hashes.
    pub fn writers_except(&self, moved: &HashSet<u32>) -> impl Iterator<Item = &'a Edit> {
        let is_new = |it: &Added| it.is_distinct && it.hash.is_some_and(|it| !moved.contains(&it));
        let new = (0..self.added.len()).filter(move |&at| is_new(&self.added[at]));
        new.filter_map(|at| self.first_writer(at))
    }

    /// The turn with the most of the added lines, of a session that wrote half of them.
    pub fn main_writer(&self) -> Option<&'a Edit> {
        self.most_involved(|it| self.hashes().next().is_some() && self.wrote_half(it))
    }

    /// The first, since a later one may only have written the whole file again. But an attempt that
    /// was thrown away gives way to the work that was kept, and a later edit that has the line
    /// has put it back.
    fn first_writer(&self, at: usize) -> Option<&'a Edit> {
        let hash = self.added[at].hash?;
        let above = self.added[..at]
            .iter()
            .rev()
            .filter_map(|it| it.hash)
            .take(NEIGHBOURS);
        let near = above.chain(
            self.added[at..]
                .iter()
                .filter_map(|it| it.hash)
                .take(NEIGHBOURS + 1),
        );
        let mut writers = self
            .writers
            .iter()
            .filter(|it| it.edit.lines.contains(&hash));
        let borne_out = (writers.clone())
            .filter(|it| it.is_in_patch || has_half(&self.session(it.edit).lines, near.clone()));
        let best = borne_out.min_by_key(|it| {
            (
                !it.is_recent,
                !it.stands && !self.session(it.edit).has_made_the_commit,
            )
        })?;
        let restorer = (writers.clone()).rfind(|it| {
            it.is_partial && it.is_in_patch && it.is_recent && it.edit.time() >= best.edit.time()
        });
        let first = writers
            .find(|it| it.edit.session == best.edit.session && it.is_recent == best.is_recent);
        restorer.or(first).map(|it| it.edit)
    }

    /// A short or common line proves nothing, and goes with the nearest distinct ones.
    fn writer_around(&self, at: usize) -> Option<&'a Edit> {
        let line = &self.added[at];
        let above = self.added[..at].iter().rposition(|it| it.is_distinct);
        let below = (at..self.added.len()).find(|&it| self.added[it].is_distinct);
        let mut anchors = Vec::from_iter(above.into_iter().chain(below));
        let is_beside = |anchor: &usize| self.added[*anchor].hunk == line.hunk;
        let stands_alone = !anchors.iter().any(is_beside);
        anchors.retain(|it| stands_alone || is_beside(it));
        // A closing bracket ends what is above it, and any other line leads to what is below.
        let is_closing = line.bare.starts_with(['}', ')', ']']);
        anchors.sort_by_key(|&it| (it < at) != is_closing);
        let writer = |&anchor: &usize| {
            self.first_writer(anchor)
                .filter(|it| !stands_alone || self.wrote_half(it))
        };
        let writers = Vec::from_iter(anchors.iter().map(writer));
        let wrote_it = |edit: &&Edit| {
            line.hash
                .is_some_and(|it| self.session(edit).lines.contains(&it))
        };
        writers
            .iter()
            .flatten()
            .copied()
            .find(wrote_it)
            .or_else(|| {
                // A short line has no hash, and neither has one that an edit also replaced.
                let first = (*writers.first()?).filter(|_| !stands_alone || line.hash.is_none())?;
                let agrees = |it: &Option<&Edit>| it.is_some_and(|it| it.session == first.session);
                (is_closing || writers.iter().all(agrees)).then_some(first)
            })
    }

    /// A session that made the commit and wrote most of it may have changed a line of its own with a
    /// linter or a script. If all that it wrote is still there, the line is someone else's.
    fn committer(&self, at: usize) -> Option<&'a Edit> {
        self.most_involved(|edit| {
            let (session, commit) = (
                self.session(edit),
                self.patch.commit.as_deref().unwrap_or_default(),
            );
            let may_be_its_own =
                |hash| session.lines.contains(&hash) || !session.lines.is_subset(&self.kept);
            let is_of_another_commit = !edit.turn.work.commits.is_empty() && !edit.has_made(commit);
            session.has_made_the_commit
                && self.wrote_half(edit)
                && self.added[at].hash.is_none_or(may_be_its_own)
                && (self.hashes().next().is_some() || !is_of_another_commit)
        })
    }

    fn most_involved(&self, test: impl Fn(&Edit) -> bool) -> Option<&'a Edit> {
        let edits = self.writers.iter().map(|it| it.edit).filter(|it| test(it));
        edits.max_by_key(|edit| self.hashes().filter(|it| edit.lines.contains(it)).count())
    }

    fn wrote_half(&self, edit: &Edit) -> bool {
        has_half(&self.session(edit).lines, self.hashes())
    }

    fn session(&self, edit: &Edit) -> &Session {
        &self.sessions[&*edit.session]
    }

    fn hashes(&self) -> impl Iterator<Item = u32> {
        self.added.iter().filter_map(|it| it.hash)
    }
}

fn has_half(set: &HashSet<u32>, hashes: impl Iterator<Item = u32>) -> bool {
    hashes
        .map(|it| if set.contains(&it) { 1 } else { -1 })
        .sum::<i64>()
        >= 0
}

/// The hashes of a text's lines, as the archive has them.
pub fn hashes_of(text: &str) -> Vec<u32> {
    mask_secrets(text)
        .lines()
        .filter_map(hash_of_masked)
        .collect()
}

/// A line that a formatter changed has the hash under which it was `written`.
fn added_lines(file: &FilePatch, current: &[u32], written: &HashSet<u32>) -> Vec<Added> {
    let mut added = Vec::new();
    for (hunk, lines) in file.hunks.iter().map(|it| &it.added).enumerate() {
        let masked = mask_secrets(&lines.texts.join("\n")).into_owned();
        added.extend(
            (lines.start..lines.end())
                .zip(masked.split('\n'))
                .map(|(number, text)| Added {
                    number,
                    hunk,
                    bare: text.split_whitespace().collect(),
                    hash: hash_of_masked(text),
                    is_distinct: false,
                }),
        );
    }
    let mut counts = HashMap::<u32, [usize; 2]>::default();
    let in_patch = added.iter().filter_map(|it| Some((it.hash?, 0)));
    for (hash, side) in in_patch.chain(current.iter().map(|&it| (it, 1))) {
        counts.entry(hash).or_default()[side] += 1;
    }
    for line in &mut added {
        line.is_distinct = line
            .hash
            .is_some_and(|it| counts[&it].iter().all(|&count| count <= 1));
    }
    if added.len() <= MAX_REFORMATTED && !written.is_empty() {
        for start in 0..added.len() {
            if let Some((pieces, hash)) = as_written(&added, start, written) {
                added[pieces].iter_mut().for_each(|it| it.hash = Some(hash));
            }
        }
    }
    added
}

/// The lines from `start` that were written as one, or with other quotes or another ending.
fn as_written(
    added: &[Added],
    start: usize,
    written: &HashSet<u32>,
) -> Option<(Range<usize>, u32)> {
    if added[start].hash.is_some_and(|it| written.contains(&it)) || added[start].bare.is_empty() {
        return None;
    }
    let mut joined = String::new();
    for (end, line) in (start + 1..).zip(&added[start..]).take(MAX_PIECES) {
        if line.bare.starts_with([')', ']', '}']) && joined.ends_with(',') {
            joined.pop();
        }
        joined += &line.bare;
        let open = joined.trim_end_matches([',', ';']);
        for quoted in [
            open.to_owned(),
            open.replace('"', "'"),
            open.replace('\'', "\""),
        ] {
            let mut hashes = ["", ";", ","]
                .into_iter()
                .filter_map(|it| hash_of_masked(&format!("{quoted}{it}")));
            if let Some(hash) = hashes.find(|it| written.contains(it)) {
                return Some((start..end, hash));
            }
        }
    }
    None
}
