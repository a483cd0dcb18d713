//! What discovery finds: the projects, and the places in which each keeps notes.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::disk::Disk;
use super::read::is_index_file;
use super::repository::{Repository, main_checkout};
use super::settings::Settings;
use crate::note::Source;

#[derive(Default)]
pub struct Layout {
    pub home: PathBuf,
    /// Each root, with its label.
    pub roots: Vec<(PathBuf, Option<String>)>,
    pub projects: Vec<Project>,
    pub places: Vec<Place>,
    pub excluded_projects: usize,
    pub skipped: Vec<Skipped>,
    /// Changes whenever a walk could give another result for a reason outside the place walked.
    pub digest: u64,
    pub(super) place_by_id: HashMap<u64, usize>,
    /// The real path of every place, excluded ones too. No other place's walk enters them.
    pub(super) claimed: HashSet<PathBuf>,
    pub(super) places_by_word: OnceLock<HashMap<String, Vec<u64>>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ProjectKind {
    #[default]
    Repository,
    /// What a Claude Code folder holds for every repository.
    User,
    /// A subagent's memory that belongs to no repository.
    Agent,
}

#[derive(Debug, Default)]
pub struct Project {
    pub id: String,
    pub name: String,
    pub kind: ProjectKind,
    /// The label of its root.
    pub label: Option<String>,
    /// Its folder's name under `projects/`.
    pub slug: String,
    pub repository: Repository,
    /// The main checkout, which differs from the repository's path for a worktree.
    pub checkout: Option<PathBuf>,
    pub claude_dir: Option<PathBuf>,
    pub settings: Settings,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Role {
    /// `projects/<slug>/memory`
    Memory,
    Agent,
    Instructions,
    /// A folder that `autoMemoryDirectory` names.
    ConfiguredMemory,
    /// `<config>/memory`, or a folder that a relative setting names. Claude Code reads neither.
    StrayMemory,
}

/// A folder of notes, or one instruction file.
#[derive(Debug)]
pub struct Place {
    pub id: u64,
    pub path: PathBuf,
    pub real: PathBuf,
    pub is_file: bool,
    pub role: Role,
    pub project: usize,
    /// Given to agents only while they work in this project.
    pub is_private: bool,
    /// For a place that a repository controls: the folders that its symlinks may lead into.
    pub(super) confined_to: Option<Vec<PathBuf>>,
}

/// A file or folder that is not indexed, though it looks as if it should be.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Skipped {
    pub path: String,
    pub reason: String,
}

impl Skipped {
    pub fn new(path: impl AsRef<Path>, reason: impl ToString) -> Self {
        Self {
            path: path.as_ref().display().to_string(),
            reason: reason.to_string(),
        }
    }
}

impl Place {
    pub fn source_of(&self, file: &Path) -> Source {
        match self.role {
            Role::Instructions => Source::Instructions,
            _ if is_index_file(file) => Source::MemoryIndex,
            Role::Agent => Source::Agent,
            _ => Source::Memory,
        }
    }

    pub(super) fn may_reach(&self, real: &Path) -> bool {
        self.confined_to
            .as_ref()
            .is_none_or(|folders| folders.iter().any(|folder| real.starts_with(folder)))
    }
}

impl Layout {
    pub fn place(&self, id: u64) -> Option<&Place> {
        self.place_by_id.get(&id).map(|&at| &self.places[at])
    }

    pub fn project_of(&self, place: &Place) -> &Project {
        &self.projects[place.project]
    }

    /// The projects of the repository that `folder` is in. The home folder's covers only itself.
    pub fn projects_at(&self, folder: &Path) -> Vec<usize> {
        let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
        let home = self
            .home
            .canonicalize()
            .unwrap_or_else(|_| self.home.clone());
        let at = |path: &Path| {
            let slug = super::slug::key(&path.to_string_lossy());
            self.projects_where(|project| match &project.repository {
                Repository::Unknown => project.slug == slug,
                known => {
                    project.checkout.as_deref() == Some(path)
                        || known.paths().iter().any(|known| known == path)
                }
            })
        };
        if let Some(checkout) = main_checkout(&folder, &home, Disk::UNWATCHED) {
            return at(&checkout);
        }
        let candidates = folder
            .ancestors()
            .take_while(|&above| above == folder || !home.starts_with(above));
        candidates
            .map(at)
            .find(|found| !found.is_empty())
            .unwrap_or_default()
    }

    /// By path, name or id; failing those, by part of a name.
    pub fn projects_called(&self, wanted: &str) -> Vec<usize> {
        let path = super::setup::expand_home(Path::new(wanted), &self.home);
        if path.is_absolute() {
            return self.projects_at(&path);
        }
        let wanted = crate::text::fold(wanted);
        let exact = self.projects_where(|project| {
            crate::text::fold(&project.name) == wanted || project.id.eq_ignore_ascii_case(&wanted)
        });
        if exact.is_empty() {
            self.projects_where(|project| crate::text::fold(&project.name).contains(&wanted))
        } else {
            exact
        }
    }

    /// The places of the projects that have the folded `word` in their name.
    pub fn places_named(&self, word: &str) -> &[u64] {
        let by_word = self.places_by_word.get_or_init(|| {
            let mut by_word = HashMap::<String, Vec<u64>>::default();
            for place in &self.places {
                crate::text::tokenize(&self.project_of(place).name, |token| {
                    let places = by_word.entry(token.text.to_owned()).or_default();
                    places.extend((places.last() != Some(&place.id)).then_some(place.id));
                });
            }
            by_word
        });
        by_word.get(word).map_or(&[], Vec::as_slice)
    }

    fn projects_where(&self, test: impl Fn(&Project) -> bool) -> Vec<usize> {
        (0..self.projects.len())
            .filter(|&at| test(&self.projects[at]))
            .collect()
    }
}
