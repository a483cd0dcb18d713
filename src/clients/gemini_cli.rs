//! Gemini CLI takes the MCP server by its own command, and the hook in its settings.

use serde_json::{Map, Value, json};

use super::json_file::Keys;
use super::{Client, Installer, Setting, Target};
use whydex_sources::agents::{Agent, GeminiCli};

/// Each event's place in the settings, and Claude Code's name for it.
const EVENTS: [(Keys, &str); 4] = [
    (&["hooks", "BeforeAgent"], "UserPromptSubmit"),
    (&["hooks", "AfterAgent"], "Stop"),
    (&["hooks", "SessionStart"], "SessionStart"),
    (&["hooks", "SessionEnd"], "SessionEnd"),
];

pub struct GeminiCliClient;

impl Client for GeminiCliClient {
    fn agent(&self) -> &'static dyn Agent {
        &GeminiCli
    }

    fn command(&self) -> &'static str {
        "gemini"
    }

    fn installer(&self) -> Installer {
        Installer::Settings(settings)
    }

    fn read_event(&self, mut payload: Map<String, Value>) -> Option<Map<String, Value>> {
        let name = payload.get_mut("hook_event_name")?;
        *name = EVENTS.iter().find(|(keys, _)| *name == keys[1])?.1.into();
        Some(payload)
    }

    fn reply(&self, _event: &str, context: &str) -> Value {
        json!({ "hookSpecificOutput": { "hookEventName": "BeforeAgent", "additionalContext": context } })
    }
}

fn settings(target: &Target<'_>) -> Vec<Setting> {
    let command = target.hook_command();
    let hook = json!({ "name": "whydex", "type": "command", "command": command, "timeout": 5000 });
    let mut settings = vec![target.server("settings.json", &["--scope", "user"], &[])];
    settings.extend(EVENTS.map(|(keys, _)| target.hook("settings.json", keys, &hook)));
    settings
}
