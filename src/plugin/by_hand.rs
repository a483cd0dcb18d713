//! What a person may have put in a client's settings that works against the plugin.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::client::Client;
use whydex_sources::platform;
use whydex_text::decode;

const MAX_SETTINGS_BYTES: u64 = 8 << 20;

pub(super) struct HookSettings {
    pub file: PathBuf,
    json: Value,
}

impl HookSettings {
    /// A file that cannot be read says nothing. The client complains of it by itself.
    pub fn read(client: Client, config_dir: &Path) -> Self {
        let file = config_dir.join(match client {
            Client::ClaudeCode => "settings.json",
            Client::Codex => "hooks.json",
        });
        let bytes = platform::read_bytes(&file, MAX_SETTINGS_BYTES).map(|(bytes, _)| bytes);
        let json = serde_json::from_str(&decode(&bytes.unwrap_or_default())).unwrap_or_default();
        Self { file, json }
    }

    pub fn disables_all_hooks(&self) -> bool {
        self.json["disableAllHooks"] == true
    }

    pub fn runs_our_hook(&self) -> bool {
        names_our_hook(&self.json["hooks"])
    }
}

fn names_our_hook(value: &Value) -> bool {
    match value {
        Value::String(command) => {
            let plain = command.replace(['"', '\''], "").replace(".exe", "");
            plain.contains("whydex hook")
        }
        Value::Array(items) => items.iter().any(names_our_hook),
        Value::Object(fields) => fields.values().any(names_our_hook),
        _ => false,
    }
}
