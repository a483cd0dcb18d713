//! Claude Code as a client.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::{Map, Value};

use super::launch::Launch;
use super::{Client, Installer, PLUGIN_ID, PluginHost, Sandbox, transcript_in};
use whydex_sources::agents::{Agent, ClaudeCode};
use whydex_sources::platform::Shell;

const JUDGE_ARGUMENTS: [&str; 7] = [
    "-p",
    "--tools=",
    "--strict-mcp-config",
    "--no-session-persistence",
    "--disable-slash-commands",
    "--setting-sources=user",
    r#"--settings={"disableAllHooks":true}"#,
];
const JUDGE_VARIABLES: [(&str, &str); 5] = [
    ("CLAUDE_CODE_SAFE_MODE", "1"),
    ("CLAUDE_CODE_DISABLE_CLAUDE_MDS", "1"),
    ("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1"),
    // `@~/.netrc` in a passage would otherwise attach that file.
    ("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1"),
    // Its usual retries outlast the timeout, and would hide a refusal or a rate limit.
    ("CLAUDE_CODE_MAX_RETRIES", "1"),
];

pub(super) struct ClaudeCodeClient;

impl Client for ClaudeCodeClient {
    fn agent(&self) -> &'static dyn Agent {
        &ClaudeCode
    }

    fn command(&self) -> &'static str {
        "claude"
    }

    fn installer(&self) -> Installer {
        Installer::Plugin(&Self)
    }

    fn judge_command(&self, sandbox: &Sandbox, instructions: &str) -> Result<Command> {
        // On Windows the program may be a batch file, whose arguments cannot hold a line end.
        let file = sandbox.files.join("instructions.md");
        std::fs::write(&file, instructions)?;
        let mut command = sandbox.command();
        command.args(JUDGE_ARGUMENTS).envs(JUDGE_VARIABLES);
        command.arg("--system-prompt-file").arg(file);
        Ok(command)
    }

    fn started_in(&self) -> Option<PathBuf> {
        let folder = std::env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from);
        folder.filter(|folder| folder.is_absolute())
    }

    fn file_written<'a>(&self, tool: &str, input: &'a Value) -> Option<&'a str> {
        match tool {
            "Write" | "Edit" | "MultiEdit" => input["file_path"].as_str(),
            _ => None,
        }
    }
}

impl PluginHost for ClaudeCodeClient {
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

    /// A transcript is `projects/<slug>/<id>.jsonl`.
    fn has_sent(&self, event: &Map<String, Value>) -> bool {
        let above = transcript_in(event).and_then(|path| path.ancestors().nth(2));
        above.is_some_and(|folder| folder.ends_with("projects"))
    }
}
