//! Reads the archive by session.

use jiff::Timestamp;
use rusqlite::{OptionalExtension, Row};

use super::database::{Archive, json_in, texts};
use super::error::ArchiveError;
use crate::agents::{Session, Work};

/// A turn without what was said in it, which is far quicker to read.
pub struct TurnOutline {
    pub key: String,
    pub previous: Option<String>,
    pub agent: String,
    /// The id of its workplace.
    pub workplace: u64,
    pub time: Timestamp,
    pub until: Timestamp,
    pub is_rewound: bool,
    pub work: Work,
}

const OUTLINE_COLUMNS: &str = "key, previous, agent, workplace, time, until, is_rewound, work";

fn outline_in(row: &Row<'_>) -> rusqlite::Result<TurnOutline> {
    let time = |at: usize| Ok(Timestamp::from_millisecond(row.get(at)?).unwrap_or_default());
    let [time, until]: [rusqlite::Result<Timestamp>; 2] = [4, 5].map(time);
    Ok(TurnOutline {
        key: row.get(0)?,
        previous: row.get(1)?,
        agent: row.get(2)?,
        workplace: row.get::<_, i64>(3)?.cast_unsigned(),
        time: time?,
        until: until?,
        is_rewound: row.get(6)?,
        work: json_in(row, 7)?,
    })
}

impl Archive {
    /// The keys of a session's turns after a line and before a time, but for those that a fork or its
    /// parent has too.
    pub(super) fn turns_only_of(
        &self,
        session: &str,
        after: u32,
        before: Timestamp,
    ) -> Result<Vec<String>, ArchiveError> {
        let sql =
            "SELECT key FROM transcripts JOIN sightings ON transcript = id JOIN turns ON key = turn
                   WHERE session = ? AND line > ? AND time < ?
                   AND (SELECT count(*) FROM sightings AS any_one WHERE any_one.turn = key) = 1";
        let before = before.as_millisecond();
        self.with(|connection| texts(connection, sql, (session, after, before)))
    }

    pub fn session(&self, id: &str) -> Result<Option<Session>, ArchiveError> {
        let sql = "SELECT title, branch, parent FROM sessions WHERE id = ?";
        let session = |row: &Row<'_>| {
            Ok(Session {
                id: id.to_owned(),
                title: row.get(0)?,
                branch: row.get(1)?,
                parent: row.get(2)?,
            })
        };
        self.with(|it| it.prepare_cached(sql)?.query_row([id], session).optional())
    }

    pub fn session_ids(&self) -> Result<Vec<String>, ArchiveError> {
        self.with(|it| texts(it, "SELECT DISTINCT session FROM transcripts", []))
    }

    /// The ids and titles of the sessions whose title `is_wanted`.
    pub fn titled_sessions(
        &self,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<(String, String)>, ArchiveError> {
        let sql = "SELECT id, title FROM sessions WHERE title IS NOT NULL";
        self.with(|connection| {
            let mut select = connection.prepare_cached(sql)?;
            let (mut rows, mut found) = (select.query([])?, Vec::new());
            while let Some(row) = rows.next()? {
                if row.get_ref(1)?.as_str().is_ok_and(&is_wanted) {
                    found.push((row.get(0)?, row.get(1)?));
                }
            }
            Ok(found)
        })
    }

    /// The session that made the turn, and the forks that repeat it.
    pub fn sessions_holding(&self, key: &str) -> Result<Vec<String>, ArchiveError> {
        let sql = "SELECT DISTINCT session FROM sightings JOIN transcripts ON id = transcript
                   WHERE turn = ? ORDER BY session";
        self.with(|it| texts(it, sql, [key]))
    }

    /// The turns of a session that no other transcript repeats.
    pub fn keys_only_in(&self, session: &str) -> Result<Vec<String>, ArchiveError> {
        let sql = "SELECT turn FROM sightings AS own JOIN transcripts ON id = transcript
                   WHERE session = ? AND (SELECT count(*) FROM sightings WHERE turn = own.turn) = 1";
        self.with(|it| texts(it, sql, [session]))
    }

    /// In the order of its transcript. A turn that is damaged is `None`.
    pub fn outline_of(&self, session: &str) -> Result<Vec<Option<TurnOutline>>, ArchiveError> {
        let keys = "SELECT turn FROM sightings JOIN transcripts ON id = transcript
                    WHERE session = ? GROUP BY turn ORDER BY min(line)";
        let sql = format!("SELECT {OUTLINE_COLUMNS} FROM turns WHERE key = ?");
        self.with(|connection| {
            let connection = connection.transaction()?;
            let mut select = connection.prepare_cached(&sql)?;
            let keys = texts(&connection, keys, [session])?;
            let outline = |key: &String| select.query_row([key], outline_in).ok();
            Ok(keys.iter().map(outline).collect())
        })
    }

    pub fn outline(&self, key: &str) -> Result<Option<TurnOutline>, ArchiveError> {
        let sql = format!("SELECT {OUTLINE_COLUMNS} FROM turns WHERE key = ?");
        self.with(|it| {
            it.prepare_cached(&sql)?
                .query_row([key], outline_in)
                .optional()
        })
    }
}
