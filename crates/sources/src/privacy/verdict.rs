//! From facts and rules to marks. It is the one place that decides, and it does no I/O.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use rayon::prelude::*;

use super::mark::{Evidence, Mark, PrivacyRule, Restriction};
use crate::archive::workplace::MIXED_SLUG;
use crate::config::patterns::{Pattern, candidates};
use crate::discovery::draft::ProjectDraft;
use crate::remote::SyncedMark;
use crate::repositories::identity::Identity;
use crate::repositories::project::ProjectKind;
use crate::repositories::repository::name_of;
use crate::repositories::slug::{below_home, slugs_of};

pub(super) struct Rules<'a> {
    pub patterns: &'a [Pattern],
    pub imported: &'a BTreeSet<Identity>,
    pub synced: &'a BTreeMap<String, SyncedMark>,
    /// Whether any config file has been read, now or earlier.
    pub has_config: bool,
    pub home: &'a Path,
}

pub(super) struct PrivacyVerdict {
    pub marks: Vec<Mark>,
    /// The restricted repositories that it lies in, and so counts as a part of.
    pub enclosing: Vec<PathBuf>,
    /// Whether a rule covers it that covers none of those.
    pub has_own_rule: bool,
}

/// A project is marked for what it is, for the repository that it is a checkout of, for the checkout
/// that it is a part of, or because nobody knows whose it was.
pub(super) fn verdicts(all: &[ProjectDraft], rules: &Rules<'_>) -> Vec<PrivacyVerdict> {
    let own_marks: Vec<_> = (all.par_iter().with_min_len(64))
        .map(|draft| rules.own_marks(draft))
        .collect();
    let own = Restricted::among(all, &own_marks, rules);
    let with_shared: Vec<_> = (all.iter().zip(&own_marks))
        .map(|(draft, marks)| [marks.clone(), own.shared_with(draft)].concat())
        .collect();
    let wholes = Restricted::among(all, &with_shared, rules);
    let is_by_a_rule = |(draft, _): &(&ProjectDraft, _)| draft.project.kind != ProjectKind::Unfiled;
    let has_rules = !rules.patterns.is_empty() || own.projects.iter().any(is_by_a_rule);
    let names = rules.restricted_names(&own);

    let verdict = |at: usize| {
        let (draft, mut marks) = (&all[at], with_shared[at].clone());
        let record = &draft.record;
        marks.extend(
            wholes.marks_at(
                draft
                    .own_folders()
                    .chain(draft.around.iter().map(|it| &**it)),
                draft,
            ),
        );
        let before = wholes.marks_at(draft.wholes(), draft);
        marks.extend(before.into_iter().map(|mark| mark.on(Evidence::Remembered)));
        if draft.is_lost() {
            marks.extend(rules.guesses(draft, &names));
        }
        marks.retain(|mark| draft.bears(mark));

        let is_local = !draft.is_foreign && !draft.is_only_imported;
        let is_unknown = draft.is_lost() && is_local && record.lifted.is_empty();
        let rule = if marks.is_empty() {
            (has_rules && is_unknown).then_some(PrivacyRule::UnknownOwner {})
        } else {
            draft.former_owner().map(PrivacyRule::FormerOwner)
        };
        let mark = rule.map(|rule| Mark::private(rule, Evidence::Remembered));
        marks.extend(mark.filter(|mark| draft.bears(mark)));
        let mut enclosing = Vec::from_iter(record.enclosing.iter().cloned());
        enclosing.retain(|path| wholes.by_path.contains_key(path.as_path()));
        PrivacyVerdict {
            marks,
            enclosing,
            has_own_rule: own_marks[at].iter().any(|it| !own.is_inherited(draft, it)),
        }
    };
    ((0..all.len()).into_par_iter().with_min_len(64))
        .map(verdict)
        .collect()
}

/// The projects that have marks, at one step on the way to the verdicts.
#[derive(Default)]
struct Restricted<'a> {
    projects: Vec<(&'a ProjectDraft, &'a [Mark])>,
    by_path: HashMap<&'a Path, Vec<(&'a ProjectDraft, &'a [Mark])>>,
}

impl<'a> Restricted<'a> {
    fn among(all: &'a [ProjectDraft], marks: &'a [Vec<Mark>], rules: &Rules<'_>) -> Self {
        let mut restricted = Self::default();
        for (draft, marks) in all.iter().zip(marks).filter(|(_, it)| !it.is_empty()) {
            restricted.projects.push((draft, marks));
            for path in draft.own_folders().filter(|it| !rules.is_home_or_above(it)) {
                (restricted.by_path.entry(path).or_default()).push((draft, marks));
            }
        }
        restricted
    }

    /// The marks of the projects at these paths, other than `asker`.
    fn marks_at<'p>(
        &self,
        paths: impl Iterator<Item = &'p Path>,
        asker: &ProjectDraft,
    ) -> Vec<Mark> {
        let there = paths.filter_map(|it| self.by_path.get(it)).flatten();
        let others = there.filter(|(other, _)| other.project.slug != asker.project.slug);
        others.flat_map(|(_, marks)| marks.to_vec()).collect()
    }

    /// Whether a project has the mark for lying in a repository, as `payroll/vendor/lib` may.
    fn is_inherited(&self, draft: &ProjectDraft, mark: &Mark) -> bool {
        let around = self.marks_at(draft.wholes(), draft);
        around.iter().any(|it| it.rule == mark.rule)
    }

    /// A renamed folder is the same checkout, and keeps its marks. Any other checkout of the
    /// repository is only private, so that its turns are still archived.
    fn shared_with(&self, draft: &ProjectDraft) -> Vec<Mark> {
        let folder = draft.record.folder.as_ref().filter(|id| id.is_unique());
        let is_copy_of = |others: &Identity| draft.identities().any(|it| it.may_be_same(others));
        let mut shared = Vec::new();
        for (other, marks) in self
            .projects
            .iter()
            .filter(|(it, _)| it.project.slug != draft.project.slug)
        {
            let is_renamed = folder.is_some() && folder == other.record.folder.as_ref();
            for mark in *marks {
                // What is remembered of a path is not about the repository that has taken it since.
                let is_current = !other.record.was_reused || mark.evidence == Evidence::Seen;
                let is_copy = is_current && other.project.identity.iter().any(is_copy_of)
                    || other.record.former.iter().any(is_copy_of);
                if is_current && is_renamed {
                    shared.push(mark.clone().on(Evidence::Remembered));
                } else if is_copy && !self.is_inherited(other, mark) {
                    shared.push(Mark::private(mark.rule.clone(), Evidence::Checkout));
                }
            }
        }
        shared.retain(|mark| draft.bears(mark));
        shared
    }
}

impl ProjectDraft {
    /// Worktrees of a separate git dir are filed under that, and not under the checkout.
    fn own_folders(&self) -> impl Iterator<Item = &Path> {
        let git_dirs = self.checkouts.iter().map(|it| it.git_dir.as_path());
        let separate = git_dirs.filter(|it| !it.ends_with(".git") && self.is_repository());
        self.paths().chain(separate)
    }

    /// The repositories that it has ever been a worktree, a sub-folder or a submodule of.
    fn wholes(&self) -> impl Iterator<Item = &Path> {
        let record = &self.record;
        (record.checkouts.iter().chain(&record.enclosing)).map(PathBuf::as_path)
    }

    /// Whether its folder is gone, and nothing says which repository that was a part of.
    fn is_lost(&self) -> bool {
        let project = &self.project;
        project.kind == ProjectKind::Repository
            && !project.repository.is_resolved()
            && self.record.checkouts.is_empty()
            && self.record.folder.is_none()
            && project.identity.as_ref().is_none_or(|it| it.root.is_none())
    }

    fn identities(&self) -> impl Iterator<Item = &Identity> {
        self.project.identity.iter().chain(&self.record.former)
    }

    /// Whether the user has not lifted the mark.
    fn bears(&self, mark: &Mark) -> bool {
        !(mark.can_be_lifted() && self.record.lifted.contains(&mark.rule))
    }

    /// Two repositories that use one path in turn leave their notes under one slug.
    fn former_owner(&self) -> Option<PathBuf> {
        let (checkouts, own) = (&self.record.checkouts, self.paths().next());
        let former =
            checkouts
                .iter()
                .find(|former| match self.project.checkout.as_deref().or(own) {
                    // A folder that has become a repository inside its owner is still a part of that.
                    Some(top) if self.project.repository.is_resolved() => !top.starts_with(former),
                    _ => checkouts.len() > 1,
                });
        match former {
            None if self.record.was_reused => own.map(Path::to_owned),
            former => former.cloned(),
        }
    }
}

impl Rules<'_> {
    fn own_marks(&self, draft: &ProjectDraft) -> Vec<Mark> {
        let project = &draft.project;
        let names = candidates(&[], [&*project.name, &project.id, &project.slug]);
        let mut marks = self.by_patterns(Evidence::Seen, |pattern| pattern.fits(&names));
        marks.extend(self.by_own_folders(draft));
        let record = &draft.record;
        for (markers, evidence) in [
            (&draft.seen.markers, Evidence::Seen),
            (&record.markers, Evidence::Remembered),
        ] {
            marks.extend(markers.iter().map(|it| Mark::of_marker(it, evidence)));
        }

        let checkouts = Vec::from_iter(record.checkouts.iter().map(PathBuf::as_path));
        let names = checkouts.iter().filter_map(|path| name_of(path));
        marks.extend(self.by_folders(&checkouts, names, Evidence::Remembered));
        marks.extend(self.by_patterns(Evidence::Remembered, |pattern| {
            record.patterns.contains(&pattern.written)
        }));
        let mut rules = Vec::new();
        // Version 1 of the records has the patterns that fitted, and no copy of the config.
        if !self.has_config {
            rules.extend(record.patterns.iter().cloned().map(PrivacyRule::Pattern));
        }
        let is_imported = |own: &Identity| self.imported.iter().any(|it| it.may_be_same(own));
        if draft.is_imported_as_private || draft.identities().any(is_imported) {
            rules.push(PrivacyRule::Imported { synced: None });
        }
        let synced = self.synced.values().filter(|it| !it.is_lifted);
        for mark in synced.filter(|it| project.answers_to(it)) {
            let synced = Some(mark.key.clone());
            rules.push(PrivacyRule::Imported { synced });
        }
        if draft.project.slug == MIXED_SLUG {
            rules.push(PrivacyRule::Mixed {});
        }
        if project.kind == ProjectKind::Unfiled {
            rules.push(PrivacyRule::Unfiled {});
        }
        let private = |rule| Mark::private(rule, Evidence::Remembered);
        marks.extend(rules.into_iter().map(private));
        marks.retain(|mark| draft.bears(mark));
        marks
    }

    /// These are worth remembering, since the folders may go.
    pub fn by_own_folders(&self, draft: &ProjectDraft) -> Vec<Mark> {
        let around = draft.around.iter().map(PathBuf::as_path);
        let worktrees = draft.worktrees.iter().map(|it| it.path.as_path());
        let mut named = Vec::from_iter(draft.paths().chain(around.clone()));
        if draft.is_bare {
            // Any other worktree is often named after a branch, which says little of its repository.
            named.extend(worktrees.clone());
        } else if draft.checkouts.is_empty() {
            // A folder outside git may be a part of any project above it.
            let above = draft.paths().flat_map(Path::ancestors);
            named.extend(above.filter(|it| !self.is_home_or_above(it)));
        }
        let folders = Vec::from_iter(draft.own_folders().chain(around).chain(worktrees));
        let names = named.into_iter().filter_map(name_of);
        self.by_folders(&folders, names, Evidence::Seen)
    }

    fn by_folders<'n>(
        &self,
        folders: &[&Path],
        names: impl Iterator<Item = &'n str>,
        evidence: Evidence,
    ) -> Vec<Mark> {
        if self.patterns.is_empty() {
            return Vec::new();
        }
        let own = candidates(folders, names);
        let above = folders.iter().flat_map(|folder| folder.ancestors().skip(1));
        let above = above.filter(|folder| !self.is_home_or_above(folder));
        let above = candidates(&[], above.filter_map(name_of));
        // Only `private` goes by the name of any folder above. Someone who excludes a stray project
        // called `code` or `tmp` would otherwise lose every repository in that folder.
        self.by_patterns(evidence, |pattern| {
            pattern.fits(&own)
                || pattern.restriction == Restriction::Private && pattern.fits(&above)
        })
    }

    fn by_patterns(&self, evidence: Evidence, fits: impl Fn(&Pattern) -> bool) -> Vec<Mark> {
        let fitting = self.patterns.iter().filter(|pattern| fits(pattern));
        fitting.map(|pattern| pattern.mark().on(evidence)).collect()
    }

    /// The names of restricted folders, as they would stand in the slug of what was in or beside them.
    fn restricted_names(&self, restricted: &Restricted<'_>) -> Vec<(String, Mark)> {
        let mut named: Vec<(&str, Mark)> = Vec::new();
        for pattern in self.patterns {
            named.extend(pattern.folder_name().map(|name| (name, pattern.mark())));
        }
        for (draft, marks) in &restricted.projects {
            // The name of a worktree or sub-folder, such as `fix` or `src`, could be anyone's.
            let is_whole = draft.record.checkouts.is_empty();
            let own = draft.paths().next();
            let own = own.filter(|it| is_whole && !self.is_home_or_above(it));
            for mark in *marks {
                let folder = match &mark.rule {
                    PrivacyRule::Marker(folder) if !folder.ends_with("memory") => {
                        Some(folder.as_path())
                    }
                    _ => None,
                };
                let names = folder.into_iter().chain(own).filter_map(name_of);
                named.extend(names.map(|name| (name, mark.clone())));
            }
        }
        let in_slugs = |(name, mark): (&str, Mark)| {
            let slugs = slugs_of(name.strip_suffix(".git").unwrap_or(name)).into_iter();
            slugs.map(move |it| (format!("-{}-", it.to_ascii_lowercase()), mark.clone()))
        };
        named.into_iter().flat_map(in_slugs).collect()
    }

    /// A slug does not show where a folder's name ends: `-code-app-api` may be `code/app/api`, a
    /// worktree beside `code/app`, or another repository. All three count.
    fn guesses(&self, draft: &ProjectDraft, names: &[(String, Mark)]) -> Vec<Mark> {
        let below_home = below_home(&draft.project.slug, self.home);
        let mut marks = self.by_patterns(Evidence::Slug, |pattern| {
            pattern.could_match(&draft.project.slug, below_home, self.home)
        });
        let path = format!("{}-", below_home.to_ascii_lowercase());
        let named = names.iter().filter(|(name, _)| path.contains(name));
        marks.extend(named.map(|(_, mark)| mark.clone().on(Evidence::Slug)));
        marks
    }

    /// The home folder and those above it hold every project, and so say nothing of any one.
    fn is_home_or_above(&self, folder: &Path) -> bool {
        self.home.starts_with(folder)
    }
}
