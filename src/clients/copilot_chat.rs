//! VS Code takes the MCP server in a file. Its prompt hook cannot add context, so it gets none.

use super::{Client, Installer, Setting, Target};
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
    vec![target.server_in_mcp_json(&["servers", "whydex"])]
}
