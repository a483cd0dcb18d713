//! Tells which turns and sessions have changed, without reading what was said.

use foldhash::HashSet;
use rusqlite::Params;

use super::database::{Archive, checksum, has_tombstone};
use super::error::ArchiveError;
use super::record::{Record, tombstones_of};
use crate::agents::Session;

pub struct TurnStamp {
    pub sequence: i64,
    pub key: String,
    /// The id of its workplace.
    pub workplace: u64,
    /// See [`Record::checksum`].
    pub checksum: i64,
    pub sightings: u32,
}

impl Record {
    /// That of the turn, apart from where it took place and where it was seen.
    pub fn checksum(&self) -> i64 {
        checksum(&self.turn)
    }
}

impl Archive {
    /// The turns that were added or changed after `sequence`, in that order.
    pub fn stamps_after(&self, sequence: i64, limit: u32) -> Result<Vec<TurnStamp>, ArchiveError> {
        self.stamps("sequence > ? ORDER BY sequence LIMIT ?", (sequence, limit))
    }

    pub fn stamps_in(&self, session: &str) -> Result<Vec<TurnStamp>, ArchiveError> {
        let held = "key IN (SELECT turn FROM sightings JOIN transcripts ON id = transcript
                    WHERE session = ?)";
        self.stamps(held, [session])
    }

    fn stamps(
        &self,
        condition: &str,
        parameters: impl Params + Copy,
    ) -> Result<Vec<TurnStamp>, ArchiveError> {
        let sql = format!(
            "SELECT sequence, key, workplace, digest, (SELECT count(*) FROM sightings WHERE turn = key)
             FROM turns WHERE {condition}"
        );
        self.with(|connection| {
            let mut select = connection.prepare_cached(&sql)?;
            let stamps = select.query_map(parameters, |row| {
                Ok(TurnStamp {
                    sequence: row.get(0)?,
                    key: row.get(1)?,
                    workplace: row.get::<_, i64>(2)?.cast_unsigned(),
                    checksum: row.get(3)?,
                    sightings: row.get(4)?,
                })
            });
            stamps?.collect()
        })
    }

    /// Each with how often a turn was seen in it.
    pub fn counted_sessions(&self) -> Result<Vec<(Session, u32)>, ArchiveError> {
        let sql = "SELECT sessions.id, title, branch, parent, (SELECT count(*) FROM transcripts
                   JOIN sightings ON transcript = transcripts.id WHERE session = sessions.id)
                   FROM sessions";
        self.with(|connection| {
            let mut select = connection.prepare_cached(sql)?;
            let sessions = select.query_map([], |row| {
                let (id, title, branch, parent, count) = row.try_into()?;
                let session = Session {
                    id,
                    title,
                    branch,
                    parent,
                };
                Ok((session, count))
            });
            sessions?.collect()
        })
    }

    pub fn has_tombstone(&self, tombstone: &str) -> Result<bool, ArchiveError> {
        self.with(|it| has_tombstone(it, tombstone))
    }

    /// The turns here that were forgotten wherever these `tombstones` were made.
    pub fn keys_to_forget(&self, tombstones: &[String]) -> Result<Vec<String>, ArchiveError> {
        if tombstones.is_empty() {
            return Ok(Vec::new());
        }
        let tombstones: HashSet<&String> = tombstones.iter().collect();
        let mut keys = self.keys()?;
        keys.retain(|key| tombstones_of(key).any(|it| tombstones.contains(&it)));
        Ok(keys)
    }
}
