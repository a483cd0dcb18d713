//! Gathers the facts that verdicts rest on, and says which of them are worth remembering.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use rayon::prelude::*;

use super::mark::{IGNORE_MARKER, PrivacyRule};
use super::records::{GitRecord, PrivacyRecords};
use super::verdict::{Rules, verdicts};
use crate::discovery::Discovery;
use crate::discovery::disk::{Aspect, Scope};
use crate::discovery::draft::ProjectDraft;
use crate::discovery::place::PlaceRole;
use crate::platform::{FileState, FolderId};
use crate::repositories::identity::Identity;
use crate::repositories::project::ProjectKind;
use crate::repositories::repository::Repository;

impl Discovery<'_> {
    /// Tells a project which repository it is. One whose folder is gone is what it was last seen as,
    /// and a worktree or a sub-folder has no identity of its own.
    pub fn identify(&self, draft: &mut ProjectDraft) {
        let record = self.remembered.privacy.projects.get(&draft.project.slug);
        let known = record.and_then(|record| record.git.as_ref());
        let (mut folder, mut git) = (None, None);
        if let Repository::Resolved(path) = &draft.project.repository
            && !draft.is_part_of_another()
        {
            folder = self.disk.metadata(path).ok().as_ref().map(FolderId::of);
            let bare = draft.is_bare.then_some(path);
            if let Some(git_dir) = bare.or(draft.checkouts.first().map(|it| &it.git_dir)) {
                git = (self.git_records).get(git_dir.as_os_str(), || self.ask_git(git_dir, known));
            }
        }
        draft.seen.git = git.or_else(|| known.cloned());
        draft.project.folder_id = folder.or_else(|| record?.folder.clone());
        draft.project.identity = draft.seen.git.clone().map(|it| it.identity);
    }

    /// Marks every project, and returns what has been learned. It adds bystanders to the drafts.
    pub fn judge(&self, drafts: &mut Vec<ProjectDraft>) -> PrivacyRecords {
        let records = &self.remembered.privacy;
        self.observe_with_bystanders(drafts);
        // A renamed repository may leave nothing behind but its record.
        let slugs: HashSet<String> = drafts.iter().map(|it| it.project.slug.clone()).collect();
        for (slug, record) in &records.projects {
            let had_rule = !record.patterns.is_empty() || !record.markers.is_empty();
            if had_rule && !slugs.contains(slug) {
                let mut draft = ProjectDraft::default();
                (draft.project.slug, draft.record) = (slug.clone(), record.clone());
                self.identify(&mut draft);
                drafts.push(draft);
            }
        }
        let rules = Rules {
            patterns: &self.config.patterns,
            imported: &records.imported,
            synced: &records.synced,
            has_config: !self.config.rules_by_file.is_empty(),
            home: &self.real_home,
        };
        let mut learned = PrivacyRecords::default();
        for (verdict, draft) in verdicts(drafts, &rules).into_iter().zip(drafts) {
            let fitting = rules.by_own_folders(draft);
            let (project, mut seen) = (&mut draft.project, std::mem::take(&mut draft.seen));
            project.add_marks(verdict.marks);
            project.enclosing = verdict.enclosing;
            // An export must not say that `lib` is private, only because `payroll/vendor/lib` is.
            if !project.enclosing.is_empty() && !verdict.has_own_rule {
                project.identity = None;
            }
            if !project.repository.is_resolved() {
                project.former_checkouts = draft.record.checkouts.iter().cloned().collect();
            }
            // The patterns that fit its folders must outlast those.
            for mark in fitting.into_iter().filter(|mark| !mark.can_be_lifted()) {
                if let PrivacyRule::Pattern(written) = mark.rule {
                    seen.patterns.insert(written);
                }
            }
            // An open repository that leaves its template's remote behind is done with it.
            if !project.is_restricted() && !seen.was_reused {
                seen.former.clear();
            }
            if project.kind == ProjectKind::Repository {
                learned.learn(&project.slug, seen, records);
            }
        }
        learned.configs = self.config.rules_by_file.clone();
        (learned.configs).retain(|file, rules| records.configs.get(file) != Some(rules));
        learned
    }

    /// A project may owe a mark to a repository that has no notes: one that a pattern gives the path
    /// of, or one that the project lies in, is a worktree of, is a clone of, or is near.
    fn observe_with_bystanders(&self, drafts: &mut Vec<ProjectDraft>) {
        let (mut observed, mut judged) = (0, HashSet::default());
        loop {
            let new = &mut drafts[observed..];
            new.par_iter_mut().for_each(|draft| self.observe(draft));
            let patterns = self.config.patterns.iter();
            let mut folders: BTreeSet<&Path> = patterns.filter_map(|it| it.folder()).collect();
            for draft in &*new {
                judged.extend(draft.paths().map(Path::to_owned));
                let near = draft.near.iter().map(PathBuf::as_path);
                folders.extend(near.filter(|it| !self.is_home_or_above(it) && self.has_marker(it)));
                folders.extend(draft.project.checkout.as_deref());
                folders.extend(draft.record.enclosing.iter().map(PathBuf::as_path));
                folders.extend(
                    draft
                        .seen
                        .git
                        .as_ref()
                        .and_then(|it| it.cloned_from.as_deref()),
                );
            }
            folders.retain(|folder| !judged.contains(*folder));
            let real = folders.into_iter().filter_map(|it| self.disk.real(it).ok());
            let more = Vec::from_iter(real.filter(|real| judged.insert(real.clone())));
            if more.is_empty() {
                return;
            }
            observed = drafts.len();
            drafts.extend(more.into_iter().map(|real| self.bystander(real)));
        }
    }

    /// Fills in what is `around` it, what is `seen` of it, and its whole `record`.
    fn observe(&self, draft: &mut ProjectDraft) {
        let project = &draft.project;
        let known = self.remembered.privacy.projects.get(&project.slug);
        draft.record = known.cloned().unwrap_or_default();
        let mains = (project.checkout.iter().chain(&project.former_checkouts))
            .chain(draft.checkouts.iter().map(|checkout| &checkout.main));
        let is_own = |main: &Path| draft.paths().any(|path| path == main);
        let mains = mains.filter(|main| !is_own(main) && !self.is_home_or_above(main));
        draft.seen.checkouts = mains.cloned().collect();
        let (seen, record) = (&mut draft.seen, &draft.record);
        seen.folder.clone_from(&project.folder_id);
        if let (Some(now), Some(before)) = (&seen.git, &record.git)
            && now.identity.has_left(&before.identity)
        {
            seen.former.insert(before.identity.clone());
            seen.was_reused =
                seen.folder != record.folder && !now.identity.may_be_same(&before.identity);
        }
        self.add_checkouts_around(draft);
        draft.record.merge(draft.seen.clone());
        draft.seen.markers = self.markers_of(draft);
    }

    /// Git runs only if its config has changed, or if a repository with no root may now have one.
    fn ask_git(&self, git_dir: &Path, known: Option<&GitRecord>) -> Option<GitRecord> {
        let disk = self.disk.within(Scope::Clues);
        let digest = |path: &Path, aspect, seed| {
            disk.rely(aspect, path);
            Some(FileState::of(&walkdir::metadata(path).ok()?).digest(seed))
        };
        let with_root = digest(&git_dir.join("config"), Aspect::Bytes, 0)?;
        if let Some(known) = known.filter(|known| known.stamp == with_root) {
            return Some(known.clone());
        }
        let without_root = digest(git_dir, Aspect::Names, with_root)?;
        if let Some(known) = known.filter(|known| known.stamp == without_root) {
            return Some(known.clone());
        }
        let (identity, cloned_from) = Identity::read(git_dir, &|lost| {
            let record = self.remembered.privacy.of_folder(lost)?;
            record.git.as_ref()?.identity.origin.clone()
        })?;
        Some(GitRecord {
            stamp: match identity.root {
                Some(_) => with_root,
                None => without_root,
            },
            identity,
            cloned_from: cloned_from.filter(|path| path.to_str().is_some()),
        })
    }

    /// Climbs from its own checkouts to those that hold them, as a repository holds a submodule.
    fn add_checkouts_around(&self, draft: &mut ProjectDraft) {
        let mut checkouts = draft.checkouts.clone();
        while let Some(checkout) = checkouts.pop() {
            let is_inside = |it: &Path| it != checkout.top && it.starts_with(&checkout.top);
            // A sub-folder has its repository among its `checkouts` already.
            if draft.paths().any(is_inside)
                && !draft.seen.checkouts.contains(&checkout.main)
                && !self.is_home_or_above(&checkout.top)
            {
                draft.seen.enclosing.insert(checkout.main.clone());
            }
            let folders = [&checkout.top, &checkout.main].into_iter();
            for folder in folders.chain(&checkout.claimed) {
                if !self.is_home_or_above(folder) && !draft.around.contains(folder) {
                    draft.around.push(folder.clone());
                    let above = self.up_to_home(folder).nth(1);
                    checkouts.extend(above.and_then(|above| self.git.checkout_of(above)));
                }
            }
        }
    }

    fn markers_of(&self, draft: &ProjectDraft) -> BTreeSet<PathBuf> {
        let others = draft.around.iter().chain(&draft.record.checkouts);
        let others = others.chain(draft.worktrees.iter().map(|it| &it.path));
        let folders = draft.paths().chain(others.map(PathBuf::as_path));
        let folders = folders.filter(|folder| folder.is_absolute());
        // A marker covers what lies below it, but the home folder's covers only itself.
        let covering = folders.flat_map(|it| std::iter::once(it).chain(self.up_to_home(it)));
        let marked = covering.filter(|folder| self.has_marker(folder));
        // One in the project's memory folder excludes it, and in any other folder of notes only that.
        let own_memory = draft.ignored.iter().filter(|place| match place.role {
            PlaceRole::Memory => true,
            PlaceRole::ConfiguredMemory => place.bounds.is_some() && place.launched_in.is_none(),
            _ => false,
        });
        let folders = marked.chain(own_memory.map(|place| &*place.real));
        folders.map(Path::to_owned).collect()
    }

    pub fn has_marker(&self, folder: &Path) -> bool {
        let look = || self.disk.exists(&folder.join(IGNORE_MARKER));
        self.markers.get(folder.as_os_str(), look)
    }

    fn up_to_home<'p>(&self, folder: &'p Path) -> impl Iterator<Item = &'p Path> {
        let ancestors = folder.ancestors();
        ancestors.take_while(|above| !self.is_home_or_above(above))
    }
}
