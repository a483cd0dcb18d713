//! What discovery finds: the projects, and the places in which each keeps notes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};

use super::place::{Place, Skipped};
use super::restricted::{FolderOwners, RestrictedFiles, RestrictedPlace};
use crate::agents::{AgentFolders, TranscriptFolder};
use crate::archive::workplace::Workplace;
use crate::privacy::{Caution, Evidence, Mark, PrivacyRule};
use crate::remote::SyncedMark;
use crate::repositories::identity::Identity;
use crate::repositories::project::{Project, ProjectKind};
use crate::repositories::repository::Repository;
use crate::store::kept::fingerprint;
use whydex_text::tokenize;

#[derive(Default)]
pub struct Layout {
    pub home: PathBuf,
    /// Each root, with its label.
    pub roots: Vec<(PathBuf, Option<String>)>,
    pub projects: Vec<Project>,
    pub places: Vec<Place>,
    /// One for each of the `workplaces` that is of these accounts and not excluded, with the same id.
    pub turn_places: Vec<Place>,
    /// One for each repository whose commit messages are read.
    pub commit_places: Vec<Place>,
    /// The workplaces that have been judged, by id.
    pub workplaces: HashMap<u64, Workplace>,
    /// Those of these accounts as an export has them, by the same ids.
    pub exported: HashMap<u64, Workplace>,
    /// The Claude Code folders that are read, and the other agents' folders.
    pub accounts: BTreeSet<String>,
    pub transcript_folders: Vec<TranscriptFolder>,
    /// How many excluded projects have notes.
    pub excluded_projects: usize,
    pub skipped: Vec<Skipped>,
    /// These name private projects, and so are for the user alone.
    pub cautions: Vec<Caution>,
    /// Changes whenever a walk could give another result for a reason outside the place walked.
    pub digest: u64,
    /// Whether it is that of an extract, whose projects the server has chosen already.
    pub is_extract: bool,
    /// The marks that came from the server, by the ids of their entries.
    pub synced_marks: BTreeMap<String, SyncedMark>,
    /// Whether the remembered marks are out of reach, so that a private project may look open.
    pub are_marks_in_doubt: bool,
    /// By workplace, the numbers of the projects that its folders lead to.
    pub(crate) worked_in: HashMap<u64, Vec<usize>>,
    /// The folders that turns worked in, and that are no projects of their own.
    pub(crate) passed_through: Vec<Project>,
    pub(crate) real_home: PathBuf,
    /// As in [`crate::Setup`].
    pub(crate) agent_folders: BTreeMap<&'static str, AgentFolders>,
    pub(crate) managed_folder: PathBuf,
    /// It holds the [`Self::promoted_folder`] of each project.
    pub(crate) promoted: PathBuf,
    /// Each with whether it has notes.
    pub(crate) excluded: Vec<(Project, bool)>,
    pub(crate) place_by_id: HashMap<u64, usize>,
    pub(crate) turn_place_by_id: HashMap<u64, usize>,
    /// The real path of every place, excluded ones too. No other place's walk enters them.
    pub(crate) claimed: HashSet<PathBuf>,
    pub(crate) restricted_repositories: FolderOwners,
    pub(crate) restricted_places: Vec<RestrictedPlace>,
    /// Listed only once a walk meets a link.
    pub(crate) restricted_files: OnceLock<RestrictedFiles>,
    pub(crate) places_by_word: OnceLock<HashMap<String, Vec<u64>>>,
}

impl Layout {
    pub fn place(&self, id: u64) -> Option<&Place> {
        self.place_by_id.get(&id).map(|&at| &self.places[at])
    }

    /// `None` for a workplace that is excluded, or has not been judged.
    pub fn turn_place(&self, id: u64) -> Option<&Place> {
        let at = self.turn_place_by_id.get(&id)?;
        Some(&self.turn_places[*at])
    }

    /// Those of notes, of turns and of commits.
    pub fn all_places(&self) -> impl Iterator<Item = &Place> {
        (self.places.iter().chain(&self.turn_places)).chain(&self.commit_places)
    }

    pub fn any_place(&self, id: u64) -> Option<&Place> {
        let of_commits = || self.commit_places.iter().find(|place| place.id == id);
        (self.place(id).or_else(|| self.turn_place(id))).or_else(of_commits)
    }

    pub fn project_of(&self, place: &Place) -> &Project {
        &self.projects[place.project]
    }

    /// Where a project's promoted notes are kept. They stay that project's, and so follow its privacy.
    pub fn promoted_folder(&self, project: &Project) -> Option<PathBuf> {
        let account = project.claude_dir.as_ref()?;
        let account = account.strip_prefix(&self.home).unwrap_or(account);
        // The user's own memory and a subagent's have no slug.
        let name = if project.slug.is_empty() {
            &project.name
        } else {
            &project.slug
        };
        Some(
            self.promoted
                .join(fingerprint(&[&account.to_string_lossy(), name])),
        )
    }

    /// Each with its position in `projects`, which an excluded one has not.
    pub(super) fn all_projects(&self) -> impl Iterator<Item = (Option<usize>, &Project)> {
        let indexed = (0..).map(Some).zip(&self.projects);
        indexed.chain(self.excluded.iter().map(|(project, _)| (None, project)))
    }

    pub(crate) fn judged_projects(&self) -> impl Iterator<Item = &Project> {
        let projects = self.all_projects().map(|(_, project)| project);
        projects.chain(&self.passed_through)
    }

    /// The excluded projects that have notes.
    pub fn excluded(&self) -> impl Iterator<Item = &Project> {
        let with_notes = self.excluded.iter().filter(|(_, has_notes)| *has_notes);
        with_notes.map(|(project, _)| project)
    }

    /// For when the marks remembered in `file` are out of reach. A project whose folder is gone
    /// becomes private if it `may_have_had_one`. If the paths are lost too, so does an unknown one.
    pub(crate) fn withhold_lost_projects(
        &mut self,
        file: &Path,
        are_paths_lost: bool,
        may_have_had_one: impl Fn(&Project) -> bool,
    ) {
        let mark = Mark::private(
            PrivacyRule::LostRecords(file.to_owned()),
            Evidence::Remembered,
        );
        self.are_marks_in_doubt = true;
        for project in &mut self.projects {
            let is_lost = match project.repository {
                _ if project.mirrored_key.is_some() => true,
                Repository::Resolved(_) => false,
                Repository::Missing(_) | Repository::Ambiguous(_) => true,
                Repository::Unknown => are_paths_lost && project.kind == ProjectKind::Repository,
            };
            if is_lost && may_have_had_one(project) {
                project.add_marks([mark.clone()]);
            }
        }
        let places = self.places.iter_mut().chain(&mut self.turn_places);
        for place in places.chain(&mut self.commit_places) {
            if self.projects[place.project].marks.contains(&mark) {
                place.private_to.push(place.project);
            }
        }
    }

    /// The repositories that are private or excluded, for an export to carry their marks.
    pub fn restricted_identities(&self) -> BTreeSet<&Identity> {
        // The other machine finds the other checkouts by itself, and a guess is not passed on.
        let is_sure = |it: &Mark| {
            it.evidence <= Evidence::Remembered && it.rule != PrivacyRule::UnknownOwner {}
        };
        let projects = self.all_projects().map(|(_, project)| project);
        let marked = projects.filter(|it| it.marks.iter().any(is_sure) && !it.is_contested());
        let identities = marked.filter_map(|project| project.identity.as_ref());
        identities
            .filter(|it| **it != Identity::default())
            .collect()
    }

    /// Whether a path may be of an excluded project, or of a private one that is not among `own`.
    pub fn is_restricted_path(&self, path: &Path, own: &[usize]) -> bool {
        let holds = |folder: &PathBuf| path.starts_with(folder);
        let is_in = |project: &Project| {
            project.repository.paths().iter().any(holds)
                || path.iter().any(|it| *it == *project.slug)
        };
        let mut others =
            (self.all_projects()).filter(|(at, _)| at.is_none_or(|at| !own.contains(&at)));
        let mut places = self.restricted_places.iter();
        places.any(|it| it.project.is_none() && holds(&it.real))
            || others.any(|(_, project)| project.is_restricted() && is_in(project))
    }

    /// The places of the projects that have the folded `word` in their name.
    pub fn places_named(&self, word: &str) -> &[u64] {
        self.places_by_word().get(word).map_or(&[], Vec::as_slice)
    }

    pub fn places_by_word(&self) -> &HashMap<String, Vec<u64>> {
        self.places_by_word.get_or_init(|| {
            let mut by_word = HashMap::<String, Vec<u64>>::default();
            for place in self.all_places() {
                tokenize(&self.project_of(place).name, |token| {
                    let places = by_word.entry(token.text.to_owned()).or_default();
                    if places.last() != Some(&place.id) {
                        places.push(place.id);
                    }
                });
            }
            by_word
        })
    }
}
