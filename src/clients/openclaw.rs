//! OpenClaw takes the MCP server by its own command, and the hook as a plugin that its settings allow.

use serde_json::{Map, Value, json};

use super::json_file::Keys;
use super::{Change, Client, Installer, Setting, Target};
use whydex_sources::agents::{Agent, OpenClaw};

pub struct OpenClawClient;

impl Client for OpenClawClient {
    fn agent(&self) -> &'static dyn Agent {
        &OpenClaw
    }

    fn command(&self) -> &'static str {
        "openclaw"
    }

    fn installer(&self) -> Installer {
        Installer::Settings(settings)
    }
}

fn settings(target: &Target<'_>) -> Vec<Setting> {
    let folder = target.home.join("extensions").join("whydex");
    let file = |name: &str, json: Value| Setting {
        file: folder.join(name),
        change: Change::File(format!("{json:#}\n")),
    };
    let command = |keys: Keys, noun: &str, name: &str, value: Value| Setting {
        file: target.home.join("openclaw.json"),
        change: Change::Command {
            keys,
            add: [noun, "set", name, &value.to_string()]
                .map(String::from)
                .into(),
            remove: [noun, "unset", name].map(String::from).into(),
        },
    };
    // It passes none of its variables on to a server.
    let variables = target.setup.environment().into_iter();
    let env =
        Map::from_iter(variables.map(|(name, path)| (name.into(), path.to_string_lossy().into())));
    let server = json!({ "command": target.whydex, "args": ["mcp"], "env": env });
    // Without this access no plugin sees a prompt. The program tells whose entry it is.
    let entry = json!({
        "enabled": true,
        "hooks": { "allowConversationAccess": true },
        "config": { "program": target.whydex },
    });
    let package =
        json!({ "name": "whydex", "type": "module", "openclaw": { "extensions": ["./index.js"] } });
    let manifest = json!({ "id": "whydex", "activation": { "onStartup": true }, "configSchema": { "type": "object" } });
    vec![
        command(&["mcp", "servers", "whydex"], "mcp", "whydex", server),
        command(
            &["plugins", "entries", "whydex"],
            "config",
            "plugins.entries.whydex",
            entry,
        ),
        target.script(folder.join("index.js"), include_str!("openclaw.js")),
        file("openclaw.plugin.json", manifest),
        file("package.json", package),
    ]
}
