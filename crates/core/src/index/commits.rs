//! Feeds an index from repositories' histories. Git is asked only about one whose heads have moved,
//! and only the commits that are new are masked and indexed.
//!
//! A document's key is the whole masked commit, so that no query needs git to load one.

use std::collections::BTreeMap;

use anyhow::Result;
use foldhash::HashSet;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::lifecycle::{Feed, Index};
use super::schema::Row;
use super::turns::segment_of;
use super::writer;
use whydex_sources::{History, LoggedCommit, Place};
use whydex_text::note::Source;

/// Raise it when the same history would give other documents.
const VERSION: u32 = 1;
/// An update starts on no further history once it has indexed so many commits.
const BUDGET: usize = History::MAX_COMMITS;
/// Starting git takes about as long as this many commits do.
const COST_OF_A_RUN: usize = 250;
/// Commits that are indexed already need only be listed, and so count this many times less.
const EASE_OF_AN_UPDATE: usize = 5;

pub struct CommitFeed<'a> {
    pub places: &'a [Place],
    pub is_wanted: &'a dyn Fn(&Place) -> bool,
    /// The places that the update left out of date. Nothing of theirs may be given.
    pub stale: HashSet<u64>,
    /// How many of those are wanted, and were left for lack of time.
    pub put_off: usize,
}

#[derive(Default, Serialize, Deserialize)]
struct Position {
    version: u32,
    /// By place, the stamp of the history that the index holds.
    stamps: BTreeMap<u64, u64>,
}

struct ReadHistory {
    place: u64,
    stamp: u64,
    commits: Vec<LoggedCommit>,
}

impl Feed for CommitFeed<'_> {
    fn update(&mut self, index: &mut Index, is_rebuild: bool) -> Result<()> {
        let is_known = |id: &u64| self.places.iter().any(|place| place.id == *id);
        let indexed = position_of(index, is_rebuild).stamps;
        let stamped = self.places.iter().map(|it| (it, History::of(it).stamp()));
        let stamped = Vec::from_iter(stamped);
        let mut due = stamped.clone();
        due.retain(|(it, stamp)| indexed.get(&it.id) != Some(stamp) && (self.is_wanted)(it));
        // What was found yesterday must be found today, however many new repositories wait.
        due.sort_by_key(|(place, _)| !indexed.contains_key(&place.id));
        let (read, put_off) = read_within_budget(&due, &indexed);
        let mut stamps = indexed;
        if is_rebuild || !read.is_empty() || !stamps.keys().all(is_known) {
            let _lock = index.store.lock(&|| {})?;
            stamps = position_of(index, is_rebuild).stamps;
            stamps.retain(|place, _| is_known(place));
            stamps.extend(read.iter().map(|it| (it.place, it.stamp)));
            commit(index, &read, &stamps)?;
        }
        let stale = (stamped.iter()).filter(|(it, stamp)| stamps.get(&it.id) != Some(stamp));
        (self.stale, self.put_off) = (stale.map(|(it, _)| it.id).collect(), put_off);
        Ok(())
    }
}

/// Leaves the index closed unless it can be built on.
fn position_of(index: &mut Index, is_rebuild: bool) -> Position {
    if !index.is_as_opened() {
        index.reopen();
    }
    match serde_json::from_str::<Position>(index.position().unwrap_or("")) {
        Ok(position) if position.version == VERSION && !is_rebuild => position,
        _ => {
            index.close();
            Position::default()
        }
    }
}

/// Also gives how many are left. Without git, none is read and none is worth coming back for.
fn read_within_budget(
    due: &[(&Place, u64)],
    indexed: &BTreeMap<u64, u64>,
) -> (Vec<ReadHistory>, usize) {
    let (mut read, mut spent) = (Vec::new(), 0);
    for &(place, stamp) in due {
        if spent >= BUDGET {
            break;
        }
        let Some(mut commits) = History::of(place).newest() else {
            return (read, 0);
        };
        let ease = if indexed.contains_key(&place.id) {
            EASE_OF_AN_UPDATE
        } else {
            1
        };
        spent += COST_OF_A_RUN + commits.len() / ease;
        commits.retain(LoggedCommit::explains_itself);
        let place = place.id;
        read.push(ReadHistory {
            place,
            stamp,
            commits,
        });
    }
    let left = due.len() - read.len();
    (read, left)
}

/// Afterwards the index holds exactly the histories that `stamps` names.
fn commit(index: &mut Index, read: &[ReadHistory], stamps: &BTreeMap<u64, u64>) -> Result<()> {
    let mut listed = Vec::new();
    for ReadHistory { place, commits, .. } in read {
        let stamp = |it: &LoggedCommit| xxh3_64_with_seed(it.hash.as_bytes(), *place);
        listed.extend(commits.iter().map(|it| (stamp(it), *place, it)));
    }
    let mut lacking = HashSet::from_iter(listed.iter().map(|(stamp, ..)| *stamp));
    let mut gone = Vec::new();
    for (_, row) in index.snapshot().rows() {
        let was_read = read.iter().any(|it| it.place == row.place);
        if !lacking.remove(&row.stamp) && (was_read || !stamps.contains_key(&row.place)) {
            gone.push(row.stamp);
        }
    }
    listed.retain(|(stamp, ..)| lacking.contains(stamp));
    let documents = listed.par_iter().map(|&(stamp, place, logged)| {
        let commit = logged.masked();
        let document = commit.document();
        let row = Row {
            id: u64::from_str_radix(commit.hash.get(..10).unwrap_or_default(), 16)?,
            // It is the same for a commit's copies, after a rebase or a cherry-pick.
            content: xxh3_64_with_seed(&commit.time.as_second().to_le_bytes(), document.identity())
                | 1,
            ..Row::of_file("", stamp, place, Source::Commit)
        };
        Ok((
            serde_json::to_string(&commit)?,
            row,
            document,
            Default::default(),
        ))
    });
    let documents: Vec<_> = documents.collect::<Result<_>>()?;
    let position = serde_json::to_string(&Position {
        version: VERSION,
        stamps: stamps.clone(),
    })?;
    Ok(index.commit(|index| {
        let segment = (!documents.is_empty()).then(|| segment_of(&documents, index));
        let segments = Vec::from_iter(segment.transpose()?);
        Ok(writer::commit(
            index,
            segments,
            &gone,
            false,
            Some(&position),
        )?)
    })?)
}
