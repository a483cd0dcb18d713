//! The only file that uses serde_yaml, which is no longer maintained.
//!
//! Its parser is quadratic in nesting, and aliases can multiply a `Value` without bound. So input
//! is limited first, and is only ever read into types that do not nest.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

/// The keys that whydex understands.
pub(super) const KNOWN_KEYS: [&str; 5] =
    ["name", "description", "type", "modified", "originSessionId"];

const MAX_BYTES: usize = 16 * 1024;
const MAX_BRACKETS: usize = 256;

fn is_tame(yaml: &str) -> bool {
    yaml.len() <= MAX_BYTES
        && yaml.bytes().filter(|byte| b"[{".contains(byte)).count() <= MAX_BRACKETS
}

/// Decodes a quoted or block scalar.
pub(super) fn scalar(yaml: &str) -> Option<String> {
    // `"fast" #1 mode` is valid YAML, but what follows the quote is no comment to its writer.
    let is_whole =
        yaml.starts_with(['|', '>']) || yaml.ends_with(['"', '\'']) || yaml.contains(" # ");
    (is_tame(yaml) && is_whole)
        .then(|| serde_yaml::from_str(yaml).ok())
        .flatten()
}

/// The known keys of a mapping written as `{type: feedback}`.
pub(super) fn known_in_mapping(yaml: &str) -> Vec<(&'static str, String)> {
    #[derive(Default, Deserialize)]
    struct Known {
        #[serde(alias = "Name")]
        name: Option<String>,
        #[serde(alias = "Description")]
        description: Option<String>,
        #[serde(rename = "type", alias = "Type")]
        kind: Option<String>,
        #[serde(alias = "Modified")]
        modified: Option<String>,
        #[serde(rename = "originSessionId")]
        session: Option<String>,
    }
    let known: Known = is_tame(yaml)
        .then(|| serde_yaml::from_str(yaml).ok())
        .flatten()
        .unwrap_or_default();
    let values = [
        known.name,
        known.description,
        known.kind,
        known.modified,
        known.session,
    ];
    KNOWN_KEYS
        .into_iter()
        .zip(values)
        .filter_map(|(key, value)| Some((key, value?)))
        .collect()
}

/// The line, from 1, at which a strict reader gives up, and its reason.
pub(super) fn first_error(yaml: &str) -> Option<(u32, String)> {
    if !is_tame(yaml) {
        return Some((1, "it is too large or too deeply nested to check".into()));
    }
    let error = serde_yaml::from_str::<Option<BTreeMap<String, IgnoredAny>>>(yaml).err()?;
    let message = error.to_string();
    let reason = message.split(" at line ").next().unwrap_or_default();
    // A type error quotes the text that it met, which may hold a secret.
    let reason = if reason.contains("invalid type") {
        "it is not a list of keys"
    } else {
        reason
    };
    Some((
        error.location().map_or(1, |at| at.line() as u32),
        reason.to_owned(),
    ))
}
