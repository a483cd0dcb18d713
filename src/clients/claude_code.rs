//! Claude Code as a client.

use anyhow::{Context, Result};
use serde_json::Value;

use super::launch::Launch;
use super::{Client, PLUGIN_ID};
use whydex_sources::agents::{Agent, ClaudeCode};
use whydex_sources::platform::Shell;

pub(super) struct ClaudeCodeClient;

impl Client for ClaudeCodeClient {
    fn agent(&self) -> &'static dyn Agent {
        &ClaudeCode
    }

    fn title(&self) -> &'static str {
        "Claude Code"
    }

    fn command(&self) -> &'static str {
        "claude"
    }

    fn hooks_file(&self) -> &'static str {
        "settings.json"
    }

    /// On Windows it takes Git Bash or else PowerShell, and no quoting suits both. It can do without
    /// a shell elsewhere too, but an older release would drop the arguments, and the usage error
    /// would erase the prompt.
    fn launch(&self) -> Launch {
        match Shell::NATIVE {
            Shell::PowerShell => Launch::Direct,
            shell => Launch::Through(shell),
        }
    }

    fn find_plugin<'a>(&self, list: &'a Value) -> Result<Option<&'a Value>> {
        let is_users = |row: &Value| row["scope"].is_null() || row["scope"] == "user";
        let mut rows = list.as_array().context("it is no list")?.iter();
        Ok(rows.find(|row| row["id"] == PLUGIN_ID && is_users(row)))
    }

    /// `install` leaves a plugin that is there already at its old version.
    fn install_verbs(&self) -> &'static [&'static str] {
        &["install", "update"]
    }

    fn removal_verb(&self) -> &'static str {
        "uninstall"
    }

    fn file_written<'a>(&self, tool: &str, input: &'a Value) -> Option<&'a str> {
        match tool {
            "Write" | "Edit" | "MultiEdit" => input["file_path"].as_str(),
            _ => None,
        }
    }
}
