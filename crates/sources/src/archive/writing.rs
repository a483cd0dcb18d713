//! Every change to the archive. Each is one transaction.
//!
//! Storing is a merge that gives the same result in any order and any number of times. So a kill, a
//! second process or a repeated import needs no care of its own.

use foldhash::HashSet;
use jiff::SignedDuration;
use rusqlite::{Connection, Transaction, TransactionBehavior, params};
use serde::Serialize;

use super::database::{
    Archive, checksum, current_revision, is_forgotten, record, stored_turn, texts, to_json, value,
    workplace,
};
use super::error::ArchiveError;
use super::record::{Record, Sighting, title_tombstone, tombstone};
use super::session_facts::{merge_session, remove_buried_titles, stored_session};
use crate::agents::{Session, Turn, unscoped_key};
use crate::fault;
use crate::{MIXED_SLUG, Workplace};
use whydex_text::MASKER_VERSION;

/// The session in which the turn with the key `?2` was first seen.
pub(super) const FIRST_SESSION: &str = "(SELECT session FROM sightings
    JOIN transcripts ON id = transcript WHERE turn = ?2 ORDER BY transcript LIMIT 1)";

/// How turns come to the archive.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arrival {
    Captured,
    /// They took place while the archive was off, so only their keys are kept, to refuse them by.
    WhileOff,
    Imported,
}

/// What is stored in one transaction.
#[derive(Default)]
pub struct Batch {
    pub records: Vec<Record>,
    /// One that has no turn in the archive is passed over.
    pub sessions: Vec<Session>,
    /// The keys of turns that were taken back.
    pub rewound: Vec<String>,
}

/// What became of the turns that were offered.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct StoreCounts {
    pub added: usize,
    pub updated: usize,
    pub unchanged: usize,
    /// Not stored, since they were forgotten.
    pub refused: usize,
}

impl StoreCounts {
    pub fn total(self) -> usize {
        self.added + self.updated + self.unchanged + self.refused
    }
}

impl std::ops::AddAssign for StoreCounts {
    fn add_assign(&mut self, other: Self) {
        self.added += other.added;
        self.updated += other.updated;
        self.unchanged += other.unchanged;
        self.refused += other.refused;
    }
}

impl Archive {
    pub fn store(&self, batch: &Batch, arrival: Arrival) -> Result<StoreCounts, ArchiveError> {
        if batch.records.is_empty() && batch.sessions.is_empty() && batch.rewound.is_empty() {
            return Ok(StoreCounts::default());
        }
        self.write(|connection| {
            let before = current_revision(connection)?.sequence;
            let mut merger = TurnMerger {
                connection,
                account: &self.account,
                arrival,
                sequence: before,
                has_removed: false,
                partly_skipped: HashSet::default(),
                stored: StoreCounts::default(),
            };
            let mut admitted = Vec::new();
            for record in &batch.records {
                admitted.extend(merger.admit(record)?.then_some(record));
            }
            (batch.sessions.iter()).try_for_each(|it| merger.merge_session(it))?;
            // The turns are written last, so that a cut end hits nothing that older ones share.
            admitted.into_iter().try_for_each(|it| merger.merge(it))?;
            batch.rewound.iter().try_for_each(|it| merger.rewind(it))?;
            if merger.sequence > before {
                add_revision(connection, merger.sequence)?;
                // A later release may have masked the rest, and must look at these turns too.
                connection.execute("UPDATE state SET masker = min(masker, ?)", [MASKER_VERSION])?;
            }
            if merger.has_removed {
                remove_unused_rows(connection)?;
                invalidate_caches(connection)?;
            }
            Ok(merger.stored)
        })
    }

    /// Removes the turns, and refuses them and those of the `tombstones` from now on. Their bytes
    /// are gone from the file only after [`Self::scrub`].
    pub fn forget(&self, keys: &[String], tombstones: &[String]) -> Result<(), ArchiveError> {
        self.write(|connection| {
            tombstones.iter().try_for_each(|it| bury(connection, it))?;
            let sql = "SELECT session FROM sightings JOIN transcripts ON id = transcript
                       WHERE turn = ?";
            for key in keys {
                bury(connection, &tombstone(key))?;
                for session in texts(connection, sql, [key])? {
                    bury(connection, &title_tombstone(&session))?;
                }
                remove_turn(connection, key)?;
            }
            if remove_buried_titles(connection)? || !keys.is_empty() {
                remove_unused_rows(connection)?;
                erase_traces_later(connection)?;
            }
            Ok(())
        })
    }

    pub fn needs_scrubbing(&self) -> Result<bool, ArchiveError> {
        self.with(|it| value(it, "SELECT needs_scrubbing FROM state", []))
    }

    /// Writes the file anew. Deleting zeroes a row, but not the stale copies of it that SQLite
    /// leaves in pages as it balances its trees.
    pub fn scrub(&self) -> Result<(), ArchiveError> {
        self.with_the_file(|connection| connection.execute_batch("VACUUM"))?;
        self.write(|it| it.execute_batch("UPDATE state SET needs_scrubbing = FALSE"))
    }

    pub(super) fn write<T>(
        &self,
        change: impl FnOnce(&Transaction<'_>) -> rusqlite::Result<T>,
    ) -> Result<T, ArchiveError> {
        self.with_the_file(|connection| {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let outcome = change(&transaction)?;
            if fault::archive_step().is_err() {
                let full = rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_FULL);
                return Err(rusqlite::Error::SqliteFailure(full, None));
            }
            transaction.commit()?;
            Ok(outcome)
        })
    }
}

fn add_revision(connection: &Connection, sequence: i64) -> rusqlite::Result<()> {
    let sql = "INSERT INTO revisions VALUES (?, random())";
    connection.execute(sql, [sequence]).map(drop)
}

/// Makes every index and cursor start again, as they must when a turn is gone or has another key.
pub(super) fn invalidate_caches(connection: &Connection) -> rusqlite::Result<()> {
    let sequence = current_revision(connection)?.sequence;
    connection.execute_batch("DELETE FROM revisions")?;
    add_revision(connection, sequence)
}

/// For when text has been removed, which a cache or an unused part of a page may still hold.
pub(super) fn erase_traces_later(connection: &Connection) -> rusqlite::Result<()> {
    connection.execute_batch("UPDATE state SET needs_scrubbing = TRUE")?;
    invalidate_caches(connection)
}

fn bury(connection: &Connection, tombstone: &str) -> rusqlite::Result<()> {
    let mut insert = connection.prepare_cached("INSERT OR IGNORE INTO forgotten VALUES (?)")?;
    insert.execute([tombstone]).map(drop)
}

fn is_skipped(connection: &Connection, account: &str, key: &str) -> rusqlite::Result<bool> {
    let sql = "SELECT 1 FROM skipped WHERE account = ? AND turn = ?";
    connection.prepare_cached(sql)?.exists((account, key))
}

pub(super) fn skip(connection: &Connection, account: &str, key: &str) -> rusqlite::Result<()> {
    let mut insert = connection.prepare_cached("INSERT OR IGNORE INTO skipped VALUES (?, ?)")?;
    insert.execute((account, key)).map(drop)
}

fn remove_turn(connection: &Connection, key: &str) -> rusqlite::Result<()> {
    for sql in [
        "DELETE FROM turns WHERE key = ?",
        "DELETE FROM sightings WHERE turn = ?",
    ] {
        connection.prepare_cached(sql)?.execute([key])?;
    }
    Ok(())
}

pub(super) fn remove_unused_rows(connection: &Connection) -> rusqlite::Result<()> {
    connection.execute_batch(
        "DELETE FROM workplaces WHERE id NOT IN (SELECT workplace FROM turns);
         DELETE FROM transcripts WHERE id NOT IN (SELECT transcript FROM sightings);
         DELETE FROM sessions WHERE id NOT IN (SELECT session FROM transcripts)",
    )
}

pub(super) fn add_workplace(
    connection: &Connection,
    workplace: &Workplace,
) -> rusqlite::Result<u64> {
    let id = workplace.id();
    let mut insert = connection.prepare_cached("INSERT OR IGNORE INTO workplaces VALUES (?, ?)")?;
    insert.execute((id.cast_signed(), to_json(workplace)))?;
    Ok(id)
}

/// Returns whether its transcript is new.
pub(super) fn add_sighting(
    connection: &Connection,
    key: &str,
    sighting: &Sighting,
) -> rusqlite::Result<bool> {
    let (session, path) = (&sighting.session, &sighting.transcript);
    let sql = "INSERT OR IGNORE INTO transcripts (session, path) VALUES (?, ?)";
    let added = connection.prepare_cached(sql)?.execute((session, path))?;
    let sql = "INSERT INTO sightings
        SELECT ?3, id, ?4 FROM transcripts WHERE session = ?1 AND path = ?2
        ON CONFLICT DO UPDATE SET line = ?4 WHERE line > ?4";
    (connection.prepare_cached(sql)?).execute((session, path, key, sighting.line))?;
    Ok(added > 0)
}

pub(super) fn put_turn(
    connection: &Connection,
    sequence: i64,
    turn: &Turn,
    workplace: u64,
) -> rusqlite::Result<()> {
    let sql = format!(
        "INSERT OR REPLACE INTO turns VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?,
         {FIRST_SESSION}, (SELECT json FROM workplaces WHERE id = ?5))"
    );
    connection.prepare_cached(&sql)?.execute(params![
        sequence,
        turn.key,
        turn.previous,
        turn.agent,
        workplace.cast_signed(),
        turn.time.as_millisecond(),
        turn.extent.until.as_millisecond(),
        turn.extent.records,
        checksum(turn),
        to_json(&turn.parts),
        turn.reader,
        turn.is_rewound,
        to_json(&turn.work),
    ])?;
    Ok(())
}

struct TurnMerger<'a> {
    connection: &'a Connection,
    account: &'a str,
    arrival: Arrival,
    /// The last one that was given out.
    sequence: i64,
    has_removed: bool,
    /// The sessions with a turn from while the archive was off, which their titles may repeat.
    partly_skipped: HashSet<String>,
    stored: StoreCounts,
}

impl TurnMerger<'_> {
    /// Whether the turn is to be stored. If so, where it was seen is stored now.
    fn admit(&mut self, record: &Record) -> rusqlite::Result<bool> {
        let (connection, turn) = (self.connection, &record.turn);
        let is_captured = self.arrival == Arrival::Captured;
        let mut sessions = record.sightings.iter().map(|it| &it.session);
        if is_forgotten(connection, &turn.key)? {
            self.stored.refused += 1;
            sessions.try_for_each(|it| self.bury_title(it))?;
            return Ok(false);
        }
        if is_captured && is_skipped(connection, self.account, &turn.key)? {
            self.stored.refused += 1;
            self.partly_skipped.extend(sessions.cloned());
            return Ok(false);
        }
        if self.arrival == Arrival::WhileOff
            && self.collided_with(record)?.is_none()
            && stored_turn(connection, &turn.key)?.is_none_or(|it| reach(&it.turn) < reach(turn))
        {
            skip(connection, self.account, &turn.key)?;
            return Ok(false);
        }
        for sighting in &record.sightings {
            if add_sighting(connection, &turn.key, sighting)? {
                let sql = "INSERT OR IGNORE INTO sessions (id) VALUES (?)";
                connection
                    .prepare_cached(sql)?
                    .execute([&sighting.session])?;
            }
        }
        Ok(true)
    }

    fn merge(&mut self, record: &Record) -> rusqlite::Result<()> {
        let (connection, turn) = (self.connection, &record.turn);
        let holds = |it: &Turn| it.prompt() == turn.prompt() && it.extent <= turn.extent;
        if let Some(collided) = self.collided_with(record)?.filter(holds) {
            remove_turn(connection, &collided.key)?;
            self.has_removed = true;
        }
        let Some(known) = stored_turn(connection, &turn.key)? else {
            self.stored.added += 1;
            return self.put(turn, add_workplace(connection, &record.workplace)?);
        };
        let merged = joined_turn(&known.turn, turn);
        let joined = workplace(connection, known.workplace)?.joined(&record.workplace);
        // An export says more of a workplace than the archive that it came from, which changes no turn.
        if merged != known.turn {
            self.stored.updated += 1;
        } else {
            self.stored.unchanged += 1;
            if joined.id() == known.workplace {
                return Ok(());
            }
        }
        self.put(&merged, add_workplace(connection, &joined)?)
    }

    fn rewind(&mut self, key: &str) -> rusqlite::Result<()> {
        match stored_turn(self.connection, key)? {
            Some(mut stored) if !stored.turn.is_rewound => {
                stored.turn.is_rewound = true;
                self.put(&stored.turn, stored.workplace)
            }
            _ => Ok(()),
        }
    }

    fn merge_session(&mut self, session: &Session) -> rusqlite::Result<()> {
        let mut session = session.clone();
        session
            .title
            .take_if(|_| self.partly_skipped.contains(&session.id));
        merge_session(self.connection, &session, self.arrival)
    }

    /// For a session that was not known to hold the turn when that was forgotten.
    fn bury_title(&self, session: &str) -> rusqlite::Result<()> {
        bury(self.connection, &title_tombstone(session))?;
        if stored_session(self.connection, session)?.title.is_some() {
            remove_buried_titles(self.connection)?;
            erase_traces_later(self.connection)?;
        }
        Ok(())
    }

    /// The withheld turn in which version 1 mixed this one up with another session's of the same id.
    /// It goes once its text is here under the right key.
    fn collided_with(&self, new: &Record) -> rusqlite::Result<Option<Turn>> {
        let Some(id) = unscoped_key(&new.turn.key) else {
            return Ok(None);
        };
        let has_session = |old: &Record| {
            let mut sessions = old.sightings.iter().map(|it| &it.session);
            sessions.any(|session| new.sightings.iter().any(|it| it.session == *session))
        };
        let old = record(self.connection, id)?;
        let old = old.filter(|old| old.workplace.slug == MIXED_SLUG && has_session(old));
        Ok(old.map(|old| old.turn))
    }

    fn put(&mut self, turn: &Turn, workplace: u64) -> rusqlite::Result<()> {
        self.sequence += 1;
        put_turn(self.connection, self.sequence, turn, workplace)?;
        self.renumber_followers(&turn.key)
    }

    /// A turn is indexed with the one before it, so it counts as changed when that one does.
    fn renumber_followers(&mut self, key: &str) -> rusqlite::Result<()> {
        let sql = "SELECT sequence FROM turns WHERE previous = ?";
        let mut select = self.connection.prepare_cached(sql)?;
        let followers = select.query_map([key], |row| row.get(0))?;
        let followers = followers.collect::<Result<Vec<i64>, _>>()?;
        followers.into_iter().try_for_each(|it| self.renumber(it))
    }

    fn renumber(&mut self, sequence: i64) -> rusqlite::Result<()> {
        self.sequence += 1;
        let sql = "UPDATE turns SET sequence = ? WHERE sequence = ?";
        let mut update = self.connection.prepare_cached(sql)?;
        update.execute((self.sequence, sequence)).map(drop)
    }
}

/// The fuller of two readings, with what only the other knows.
pub(super) fn joined_turn(known: &Turn, new: &Turn) -> Turn {
    let mut joined = std::cmp::max_by_key(known, new, |it| fullness(it)).clone();
    // A fork may replay a turn with its own times.
    let (time, until) = (known.time.min(new.time), joined.extent.until);
    joined.extent.until = time.checked_add(reach(&joined).0).unwrap_or(until);
    joined.time = time;
    // A fork may begin in the middle of a conversation, and not know what came before.
    joined.previous = known.previous.clone().max(new.previous.clone());
    joined.is_rewound = known.is_rewound || new.is_rewound;
    joined
}

/// How far a reading of a turn goes, whenever it is dated.
fn reach(turn: &Turn) -> (SignedDuration, u32) {
    (
        turn.extent.until.duration_since(turn.time),
        turn.extent.records,
    )
}

/// Orders two readings of one turn. A mask is `x`s and keeps the length, so the better masked one has
/// more of those. The last three keys only make the choice the same everywhere.
fn fullness(turn: &Turn) -> impl Ord + use<> {
    let texts = (turn.parts.iter().map(|it| &it.text)).chain(turn.work.files.keys());
    let masks: usize = texts.map(|it| it.matches('x').count()).sum();
    (
        reach(turn),
        turn.reader,
        turn.bytes(),
        masks,
        turn.work.commits.len()
            + turn
                .work
                .files
                .values()
                .map(|it| it.len() + 1)
                .sum::<usize>(),
        turn.digest(),
        to_json(&turn.work),
        turn.agent.clone(),
    )
}
