//! Makes a sound archive, in memory, of what is left in a file that SQLite gives up on.
//!
//! A row is known by its shape, and a turn or a workplace by its checksum too. A turn's row repeats its
//! workplace and its session, and every other fact is also in an index, so either of the two will do.

use foldhash::HashSet;
use rusqlite::types::Value::{Integer, Null, Text};
use rusqlite::{Connection, params_from_iter};
use xxhash_rust::xxh3::xxh3_64;

use super::database::{is_forgotten, is_id_of_workplace, texts, turn_in};
use super::masking::mask_everything;
use super::migration::upgrade_rows;
use super::pages::{RawRow, rows_in};
use super::record::{Sighting, is_tombstone};
use super::session_facts::add_missing_sessions;
use super::writing::{add_sighting, put_turn, remove_unused_rows};
use crate::Setup;
use whydex_text::MASKER_VERSION;

const COLUMNS_IN_VERSION_1: usize = 10;
const COLUMNS: usize = 15;
/// A title may repeat a lost turn, of which nobody can now say whether it was private.
const DROP_TITLES_OF_LOST_TURNS: &str = "
    UPDATE sessions SET title = NULL WHERE title NOTNULL AND id IN (
        SELECT session FROM transcripts JOIN sightings ON id = transcript LEFT JOIN turns ON key = turn
        GROUP BY session HAVING count(key) BETWEEN 1 AND count(*) - 1)";
/// The id of a transcript that is lost may be given to another.
const DROP_SIGHTINGS_IN_LOST_TRANSCRIPTS: &str =
    "DELETE FROM sightings WHERE transcript NOT IN (SELECT id FROM transcripts)";

/// What damage is known to have cost.
#[derive(Clone, Copy, Default)]
pub struct Losses {
    pub turns: usize,
    /// The sessions that are left without their title, if they had one.
    pub titles: usize,
    /// The turns that are saved, and are in no session any more.
    pub sessionless: usize,
}

pub(super) fn salvage(file: &[u8], setup: &Setup) -> rusqlite::Result<(Connection, Losses)> {
    let copy = Connection::open_in_memory()?;
    copy.execute_batch("PRAGMA temp_store = MEMORY")?;
    copy.execute_batch(include_str!("schema.sql"))?;
    copy.execute_batch("BEGIN; INSERT INTO revisions VALUES (0, 0)")?;
    let mut state = None;
    for row in rows_in(file) {
        match (row.id, &*row.values) {
            (Some(_), &[Integer(first), Integer(second)]) => state = Some((first, second)),
            _ => save_fact(&copy, &row)?,
        }
    }
    let seen_keys = texts(&copy, "SELECT DISTINCT turn FROM sightings", [])?;
    copy.execute_batch(DROP_SIGHTINGS_IN_LOST_TRANSCRIPTS)?;
    let (mut has_old_turns, mut has_new_turns) = (false, false);
    for row in rows_in(file) {
        let columns = row.values.len();
        if matches!(columns, COLUMNS_IN_VERSION_1 | COLUMNS) && save_turn(&copy, row)? {
            has_old_turns |= columns == COLUMNS_IN_VERSION_1;
            has_new_turns |= columns == COLUMNS;
        }
    }
    let saved_keys = HashSet::from_iter(texts(&copy, "SELECT key FROM turns", [])?);
    let sessionless = "SELECT key FROM turns WHERE key NOT IN (SELECT turn FROM sightings)";
    let mut losses = Losses {
        turns: seen_keys
            .iter()
            .filter(|&it| !saved_keys.contains(it))
            .count(),
        titles: copy.execute(DROP_TITLES_OF_LOST_TURNS, [])?,
        sessionless: texts(&copy, sessionless, [])?.len(),
    };
    copy.execute_batch("DELETE FROM sightings WHERE turn NOT IN (SELECT key FROM turns)")?;
    remove_unused_rows(&copy)?;

    let (needs_scrubbing, masker) = if has_old_turns && !has_new_turns {
        let (is_capturing, needs_scrubbing) = state.unwrap_or((0, 1));
        upgrade_rows(&copy, setup, is_capturing == 1)?;
        (needs_scrubbing, 0)
    } else {
        state.unwrap_or((1, 0))
    };
    losses.titles += add_missing_sessions(&copy)?;
    let sql = "INSERT INTO state VALUES (?, ?)";
    copy.execute(sql, (needs_scrubbing != 0, MASKER_VERSION))?;
    if masker != i64::from(MASKER_VERSION) {
        mask_everything(&copy)?;
    }
    // The same bytes give the same revision, so an index that was made of them stays valid.
    let sql = "UPDATE revisions SET token = ?,
               sequence = (SELECT coalesce(max(sequence), 0) FROM turns)";
    copy.execute(sql, [xxh3_64(file).cast_signed()])?;
    copy.execute_batch("COMMIT")?;
    Ok((copy, losses))
}

fn save_fact(copy: &Connection, row: &RawRow) -> rusqlite::Result<()> {
    let run = |sql: &str, values: &[&dyn rusqlite::ToSql]| {
        copy.prepare_cached(sql)?.execute(values).map(drop)
    };
    match (row.id.as_ref(), &*row.values) {
        (Some(id), [Null, Text(json)]) => save_workplace(copy, *id, json),
        (Some(id), [Null, Text(session), Text(path)])
        | (None, [Text(session), Text(path), Integer(id)]) => run(
            "INSERT OR IGNORE INTO transcripts VALUES (?, ?, ?)",
            &[id, session, path],
        ),
        (
            None,
            [
                Text(turn),
                Integer(transcript),
                Integer(line @ 0..=0xffff_ffff),
            ],
        ) => run(
            "REPLACE INTO sightings VALUES (?, ?, ?)",
            &[turn, transcript, line],
        ),
        (None, [Integer(transcript), Text(turn)]) => run(
            "INSERT OR IGNORE INTO sightings VALUES (?, ?, 1)",
            &[turn, transcript],
        ),
        // If the two copies differ, the account is not taken to have agreed.
        (Some(_), [Text(account), Integer(is_on @ 0..=1)])
        | (None, [Integer(is_on @ 0..=1), Text(account), Integer(_)]) => run(
            "INSERT INTO consent VALUES (?1, ?2)
             ON CONFLICT DO UPDATE SET is_capturing = min(is_capturing, ?2)",
            &[account, is_on],
        ),
        (None, [Text(tombstone)]) if is_tombstone(tombstone) => {
            run("REPLACE INTO forgotten VALUES (?)", &[tombstone])
        }
        (None, [Text(account), Text(turn)]) => {
            run("REPLACE INTO skipped VALUES (?, ?)", &[account, turn])
        }
        (Some(_), [Text(id), title @ (Null | Text(_)), branch, parent])
        | (
            None,
            [
                Text(id),
                title @ (Null | Text(_)),
                branch,
                parent,
                Integer(_),
            ],
        ) => run(
            "REPLACE INTO sessions VALUES (?, ?, ?, ?)",
            &[id, title, branch, parent],
        ),
        _ => Ok(()),
    }
}

fn save_workplace(copy: &Connection, id: i64, json: &str) -> rusqlite::Result<()> {
    if is_id_of_workplace(id, json) {
        let sql = "INSERT OR IGNORE INTO workplaces VALUES (?, ?)";
        copy.prepare_cached(sql)?.execute((id, json))?;
    }
    Ok(())
}

/// A turn whose workplace is lost is not saved, since it may have been private.
fn save_turn(copy: &Connection, RawRow { id, mut values }: RawRow) -> rusqlite::Result<bool> {
    values[0] = Integer(id.unwrap_or(0));
    values.extend([Integer(0), Integer(0), Text("{}".into()), Null, Null]);
    values.truncate(COLUMNS);
    let (workplace, session) = (values.pop(), values.pop());
    if let (Integer(id), Some(Text(json))) = (&values[4], workplace) {
        save_workplace(copy, *id, &json)?;
    }
    let sql = "SELECT ?2, ?3, ?4, ?6, ?7, ?8, ?9, ?10, ?5, ?1, ?11, ?12, ?13
               FROM workplaces WHERE id = ?5";
    let mut select = copy.prepare_cached(sql)?;
    let Ok(stored) = select.query_row(params_from_iter(values), turn_in) else {
        return Ok(false);
    };
    if is_forgotten(copy, &stored.turn.key)? {
        return Ok(false);
    }
    let mut seen = copy.prepare_cached("SELECT 1 FROM sightings WHERE turn = ?")?;
    if let Some(Text(session)) = session
        && !seen.exists([&stored.turn.key])?
    {
        let sighting = Sighting {
            session,
            transcript: String::new(),
            line: 1,
        };
        add_sighting(copy, &stored.turn.key, &sighting)?;
    }
    // It keeps its number for the sake of whoever is reading in that order. No checksum covers it.
    let mut taken = copy.prepare_cached("SELECT 1 FROM turns WHERE sequence = ?")?;
    let mut sequence = stored.sequence.clamp(1, i64::from(u32::MAX));
    while taken.exists([sequence])? {
        sequence += 1;
    }
    put_turn(copy, sequence, &stored.turn, stored.workplace)?;
    Ok(true)
}
