//! What this machine knows the server to hold, so that a sync sends only what has changed.
//!
//! A row is saved as [`UNCONFIRMED`] before its entry is sent. So what may have reached the server is
//! never overlooked when it must be taken back. A lost ledger costs one sync of everything.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use rusqlite::{Connection, ErrorCode, OptionalExtension};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::entry::{SyncedMark, SyncedProject};
use super::settings::remote_folder;
use crate::agents::Session;
use crate::archive::Revision;
use crate::{Setup, platform};

/// The digest of what the server may or may not hold.
pub const UNCONFIRMED: u64 = 0;
/// That of an entry which has only one form.
pub const CONFIRMED: u64 = 1;

const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS known (
        kind INTEGER, name TEXT, digest INTEGER NOT NULL, detail TEXT, PRIMARY KEY (kind, name)
    ) STRICT, WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS progress (id INTEGER PRIMARY KEY, json TEXT NOT NULL) STRICT;
    BEGIN";

/// What a row tells of. The numbers are stored.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A turn that was sent, by its key.
    Turn = 0,
    /// A session's title, by the session's id.
    Session = 1,
    /// A note of this machine, by its entry's id. The detail is that entry, without the text.
    Note = 2,
    /// Any machine's mark that stands, by its entry's id. The detail is the mark.
    Mark = 3,
    Tombstone = 4,
    /// A turn or a remembered note that came from the server, by its key or its entry's id.
    Arrived = 5,
    /// A remembered note that was forgotten here, by its entry's id.
    Erased = 6,
    /// The workplace of turns that arrived, by its id. The detail is the projects that they named.
    Workplace = 7,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    pub cursor: Option<String>,
    /// Whether the log has been read to its end, with this machine's own entries.
    pub has_read_all: bool,
    /// Each mark that was lifted, once for each time.
    pub lifts: Vec<SyncedMark>,
    /// The sessions that arrived before any of their turns.
    pub early_sessions: Vec<Session>,
    /// Whether tombstones have arrived whose turns may still be in the archive.
    pub must_erase: bool,
    /// The archive as it was when all of its turns had last been looked at.
    pub offered: Option<Revision>,
    /// By workplace, a hash of what that look rested on.
    pub clearances: BTreeMap<u64, u64>,
}

/// Nothing is saved until it is committed.
pub struct Ledger {
    connection: Connection,
    pub progress: Progress,
}

impl Progress {
    /// It grows whenever a mark on one of them is lifted, so that their text is sent again.
    pub fn generation(&self, projects: &[SyncedProject]) -> usize {
        let is_about_one = |mark: &&SyncedMark| projects.iter().any(|it| mark.is_about(it));
        self.lifts.iter().filter(is_about_one).count()
    }
}

impl Ledger {
    fn path(setup: &Setup) -> PathBuf {
        remote_folder(setup).join("ledger-1.db")
    }

    /// The caller holds [`Remote::lock`](super::Remote::lock).
    pub fn open(setup: &Setup) -> Result<Self> {
        let path = Self::path(setup);
        let open = || {
            platform::create_private_dir(&remote_folder(setup))?;
            Self::of(Connection::open(&path)?)
        };
        let opened = open().or_else(|error| match Self::discard_if_damaged(setup, &error) {
            true => open(),
            false => Err(error),
        });
        opened.with_context(|| format!("cannot use {}", path.display()))
    }

    /// That of a server which holds nothing.
    pub fn empty() -> Result<Self> {
        Self::of(Connection::open_in_memory()?)
    }

    fn of(connection: Connection) -> Result<Self> {
        connection.execute_batch("PRAGMA secure_delete = ON")?;
        connection.execute_batch(SCHEMA)?;
        let json = connection.query_row("SELECT json FROM progress", [], |row| row.get(0));
        let json: String = json.optional()?.unwrap_or_else(|| "{}".into());
        Ok(Self {
            progress: serde_json::from_str(&json)?,
            connection,
        })
    }

    /// Call it once the ledger is dropped. Returns whether `error` came from damage to it.
    pub fn discard_if_damaged(setup: &Setup, error: &anyhow::Error) -> bool {
        let code = (error.downcast_ref()).and_then(rusqlite::Error::sqlite_error_code);
        let is_damage = error.is::<serde_json::Error>()
            || matches!(
                code,
                Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)
            );
        is_damage && std::fs::remove_file(Self::path(setup)).is_ok()
    }

    pub fn digest(&self, kind: Kind, name: &str) -> Result<Option<u64>> {
        let sql = "SELECT digest FROM known WHERE kind = ? AND name = ?";
        let mut select = self.connection.prepare_cached(sql)?;
        let digest = select.query_row((kind as u8, name), |row| row.get(0));
        Ok(digest.optional()?.map(i64::cast_unsigned))
    }

    /// By name, the digest and the detail of each.
    pub fn all<T: DeserializeOwned>(&self, kind: Kind) -> Result<BTreeMap<String, (u64, T)>> {
        let sql = "SELECT name, digest, coalesce(detail, 'null') FROM known WHERE kind = ?";
        let mut select = self.connection.prepare_cached(sql)?;
        let rows = select.query_and_then([kind as u8], |row| {
            let (name, digest, detail): (String, i64, String) = row.try_into()?;
            let detail = serde_json::from_str(&detail)?;
            Ok((name, (digest.cast_unsigned(), detail)))
        });
        rows?.collect()
    }

    /// It keeps its detail, which is JSON, unless it is given one.
    pub fn set(&self, kind: Kind, name: &str, digest: u64, detail: Option<&str>) -> Result<()> {
        let sql = "INSERT INTO known VALUES (?1, ?2, ?3, ?4)
                   ON CONFLICT DO UPDATE SET digest = ?3, detail = coalesce(?4, detail)";
        let mut upsert = self.connection.prepare_cached(sql)?;
        upsert.execute((kind as u8, name, digest.cast_signed(), detail))?;
        Ok(())
    }

    pub fn remove(&self, kind: Kind, name: &str) -> Result<()> {
        let sql = "DELETE FROM known WHERE kind = ? AND name = ?";
        (self.connection.prepare_cached(sql)?).execute((kind as u8, name))?;
        Ok(())
    }

    /// For when either side has lost some of what it held. All is read, and sent, again.
    pub fn start_over(&mut self, cursor: Option<String>) -> Result<()> {
        (self.connection).execute("UPDATE known SET digest = ?", [UNCONFIRMED.cast_signed()])?;
        let progress = &mut self.progress;
        (progress.cursor, progress.has_read_all, progress.offered) = (cursor, false, None);
        self.commit()
    }

    pub fn commit(&self) -> Result<()> {
        let json = serde_json::to_string(&self.progress)?;
        (self.connection).execute("REPLACE INTO progress VALUES (0, ?)", [json])?;
        Ok(self.connection.execute_batch("COMMIT; BEGIN")?)
    }
}
