//! The coding agents' programs that take whydex as a plugin. To add one, write a file that implements
//! [`Client`] and put it in [`CLIENTS`].

mod claude_code;
mod codex;
mod files;
mod launch;
mod obstacles;
mod plugin;
mod program;

use anyhow::Result;
use serde_json::Value;

use launch::Launch;
pub use obstacles::{HOOK_RUNS_TWICE, Obstacle};
pub use plugin::{Plugin, PluginState};
use program::Program;
use whydex_sources::agents::Agent;
use whydex_sources::platform::Shell;

/// In the order in which `setup` offers them.
pub const CLIENTS: &[&dyn Client] = &[&claude_code::ClaudeCodeClient, &codex::CodexClient];

const MARKETPLACE: &str = "whydex";
const PLUGIN_ID: &str = "whydex@whydex";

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

    /// What only this client needs before the plugin works.
    fn own_obstacle(&self, _: &Program) -> Result<Option<Obstacle>> {
        Ok(None)
    }

    /// The file that one of its tools has written, going by a `PostToolUse` event.
    fn file_written<'a>(&self, _tool: &str, _input: &'a Value) -> Option<&'a str> {
        None
    }
}
