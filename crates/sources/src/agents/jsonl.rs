//! Lists and follows transcripts that are files of JSON Lines, which only grow at their end.
//!
//! The cursor lies before the last turn, which is read again whenever the file grows. So it holds no
//! text, and a secret in a prompt is known again when the answer that repeats it is read.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::ControlFlow;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::json::is_whole;
use super::lines::Lines;
use super::recorder::{Recorder, SessionState};
use super::{NewsSink, TranscriptFile, TranscriptNews};
use crate::platform;

pub(super) const BUFFER_BYTES: usize = 256 << 10;
const FINGERPRINT_BYTES: u64 = 1024;
/// Turns are handed over when there is this much of them, or this much has been read.
const MAX_WAITING_BYTES: usize = 1 << 20;
const MAX_UNREPORTED_BYTES: u64 = 64 << 20;

/// What an agent's lines mean, with what it must remember from one line to the next.
pub(super) trait LineParser: Clone + Default + Serialize + DeserializeOwned {
    fn read_line(&mut self, line: &[u8], recorder: &mut Recorder);

    /// Whether it remembers something that was said. No cursor is put at such a line.
    fn holds_text(&self) -> bool;
}

/// Whether it is the name of a file of JSON Lines, plain or compressed.
pub(super) fn is_named_so(name: &str) -> bool {
    name.trim_end_matches(".zst").ends_with(".jsonl")
}

/// The start of a line, with all that is needed to read on from there.
#[derive(Clone, Default, Serialize, Deserialize)]
struct LineStart<P> {
    offset: u64,
    parser: P,
    session: SessionState,
}

#[derive(Default, Serialize, Deserialize)]
struct JsonlCursor<P> {
    restart: LineStart<P>,
    /// The turns that begin before this line are finished, and have been handed over.
    open_line: u32,
    /// A rewind reaches back past the restart, so a reading that would meet one begins at the start.
    rewind_line: u32,
    /// How much has been read, and a hash of both ends of that, by which a rewritten file shows.
    end: u64,
    fingerprint: u64,
    /// The file's size, if it was read to its end.
    size: Option<u64>,
}

struct Follower<'a, P> {
    transcript: &'a TranscriptFile,
    /// `None` for a compressed file, which is always read from its start.
    plain: Option<File>,
    cursor: JsonlCursor<P>,
    recorder: Recorder,
    /// How much of the file has been handed over.
    reported: u64,
}

pub(super) fn follow<P: LineParser>(
    transcript: &TranscriptFile,
    cursor: Option<&str>,
    sink: NewsSink<'_>,
) {
    let mut follower = Follower::<P> {
        transcript,
        plain: None,
        cursor: JsonlCursor::default(),
        recorder: Recorder::new(transcript),
        reported: 0,
    };
    follower.cursor.restart.session = follower.recorder.session.clone();
    let saved = cursor.and_then(|json| serde_json::from_str(json).ok());
    let error = match follower.read(saved, sink) {
        Ok(ControlFlow::Break(())) => return,
        outcome => outcome.err(),
    };
    // No stamp tells when a transient error is over.
    let is_complete = !error.as_ref().is_some_and(platform::is_transient);
    follower.cursor.size = is_complete.then_some(transcript.size);
    let mut news = follower.news(transcript.size);
    news.is_complete = is_complete;
    news.problem = error.map(|it| it.to_string()).or(news.problem);
    news.turns.extend(follower.recorder.take_open_turn());
    let _ = sink(news);
}

impl<P: LineParser> Follower<'_, P> {
    fn read(
        &mut self,
        saved: Option<JsonlCursor<P>>,
        sink: NewsSink<'_>,
    ) -> io::Result<ControlFlow<()>> {
        let (mut file, _) = platform::open_regular(Path::new(&self.transcript.path))?;
        if self.transcript.path.ends_with(".zst") {
            let decoder = zstd::Decoder::new(file)?;
            return self.read_lines(BufReader::with_capacity(BUFFER_BYTES, decoder), sink);
        }
        // A file that has changed without growing was edited, perhaps far from either end.
        if let Some(saved) = saved.filter(|saved| saved.size != Some(self.transcript.size))
            && fingerprint(&file, saved.end).is_ok_and(|found| found == saved.fingerprint)
        {
            self.cursor.open_line = saved.open_line;
            self.cursor.rewind_line = saved.rewind_line;
            if saved.rewind_line <= saved.restart.session.line {
                self.recorder
                    .resume(saved.restart.session.clone(), saved.open_line);
                self.cursor.restart = saved.restart;
            }
        }
        self.plain = Some(file.try_clone()?);
        loop {
            file.seek(SeekFrom::Start(self.cursor.restart.offset))?;
            let flow = self.read_lines(BufReader::with_capacity(BUFFER_BYTES, &file), sink)?;
            if flow.is_break() || !self.recorder.history.needs_whole_transcript {
                return Ok(flow);
            }
            self.recorder = Recorder::new(self.transcript);
            self.cursor.restart = LineStart {
                session: self.recorder.session.clone(),
                ..LineStart::default()
            };
        }
    }

    fn read_lines(
        &mut self,
        input: impl BufRead,
        sink: NewsSink<'_>,
    ) -> io::Result<ControlFlow<()>> {
        let mut lines = Lines::new(input);
        let mut last_without_text = self.cursor.restart.clone();
        let mut parser = last_without_text.parser.clone();
        self.cursor.end = last_without_text.offset;
        let mut unreported = 0;
        // A last line with no line end may still be being written.
        while let Some(line) = lines.next_line()?
            && (line.has_line_end || is_whole(line.bytes))
        {
            if !parser.holds_text() {
                last_without_text = LineStart {
                    offset: self.cursor.end,
                    parser: parser.clone(),
                    session: self.recorder.session.clone(),
                };
            }
            self.recorder.start_line();
            parser.read_line(line.bytes, &mut self.recorder);
            if self.recorder.history.needs_whole_transcript {
                break;
            }
            if !self.recorder.needs_earlier_lines() {
                self.cursor.restart = last_without_text.clone();
            }
            self.cursor.end += line.length;
            unreported += line.length;
            if self.recorder.finished_bytes > MAX_WAITING_BYTES || unreported > MAX_UNREPORTED_BYTES
            {
                unreported = 0;
                if sink(self.news(self.cursor.end)).is_break() {
                    return Ok(ControlFlow::Break(()));
                }
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    /// The finished turns, now that so many bytes are `done`.
    fn news(&mut self, done: u64) -> TranscriptNews {
        let mut turns = self.recorder.take_finished();
        turns.retain(|seen| seen.line >= self.cursor.open_line);
        self.cursor.open_line = self.cursor.open_line.max(self.recorder.open_line());
        self.cursor.rewind_line = self
            .cursor
            .rewind_line
            .max(self.recorder.history.rewind_line);
        let done = done.min(self.transcript.size).max(self.reported);
        TranscriptNews {
            sessions: self.recorder.sessions(),
            rewound: self.recorder.history.rewound.clone(),
            lists_all_after: None,
            turns,
            session_folders: self.recorder.session_folders(),
            cursor: self.cursor_as_json(),
            bytes: done - std::mem::replace(&mut self.reported, done),
            is_complete: false,
            problem: self
                .recorder
                .lacks_turns()
                .then(|| "it holds no turn".into()),
            drift: self.recorder.drift(),
            is_unreadable: false,
        }
    }

    fn cursor_as_json(&mut self) -> Option<String> {
        self.cursor.fingerprint = fingerprint(self.plain.as_ref()?, self.cursor.end).ok()?;
        serde_json::to_string(&self.cursor).ok()
    }
}

/// Fails if the file is shorter than `end`. It leaves the file's position as it was.
fn fingerprint(mut file: &File, end: u64) -> io::Result<u64> {
    let position = file.stream_position()?;
    let length = end.min(FINGERPRINT_BYTES);
    let mut ends = vec![0; 2 * length as usize];
    let (first, last) = ends.split_at_mut(length as usize);
    for (start, bytes) in [(0, first), (end - length, last)] {
        file.seek(SeekFrom::Start(start))?;
        file.read_exact(bytes)?;
    }
    file.seek(SeekFrom::Start(position))?;
    Ok(xxh3_64(&ends))
}
