//! Codex as a client.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::program::Program;
use super::{Client, Obstacle, PLUGIN_ID};
use whydex_sources::agents::{Agent, Codex};

pub(super) struct CodexClient;

impl Client for CodexClient {
    fn agent(&self) -> &'static dyn Agent {
        &Codex
    }

    fn title(&self) -> &'static str {
        "Codex"
    }

    fn command(&self) -> &'static str {
        "codex"
    }

    fn hooks_file(&self) -> &'static str {
        "hooks.json"
    }

    fn find_plugin<'a>(&self, list: &'a Value) -> Result<Option<&'a Value>> {
        let rows = list["installed"]
            .as_array()
            .context("it has no `installed`")?;
        Ok(rows.iter().find(|row| row["pluginId"] == PLUGIN_ID))
    }

    fn install_verbs(&self) -> &'static [&'static str] {
        &["add"]
    }

    fn removal_verb(&self) -> &'static str {
        "remove"
    }

    /// Codex silently skips a hook until the user has trusted it, and again once the hook has
    /// changed. Only its app server tells.
    fn own_obstacle(&self, codex: &Program) -> Result<Option<Obstacle>> {
        let client = json!({ "name": "whydex", "version": env!("CARGO_PKG_VERSION") });
        let messages = [
            json!({ "id": 1, "method": "initialize", "params": { "clientInfo": client } }),
            json!({ "method": "initialized" }),
            json!({ "id": 2, "method": "hooks/list", "params": {} }),
        ];
        let reply = codex.call(&["app-server"], &messages)?;
        let hooks = reply["result"]["data"][0]["hooks"].as_array();
        let is_untrusted = |hook: &Value| {
            hook["pluginId"] == PLUGIN_ID
                && matches!(hook["trustStatus"].as_str(), Some("untrusted" | "modified"))
        };
        let mut hooks = hooks.context("Codex did not list its hooks")?.iter();
        Ok(hooks.any(is_untrusted).then(|| Obstacle {
            problem: "Codex skips the plugin's hooks until you trust them.",
            fix: "Start `codex`, and review them with /hooks.".into(),
        }))
    }
}
