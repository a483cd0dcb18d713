//! The coding agents' programs that take whydex as a plugin. To add one, write a file that implements
//! [`Client`] and put it in [`CLIENTS`].

mod claude_code;
mod codex;
mod files;
mod launch;
mod obstacles;
mod plugin;
mod program;
mod sandbox;

use std::process::Command;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Map, Value};

use launch::Launch;
pub use obstacles::{HOOK_RUNS_TWICE, Obstacle};
pub use plugin::{Plugin, PluginState};
use program::Program;
pub use program::find_program;
pub use sandbox::Sandbox;
use whydex_sources::agents::Agent;
use whydex_sources::platform::Shell;

/// In the order in which `setup` offers them.
pub const CLIENTS: &[&dyn Client] = &[&claude_code::ClaudeCodeClient, &codex::CodexClient];

const MARKETPLACE: &str = "whydex";
const PLUGIN_ID: &str = "whydex@whydex";

/// Every client runs the same `whydex hook`. The event counts before the environment, since one
/// client may have been started from another's shell.
pub fn sender_of(event: &Map<String, Value>) -> &'static dyn Client {
    let is_set = |name: &&str| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    let is_around = |client: &&dyn Client| client.agent().shell_variables().iter().any(is_set);
    let clients = || CLIENTS.iter().copied();
    let sender = clients().find(|client| client.has_sent(event));
    sender
        .or_else(|| clients().find(is_around))
        .unwrap_or(CLIENTS[0])
}

fn transcript_in(event: &Map<String, Value>) -> Option<&Path> {
    event.get("transcript_path")?.as_str().map(Path::new)
}

pub trait Client: Sync {
    /// It gives the name that `setup` takes, and the folder of the client's settings.
    fn agent(&self) -> &'static dyn Agent;

    /// Its name in a sentence.
    fn title(&self) -> &'static str;

    fn command(&self) -> &'static str;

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

    /// Has it answer the prompt on its stdin by `instructions` alone. It keeps the user's login and
    /// provider, but has no tools, hooks or other instructions, and saves no session.
    fn judge_command(&self, sandbox: &Sandbox, instructions: &str) -> Result<Command>;

    /// What only this client needs before the plugin works.
    fn own_obstacle(&self, _: &Program) -> Result<Option<Obstacle>> {
        Ok(None)
    }

    /// Whether a hook's event shows that this client sent it.
    fn has_sent(&self, event: &Map<String, Value>) -> bool;

    /// The folder that it was started in, if it tells its hooks.
    fn started_in(&self) -> Option<PathBuf> {
        None
    }

    /// The file that one of its tools has written, going by a `PostToolUse` event.
    fn file_written<'a>(&self, _tool: &str, _input: &'a Value) -> Option<&'a str> {
        None
    }
}
