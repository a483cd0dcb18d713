//! What an agent needs to know to say which instruction files it loads, and its answer.

use std::path::{Path, PathBuf};

use foldhash::HashMap;

use crate::config::settings::Settings;
use crate::platform::real_path;

/// One start of an agent's program.
pub struct Start<'a> {
    /// Where it is started, if that is known.
    pub folder: Option<&'a Path>,
    pub home: &'a Path,
    /// The agent's own folder, such as `~/.codex`.
    pub agent_home: Option<&'a Path>,
    /// Where an organisation keeps Claude Code's policy.
    pub managed_folder: &'a Path,
    /// Those of Claude Code.
    pub settings: &'a Settings,
}

impl<'a> Start<'a> {
    /// Where it is started, and the folders above that up to the top of the repository.
    pub fn folders_in_repository(&self) -> impl Iterator<Item = &'a Path> + use<'a> {
        let above = self.folder.into_iter().flat_map(Path::ancestors);
        let top = above.clone().position(|it| it.join(".git").exists());
        above.take(1 + top.unwrap_or(0))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Loading {
    /// It would load, but the user has switched it off or overridden it.
    SetAside,
    /// It loads through an import or as one checkout's own, which another session may lack.
    Conditional,
    Always,
}

/// The instruction files that an agent has taken notice of, and the folders of rules, by real path.
#[derive(Default)]
pub struct LoadedFiles(HashMap<PathBuf, Loading>);

impl LoadedFiles {
    /// A file with several names loads if any of them does.
    pub(super) fn add(&mut self, real: PathBuf, loading: Loading) {
        let known = self.0.entry(real).or_insert(loading);
        *known = loading.max(*known);
    }

    pub(super) fn add_named<'a>(
        &mut self,
        folders: impl IntoIterator<Item = &'a Path>,
        names: &[&str],
    ) {
        for folder in folders {
            for real in names.iter().flat_map(|name| real_path(folder.join(name))) {
                self.add(real, Loading::Always);
            }
        }
    }

    pub fn has(&self, real: &Path) -> bool {
        self.0.contains_key(real)
    }

    pub fn always_loads(&self, file: &Path) -> bool {
        real_path(file).is_ok_and(|real| self.0.get(&real) == Some(&Loading::Always))
    }

    /// Those whose text the agent has.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let loaded = self.0.iter().filter(|(_, it)| **it != Loading::SetAside);
        loaded.map(|(real, _)| real.as_path())
    }
}
