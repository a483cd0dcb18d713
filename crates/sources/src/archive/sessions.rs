//! Reads the archive by session.

use rusqlite::OptionalExtension;

use super::database::Archive;
use super::error::ArchiveError;
use crate::agents::Session;

impl Archive {
    pub fn session(&self, id: &str) -> Result<Option<Session>, ArchiveError> {
        let sql = "SELECT title, branch, parent FROM sessions WHERE id = ?";
        let session = |row: &rusqlite::Row<'_>| {
            Ok(Session {
                id: id.to_owned(),
                title: row.get(0)?,
                branch: row.get(1)?,
                parent: row.get(2)?,
            })
        };
        self.with(|it| it.prepare_cached(sql)?.query_row([id], session).optional())
    }
}
