//! Builds turns from what happens in a conversation, whichever agent recorded it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::TranscriptFile;
use super::folders::{TurnFolders, is_field};
use super::prompt::{is_observers_folder, repeats_a_session};
use super::turn::{PartKind, Turn, TurnExtent, TurnPart};
use super::turn_secrets::TurnSecrets;
use whydex_text::mask_secrets;

/// A turn, with where it was read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SeenTurn {
    pub turn: Turn,
    pub session: String,
    /// The line of its prompt in the transcript.
    pub line: u32,
    pub folders: TurnFolders,
    /// The time of the next prompt, once there is one.
    pub ended: Option<Timestamp>,
}

/// What carries over from one turn to the next. Cursors hold it, so it has nothing that was said.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct SessionState {
    line: u32,
    time: Timestamp,
    pub id: String,
    pub folder: String,
    pub launched_in: String,
    remote: Option<String>,
    pub is_subagent: bool,
    /// Whether a tool runs the session to read other sessions, so that it gives no turns.
    is_observer: bool,
    last_key: Option<String>,
}

/// A turn that more may be added to.
#[derive(Clone)]
pub(super) struct OpenTurn {
    seen: SeenTurn,
    /// What the agent has said since it last used a tool. It is the answer unless a tool follows.
    closing: String,
    secrets: TurnSecrets,
    /// Whether its prompt has a secret that shows only by the question in the turn before.
    answers_a_request: bool,
}

pub(super) struct Recorder {
    agent: &'static str,
    pub session: SessionState,
    open: Option<OpenTurn>,
    /// Whether this line has begun a turn that can be read without the one before it.
    has_fresh_start: bool,
    finished: Vec<SeenTurn>,
    pub finished_bytes: usize,
}

impl Recorder {
    pub fn new(transcript: &TranscriptFile) -> Self {
        Self {
            agent: transcript.folder.agent.name(),
            session: SessionState {
                // This dates the records that come before any with a time of its own.
                time: transcript.modified,
                ..SessionState::default()
            },
            open: None,
            has_fresh_start: false,
            finished: Vec::new(),
            finished_bytes: 0,
        }
    }

    pub fn start_line(&mut self) {
        self.session.line = self.session.line.saturating_add(1);
        self.has_fresh_start = false;
    }

    /// Whether the open turn would come out otherwise if reading began at this line.
    pub fn needs_earlier_lines(&self) -> bool {
        self.open.is_some() && !self.has_fresh_start
    }

    pub fn set_time(&mut self, time: &str) {
        if let Ok(time) = time.parse::<Timestamp>() {
            self.session.time = Timestamp::from_millisecond(time.as_millisecond()).unwrap_or(time);
        }
    }

    pub fn set_session(&mut self, id: &str) {
        if is_field(id) {
            id.clone_into(&mut self.session.id);
        }
    }

    pub fn set_folder(&mut self, folder: &str) {
        if is_field(folder) {
            folder.clone_into(&mut self.session.folder);
            if self.session.launched_in.is_empty() {
                folder.clone_into(&mut self.session.launched_in);
                self.session.is_observer |= is_observers_folder(folder);
            }
        }
    }

    pub fn set_remote(&mut self, url: &str) {
        self.session.remote = is_field(url).then(|| mask_secrets(url).into_owned());
    }

    /// Those of the open turn.
    pub fn folders(&mut self) -> Option<&mut TurnFolders> {
        self.open.as_mut().map(|open| &mut open.seen.folders)
    }

    /// Where a turn would be that began and stayed where the session did.
    pub fn session_folders(&self) -> TurnFolders {
        TurnFolders {
            at_prompt: self.session.launched_in.clone(),
            launched_in: self.session.launched_in.clone(),
            remote: self.session.remote.clone(),
            ..TurnFolders::default()
        }
    }

    /// A turn that would begin here. Without a `key`, one is made that a copy would get too.
    pub fn turn(&self, key: &str, prompt: &str) -> OpenTurn {
        let (session, mut secrets) = (&self.session, TurnSecrets::default());
        let prompt = TurnPart::new(PartKind::Prompt, prompt, &mut secrets).text;
        let key = if is_field(key) {
            key.to_owned()
        } else {
            let facts = format!("{} {} {prompt}", session.time, session.folder);
            format!("{:032x}", xxh3_128(facts.as_bytes()))
        };
        let question = self.open.as_ref().map_or("", OpenTurn::last_said);
        let (kind, text) = (PartKind::Prompt, secrets.mask_reply(question, &prompt));
        OpenTurn {
            answers_a_request: text != prompt,
            closing: String::new(),
            secrets,
            seen: SeenTurn {
                turn: Turn {
                    previous: session.last_key.clone().filter(|last| *last != key),
                    key,
                    agent: self.agent.into(),
                    time: session.time,
                    extent: TurnExtent {
                        until: session.time,
                        records: 1,
                    },
                    parts: vec![TurnPart { kind, text }],
                },
                session: session.id.clone(),
                line: session.line,
                folders: TurnFolders {
                    at_prompt: session.folder.clone(),
                    ..self.session_folders()
                },
                ended: None,
            },
        }
    }

    pub fn begin(&mut self, next: OpenTurn) {
        if let Some(mut seen) = self.open.take().map(OpenTurn::finish) {
            seen.ended = Some(next.seen.turn.time);
            self.finished_bytes += seen.turn.bytes();
            self.finished.push(seen);
        }
        self.session.is_observer |= repeats_a_session(next.seen.turn.prompt());
        if !self.session.is_observer {
            self.session.last_key = Some(next.seen.turn.key.clone());
            self.has_fresh_start |= !next.answers_a_request;
            self.open = Some(next);
        }
    }

    pub fn add(&mut self, kind: PartKind, text: &str) {
        if let Some(open) = &mut self.open
            && !text.trim().is_empty()
        {
            open.close();
            open.advance(self.session.time);
            let part = TurnPart::new(kind, text, &mut open.secrets);
            open.seen.turn.add(part, &mut open.secrets);
        }
    }

    pub fn say(&mut self, text: &str) {
        if let Some(open) = &mut self.open
            && !text.trim().is_empty()
        {
            // It is masked whole each time, since a label and its secret may come apart.
            let joined = format!("{}\n\n{text}", open.closing);
            let answer = TurnPart::new(PartKind::Answer, &joined, &mut open.secrets);
            let question = open.seen.turn.question_for(&answer.kind);
            open.closing = open.secrets.mask_reply(question, &answer.text);
            open.advance(self.session.time);
        }
    }

    /// What was said before a tool is narration, and no answer.
    pub fn use_tool(&mut self) {
        if let Some(open) = self.open.as_mut().filter(|it| !it.closing.is_empty()) {
            open.closing.clear();
            open.advance(self.session.time);
        }
    }

    /// Keeps what has been said as an answer, though the turn may go on.
    pub fn close(&mut self) {
        if let Some(open) = &mut self.open {
            open.close();
        }
    }

    /// Whether it has given no turn, and is no subagent's or tool's, which is meant to give none.
    pub fn lacks_turns(&self) -> bool {
        self.session.last_key.is_none() && !self.session.is_subagent && !self.session.is_observer
    }

    /// The line of the open turn's prompt, or 0.
    pub fn open_line(&self) -> u32 {
        self.open.as_ref().map_or(0, |open| open.seen.line)
    }

    pub fn take_finished(&mut self) -> Vec<SeenTurn> {
        self.finished_bytes = 0;
        std::mem::take(&mut self.finished)
    }

    pub fn into_open_turn(self) -> Option<SeenTurn> {
        self.open.map(OpenTurn::finish)
    }
}

impl OpenTurn {
    fn last_said(&self) -> &str {
        match &*self.closing {
            "" => self.seen.turn.question_for(&PartKind::Prompt),
            closing => closing,
        }
    }

    fn close(&mut self) {
        let (kind, text) = (PartKind::Answer, std::mem::take(&mut self.closing));
        self.seen
            .turn
            .add(TurnPart { kind, text }, &mut self.secrets);
    }

    fn advance(&mut self, time: Timestamp) {
        let extent = &mut self.seen.turn.extent;
        extent.until = extent.until.max(time);
        extent.records = extent.records.saturating_add(1);
    }

    fn finish(mut self) -> SeenTurn {
        self.close();
        self.secrets.mask_repeats(&mut self.seen.turn.parts);
        self.seen
    }
}
