//! OpenClaw: where its sessions and its memory are, and how its events differ from pi's.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, OptionalExtension, Result, Row};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::json::{RawRecord, list_at, text_at};
use super::jsonl::{self, LineParser};
use super::pi_events::PiEvents;
use super::recorder::Recorder;
use super::session_tables::{self, Reading, SessionTables, hash_of};
use super::sqlite::json_in;
use super::{
    Agent, AgentFolders, AgentMemory, Environment, Finder, MemoryScope, NewsSink, TranscriptFile,
};
use crate::discovery::disk::{Disk, Scope};
use crate::expand_home;

const DATABASE: &str = "openclaw-agent.sqlite";
/// What it keeps in a workspace. It writes them all by itself.
const MEMORY: [&str; 4] = ["MEMORY.md", "USER.md", "AGENTS.md", "memory"];
/// Its schema allows no longer event to be compressed.
const MAX_EVENT_BYTES: usize = 4 << 20;
/// How the prompts begin by which it wakes itself.
const WAKE_UPS: [&str; 3] = [
    "[OpenClaw ",
    "[cron:",
    "Continue the OpenClaw runtime event.",
];

#[derive(Debug)]
pub struct OpenClaw;

impl Agent for OpenClaw {
    fn name(&self) -> &'static str {
        "openclaw"
    }

    fn title(&self) -> &'static str {
        "OpenClaw"
    }

    fn folders(&self, environment: &mut Environment<'_>) -> AgentFolders {
        let above = environment.path("OPENCLAW_HOME");
        let usual = above
            .as_deref()
            .unwrap_or(environment.home)
            .join(".openclaw");
        let home = environment.path("OPENCLAW_STATE_DIR").unwrap_or(usual);
        let transcripts = vec![home.join("agents")];
        AgentFolders { home, transcripts }
    }

    fn shell_variables(&self) -> &'static [&'static str] {
        &["OPENCLAW_SHELL"]
    }

    /// Each of its agents has a database. Releases before 2026.8 kept a file for each session.
    fn transcripts(&self, finder: Finder<'_>) -> Vec<TranscriptFile> {
        let is_session = |name: &str| {
            name.strip_suffix(".jsonl")
                .is_some_and(|id| !id.contains('.'))
        };
        let mut transcripts = Vec::new();
        for agent in finder.folders_in(&finder.folder.path) {
            transcripts.extend(finder.database(&agent.join("agent").join(DATABASE)));
            transcripts.extend(finder.files_below(&agent.join("sessions"), 1, &is_session));
        }
        transcripts
    }

    fn read(&self, transcript: &TranscriptFile, cursor: Option<&str>, sink: NewsSink<'_>) {
        if transcript.path.ends_with(DATABASE) {
            session_tables::follow::<Self>(transcript, cursor, sink);
        } else {
            jsonl::follow::<OpenClawEvents>(transcript, cursor, sink);
        }
    }

    /// Its terminal UI takes no id, but only the name of a chat, which may have had many sessions.
    fn resume(&self, session: &str) -> Option<String> {
        Some(format!(
            "openclaw agent --session-id {session} --message Continue"
        ))
    }

    /// `imports` holds copies of other agents' notes.
    fn memory(&self, folders: &AgentFolders, disk: Disk<'_>) -> Vec<AgentMemory> {
        let workspaces = workspaces(&folders.home, disk).into_iter();
        let paths = workspaces.flat_map(|workspace| MEMORY.map(|name| workspace.join(name)));
        let memory = |path| AgentMemory {
            path,
            about: MemoryScope::Global,
            left_out: &["imports"],
        };
        paths.map(memory).collect()
    }

    fn instruction_names(&self) -> Vec<&'static str> {
        vec!["AGENTS.md"]
    }

    fn user_instruction_names(&self) -> &'static [&'static str] {
        &[]
    }

    /// It puts this file in each workspace, and in no folder where it only works.
    fn has_workspace_at(&self, folder: &Path) -> bool {
        folder.join("SOUL.md").exists()
    }
}

/// Those in its own folder, and those that its settings name.
fn workspaces(home: &Path, disk: Disk<'_>) -> Vec<PathBuf> {
    let names = disk
        .list(home)
        .unwrap_or_default()
        .into_iter()
        .map(|it| it.0);
    let names = names.filter(|name| name.starts_with("workspace"));
    let mut workspaces = Vec::from_iter(names.map(|name| home.join(name)));
    let settings = disk.within(Scope::Clues).read(&home.join("openclaw.json"));
    let agents = &RawRecord(settings.unwrap_or_default().as_bytes()).whole()["agents"];
    let entries = agents["entries"]
        .as_object()
        .into_iter()
        .flat_map(|it| it.values());
    for agent in entries
        .chain(list_at(&agents["list"]))
        .chain([&agents["defaults"]])
    {
        let path = expand_home(
            Path::new(text_at(&agent["workspace"])),
            home.parent().unwrap_or(home),
        );
        if path.is_absolute() && !workspaces.contains(&path) {
            workspaces.push(path);
        }
    }
    workspaces
}

/// Each session's id and title, and the number of its last event.
const SESSIONS: &str = "
    SELECT session_id, coalesce(label, node.display_name, ''), transcript_updated_at,
        (SELECT max(seq) FROM transcript_events WHERE session_id = session.session_id)
    FROM session_windows AS session LEFT JOIN session_nodes AS node
        ON node.session_key = session.session_key AND current_session_id = session_id";

impl SessionTables for OpenClaw {
    const TABLES: &[&str] = &[
        "schema_meta",
        "session_nodes",
        "session_windows",
        "transcript_events",
    ];
    const DELETES_REWOUND_TURNS: bool = false;

    fn version(database: &Connection) -> Option<String> {
        let select = database.prepare_cached("SELECT app_version FROM schema_meta");
        select.ok()?.query_row([], |row| row.get(0)).ok()
    }

    fn sessions(database: &Connection) -> Result<BTreeMap<String, u64>> {
        let session = |row: &Row<'_>| {
            let (id, title, changed, last): (_, String, Option<i64>, Option<i64>) =
                row.try_into()?;
            Ok((id, hash_of((hash_of(title) as u16, changed, last))))
        };
        database
            .prepare(SESSIONS)?
            .query_map([], session)?
            .collect()
    }

    fn read(database: &Connection, id: &str, reading: &mut Reading) -> Result<()> {
        read_facts(database, id, reading)?;
        // Before 2026.9 no event was compressed.
        let compressed = match database.column_exists(None, "transcript_events", "event_zstd")? {
            true => "event_zstd",
            false => "NULL",
        };
        let mut select = database.prepare_cached(&format!(
            "SELECT seq, event_json, {compressed} FROM transcript_events
             WHERE session_id = ? AND seq >= ? ORDER BY seq"
        ))?;
        let mut events = OpenClawEvents::default();
        if let Some(from) = reading.from {
            let mut event_from = |seq| select.query_row((id, seq), event_in).optional();
            let [header, first] =
                [event_from(0)?, event_from(from)?].map(Option::unwrap_or_default);
            events.read(&header, &mut reading.recorder);
            events.read(&json!({ "id": first["parentId"] }), &mut reading.recorder);
        }
        let mut rows = select.query((id, reading.from.unwrap_or(0)))?;
        while let Some(row) = rows.next()? {
            reading.start_row(row.get(0)?);
            events.read(&event_in(row)?, &mut reading.recorder);
        }
        let version = Self::version(database).unwrap_or_default();
        reading.recorder.set_version(&version);
        Ok(())
    }
}

fn read_facts(database: &Connection, id: &str, reading: &mut Reading) -> Result<()> {
    let mut select = database.prepare_cached(&format!("{SESSIONS} WHERE session_id = ?"))?;
    reading.title = select
        .query_row([id], |row| row.get(1))
        .optional()?
        .unwrap_or_default();
    let mut select = database.prepare_cached(
        "SELECT session_key, node.spawned_by, fork_source_session_id
         FROM session_windows JOIN session_nodes AS node USING (session_key) WHERE session_id = ?",
    )?;
    let facts = select.query_row([id], |row| row.try_into()).optional()?;
    let (key, spawned_by, original): (String, Option<String>, Option<String>) =
        facts.unwrap_or_default();
    reading.recorder.session.is_subagent |= spawned_by.is_some();
    reading.recorder.set_parent(&original.unwrap_or_default());
    let sql =
        "SELECT current_session_id FROM session_nodes WHERE spawned_by = ? AND updated_at >= ?";
    let mut select = database.prepare_cached(sql)?;
    let subagents = select.query_map((key, reading.began()), |row| row.get(0))?;
    reading.subagents = subagents.collect::<Result<_>>()?;
    Ok(())
}

fn event_in(row: &Row<'_>) -> Result<Value> {
    let Ok(compressed) = row.get_ref(2)?.as_blob() else {
        return json_in(row, 1);
    };
    let bytes = zstd::bulk::decompress(compressed, MAX_EVENT_BYTES);
    Ok(RawRecord(&bytes.unwrap_or_default()).whole())
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct OpenClawEvents(PiEvents);

impl OpenClawEvents {
    fn read(&mut self, event: &Value, recorder: &mut Recorder) {
        recorder.session.has_drifted |= !event.is_object();
        // These stand beside the tree. Where one moves its tip, the next event's parent shows that too.
        if !event.is_object() || event["type"] == "leaf" || event["appendMode"] == "side" {
            return;
        }
        let message = &event["message"];
        let is_prompt = message["role"] == "user";
        let is_outsiders = is_prompt && !recorder.session.is_subagent && !is_owners(message);
        // It copies in the sessions of other agents that it goes on with, and repeats what it has sent.
        let is_copy = text_at(&message["idempotencyKey"]).contains("-catalog:")
            || text_at(&message["__openclaw"]["mirrorOrigin"]).ends_with("-import")
            || message["model"] == "delivery-mirror";
        if !is_outsiders && !is_copy {
            return self.0.read(event, recorder);
        }
        // Only its place in the tree counts.
        let mut link = event.clone();
        link["type"] = "custom".into();
        self.0.read(&link, recorder);
        if is_prompt {
            recorder.leave_turn();
        }
    }
}

/// Others write to it in a group, and so do its timers and its other sessions.
fn is_owners(prompt: &Value) -> bool {
    let text = (prompt["content"].as_str()).unwrap_or(text_at(&prompt["content"][0]["text"]));
    prompt["__openclaw"]["senderIsOwner"] != false
        && matches!(text_at(&prompt["provenance"]["kind"]), "" | "external_user")
        && !WAKE_UPS.iter().any(|opening| text.starts_with(opening))
}

impl LineParser for OpenClawEvents {
    fn read_line(&mut self, line: &[u8], recorder: &mut Recorder) {
        recorder.read_records(line, r#""role":"user""#, |event, recorder| {
            self.read(event, recorder)
        });
    }

    fn holds_text(&self) -> bool {
        false
    }
}
