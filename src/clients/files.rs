//! The plugin's files, as built into the program, made to name the program by its whole path.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;
use xxhash_rust::xxh3::Xxh3;

use super::launch::Launch;
use whydex_sources::store::write_durably;

struct PluginTemplate {
    path: &'static str,
    text: &'static str,
}

macro_rules! template {
    ($path:literal) => {
        PluginTemplate {
            path: $path,
            text: include_str!(concat!("../../", $path)),
        }
    };
}

const MARKETPLACE: PluginTemplate = template!(".claude-plugin/marketplace.json");
const MANIFEST: PluginTemplate = template!("plugin/.claude-plugin/plugin.json");
const SERVERS: PluginTemplate = template!("plugin/.mcp.json");
const HOOKS: PluginTemplate = template!("plugin/hooks/hooks.json");
const SKILLS: [PluginTemplate; 2] = [
    template!("plugin/skills/recall/SKILL.md"),
    template!("plugin/skills/tidy/SKILL.md"),
];

pub(super) struct PluginFiles {
    /// Our version and a hash of the files. A client that keeps a copy of them goes by it.
    pub version: String,
    texts: Vec<(&'static str, String)>,
}

impl PluginFiles {
    pub fn new(program: &Path, launch: Launch) -> Result<Self> {
        let program = program
            .to_str()
            .with_context(|| format!("a plugin cannot name {program:?}, which is not UTF-8"))?;
        let mut servers: Value = serde_json::from_str(SERVERS.text)?;
        servers["mcpServers"]["whydex"]["command"] = program.into();
        let mut texts = vec![
            (MARKETPLACE.path, MARKETPLACE.text.to_owned()),
            (SERVERS.path, format!("{servers:#}\n")),
            (HOOKS.path, format!("{:#}\n", hooks(program, launch)?)),
        ];
        for PluginTemplate { path, text } in SKILLS {
            let place = format!("If the shell does not find `whydex`, it is `{program}`.");
            texts.push((path, format!("{text}\n{place}\n")));
        }

        let mut hash = Xxh3::new();
        hash.update(MANIFEST.text.as_bytes());
        for (_, text) in &texts {
            hash.update(text.as_bytes());
        }
        let version = format!("{}+{:08x}", env!("CARGO_PKG_VERSION"), hash.digest() >> 32);
        let mut manifest: Value = serde_json::from_str(MANIFEST.text)?;
        manifest["version"] = version.as_str().into();
        texts.push((MANIFEST.path, format!("{manifest:#}\n")));
        Ok(Self { version, texts })
    }

    pub fn are_in(&self, folder: &Path) -> bool {
        self.texts.iter().all(|(path, text)| {
            fs::read(folder.join(path)).is_ok_and(|bytes| bytes == text.as_bytes())
        })
    }

    /// Each file is replaced in one step, since a client may be reading the folder.
    pub fn write_to(&self, folder: &Path) -> Result<()> {
        for (path, text) in &self.texts {
            let path = folder.join(path);
            write_durably(&path, text.as_bytes())
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(())
    }
}

/// The program that the files in `folder` run.
pub(super) fn program_named_in(folder: &Path) -> Option<PathBuf> {
    let servers: Value = serde_json::from_slice(&fs::read(folder.join(SERVERS.path)).ok()?).ok()?;
    Some(servers["mcpServers"]["whydex"]["command"].as_str()?.into())
}

fn hooks(program: &str, launch: Launch) -> Result<Value> {
    let mut file: Value = serde_json::from_str(HOOKS.text)?;
    let events = file["hooks"].as_object_mut().context("no events")?;
    for groups in events.values_mut() {
        for group in groups.as_array_mut().context("no groups of hooks")? {
            for hook in group["hooks"].as_array_mut().context("no hooks")? {
                launch.point_hook_at(program, hook);
            }
        }
    }
    Ok(file)
}
