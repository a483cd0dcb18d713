//! How far each transcript has been read.
//!
//! They are a cache, and are saved after the turns that they vouch for. Losing them costs a second
//! reading, which changes nothing in the archive.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use foldhash::HashMap;
use rusqlite::types::Null;
use rusqlite::{Connection, OptionalExtension, TransactionBehavior};
use serde::{Deserialize, Serialize};

use super::database::{Archive, Revision, json_in, texts, to_json, value};
use crate::Workplace;
use crate::agents::{Agent, READER_VERSION, TranscriptFile, TranscriptFolder, agent_named};
use crate::platform;
use whydex_text::sha256;

const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS revision (only INTEGER PRIMARY KEY, json TEXT);
    CREATE TABLE IF NOT EXISTS cursors (path TEXT PRIMARY KEY, stamp INTEGER, problem TEXT, cursor TEXT);
    CREATE INDEX IF NOT EXISTS stamps ON cursors (path, stamp);
    CREATE TABLE IF NOT EXISTS drift (
        path TEXT PRIMARY KEY, agent TEXT, version TEXT, unreadable INTEGER
    ) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS withheld (
        workplace TEXT, path TEXT, PRIMARY KEY (workplace, path)
    ) WITHOUT ROWID";
const PATIENCE: Duration = Duration::from_secs(10);
const MAX_VERSION_CHARS: usize = 40;

pub struct Cursors(Connection);

pub(super) struct CursorUpdate<'a> {
    pub path: &'a str,
    /// The file's stamp, if it was read to its end.
    pub stamp: Option<u64>,
    pub cursor: Option<String>,
    pub problem: Option<String>,
    pub drift: Option<Drift>,
    /// The excluded workplaces whose turns were passed over.
    pub withheld: BTreeSet<Workplace>,
    /// Whether it gave turns, and all of them are forgotten.
    pub is_forgotten: bool,
}

/// How much of what is on disk has been understood.
pub struct TranscriptCoverage {
    pub transcripts: usize,
    /// The transcripts from which no turn could be read, or which could not be read to their end.
    pub unreadable: Vec<Unreadable>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unreadable {
    pub path: String,
    pub reason: String,
}

/// An agent has written transcripts in a format that is not wholly understood.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Drift {
    pub agent: String,
    /// That of one of those. It is empty if the transcripts do not say.
    pub version: String,
    /// Whether the cause is rather a database that cannot be read at all.
    pub unreadable: bool,
}

impl Drift {
    pub(super) fn of(agent: &dyn Agent, version: &str) -> Self {
        let is_plain = |c: &char| c.is_ascii_alphanumeric() || ".+-".contains(*c);
        Self {
            agent: agent.name().into(),
            version: version
                .chars()
                .take_while(is_plain)
                .take(MAX_VERSION_CHARS)
                .collect(),
            unreadable: false,
        }
    }

    pub(super) fn of_unreadable(agent: &dyn Agent) -> Self {
        Self {
            unreadable: true,
            ..Self::of(agent, "")
        }
    }
}

impl fmt::Display for Drift {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let title = agent_named(&self.agent).map_or(&*self.agent, |it| it.title());
        if self.unreadable {
            return write!(
                out,
                "{title} has a database that cannot be read, so some of its turns are missing"
            );
        }
        let version = if self.version.is_empty() {
            "(version unknown)"
        } else {
            &self.version
        };
        write!(
            out,
            "{title} {version} writes a format that whydex does not fully know, so some of its turns are missing"
        )
    }
}

impl Cursors {
    /// Starts afresh if they are damaged, and in memory if the folder cannot be written.
    pub fn open(folder: &Path, archive: &Archive) -> Result<Self> {
        let path = folder.join(format!("cursors-v{READER_VERSION}.db"));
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
    fn of(mut connection: Connection, archive: &Archive) -> Result<Self> {
        connection.busy_timeout(PATIENCE)?;
        connection.set_transaction_behavior(TransactionBehavior::Immediate);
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

    /// The files that must be read, each with its cursor. It drops the cursors of files that are gone.
    pub(super) fn changed_among<'f>(
        &mut self,
        files: &'f [TranscriptFile],
        listed: Option<&[TranscriptFolder]>,
    ) -> Result<Vec<(&'f TranscriptFile, Option<String>)>> {
        let paths = |folders: &[TranscriptFolder]| {
            Vec::from_iter(folders.iter().map(|it| it.path.display().to_string()))
        };
        let sql = "SELECT path, stamp FROM cursors INDEXED BY stamps WHERE path >= ?1 AND path < ?1 || char(1114111)";
        let mut stamps = HashMap::<String, Option<i64>>::default();
        for start in listed.map_or(vec![String::new()], paths) {
            for row in self
                .0
                .prepare_cached(sql)?
                .query_map([start], |row| row.try_into())?
            {
                stamps.extend([row?]);
            }
        }
        let mut changed = Vec::new();
        for file in files {
            let mut stamp_at = |path: &str| {
                let sql = "SELECT stamp FROM cursors WHERE path = ?";
                stamps
                    .remove(path)
                    .or_else(|| value(&self.0, sql, [path]).ok())
            };
            let stamp = stamp_at(&file.path).or_else(|| stamp_at(&sha256(&file.path)));
            if stamp != Some(Some(file.stamp.cast_signed())) {
                let sql = "SELECT cursor FROM cursors WHERE path = ?";
                changed.push((file, value(&self.0, sql, [&file.path]).ok()));
            }
        }
        let gone = stamps.into_keys().filter(|path| !Path::new(path).exists());
        self.remove(&Vec::from_iter(gone))?;
        Ok(changed)
    }

    pub fn withheld(&self) -> Result<Vec<Workplace>> {
        let mut select = self.0.prepare("SELECT DISTINCT workplace FROM withheld")?;
        let workplaces = select.query_map([], |row| json_in(row, 0))?;
        Ok(workplaces.collect::<Result<_, _>>()?)
    }

    /// Has the transcripts of a workplace that is no longer excluded read again.
    pub(super) fn release(&mut self, workplace: &Workplace) -> Result<()> {
        let sql = "SELECT path FROM withheld WHERE workplace = ?";
        self.remove(&texts(&self.0, sql, [to_json(workplace)])?)
    }

    fn remove(&mut self, paths: &[String]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let change = self.0.transaction()?;
        for path in paths {
            change.execute("DELETE FROM cursors WHERE path = ?", [path])?;
            change.execute("DELETE FROM drift WHERE path = ?", [path])?;
            change.execute("DELETE FROM withheld WHERE path = ?", [path])?;
        }
        Ok(change.commit()?)
    }

    /// `revision` holds every turn that the cursors have passed.
    pub(super) fn save(&mut self, updates: &[CursorUpdate<'_>], revision: Revision) -> Result<()> {
        let change = self.0.transaction()?;
        change.execute("REPLACE INTO revision VALUES (0, ?)", [to_json(&revision)])?;
        for update in updates {
            let (path, stamp) = (update.path, update.stamp.map(u64::cast_signed));
            let mut replace = change.prepare_cached("REPLACE INTO cursors VALUES (?, ?, ?, ?)")?;
            // A path and a cursor name the session and its folder, so they go with its last turn.
            let sql = "SELECT 1 FROM cursors WHERE path = ?";
            if update.is_forgotten && !change.prepare_cached(sql)?.exists([path])? {
                replace.execute((sha256(path), stamp, Null, Null))?;
                continue;
            }
            replace.execute((path, stamp, &update.problem, &update.cursor))?;
            match &update.drift {
                Some(it) => change.execute(
                    "REPLACE INTO drift VALUES (?, ?, ?, ?)",
                    (path, &it.agent, &it.version, it.unreadable),
                )?,
                None => change
                    .prepare_cached("DELETE FROM drift WHERE path = ?")?
                    .execute([path])?,
            };
            for workplace in &update.withheld {
                let sql = "REPLACE INTO withheld VALUES (?, ?)";
                change.execute(sql, (to_json(workplace), path))?;
            }
        }
        Ok(change.commit()?)
    }

    /// One for each agent, however many transcripts have drifted.
    pub fn drifts(&self) -> Result<Vec<Drift>> {
        let mut select = (self.0)
            .prepare("SELECT agent, max(version), min(unreadable) FROM drift GROUP BY agent")?;
        let drifts = select.query_map([], |row| {
            Ok(Drift {
                agent: row.get(0)?,
                version: row.get(1)?,
                unreadable: row.get(2)?,
            })
        })?;
        Ok(drifts.collect::<Result<_, _>>()?)
    }

    pub fn coverage(&self) -> Result<TranscriptCoverage> {
        let transcripts: u32 = value(&self.0, "SELECT count(*) FROM cursors", [])?;
        let sql = "SELECT path, problem FROM cursors WHERE problem IS NOT NULL
                   AND path NOT IN (SELECT path FROM withheld) ORDER BY path";
        let mut select = self.0.prepare(sql)?;
        let unreadable = select.query_map([], |row| {
            Ok(Unreadable {
                path: row.get(0)?,
                reason: row.get(1)?,
            })
        })?;
        Ok(TranscriptCoverage {
            transcripts: transcripts as usize,
            unreadable: unreadable.collect::<Result<_, _>>()?,
        })
    }
}
