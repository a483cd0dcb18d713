//! The folders that discovery starts from, and which of the three kinds each one is.

use std::path::{Path, PathBuf};

use super::file::Config;
use super::setup::{Setup, claude_dir_around};
use crate::agents::{Agent, ClaudeCode, TranscriptFolder};
use crate::discovery::disk::Disk;
use crate::discovery::read::INDEX_FILE;

pub(crate) struct Root {
    pub path: PathBuf,
    /// Tells the projects of a further root from those of the first.
    pub label: Option<String>,
    pub kind: RootKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RootKind {
    ClaudeDir,
    Projects,
    Memory,
}

impl Root {
    pub fn all(setup: &Setup, config: &Config, disk: Disk<'_>) -> Vec<Self> {
        let mut roots = Self::users(setup, config, disk);
        if let Some(path) = &setup.scratch_root {
            roots.push(Self::at(path, Some("scratch".into()), disk));
        }
        roots
    }

    fn users(setup: &Setup, config: &Config, disk: Disk<'_>) -> Vec<Self> {
        if !setup.roots.is_empty() {
            let label = |nth: usize| (nth > 0).then(|| format!("root{}", nth + 1));
            return setup
                .roots
                .iter()
                .enumerate()
                .map(|(nth, path)| Self::at(path, label(nth), disk))
                .collect();
        }
        let mut default = Self::at(&setup.claude_dir, None, disk);
        // A new Claude Code folder has no `projects/` yet, but may hold other Markdown.
        if default.kind == RootKind::Memory && !is_memory(&setup.claude_dir, disk) {
            default = Self {
                path: setup.claude_dir.clone(),
                label: None,
                kind: RootKind::ClaudeDir,
            };
        }
        let further = config
            .roots
            .iter()
            .map(|(label, path)| Self::at(path, Some(label.clone()), disk));
        std::iter::once(default).chain(further).collect()
    }

    fn at(path: &Path, label: Option<String>, disk: Disk<'_>) -> Self {
        let holds = |name: &str| disk.exists(&path.join(name));
        let holds_projects = || {
            disk.list(path)
                .unwrap_or_default()
                .iter()
                .any(|(name, _)| disk.is_dir(&path.join(name).join("memory")))
        };
        let (path, kind) = if is_memory(path, disk) {
            (path.to_owned(), RootKind::Memory)
        } else if path.ends_with(".claude")
            || ["projects", "agent-memory", "settings.json"]
                .into_iter()
                .any(holds)
        {
            (path.to_owned(), RootKind::ClaudeDir)
        } else if path.ends_with("projects") || holds_projects() {
            (path.to_owned(), RootKind::Projects)
        } else if holds("memory") {
            (path.join("memory"), RootKind::Memory)
        } else {
            (path.to_owned(), RootKind::Memory)
        };
        Self { path, label, kind }
    }

    /// The Claude Code folder that this root is, or lies in.
    pub fn claude_dir(&self) -> Option<&Path> {
        let projects = match self.kind {
            RootKind::ClaudeDir => return Some(&self.path),
            RootKind::Projects => &self.path,
            RootKind::Memory => self.path.parent()?.parent()?,
        };
        claude_dir_around(projects)
    }

    pub fn project_id(&self, name: &str) -> String {
        self.label
            .as_ref()
            .map_or_else(|| name.to_owned(), |label| format!("{label}:{name}"))
    }
}

/// `--root` takes the place of the other agents' folders too.
pub(crate) fn transcript_folders(
    setup: &Setup,
    roots: &[Root],
    installed: &[&'static dyn Agent],
) -> Vec<TranscriptFolder> {
    let of_claude = |root: &Root| {
        let path = match root.kind {
            RootKind::ClaudeDir => root.path.join("projects"),
            RootKind::Projects => root.path.clone(),
            RootKind::Memory => return None,
        };
        Some(TranscriptFolder {
            account: Some(setup.account_of(&path)),
            path,
            agent: &ClaudeCode,
            root: root.label.clone(),
        })
    };
    let mut folders: Vec<_> = roots.iter().filter_map(of_claude).collect();
    if setup.roots.is_empty() {
        for &agent in installed {
            folders.extend(setup.transcript_folders_of(agent));
        }
    }
    folders
}

fn is_memory(path: &Path, disk: Disk<'_>) -> bool {
    path.ends_with("memory") || (disk.exists(&path.join(INDEX_FILE)) && !path.ends_with(".claude"))
}
