//! pi takes the MCP server by its own command, and the hook as an extension.

use super::{Client, Installer, Setting, Target};
use whydex_sources::agents::{Agent, Pi};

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
    let extension = target.home.join("extensions").join("whydex.js");
    vec![
        // Without this option the model would have to write a script to reach the tools.
        target.server("mcp.json", &[], &["--exposure", "direct", "--"]),
        target.script(extension, include_str!("pi_extension.js")),
    ]
}
