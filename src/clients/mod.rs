//! The coding agents' programs that whydex can be installed in. To add one, write a file that
//! implements [`Client`] and put it in [`CLIENTS`].

mod claude_code;
mod codex;
mod copilot_chat;
mod copilot_cli;
mod cursor;
mod files;
mod gemini_cli;
mod json_file;
mod launch;
mod obstacles;
mod openclaw;
mod opencode;
mod pi;
mod plugin;
mod program;
mod qwen_code;
mod sandbox;
mod settings;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail};
use serde_json::{Map, Value, json};

use launch::Launch;
pub use obstacles::{HOOK_RUNS_TWICE, Obstacle};
pub use plugin::{Plugin, PluginState};
use program::Program;
pub use program::find_program;
pub use sandbox::Sandbox;
pub use settings::{Change, Setting, Settings, Target};
use whydex_sources::Setup;
use whydex_sources::agents::Agent;
use whydex_sources::platform::Shell;

/// In the order in which `setup` offers them.
pub const CLIENTS: &[&dyn Client] = &[
    &claude_code::ClaudeCodeClient,
    &codex::CodexClient,
    &copilot_chat::CopilotChatClient,
    &copilot_cli::CopilotCliClient,
    &cursor::CursorClient,
    &gemini_cli::GeminiCliClient,
    &openclaw::OpenClawClient,
    &opencode::OpencodeClient,
    &pi::PiClient,
    &qwen_code::QwenCodeClient,
];

const MARKETPLACE: &str = "whydex";
const PLUGIN_ID: &str = "whydex@whydex";

/// Fields that only an editor or Copilot sends. Those also run the hooks in Claude Code's settings.
const FOREIGN_FIELDS: [&str; 5] = [
    "cursor_version",
    "conversation_id",
    "hookEventName",
    "sessionId",
    "timestamp",
];

pub fn client_named(name: &str) -> Option<&'static dyn Client> {
    CLIENTS.iter().copied().find(|it| it.agent().name() == name)
}

/// The clients that take our plugin run the same `whydex hook`. The event counts before the
/// environment, since one client may have been started from another's shell.
pub fn sender_of(event: &Map<String, Value>) -> Option<&'static dyn Client> {
    let is_set = |name: &&str| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    let hosts = || {
        CLIENTS
            .iter()
            .filter_map(|client| match client.installer() {
                Installer::Plugin(host) => Some(host),
                Installer::Settings(_) => None,
            })
    };
    if let Some(sender) = hosts().find(|host| host.has_sent(event)) {
        return Some(sender);
    }
    if FOREIGN_FIELDS
        .iter()
        .any(|field| event.contains_key(*field))
    {
        return None;
    }
    let around = hosts().find(|host| host.agent().shell_variables().iter().any(is_set));
    Some(around.or(hosts().next())?)
}

fn transcript_in(event: &Map<String, Value>) -> Option<&Path> {
    event.get("transcript_path")?.as_str().map(Path::new)
}

pub enum Installer {
    Plugin(&'static dyn PluginHost),
    /// Lists what gives the client our MCP server, and our hook if it can add to a prompt.
    Settings(fn(&Target<'_>) -> Vec<Setting>),
}

pub trait Client: Sync {
    /// It gives the name that `setup` takes, and the folder of the client's settings.
    fn agent(&self) -> &'static dyn Agent;

    fn command(&self) -> &'static str;

    fn is_installed(&self, setup: &Setup) -> bool {
        find_program(self.command(), setup).is_some()
    }

    fn installer(&self) -> Installer;

    /// Has it answer the prompt on its stdin by `instructions` alone. It keeps the user's login and
    /// provider, but has no tools, hooks or other instructions, and saves no session.
    fn judge_command(&self, _: &Sandbox, _instructions: &str) -> Result<Command> {
        bail!("{} cannot be a judge", self.agent().title())
    }

    /// What `whydex hook --client NAME` was sent, with Claude Code's names for the event and its
    /// fields. `None` if another client sent it.
    fn read_event(&self, payload: Map<String, Value>) -> Option<Map<String, Value>> {
        Some(payload)
    }

    /// What the hook prints to add `context`. The event has Claude Code's name for it.
    fn reply(&self, event: &str, context: &str) -> Value {
        json!({ "hookSpecificOutput": { "hookEventName": event, "additionalContext": context } })
    }

    /// The folder that it was started in, if it tells its hooks.
    fn started_in(&self) -> Option<PathBuf> {
        None
    }

    /// The file that one of its tools has written, going by a `PostToolUse` event.
    fn file_written<'a>(&self, _tool: &str, _input: &'a Value) -> Option<&'a str> {
        None
    }
}

/// A client that installs our plugin from a marketplace, by its `plugin` commands.
pub trait PluginHost: Client {
    /// The file in its folder where a person may have added hooks by hand.
    fn hooks_file(&self) -> &'static str;

    fn launch(&self) -> Launch {
        Launch::Through(Shell::NATIVE)
    }

    /// Our plugin's row in what `plugin list --json` has printed, if it is installed for the user.
    fn find_plugin<'a>(&self, list: &'a Value) -> Result<Option<&'a Value>>;

    /// The verbs of `plugin VERB ID` that install the plugin or bring it up to date, in order.
    fn install_verbs(&self) -> &'static [&'static str];

    fn removal_verb(&self) -> &'static str;

    /// What only this client needs before the plugin works.
    fn own_obstacle(&self, _: &Program) -> Result<Option<Obstacle>> {
        Ok(None)
    }

    /// Whether a hook's event shows that this client sent it.
    fn has_sent(&self, event: &Map<String, Value>) -> bool;
}
