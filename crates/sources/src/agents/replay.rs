//! Reads a transcript a whole session at a time. That suits one that is rewritten in place or must
//! be replayed, and a database that holds many sessions.

use std::io;
use std::ops::ControlFlow;

use super::recorder::Recorder;
use super::{NewsSink, TranscriptFile, TranscriptNews};
use crate::platform;

pub struct Replay<'a> {
    transcript: &'a TranscriptFile,
    /// Where to go on if this reading is cut short. Set it to what has been handed over.
    pub cursor: Option<String>,
    sink: NewsSink<'a>,
    drift: Option<String>,
    is_unreadable: bool,
    is_stopped: bool,
}

impl<'a> Replay<'a> {
    pub fn new(transcript: &'a TranscriptFile, cursor: Option<&str>, sink: NewsSink<'a>) -> Self {
        Self {
            transcript,
            cursor: cursor.map(str::to_owned),
            sink,
            drift: None,
            is_unreadable: false,
            is_stopped: false,
        }
    }

    /// Hands over the turns of the one session that `record` records. Once this has broken, the
    /// caller should go straight to [`Self::finish`].
    pub(super) fn session(&mut self, record: impl FnOnce(&mut Recorder)) -> ControlFlow<()> {
        let mut recorder = Recorder::new(self.transcript);
        record(&mut recorder);
        self.hand_over(TranscriptNews::of_session(&mut recorder))
    }

    pub(super) fn hand_over(&mut self, mut news: TranscriptNews) -> ControlFlow<()> {
        self.drift = self.drift.take().or(news.drift);
        (news.cursor, news.drift) = (self.cursor.clone(), self.drift.clone());
        let flow = (self.sink)(news);
        self.is_stopped |= flow.is_break();
        flow
    }

    /// The store as a whole is not as expected, as when a table is missing. `version` may be empty.
    pub fn note_drift(&mut self, version: &str) {
        self.drift = Some(version.to_owned());
    }

    /// The store as a whole cannot be read, unless the error that it ends with may pass.
    pub(super) fn note_unreadable(&mut self) {
        self.is_unreadable = true;
    }

    /// After an error that may pass, such as `WouldBlock` for a busy database, the transcript is read
    /// again though it has not changed.
    pub fn finish(self, outcome: io::Result<()>) {
        let error = outcome.err();
        let may_pass =
            |it: &io::Error| it.kind() == io::ErrorKind::WouldBlock || platform::is_transient(it);
        let is_complete = !error.as_ref().is_some_and(may_pass);
        let news = TranscriptNews {
            bytes: self.transcript.size,
            is_complete,
            is_unreadable: self.is_unreadable && is_complete,
            problem: error.map(|it| it.to_string()),
            cursor: self.cursor,
            drift: self.drift,
            ..TranscriptNews::default()
        };
        if !self.is_stopped {
            let _ = (self.sink)(news);
        }
    }
}

impl TranscriptNews {
    /// All that has been recorded.
    pub(super) fn of_session(recorder: &mut Recorder) -> Self {
        let mut turns = recorder.take_finished();
        turns.extend(recorder.take_open_turn());
        Self {
            turns,
            sessions: recorder.sessions(),
            rewound: recorder.history.rewound.clone(),
            session_folders: recorder.session_folders(),
            drift: recorder.drift(),
            ..Self::default()
        }
    }
}
