//! Opens the archive and reads it.
//!
//! It uses SQLite's rollback journal, so it is one file at rest and can be read on a full disk. A
//! reader holds up a writer there, so no statement here reads much. Once damage is met, reading goes
//! on in a salvaged copy, and writing stops.

use std::io::Write;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use rusqlite::types::{FromSql, Type};
use rusqlite::{Connection, OpenFlags, OptionalExtension, Params, Row};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::error::ArchiveError;
use super::record::{Record, Sighting, TITLE_PREFIX, tombstones_of};
use super::salvage::{Losses, salvage};
use super::writing::{Arrival, Batch};
use crate::agents::{PartKind, Turn, TurnExtent};
use crate::platform::{self, Durability, StagedFile};
use crate::{Setup, Workplace};
use whydex_text::MASKER_VERSION;

const APPLICATION_ID: i64 = 0x7768_7978;
pub(super) const VERSION: i64 = 2;
/// Erasing rewrites the whole file, and others wait for that.
const PATIENCE: Duration = Duration::from_secs(30);
pub(super) const TURN_COLUMNS: &str = "key, previous, agent, time, until, records, digest, parts, workplace, sequence, reader, is_rewound, work";

pub struct Archive {
    pub(super) setup: Setup,
    /// Who has opened it.
    pub(super) account: String,
    connection: Mutex<Connection>,
    /// It is set once the connection is to a salvaged copy.
    salvaged: OnceLock<Salvaged>,
}

struct Salvaged {
    cause: ArchiveError,
    message: String,
    losses: Losses,
}

/// The archive as of one commit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Revision {
    /// No turn has a higher one.
    pub sequence: i64,
    pub token: i64,
}

/// A turn, without the facts that other tables hold.
#[derive(Clone)]
pub struct StoredTurn {
    pub turn: Turn,
    /// The id of its workplace.
    pub workplace: u64,
    pub sequence: i64,
}

pub struct ArchiveTotals {
    pub turns: usize,
    pub forgotten: usize,
    pub bytes: u64,
}

impl Archive {
    /// Opens the file, and reads nothing of it.
    pub(super) fn connect(setup: &Setup) -> Result<Option<Self>, ArchiveError> {
        let path = &setup.archive_file();
        match path.symlink_metadata() {
            Err(error) if platform::is_absent(&error) => return Ok(None),
            _ => {}
        }
        // SQLite would wait for ever on a FIFO.
        if !path.is_file() {
            return Err(ArchiveError::unavailable(path, "it is no regular file"));
        }
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(path, flags);
        Ok(Some(Self {
            setup: setup.clone(),
            account: setup.account(),
            connection: Mutex::new(connection.map_err(|it| ArchiveError::of_sqlite(path, &it))?),
            salvaged: OnceLock::new(),
        }))
    }

    /// One that holds only `batch`, and is gone once it is dropped.
    pub(crate) fn in_memory(setup: &Setup, batch: &Batch) -> anyhow::Result<Self> {
        let connection = Connection::open_in_memory()?;
        lay_out(&connection)?;
        let archive = Self {
            setup: setup.clone(),
            account: String::new(),
            connection: Mutex::new(connection),
            salvaged: OnceLock::new(),
        };
        archive.store(batch, Arrival::Imported)?;
        Ok(archive)
    }

    /// Prepares the connection, and returns the version of the archive.
    pub(super) fn read_header(&self) -> Result<i64, ArchiveError> {
        let header = self.with(|connection| {
            connection.busy_timeout(PATIENCE)?;
            connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON")?;
            // On macOS a plain sync leaves the bytes in the drive's cache.
            connection.execute_batch("PRAGMA fullfsync = ON")?;
            let number = |name| connection.pragma_query_value(None, name, |row| row.get(0));
            match (number("application_id")?, number("user_version")?) {
                // No release will have a higher one, so that is a changed bit.
                (APPLICATION_ID, version @ 1..=255) => Ok(version),
                _ => Err(malformed(0, "it is empty, or is no archive")),
            }
        });
        match header? {
            version @ ..=VERSION => Ok(version),
            _ => Err(ArchiveError::Newer(self.setup.archive_file())),
        }
    }

    pub(super) fn connection(&self) -> MutexGuard<'_, Connection> {
        let connection = self.connection.lock();
        connection.unwrap_or_else(PoisonError::into_inner)
    }

    /// For reading. If `work` meets damage, it is done again on what can be salvaged.
    pub(super) fn with<T>(
        &self,
        mut work: impl FnMut(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T, ArchiveError> {
        let connection = &mut *self.connection();
        match self.attempt(connection, &mut work) {
            Err(ArchiveError::Damaged { .. }) => self.attempt(connection, work),
            outcome => outcome,
        }
    }

    /// For writing, which a salvaged copy would only seem to take.
    pub(super) fn with_the_file<T>(
        &self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T, ArchiveError> {
        let connection = &mut *self.connection();
        self.ensure_sound()?;
        self.attempt(connection, work)
    }

    fn attempt<T>(
        &self,
        connection: &mut Connection,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T, ArchiveError> {
        let outcome = work(connection);
        let outcome =
            outcome.map_err(|it| ArchiveError::of_sqlite(&self.setup.archive_file(), &it));
        if let Err(damage @ ArchiveError::Damaged { .. }) = &outcome {
            self.turn_to_salvage(connection, damage)?;
        }
        outcome
    }

    pub(super) fn turn_to_salvage(
        &self,
        connection: &mut Connection,
        cause: &ArchiveError,
    ) -> Result<(), ArchiveError> {
        if self.salvaged.get().is_none() {
            let file = std::fs::read(self.setup.archive_file()).map_err(|_| cause.clone())?;
            let (copy, losses) = salvage(&file, &self.setup).map_err(|_| cause.clone())?;
            *connection = copy;
            self.salvaged.get_or_init(|| Salvaged {
                cause: cause.clone(),
                message: cause.to_string(),
                losses,
            });
        }
        Ok(())
    }

    fn ensure_sound(&self) -> Result<(), ArchiveError> {
        (self.salvaged.get()).map_or(Ok(()), |it| Err(it.cause.clone()))
    }

    /// Why a salvaged copy is read instead of the file, which whoever reads it must report.
    pub fn damage(&self) -> Option<&String> {
        Some(&self.salvaged.get()?.message)
    }

    pub fn losses(&self) -> Losses {
        self.salvaged.get().map(|it| it.losses).unwrap_or_default()
    }

    pub fn revision(&self) -> Result<Revision, ArchiveError> {
        self.with(|connection| current_revision(connection))
    }

    /// Whether all that was in the archive at `revision` still is, or has only been added to.
    pub fn descends_from(&self, revision: Revision) -> Result<bool, ArchiveError> {
        let sql = "SELECT 1 FROM revisions WHERE sequence = ? AND token = ?";
        self.with(|it| {
            it.prepare_cached(sql)?
                .exists((revision.sequence, revision.token))
        })
    }

    pub fn workplaces(&self) -> Result<Vec<Workplace>, ArchiveError> {
        self.with(|connection| {
            let mut select = connection.prepare_cached("SELECT id, json FROM workplaces")?;
            select.query_map([], workplace_in)?.collect()
        })
    }

    pub fn turn(&self, key: &str) -> Result<Option<StoredTurn>, ArchiveError> {
        self.with(|connection| {
            Ok(stored_turn(connection, key)?.map(|stored| StoredTurn {
                turn: masked(connection, stored.turn),
                ..stored
            }))
        })
    }

    /// The turn with all that is known of it.
    pub fn record(&self, key: &str) -> Result<Option<Record>, ArchiveError> {
        self.with(|connection| {
            let connection = connection.transaction()?;
            Ok(record(&connection, key)?.map(|record| Record {
                turn: masked(&connection, record.turn),
                ..record
            }))
        })
    }

    /// The turns that were added or changed after `sequence`, in that order.
    pub fn turns_after(&self, sequence: i64, limit: u32) -> Result<Vec<StoredTurn>, ArchiveError> {
        let sql = format!(
            "SELECT {TURN_COLUMNS} FROM turns WHERE sequence > ? ORDER BY sequence LIMIT ?"
        );
        self.with(|connection| {
            let mut select = connection.prepare_cached(&sql)?;
            let turns = select.query_map((sequence, limit), turn_in)?;
            let turns = turns.collect::<Result<Vec<_>, _>>()?;
            // A wrong number would make the caller pass over turns, or read the same ones for ever.
            let last = current_revision(connection)?.sequence;
            let numbers = turns.iter().map(|it| it.sequence);
            let numbers = [sequence].into_iter().chain(numbers).chain([last + 1]);
            if !turns.is_empty() && !numbers.is_sorted_by(|one, next| one < next) {
                return Err(malformed(9, "the turns are out of order"));
            }
            Ok(turns)
        })
    }

    /// The turn after this one. Where the person rewound, it is the later of the two.
    pub fn key_after(&self, key: &str) -> Result<Option<String>, ArchiveError> {
        let sql = "SELECT key FROM turns WHERE previous = ? ORDER BY time DESC, key LIMIT 1";
        self.with(|it| value(it, sql, [key]).optional())
    }

    /// The turn whose prompt is on this line of a transcript.
    pub fn key_at(&self, transcript: &str, line: u32) -> Result<Option<String>, ArchiveError> {
        let sql = "SELECT turn FROM sightings JOIN transcripts ON id = transcript
                   WHERE path = ? AND line = ?";
        self.with(|it| value(it, sql, (transcript, line)).optional())
    }

    /// The turns that a session holds, whether it made them or was forked from one that did.
    pub fn keys_in_session(&self, session: &str) -> Result<Vec<String>, ArchiveError> {
        let sql =
            "SELECT turn FROM sightings JOIN transcripts ON id = transcript WHERE session = ?";
        self.with(|it| texts(it, sql, [session]))
    }

    /// In order.
    pub(super) fn keys(&self) -> Result<Vec<String>, ArchiveError> {
        self.with(|it| texts(it, "SELECT key FROM turns ORDER BY key", []))
    }

    /// Those that [`scoped_key`](crate::agents::scoped_key) has made.
    pub fn scoped_keys(&self) -> Result<Vec<String>, ArchiveError> {
        self.with(|it| texts(it, "SELECT key FROM turns WHERE key LIKE '%@%'", []))
    }

    pub(super) fn is_forgotten(&self, key: &str) -> Result<bool, ArchiveError> {
        self.with(|it| is_forgotten(it, key))
    }

    pub fn tombstones(&self) -> Result<Vec<String>, ArchiveError> {
        self.with(|it| texts(it, "SELECT tombstone FROM forgotten ORDER BY tombstone", []))
    }

    pub fn totals(&self) -> Result<ArchiveTotals, ArchiveError> {
        self.with(|connection| {
            let count = |table: &str| {
                value::<u32>(connection, &format!("SELECT count(*) FROM {table}"), [])
            };
            Ok(ArchiveTotals {
                turns: count("turns")? as usize,
                forgotten: count(&format!(
                    "forgotten WHERE tombstone NOT LIKE '{TITLE_PREFIX}%'"
                ))? as usize,
                bytes: self
                    .setup
                    .archive_file()
                    .metadata()
                    .map_or(0, |metadata| metadata.len()),
            })
        })
    }

    /// Compares every table with its indexes, which finds damage that a query passes over in silence.
    pub fn verify_pages(&self) -> Result<(), ArchiveError> {
        self.with_the_file(|connection| {
            match &*value::<String>(connection, "PRAGMA integrity_check(1)", [])? {
                "ok" => Ok(()),
                verdict => Err(malformed(0, &verdict.replace('\n', " "))),
            }
        })
    }

    /// Reads every page and every turn.
    pub fn verify(&self) -> Result<(), ArchiveError> {
        self.verify_pages()?;
        self.workplaces()?;
        let sql = "SELECT 1 FROM turns WHERE workplace NOT IN (SELECT id FROM workplaces)";
        self.with_the_file(|connection| {
            if connection.prepare(sql)?.exists([])? {
                return Err(malformed(0, "a turn's workplace is missing"));
            }
            Ok(())
        })?;
        let mut sequence = 0;
        while let Some(last) = self.turns_after(sequence, 1000)?.pop() {
            sequence = last.sequence;
        }
        self.ensure_sound()
    }
}

pub(super) fn create(path: &Path) -> anyhow::Result<()> {
    platform::create_private_dir(path.parent().unwrap_or(path))?;
    let scratch = tempfile::tempdir_in(path.parent().unwrap_or(path))?;
    let draft = scratch.path().join("draft");
    let connection = Connection::open(&draft)?;
    connection.execute_batch("PRAGMA synchronous = OFF")?;
    lay_out(&connection)?;
    drop(connection);
    let mut staged = StagedFile::beside(path, None)?;
    staged.file().write_all(&std::fs::read(draft)?)?;
    staged.sync(Durability::Synced)?;
    Ok(staged.create()?)
}

fn lay_out(connection: &Connection) -> rusqlite::Result<()> {
    connection.execute_batch(include_str!("schema.sql"))?;
    connection.execute("INSERT INTO state VALUES (FALSE, ?)", [MASKER_VERSION])?;
    connection.execute_batch("INSERT INTO revisions VALUES (0, random())")
}

/// The one value that a query gives.
pub(super) fn value<T: FromSql>(
    connection: &Connection,
    sql: &str,
    params: impl Params,
) -> rusqlite::Result<T> {
    let mut select = connection.prepare_cached(sql)?;
    select.query_row(params, |row| row.get(0))
}

/// The one column that a query gives.
pub(super) fn texts(
    connection: &Connection,
    sql: &str,
    params: impl Params,
) -> rusqlite::Result<Vec<String>> {
    let mut select = connection.prepare_cached(sql)?;
    select.query_map(params, |row| row.get(0))?.collect()
}

pub(super) fn current_revision(connection: &Connection) -> rusqlite::Result<Revision> {
    let sql = "SELECT sequence, token FROM revisions ORDER BY sequence DESC LIMIT 1";
    connection.prepare_cached(sql)?.query_row([], |row| {
        Ok(Revision {
            sequence: row.get(0)?,
            token: row.get(1)?,
        })
    })
}

pub(super) fn is_forgotten(connection: &Connection, key: &str) -> rusqlite::Result<bool> {
    for tombstone in tombstones_of(key) {
        if has_tombstone(connection, &tombstone)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// It asks both copies, since a changed bit in one would bring a forgotten turn back.
pub(super) fn has_tombstone(connection: &Connection, tombstone: &str) -> rusqlite::Result<bool> {
    let sql = "SELECT 1 FROM forgotten INDEXED BY sqlite_autoindex_forgotten_1 WHERE tombstone = ?1
               UNION ALL SELECT 1 FROM forgotten INDEXED BY forgotten_copy WHERE tombstone = ?1";
    connection.prepare_cached(sql)?.exists([tombstone])
}

pub(super) fn record(connection: &Connection, key: &str) -> rusqlite::Result<Option<Record>> {
    let Some(stored) = stored_turn(connection, key)? else {
        return Ok(None);
    };
    let sql = "SELECT session, path, line FROM sightings
               JOIN transcripts ON id = transcript WHERE turn = ?";
    let mut select = connection.prepare_cached(sql)?;
    let sightings = select.query_map([key], |row| {
        Ok(Sighting {
            session: row.get(0)?,
            transcript: row.get(1)?,
            line: row.get(2)?,
        })
    })?;
    Ok(Some(Record {
        sightings: sightings.collect::<Result<_, _>>()?,
        workplace: workplace(connection, stored.workplace)?,
        turn: stored.turn,
    }))
}

/// The file may have been written by a release that knew fewer secrets, and be read-only now.
fn masked(connection: &Connection, turn: Turn) -> Turn {
    if is_masked(connection).unwrap_or(false) {
        return turn;
    }
    let question = question_before(connection, &turn);
    turn.masked(&question)
}

/// Whether every turn has been through this release's masker.
pub(super) fn is_masked(connection: &Connection) -> rusqlite::Result<bool> {
    Ok(value::<u32>(connection, "SELECT masker FROM state", [])? >= MASKER_VERSION)
}

/// What the agent last said in the turn before, which may have asked for a password.
pub(super) fn question_before(connection: &Connection, turn: &Turn) -> String {
    let key = turn.previous.as_ref();
    let before = key.and_then(|key| stored_turn(connection, key).ok()?);
    before.map_or_else(String::new, |it| {
        it.turn.question_for(&PartKind::Prompt).into()
    })
}

pub(super) fn stored_turn(
    connection: &Connection,
    key: &str,
) -> rusqlite::Result<Option<StoredTurn>> {
    let sql = format!("SELECT {TURN_COLUMNS} FROM turns WHERE key = ?");
    let mut select = connection.prepare_cached(&sql)?;
    select.query_row([key], turn_in).optional()
}

pub(super) fn workplace(connection: &Connection, id: u64) -> rusqlite::Result<Workplace> {
    let mut select = connection.prepare_cached("SELECT id, json FROM workplaces WHERE id = ?")?;
    select.query_row([id.cast_signed()], workplace_in)
}

/// A changed letter in the name of a folder could make a private turn public.
fn workplace_in(row: &Row<'_>) -> rusqlite::Result<Workplace> {
    if !is_id_of_workplace(row.get(0)?, row.get_ref(1)?.as_str()?) {
        return Err(malformed(1, "a workplace's checksum is wrong"));
    }
    json_in(row, 1)
}

pub(super) fn is_id_of_workplace(id: i64, json: &str) -> bool {
    let is_hash_of = |text: &str| xxh3_64(text.as_bytes()).cast_signed() == id;
    let as_in_version_1 = |it: Workplace| {
        let root = it.root.unwrap_or_default();
        [it.repository, it.folder, it.launched_in, it.slug, root].join("\0")
    };
    is_hash_of(json) || serde_json::from_str(json).is_ok_and(|it| is_hash_of(&as_in_version_1(it)))
}

/// That of a turn as version 1 stored it covers only the parts.
pub(super) fn checksum(turn: &Turn) -> i64 {
    if turn.reader == 0 && !turn.is_rewound && turn.work.is_empty() {
        return turn.digest().cast_signed();
    }
    let names = (&turn.key, &turn.previous, &turn.agent);
    let times = [turn.time, turn.extent.until].map(Timestamp::as_millisecond);
    let reading = (turn.extent.records, turn.reader, turn.is_rewound);
    let facts = to_json(&(names, times, reading, &turn.work));
    xxh3_64_with_seed(facts.as_bytes(), turn.digest()).cast_signed()
}

pub(super) fn turn_in(row: &Row<'_>) -> rusqlite::Result<StoredTurn> {
    let turn = Turn {
        key: row.get(0)?,
        previous: row.get(1)?,
        agent: row.get(2)?,
        time: time_in(row, 3)?,
        extent: TurnExtent {
            until: time_in(row, 4)?,
            records: row.get(5)?,
        },
        parts: json_in(row, 7)?,
        reader: row.get(10)?,
        is_rewound: row.get(11)?,
        work: json_in(row, 12)?,
    };
    if checksum(&turn) != row.get::<_, i64>(6)? {
        return Err(malformed(7, "a turn's checksum is wrong"));
    }
    Ok(StoredTurn {
        turn,
        workplace: row.get::<_, i64>(8)?.cast_unsigned(),
        sequence: row.get(9)?,
    })
}

fn time_in(row: &Row<'_>, column: usize) -> rusqlite::Result<Timestamp> {
    Timestamp::from_millisecond(row.get(column)?).map_err(|_| malformed(column, "no such time"))
}

/// The parser's own message could quote a private turn.
pub(super) fn json_in<T: serde::de::DeserializeOwned>(
    row: &Row<'_>,
    column: usize,
) -> rusqlite::Result<T> {
    let json = row.get_ref(column)?.as_bytes()?;
    serde_json::from_slice(json).map_err(|_| malformed(column, "it is not the JSON that was saved"))
}

pub(super) fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("nothing here has a path, or a key that is no string")
}

fn malformed(column: usize, cause: &str) -> rusqlite::Error {
    rusqlite::Error::FromSqlConversionFailure(column, Type::Text, cause.into())
}
