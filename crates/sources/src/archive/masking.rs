//! Masks the stored turns and titles again once the masker knows more than it did.

use rayon::prelude::*;
use rusqlite::Connection;

use super::database::{
    Archive, TURN_COLUMNS, checksum, is_masked, question_before, to_json, turn_in,
};
use super::error::ArchiveError;
use super::session_facts::mask_titles;
use super::writing::erase_traces_later;
use crate::agents::Turn;
use whydex_text::MASKER_VERSION;

/// So many turns are one transaction, so that other processes get their turn.
const PAGE: i64 = 2000;

impl Archive {
    /// If a turn changes, the file needs scrubbing afterwards.
    pub fn mask_again_if_outdated(&self) -> Result<(), ArchiveError> {
        if self.with(|it| is_masked(it))? {
            return Ok(());
        }
        let mut after = Some(0);
        while let Some(sequence) = after {
            after = self.write(|connection| mask_page(connection, sequence))?;
        }
        self.set_masker(MASKER_VERSION)
    }

    pub(super) fn set_masker(&self, version: u32) -> Result<(), ArchiveError> {
        let sql = "UPDATE state SET masker = ?";
        self.write(|it| it.execute(sql, [version]).map(drop))
    }
}

/// In the caller's transaction.
pub(super) fn mask_everything(connection: &Connection) -> rusqlite::Result<()> {
    let mut after = Some(0);
    while let Some(sequence) = after {
        after = mask_page(connection, sequence)?;
    }
    Ok(())
}

/// The titles go with the first page. Returns the last sequence number that it read, if it read any.
fn mask_page(connection: &Connection, after: i64) -> rusqlite::Result<Option<i64>> {
    let sql =
        format!("SELECT {TURN_COLUMNS} FROM turns WHERE sequence > ? ORDER BY sequence LIMIT ?");
    let mut select = connection.prepare(&sql)?;
    let mut rows = select.query((after, PAGE))?;
    let (mut last, mut turns) = (None, Vec::new());
    while let Some(row) = rows.next()? {
        last = Some(row.get("sequence")?);
        // A damaged turn is reported by whatever reads it.
        if let Ok(stored) = turn_in(row) {
            turns.push((question_before(connection, &stored.turn), stored.turn));
        }
    }
    let if_changed = |(question, turn): (String, Turn)| {
        let masked = turn.clone().masked(&question);
        (masked != turn).then_some(masked)
    };
    let changed: Vec<Turn> = turns.into_par_iter().filter_map(if_changed).collect();
    for turn in &changed {
        let sql = "UPDATE turns SET parts = ?, work = ?, digest = ? WHERE key = ?";
        let (parts, work) = (to_json(&turn.parts), to_json(&turn.work));
        connection.execute(sql, (parts, work, checksum(turn), &turn.key))?;
    }
    if after == 0 && mask_titles(connection)? || !changed.is_empty() {
        erase_traces_later(connection)?;
    }
    Ok(last)
}
