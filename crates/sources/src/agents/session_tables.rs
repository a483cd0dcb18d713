//! Follows a database of many sessions, whose rows may be rewritten.
//!
//! Only the sessions that have changed are read, each from its last turn but one. That turn is not
//! handed over again. It tells the next one what came before, and shows whether the session still
//! goes on as it did.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{Hash, Hasher};
use std::io::{self, ErrorKind};
use std::path::Path;

use jiff::Timestamp;
use rusqlite::{Connection, Result};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

use super::recorder::{LOST_PROMPT, Recorder, SeenTurn};
use super::replay::Replay;
use super::session::TitleSource;
use super::sqlite::ForeignDatabase;
use super::subagent::SubagentRun;
use super::{NewsSink, TranscriptFile, TranscriptNews};

const ATTEMPTS: usize = 3;
const MAX_SUBAGENT_DEPTH: usize = 4;

/// Where an agent keeps its sessions in its database, and what their rows mean.
pub(super) trait SessionTables {
    /// No other can be read.
    const TABLES: &[&str];
    /// Whether the turns that a person takes back are deleted, with no record of it.
    const DELETES_REWOUND_TURNS: bool;

    /// That of the agent's program, where the database tells.
    fn version(database: &Connection) -> Option<String>;

    /// The id of each session, with a hash that changes when it does. It must read no messages.
    fn sessions(database: &Connection) -> Result<BTreeMap<String, u64>>;

    fn read(database: &Connection, id: &str, reading: &mut Reading) -> Result<()>;
}

/// One session as it is being read.
pub(super) struct Reading {
    pub recorder: Recorder,
    /// The position of the first row that is wanted, if not all are.
    pub from: Option<i64>,
    /// It must be set before the first row.
    pub title: String,
    /// The sessions of the subagents that may have run in the turns that were read.
    pub subagents: BTreeSet<String>,
    /// Whether the last answer is still being written, perhaps with prompts queued behind it.
    pub is_streaming: bool,
    /// By line.
    positions: BTreeMap<u32, i64>,
    first_time: Option<Timestamp>,
}

impl Reading {
    pub fn start_row(&mut self, position: i64) {
        self.set_title();
        self.recorder.start_line();
        self.positions.insert(self.recorder.session.line, position);
    }

    /// No subagent that had ended by this time, in Unix milliseconds, has a part in the reading.
    pub fn began(&self) -> i64 {
        self.first_time.map_or(0, Timestamp::as_millisecond)
    }

    /// A title is made from the first prompt, and only that turn knows the secrets in it.
    fn set_title(&mut self) {
        if self.from.is_none() && self.recorder.open_line() > 0 {
            self.recorder.set_title(TitleSource::Model, &self.title);
        }
    }

    /// The part of the title is too short to tell what that says.
    fn check_of(&self, turn: &SeenTurn) -> u32 {
        hash_of((&turn.turn.key, hash_of(&self.title) as u16)) as u32
    }
}

pub(super) fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = Xxh3Default::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// It knows a session by a hash of its id, so that it names none that is forgotten or excluded.
#[derive(Default, Serialize, Deserialize)]
struct DatabaseCursor {
    sessions: BTreeMap<u64, Bookmark>,
    /// The time and the session of the latest turn. Its rows may be filled in with no other sign, so
    /// it is read at each change of the database.
    latest: (Timestamp, u64),
}

/// A session's hash when it was read, where to go on, and the version that wrote it if it has drifted.
#[derive(Serialize, Deserialize)]
struct Bookmark(u64, Option<Restart>, Option<String>);

/// The position, the line, the time in milliseconds and the check of a turn.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Restart(i64, u32, i64, u32);

pub(super) fn follow<T: SessionTables>(
    transcript: &TranscriptFile,
    cursor: Option<&str>,
    sink: NewsSink<'_>,
) {
    let mut replay = Replay::new(transcript, cursor, sink);
    let saved = cursor.and_then(|json| serde_json::from_str(json).ok());
    let mut cursor: DatabaseCursor = saved.unwrap_or_default();
    let mut outcome = Ok(());
    for _ in 0..ATTEMPTS {
        outcome = read_changes::<T>(transcript, &mut cursor, &mut replay);
        if !matches!(&outcome, Err(error) if error.kind() == ErrorKind::WouldBlock) {
            break;
        }
    }
    if let Some(version) = cursor.sessions.values().find_map(|it| it.2.as_ref()) {
        replay.note_drift(version);
    }
    if outcome.is_err() {
        replay.note_unreadable();
    }
    replay.cursor = serde_json::to_string(&cursor).ok();
    replay.finish(outcome);
}

/// A session that cannot be read keeps no other from being read.
fn read_changes<T: SessionTables>(
    transcript: &TranscriptFile,
    cursor: &mut DatabaseCursor,
    replay: &mut Replay<'_>,
) -> io::Result<()> {
    let database = ForeignDatabase::open(Path::new(&transcript.path), T::TABLES)?;
    let note_drift = |error: &io::Error, replay: &mut Replay<'_>| {
        if error.kind() == ErrorKind::Unsupported {
            let version = database.snapshot(|it| Ok(T::version(it)));
            replay.note_drift(&version.ok().flatten().unwrap_or_default());
        }
    };
    let sessions = (database.snapshot(T::sessions)).inspect_err(|it| note_drift(it, replay))?;
    let sessions = BTreeMap::from_iter(sessions.iter().map(|it| (hash_of(it.0), it)));
    cursor.sessions.retain(|key, _| sessions.contains_key(key));
    let (latest, mut outcome) = (cursor.latest.1, Ok(()));
    for (key, (id, &hash)) in sessions {
        let known = cursor.sessions.get(&key);
        if key != latest && known.is_some_and(|it| it.0 == hash) {
            continue;
        }
        let restart = known.and_then(|it| it.1);
        match database.snapshot(|it| read_news::<T>(it, transcript, id, restart)) {
            Ok((news, restart)) => {
                let time = news.turns.last().map(|it| it.turn.extent.until);
                cursor.latest = cursor.latest.max((time.unwrap_or_default(), key));
                (cursor.sessions).insert(key, Bookmark(hash, restart, news.drift.clone()));
                if !news.turns.is_empty() && replay.hand_over(news).is_break() {
                    break;
                }
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Err(error),
            Err(error) => outcome = Err(error),
        }
    }
    outcome.inspect_err(|it| note_drift(it, replay))
}

fn read_news<T: SessionTables>(
    database: &Connection,
    transcript: &TranscriptFile,
    id: &str,
    restart: Option<Restart>,
) -> Result<(TranscriptNews, Option<Restart>)> {
    let (reading, mut news) = read_session::<T>(database, transcript, id, restart, 0)?;
    let goes_on = |Restart(.., check)| {
        let is_same = matches!(&news.turns[..], [first, _, ..] if reading.check_of(first) == check);
        is_same && !reading.recorder.history.needs_whole_transcript
    };
    if !restart.is_none_or(goes_on) {
        return read_news::<T>(database, transcript, id, None);
    }
    if reading.recorder.session.is_subagent {
        news.turns.clear();
    }
    let next = news.turns.iter().nth_back(1).and_then(|seen| {
        let (position, time) = (*reading.positions.get(&seen.line)?, seen.turn.time);
        let check = reading.check_of(seen);
        Some(Restart(position, seen.line, time.as_millisecond(), check))
    });
    // A turn whose prompt is lost must neither replace the stored one, nor have it taken for rewound.
    let is_lost = |seen: &SeenTurn| seen.turn.prompt() == LOST_PROMPT;
    let after = restart.map_or(0, |Restart(_, line, ..)| line);
    if T::DELETES_REWOUND_TURNS && !news.turns.iter().any(is_lost) && news.drift.is_none() {
        news.lists_all_after = Some(after);
    }
    news.turns
        .retain(|seen| seen.line > after && !is_lost(seen));
    Ok((news, if reading.is_streaming { restart } else { next }))
}

fn read_session<T: SessionTables>(
    database: &Connection,
    transcript: &TranscriptFile,
    id: &str,
    restart: Option<Restart>,
    depth: usize,
) -> Result<(Reading, TranscriptNews)> {
    let mut reading = Reading {
        recorder: Recorder::new(transcript),
        from: None,
        title: String::new(),
        subagents: BTreeSet::new(),
        is_streaming: false,
        positions: BTreeMap::new(),
        first_time: None,
    };
    if let Some(Restart(position, line, time, _)) = restart {
        reading.from = Some(position);
        reading.first_time = Timestamp::from_millisecond(time).ok();
        reading.recorder.session.line = line.saturating_sub(1);
        reading.recorder.history.resumed_after = Some(line);
    }
    reading.recorder.set_session(id);
    reading.recorder.session.is_subagent = depth > 0;
    T::read(database, id, &mut reading)?;
    reading.set_title();
    let mut news = TranscriptNews::of_session(&mut reading.recorder);
    let has_own_turns = depth > 0 || !reading.recorder.session.is_subagent;
    if has_own_turns && depth < MAX_SUBAGENT_DEPTH {
        for subagent in &reading.subagents {
            let (_, done) = read_session::<T>(database, transcript, subagent, None, depth + 1)?;
            for run in done.turns.into_iter().map(SubagentRun::of_turn) {
                let during = news.turns.iter_mut().filter(|seen| run.overlaps(seen));
                during.for_each(|seen| run.add_to(seen));
            }
        }
    }
    Ok((reading, news))
}
