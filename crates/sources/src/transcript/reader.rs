//! Reads a transcript a line at a time. It can be saved after any line, and go on from there.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::claude::Claude;
use super::codex::Codex;
use super::json::is_whole;
use super::lines::Line;
use super::recorder::{Folders, Recorder, SeenTurn};
use super::turn::Agent;

/// Every text that it holds is masked.
#[derive(Clone, Serialize, Deserialize)]
pub struct Reader {
    client: Client,
    recorder: Recorder,
}

#[derive(Clone, Serialize, Deserialize)]
enum Client {
    Claude(Box<Claude>),
    Codex(Codex),
}

impl Reader {
    /// Raise it when the same bytes would give other turns, so that transcripts are read again.
    pub const VERSION: u64 = 2;

    /// `time` dates the turns of a transcript that has no times in it.
    pub fn new(agent: Agent, time: Timestamp) -> Self {
        Self {
            client: match agent {
                Agent::ClaudeCode => Client::Claude(Box::default()),
                Agent::Codex => Client::Codex(Codex::default()),
            },
            recorder: Recorder::new(time),
        }
    }

    /// Returns false, and reads nothing, for a last line that is still being written.
    pub fn read(&mut self, line: &Line<'_>) -> bool {
        if !line.has_line_end && !is_whole(line.bytes) {
            return false;
        }
        // A line that was read before its end came is counted when that does.
        self.recorder.line = self.recorder.line.saturating_add(1);
        match &mut self.client {
            Client::Claude(claude) => claude.read_line(line.bytes, &mut self.recorder),
            Client::Codex(codex) => codex.read_line(line.bytes, &mut self.recorder),
        }
        self.recorder.line -= u32::from(!line.has_line_end);
        true
    }

    /// The turns that have changed since the last call. The last may still be going on.
    pub fn take_news(&mut self) -> Vec<SeenTurn> {
        self.recorder.take_news()
    }

    /// The size of the finished turns that are waiting to be taken.
    pub fn waiting_bytes(&self) -> usize {
        self.recorder.finished_bytes()
    }

    /// Whether it is a subagent's or another tool's, and so is meant to give no turns.
    pub fn is_of_a_program(&self) -> bool {
        self.recorder.is_observer
            || match &self.client {
                Client::Claude(claude) => claude.is_subagent,
                Client::Codex(codex) => codex.is_subagent,
            }
    }

    /// They are empty if no record has named a folder yet.
    pub fn folders_of_session(&self) -> Folders {
        self.recorder.folders_of_session()
    }

    /// The turn that more may be added to.
    pub fn open_turn(&self) -> Option<&str> {
        self.recorder.open_key()
    }

    /// Drops every text that it holds. The rest of the open turn will be passed over.
    pub fn drop_texts(&mut self) {
        self.recorder.drop_open_turn();
        match &mut self.client {
            Client::Claude(claude) => claude.drop_texts(),
            Client::Codex(codex) => codex.drop_texts(),
        }
    }
}
