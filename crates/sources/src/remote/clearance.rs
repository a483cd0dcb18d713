//! What may leave this machine, and under which projects. This is the one place where that is decided.

use std::collections::BTreeSet;
use std::path::Path;

use foldhash::HashMap;

use super::entry::{SyncedMark, SyncedProject};
use crate::archive::workplace::ANYWHERE;
use crate::platform::real_path;
use crate::{Evidence, Identity, Layout, Mark, Place, PlaceRole, PrivacyRule, Project, Setup};
use whydex_text::{sha256, shorten};

const MAX_NAME_CHARS: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub enum Clearance {
    /// It is sent, under these projects.
    Open(Vec<SyncedProject>),
    /// It is not sent, and is taken back if it ever was.
    Closed,
    /// It is not sent, but only by a guess or for want of consent, so nothing is taken back.
    Held,
}

/// Judges one layout.
pub struct Customs<'a> {
    layout: &'a Layout,
    claude_dir: &'a Path,
    accounts: BTreeSet<String>,
    by_number: HashMap<usize, &'a Project>,
    by_path: HashMap<&'a Path, &'a Project>,
    /// The numbers of the projects that have notes or turns of their own.
    known: BTreeSet<usize>,
}

fn key_of_path(path: &Path) -> String {
    sha256(&format!("folder\0{}", path.display()))
}

/// Stands for those below a folder that a turn searched. Nobody can share it, so no colleague sees the turn.
fn other_projects() -> SyncedProject {
    SyncedProject {
        key: sha256("other projects"),
        name: "other projects".into(),
        identity: None,
    }
}

impl Project {
    /// See [`SyncedProject::key`].
    pub fn key(&self) -> String {
        match (&self.mirrored_key, self.known_identity()) {
            (Some(key), _) => key.clone(),
            (_, Some(Identity { root, origin, .. })) => {
                let [root, origin] = [root, origin].map(|it| it.as_deref().unwrap_or_default());
                sha256(&format!("repository\0{root}\0{origin}"))
            }
            _ => match self.repository.paths() {
                [path] => key_of_path(path),
                _ => sha256(&format!("project\0{}", self.id)),
            },
        }
    }

    fn known_identity(&self) -> Option<&Identity> {
        (self.identity.as_ref()).filter(|it| it.root.is_some() || it.origin.is_some())
    }

    pub fn synced(&self) -> SyncedProject {
        let name = Some(self.name.trim()).filter(|it| !it.is_empty());
        SyncedProject {
            key: self.key(),
            name: shorten(name.unwrap_or("unnamed"), MAX_NAME_CHARS).into_owned(),
            identity: self.known_identity().cloned(),
        }
    }

    /// Whether the mark is about it, by what it is now or by its folder.
    pub(crate) fn answers_to(&self, mark: &SyncedMark) -> bool {
        let mut paths = self.repository.paths().iter();
        mark.is_about(&self.synced()) || paths.any(|it| key_of_path(it) == mark.key)
    }
}

fn is_a_guess(mark: &Mark) -> bool {
    use PrivacyRule::{LostRecords, UnknownOwner};
    mark.evidence == Evidence::Slug || matches!(mark.rule, UnknownOwner {} | LostRecords(_))
}

/// For what is restricted through some of these projects.
fn closed_or_held<'p>(mut projects: impl Iterator<Item = &'p Project>) -> Clearance {
    match projects.any(|project| !project.marks.iter().all(is_a_guess)) {
        true => Clearance::Closed,
        false => Clearance::Held,
    }
}

impl<'a> Customs<'a> {
    /// Besides this account's text, that of the `agent_accounts` is sent.
    pub fn new(layout: &'a Layout, setup: &'a Setup, agent_accounts: &BTreeSet<String>) -> Self {
        let projects = || layout.judged_projects();
        let places = layout.places.iter().chain(&layout.turn_places);
        let places = places.filter(|it| it.role != PlaceRole::Instructions);
        Self {
            accounts: agent_accounts | &BTreeSet::from([setup.account()]),
            claude_dir: &setup.claude_dir,
            by_number: projects().map(|it| (it.number, it)).collect(),
            by_path: (projects().filter_map(|it| Some((&**it.repository.paths().first()?, it))))
                .collect(),
            known: places.map(|it| layout.project_of(it).number).collect(),
            layout,
        }
    }

    /// The project that a worktree or a sub-folder counts as.
    fn whole(&self, project: &'a Project) -> &'a Project {
        let mut mains = project.checkout.iter().chain(&project.former_checkouts);
        let main = mains.find_map(|main| self.by_path.get(&**main));
        let is_plain = project.known_identity().is_none() && !self.is_known(project);
        let folders = project.repository.paths().iter().filter(|_| is_plain);
        let above = folders.flat_map(|it| it.ancestors());
        let above = above.filter(|it| !self.layout.real_home.starts_with(it));
        let mut above = above.filter_map(|it| self.by_path.get(it));
        let main = main.filter(|it| !self.is_home(it));
        (main.or_else(|| above.find(|it| self.is_known(it)))).unwrap_or(&project)
    }

    /// A home folder in git does not make one project of everything below it.
    fn is_home(&self, project: &Project) -> bool {
        (project.repository.paths().iter()).any(|it| self.layout.real_home.starts_with(it))
    }

    fn is_known(&self, project: &Project) -> bool {
        self.known.contains(&project.number)
    }

    /// As its text names it on the server.
    pub fn synced(&self, project: &'a Project) -> SyncedProject {
        self.whole(project).synced()
    }

    pub fn of_workplace(&self, id: u64) -> Clearance {
        let layout = self.layout;
        let is_agreed = (layout.workplaces.get(&id)).is_some_and(|it| it.is_of_any(&self.accounts));
        let Some(numbers) = layout.worked_in.get(&id).filter(|_| is_agreed) else {
            return Clearance::Held;
        };
        let worked_in = numbers.iter().map(|number| self.by_number[number]);
        let owner = layout.turn_place(id).map(|it| (it, layout.project_of(it)));
        let Some((_, owner)) = owner.filter(|(place, _)| !place.is_private()) else {
            let searched = &layout.workplaces[&id].searched;
            let is_below = |path: &Path| searched.iter().any(|it| path.starts_with(it));
            let below = self.by_path.iter().filter(|(path, _)| is_below(path));
            let others = below.map(|(_, it)| *it).chain(owner.map(|(_, it)| it));
            return closed_or_held(worked_in.chain(others));
        };
        let counts = |it: &&Project| {
            let is_repository =
                it.checkout.is_some() && it.checkout.as_deref() == it.repository.path();
            is_repository || it.known_identity().is_some() || self.is_known(it)
        };
        let others = worked_in.map(|it| self.whole(it)).filter(counts);
        let mut projects = vec![self.synced(owner)];
        for other in BTreeSet::from_iter(others.map(Project::synced)) {
            if projects.iter().all(|it| it.key != other.key) {
                projects.push(other);
            }
        }
        let mut searched = layout.workplaces[&id]
            .searched
            .iter()
            .filter(|it| *it != ANYWHERE);
        let holds_another = |folder: &String| {
            let mut known = self.by_path.iter().filter(|(_, it)| self.is_known(it));
            known.any(|(path, it)| {
                path.starts_with(folder) && self.whole(it).key() != projects[0].key
            })
        };
        if searched.any(holds_another) {
            projects.push(other_projects());
        }
        Clearance::Open(projects)
    }

    /// What lies in a repository, or is named by one, may be a stranger's text, and git carries it.
    pub fn of_place(&self, place: &Place) -> Clearance {
        let project = self.layout.project_of(place);
        let is_own = place.bounds.is_none()
            && !place.is_linked_into_repository
            && !matches!(place.role, PlaceRole::Mirrored | PlaceRole::Records)
            && !place.path.starts_with(&self.layout.managed_folder);
        let is_agreed = project.claude_dir.as_deref().unwrap_or(self.claude_dir) == self.claude_dir
            && project.label.is_none()
            && place.agent.is_none_or(|it| self.has_agent(it));
        match (is_own, is_agreed) {
            _ if place.is_private() => closed_or_held([project].into_iter()),
            (false, _) => Clearance::Closed,
            (_, false) => Clearance::Held,
            _ => Clearance::Open(vec![self.synced(project)]),
        }
    }

    /// Whether a file lies where only a guess, or the want of consent, keeps notes from being sent.
    pub fn holds_back(&self, file: &Path) -> bool {
        let mut places = self.layout.places.iter();
        let mut excluded = self.layout.excluded();
        places.any(|it| file.starts_with(&it.path) && self.of_place(it) == Clearance::Held)
            || excluded.any(|it| {
                it.marks.iter().all(is_a_guess) && file.iter().any(|name| *name == *it.slug)
            })
    }

    /// The user's instructions may be symlinks into a private repository.
    pub fn admits_file(&self, place: &Place, file: &Path) -> bool {
        place.role != PlaceRole::Instructions
            || real_path(file).is_ok_and(|real| !self.layout.is_restricted_path(&real, &[]))
    }

    /// Whether the folder that an agent has in this process is one whose text is sent.
    pub fn has_agent(&self, name: &str) -> bool {
        let folders = self.layout.transcript_folders.iter();
        let accounts = folders.filter(|it| it.agent.name() == name);
        (accounts.filter_map(|it| it.account.as_ref())).any(|it| self.accounts.contains(it))
    }

    /// Those that this machine's own rules make. A guess is not passed on, nor a mark that came here.
    pub fn marks(&self, machine: &str) -> Vec<SyncedMark> {
        let is_marked = |project: &Project| {
            project.marks.iter().any(|mark| {
                matches!(mark.rule, PrivacyRule::Pattern(_) | PrivacyRule::Marker(_))
                    && !is_a_guess(mark)
                    && (mark.evidence == Evidence::Seen || !project.is_contested())
            })
        };
        let is_covered = |project: &'a Project| {
            let whole = self.whole(project);
            whole.number != project.number && is_marked(whole)
        };
        let marked = self.layout.judged_projects().filter(|it| is_marked(it));
        let marked = marked.filter(|it| !is_covered(it)).map(Project::synced);
        let mark = |SyncedProject { key, identity, .. }| SyncedMark {
            machine: machine.to_owned(),
            is_lifted: false,
            key,
            identity,
        };
        marked.map(mark).collect()
    }

    /// Whether the user has ended a mark that was sent. That its project is out of sight is not enough.
    pub fn has_ended(&self, mark: &SyncedMark) -> bool {
        let projects = self.layout.judged_projects();
        let projects = Vec::from_iter(projects.filter(|it| it.answers_to(mark)));
        let mut marks = projects.iter().flat_map(|it| &it.marks);
        !projects.is_empty() && marks.all(|it| matches!(it.rule, PrivacyRule::Imported { .. }))
    }
}
