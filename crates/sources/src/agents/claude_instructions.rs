//! Which instruction files Claude Code loads when it starts.

use std::path::{Path, PathBuf};

use super::instructions::{LoadedFiles, Loading, Start};
use crate::config::settings::{InstructionFiles, SwitchedOff};
use crate::discovery::disk::Disk;
use crate::discovery::imports::{MAX_IMPORT_HOPS, imported_by};
use crate::discovery::place::{Bounds, Place, PlaceRole};
use crate::discovery::walk::files_of;
use crate::platform::{is_on_network, real_path};

const LOCAL_FILE: &str = "CLAUDE.local.md";
pub(crate) const CLAUDE_FILES: [&str; 3] = ["CLAUDE.md", ".claude/CLAUDE.md", LOCAL_FILE];
/// By default these load only if there is none of the [`CLAUDE_FILES`].
pub(crate) const AGENTS_FILES: [&str; 2] = ["AGENTS.md", ".claude/AGENTS.md"];
pub(crate) const RULES: &str = ".claude/rules";
/// In its own folder.
pub(crate) const USER_FILES: [&str; 2] = ["CLAUDE.md", "rules"];
pub(crate) const MANAGED_FILES: [&str; 2] = ["CLAUDE.md", RULES];

pub(super) fn loaded_at(start: &Start<'_>) -> LoadedFiles {
    let globs = SwitchedOff::new(&start.settings.instructions_off);
    let mode = start.settings.instruction_files.unwrap_or_default();
    let is_off = |path: &Path| mode == InstructionFiles::ManagedOnly || globs.covers(path);
    let folders = Vec::from_iter(start.folder.into_iter().flat_map(Path::ancestors));

    // The home folder's `.claude/CLAUDE.md` is the user's, and keeps no AGENTS.md from loading.
    let own_folder = start.agent_home.and_then(|it| real_path(it).ok());
    let is_users = |path: &Path| path.parent().and_then(|it| real_path(it).ok()) == own_folder;
    let mut named = present(&folders, &CLAUDE_FILES);
    let has_claude_md = named.iter().any(|path| !is_off(path) && !is_users(path));
    let mut for_any_agent = present(&folders, &AGENTS_FILES);
    // The user has switched such a file off, whether or not it would load.
    for_any_agent.retain(|path| mode.reads_agents_md(has_claude_md) || is_off(path));
    named.extend(for_any_agent);
    named.extend(present(&folders, &[RULES]));
    named.extend(present(start.agent_home.as_slice(), &USER_FILES));
    named.extend(present(&[start.managed_folder], &MANAGED_FILES));

    let (mut loaded, mut importers) = (LoadedFiles::default(), Vec::new());
    for path in (named.iter()).flat_map(|path| with_files_below(path.clone(), is_users(path))) {
        let Ok(real) = real_path(&path) else {
            continue;
        };
        // No setting switches off an organisation's policy.
        if (is_off(&path) || is_off(&real)) && !path.starts_with(start.managed_folder) {
            loaded.add(real, Loading::SetAside);
            continue;
        }
        importers.push(real.clone());
        match path.ends_with(LOCAL_FILE) {
            true => loaded.add(real, Loading::Conditional),
            false => loaded.add(real, Loading::Always),
        }
    }
    for _ in 0..MAX_IMPORT_HOPS {
        for importer in std::mem::take(&mut importers) {
            let imported = imported_by(&importer, start.home, Disk::UNWATCHED).into_iter();
            for path in imported.filter(|path| !is_on_network(path)) {
                match real_path(&path) {
                    Ok(real) if is_off(&path) => loaded.add(real, Loading::SetAside),
                    Ok(real) => {
                        importers.extend((!loaded.has(&real)).then(|| real.clone()));
                        loaded.add(real, Loading::Conditional);
                    }
                    Err(_) => {}
                }
            }
        }
    }
    loaded
}

fn present(folders: &[&Path], names: &[&str]) -> Vec<PathBuf> {
    let in_folder = |folder: &&Path| Vec::from_iter(names.iter().map(|name| folder.join(name)));
    let paths = folders.iter().flat_map(in_folder);
    paths.filter(|path| path.exists()).collect()
}

/// A repository could link its rules to the top of the disk, so they are followed only within it.
fn with_files_below(path: PathBuf, is_users: bool) -> Vec<PathBuf> {
    let mut paths = vec![path.clone()];
    if let (true, Ok(real)) = (path.is_dir(), real_path(&path)) {
        let bounds = Bounds {
            own: Vec::from_iter(path.ancestors().nth(2).map(Path::to_owned)),
            allowed: Vec::new(),
        };
        let rules = Place {
            bounds: (!is_users).then(|| bounds.into()),
            ..Place::new(path, real, PlaceRole::Instructions)
        };
        if rules.may_lead_to(&rules.real, false) {
            paths.extend(files_of(&rules, Disk::UNWATCHED));
        }
    }
    paths
}
