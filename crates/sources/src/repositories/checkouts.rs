//! Which projects a folder or a name stands for. One repository may be several projects: its clones
//! and copies, its earlier names, and the worktrees and sub-folders of each.

use std::path::{Path, PathBuf};

use super::git::{Checkout, Git};
use super::identity::{Identity, has_head_of};
use super::project::Project;
use crate::config::setup::expand_home;
use crate::discovery::disk::Disk;
use crate::discovery::layout::Layout;
use crate::platform::{FolderId, real_path};
use whydex_text::fold;

impl Layout {
    /// The projects that a session in `folder` works in, and whose private text it may be given.
    pub fn projects_at(&self, folder: &Path) -> Vec<usize> {
        let mut found = self.projects_around(folder, is_entitled);
        found.retain(|&at| {
            !self.projects[at].is_contested() && !self.projects[at].is_closed_to_agents
        });
        found
    }

    /// By path, name or id; failing those, by part of a name. Only those that `is_visible` count.
    pub fn projects_called(&self, wanted: &str, is_visible: impl Fn(usize) -> bool) -> Vec<usize> {
        let visible = |mut found: Vec<usize>| {
            found.retain(|&at| is_visible(at));
            found
        };
        let may_be_one = |a: &Project, b: &Project| a.has_folder_of(b) || a.may_be_checkout_of(b);
        let path = expand_home(Path::new(wanted), &self.home);
        if path.is_absolute() {
            return visible(self.projects_around(&path, |here, _, it| may_be_one(here, it)));
        }
        let wanted = fold(wanted);
        let named = |test: &dyn Fn(&Project) -> bool| {
            let mut found = self.projects_where(test);
            // The name of a project that the asker may not see must lead nowhere.
            found.retain(|&at| is_visible(at) || !self.projects[at].is_restricted());
            visible(self.with_checkouts(&found, may_be_one))
        };
        let exact = named(&|it| fold(&it.name) == wanted || it.id.eq_ignore_ascii_case(&wanted));
        if exact.is_empty() {
            named(&|project| fold(&project.name).contains(&wanted))
        } else {
            exact
        }
    }

    /// As [`Self::projects_called`], for what a part of a name must not grant.
    pub fn projects_called_exactly(&self, wanted: &str) -> Vec<usize> {
        let path = expand_home(Path::new(wanted), &self.home);
        let named = self.projects_where(|it| {
            fold(&it.name) == fold(wanted) || it.id == wanted || it.repository.path() == Some(&path)
        });
        self.with_checkouts(&named, Project::has_folder_of)
    }

    /// The `named`, the projects that are one with any of them, and the parts of all those.
    pub fn with_checkouts(
        &self,
        named: &[usize],
        is_one: impl Fn(&Project, &Project) -> bool,
    ) -> Vec<usize> {
        let is_named = |project: &Project| {
            let mut named = named.iter().map(|&at| &self.projects[at]);
            named.any(|it| std::ptr::eq(it, project) || is_one(it, project))
        };
        let mains = self.paths_of(&self.projects_where(is_named));
        self.projects_where(|project| is_named(project) || project.is_part_of(&mains))
    }

    /// `is_one` is given what `folder` is, its checkout, and a project that lies elsewhere.
    fn projects_around(
        &self,
        folder: &Path,
        is_one: impl Fn(&Project, Option<&Checkout>, &Project) -> bool,
    ) -> Vec<usize> {
        if !folder.is_absolute() {
            return Vec::new();
        }
        let folder = real_path(folder).unwrap_or_else(|_| folder.to_owned());
        let checkout = Git::new(Disk::UNWATCHED).checkout_of(&folder);
        let holds_all = |path: &Path| self.real_home.starts_with(path);
        if let Some(checkout) = checkout.as_deref().filter(|it| !holds_all(&it.top)) {
            let here = self.describe(&checkout.main, Some(checkout));
            let wholes = self.projects_where(|project| {
                project.has_path(&checkout.main) || is_one(&here, Some(checkout), project)
            });
            return self.with_parts(wholes, &checkout.main, &folder);
        }
        // Outside git, the nearest project above counts. The home folder's covers only itself.
        let at = |above: &Path| {
            let here = self.describe(above, None);
            self.projects_where(|project| project.has_path(above) || is_one(&here, None, project))
        };
        let mut found = (folder.ancestors())
            .take_while(|&above| above == folder || !holds_all(above))
            .map(at)
            .find(|found| !found.is_empty())
            .unwrap_or_default();
        // A home folder in git lends its memory to plain folders. It does not join them together.
        if let Some(home) = checkout {
            found.extend(self.projects_where(|project| project.has_path(&home.main)));
            found.sort_unstable();
            found.dedup();
        }
        found
    }

    /// What the folder is now. Git is asked only about one that is no project.
    fn describe(&self, folder: &Path, checkout: Option<&Checkout>) -> Project {
        let is_here = |it: &&Project| it.repository.is_resolved() && it.has_path(folder);
        let identity = match (self.projects.iter().find(is_here), checkout) {
            (_, None) => None,
            (Some(known), _) => known.identity.clone(),
            (None, Some(checkout)) => {
                Identity::read(&checkout.git_dir, &|_| None).map(|(it, _)| it)
            }
        };
        Project {
            identity,
            folder_id: walkdir::metadata(folder).ok().as_ref().map(FolderId::of),
            ..Project::default()
        }
    }

    /// Adds the projects under the slugs of their worktrees and sub-folders. The project of `main`
    /// comes first.
    fn with_parts(&self, mut wholes: Vec<usize>, main: &Path, working_in: &Path) -> Vec<usize> {
        let mut mains = self.paths_of(&wholes);
        mains.push(main.to_owned());
        // A rule may name one part alone, and then holds against the rest of the repository.
        let is_open = wholes.iter().any(|&at| !self.projects[at].is_restricted());
        let is_set_apart = |part: &Project| {
            let mut paths = part.repository.paths().iter();
            is_open && part.is_restricted() && !paths.any(|path| working_in.starts_with(path))
        };
        wholes.sort_by_key(|&at| !self.projects[at].has_path(main));
        let parts = self.projects_where(|it| it.is_part_of(&mains) && !is_set_apart(it));
        let parts = Vec::from_iter(parts.into_iter().filter(|at| !wholes.contains(at)));
        [wholes, parts].concat()
    }

    fn paths_of(&self, projects: &[usize]) -> Vec<PathBuf> {
        let paths = (projects.iter()).flat_map(|&at| self.projects[at].repository.paths());
        let own = paths.filter(|path| !self.real_home.starts_with(path));
        own.cloned().collect()
    }

    fn projects_where(&self, test: impl Fn(&Project) -> bool) -> Vec<usize> {
        (0..self.projects.len())
            .filter(|&at| test(&self.projects[at]))
            .collect()
    }
}

/// Whether an agent that works `here` may be given the private text of `other`, which lies elsewhere.
fn is_entitled(here: &Project, checkout: Option<&Checkout>, other: &Project) -> bool {
    // Without a remote, only its commits tell a copy from a sibling of one template.
    let is_copy = |checkout: &Checkout| {
        here.compare_identity(other, |a, b| {
            a.has_root_of(b) && (a.origin.is_none() || b.origin.is_none())
        }) && (other.repository.path())
            .is_some_and(|it| has_head_of(&checkout.git_dir, &it.join(".git")))
    };
    // Anyone can write a `.git` file that names another repository's git dir.
    let confirmed = checkout.filter(|checkout| checkout.is_confirmed);
    here.has_folder_of(other)
        || confirmed.is_some_and(|it| here.is_checkout_of(other) || is_copy(it))
}
