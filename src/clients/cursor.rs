//! Cursor's editor and its CLI read one file of MCP servers, which no command of theirs changes.

use serde_json::json;

use super::{Change, Client, Installer, Setting, Target};
use whydex_sources::Setup;
use whydex_sources::agents::{Agent, Cursor};

pub struct CursorClient;

impl Client for CursorClient {
    fn agent(&self) -> &'static dyn Agent {
        &Cursor
    }

    fn command(&self) -> &'static str {
        "cursor"
    }

    fn is_installed(&self, setup: &Setup) -> bool {
        setup.home_of(self.agent()).is_dir()
    }

    fn installer(&self) -> Installer {
        Installer::Settings(settings)
    }
}

fn settings(target: &Target<'_>) -> Vec<Setting> {
    let server = json!({ "type": "stdio", "command": target.whydex, "args": ["mcp"] });
    vec![Setting {
        file: target.home.join("mcp.json"),
        change: Change::Member(&["mcpServers", "whydex"], server),
    }]
}
