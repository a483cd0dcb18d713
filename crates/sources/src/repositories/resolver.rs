//! From a slug to the repository that it stands for.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde::de::IgnoredAny;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::drives::Drives;
use super::repository::Repository;
use super::slug::{self, is_slug_of, key, slugs_of};
use crate::agents::transcript_folder;
use crate::config::roots::Root;
use crate::discovery::Discovery;
use crate::discovery::disk::{Aspect, Disk, Scope};
use crate::discovery::draft::ProjectDraft;
use crate::discovery::memo::{PathMemo, RealFolders};
use crate::discovery::remembered::KnownPaths;
use crate::platform::IGNORES_CASE;

const TRANSCRIPTS_READ: usize = 16;
const FOLDERS_TRIED_FOR_A_HASH: usize = 200;

/// The folders in one folder, by encoded name.
type Subfolders = Arc<BTreeMap<String, Vec<PathBuf>>>;

pub(crate) struct Resolver<'a> {
    disk: Disk<'a>,
    drives: Drives<'a>,
    real_folders: &'a RealFolders,
    remembered: &'a KnownPaths,
    /// The projects in `.claude.json`.
    registered: KnownPaths,
    subfolders: PathMemo<Subfolders>,
}

/// What a search of the disk for one slug has found.
#[derive(Default)]
struct DiskSearch {
    fitting: Vec<PathBuf>,
    near: Vec<PathBuf>,
}

impl<'a> Resolver<'a> {
    pub fn new(run: &'a Discovery<'a>, root: &'a Root) -> Self {
        let disk = run.disk.within(Scope::Clues);
        let mut registered = KnownPaths::default();
        let claude_dir = root.claude_dir();
        for path in claude_dir.map_or_else(Vec::new, |folder| registered_paths(folder, disk)) {
            for slug in slugs_of(&path) {
                registered.insert(&slug, Path::new(&path));
            }
        }
        Self {
            disk,
            drives: Drives::seen_from(&root.path),
            real_folders: &run.real_folders,
            remembered: &run.remembered.paths,
            registered,
            subfolders: PathMemo::default(),
        }
    }

    pub fn registered(&self) -> impl Iterator<Item = PathBuf> {
        self.registered.all().map(|path| self.as_on_disk(path))
    }

    /// A folder that a turn names. One that cannot be on this system stays as it was written.
    pub fn folder_of_a_turn(&self, recorded: &str) -> PathBuf {
        let local = Some(self.as_on_disk(Path::new(recorded)));
        let local = local.filter(|path| path.is_absolute());
        local.unwrap_or_else(|| recorded.into())
    }

    /// Claude Code records a path as it was typed. This is the same one as this system stores it,
    /// though with no symlink resolved.
    fn as_on_disk(&self, recorded: &Path) -> PathBuf {
        let local = self.drives.local(recorded);
        if IGNORES_CASE
            && local.is_absolute()
            && let Some(real) = self.real_folders.of(&local, self.disk)
            && loose_spelling(&real) == loose_spelling(&local)
        {
            return real;
        }
        local
    }

    /// Tries the cheapest evidence first: what is on record, then transcripts, then the disk.
    /// `is_taken` tells whether a slug has a folder of its own in this root.
    pub fn resolve(
        &self,
        slug: &str,
        project_dirs: &[&Path],
        is_taken: impl Fn(&str) -> bool,
    ) -> ProjectDraft {
        let narrowed = |paths: BTreeSet<PathBuf>| by_hash(paths, slug, &is_taken);
        let on_record = self.remembered.of(slug).chain(self.registered.of(slug));
        let mut known = narrowed(on_record.cloned().collect());
        let is_there = |path: &PathBuf| self.is_real_dir(&self.as_on_disk(path));
        if !known.iter().any(is_there) {
            known.extend(
                project_dirs
                    .iter()
                    .flat_map(|it| self.in_transcripts(it, slug)),
            );
            known = narrowed(known);
        }
        let known: BTreeSet<PathBuf> = known.iter().map(|path| self.as_on_disk(path)).collect();
        let (mut found, mut gone): (Vec<_>, Vec<_>) =
            known.into_iter().partition(|path| self.is_real_dir(path));
        let mut near = Vec::new();
        if found.is_empty() {
            let search = self.on_disk(slug);
            near = search.near;
            // With no other evidence, two folders that fit are two guesses.
            match search.fitting.len() {
                1 => found = search.fitting,
                _ => near.extend(search.fitting),
            }
        }
        gone.dedup_by_key(|path| loose_spelling(path));
        let repository = match (found.len(), gone.len()) {
            (0, 0) => Repository::Unknown,
            (0, 1) => Repository::Missing(gone.remove(0)),
            (0, _) => Repository::Ambiguous(std::mem::take(&mut gone)),
            (1, _) => Repository::Resolved(found.remove(0)),
            _ => Repository::Ambiguous(found),
        };
        if let Repository::Resolved(path) = &repository {
            gone.retain(|former| loose_spelling(former) != loose_spelling(path));
            near.clear();
        }
        let mut draft = ProjectDraft::new(slug.to_owned(), repository);
        (draft.project.former_paths, draft.near) = (gone, near);
        draft
    }

    pub fn is_real_dir(&self, path: &Path) -> bool {
        self.real_folders.is_real(path, self.disk)
    }

    /// The working folders, or their ancestors, that the transcripts name and that fit the slug.
    fn in_transcripts(&self, project_dir: &Path, slug: &str) -> Vec<PathBuf> {
        let names = self.disk.list(project_dir).unwrap_or_default();
        let transcripts = names
            .iter()
            .filter(|(name, _)| name.ends_with(".jsonl"))
            .take(TRANSCRIPTS_READ);
        let folders = transcripts.filter_map(|(name, _)| {
            let path = project_dir.join(name);
            transcript_folder(&path).or_else(|| {
                // It may be new, with the line that we need still to come.
                self.disk.rely(Aspect::Bytes, &path);
                transcript_folder(&path)
            })
        });
        let wanted = key(slug);
        let fitting_ancestor = |folder: String| {
            let ends = folder.rmatch_indices(['/', '\\']).map(|(at, _)| at);
            let mut ancestors = std::iter::once(folder.len())
                .chain(ends)
                .map(|end| &folder[..end]);
            let exact = ancestors.clone().find(|path| is_slug_of(slug, path));
            exact
                .or_else(|| ancestors.find(|path| key(path) == wanted))
                .map(PathBuf::from)
        };
        folders.filter_map(fitting_ancestor).collect()
    }

    fn on_disk(&self, slug: &str) -> DiskSearch {
        let (mut search, is_cut) = (DiskSearch::default(), slug::is_cut(slug));
        if let Some((start, rest)) = self.drives.start_of(&key(slug)) {
            self.search_disk(&start, &in_any_case(rest), is_cut, &mut search);
        }
        if is_cut {
            search.fitting = Vec::from_iter(self.with_hash_below(search.fitting, slug));
        }
        search.fitting.dedup();
        search
    }

    /// Descends only into folders whose names fit what is left of the slug.
    fn search_disk(&self, folder: &Path, rest: &str, is_cut: bool, search: &mut DiskSearch) {
        let Some(rest) = rest.strip_prefix('-') else {
            return;
        };
        let subfolders = self.subfolders(folder);
        for (dash, _) in rest.match_indices('-') {
            for path in subfolders.get(&rest[..dash]).into_iter().flatten() {
                search.near.push(path.clone());
                self.search_disk(path, &rest[dash..], is_cut, search);
            }
        }
        let fitting = subfolders
            .range(rest.to_owned()..)
            .take_while(|(name, _)| *name == rest || (is_cut && name.starts_with(rest)));
        search
            .fitting
            .extend(fitting.flat_map(|(_, paths)| paths).cloned());
    }

    /// The part of a long path that its slug has lost can only be found by trying.
    fn with_hash_below(&self, starts: Vec<PathBuf>, slug: &str) -> Option<PathBuf> {
        let mut waiting = VecDeque::from(starts);
        for _ in 0..FOLDERS_TRIED_FOR_A_HASH {
            let folder = waiting.pop_front()?;
            if is_slug_of(slug, &folder.to_string_lossy()) {
                return Some(folder);
            }
            waiting.extend(self.subfolders(&folder).values().flatten().cloned());
        }
        None
    }

    fn subfolders(&self, folder: &Path) -> Subfolders {
        self.subfolders.get(folder.as_os_str(), || {
            let mut by_name = BTreeMap::<String, Vec<PathBuf>>::new();
            let entries = self.disk.list(folder).unwrap_or_default();
            for (name, _) in entries.iter().filter(|(_, kind)| kind.is_dir()) {
                let mut file_under = |spelling: &str| {
                    let paths = by_name
                        .entry(in_any_case(&slug::encode(spelling)))
                        .or_default();
                    paths.push(folder.join(name));
                };
                file_under(name);
                if !is_nfc(name) {
                    file_under(&name.nfc().collect::<String>());
                }
            }
            Arc::new(by_name)
        })
    }
}

/// The keys of `projects` in `.claude.json`. The file also holds account data, which is not kept.
fn registered_paths(claude_dir: &Path, disk: Disk<'_>) -> Vec<String> {
    #[derive(Deserialize)]
    struct ClaudeJson {
        projects: BTreeMap<String, IgnoredAny>,
    }
    let mut files = vec![claude_dir.join(".claude.json")];
    if claude_dir.ends_with(".claude") {
        files.push(claude_dir.with_file_name(".claude.json"));
    }
    files
        .iter()
        .filter_map(|file| serde_json::from_str::<ClaudeJson>(&disk.read(file).ok()?).ok())
        .flat_map(|json| json.projects.into_keys())
        .collect()
}

/// Tells apart the long paths that share the start of a slug. If none has its hash, as with a
/// client that hashed another way, those remain that have no folder of their own.
fn by_hash(
    mut paths: BTreeSet<PathBuf>,
    slug: &str,
    is_taken: impl Fn(&str) -> bool,
) -> BTreeSet<PathBuf> {
    let slugs = |path: &PathBuf| slugs_of(&path.to_string_lossy());
    let is_exact = |path: &PathBuf| slugs(path).iter().any(|own| own == slug);
    if key(slug).len() < slug::MAX_CHARS {
        return paths;
    }
    if paths.iter().any(is_exact) {
        paths.retain(is_exact);
    } else {
        paths.retain(|path| !slugs(path).iter().any(|own| is_taken(own)));
    }
    paths
}

/// The form in which encoded names are compared.
fn in_any_case(encoded: &str) -> String {
    if IGNORES_CASE {
        encoded.to_ascii_lowercase()
    } else {
        encoded.to_owned()
    }
}

/// What two spellings of one folder have in common on Windows and macOS.
fn loose_spelling(path: &Path) -> String {
    let composed: String = path.to_string_lossy().nfc().collect();
    composed.replace('\\', "/").to_lowercase()
}
