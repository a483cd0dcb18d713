//! Each account's own consent to be archived, agent by agent, and the turns that it withheld that from.

use rusqlite::OptionalExtension;

use super::database::{Archive, texts, value};
use super::error::ArchiveError;
use super::writing::{invalidate_caches, skip};
use crate::Setup;
use crate::agents::{TranscriptFolder, is_read_by_default};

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

    /// Splits folders into those that this account has agreed to, and the rest. One that enabled the
    /// archive before agents were asked about agreed to Codex, wherever that is.
    pub fn split_by_consent(
        &self,
        folders: &[TranscriptFolder],
    ) -> Result<[Vec<TranscriptFolder>; 2], ArchiveError> {
        let sql = "SELECT account FROM consent WHERE is_capturing AND instr(account, ?) = 1";
        let agreed = self.with(|it| texts(it, sql, [format!("{}\n", self.account)]))?;
        let is_agreed = |folder: &TranscriptFolder| {
            folder.is_claudes()
                || agreed.contains(&self.consent_key(folder))
                || agreed.is_empty() && is_read_by_default(folder.agent)
        };
        let (agreed, others) = folders.iter().cloned().partition(is_agreed);
        Ok([agreed, others])
    }

    pub fn agree_to(&self, folders: &[TranscriptFolder]) -> Result<(), ArchiveError> {
        let others = folders.iter().filter(|it| !it.is_claudes());
        self.write(|connection| {
            let mut insert = connection.prepare("REPLACE INTO consent VALUES (?, TRUE)")?;
            (others.map(|it| self.consent_key(it)))
                .try_for_each(|key| insert.execute([key]).map(drop))
        })
    }

    fn consent_key(&self, folder: &TranscriptFolder) -> String {
        format!(
            "{}\n{}",
            self.account,
            folder.account.as_deref().unwrap_or_default()
        )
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
