//! Opens the archive and reads it.
//!
//! It uses SQLite's rollback journal, so it is one file at rest and can be read on a full disk. A
//! reader holds up a writer there, so no statement here reads much.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use rusqlite::types::{FromSql, Type};
use rusqlite::{Connection, OpenFlags, OptionalExtension, Params, Row};
use serde::{Deserialize, Serialize};

use super::error::ArchiveError;
use super::record::{Record, Sighting, tombstones_of};
use crate::agents::{PartKind, Turn, TurnExtent};
use crate::platform::{self, Durability, StagedFile};
use crate::{Setup, Workplace};
use whydex_text::MASKER_VERSION;

const APPLICATION_ID: i64 = 0x7768_7978;
const VERSION: i64 = 2;
/// Erasing rewrites the whole file, and others wait for that.
const PATIENCE: Duration = Duration::from_secs(30);
pub(super) const TURN_COLUMNS: &str = "key, previous, agent, time, until, records, digest, parts, workplace, sequence, reader, is_rewound, work";

pub struct Archive {
    path: PathBuf,
    /// Who has opened it.
    pub(super) account: String,
    pub(super) is_outdated: bool,
    connection: Mutex<Connection>,
    damage: OnceLock<String>,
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
    /// Opens it in the version that it has. Only an export can use one that is outdated.
    pub fn open_as_it_is(setup: &Setup) -> Result<Option<Self>, ArchiveError> {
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
        let mut archive = Self {
            account: setup.account(),
            is_outdated: false,
            connection: Mutex::new(connection.map_err(|it| ArchiveError::of_sqlite(path, &it))?),
            path: path.to_owned(),
            damage: OnceLock::new(),
        };
        let header = archive.with(|connection| {
            connection.busy_timeout(PATIENCE)?;
            connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON")?;
            // On macOS a plain sync leaves the bytes in the drive's cache.
            connection.execute_batch("PRAGMA fullfsync = ON")?;
            let number = |name| connection.pragma_query_value(None, name, |row| row.get(0));
            Ok((number("application_id")?, number("user_version")?))
        })?;
        match header {
            (APPLICATION_ID, version @ 1..=VERSION) => {
                archive.is_outdated = version < VERSION;
                Ok(Some(archive))
            }
            (APPLICATION_ID, version) if version > VERSION => {
                Err(ArchiveError::Newer(archive.path))
            }
            _ => Err(ArchiveError::damaged(path, "it is empty, or is no archive")),
        }
    }

    pub(super) fn with<T>(
        &self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T, ArchiveError> {
        let mut connection = self
            .connection
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let outcome = work(&mut connection).map_err(|it| ArchiveError::of_sqlite(&self.path, &it));
        if let Err(damage @ ArchiveError::Damaged { .. }) = &outcome {
            self.damage.get_or_init(|| damage.to_string());
        }
        outcome
    }

    /// The first damage that was met, which a search passes over and must still report.
    pub fn damage(&self) -> Option<&String> {
        self.damage.get()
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
            let mut select = connection.prepare_cached("SELECT json FROM workplaces")?;
            select.query_map([], |row| json_in(row, 0))?.collect()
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
            select.query_map((sequence, limit), turn_in)?.collect()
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

    /// In order. It reads only an index, which may be whole where the turns are not.
    pub(super) fn keys(&self) -> Result<Vec<String>, ArchiveError> {
        self.with(|it| texts(it, "SELECT key FROM turns ORDER BY key", []))
    }

    /// Those that [`scoped_key`](crate::agents::scoped_key) has made.
    pub fn scoped_keys(&self) -> Result<Vec<String>, ArchiveError> {
        self.with(|it| texts(it, "SELECT key FROM turns WHERE key LIKE '%@%'", []))
    }

    pub(super) fn tombstones(&self) -> Result<Vec<String>, ArchiveError> {
        self.with(|it| texts(it, "SELECT tombstone FROM forgotten ORDER BY tombstone", []))
    }

    pub fn totals(&self) -> Result<ArchiveTotals, ArchiveError> {
        self.with(|connection| {
            let count =
                |table| value::<u32>(connection, &format!("SELECT count(*) FROM {table}"), []);
            Ok(ArchiveTotals {
                turns: count("turns")? as usize,
                forgotten: count("forgotten")? as usize,
                bytes: self.path.metadata().map_or(0, |metadata| metadata.len()),
            })
        })
    }

    /// Reads every page and every turn.
    pub fn verify(&self) -> Result<(), ArchiveError> {
        let verdict: String = self.with(|it| value(it, "PRAGMA quick_check(1)", []))?;
        if verdict != "ok" {
            let cause = verdict.replace('\n', " ");
            return Err(ArchiveError::damaged(&self.path, cause));
        }
        let mut sequence = 0;
        while let Some(last) = self.turns_after(sequence, 1000)?.pop() {
            sequence = last.sequence;
        }
        Ok(())
    }
}

pub(super) fn create(path: &Path) -> anyhow::Result<()> {
    platform::create_private_dir(path.parent().unwrap_or(path))?;
    let scratch = tempfile::tempdir_in(path.parent().unwrap_or(path))?;
    let draft = scratch.path().join("draft");
    let connection = Connection::open(&draft)?;
    connection.execute_batch("PRAGMA synchronous = OFF")?;
    connection.execute_batch(include_str!("schema.sql"))?;
    connection.execute("INSERT INTO state VALUES (FALSE, ?)", [MASKER_VERSION])?;
    connection.execute("INSERT INTO revisions VALUES (0, random())", [])?;
    drop(connection);
    let mut staged = StagedFile::beside(path, None)?;
    staged.file().write_all(&std::fs::read(draft)?)?;
    staged.sync(Durability::Synced)?;
    Ok(staged.create()?)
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
    let mut select = connection.prepare_cached("SELECT 1 FROM forgotten WHERE tombstone = ?")?;
    for tombstone in tombstones_of(key) {
        if select.exists([tombstone])? {
            return Ok(true);
        }
    }
    Ok(false)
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
    let question = question_before(connection, &turn);
    turn.masked(&question)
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
    let mut select = connection.prepare_cached("SELECT json FROM workplaces WHERE id = ?")?;
    select.query_row([id.cast_signed()], |row| json_in(row, 0))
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
    if turn.digest().cast_signed() != row.get::<_, i64>(6)? {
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
