//! Each account's own consent to be archived, and the turns that it withheld that from.

use rusqlite::OptionalExtension;

use super::database::{Archive, texts, value};
use super::error::ArchiveError;
use super::writing::{invalidate_caches, skip};
use crate::Setup;

impl Archive {
    /// `None` if this account has never enabled the archive.
    pub fn consent(&self) -> Result<Option<bool>, ArchiveError> {
        let sql = "SELECT is_capturing FROM consent WHERE account = ?";
        self.with(|it| value(it, sql, [&self.account]).optional())
    }

    pub fn is_capturing(&self) -> Result<bool, ArchiveError> {
        Ok(self.consent()? == Some(true))
    }

    pub fn set_capturing(&self, is_capturing: bool) -> Result<(), ArchiveError> {
        let sql = "REPLACE INTO consent VALUES (?, ?)";
        self.write(|it| it.execute(sql, (&self.account, is_capturing)).map(drop))
    }

    /// Whether this account agreed to less than is kept now. It is true only once, and the caller
    /// must then tell the owner. Every command asks, so this neither migrates nor looks for damage.
    pub fn take_notice(setup: &Setup) -> bool {
        let Ok(Some(archive)) = Self::connect(setup) else {
            return false;
        };
        let (connection, account) = (archive.connection(), [&archive.account]);
        let sql = "SELECT 1 FROM untold WHERE account = ?";
        let is_untold = value(&connection, sql, account).unwrap_or(false);
        if is_untold {
            // On a full disk it is told again.
            let _ = connection.execute("DELETE FROM untold WHERE account = ?", account);
        }
        is_untold
    }

    /// How many turns took place while the archive was off.
    pub fn count_skipped(&self) -> Result<u32, ArchiveError> {
        let sql = "SELECT count(*) FROM skipped WHERE account = ?";
        self.with(|it| value(it, sql, [&self.account]))
    }

    pub(super) fn skipped_keys(&self) -> Result<Vec<String>, ArchiveError> {
        let sql = "SELECT turn FROM skipped WHERE account = ? ORDER BY turn";
        self.with(|it| texts(it, sql, [&self.account]))
    }

    pub(super) fn skip(&self, keys: &[String]) -> Result<(), ArchiveError> {
        if keys.is_empty() {
            return Ok(());
        }
        self.write(|it| keys.iter().try_for_each(|key| skip(it, &self.account, key)))
    }

    /// Has every transcript read again, with the turns from while the archive was off.
    pub fn admit_skipped(&self) -> Result<(), ArchiveError> {
        self.write(|connection| {
            match connection.execute("DELETE FROM skipped WHERE account = ?", [&self.account])? {
                0 => Ok(()),
                _ => invalidate_caches(connection),
            }
        })
    }
}
