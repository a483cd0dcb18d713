//! The tables in which opencode 1 and 2 keep their sessions.

use std::collections::BTreeMap;

use rusqlite::{Connection, OptionalExtension, Result};
use serde_json::Value;

use super::json::{list_at, text_at};
use super::opencode::{Opencode, assistant, subagent_of, user};
use super::session_tables::{Reading, SessionTables, hash_of};
use super::sqlite::json_in;

/// How a title begins until a model has given one.
const NO_TITLE: &str = "New session - ";

/// The names that differ between the releases.
struct Schema {
    sessions: &'static str,
    forked_from: &'static str,
    messages: &'static str,
    position: &'static str,
    kind: &'static str,
    parts: &'static str,
    part_position: &'static str,
}

const FIRST: Schema = Schema {
    sessions: "session",
    forked_from: "NULL",
    messages: "message",
    position: "time_created",
    kind: "NULL",
    parts: "part",
    part_position: "id",
};
const SECOND: Schema = Schema {
    sessions: "session_v2",
    forked_from: "fork_session_id",
    messages: "session_message",
    position: "seq",
    kind: "type",
    parts: "session_part",
    part_position: "ordinal",
};
/// The last releases of opencode 1 can write the new messages too.
const MIXED: Schema = Schema {
    sessions: FIRST.sessions,
    forked_from: FIRST.forked_from,
    ..SECOND
};

impl Schema {
    /// An upgrade copies the sessions and leaves the old tables, so a database may have both.
    fn all_in(database: &Connection) -> Vec<&'static Self> {
        let mut schemas = vec![&MIXED, &FIRST, &SECOND];
        schemas.retain(|it| has_table(database, it.sessions) && has_table(database, it.messages));
        // Where there is none, the first query tells what is wrong.
        if schemas.is_empty() {
            vec![&SECOND]
        } else {
            schemas
        }
    }

    /// Selects each session's id and title, and when it and its last message were last changed.
    fn changes(&self) -> String {
        let Self {
            sessions,
            messages,
            position,
            ..
        } = self;
        format!(
            "SELECT id, title, time_updated, (SELECT time_updated FROM {messages}
             WHERE session_id = s.id ORDER BY {position} DESC LIMIT 1) FROM {sessions} AS s"
        )
    }

    /// The one in which the session has gone on.
    fn of_session(database: &Connection, id: &str) -> Result<Option<&'static Self>> {
        let mut found = Vec::new();
        for schema in Self::all_in(database) {
            let mut select = database.prepare_cached(&(schema.changes() + " WHERE id = ?"))?;
            let changed = select.query_row([id], |row| row.get::<_, Option<i64>>(3));
            found.extend(changed.optional()?.flatten().map(|time| (time, schema)));
        }
        Ok(found.into_iter().max_by_key(|it| it.0).map(|it| it.1))
    }

    /// The second schema may also keep a message's parts within it.
    fn parts_of(&self, database: &Connection, id: &str, message: &Value) -> Result<Vec<Value>> {
        let (table, position) = (self.parts, self.part_position);
        let within = list_at(&message["content"]);
        if !within.is_empty() || !has_table(database, table) {
            return Ok(within.to_vec());
        }
        let sql = format!("SELECT data FROM {table} WHERE message_id = ? ORDER BY {position}");
        let mut select = database.prepare_cached(&sql)?;
        select.query_map([id], |row| json_in(row, 0))?.collect()
    }
}

impl SessionTables for Opencode {
    const TABLES: &[&str] = &[
        "session",
        "message",
        "part",
        "session_v2",
        "session_message",
        "session_part",
    ];
    const DELETES_REWOUND_TURNS: bool = true;

    fn version(database: &Connection) -> Option<String> {
        let sessions = Schema::all_in(database).pop()?.sessions;
        let sql = format!("SELECT version FROM {sessions} ORDER BY rowid DESC");
        database.query_row(&sql, [], |row| row.get(0)).ok()
    }

    fn sessions(database: &Connection) -> Result<BTreeMap<String, u64>> {
        let mut sessions = BTreeMap::new();
        for schema in Schema::all_in(database) {
            for row in database
                .prepare(&schema.changes())?
                .query_map([], |row| row.try_into())?
            {
                let (id, title, changed, last): (String, Option<String>, i64, Option<i64>) = row?;
                let hash = sessions.entry(id).or_default();
                *hash = hash_of((*hash, hash_of(title) as u16, changed, last));
            }
        }
        Ok(sessions)
    }

    fn read(database: &Connection, id: &str, reading: &mut Reading) -> Result<()> {
        let Some(schema) = Schema::of_session(database, id)? else {
            return Ok(());
        };
        read_facts(database, schema, id, reading)?;
        let Schema {
            messages,
            position,
            kind,
            ..
        } = schema;
        let mut select = database.prepare_cached(&format!(
            "SELECT {position}, id, {kind}, time_created, data FROM {messages}
             WHERE session_id = ? AND {position} >= ? ORDER BY {position}, id"
        ))?;
        let mut rows = select.query((id, reading.from.unwrap_or(0)))?;
        while let Some(row) = rows.next()? {
            reading.start_row(row.get(0)?);
            let (kind, time): (Option<String>, i64) = (row.get(2)?, row.get(3)?);
            let (message, recorder) = (json_in(row, 4)?, &mut reading.recorder);
            let parts = || schema.parts_of(database, &row.get::<_, String>(1)?, &message);
            recorder.set_millisecond(time);
            let lacks_text = kind.as_deref() == Some("user") && !message["text"].is_string();
            recorder.session.has_drifted |= lacks_text || !message.is_object();
            match kind.as_deref().unwrap_or(text_at(&message["role"])) {
                "user" => user(&message, &parts()?, recorder),
                "assistant" => {
                    reading.is_streaming = message["time"]["completed"].is_null();
                    let parts = parts()?;
                    assistant(&message, &parts, recorder);
                    reading
                        .subagents
                        .extend(parts.iter().filter_map(subagent_of));
                }
                "location-switched" => {
                    recorder.set_folder(text_at(&message["location"]["directory"]));
                }
                "idle" => recorder.close(),
                "" => recorder.session.has_drifted = true,
                _ => {}
            }
        }
        Ok(())
    }
}

fn has_table(database: &Connection, name: &str) -> bool {
    database.table_exists(None, name).unwrap_or_default()
}

fn read_facts(
    database: &Connection,
    schema: &Schema,
    id: &str,
    reading: &mut Reading,
) -> Result<()> {
    let Schema {
        sessions,
        forked_from,
        messages,
        position,
        kind,
        ..
    } = schema;
    let sql = format!(
        "SELECT directory, version, title, parent_id, {forked_from} FROM {sessions} WHERE id = ?"
    );
    let (folder, version, title, parent, original): (
        String,
        String,
        Option<String>,
        Option<String>,
        Option<String>,
    ) = (database.prepare_cached(&sql)?).query_row([id], |row| row.try_into())?;
    reading.title = title
        .filter(|it| !it.starts_with(NO_TITLE))
        .unwrap_or_default();
    let recorder = &mut reading.recorder;
    recorder.set_version(&version);
    recorder.set_parent(&original.unwrap_or_default());
    recorder.session.is_subagent |= parent.is_some();

    // The row says where the session is now, and its moves say where it was.
    let mut select = database.prepare_cached(&format!(
        "SELECT {position}, data FROM {messages}
         WHERE session_id = ? AND {kind} = 'location-switched' ORDER BY {position}"
    ))?;
    let mut moves = select.query([id])?;
    while let Some(row) = moves.next()? {
        let left = &json_in(row, 1)?["previous"]["location"]["directory"];
        recorder.set_folder(left.as_str().unwrap_or(&folder));
        if row.get::<_, i64>(0)? >= reading.from.unwrap_or(0) {
            return Ok(());
        }
    }
    recorder.set_folder(&folder);
    Ok(())
}
