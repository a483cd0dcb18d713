//! Finds a session's transcript, and the folder that the session ran in.

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::platform;
use crate::repositories::project::Project;

const LINES_READ: usize = 40;
const BYTES_READ: u64 = 1 << 20;

pub struct Session {
    /// The folder from which the session can be resumed, if it is still there.
    pub folder: Option<PathBuf>,
}

/// The session that a note of `project` names. The id is a note's text, so it is checked first.
pub fn find_session(project: &Project, id: &str) -> Option<Session> {
    if !is_session_id(id) {
        return None;
    }
    let projects = project.claude_dir.as_ref()?.join("projects");
    // A transcript is filed by the folder that the session ran in, which may be any worktree.
    let others = projects.read_dir().ok()?.flatten();
    let transcript = std::iter::once(projects.join(&project.slug))
        .chain(others.map(|entry| entry.path()))
        .map(|folder| folder.join(format!("{id}.jsonl")))
        .find(|path| path.is_file())?;
    let folder = transcript_folder(&transcript)
        .map(PathBuf::from)
        .or_else(|| project.repository.path().map(Path::to_owned))
        .filter(|folder| folder.is_absolute() && folder.is_dir());
    Some(Session { folder })
}

/// Whether it can stand in a file's name and in a command as it is.
pub fn is_session_id(id: &str) -> bool {
    id.starts_with(|c: char| c.is_ascii_alphanumeric())
        && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
}

/// The working folder that a transcript names in its first lines.
pub fn transcript_folder(transcript: &Path) -> Option<String> {
    #[derive(Deserialize)]
    struct Line {
        cwd: String,
    }
    let (file, _) = platform::open_regular(transcript).ok()?;
    BufReader::new(file.take(BYTES_READ))
        .split(b'\n')
        .take(LINES_READ)
        .map_while(Result::ok)
        .find_map(|line| serde_json::from_slice::<Line>(&line).ok())
        .map(|line| line.cwd)
}
