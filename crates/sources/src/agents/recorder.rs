//! Builds turns from what happens in a conversation, whichever agent recorded it.

use std::collections::BTreeSet;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::TranscriptFile;
use super::calls::WaitingCalls;
use super::folders::{TurnFolders, is_field};
use super::history::{History, Origin, Step};
use super::json::{Piece, for_each_piece, holds_any};
use super::prompt::{is_observers_folder, repeats_a_session};
use super::session::{Session, TitleSource};
use super::turn::{PartKind, Turn, TurnExtent, TurnPart};
use super::turn_secrets::TurnSecrets;
use super::work::Work;
use whydex_text::mask_secrets;

/// Stands for a prompt whose line is damaged, so that its answer joins no other turn.
pub(super) const LOST_PROMPT: &str = "[unreadable]";
const MAX_TITLE_CHARS: usize = 200;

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
    /// The ids of the subagents that it names, where only an id leads to a subagent's transcript.
    pub(super) subagents: BTreeSet<String>,
    /// Whether a fork has copied it.
    pub(super) is_inherited: bool,
    /// They outlast its end, since its subagents' work is added later.
    secrets: TurnSecrets,
}

impl SeenTurn {
    /// It has worked wherever it has written.
    pub(super) fn add_work(&mut self, work: Work) {
        self.folders.given.extend(work.files.keys().cloned());
        self.turn.work.add(work);
    }

    pub(super) fn mask_throughout(&mut self) {
        self.secrets.mask_throughout(&mut self.turn);
    }
}

/// What carries over from one turn to the next. Cursors hold it, so it has nothing that was said.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct SessionState {
    pub line: u32,
    pub time: Timestamp,
    pub id: String,
    pub folder: String,
    pub launched_in: String,
    remote: Option<String>,
    pub is_subagent: bool,
    /// Whether a tool runs the session to read other sessions, so that it gives no turns.
    is_observer: bool,
    /// While it is set, the records are copies of another agent's session, and give no turns.
    #[serde(default)]
    pub is_imported: bool,
    /// That of the agent's program.
    #[serde(default)]
    version: String,
    /// Whether a record that should have been understood was not.
    #[serde(default)]
    pub has_drifted: bool,
    last_key: Option<String>,
    has_turns: bool,
    /// Who gave the title, and a hash of it that is too short to tell what it says.
    title: (TitleSource, Option<u16>),
}

/// A turn that more may be added to.
#[derive(Clone)]
pub(crate) struct OpenTurn {
    seen: SeenTurn,
    /// What the agent has said since it last used a tool. It is the answer unless a tool follows.
    closing: String,
    /// Whether its prompt has a secret that shows only by the question in the turn before.
    answers_a_request: bool,
    /// Whether the agent has gone on to an exchange that no person began.
    is_left: bool,
    calls: WaitingCalls,
    /// What the agent has asked without waiting for the reply.
    questions: Vec<Value>,
    pub(super) origin: Origin,
}

pub(crate) struct Recorder {
    agent: &'static str,
    /// Some agents keep facts of a session in a file beside it.
    pub transcript: PathBuf,
    pub session: SessionState,
    pub(super) history: History,
    /// What this reading has learned of the session, and of those that came before it in the file.
    facts: Session,
    earlier_sessions: Vec<Session>,
    /// Summaries, each with the id of the last record that it covers. Many are of other sessions.
    summaries: Vec<(String, String)>,
    open: Option<OpenTurn>,
    /// Whether this line has begun a turn that can be read without the one before it.
    has_fresh_start: bool,
    finished: Vec<SeenTurn>,
    pub finished_bytes: usize,
}

impl Recorder {
    pub fn new(transcript: &TranscriptFile) -> Self {
        Self {
            transcript: PathBuf::from(&transcript.path),
            ..Self::of(transcript.folder.agent.name(), transcript.modified)
        }
    }

    /// `time` dates the records that come before any with a time of its own.
    pub fn of(agent: &'static str, time: Timestamp) -> Self {
        Self {
            agent,
            transcript: PathBuf::new(),
            session: SessionState {
                time,
                ..SessionState::default()
            },
            history: History::default(),
            facts: Session::default(),
            earlier_sessions: Vec::new(),
            summaries: Vec::new(),
            open: None,
            has_fresh_start: false,
            finished: Vec::new(),
            finished_bytes: 0,
        }
    }

    /// Goes on from a cursor, whose last turn began at `open_line`.
    pub fn resume(&mut self, session: SessionState, open_line: u32) {
        self.history.resumed_after = (session.line > 0).then_some(open_line);
        self.session = session;
    }

    pub fn start_line(&mut self) {
        self.session.line = self.session.line.saturating_add(1);
        self.has_fresh_start = false;
    }

    /// Has `read` read each record of a line. What is left of one with `prompt_mark` begins a turn.
    pub fn read_records(
        &mut self,
        line: &[u8],
        prompt_mark: &str,
        mut read: impl FnMut(&Value, &mut Self),
    ) {
        for_each_piece(line, |piece| match piece {
            Piece::Record(record, _) => read(&record, self),
            Piece::Damage(rest) if holds_any(rest, &[prompt_mark]) => {
                self.begin(self.turn("", LOST_PROMPT));
            }
            Piece::Damage(_) => {}
        });
    }

    /// Whether the open turn would come out otherwise if reading began at this line, or a fact be lost
    /// that waits for the session's id or its first turn.
    pub fn needs_earlier_lines(&self) -> bool {
        let has_facts = self.facts != Session::default() || !self.summaries.is_empty();
        self.open.is_some() && !self.has_fresh_start
            || has_facts && (self.lacks_turns() || self.session.id.is_empty())
    }

    pub fn set_time(&mut self, time: &str) {
        if let Ok(time) = time.parse::<Timestamp>() {
            self.session.time = Timestamp::from_millisecond(time.as_millisecond()).unwrap_or(time);
        }
    }

    /// In Unix time.
    pub fn set_millisecond(&mut self, time: i64) {
        if let Ok(time) = Timestamp::from_millisecond(time) {
            self.session.time = time;
        }
    }

    pub fn set_version(&mut self, version: &str) {
        if is_field(version) {
            version.clone_into(&mut self.session.version);
        }
    }

    /// The agent's version, if the format has drifted.
    pub fn drift(&self) -> Option<String> {
        (self.session.has_drifted).then(|| self.session.version.clone())
    }

    pub fn set_session(&mut self, id: &str) {
        if is_field(id) && id != self.session.id {
            if !self.session.id.is_empty() {
                self.earlier_sessions.extend(self.known_session());
                (self.facts, self.session.title) = Default::default();
            }
            id.clone_into(&mut self.session.id);
        }
    }

    /// The client repeats a title, but only the turn that it was made in knows the secrets in it.
    pub fn set_title(&mut self, source: TitleSource, title: &str) {
        let given = (source, Some(xxh3_64(title.as_bytes()) as u16));
        if source >= self.session.title.0 && given != self.session.title && !title.trim().is_empty()
        {
            self.session.title = given;
            self.facts.title = Some(self.masked_title(title));
        }
    }

    pub fn add_summary(&mut self, last_record: &str, summary: &str) {
        if last_record.is_empty() {
            self.set_title(TitleSource::Summary, summary);
        } else if self.session.title.0 == TitleSource::Summary && !summary.trim().is_empty() {
            self.history.require_record(last_record);
            (self.summaries).push((last_record.to_owned(), self.masked_title(summary)));
        }
    }

    fn masked_title(&self, title: &str) -> String {
        let secrets = self.open.as_ref().map(|open| open.seen.secrets.clone());
        let mut secrets = secrets.unwrap_or_default();
        let mut title = TurnPart::new(PartKind::Prompt, title, &mut secrets).text;
        secrets.mask_repeats(&mut title);
        let line = Vec::from_iter(title.split_whitespace()).join(" ");
        line.chars().take(MAX_TITLE_CHARS).collect()
    }

    /// `HEAD` is what the agents record outside of any branch.
    pub fn set_branch(&mut self, branch: &str) {
        if is_field(branch) && branch != "HEAD" {
            self.facts.branch = Some(branch.to_owned());
        }
    }

    pub fn set_parent(&mut self, id: &str) {
        if is_field(id) && id != self.session.id {
            self.facts.parent = Some(id.to_owned());
        }
    }

    fn known_session(&self) -> Option<Session> {
        let mut summaries = self.summaries.iter();
        let summary = summaries.rfind(|(record, _)| self.history.has_record(record));
        let summary = summary.filter(|_| self.session.title.0 == TitleSource::Summary);
        let is_kept = self.session.has_turns && !self.session.is_observer;
        (is_kept && !self.session.id.is_empty()).then(|| Session {
            id: self.session.id.clone(),
            title: (summary.map(|it| it.1.clone())).or_else(|| self.facts.title.clone()),
            branch: (self.facts.branch.as_deref()).map(|it| mask_secrets(it).into_owned()),
            parent: self.facts.parent.clone(),
        })
    }

    pub fn sessions(&self) -> Vec<Session> {
        let earlier = self.earlier_sessions.iter().cloned();
        earlier.chain(self.known_session()).collect()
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

    pub(super) fn calls(&mut self) -> Option<&mut WaitingCalls> {
        self.open.as_mut().map(|open| &mut open.calls)
    }

    pub fn add_subagent(&mut self, id: &str) {
        if let Some(open) = self.open.as_mut().filter(|it| !it.is_left) {
            open.seen.subagents.insert(id.to_owned());
        }
    }

    pub fn questions(&mut self) -> Option<&mut Vec<Value>> {
        self.open.as_mut().map(|open| &mut open.questions)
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
            is_left: false,
            calls: WaitingCalls::default(),
            questions: Vec::new(),
            origin: Origin::default(),
            seen: SeenTurn {
                turn: Turn {
                    reader: super::READER_VERSION,
                    is_rewound: false,
                    work: Work::default(),
                    previous: None,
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
                subagents: BTreeSet::new(),
                is_inherited: false,
                secrets,
            },
        }
    }

    pub fn begin(&mut self, mut next: OpenTurn) {
        let key = next.seen.turn.key.clone();
        let replaced = (self.history).replaced_by(&key, &next.origin.parent, next.seen.line);
        self.take_back(replaced);
        next.seen.turn.previous = self.session.last_key.clone().filter(|last| *last != key);
        if let Some(mut seen) = self.open.take().map(OpenTurn::finish) {
            seen.ended = Some(next.seen.turn.time);
            self.finished_bytes += seen.turn.bytes();
            self.finished.push(seen);
        }
        self.session.is_observer |= repeats_a_session(next.seen.turn.prompt());
        if !self.session.is_observer && !self.session.is_imported {
            self.history.push(Step {
                key: Some(key.clone()),
                previous: self.session.last_key.replace(key),
                origin: next.origin.clone(),
            });
            self.session.has_turns = true;
            self.has_fresh_start |= !next.answers_a_request;
            self.open = Some(next);
        }
    }

    /// For an agent that reads the files which a prompt names with `@`, and records no tool for that.
    pub fn begin_with_mentions(&mut self, mut next: OpenTurn) {
        let SeenTurn { turn, folders, .. } = &mut next.seen;
        let words = turn.prompt().split_whitespace();
        for path in words.filter_map(|word| word.strip_prefix('@')) {
            folders.give(&self.session.folder, path);
        }
        self.begin(next);
    }

    /// Takes back the last `count` turns.
    pub fn take_back(&mut self, count: usize) {
        if let Some(first) = self.history.take_back(count, self.session.line) {
            self.session.last_key = first.previous;
        }
    }

    /// Takes back the turns that have begun since a record was noted in the history.
    pub fn rewind_to(&mut self, record: &str) {
        let count = self.history.steps_since(record);
        self.take_back(count);
    }

    /// Someone else has addressed the agent. What it says and does from here on joins no turn.
    pub fn leave_turn(&mut self) {
        self.history.push(Step {
            key: None,
            previous: self.session.last_key.clone(),
            origin: Origin::default(),
        });
        if let Some(open) = &mut self.open {
            open.close();
            open.is_left = true;
        }
    }

    /// Whether the last thing that the agent did was to answer.
    pub fn has_answered(&self) -> bool {
        self.open.as_ref().is_some_and(|open| {
            let last = open.seen.turn.parts.last();
            !open.closing.is_empty() || last.is_some_and(|it| it.kind == PartKind::Answer)
        })
    }

    pub fn add(&mut self, kind: PartKind, text: &str) {
        if let Some(open) = &mut self.open
            && !text.trim().is_empty()
        {
            let part = TurnPart::new(kind, text, &mut open.seen.secrets);
            if open.is_left && !part.kind.is_persons() {
                open.closing = part.text;
                return;
            }
            if part.kind != PartKind::Report {
                open.close();
            }
            open.advance(self.session.time);
            open.seen.turn.add(part, &mut open.seen.secrets);
        }
    }

    /// Removes the last part if it is this aside, which has turned out to be no person's.
    pub fn retract_aside(&mut self, text: &str) {
        if let Some(open) = &mut self.open {
            let aside = TurnPart::new(PartKind::Aside, text, &mut open.seen.secrets);
            open.seen.turn.parts.pop_if(|last| *last == aside);
        }
    }

    pub fn add_work(&mut self, work: Work) {
        if let Some(open) = self
            .open
            .as_mut()
            .filter(|it| !it.is_left && !work.is_empty())
        {
            open.seen.add_work(work);
            open.advance(self.session.time);
        }
    }

    pub fn take_work(&mut self) -> Work {
        let open = self.open.as_mut();
        open.map_or_else(Work::default, |open| {
            std::mem::take(&mut open.seen.turn.work)
        })
    }

    /// The agent's last message was its answer, though it may have been taken for narration.
    pub fn conclude(&mut self, text: &str) {
        self.use_tool();
        self.say(text);
        if let Some(open) = self.open.as_mut().filter(|it| !it.is_left)
            && let Some(last) = open.seen.turn.parts.last_mut()
            && last.kind == PartKind::Narration
            && let Some(before) = last.text.strip_suffix(&open.closing)
        {
            last.text = before.trim_end().to_owned();
            open.seen.turn.parts.pop_if(|last| last.text.is_empty());
        }
    }

    pub fn say(&mut self, text: &str) {
        if let Some(open) = &mut self.open
            && !text.trim().is_empty()
        {
            // It is masked whole each time, since a label and its secret may come apart.
            let joined = format!("{}\n\n{text}", open.closing);
            let answer = TurnPart::new(PartKind::Answer, &joined, &mut open.seen.secrets);
            let question = open.seen.turn.question_for(&answer.kind);
            open.closing = open.seen.secrets.mask_reply(question, &answer.text);
            open.advance(self.session.time);
        }
    }

    /// What was said before a tool is narration, and no answer.
    pub fn use_tool(&mut self) {
        if let Some(open) = self.open.as_mut().filter(|it| !it.closing.is_empty()) {
            open.keep_closing_as(PartKind::Narration);
            open.advance(self.session.time);
        }
    }

    /// Keeps what has been said as an answer, though the turn may go on.
    pub fn close(&mut self) {
        if let Some(open) = &mut self.open {
            open.close();
        }
    }

    /// Whether it has given no turn, and is no subagent's, tool's or copy, which is meant to give none.
    pub fn lacks_turns(&self) -> bool {
        let session = &self.session;
        !(session.has_turns || session.is_subagent || session.is_observer || session.is_imported)
    }

    /// The line of the open turn's prompt, or 0.
    pub fn open_line(&self) -> u32 {
        self.open.as_ref().map_or(0, |open| open.seen.line)
    }

    pub fn take_finished(&mut self) -> Vec<SeenTurn> {
        self.finished_bytes = 0;
        std::mem::take(&mut self.finished)
    }

    pub fn take_open_turn(&mut self) -> Option<SeenTurn> {
        self.open.take().map(OpenTurn::finish)
    }
}

impl OpenTurn {
    fn last_said(&self) -> &str {
        match &*self.closing {
            "" => self.seen.turn.question_for(&PartKind::Prompt),
            closing => closing,
        }
    }

    /// What is said after the turn was left stays at hand, since the next prompt may reply to it.
    fn close(&mut self) {
        if !self.is_left {
            self.keep_closing_as(PartKind::Answer);
        }
    }

    fn keep_closing_as(&mut self, kind: PartKind) {
        let text = std::mem::take(&mut self.closing);
        if !self.is_left && !text.is_empty() {
            (self.seen.turn).add(TurnPart { kind, text }, &mut self.seen.secrets);
        }
    }

    fn advance(&mut self, time: Timestamp) {
        if self.is_left {
            return;
        }
        let extent = &mut self.seen.turn.extent;
        extent.until = extent.until.max(time);
        extent.records = extent.records.saturating_add(1);
    }

    fn finish(mut self) -> SeenTurn {
        self.close();
        self.seen.mask_throughout();
        self.seen.is_inherited = self.origin.is_inherited;
        self.seen
    }
}
