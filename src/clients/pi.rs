//! pi takes the MCP server by its own command, and the hook as an extension.

use serde_json::Value;

use super::{Change, Client, Installer, Setting, Target};
use whydex_sources::agents::{Agent, Pi};

const EXTENSION: &str = include_str!("pi_extension.js");

pub struct PiClient;

impl Client for PiClient {
    fn agent(&self) -> &'static dyn Agent {
        &Pi
    }

    fn command(&self) -> &'static str {
        "pi"
    }

    fn installer(&self) -> Installer {
        Installer::Settings(settings)
    }
}

fn settings(target: &Target<'_>) -> Vec<Setting> {
    let hook = Value::from_iter(target.hook_words()).to_string();
    vec![
        // Without this option the model would have to write a script to reach the tools.
        target.server("mcp.json", &[], &["--exposure", "direct", "--"]),
        Setting {
            file: target.home.join("extensions").join("whydex.js"),
            change: Change::File(EXTENSION.replace("HOOK_WORDS", &hook)),
        },
    ]
}
