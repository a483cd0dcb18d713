//! Gathers the facts that verdicts rest on, and says which of them are worth remembering.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use rayon::prelude::*;

use super::mark::{IGNORE_MARKER, Mark, Rule};
use super::records::{GitRecord, PrivacyRecords, Record};
use super::verdict::{Facts, Rules, verdicts};
use crate::config::file::Config;
use crate::discovery::disk::{Aspect, Disk, Scope};
use crate::discovery::findings::Findings;
use crate::discovery::memo::PathMemo;
use crate::discovery::place::Role;
use crate::platform::{FileState, FolderId};
use crate::repositories::git::Git;
use crate::repositories::identity::Identity;
use crate::repositories::project::ProjectKind;
use crate::repositories::repository::name_of;
use crate::repositories::slug::slugs_of;

pub(crate) struct Observer<'a> {
    pub disk: Disk<'a>,
    pub git: &'a Git<'a>,
    pub config: &'a Config,
    pub real_home: &'a Path,
    pub records: &'a PrivacyRecords,
    pub has_marker: PathMemo<bool>,
    pub git_records: PathMemo<Option<GitRecord>>,
}

impl Observer<'_> {
    /// Tells a project which repository it is. One whose folder is gone is what it was last seen as.
    pub fn identify(&self, found: &mut Findings) {
        let record = self.records.projects.get(&found.project.slug);
        let (folder, git) = self.look_at_folder(found, record);
        let project = &mut found.project;
        project.folder_id = folder.or_else(|| record?.folder.clone());
        let git = git.or_else(|| record?.git.clone());
        project.identity = git.map(|it| it.identity);
    }

    /// Marks every project, and returns what has been learned.
    pub fn mark_all(&self, findings: &mut [Findings]) -> PrivacyRecords {
        let of_projects = findings.par_iter().map(|found| self.facts_of(found));
        let (mut facts, mut seen): (Vec<Facts>, Vec<Record>) = of_projects.unzip();
        for bystander in self.bystanders(findings, &facts) {
            let (its_facts, its_record) = self.facts_of(&bystander);
            facts.push(its_facts);
            seen.push(its_record);
        }
        // A renamed repository may leave nothing behind but its record.
        let slugs: HashSet<String> = facts.iter().map(|it| it.slug.clone()).collect();
        for (slug, record) in &self.records.projects {
            let had_rule = !record.patterns.is_empty() || !record.markers.is_empty();
            if had_rule && !slugs.contains(slug) {
                facts.push(Facts {
                    slug: slug.clone(),
                    identity: record.git.clone().map(|it| it.identity),
                    record: record.clone(),
                    ..Facts::default()
                });
            }
        }
        let rules = Rules {
            patterns: &self.config.patterns,
            imported: &self.records.imported,
            has_config: !self.config.rules_by_file.is_empty(),
            home: self.real_home,
        };
        let verdicts = verdicts(&facts, &rules);
        for ((found, facts), marks) in findings.iter_mut().zip(&facts).zip(&verdicts) {
            let project = &mut found.project;
            marks.iter().for_each(|mark| project.mark(mark.clone()));
            if !project.repository.is_resolved() {
                project.former_checkouts = facts.record.checkouts.iter().cloned().collect();
            }
        }
        crate::discovery::assemble::take_back_nested_memory(findings);

        let mut learned = PrivacyRecords::default();
        for (at, mut seen) in seen.into_iter().enumerate() {
            let (facts, found) = (&facts[at], findings.get(at));
            note_marks(&mut seen, &verdicts[at], rules.by_own_folders(facts), found);
            if found.is_none_or(|found| found.project.kind == ProjectKind::Repository) {
                learned.learn(&facts.slug, seen, self.records);
            }
        }
        let files = self.config.rules_by_file.iter();
        let changed = files.filter(|(file, rules)| self.records.configs.get(*file) != Some(rules));
        learned.configs = changed.map(|(a, b)| (a.clone(), b.clone())).collect();
        learned
    }

    /// The folders of notes that restricted projects named in settings which are now gone.
    pub fn withheld_folders(&self, findings: &[Findings]) -> Vec<PathBuf> {
        let is_open = |slug: &str| {
            let mut projects = findings.iter().map(|found| &found.project);
            projects.any(|project| project.slug == slug && !project.is_restricted())
        };
        let is_named = |folder: &Path| {
            let mut places = findings.iter().flat_map(|found| &found.places);
            places.any(|place| place.real == folder)
        };
        let records = self.records.projects.iter();
        let naming = records.filter(|(slug, it)| !it.folders.is_empty() && !is_open(slug));
        let folders = naming.flat_map(|(_, record)| &record.folders);
        folders.filter(|it| !is_named(it)).cloned().collect()
    }

    /// The repositories that are no project, though a project may owe them a mark: those that a
    /// pattern gives the path of, and those that a project is a worktree of, a clone of, or near.
    fn bystanders(&self, findings: &[Findings], facts: &[Facts]) -> Vec<Findings> {
        let patterns = self.config.patterns.iter();
        let mut folders: BTreeSet<&Path> = patterns.filter_map(|it| it.folder()).collect();
        for (found, facts) in findings.iter().zip(facts) {
            let near = found.near.iter().map(PathBuf::as_path);
            folders.extend(near.filter(|it| !self.holds_all(it) && self.has_marker(it)));
            folders.extend(found.project.checkout.as_deref());
            let git = facts.record.git.as_ref();
            folders.extend(git.and_then(|it| it.cloned_from.as_deref()));
        }
        for path in findings.iter().flat_map(Findings::paths) {
            folders.remove(path);
        }
        let real = folders.into_iter().filter_map(|it| self.disk.real(it).ok());
        let mut bystanders: Vec<Findings> = real.map(Findings::of_folder).collect();
        for bystander in &mut bystanders {
            bystander.look_into_git(self.git, self.real_home);
            self.identify(bystander);
        }
        bystanders
    }

    /// Also returns what is seen of it now.
    fn facts_of(&self, found: &Findings) -> (Facts, Record) {
        let project = &found.project;
        let known = self.records.projects.get(&project.slug);
        let mut record = known.cloned().unwrap_or_default();
        let mut seen = Record::default();
        (seen.folder, seen.git) = self.look_at_folder(found, known);
        let main = (project.checkout.iter().chain(&project.former_checkouts))
            .chain(found.checkouts.iter().map(|checkout| &checkout.main));
        let is_others = |main: &&PathBuf| !found.paths().any(|path| path == *main);
        let main = main.filter(is_others).filter(|it| !self.holds_all(it));
        seen.checkouts = main.filter(is_storable).cloned().collect();
        seen.former.clone_from(&found.other_identities);
        if let (Some(now), Some(before)) = (&seen.git, &record.git)
            && now.identity.has_left(&before.identity)
        {
            seen.former.insert(before.identity.clone());
            seen.was_reused =
                seen.folder != record.folder && !now.identity.may_be_same(&before.identity);
        }
        record.merge(seen.clone());

        let mut facts = Facts {
            slug: project.slug.clone(),
            names: [&project.name, &project.id, &project.slug]
                .map(String::clone)
                .into(),
            paths: found.paths().map(Path::to_owned).collect(),
            around: self.checkouts_around(found),
            worktrees: found.worktrees.iter().map(|it| it.path.clone()).collect(),
            is_foreign: found.is_foreign || found.is_only_imported,
            is_imported_as_private: found.is_imported_as_private,
            identity: project.identity.clone(),
            is_lost: project.kind == ProjectKind::Repository
                && !project.repository.is_resolved()
                && record.checkouts.is_empty()
                && record.folder.is_none()
                && project.identity.as_ref().is_none_or(|it| it.root.is_none()),
            record,
            ..Facts::default()
        };
        if project.repository.is_resolved() {
            facts.top = (project.checkout.clone()).or(facts.paths.first().cloned());
        }
        facts.folder_names = self.folder_names(found, &facts);
        facts.markers = self.markers_of(found, &facts);
        seen.markers = facts.markers.iter().filter(is_storable).cloned().collect();
        // Worktrees of a separate git dir are filed under that, and not under the checkout.
        if found.is_repository() {
            let git_dirs = found.checkouts.iter().map(|it| it.git_dir.clone());
            facts
                .paths
                .extend(git_dirs.filter(|it| !it.ends_with(".git")));
        }
        (facts, seen)
    }

    /// A worktree or a sub-folder has no identity of its own.
    fn look_at_folder(
        &self,
        found: &Findings,
        record: Option<&Record>,
    ) -> (Option<FolderId>, Option<GitRecord>) {
        let repository = &found.project.repository;
        let is_whole = repository.is_resolved() && !found.has_owner();
        let (true, Some(path)) = (is_whole, repository.path()) else {
            return (None, None);
        };
        let known = record.and_then(|record| record.git.as_ref());
        let ask = |git_dir: &Path| {
            let ask_once = || self.ask_git(git_dir, known);
            self.git_records.get(git_dir.as_os_str(), ask_once)
        };
        let git = match found.checkouts.first() {
            _ if found.is_bare => ask(path),
            Some(checkout) => ask(&checkout.git_dir),
            None => None,
        };
        let metadata = self.disk.metadata(path).ok();
        (metadata.as_ref().map(FolderId::of), git)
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
            let record = self.records.projects.get(&slugs_of(lost.to_str()?)[0])?;
            record.git.as_ref()?.identity.origin.clone()
        })?;
        Some(GitRecord {
            stamp: match identity.root {
                Some(_) => with_root,
                None => without_root,
            },
            identity,
            cloned_from: cloned_from.filter(|path| is_storable(&path)),
        })
    }

    fn checkouts_around(&self, found: &Findings) -> Vec<PathBuf> {
        let mut around = Vec::new();
        let mut checkouts = found.checkouts.clone();
        while let Some(checkout) = checkouts.pop() {
            let folders = [&checkout.top, &checkout.main].into_iter();
            for folder in folders.chain(&checkout.claimed) {
                if self.holds_all(folder) || around.contains(folder) {
                    continue;
                }
                around.push(folder.clone());
                let above = folder.parent().filter(|above| !self.holds_all(above));
                checkouts.extend(above.and_then(|above| self.git.checkout_of(above)));
            }
        }
        around.extend(found.root.clone());
        around
    }

    fn folder_names(&self, found: &Findings, facts: &Facts) -> Vec<String> {
        let mut folders = Vec::from_iter(facts.paths.iter().chain(&facts.around).map(|it| &**it));
        if found.is_bare {
            // Any other worktree is often named after a branch, which says little of its repository.
            folders.extend(facts.worktrees.iter().map(PathBuf::as_path));
        } else if found.checkouts.is_empty() {
            // A folder outside git may be a part of any project above it.
            folders.extend(found.paths().flat_map(|path| self.up_to_home(path)));
        }
        let names = folders.into_iter().filter_map(name_of);
        names.map(str::to_owned).collect()
    }

    fn markers_of(&self, found: &Findings, facts: &Facts) -> BTreeSet<PathBuf> {
        let folders = (facts.paths.iter().chain(&facts.around))
            .chain(&facts.worktrees)
            .chain(&facts.record.checkouts)
            .filter(|folder| folder.is_absolute());
        // A marker covers what lies below it, but the home folder's covers only itself.
        let covering = folders.flat_map(|it| std::iter::once(&**it).chain(self.up_to_home(it)));
        let marked = covering.filter(|folder| self.has_marker(folder));
        // One in the project's memory folder excludes it, and in any other folder of notes only that.
        let own_memory = found.ignored.iter().filter(|place| match place.role {
            Role::Memory => true,
            Role::ConfiguredMemory => place.bounds.is_some() && place.launched_in.is_none(),
            _ => false,
        });
        let folders = marked.chain(own_memory.map(|place| &*place.real));
        folders.map(Path::to_owned).collect()
    }

    fn has_marker(&self, folder: &Path) -> bool {
        let look = || self.disk.exists(&folder.join(IGNORE_MARKER));
        self.has_marker.get(folder.as_os_str(), look)
    }

    fn up_to_home<'p>(&self, folder: &'p Path) -> impl Iterator<Item = &'p Path> {
        let ancestors = folder.ancestors();
        ancestors.take_while(|above| !self.holds_all(above))
    }

    fn holds_all(&self, folder: &Path) -> bool {
        self.real_home.starts_with(folder)
    }
}

/// Adds what must outlast the folders: the patterns that fit them, and where the notes were.
fn note_marks(seen: &mut Record, marks: &[Mark], fitting: Vec<Mark>, found: Option<&Findings>) {
    for mark in fitting.into_iter().filter(|mark| !mark.can_be_lifted()) {
        if let Rule::Pattern(written) = mark.rule {
            seen.patterns.insert(written);
        }
    }
    if !marks.is_empty() {
        let places = found.iter().flat_map(|found| &found.places);
        let named = places.filter(|place| place.role == Role::ConfiguredMemory);
        let folders = named.map(|place| &place.real).filter(is_storable);
        seen.folders = folders.cloned().collect();
    } else if !seen.was_reused {
        // An open repository that leaves its template's remote behind is done with it.
        seen.former.clear();
    }
}

fn is_storable(path: &&PathBuf) -> bool {
    path.to_str().is_some()
}
