//! From a slug to the repository that it stands for.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::disk::{Aspect, Disk, Scope};
use super::remembered::PathsBySlug;
use super::slug::{key, slug};
use crate::platform;

const TRANSCRIPTS_READ: usize = 16;
const TRANSCRIPT_LINES: usize = 40;
const TRANSCRIPT_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Repository {
    Resolved(PathBuf),
    /// Known, but gone or now a symlink, so that Claude Code no longer arrives at this slug.
    Missing(PathBuf),
    /// Several known projects share the slug.
    Ambiguous(Vec<PathBuf>),
    #[default]
    Unknown,
}

impl Repository {
    /// Every path that it may have.
    pub fn paths(&self) -> &[PathBuf] {
        match self {
            Self::Resolved(path) | Self::Missing(path) => std::slice::from_ref(path),
            Self::Ambiguous(paths) => paths,
            Self::Unknown => &[],
        }
    }

    /// Its one path, if it has one that this platform can name.
    pub fn path(&self) -> Option<&Path> {
        match self.paths() {
            [path] if path.is_absolute() => Some(path),
            _ => None,
        }
    }

    pub fn name(&self) -> Option<&str> {
        let [path] = self.paths() else { return None };
        path.to_str()?
            .rsplit(['/', '\\'])
            .find(|part| !part.is_empty())
    }
}

type Subfolders = Arc<[(String, PathBuf)]>;

pub(super) struct Resolver<'a> {
    disk: Disk<'a>,
    remembered: &'a PathsBySlug,
    /// The projects in `.claude.json`.
    registered: PathsBySlug,
    listed: Mutex<HashMap<PathBuf, Subfolders>>,
}

impl<'a> Resolver<'a> {
    pub fn new(disk: Disk<'a>, remembered: &'a PathsBySlug, claude_dir: Option<&Path>) -> Self {
        // The file also holds account data, so nothing but these keys is kept.
        #[derive(Deserialize)]
        struct ClaudeJson {
            projects: BTreeMap<String, IgnoredAny>,
        }
        let disk = disk.within(Scope::Clues);
        let inside = claude_dir.map(|folder| folder.join(".claude.json"));
        let beside = claude_dir
            .filter(|folder| folder.ends_with(".claude"))
            .map(|folder| folder.with_file_name(".claude.json"));
        let mut registered = PathsBySlug::new();
        for text in inside
            .into_iter()
            .chain(beside)
            .filter_map(|file| disk.read(&file).ok())
        {
            for path in serde_json::from_str::<ClaudeJson>(&text)
                .into_iter()
                .flat_map(|json| json.projects.into_keys())
            {
                registered
                    .entry(key(&path))
                    .or_default()
                    .insert(path.into());
            }
        }
        Self {
            disk,
            remembered,
            registered,
            listed: Mutex::default(),
        }
    }

    pub fn registered(&self) -> impl Iterator<Item = &Path> {
        self.registered.values().flatten().map(PathBuf::as_path)
    }

    /// Tries the cheapest evidence first: what is on record, then transcripts, then the disk.
    pub fn resolve(&self, folder_name: &str, project_dirs: &[PathBuf]) -> Repository {
        let key = key(folder_name);
        let on_record = [self.remembered, &self.registered]
            .into_iter()
            .filter_map(|paths| paths.get(&key));
        let mut known: BTreeSet<PathBuf> = on_record.flatten().cloned().collect();
        let existing = |known: &BTreeSet<PathBuf>| {
            known
                .iter()
                .filter(|path| self.is_real_dir(path))
                .cloned()
                .collect::<Vec<_>>()
        };
        let mut found = existing(&known);
        if found.is_empty() {
            known.extend(
                project_dirs
                    .iter()
                    .flat_map(|folder| self.in_transcripts(folder, &key)),
            );
            found = existing(&known);
        }
        if found.is_empty() && key.starts_with('-') {
            self.search_disk(
                Path::new("/"),
                &key,
                key.len() < folder_name.len(),
                &mut found,
            );
            // With no other evidence, two folders that fit are two guesses.
            if found.len() > 1 {
                found.clear();
            }
        }
        let mut known: Vec<PathBuf> = known.into_iter().collect();
        known.dedup_by_key(|path| path.to_string_lossy().replace('\\', "/").to_lowercase());
        match (found.len(), known.len()) {
            (1, _) => Repository::Resolved(found.remove(0)),
            (0, 0) => Repository::Unknown,
            (0, 1) => Repository::Missing(known.remove(0)),
            (0, _) => Repository::Ambiguous(known),
            _ => Repository::Ambiguous(found),
        }
    }

    pub fn is_real_dir(&self, path: &Path) -> bool {
        path.is_absolute() && self.disk.real(path).is_ok_and(|real| real == path) && path.is_dir()
    }

    fn in_transcripts(&self, project_dir: &Path, wanted: &str) -> Vec<PathBuf> {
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
        let matching_ancestor = |folder: String| {
            let ends = folder.rmatch_indices(['/', '\\']).map(|(at, _)| at);
            std::iter::once(folder.len())
                .chain(ends)
                .map(|end| &folder[..end])
                .find(|path| key(path) == wanted)
                .map(PathBuf::from)
        };
        folders.filter_map(matching_ancestor).collect()
    }

    /// Descends only into folders whose names fit what is left of the slug.
    fn search_disk(&self, folder: &Path, rest: &str, is_cut: bool, found: &mut Vec<PathBuf>) {
        let Some(rest) = rest.strip_prefix('-') else {
            return;
        };
        for (encoded, path) in self.subfolders(folder).iter() {
            match rest.strip_prefix(encoded.as_str()) {
                Some("") => found.push(path.clone()),
                Some(deeper) => self.search_disk(path, deeper, is_cut, found),
                None if is_cut && encoded.starts_with(rest) => found.push(path.clone()),
                None => {}
            }
        }
    }

    fn subfolders(&self, folder: &Path) -> Subfolders {
        let mut listed = self.listed.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(subfolders) = listed.get(folder) {
            return subfolders.clone();
        }
        let entries = self.disk.list(folder).unwrap_or_default().into_iter();
        let subfolders: Subfolders = entries
            .filter(|(_, kind)| kind.is_dir())
            .map(|(name, _)| (slug(&name), folder.join(name)))
            .collect();
        listed.insert(folder.to_owned(), subfolders.clone());
        subfolders
    }
}

/// The working folder that a transcript names in its first lines.
pub fn transcript_folder(transcript: &Path) -> Option<String> {
    #[derive(Deserialize)]
    struct Line {
        cwd: String,
    }
    let (file, _) = platform::open_regular(transcript).ok()?;
    let lines = BufReader::new(file.take(TRANSCRIPT_BYTES))
        .split(b'\n')
        .take(TRANSCRIPT_LINES);
    lines
        .map_while(Result::ok)
        .find_map(|line| serde_json::from_slice::<Line>(&line).ok())
        .map(|line| line.cwd)
}

/// The checkout whose memory a session in `folder` uses: for a worktree, the main one.
pub fn main_checkout(folder: &Path, home: &Path, disk: Disk<'_>) -> Option<PathBuf> {
    // A home folder that is kept in git is not the repository of everything below it.
    let checkout = folder
        .ancestors()
        .take_while(|&above| above == folder || above != home)
        .find(|above| disk.exists(&above.join(".git")))?;
    let of_worktree = || {
        let pointer = Some(checkout.join(".git")).filter(|git| !git.is_dir())?;
        let git_dir = checkout.join(
            disk.read(&pointer)
                .ok()?
                .trim()
                .strip_prefix("gitdir:")?
                .trim(),
        );
        let common = match disk.read(&git_dir.join("commondir")) {
            Ok(relative) => git_dir.join(relative.trim()),
            Err(_) => git_dir
                .parent()
                .filter(|parent| parent.ends_with("worktrees"))?
                .parent()?
                .to_owned(),
        };
        let common = disk.real(&common).ok()?;
        if common.ends_with(".git") {
            common.parent().map(Path::to_owned)
        } else {
            Some(common)
        }
    };
    Some(of_worktree().unwrap_or_else(|| checkout.to_owned()))
}
