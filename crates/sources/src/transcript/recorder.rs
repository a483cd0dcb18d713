//! Builds turns from what happens in a conversation, whichever client recorded it.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::markup::{is_observers_folder, repeats_a_session};
use super::turn::{Agent, Extent, Part, PartKind, Turn};
use whydex_text::{mask_reply, mask_secrets};

/// A longer id or folder is no real one.
const MAX_FIELD_BYTES: usize = 4096;

/// A turn, with where it was read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SeenTurn {
    pub turn: Turn,
    pub session: String,
    /// The line of its prompt in the transcript.
    pub line: u32,
    pub folders: Folders,
}

/// Where a turn worked.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Folders {
    pub at_prompt: String,
    pub launched_in: String,
    /// The URL of the repository that the session was launched in, if the client recorded it.
    pub remote: Option<String>,
    /// The working folders after the prompt.
    pub visited: BTreeSet<String>,
    /// Those of the files that its tools were given.
    pub of_files: BTreeSet<String>,
}

/// It is saved between readings, so every text in it is masked already.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Recorder {
    pub line: u32,
    time: Timestamp,
    session: String,
    folder: String,
    launched_in: String,
    remote: Option<String>,
    /// Whether a tool runs the session to read other sessions, so that it gives no turns.
    pub is_observer: bool,
    last_key: Option<String>,
    open: Option<SeenTurn>,
    /// What the agent has said since it last used a tool. It is the answer unless a tool follows.
    closing: String,
    #[serde(skip)]
    has_news: bool,
    #[serde(skip)]
    finished: Vec<SeenTurn>,
    #[serde(skip)]
    finished_bytes: usize,
}

impl Recorder {
    /// `time` dates the records that come before any with a time of its own.
    pub fn new(time: Timestamp) -> Self {
        Self {
            time,
            ..Self::default()
        }
    }

    pub fn set_time(&mut self, time: &str) {
        let time = time.parse::<Timestamp>().ok();
        let in_milliseconds =
            time.and_then(|it| Timestamp::from_millisecond(it.as_millisecond()).ok());
        self.time = in_milliseconds.unwrap_or(self.time);
    }

    pub fn set_session(&mut self, session: &str) {
        if is_field(session) {
            session.clone_into(&mut self.session);
        }
    }

    pub fn set_folder(&mut self, folder: &str) {
        if is_field(folder) {
            folder.clone_into(&mut self.folder);
            if self.launched_in.is_empty() {
                folder.clone_into(&mut self.launched_in);
                self.is_observer |= is_observers_folder(folder);
            }
        }
    }

    pub fn set_remote(&mut self, url: &str) {
        self.remote = is_field(url).then(|| mask_secrets(url).into_owned());
    }

    /// Notes that the open turn has worked in a folder.
    pub fn visit(&mut self, folder: &str) {
        if let Some(SeenTurn { folders, .. }) = &mut self.open
            && is_field(folder)
            && folder != folders.at_prompt
        {
            self.has_news |= folders.visited.insert(folder.to_owned());
        }
    }

    /// Notes that the open turn has given a tool this file, or something in this folder.
    pub fn touch(&mut self, folder: &str) {
        if let Some(SeenTurn { folders, .. }) = &mut self.open
            && is_field(folder)
        {
            self.has_news |= folders.of_files.insert(folder.to_owned());
        }
    }

    pub fn folder(&self) -> &str {
        &self.folder
    }

    pub fn session(&self) -> &str {
        &self.session
    }

    /// Where a turn would be that began and stayed where the session did.
    pub fn folders_of_session(&self) -> Folders {
        Folders {
            at_prompt: self.launched_in.clone(),
            launched_in: self.launched_in.clone(),
            remote: self.remote.clone(),
            ..Folders::default()
        }
    }

    pub fn launched_in(&self) -> &str {
        &self.launched_in
    }

    /// A turn that would begin here. Without a `key`, one is made that a copy would get too.
    pub fn turn(&self, agent: Agent, key: &str, prompt: &str) -> SeenTurn {
        let mut prompt = Part::new(PartKind::Prompt, prompt);
        let key = if is_field(key) {
            key.to_owned()
        } else {
            let facts = format!("{} {} {}", self.time, self.folder, prompt.text);
            format!("{:032x}", xxh3_128(facts.as_bytes()))
        };
        let question = match &self.open {
            Some(open) if self.closing.is_empty() => open.turn.question_for(PartKind::Prompt),
            _ => &self.closing,
        };
        prompt.text = mask_reply(question, &prompt.text).into_owned();
        SeenTurn {
            turn: Turn {
                previous: self.last_key.clone().filter(|last| *last != key),
                key,
                agent,
                time: self.time,
                extent: Extent {
                    until: self.time,
                    records: 1,
                },
                parts: vec![prompt],
            },
            session: self.session.clone(),
            line: self.line,
            folders: Folders {
                at_prompt: self.folder.clone(),
                ..self.folders_of_session()
            },
        }
    }

    pub fn begin(&mut self, seen: SeenTurn) {
        self.end();
        self.is_observer |= repeats_a_session(seen.turn.prompt());
        if self.is_observer {
            return;
        }
        self.last_key = Some(seen.turn.key.clone());
        self.open = Some(seen);
        self.has_news = true;
    }

    fn end(&mut self) {
        self.close();
        if let Some(open) = self.open.take().filter(|_| self.has_news) {
            self.finished_bytes += open.turn.bytes();
            self.finished.push(open);
        }
    }

    pub fn add(&mut self, kind: PartKind, text: &str) {
        if self.open.is_some() && !text.trim().is_empty() {
            self.close();
            self.advance();
            if let Some(open) = &mut self.open {
                open.turn.add(Part::new(kind, text));
            }
        }
    }

    pub fn say(&mut self, text: &str) {
        if let Some(open) = &self.open
            && !text.trim().is_empty()
        {
            // It is masked whole each time, since a label and its secret may come apart.
            let joined = Part::new(PartKind::Answer, &format!("{}\n\n{text}", self.closing));
            let question = open.turn.question_for(PartKind::Answer);
            self.closing = mask_reply(question, &joined.text).into_owned();
            self.advance();
        }
    }

    /// What was said before a tool is narration, and no answer.
    pub fn use_tool(&mut self) {
        if !self.closing.is_empty() {
            self.closing.clear();
            self.advance();
        }
    }

    /// Keeps what has been said as an answer, though the turn may go on.
    pub fn close(&mut self) {
        let text = std::mem::take(&mut self.closing);
        if let Some(open) = &mut self.open {
            let kind = PartKind::Answer;
            open.turn.add(Part { kind, text });
        }
    }

    fn advance(&mut self) {
        if let Some(open) = &mut self.open {
            let extent = &mut open.turn.extent;
            extent.until = extent.until.max(self.time);
            extent.records = extent.records.saturating_add(1);
            self.has_news = true;
        }
    }

    pub fn open_key(&self) -> Option<&str> {
        self.open.as_ref().map(|open| &*open.turn.key)
    }

    pub fn drop_open_turn(&mut self) {
        self.open = None;
        self.closing.clear();
    }

    pub fn finished_bytes(&self) -> usize {
        self.finished_bytes
    }

    /// The turns that have changed since the last call. The last may still be going on.
    pub fn take_news(&mut self) -> Vec<SeenTurn> {
        let mut news = std::mem::take(&mut self.finished);
        self.finished_bytes = 0;
        if std::mem::take(&mut self.has_news)
            && let Some(mut open) = self.open.clone()
        {
            let (kind, text) = (PartKind::Answer, self.closing.clone());
            open.turn.add(Part { kind, text });
            news.push(open);
        }
        news
    }
}

fn is_field(text: &str) -> bool {
    !text.is_empty() && text.len() <= MAX_FIELD_BYTES
}
