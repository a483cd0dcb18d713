//! How far each transcript has been read.
//!
//! They are a cache, and are saved after the turns that they vouch for. Losing them costs a second
//! reading, which changes nothing in the archive.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use foldhash::HashMap;
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};
use serde::{Deserialize, Serialize};

use super::database::{Archive, Revision, json_in, to_json};
use crate::Workplace;
use crate::platform;
use crate::transcript::Reader;

const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS revision (only INTEGER PRIMARY KEY, json TEXT);
    CREATE TABLE IF NOT EXISTS cursors (path TEXT PRIMARY KEY, stamp INTEGER, problem TEXT, json TEXT);
    CREATE INDEX IF NOT EXISTS stamps ON cursors (path, stamp);
    CREATE TABLE IF NOT EXISTS withheld (
        workplace TEXT, path TEXT, PRIMARY KEY (workplace, path)
    ) WITHOUT ROWID";
const PATIENCE: Duration = Duration::from_secs(10);

pub struct Cursors(Connection);

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Cursor {
    /// Where the next line begins.
    pub offset: u64,
    /// A hash of the bytes at both ends of what has been read, by which a rewritten file shows.
    pub fingerprint: u64,
    /// The file's size, if it was read to its end.
    pub size: Option<u64>,
    pub has_turns: bool,
    pub reader: Reader,
}

/// A cursor that has moved.
pub(super) struct Advance {
    pub path: String,
    /// The file's stamp, if it was read to its end.
    pub stamp: Option<u64>,
    pub cursor: Cursor,
    /// Why it could not be read to its end.
    pub error: Option<String>,
    /// The excluded workplaces whose turns were passed over.
    pub withheld: Vec<Workplace>,
}

/// How much of what is on disk has been understood.
pub struct Coverage {
    pub transcripts: usize,
    /// The transcripts from which no turn could be read, or which could not be read to their end.
    pub unreadable: Vec<Unreadable>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unreadable {
    pub path: String,
    pub reason: String,
}

impl Cursors {
    /// Starts afresh if they are damaged, and in memory if the folder cannot be written.
    pub fn open(folder: &Path, archive: &Archive) -> Result<Self> {
        let path = folder.join(format!("cursors-v{}.db", Reader::VERSION));
        let on_disk = || {
            platform::create_private_dir_and_parent(folder)?;
            // SQLite would make it readable by others. Closing a second handle drops its locks.
            if !path.exists() {
                platform::private_file().open(&path)?;
            }
            Self::of(Connection::open(&path)?, archive)
        };
        on_disk()
            .or_else(|error| {
                log::debug!("dropping the cursors: {error}");
                std::fs::remove_file(&path)?;
                on_disk()
            })
            .or_else(|_| Self::of(Connection::open_in_memory()?, archive))
    }

    /// Fails if they vouch for turns that the archive may no longer have.
    fn of(connection: Connection, archive: &Archive) -> Result<Self> {
        connection.busy_timeout(PATIENCE)?;
        connection.execute_batch("PRAGMA synchronous = OFF; PRAGMA secure_delete = ON")?;
        connection.execute_batch(SCHEMA)?;
        let revision = connection.query_row("SELECT json FROM revision", [], |row| json_in(row, 0));
        if let Some(revision) = revision.optional()? {
            anyhow::ensure!(
                archive.descends_from(revision)?,
                "they are of another archive"
            );
        }
        Ok(Self(connection))
    }

    /// By path. One that was not read to its end has none.
    pub(super) fn stamps(&self) -> Result<HashMap<String, Option<u64>>> {
        let sql = "SELECT path, stamp FROM cursors INDEXED BY stamps";
        let mut select = self.0.prepare(sql)?;
        let stamps = select.query_map([], |row| {
            Ok((
                row.get(0)?,
                row.get::<_, Option<i64>>(1)?.map(i64::cast_unsigned),
            ))
        })?;
        Ok(stamps.collect::<Result<_, _>>()?)
    }

    pub(super) fn get(&self, path: &str) -> Option<Cursor> {
        let select = self
            .0
            .prepare_cached("SELECT json FROM cursors WHERE path = ?");
        select.ok()?.query_row([path], |row| json_in(row, 0)).ok()
    }

    pub fn withheld(&self) -> Result<Vec<Workplace>> {
        let mut select = self.0.prepare("SELECT DISTINCT workplace FROM withheld")?;
        let workplaces = select.query_map([], |row| json_in(row, 0))?;
        Ok(workplaces.collect::<Result<_, _>>()?)
    }

    /// Has the transcripts of a workplace that is no longer excluded read again.
    pub(super) fn release(&mut self, workplace: &Workplace) -> Result<()> {
        let sql = "SELECT path FROM withheld WHERE workplace = ?";
        let paths: Vec<String> = (self.0.prepare(sql)?)
            .query_map([to_json(workplace)], |row| row.get(0))?
            .collect::<Result<_, _>>()?;
        self.remove(&paths)
    }

    pub(super) fn remove(&mut self, paths: &[String]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let change = self
            .0
            .transaction_with_behavior(TransactionBehavior::Immediate)?;
        for path in paths {
            change.execute("DELETE FROM cursors WHERE path = ?", [path])?;
            change.execute("DELETE FROM withheld WHERE path = ?", [path])?;
        }
        Ok(change.commit()?)
    }

    /// `revision` holds every turn that the cursors have passed.
    pub(super) fn save(&mut self, advances: &[Advance], revision: Revision) -> Result<()> {
        let change = self
            .0
            .transaction_with_behavior(TransactionBehavior::Immediate)?;
        change.execute("REPLACE INTO revision VALUES (0, ?)", [to_json(&revision)])?;
        for advance in advances {
            let Advance { path, cursor, .. } = advance;
            let is_mute = !cursor.has_turns && !cursor.reader.is_of_a_program();
            let problem = (advance.error.as_deref()).or(is_mute.then_some("it holds no turn"));
            let stamp = advance.stamp.map(u64::cast_signed);
            let mut replace = change.prepare_cached("REPLACE INTO cursors VALUES (?, ?, ?, ?)")?;
            replace.execute(params![path, stamp, problem, to_json(cursor)])?;
            for workplace in &advance.withheld {
                let sql = "REPLACE INTO withheld VALUES (?, ?)";
                change.execute(sql, (to_json(workplace), path))?;
            }
        }
        Ok(change.commit()?)
    }

    pub fn coverage(&self) -> Result<Coverage> {
        let count = "SELECT count(*) FROM cursors";
        let transcripts: u32 = self.0.query_row(count, [], |row| row.get(0))?;
        let sql = "SELECT path, problem FROM cursors WHERE problem IS NOT NULL
                   AND path NOT IN (SELECT path FROM withheld) ORDER BY path";
        let mut select = self.0.prepare(sql)?;
        let unreadable = select.query_map([], |row| {
            Ok(Unreadable {
                path: row.get(0)?,
                reason: row.get(1)?,
            })
        })?;
        Ok(Coverage {
            transcripts: transcripts as usize,
            unreadable: unreadable.collect::<Result<_, _>>()?,
        })
    }
}
