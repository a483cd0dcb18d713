//! Each account's own consent to be archived, agent by agent, and the turns that it withheld that from.

use foldhash::HashMap;
use rusqlite::OptionalExtension;

use super::database::{Archive, texts, value};
use super::error::ArchiveError;
use super::writing::{invalidate_caches, skip};
use crate::Setup;
use crate::agents::{Agent, ClaudeCode, TranscriptFolder, is_read_by_default};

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
        let answers = self.answers()?;
        let claudes = self.key_start(&ClaudeCode);
        let was_asked = answers.keys().any(|key| *key != claudes);
        let is_agreed = |folder: &TranscriptFolder| {
            let by_default = folder.is_claudes() || !was_asked && is_read_by_default(folder.agent);
            *answers
                .get(&self.consent_key(folder))
                .unwrap_or(&by_default)
        };
        let (agreed, others) = folders.iter().cloned().partition(is_agreed);
        Ok([agreed, others])
    }

    /// Those that were read until the archive, or their agent, was disabled.
    pub fn disabled_among(
        &self,
        folders: &[TranscriptFolder],
    ) -> Result<Vec<TranscriptFolder>, ArchiveError> {
        let ([agreed, mut disabled], answers) = (self.split_by_consent(folders)?, self.answers()?);
        disabled.retain(|it| answers.contains_key(&self.consent_key(it)));
        if self.consent()? == Some(false) {
            disabled.extend(agreed);
        }
        Ok(disabled)
    }

    pub fn agree_to(&self, folders: &[TranscriptFolder]) -> Result<(), ArchiveError> {
        self.write(|connection| {
            folders.iter().try_for_each(|folder| {
                let sql = match folder.is_claudes() {
                    true => "DELETE FROM consent WHERE account = ?",
                    false => "REPLACE INTO consent VALUES (?, TRUE)",
                };
                connection
                    .execute(sql, [self.consent_key(folder)])
                    .map(drop)
            })
        })
    }

    /// Stops the reading of every account of an agent.
    pub fn withdraw_from(&self, agent: &'static dyn Agent) -> Result<(), ArchiveError> {
        let start = self.key_start(agent);
        // These are read with no answer on record, so there may be none to change.
        let mut unasked = Vec::new();
        if agent.name() == ClaudeCode.name() {
            unasked.push(start.clone());
        } else if is_read_by_default(agent) {
            let folders = self.setup.transcript_folders_of(agent);
            unasked.extend(folders.iter().map(|it| self.consent_key(it)));
        }
        self.write(|connection| {
            for key in &unasked {
                connection.execute("REPLACE INTO consent VALUES (?, FALSE)", [key])?;
            }
            let sql = "UPDATE consent SET is_capturing = FALSE WHERE instr(account, ?) = 1";
            connection.execute(sql, [&start]).map(drop)
        })
    }

    /// What this account has said of single agents, by their keys.
    fn answers(&self) -> Result<HashMap<String, bool>, ArchiveError> {
        let sql = "SELECT account, is_capturing FROM consent WHERE instr(account, ?) = 1";
        self.with(|connection| {
            let mut select = connection.prepare_cached(sql)?;
            let rows = select.query_map([format!("{}\n", self.account)], |row| row.try_into())?;
            rows.collect::<Result<HashMap<String, bool>, _>>()
        })
    }

    /// How the keys of an agent's accounts begin. It is the whole key of Claude Code.
    fn key_start(&self, agent: &dyn Agent) -> String {
        format!("{}\n{}:", self.account, agent.name())
    }

    fn consent_key(&self, folder: &TranscriptFolder) -> String {
        match &folder.account {
            Some(account) if !folder.is_claudes() => format!("{}\n{account}", self.account),
            _ => self.key_start(folder.agent),
        }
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
