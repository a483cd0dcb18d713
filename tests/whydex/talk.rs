//! Transcripts for tests, written as the clients write them.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::world::*;

/// An id that Codex gives to one turn only. It sorts after the letters `a` to `e`.
pub const UUID: &str = "f19a0000-0000-7000-8000-000000000001";
pub const TIME: &str = "2026-05-04T10:00:00.000Z";

/// One session of Claude Code.
pub struct Talk {
    pub path: PathBuf,
    pub session: String,
    pub time: String,
    folder: PathBuf,
}

impl Talk {
    pub fn new(world: &World, folder: &Path, session: &str) -> Self {
        let project = world.claude.join("projects").join(slug(folder));
        Self {
            path: native(project.join(format!("{session}.jsonl"))),
            session: session.into(),
            time: TIME.into(),
            folder: folder.into(),
        }
    }

    /// In a new repository of that name, and with that name as its session's id.
    pub fn in_repository(world: &World, name: &str) -> Self {
        Self::new(world, &world.repository(name).0, name)
    }

    pub fn record(&self, kind: &str, key: &str, content: Value) -> String {
        let record = json!({ "type": kind, "uuid": key, "sessionId": self.session, "cwd": self.folder,
            "timestamp": self.time, "message": { "role": kind, "content": content } });
        format!("{record}\n")
    }

    pub fn append(&self, bytes: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path.parent().unwrap()).unwrap();
        let file = fs::File::options()
            .create(true)
            .append(true)
            .open(&self.path);
        file.unwrap().write_all(bytes.as_ref()).unwrap();
        self
    }

    pub fn prompt(&self, key: &str, prompt: &str) -> &Self {
        self.append(self.record("user", key, json!(prompt)))
    }

    pub fn answer(&self, answer: &str) -> &Self {
        self.append(self.record(
            "assistant",
            "reply",
            json!([{ "type": "text", "text": answer }]),
        ))
    }

    pub fn call(&self, tool: &str, input: &Value) -> String {
        let call = json!([{ "type": "tool_use", "id": "1", "name": tool, "input": input }]);
        self.record("assistant", "call", call)
    }

    pub fn turn(&self, key: &str, prompt: &str, answer: &str) -> &Self {
        self.prompt(key, prompt).answer(answer)
    }

    pub fn expire(&self) {
        fs::remove_file(&self.path).unwrap();
    }
}

/// A rollout of Codex with one turn.
pub fn rollout(folder: &Path, key: &str, prompt: &str, answer: &str) -> String {
    let records = [
        ("session_meta", json!({ "id": "0199-codex", "cwd": folder })),
        (
            "event_msg",
            json!({ "type": "task_started", "turn_id": key }),
        ),
        (
            "event_msg",
            json!({ "type": "user_message", "message": prompt }),
        ),
        (
            "event_msg",
            json!({ "type": "task_complete", "last_agent_message": answer }),
        ),
    ];
    let line = |(kind, payload)| {
        format!(
            "{}\n",
            json!({ "timestamp": TIME, "type": kind, "payload": payload })
        )
    };
    records.map(line).concat()
}

impl World {
    pub fn enable_archive(&self) -> &Self {
        self.run(&["archive", "enable", "--yes"]).ok();
        self
    }

    pub fn archive_file(&self) -> PathBuf {
        self.data().join("archive.db")
    }

    /// The keys of the turns that are listed, sorted.
    pub fn turns(&self) -> Vec<String> {
        sorted(keys(&self.rows(&["list", "--source", "conversation"])))
    }

    /// Whether any of whydex's own files holds these bytes.
    pub fn has_stored(&self, text: &str) -> bool {
        let files = [files_in(&self.data()), files_in(&self.cache())].concat();
        let holds = |bytes: Vec<u8>| memchr::memmem::find(&bytes, text.as_bytes()).is_some();
        files.iter().any(|file| fs::read(file).is_ok_and(holds))
    }

    /// What the hook adds for an event, with its deadline lifted.
    pub fn hook(&self, event: &Value) -> String {
        let mut hook = self.command(&["hook"]);
        hook.env("WHYDEX_FAULT", "deadline:60000");
        finish(&mut hook, event.to_string().as_bytes()).ok().out
    }
}

/// Of the rows that are turns.
pub fn keys(rows: &[Value]) -> Vec<String> {
    let keys = rows.iter().filter_map(|row| row["turn"].as_str());
    keys.map(str::to_owned).collect()
}
