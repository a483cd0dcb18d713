//! pi: where its sessions are. `pi_events` says what they mean.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::instructions::{LoadedFiles, Loading, Start};
use super::jsonl::{self, LineParser};
use super::pi_events::PiEvents;
use super::recorder::Recorder;
use super::{Agent, AgentFolders, Environment, Finder, NewsSink, TranscriptFile};
use crate::platform::real_path;

/// In each folder it loads only the first of these that is there.
const INSTRUCTION_FILES: [&str; 3] = ["AGENTS.override.md", "AGENTS.md", "CLAUDE.md"];

#[derive(Debug)]
pub struct Pi;

impl Agent for Pi {
    fn name(&self) -> &'static str {
        "pi"
    }

    fn title(&self) -> &'static str {
        "pi"
    }

    fn folders(&self, environment: &mut Environment<'_>) -> AgentFolders {
        let home = environment.path_or("PI_CODING_AGENT_DIR", ".pi/agent");
        let mut transcripts = vec![home.join("sessions")];
        transcripts.extend(environment.path("PI_CODING_AGENT_SESSION_DIR"));
        transcripts.dedup();
        AgentFolders { home, transcripts }
    }

    fn shell_variables(&self) -> &'static [&'static str] {
        &["PI_CODING_AGENT", "PI_SESSION_ID"]
    }

    fn transcripts(&self, finder: Finder<'_>) -> Vec<TranscriptFile> {
        finder.files_below(&finder.folder.path, 2, &jsonl::is_named_so)
    }

    fn read(&self, transcript: &TranscriptFile, cursor: Option<&str>, sink: NewsSink<'_>) {
        jsonl::follow::<PiParser>(transcript, cursor, sink);
    }

    fn resume(&self, session: &str) -> Option<String> {
        Some(format!("pi --session {session}"))
    }

    fn instruction_names(&self) -> Vec<&'static str> {
        INSTRUCTION_FILES.into()
    }

    fn user_instruction_names(&self) -> &'static [&'static str] {
        &INSTRUCTION_FILES
    }

    /// It reads its own folder, and every folder above where it starts.
    fn loaded_at(&self, start: &Start<'_>) -> LoadedFiles {
        let above = start.folder.into_iter().flat_map(Path::ancestors);
        let mut loaded = LoadedFiles::default();
        for folder in above.chain(start.agent_home) {
            let names = INSTRUCTION_FILES.iter();
            let mut files = names.flat_map(|name| real_path(folder.join(name)));
            if let Some(first) = files.next() {
                loaded.add(first, Loading::Always);
            }
            files.for_each(|other| loaded.add(other, Loading::SetAside));
        }
        loaded
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct PiParser(PiEvents);

impl LineParser for PiParser {
    fn read_line(&mut self, line: &[u8], recorder: &mut Recorder) {
        recorder.read_records(line, r#""role":"user""#, |event, recorder| {
            self.0.read(event, recorder);
        });
    }

    fn holds_text(&self) -> bool {
        false
    }
}
