//! VS Code takes the MCP server in a file. Its prompt hook cannot add context, so it gets none.

use serde_json::json;

use super::{Change, Client, Installer, Setting, Target};
use whydex_sources::Setup;
use whydex_sources::agents::{Agent, CopilotChat};

pub struct CopilotChatClient;

impl Client for CopilotChatClient {
    fn agent(&self) -> &'static dyn Agent {
        &CopilotChat
    }

    fn command(&self) -> &'static str {
        "code"
    }

    fn is_installed(&self, setup: &Setup) -> bool {
        setup.home_of(self.agent()).is_dir()
    }

    fn installer(&self) -> Installer {
        Installer::Settings(settings)
    }
}

/// `code --add-mcp` would open a window, and no command takes a server out.
fn settings(target: &Target<'_>) -> Vec<Setting> {
    let server = json!({ "type": "stdio", "command": target.whydex, "args": ["mcp"] });
    vec![Setting {
        file: target.home.join("mcp.json"),
        change: Change::Member(&["servers", "whydex"], server),
    }]
}
