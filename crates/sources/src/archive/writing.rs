//! Every change to the archive. Each is one transaction.
//!
//! Storing is a merge that gives the same result in any order and any number of times. So a kill, a
//! second process or a repeated import needs no care of its own.

use rusqlite::{Connection, Transaction, TransactionBehavior, params};
use serde::Serialize;

use super::database::{
    Archive, current_revision, is_forgotten, record, stored_turn, to_json, value, workplace,
};
use super::error::ArchiveError;
use super::record::{Record, tombstone};
use crate::agents::{Turn, unscoped_key};
use crate::fault;
use crate::{MIXED_SLUG, Workplace};

/// How turns come to the archive.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arrival {
    Captured,
    /// They took place while the archive was off, so only their keys are kept, to refuse them by.
    WhileOff,
    Imported,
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
    pub fn store(&self, records: &[Record], arrival: Arrival) -> Result<StoreCounts, ArchiveError> {
        if records.is_empty() {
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
                stored: StoreCounts::default(),
            };
            records.iter().try_for_each(|record| merger.merge(record))?;
            if merger.sequence > before {
                add_revision(connection, merger.sequence)?;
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
            let mut bury = connection.prepare("INSERT OR IGNORE INTO forgotten VALUES (?)")?;
            for tombstone in tombstones {
                bury.execute([tombstone])?;
            }
            for key in keys {
                bury.execute([tombstone(key)])?;
                remove_turn(connection, key)?;
            }
            if keys.is_empty() {
                return Ok(());
            }
            remove_unused_rows(connection)?;
            connection.execute_batch("UPDATE state SET needs_scrubbing = TRUE")?;
            invalidate_caches(connection)
        })
    }

    pub fn needs_scrubbing(&self) -> Result<bool, ArchiveError> {
        self.with(|it| value(it, "SELECT needs_scrubbing FROM state", []))
    }

    /// Writes the file anew. Deleting zeroes a row, but not the stale copies of it that SQLite
    /// leaves in pages as it balances its trees.
    pub fn scrub(&self) -> Result<(), ArchiveError> {
        self.with(|connection| connection.execute_batch("VACUUM"))?;
        self.write(|it| it.execute_batch("UPDATE state SET needs_scrubbing = FALSE"))
    }

    pub(super) fn write<T>(
        &self,
        change: impl FnOnce(&Transaction<'_>) -> rusqlite::Result<T>,
    ) -> Result<T, ArchiveError> {
        self.with(|connection| {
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
         DELETE FROM transcripts WHERE id NOT IN (SELECT transcript FROM sightings)",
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

struct TurnMerger<'a> {
    connection: &'a Connection,
    account: &'a str,
    arrival: Arrival,
    /// The last one that was given out.
    sequence: i64,
    has_removed: bool,
    stored: StoreCounts,
}

impl TurnMerger<'_> {
    fn merge(&mut self, record: &Record) -> rusqlite::Result<()> {
        let (connection, turn) = (self.connection, &record.turn);
        let is_captured = self.arrival == Arrival::Captured;
        if is_forgotten(connection, &turn.key)?
            || is_captured && is_skipped(connection, self.account, &turn.key)?
        {
            self.stored.refused += 1;
            return Ok(());
        }
        let known = stored_turn(connection, &turn.key)?;
        let collided = self.collided_with(record)?;
        let is_new = known.as_ref().is_none_or(|it| it.turn.extent < turn.extent);
        if self.arrival == Arrival::WhileOff && is_new && collided.is_none() {
            return skip(connection, self.account, &turn.key);
        }
        let holds = |it: &Turn| it.prompt() == turn.prompt() && it.extent <= turn.extent;
        if let Some(collided) = collided.filter(holds) {
            remove_turn(connection, &collided.key)?;
            self.has_removed = true;
        }
        self.add_sightings(record)?;
        let Some(known) = known else {
            self.stored.added += 1;
            return self.put(turn, add_workplace(connection, &record.workplace)?);
        };
        let mut merged = std::cmp::max_by_key(&known.turn, turn, |it| fullness(it)).clone();
        // A fork may begin in the middle of a conversation, and not know what came before.
        merged.previous = known.turn.previous.clone().max(turn.previous.clone());
        let joined = workplace(connection, known.workplace)?.joined(&record.workplace);
        if merged == known.turn && joined.id() == known.workplace {
            self.stored.unchanged += 1;
            return Ok(());
        }
        self.stored.updated += 1;
        self.put(&merged, add_workplace(connection, &joined)?)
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

    fn add_sightings(&self, record: &Record) -> rusqlite::Result<()> {
        let add_transcript = "INSERT OR IGNORE INTO transcripts (session, path) VALUES (?, ?)";
        let add_sighting = "INSERT INTO sightings
            SELECT ?3, id, ?4 FROM transcripts WHERE session = ?1 AND path = ?2
            ON CONFLICT DO UPDATE SET line = ?4 WHERE line > ?4";
        for sighting in &record.sightings {
            let (session, path) = (&sighting.session, &sighting.transcript);
            let mut insert = self.connection.prepare_cached(add_transcript)?;
            insert.execute((session, path))?;
            let mut insert = self.connection.prepare_cached(add_sighting)?;
            insert.execute((session, path, &record.turn.key, sighting.line))?;
        }
        Ok(())
    }

    fn put(&mut self, turn: &Turn, workplace: u64) -> rusqlite::Result<()> {
        self.sequence += 1;
        let sql = "INSERT OR REPLACE INTO turns VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        self.connection.prepare_cached(sql)?.execute(params![
            self.sequence,
            turn.key,
            turn.previous,
            turn.agent,
            workplace.cast_signed(),
            turn.time.as_millisecond(),
            turn.extent.until.as_millisecond(),
            turn.extent.records,
            turn.digest().cast_signed(),
            to_json(&turn.parts),
            turn.reader,
            turn.is_rewound,
            to_json(&turn.work),
        ])?;
        self.renumber_followers(&turn.key)
    }

    /// A turn is indexed with the one before it, so it counts as changed when that one does.
    fn renumber_followers(&mut self, key: &str) -> rusqlite::Result<()> {
        let sql = "SELECT sequence FROM turns WHERE previous = ?";
        let mut select = self.connection.prepare_cached(sql)?;
        let followers = select.query_map([key], |row| row.get(0))?;
        for follower in followers.collect::<Result<Vec<i64>, _>>()? {
            self.sequence += 1;
            let sql = "UPDATE turns SET sequence = ? WHERE sequence = ?";
            let mut update = self.connection.prepare_cached(sql)?;
            update.execute((self.sequence, follower))?;
        }
        Ok(())
    }
}

/// Orders two readings of one turn. A mask is `x`s and keeps the length, so the better masked one has
/// more of those. The last three keys only make the choice the same everywhere.
fn fullness(turn: &Turn) -> impl Ord + use<> {
    let masks = turn.parts.iter().map(|it| it.text.matches('x').count());
    let masks: usize = masks.sum();
    (
        turn.extent,
        turn.bytes(),
        masks,
        turn.digest(),
        turn.time,
        turn.agent.clone(),
    )
}
