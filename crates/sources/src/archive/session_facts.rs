//! Stores what is known of sessions besides their turns.

use rusqlite::{Connection, OptionalExtension};

use super::database::{has_tombstone, texts};
use super::record::title_tombstone;
use super::writing::Arrival;
use crate::agents::Session;

const MAX_FACT_BYTES: usize = 1 << 10;

/// A transcript's latest word counts. Imports have no order, so among them the greater does.
pub(super) fn merge_session(
    connection: &Connection,
    new: &Session,
    arrival: Arrival,
) -> rusqlite::Result<()> {
    let known = stored_session(connection, &new.id)?;
    let merge = |known: &Option<String>, new: &Option<String>| {
        let new = new.as_deref().map(masked);
        match arrival {
            Arrival::Imported => new.max(known.clone()),
            _ => new.or(known.clone()),
        }
    };
    let may_have_title = !has_tombstone(connection, &title_tombstone(&new.id))?;
    let merged = Session {
        id: new.id.clone(),
        title: merge(&known.title, &new.title).filter(|_| may_have_title),
        branch: merge(&known.branch, &new.branch),
        parent: merge(&known.parent, &new.parent),
    };
    if merged != known {
        let sql = "REPLACE INTO sessions SELECT ?1, ?2, ?3, ?4
                   WHERE EXISTS (SELECT 1 FROM transcripts WHERE session = ?1)";
        let mut replace = connection.prepare_cached(sql)?;
        replace.execute((&merged.id, &merged.title, &merged.branch, &merged.parent))?;
    }
    Ok(())
}

/// Gives every session a row, and returns how many had none.
pub(super) fn add_missing_sessions(connection: &Connection) -> rusqlite::Result<usize> {
    let sql = "INSERT OR IGNORE INTO sessions (id) SELECT session FROM transcripts";
    connection.execute(sql, [])
}

/// One with no facts, if none are stored.
pub(super) fn stored_session(connection: &Connection, id: &str) -> rusqlite::Result<Session> {
    let sql = "SELECT title, branch, parent FROM sessions WHERE id = ?";
    let mut select = connection.prepare_cached(sql)?;
    let facts = select.query_row([id], |row| row.try_into()).optional()?;
    let (title, branch, parent) = facts.unwrap_or_default();
    Ok(Session {
        id: id.to_owned(),
        title,
        branch,
        parent,
    })
}

/// Removes the titles that have a tombstone, and returns whether there were any.
pub(super) fn remove_buried_titles(connection: &Connection) -> rusqlite::Result<bool> {
    let mut has_removed = false;
    for id in titled_sessions(connection)? {
        if has_tombstone(connection, &title_tombstone(&id))? {
            connection.execute("UPDATE sessions SET title = NULL WHERE id = ?", [id])?;
            has_removed = true;
        }
    }
    Ok(has_removed)
}

/// Returns whether any title has changed.
pub(super) fn mask_titles(connection: &Connection) -> rusqlite::Result<bool> {
    let mut has_changed = false;
    let sql = "UPDATE sessions SET title = ?1 WHERE id = ?2 AND title != ?1";
    for id in titled_sessions(connection)? {
        let title = stored_session(connection, &id)?.title;
        has_changed |= connection.execute(sql, (title.as_deref().map(masked), id))? > 0;
    }
    Ok(has_changed)
}

fn titled_sessions(connection: &Connection) -> rusqlite::Result<Vec<String>> {
    texts(
        connection,
        "SELECT id FROM sessions WHERE title NOTNULL",
        [],
    )
}

/// It is cut too, since an export may have been edited.
fn masked(fact: &str) -> String {
    let fact = whydex_text::mask_secrets(fact);
    fact[..fact.floor_char_boundary(MAX_FACT_BYTES)].to_owned()
}
