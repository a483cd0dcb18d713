//! Copilot CLI takes the MCP server by its own command, and the hook in a file of ours.

use serde_json::{Map, Value, json};

use super::{Change, Client, Installer, Setting, Target};
use whydex_sources::agents::{Agent, CopilotCli};

/// An event that has Claude Code's name is sent with Claude Code's fields.
const EVENTS: [&str; 4] = ["UserPromptSubmit", "Stop", "SessionStart", "SessionEnd"];

pub struct CopilotCliClient;

impl Client for CopilotCliClient {
    fn agent(&self) -> &'static dyn Agent {
        &CopilotCli
    }

    fn command(&self) -> &'static str {
        "copilot"
    }

    fn installer(&self) -> Installer {
        Installer::Settings(settings)
    }

    /// VS Code runs the same file of hooks. A subagent's prompt is no person's.
    fn read_event(&self, payload: Map<String, Value>) -> Option<Map<String, Value>> {
        let is_its_own = std::env::var_os("COPILOT_CLI").is_some();
        (is_its_own && !payload.contains_key("agent_id")).then_some(payload)
    }

    fn reply(&self, _event: &str, context: &str) -> Value {
        json!({ "additionalContext": context })
    }
}

fn settings(target: &Target<'_>) -> Vec<Setting> {
    let hook = json!([{ "type": "command", "command": target.hook_command(), "timeoutSec": 5 }]);
    let hooks = Value::from_iter(EVENTS.map(|event| (event, hook.clone())));
    vec![
        target.server("mcp-config.json", &[], &["--"]),
        Setting {
            file: target.home.join("hooks").join("whydex.json"),
            change: Change::File(format!("{:#}\n", json!({ "version": 1, "hooks": hooks }))),
        },
    ]
}
