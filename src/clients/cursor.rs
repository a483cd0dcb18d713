//! Cursor's editor and its CLI read one file of MCP servers, which no command of theirs changes.

use super::{Client, Installer, Setting, Target};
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
    vec![target.server_in_mcp_json(&["mcpServers", "whydex"])]
}
