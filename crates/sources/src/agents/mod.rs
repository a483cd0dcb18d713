//! The coding agents whose conversations are archived. To add one, write a file that implements
//! [`Agent`] and put it in [`AGENTS`].
//!
//! No agent documents its format, and all drift, so whatever is not understood is passed over.

mod calls;
mod choice;
mod claude_code;
pub(crate) mod claude_instructions;
mod claude_work;
mod codex;
mod codex_fork;
mod codex_work;
mod copilot_chat;
mod copilot_cli;
mod cursor;
mod cursor_cli;
mod edits;
mod environment;
mod finder;
mod folders;
mod gemini_cli;
mod gemini_parts;
mod history;
mod instructions;
pub(crate) mod json;
mod jsonl;
mod key;
mod lines;
mod openclaw;
mod opencode;
mod opencode_tables;
mod pi;
mod pi_events;
mod prompt;
mod qwen_code;
pub(crate) mod recorder;
mod replay;
pub(crate) mod session;
mod session_tables;
mod sqlite;
mod subagent;
#[cfg(test)]
mod tests;
mod tools;
mod truncation;
mod turn;
mod turn_secrets;
mod work;

use std::fmt::Debug;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use rayon::prelude::*;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::chats::{CHATGPT, CLAUDE_AI};
use crate::discovery::disk::{Disk, Scope};
use crate::platform::Shell;
pub use choice::Choice;
pub use claude_code::ClaudeCode;
pub(crate) use claude_code::{project_folder_around, transcript_folder};
pub use codex::Codex;
pub use copilot_chat::CopilotChat;
pub use copilot_cli::CopilotCli;
pub use cursor::Cursor;
pub use cursor_cli::CursorCli;
pub use environment::{AgentFolders, AgentMemory, Environment, MemoryScope};
pub use finder::Finder;
pub use folders::TurnFolders;
pub use gemini_cli::GeminiCli;
pub use instructions::{LoadedFiles, Start};
pub use key::{scoped_key, unscoped_key};
pub use openclaw::OpenClaw;
pub use opencode::Opencode;
pub use pi::Pi;
pub use prompt::typed_words;
pub(crate) use prompt::{is_observers_folder, repeats_a_session};
pub use qwen_code::QwenCode;
pub use recorder::SeenTurn;
pub use replay::Replay;
pub use session::Session;
pub use turn::{PartKind, Turn, TurnExtent, TurnPart};
pub use work::{Work, hash_of_masked};

pub const AGENTS: &[&dyn Agent] = &[
    &ClaudeCode,
    &Codex,
    &CopilotChat,
    &CopilotCli,
    &Cursor,
    &CursorCli,
    &GeminiCli,
    &OpenClaw,
    &Opencode,
    &Pi,
    &QwenCode,
];

/// Raise it when the same transcript would give other turns, so that all are read again.
pub(crate) const READER_VERSION: u32 = 5;

pub trait Agent: Debug + Sync {
    /// As it is stored with each turn, and as `--agent` and `setup` take it.
    fn name(&self) -> &'static str;

    /// Its name in a sentence.
    fn title(&self) -> &'static str;

    /// Claude Code's transcripts are found through the roots.
    fn folders(&self, environment: &mut Environment<'_>) -> AgentFolders;

    /// It sets one of these in the shell that runs its commands.
    fn shell_variables(&self) -> &'static [&'static str] {
        &[]
    }

    /// Lists the transcripts in one of its folders of them.
    fn transcripts(&self, finder: Finder<'_>) -> Vec<TranscriptFile>;

    /// Gives `sink` the turns that are new or changed since `cursor`, which is from an earlier
    /// [`TranscriptNews`]. It may give other turns again, since storing one twice changes nothing.
    fn read(&self, transcript: &TranscriptFile, cursor: Option<&str>, sink: NewsSink<'_>);

    /// The command that reopens a session, whose id needs no quoting.
    fn resume(&self, _session: &str) -> Option<String> {
        None
    }

    /// The notes that it keeps. They need not exist. Claude Code's are found through the roots.
    fn memory(&self, _folders: &AgentFolders, _disk: Disk<'_>) -> Vec<AgentMemory> {
        Vec::new()
    }

    /// The instruction files, and folders of them, that it looks for in a folder where it works.
    fn instruction_names(&self) -> Vec<&'static str>;

    /// The same in its own folder.
    fn user_instruction_names(&self) -> &'static [&'static str];

    /// Most load all of those, from the top of the repository down to where they start.
    fn loaded_at(&self, start: &Start<'_>) -> LoadedFiles {
        let mut loaded = LoadedFiles::default();
        loaded.add_named(start.folders_in_repository(), &self.instruction_names());
        loaded.add_named(start.agent_home, self.user_instruction_names());
        loaded
    }

    /// Whether it loads a sub-folder's instructions by itself once it works there.
    fn loads_on_demand(&self) -> bool {
        false
    }

    /// Whether it loads the MEMORY.md of its project.
    fn loads_memory_index(&self) -> bool {
        false
    }

    /// The folders that the settings in its own folder show it to have been started in. Claude
    /// Code's are found through the roots.
    fn known_folders(&self, _home: &Path, _disk: Disk<'_>) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Whether it keeps its memory and chats about anything in this folder, outside its own.
    fn has_workspace_at(&self, _folder: &Path) -> bool {
        false
    }

    /// A prompt without the context that only this agent puts around it.
    fn without_context<'a>(&self, prompt: &'a str) -> &'a str {
        prompt
    }

    /// An answer without the lines that this agent writes for its own program to act on.
    fn without_directives<'a>(&self, answer: &'a str) -> &'a str {
        answer
    }
}

/// `None` for an agent that this release does not know.
pub fn agent_named(name: &str) -> Option<&'static dyn Agent> {
    AGENTS.iter().copied().find(|agent| agent.name() == name)
}

/// All that a turn's `agent` may be.
pub fn agent_names() -> impl Iterator<Item = &'static str> {
    AGENTS
        .iter()
        .map(|it| it.name())
        .chain([CLAUDE_AI, CHATGPT])
}

/// Enabling the archive has always covered these two, and their files are looked for even before
/// they have run. Any other agent is read only once it is installed and the user has agreed.
pub fn is_read_by_default(agent: &dyn Agent) -> bool {
    [ClaudeCode.name(), Codex.name()].contains(&agent.name())
}

/// It breaks when no more is wanted.
pub type NewsSink<'a> = &'a mut dyn FnMut(TranscriptNews) -> ControlFlow<()>;

/// Some of a transcript's turns. A long transcript is handed over in several of these.
#[derive(Default)]
pub struct TranscriptNews {
    pub turns: Vec<SeenTurn>,
    /// What has been learned of its sessions. A fact that is `None` stays as it was.
    pub sessions: Vec<Session>,
    /// The keys of the turns that the person has taken back, among these or earlier ones.
    pub rewound: Vec<String>,
    /// If it is set, `turns` are all that their session has after this line, so any other was taken back.
    pub lists_all_after: Option<u32>,
    /// Where the session began.
    pub session_folders: TurnFolders,
    /// Where to go on once these turns are stored. Only the agent reads it. It must hold nothing that
    /// was said, since it is saved even if the turns are excluded or forgotten.
    pub cursor: Option<String>,
    /// How much of the transcript's size this stands for.
    pub bytes: u64,
    /// Whether the transcript need not be read again until it changes.
    pub is_complete: bool,
    /// Why it has given no turn, or could not be read to its end.
    pub problem: Option<String>,
    /// If its format is not as expected, the version of the agent that wrote it, which may be empty.
    pub drift: Option<String>,
    /// Whether it is a database that cannot be read, as when it is damaged. The `problem` says why.
    pub is_unreadable: bool,
}

#[derive(Clone, Debug)]
pub struct TranscriptFolder {
    pub path: PathBuf,
    pub agent: &'static dyn Agent,
    /// The label of its root.
    pub root: Option<String>,
    /// Whose turns they are. It names Claude Code's folder, or another agent and its folder.
    pub account: Option<String>,
}

impl TranscriptFolder {
    pub fn id(&self) -> u64 {
        let path = self.path.as_os_str().as_encoded_bytes();
        xxh3_64_with_seed(path, xxh3_64(self.agent.name().as_bytes()))
    }

    pub fn is_claudes(&self) -> bool {
        self.agent.name() == ClaudeCode.name()
    }
}

pub struct TranscriptFile {
    pub path: String,
    pub folder: TranscriptFolder,
    /// The name of its folder under Claude Code's `projects/`. Other agents leave it empty.
    pub slug: String,
    /// Changes whenever the file does.
    pub stamp: u64,
    pub size: u64,
    pub modified: Timestamp,
}

/// All but Claude Code, whose folders are the roots.
pub(crate) fn other_agents() -> impl Iterator<Item = &'static dyn Agent> {
    let agents = AGENTS.iter().copied();
    agents.filter(|agent| agent.name() != ClaudeCode.name())
}

/// Claude Code's folders are not watched, since it writes all the time and asks at every prompt.
pub fn transcript_files(folders: &[TranscriptFolder], disk: Disk<'_>) -> Vec<TranscriptFile> {
    let list = |folder: &TranscriptFolder| {
        let disk = if folder.is_claudes() {
            Disk::UNWATCHED
        } else {
            disk
        };
        let disk = disk.within(Scope::Transcripts(folder.id()));
        folder.agent.transcripts(Finder { folder, disk })
    };
    folders.par_iter().flat_map_iter(list).collect()
}

/// The command that reopens a session, in `folder` if that is still there. An agent that this
/// release does not know has none.
pub fn resume_command(agent: &str, session: &str, folder: &str) -> Option<String> {
    let agent = agent_named(agent)?;
    let command = is_session_id(session).then(|| agent.resume(session))??;
    if Path::new(folder).is_absolute() && Path::new(folder).is_dir() {
        Some(Shell::NATIVE.in_folder(folder, &command))
    } else {
        Some(command)
    }
}

/// An id comes from a note or a transcript, so it is checked before it stands in a command or a path.
pub(crate) fn is_session_id(id: &str) -> bool {
    id.starts_with(|c: char| c.is_ascii_alphanumeric())
        && id
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_:".contains(c))
}
