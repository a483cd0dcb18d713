//! opencode loads a script from its folder of plugins, and ours adds both the MCP server and the hook.
//! So no setting changes, which matters since no command of opencode's takes a server out again.

use super::{Client, Installer, Setting, Target};
use whydex_sources::agents::{Agent, Opencode};

pub struct OpencodeClient;

impl Client for OpencodeClient {
    fn agent(&self) -> &'static dyn Agent {
        &Opencode
    }

    fn command(&self) -> &'static str {
        "opencode"
    }

    fn installer(&self) -> Installer {
        Installer::Settings(settings)
    }
}

fn settings(target: &Target<'_>) -> Vec<Setting> {
    let file = target.home.join("plugins").join("whydex.js");
    vec![target.script(file, include_str!("opencode.js"))]
}
