//! Instruction files beyond the top of Claude Code's repositories: above them, in their sub-folders,
//! and where only another agent has worked.
//!
//! Each folder that has any is first a project of its own, so that the privacy rules judge it as one.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::draft::ProjectDraft;
use super::survey::RootSurvey;
use super::turn_owners::WorkplaceMatcher;
use crate::archive::workplace::Workplace;
use crate::config::roots::RootKind;
use crate::privacy::PrivacyRule;
use crate::repositories::project::Project;
use crate::repositories::repository::Repository;
use crate::repositories::tracked::instructed_folders;

impl RootSurvey<'_> {
    /// Adds the folders in which turns were typed or another agent was started, and keeps those that
    /// are on this machine.
    pub fn worked_in(
        &self,
        workplaces: &[&Workplace],
        mut folders: BTreeSet<PathBuf>,
    ) -> BTreeSet<PathBuf> {
        let local = workplaces.iter().filter(|it| !it.is_imported);
        let of_turns = local.flat_map(|it| [&it.launched_in, &it.folder]);
        folders.extend(of_turns.map(PathBuf::from));
        for (agent, own) in self.other_agents() {
            folders.extend(agent.known_folders(&own.home, self.run.disk));
        }
        let as_on_disk = |it: PathBuf| Some(self.resolver.folder_of_a_turn(it.to_str()?));
        let folders = folders.into_iter().filter_map(as_on_disk);
        folders.filter(|it| self.resolver.is_real_dir(it)).collect()
    }

    /// The root's drafts are those from `first` on.
    pub fn add_further_instructions(
        &self,
        drafts: &mut Vec<ProjectDraft>,
        first: usize,
        mut started_in: BTreeSet<PathBuf>,
    ) {
        if self.root.kind != RootKind::ClaudeDir {
            return;
        }
        let own = &drafts[first..];
        let searched = own.iter().filter(|draft| draft.has_been_searched);
        let by_path: HashMap<&Path, &ProjectDraft> = searched
            .filter_map(|draft| Some((draft.project.repository.path()?, draft)))
            .collect();
        for (path, draft) in &by_path {
            started_in.insert(path.to_path_buf());
            started_in.extend(draft.launch_folders.iter().cloned());
        }
        let mut folders = self.folders_around(&started_in);
        folders.retain(|folder| !by_path.contains_key(folder.as_path()));

        let checkouts = (started_in.iter()).filter_map(|it| self.run.own_checkout_of(it));
        let repositories: HashSet<PathBuf> = checkouts.map(|it| it.main.clone()).collect();

        let search = |folder: PathBuf| {
            let checkout = self.run.own_checkout_of(&folder);
            let top = checkout.as_ref().map_or(&folder, |it| &it.top).clone();
            // A worktree has copies of the main checkout's files.
            if checkout.is_some_and(|it| it.top != it.main) || !self.resolver.is_real_dir(&folder) {
                return None;
            }
            let repository = by_path.get(top.as_path()).map(|draft| &draft.project);
            let mut found = self.instructions_in(&folder, &top, repository);
            if repositories.contains(&folder) {
                self.add_team_writing(&mut found, &folder, &folder);
            }
            let has_any = found.has_notes() || found.history.is_some() || !found.skipped.is_empty();
            has_any.then_some((folder, top, found))
        };
        let found: Vec<_> = folders.into_par_iter().filter_map(search).collect();
        if found.is_empty() {
            return;
        }
        let mut matcher = WorkplaceMatcher::new(self, drafts, first);
        for (folder, top, found) in found {
            // The repository must be there to take in its sub-folder.
            matcher.local_folder(&top);
            let draft = matcher.local_folder(&folder);
            draft.project.settings = found.project.settings;
            draft.places.extend(found.places);
            draft.history = found.history;
            draft.ignored.extend(found.ignored);
            draft.skipped.extend(found.skipped);
            draft.is_only_above = draft.checkouts.is_empty() && !started_in.contains(&folder);
        }
    }

    /// The folders themselves, all above them, and the sub-folders that git knows instructions in.
    fn folders_around(&self, started_in: &BTreeSet<PathBuf>) -> BTreeSet<PathBuf> {
        let checkouts = (started_in.iter()).filter_map(|it| self.run.own_checkout_of(it));
        let mains = checkouts.filter_map(|it| self.run.own_checkout_of(&it.main));
        let mains: HashMap<_, _> = mains.map(|it| (it.top.clone(), it)).collect();
        let checkouts = Vec::from_iter(mains.values().map(|it| &**it));
        let root = xxh3_64(self.root.path.as_os_str().as_encoded_bytes());
        let cache = (self.setup.instance_cache_dir()).join(format!("folders-{root:016x}.json"));
        let below = instructed_folders(&checkouts, &cache, self.run.disk);
        let around = started_in.iter().chain(mains.keys());
        let around: HashSet<&Path> = around.flat_map(|it| it.ancestors()).collect();
        let around = around.into_iter().filter(|it| it.parent().is_some());
        around.map(Path::to_owned).chain(below).collect()
    }
}

/// Call it once all are marked. A sub-folder with no rule of its own joins its repository, and a
/// folder that is above nothing but excluded projects loses its files.
pub(super) fn settle_further_folders(drafts: &mut [ProjectDraft]) {
    for at in 0..drafts.len() {
        let (draft, project) = (&drafts[at], &drafts[at].project);
        let Repository::Resolved(folder) = project.repository.clone() else {
            continue;
        };
        if draft.has_been_searched || draft.places.is_empty() {
            continue;
        }
        let is_below = |other: &ProjectDraft| {
            let is_indexed = !other.is_only_above && !other.project.is_excluded();
            is_indexed && other.paths().any(|path| path.starts_with(&folder))
        };
        let takes_it_in = |other: &ProjectDraft| {
            other.is_repository()
                && other.project.repository.path() == project.checkout.as_deref()
                && other.project.label == project.label
                && has_rules_of(&other.project, project)
        };
        if draft.is_only_above {
            if !drafts.iter().any(is_below) {
                drafts[at].places.clear();
            }
        } else if draft.is_part_of_another()
            && let Some(whole) = drafts.iter().position(takes_it_in)
        {
            for mut place in std::mem::take(&mut drafts[at].places) {
                place.launched_in = Some(folder.clone());
                drafts[whole].places.push(place);
            }
        }
    }
}

fn has_rules_of(whole: &Project, part: &Project) -> bool {
    let is_shared = |rule: &PrivacyRule| whole.marks.iter().any(|mark| mark.rule == *rule);
    whole.restriction() == part.restriction() && part.marks.iter().all(|it| is_shared(&it.rule))
}
