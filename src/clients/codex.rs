//! Codex as a client.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, anyhow};
use serde_json::{Map, Value, json};
use toml::Table;

use super::program::Program;
use super::{Client, Installer, Obstacle, PLUGIN_ID, PluginHost, Sandbox, transcript_in};
use whydex_sources::agents::{Agent, Codex};
use whydex_sources::platform::{is_absent, symlink};

/// The user's settings that say where a request goes, as whom, and what is reported of it.
const KEPT_FOR_JUDGE: &str = "model model_provider model_providers model_context_window oss_provider \
    openai_base_url chatgpt_base_url forced_login_method forced_chatgpt_workspace_id analytics feedback otel";
const MOST_CATALOG_MEGABYTES: u64 = 50;

pub(super) struct CodexClient;

impl Client for CodexClient {
    fn agent(&self) -> &'static dyn Agent {
        &Codex
    }

    fn command(&self) -> &'static str {
        "codex"
    }

    fn installer(&self) -> Installer {
        Installer::Plugin(&Self)
    }

    /// No flag keeps Codex from the AGENTS.md and the MCP servers in its home, so it gets another.
    fn judge_command(&self, sandbox: &Sandbox, instructions: &str) -> Result<Command> {
        let (home, users_home) = (&sandbox.files, sandbox.setup.home_of(&Codex));
        // A token that Codex renews must reach the user's file, so a copy would log them out.
        for name in ["auth.json", ".env"] {
            let (file, link) = (users_home.join(name), home.join(name));
            if file.exists() {
                symlink(&file, &link).or_else(|_| fs::hard_link(&file, &link))?;
            }
        }
        let mut settings: Table = include_str!("codex_judge.toml").parse()?;
        settings.extend(provider_settings(&users_home.join("config.toml"))?);
        settings.insert("instructions".into(), instructions.into());
        let skills = settings["skills"]
            .as_table_mut()
            .context("skills are a table")?;
        skills.insert(
            "config".into(),
            skills_turned_off(&sandbox.setup.home).into(),
        );
        fs::write(home.join("config.toml"), settings.to_string())?;
        fs::write(
            home.join("models.json"),
            models_without_tools(sandbox)?.to_string(),
        )?;
        let mut command = sandbox.command();
        command.args([
            "exec",
            "--ephemeral",
            "--skip-git-repo-check",
            "--sandbox=read-only",
        ]);
        command
            .env("CODEX_HOME", home)
            .env_remove("CODEX_SQLITE_HOME");
        Ok(command)
    }
}

impl PluginHost for CodexClient {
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

    /// It sets no variable for a hook, and a session that is not saved has no transcript.
    fn has_sent(&self, event: &Map<String, Value>) -> bool {
        let name = transcript_in(event).and_then(|path| path.file_name()?.to_str());
        event.contains_key("turn_id") || name.is_some_and(|name| name.starts_with("rollout-"))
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

fn provider_settings(file: &Path) -> Result<Table> {
    let text = match fs::read_to_string(file) {
        Err(error) if is_absent(&error) => String::new(),
        read => read?,
    };
    // The parser's own error quotes the line, which may hold a key.
    let mut settings: Table = text
        .parse()
        .map_err(|_| anyhow!("{} is not TOML", file.display()))?;
    let profile = || {
        settings
            .get("profiles")?
            .get(settings.get("profile")?.as_str()?)?
            .as_table()
            .cloned()
    };
    settings.extend(profile().unwrap_or_default());
    settings.retain(|key, _| KEPT_FOR_JUDGE.split(' ').any(|kept| kept == key));
    Ok(settings)
}

/// These lie outside its home, and `$name` in a passage would add one to the prompt.
fn skills_turned_off(home: &Path) -> Vec<Table> {
    let files = walkdir::WalkDir::new(home.join(".agents/skills")).follow_links(true);
    let skills = files
        .into_iter()
        .flatten()
        .filter(|it| it.file_name() == "SKILL.md");
    let paths = skills.map(|it| it.path().display().to_string());
    paths
        .map(|path| toml::toml! { path = path enabled = false })
        .collect()
}

/// Some tools come with a model's entry in the catalog, whatever the settings say.
fn models_without_tools(sandbox: &Sandbox) -> Result<Value> {
    let listed = sandbox.run(
        sandbox.command().args(["debug", "models"]),
        "",
        MOST_CATALOG_MEGABYTES,
    )?;
    let mut catalog: Value = listed.parse().context("it did not list its models")?;
    let models = catalog.get_mut("models").and_then(Value::as_array_mut);
    for model in models.into_iter().flatten().filter(|it| it.is_object()) {
        model["tool_mode"] = Value::Null;
        model["apply_patch_tool_type"] = Value::Null;
        model["experimental_supported_tools"] = json!([]);
        model["supports_search_tool"] = json!(false);
    }
    Ok(catalog)
}
