//! The clients that take the plugin, and how each lists what it has installed.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Deserialize;

use whydex_sources::Setup;

pub(super) const MARKETPLACE: &str = "whydex";
pub(super) const PLUGIN_ID: &str = "whydex@whydex";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Client {
    ClaudeCode,
    Codex,
}

/// A row of `plugin list --json`.
#[derive(Deserialize)]
pub(super) struct Listed {
    #[serde(alias = "pluginId")]
    id: String,
    /// Only Claude Code has scopes.
    scope: Option<String>,
    pub version: Option<String>,
    pub enabled: Option<bool>,
    #[serde(default)]
    pub errors: Vec<serde_json::Value>,
}

impl Client {
    pub fn title(self) -> &'static str {
        match self {
            Self::ClaudeCode => "Claude Code",
            Self::Codex => "Codex",
        }
    }

    pub fn command(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude",
            Self::Codex => "codex",
        }
    }

    pub(super) fn config_dir(self, setup: &Setup) -> PathBuf {
        match self {
            Self::ClaudeCode => setup.claude_dir.clone(),
            Self::Codex => setup.codex_home.clone(),
        }
    }

    /// Our plugin as installed for the user, among all that `plugin list --json` has printed.
    pub(super) fn find_plugin(self, printed: &str) -> Result<Option<Listed>> {
        #[derive(Deserialize)]
        struct CodexList {
            installed: Vec<Listed>,
        }
        let plugins: serde_json::Result<Vec<Listed>> = match self {
            Self::ClaudeCode => serde_json::from_str(printed),
            Self::Codex => serde_json::from_str(printed).map(|list: CodexList| list.installed),
        };
        let plugins = plugins
            .with_context(|| format!("cannot read the list of plugins from {}", self.title()))?;
        Ok(plugins.into_iter().find(|plugin| {
            plugin.id == PLUGIN_ID && plugin.scope.as_ref().is_none_or(|scope| scope == "user")
        }))
    }
}
