//! The keys of Claude Code's settings that decide where memory is and what loads.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet};
use serde::Deserialize;

use super::setup::expand_home;
use crate::discovery::disk::Disk;
use crate::discovery::place::Skipped;
use crate::repositories::drives::Drives;

/// A value, and the line that sets it.
#[derive(Clone, Debug)]
pub struct Setting<T> {
    pub value: T,
    pub file: PathBuf,
    pub line: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Every usable `autoMemoryDirectory`, strongest first. The first is the one in force.
    pub directories: Vec<Setting<PathBuf>>,
    /// Those that Claude Code ignores for being relative.
    pub relative: Vec<Setting<PathBuf>>,
    pub enabled: Option<Setting<bool>>,
    /// The globs of `claudeMdExcludes`, from every scope.
    pub(crate) instructions_off: Vec<String>,
    pub(crate) instruction_files: Option<InstructionFiles>,
    /// The files that would set one of these keys if they were JSON, each with what is wrong.
    pub(crate) broken: Vec<Skipped>,
}

/// The option that `/config` calls "Project instructions".
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum InstructionFiles {
    #[default]
    ClaudeMdOrAgentsMd,
    ClaudeMdAndAgentsMd,
    ClaudeMd,
    ManagedOnly,
}

impl InstructionFiles {
    fn set_in(settings: &serde_json::Value) -> Option<Self> {
        let plugins = ["cc-plugin-agents-md@builtin", "agents-md@builtin"];
        let option = |id| &settings["pluginConfigs"][id]["options"]["instructionFiles"];
        (plugins.into_iter()).find_map(|id| Self::deserialize(option(id)).ok())
    }

    pub fn reads_agents_md(self, has_claude_md: bool) -> bool {
        self == Self::ClaudeMdAndAgentsMd || self == Self::ClaudeMdOrAgentsMd && !has_claude_md
    }
}

/// The instruction files that `claudeMdExcludes` keeps from loading.
#[derive(Debug)]
pub(crate) struct SwitchedOff {
    pub patterns: Vec<String>,
    globs: GlobSet,
}

impl SwitchedOff {
    /// A pattern that is no glob switches nothing off.
    pub fn new(patterns: &[String]) -> Self {
        let glob = |pattern: &String| {
            GlobBuilder::new(pattern)
                .literal_separator(true)
                .build()
                .ok()
        };
        Self {
            patterns: patterns.to_vec(),
            globs: GlobSet::new(patterns.iter().filter_map(glob)).unwrap_or_default(),
        }
    }

    pub fn covers(&self, file: &Path) -> bool {
        self.globs.is_match(file)
    }
}

impl Settings {
    /// A file that is missing or is not JSON sets nothing, as in Claude Code.
    pub(crate) fn read(file: &Path, home: &Path, disk: Disk<'_>) -> Self {
        let text = disk.read(file).unwrap_or_default();
        let json: serde_json::Value = match serde_json::from_str(&text) {
            Ok(json) => json,
            Err(error) => {
                let is_of_concern =
                    text.contains("autoMemory") || text.contains("claudeMdExcludes");
                let reason = format!("not valid JSON, so its settings do not count: {error}");
                return Self {
                    broken: Vec::from_iter(is_of_concern.then(|| Skipped::new(file, reason))),
                    ..Self::default()
                };
            }
        };
        let line_of =
            |key: &str| 1 + whydex_text::count_newlines(&text[..text.find(key).unwrap_or(0)]);
        let directory = json["autoMemoryDirectory"]
            .as_str()
            .filter(|value| !value.is_empty())
            .map(|value| Setting {
                value: Drives::seen_from(file).local(&expand_home(Path::new(value), home)),
                file: file.to_owned(),
                line: line_of("autoMemoryDirectory"),
            });
        let (directories, relative) = directory
            .into_iter()
            .partition(|setting| setting.value.is_absolute());
        let enabled = json["autoMemoryEnabled"].as_bool();
        let enabled = enabled.map(|value| Setting {
            value,
            file: file.to_owned(),
            line: line_of("autoMemoryEnabled"),
        });
        let excludes = json["claudeMdExcludes"].as_array().into_iter().flatten();
        let expanded = |glob: &str| expand_home(Path::new(glob), home).display().to_string();
        Self {
            directories,
            relative,
            enabled,
            instruction_files: InstructionFiles::set_in(&json),
            broken: Vec::new(),
            instructions_off: excludes
                .filter_map(|glob| glob.as_str().map(expanded))
                .collect(),
        }
    }

    pub(crate) fn over(mut self, weaker: &Self) -> Self {
        self.directories.extend_from_slice(&weaker.directories);
        self.relative.extend_from_slice(&weaker.relative);
        self.instructions_off
            .extend_from_slice(&weaker.instructions_off);
        self.broken.extend_from_slice(&weaker.broken);
        self.instruction_files = self.instruction_files.or(weaker.instruction_files);
        self.enabled = self.enabled.or_else(|| weaker.enabled.clone());
        self
    }

    /// The setting that switches memory off, if one does.
    pub fn switched_off(&self) -> Option<&Setting<bool>> {
        self.enabled.as_ref().filter(|setting| !setting.value)
    }
}

/// Whether this process's environment forces memory on or off, over every setting.
pub fn memory_forced() -> Option<bool> {
    match std::env::var("CLAUDE_CODE_DISABLE_AUTO_MEMORY")
        .ok()?
        .to_ascii_lowercase()
        .as_str()
    {
        "1" | "true" => Some(false),
        "0" | "false" => Some(true),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stronger_scope_wins() {
        let folder = tempfile::tempdir().unwrap();
        let read = |name: &str, json: &str| {
            std::fs::write(folder.path().join(name), json).unwrap();
            Settings::read(&folder.path().join(name), folder.path(), Disk::UNWATCHED)
        };
        let managed = read(
            "managed",
            "\u{feff}{\n\"autoMemoryDirectory\": \"~/managed/\"}",
        );
        let local = read(
            "local",
            r#"{"autoMemoryDirectory": "here", "autoMemoryEnabled": false}"#,
        );
        let user = read(
            "user",
            r#"{"autoMemoryDirectory": "~/user", "autoMemoryEnabled": true}"#,
        );
        let all = managed.over(&local).over(&read("broken", "{")).over(&user);
        let directories: Vec<_> = all
            .directories
            .iter()
            .map(|s| (s.value.clone(), s.line))
            .collect();
        assert_eq!(
            directories,
            [
                (folder.path().join("managed"), 2),
                (folder.path().join("user"), 1)
            ]
        );
        assert_eq!(all.relative.len(), 1);
        assert!(all.switched_off().unwrap().file.ends_with("local"));
    }
}
