//! Lists the transcripts on disk, without opening any.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use rayon::prelude::*;
use walkdir::WalkDir;

use crate::platform::FileState;
use crate::transcript::Agent;

/// Codex files a rollout by year, month and day.
const CODEX_DEPTH: usize = 4;

/// Claude Code's `projects/`, or one of the folders in which Codex keeps rollouts.
#[derive(Clone, Debug)]
pub struct TranscriptFolder {
    pub path: PathBuf,
    pub agent: Agent,
    /// The label of its root.
    pub root: Option<String>,
    /// Codex's turns are no account's.
    pub account: Option<String>,
}

pub struct TranscriptFile {
    pub path: String,
    pub agent: Agent,
    pub root: Option<String>,
    pub account: Option<String>,
    /// The name of its folder under `projects/`. Codex has none.
    pub slug: String,
    /// Changes whenever the file does.
    pub stamp: u64,
    pub size: u64,
    pub modified: Timestamp,
}

impl TranscriptFile {
    pub fn is_compressed(&self) -> bool {
        self.path.ends_with(".zst")
    }
}

pub fn transcript_files(folders: &[TranscriptFolder]) -> Vec<TranscriptFile> {
    let mut searches = Vec::new();
    for folder in folders {
        match folder.agent {
            Agent::Codex => searches.push((folder, folder.path.clone(), CODEX_DEPTH)),
            // What lies deeper in a project's folder is subagents' and tools' output.
            Agent::ClaudeCode => {
                let projects = folder.path.read_dir().into_iter().flatten().flatten();
                searches.extend(projects.map(|project| (folder, project.path(), 1)));
            }
        }
    }
    let search = |(folder, start, depth): (&TranscriptFolder, PathBuf, usize)| {
        let walk = WalkDir::new(&start).min_depth(1).max_depth(depth);
        let entries = walk.into_iter().flatten();
        let files = entries.filter_map(|entry| transcript_at(entry.path(), &start, folder));
        files.collect::<Vec<_>>()
    };
    searches.into_par_iter().flat_map_iter(search).collect()
}

fn transcript_at(path: &Path, parent: &Path, folder: &TranscriptFolder) -> Option<TranscriptFile> {
    let name = path.file_name()?.to_str()?.to_ascii_lowercase();
    if !name.trim_end_matches(".zst").ends_with(".jsonl") || name.starts_with("agent-") {
        return None;
    }
    let metadata = walkdir::metadata(path).ok().filter(|it| it.is_file())?;
    let modified = metadata
        .modified()
        .ok()
        .and_then(|it| Timestamp::try_from(it).ok());
    Some(TranscriptFile {
        path: path.to_str()?.to_owned(),
        agent: folder.agent,
        root: folder.root.clone(),
        account: folder.account.clone(),
        slug: match folder.agent {
            Agent::ClaudeCode => parent.file_name()?.to_str()?.to_owned(),
            Agent::Codex => String::new(),
        },
        stamp: FileState::of(&metadata).digest(0),
        size: metadata.len(),
        modified: Timestamp::from_second(modified.unwrap_or_default().as_second()).ok()?,
    })
}
