//! What keeps an installed plugin from working as it should, and only the user can change.

use std::path::Path;

use serde_json::Value;

use whydex_sources::platform;
use whydex_text::decode;

const MAX_SETTINGS_BYTES: u64 = 8 << 20;
/// The one obstacle that leaves the hook working.
pub const HOOK_RUNS_TWICE: &str = "The hook runs twice, since it was also added by hand.";

pub struct Obstacle {
    pub problem: &'static str,
    pub fix: String,
}

/// A file that cannot be read has none. The client complains of it by itself.
pub(super) fn obstacle_in_settings(file: &Path) -> Option<Obstacle> {
    let (bytes, _) = platform::read_bytes(file, MAX_SETTINGS_BYTES).ok()?;
    let settings: Value = serde_json::from_str(&decode(&bytes)).ok()?;
    let (problem, cause) = if settings["disableAllHooks"] == true {
        ("All hooks are turned off.", "disableAllHooks")
    } else if names_our_hook(&settings["hooks"]) {
        (HOOK_RUNS_TWICE, "whydex hook")
    } else {
        return None;
    };
    let fix = format!("Take `{cause}` out of {}.", file.display());
    Some(Obstacle { problem, fix })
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
