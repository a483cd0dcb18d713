//! Opens an archive of any released version, and brings it up to date. No turn is lost.
//!
//! Version 1 knew nothing of accounts, took Codex's ids to be unique, and kept the sessions in which a
//! tool repeats other sessions.

use std::collections::BTreeSet;
use std::path::Path;

use foldhash::HashMap;
use rusqlite::Connection;

use super::database::{Archive, VERSION, create, record, texts, value};
use super::error::ArchiveError;
use super::record::Record;
use super::session_facts::add_missing_sessions;
use super::writing::{FIRST_SESSION, add_workplace, invalidate_caches, remove_unused_rows};
use crate::Setup;
use crate::agents::{Agent, Codex, is_observers_folder, repeats_a_session, scoped_key};

const OLD_TABLES: [&str; 7] = [
    "state",
    "revisions",
    "forgotten",
    "workplaces",
    "turns",
    "transcripts",
    "sightings",
];

impl Archive {
    /// `None` if there is no archive. An outdated one is migrated in one transaction, or else, as on
    /// a full disk, in a copy that is only read.
    pub fn open(setup: &Setup) -> Result<Option<Self>, ArchiveError> {
        let Some(archive) = Self::connect(setup)? else {
            return Ok(None);
        };
        if archive.read_header()? < VERSION {
            match archive.write(|connection| migrate(connection, setup)) {
                // This only gives back the room that the old tables took, so it may fail.
                Ok(()) => drop(archive.with_the_file(|it| it.execute_batch("VACUUM"))),
                Err(cause) => archive.turn_to_salvage(&mut archive.connection(), &cause)?,
            }
        }
        Ok(Some(archive))
    }

    /// A new archive does not capture. It appears whole or not at all, so an empty file is damage.
    pub fn open_or_create(setup: &Setup) -> Result<Self, ArchiveError> {
        if let Some(archive) = Self::open(setup)? {
            return Ok(archive);
        }
        let path = &setup.archive_file();
        let created = create(path);
        // Another process may have made it first.
        Self::open(setup)?.ok_or_else(|| match created {
            Ok(()) => ArchiveError::unavailable(path, "it vanished"),
            Err(error) => ArchiveError::unavailable(path, format!("{error:#}")),
        })
    }
}

fn migrate(connection: &Connection, setup: &Setup) -> rusqlite::Result<()> {
    // Another process may have done it while this one waited.
    if connection.pragma_query_value(None, "user_version", |row| row.get::<_, i64>(0))? != 1 {
        return Ok(());
    }
    let is_capturing: bool = value(connection, "SELECT is_capturing FROM state", [])?;
    // The tables are made anew, since their order in the file decides what a cut end costs.
    connection.execute_batch("DROP INDEX turns_by_previous; DROP INDEX sightings_by_transcript")?;
    for table in OLD_TABLES {
        connection.execute_batch(&format!("ALTER TABLE {table} RENAME TO old_{table}"))?;
    }
    connection.execute_batch(include_str!("schema.sql"))?;
    for table in OLD_TABLES {
        let columns = match table {
            "state" => "needs_scrubbing, 0",
            "turns" => "*, 0, FALSE, '{}', NULL, NULL",
            _ => "*",
        };
        connection.execute_batch(&format!(
            "INSERT INTO {table} SELECT {columns} FROM old_{table}; DROP TABLE old_{table}"
        ))?;
    }
    upgrade_rows(connection, setup, is_capturing)
}

/// For the rows of version 1, once they are in the tables of this one.
pub(super) fn upgrade_rows(
    connection: &Connection,
    setup: &Setup,
    is_capturing: bool,
) -> rusqlite::Result<()> {
    let (known, mut consenting) = (HashMap::default(), BTreeSet::new());
    let mut accounts = AccountFinder { setup, known };
    for key in texts(connection, "SELECT key FROM turns", [])? {
        let mut record = match record(connection, &key) {
            Ok(Some(record)) => record,
            // A turn that cannot be read stays as it is, and is reported by whatever reads it.
            Ok(None) | Err(rusqlite::Error::FromSqlConversionFailure(..)) => continue,
            Err(error) => return Err(error),
        };
        accounts.assign(&mut record);
        // A root that the config lists was archived by the consent of the account that listed it.
        if record.workplace.root.is_none() {
            consenting.extend(record.workplace.accounts.iter().flatten().cloned());
        }
        upgrade(&mut record);
        let workplace = add_workplace(connection, &record.workplace)?.cast_signed();
        let sql = format!(
            "UPDATE turns SET key = ?1, previous = ?3, workplace = ?4, first_session = {FIRST_SESSION},
             workplace_json = (SELECT json FROM workplaces WHERE id = ?4) WHERE key = ?2"
        );
        let Record { turn, .. } = &record;
        (connection.prepare_cached(&sql)?).execute((&turn.key, &key, &turn.previous, workplace))?;
        if turn.key != key {
            let sql = "UPDATE sightings SET turn = ? WHERE turn = ?";
            connection.execute(sql, (&turn.key, &key))?;
        }
    }
    if consenting.is_empty() && is_capturing {
        consenting.insert(setup.account());
    }
    for account in consenting {
        connection.execute(
            "INSERT OR IGNORE INTO consent VALUES (?, ?)",
            (account, is_capturing),
        )?;
    }
    connection
        .execute_batch("INSERT INTO untold SELECT account FROM consent WHERE is_capturing")?;
    remove_unused_rows(connection)?;
    add_missing_sessions(connection)?;
    invalidate_caches(connection)
}

/// Gives a turn of version 1 the key that it would get now, or withholds it if its text may be from
/// another conversation than its project.
pub(super) fn upgrade(record: &mut Record) {
    let Record {
        turn,
        workplace,
        sightings,
    } = record;
    // Codex may move and compress a rollout, and keeps its name.
    let name = |path: &str| {
        let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
        name.trim_end_matches(".zst").to_owned()
    };
    let sessions = sightings
        .iter()
        .map(|it| (&it.session, name(&it.transcript)));
    let sessions = BTreeSet::from_iter(sessions);
    let mut is_mixed = repeats_a_session(turn.prompt()) || is_observers_folder(&workplace.folder);
    if turn.agent == Codex.name()
        && let Some((session, _)) = sessions.first()
    {
        let scoped = |id: &String| scoped_key(id, session, &workplace.launched_in);
        if sessions.len() > 1 && scoped(&turn.key) != turn.key {
            is_mixed = true;
            turn.previous = None;
        } else {
            turn.key = scoped(&turn.key);
            turn.previous = turn.previous.as_ref().map(scoped);
        }
    }
    if is_mixed {
        *workplace = workplace.mixed();
    }
}

/// Tells from a turn's transcripts which accounts of this machine it is of.
struct AccountFinder<'a> {
    setup: &'a Setup,
    /// By the path of `projects/`. One that is not on this machine has none.
    known: HashMap<Box<Path>, Option<String>>,
}

impl AccountFinder<'_> {
    /// Codex's turns, and those that were imported, stay everyone's.
    fn assign(&mut self, record: &mut Record) {
        let mut transcripts = record.sightings.iter().map(|it| Path::new(&it.transcript));
        if record.turn.agent == Codex.name() {
            let is_here = transcripts.any(|it| it.starts_with(self.setup.home_of(&Codex)));
            record.workplace.is_imported = !is_here;
            return;
        }
        let projects = transcripts.filter_map(|transcript| transcript.parent()?.parent());
        let accounts = BTreeSet::from_iter(projects.filter_map(|it| self.account_of(it)));
        record.workplace.is_imported = accounts.is_empty();
        record.workplace.accounts = Some(accounts).filter(|it| !it.is_empty());
    }

    fn account_of(&mut self, projects: &Path) -> Option<String> {
        let find = || {
            let is_here = projects.is_absolute() && projects.parent()?.is_dir();
            is_here.then(|| self.setup.account_of(projects))
        };
        self.known
            .entry(projects.into())
            .or_insert_with(find)
            .clone()
    }
}
