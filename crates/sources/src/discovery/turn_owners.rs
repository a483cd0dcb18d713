//! Gives each workplace to a project, so that the rules which cover notes cover turns too.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use foldhash::HashMap;

use super::draft::ProjectDraft;
use super::place::{Place, PlaceRole};
use super::survey::RootSurvey;
use crate::agents::project_folder_around;
use crate::archive::workplace::{UNFILED, Workplace};
use crate::privacy::{PrivacyRule, Restriction};
use crate::repositories::identity::Identity;
use crate::repositories::project::Project;
use crate::repositories::repository::{Repository, name_of};
use crate::repositories::slug::{slugs_of, with_one_drive_spelling};

/// The projects that a workplace has to do with, by their position among the drafts.
pub(crate) struct WorkplaceProjects<'a> {
    pub workplace: &'a Workplace,
    /// Each with the workplace's folder that leads to it. The one that names it is first.
    projects: Vec<(&'a str, usize)>,
}

/// Finds workplaces' folders among the drafts of one root.
pub(super) struct WorkplaceMatcher<'a> {
    survey: &'a RootSurvey<'a>,
    drafts: &'a mut Vec<ProjectDraft>,
    by_path: HashMap<PathBuf, usize>,
    by_slug: HashMap<String, usize>,
}

impl<'a> WorkplaceMatcher<'a> {
    /// The root's drafts are those from `first` on.
    pub fn new(
        survey: &'a RootSurvey<'a>,
        drafts: &'a mut Vec<ProjectDraft>,
        first: usize,
    ) -> Self {
        let (mut by_path, mut by_slug) = (HashMap::default(), HashMap::default());
        for (at, draft) in drafts.iter().enumerate().skip(first) {
            by_path.extend(draft.paths().map(|path| (path.to_owned(), at)));
            by_slug.insert(draft.project.slug.clone(), at);
        }
        Self {
            survey,
            drafts,
            by_path,
            by_slug,
        }
    }

    pub fn projects_of<'w>(&mut self, workplace: &'w Workplace) -> WorkplaceProjects<'w> {
        let mut projects: Vec<(&str, usize)> = Vec::new();
        let is_unfiled = workplace.is_unfiled();
        if is_unfiled {
            let at = self.with_slug(workplace.slug.clone());
            self.drafts[at].is_imported_as_private |= workplace.marks.contains_key("");
            projects.push(("", at));
        }
        for folder in workplace.folders() {
            let at = match projects.first() {
                _ if folder.starts_with(UNFILED) => self.with_slug(folder.to_owned()),
                Some(_) if let Some((_, slug)) = project_folder_around(folder) => {
                    self.with_slug(with_one_drive_spelling(slug))
                }
                Some(&(_, whole)) if workplace.has_part(folder) => self.part(folder, whole),
                _ => self.whole(folder, workplace.identities.get(folder)),
            };
            self.drafts[at].is_imported_as_private |= workplace.marks.contains_key(folder);
            projects.push((folder, at));
        }
        let slug = with_one_drive_spelling(&workplace.slug);
        let is_spoken_for = workplace.is_imported && workplace.folders().next().is_some();
        if projects.is_empty() || !slug.is_empty() && !is_spoken_for && !is_unfiled {
            let at = self.with_slug(slug);
            self.drafts[at].is_imported_as_private |= workplace.marks.contains_key("");
            projects.push((&workplace.repository, at));
        }
        for &(_, at) in &projects {
            self.drafts[at].is_only_imported &= workplace.is_imported;
        }
        WorkplaceProjects {
            workplace,
            projects,
        }
    }

    /// The draft of a folder that is on this machine, which is started if there is none.
    pub fn local_folder(&mut self, folder: &Path) -> &mut ProjectDraft {
        let at = self.at_folder(&folder.to_string_lossy());
        self.drafts[at].is_only_imported = false;
        &mut self.drafts[at]
    }

    /// The same, and the repository that the folder is a worktree or sub-folder of gets one too.
    pub fn local_repository(&mut self, folder: &Path) -> &mut ProjectDraft {
        if let Some(checkout) = self.survey.run.own_checkout_of(folder) {
            self.local_folder(&checkout.main);
        }
        self.local_folder(folder)
    }

    pub fn local_slug(&mut self, slug: String) -> &mut ProjectDraft {
        let at = self.with_slug(slug);
        &mut self.drafts[at]
    }

    /// The draft of the folder that a slug stands for, or of the slug if that cannot be found.
    pub fn resolved_slug(&mut self, slug: &str) -> &mut ProjectDraft {
        if !self.by_slug.contains_key(slug) {
            let fresh = self.survey.start_from_a_slug(slug);
            if let Repository::Resolved(folder) = &fresh.project.repository {
                return self.local_repository(folder);
            }
            let at = self.add(fresh);
            self.by_slug.insert(slug.to_owned(), at);
        }
        self.local_slug(slug.to_owned())
    }

    fn whole(&mut self, folder: &str, said: Option<&Identity>) -> usize {
        let at = self.at_folder(folder);
        let (Some(said), draft) = (said, &mut self.drafts[at]) else {
            return at;
        };
        match &draft.project.identity {
            Some(own) if own.may_be_same(said) => {}
            // On the machine that the turn is from, this path held another repository.
            Some(own) if *own != Identity::default() && said.root.is_some() => {
                let root = said.root.as_deref().unwrap_or_default();
                let remote = said.origin.as_deref().unwrap_or_default();
                let slug = format!("{}@{root:.8}{remote:.8}", draft.project.slug);
                let at = self.with_slug(slug);
                let project = &mut self.drafts[at].project;
                project.name = name_of(Path::new(folder)).unwrap_or(folder).to_owned();
                project.identity = Some(said.clone());
                return at;
            }
            None if !draft.project.repository.is_resolved() && !draft.is_part_of_another() => {
                draft.project.identity = Some(said.clone());
            }
            _ => drop(draft.seen.former.insert(said.clone())),
        }
        at
    }

    /// A worktree or a sub-folder that is gone is known to have been a part of `whole`.
    fn part(&mut self, folder: &str, whole: usize) -> usize {
        let Some(main) = self.drafts[whole].paths().next().map(Path::to_owned) else {
            return whole;
        };
        let at = self.at_folder(folder);
        let project = &mut self.drafts[at].project;
        if !project.repository.is_resolved() && !project.former_checkouts.contains(&main) {
            project.former_checkouts.push(main);
        }
        at
    }

    fn at_folder(&mut self, folder: &str) -> usize {
        let path = self.survey.resolver.folder_of_a_turn(folder);
        if let Some(&at) = self.by_path.get(&path) {
            return at;
        }
        // An agent on Windows may write this prefix, which is no part of a slug.
        let slug = slugs_of(folder.trim_start_matches(r"\\?\")).swap_remove(0);
        let fresh = self.survey.start_from_a_turn(slug.clone(), Some(&path));
        let is_unknown = |&at: &usize| self.drafts[at].project.repository == Repository::Unknown;
        let at = match self.by_slug.get(&slug).copied().filter(is_unknown) {
            Some(at) => {
                self.drafts[at].learn_folder_from(fresh);
                at
            }
            None => self.add(fresh),
        };
        self.by_slug.entry(slug).or_insert(at);
        self.by_path.insert(path, at);
        at
    }

    fn with_slug(&mut self, slug: String) -> usize {
        if let Some(&at) = self.by_slug.get(&slug) {
            return at;
        }
        let at = self.add(self.survey.start_from_a_turn(slug.clone(), None));
        self.by_slug.insert(slug, at);
        at
    }

    fn add(&mut self, draft: ProjectDraft) -> usize {
        self.drafts.push(draft);
        self.drafts.len() - 1
    }
}

/// Says of each folder that is gone which repository it was, where another project shows that.
pub(crate) fn identify_lost_folders(drafts: &mut [ProjectDraft]) {
    // Git goes on listing a worktree that was deleted by hand.
    let mut listed = HashMap::<PathBuf, PathBuf>::default();
    let mut roots_by_origin = HashMap::<String, BTreeSet<_>>::default();
    for draft in drafts.iter() {
        if let (true, Some(main)) = (draft.is_repository(), draft.project.repository.path()) {
            let worktrees = draft.worktrees.iter();
            listed.extend(worktrees.map(|it| (it.path.clone(), main.to_owned())));
        }
        if let Some(identity) = &draft.project.identity
            && let (Some(_), Some(origin)) = (&identity.root, &identity.origin)
        {
            let roots = roots_by_origin.entry(origin.clone()).or_default();
            roots.insert(identity.root.clone());
        }
    }
    let projects = drafts.iter_mut().map(|draft| &mut draft.project);
    for project in projects.filter(|project| !project.repository.is_resolved()) {
        let main = project.repository.path().and_then(|path| listed.get(path));
        project.former_checkouts.extend(main.cloned());
        // A URL alone gives the root commit, unless unrelated repositories claim that URL.
        if let Some(own) = project.identity.as_mut().filter(|it| it.root.is_none())
            && let Some(roots) = own.origin.as_ref().and_then(|it| roots_by_origin.get(it))
            && roots.len() == 1
        {
            own.root = roots.first().cloned().flatten();
        }
    }
}

impl WorkplaceProjects<'_> {
    /// Call it once the projects are marked. A turn has the strictest verdict of the folders that it
    /// worked in, so it has no place if one is excluded, and is private to each that is private.
    pub fn place(&self, drafts: &mut [ProjectDraft]) -> Option<Place> {
        let project = |at: usize| &drafts[at].project;
        let all = || self.projects.iter().map(|&(_, at)| at);
        if let Some(at) = all().find(|&at| project(at).is_excluded()) {
            drafts[at].has_turns = true;
            return None;
        }
        let is_unknown = |at: usize| {
            let mut marks = project(at).marks.iter();
            marks.all(|it| it.rule == PrivacyRule::UnknownOwner {})
        };
        let first = self.projects[0].1;
        let named_by = all().find(|&at| !is_unknown(at)).unwrap_or(first);
        let owner = present_checkout(drafts, project(named_by)).unwrap_or(named_by);
        let restricted = Vec::from_iter(all().filter(|&at| project(at).is_restricted()));
        // A turn that only passed through a vanished folder stays with the project where it began.
        let holder = |&at: &usize| if is_unknown(at) { first } else { at };
        let mut private_to = Vec::from_iter(restricted.iter().map(holder));
        private_to.extend(project(owner).is_restricted().then_some(owner));
        private_to.extend(self.has_searched_a_restricted(drafts).then_some(owner));
        for at in restricted {
            drafts[at].project.withholds_turns = true;
        }
        drafts[owner].has_turns = true;
        let path = PathBuf::from(&self.workplace.folder);
        Some(Place {
            id: self.workplace.id(),
            project: owner,
            private_to,
            ..Place::new(path.clone(), path, PlaceRole::Conversations)
        })
    }

    /// Nothing says whether the search met that repository's text, so the turn is kept to its own project.
    fn has_searched_a_restricted(&self, drafts: &[ProjectDraft]) -> bool {
        self.workplace.searched.iter().any(|folder| {
            let restricted = drafts.iter().filter(|it| it.project.is_restricted());
            restricted
                .flat_map(ProjectDraft::paths)
                .any(|it| it.starts_with(folder))
        })
    }

    pub fn numbers(&self) -> Vec<usize> {
        self.projects.iter().map(|&(_, at)| at).collect()
    }

    /// The workplace with what another machine needs to treat its turns as this one does.
    pub fn for_export(&self, drafts: &[ProjectDraft]) -> Workplace {
        let mut workplace = Workplace {
            accounts: None,
            is_imported: false,
            ..self.workplace.clone()
        };
        let whole = drafts[self.projects[0].1].project.restriction();
        for &(folder, at) in &self.projects {
            let project = &drafts[at].project;
            let identity = project.identity.clone();
            if let Some(identity) = identity.filter(|it| *it != Identity::default()) {
                let known = workplace.identities.entry(folder.to_owned()).or_default();
                *known = identity.max(known.clone());
            }
            let is_covered = self.workplace.has_part(folder) && project.restriction() <= whole;
            if let (Some(mark), false) = (project.restriction(), is_covered) {
                let known = workplace.marks.entry(folder.to_owned());
                let known = known.or_insert(Restriction::Private);
                *known = mark.max(*known);
            }
        }
        workplace
    }
}

/// The checkout that takes over the turns of a folder which is gone: the repository that it was a
/// worktree of, its new name, or a clone.
fn present_checkout(drafts: &[ProjectDraft], lost: &Project) -> Option<usize> {
    let has_clues =
        !lost.former_checkouts.is_empty() || lost.folder_id.is_some() || lost.identity.is_some();
    if lost.repository.is_resolved() || !has_clues || lost.is_contested() {
        return None;
    }
    let is_main = |it: &Project| match &lost.former_checkouts[..] {
        [main] => it.repository.path() == Some(main),
        _ => false,
    };
    let is_renamed = |it: &Project| it.repository.is_resolved() && it.has_folder_of(lost);
    let is_clone = |it: &Project| it.repository.is_resolved() && it.may_be_checkout_of(lost);
    let is_sure_clone = |it: &Project| it.repository.is_resolved() && it.is_checkout_of(lost);
    let tests: [&dyn Fn(&Project) -> bool; 4] = [&is_main, &is_renamed, &is_sure_clone, &is_clone];
    tests.iter().find_map(|test| {
        let mut projects = drafts.iter().map(|draft| &draft.project);
        projects.position(|project| test(project) && !project.is_excluded())
    })
}
