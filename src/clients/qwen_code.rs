//! Qwen Code takes the MCP server by its own command, and the hook in its settings.

use serde_json::{Map, Value, json};

use super::json_file::Keys;
use super::{Client, Installer, Setting, Target, transcript_in};
use whydex_sources::agents::{Agent, QwenCode};

const EVENTS: [Keys; 4] = [
    &["hooks", "UserPromptSubmit"],
    &["hooks", "Stop"],
    &["hooks", "SessionStart"],
    &["hooks", "SessionEnd"],
];

pub struct QwenCodeClient;

impl Client for QwenCodeClient {
    fn agent(&self) -> &'static dyn Agent {
        &QwenCode
    }

    fn command(&self) -> &'static str {
        "qwen"
    }

    fn installer(&self) -> Installer {
        Installer::Settings(settings)
    }

    /// Its events have Claude Code's names, but its transcripts lie elsewhere. With its recording
    /// turned off it names none.
    fn read_event(&self, payload: Map<String, Value>) -> Option<Map<String, Value>> {
        let folder = transcript_in(&payload).and_then(|transcript| transcript.parent());
        (folder.is_none_or(|it| it.ends_with("chats"))).then_some(payload)
    }
}

fn settings(target: &Target<'_>) -> Vec<Setting> {
    let command = target.hook_command();
    // It takes a timeout of 1000 or more for milliseconds, as its older releases take any.
    let mut hook =
        json!({ "name": "whydex", "type": "command", "command": command, "timeout": 5000 });
    if cfg!(windows) {
        hook["shell"] = "powershell".into();
    }
    let mut settings = vec![target.server("settings.json", &["--scope", "user"], &[])];
    settings.extend(EVENTS.map(|keys| target.hook("settings.json", keys, &hook)));
    settings
}
