//! What a subagent did, which counts for the turns during which it ran.

use std::io::{self, BufReader};
use std::ops::RangeInclusive;
use std::path::Path;

use jiff::Timestamp;
use serde_json::Value;

use super::folders::TurnFolders;
use super::json::{RawRecord, strings_at};
use super::jsonl::{self, BUFFER_BYTES};
use super::lines::Lines;
use super::recorder::{Recorder, SeenTurn};
use super::work::Work;
use super::{Finder, TranscriptFile, is_session_id};
use crate::platform;

pub(super) struct SubagentRun {
    time: RangeInclusive<Timestamp>,
    folders: TurnFolders,
    work: Vec<(Timestamp, Work)>,
}

impl SubagentRun {
    /// `read_line` notes the folders of a line of its transcript, and returns the work that it confirms.
    pub fn read(
        transcript: &str,
        mut read_line: impl FnMut(&[u8], &mut TurnFolders) -> Work,
    ) -> io::Result<Self> {
        let (file, _) = platform::open_regular(Path::new(transcript))?;
        let mut lines = Lines::new(BufReader::with_capacity(BUFFER_BYTES, file));
        let (mut first, mut last) = (Timestamp::MAX, Timestamp::MIN);
        let (mut folders, mut work) = (TurnFolders::default(), Vec::new());
        while let Some(line) = lines.next_line()? {
            let time = strings_at(line.bytes, r#""timestamp""#).last();
            if let Some(Ok(time)) = time.map(|it| it.parse()) {
                (first, last) = (first.min(time), last.max(time));
            }
            let done = read_line(line.bytes, &mut folders);
            if !done.is_empty() {
                work.push((last, done));
            }
        }
        Ok(Self {
            time: first..=last,
            folders,
            work,
        })
    }

    /// For a subagent whose session is read as any other is.
    pub fn of_turn(seen: SeenTurn) -> Self {
        let (turn, mut folders) = (seen.turn, seen.folders);
        folders
            .visited
            .extend(Some(folders.at_prompt.clone()).filter(|it| !it.is_empty()));
        Self {
            time: turn.time..=turn.extent.until,
            folders,
            work: vec![(turn.time, turn.work)],
        }
    }

    pub fn overlaps(&self, seen: &SeenTurn) -> bool {
        seen.turn.time <= *self.time.end() && seen.ended.is_none_or(|end| *self.time.start() <= end)
    }

    /// It reports what it has read, so the turn has worked wherever it did. Of its edits, the turn gets
    /// those that were made in its time.
    pub fn add_to(&self, seen: &mut SeenTurn) {
        let folders = &self.folders;
        (seen.folders.given).extend(folders.given.iter().chain(&folders.visited).cloned());
        seen.folders.mentioned.extend(folders.mentioned.clone());
        seen.folders.searched.extend(folders.searched.clone());
        for (time, work) in &self.work {
            if seen.turn.time <= *time && seen.ended.is_none_or(|end| *time < end) {
                seen.add_work(work.clone());
            }
        }
        seen.mask_throughout();
    }
}

/// Adds what the subagents did whose transcripts lie in `folder`, under the id of the turns' session.
pub(super) fn add_runs_in(
    folder: &Path,
    transcript: &TranscriptFile,
    turns: &mut [SeenTurn],
    read_tools: fn(&Value, &mut Recorder),
) {
    let Some(first) = turns.first().filter(|it| is_session_id(&it.session)) else {
        return;
    };
    let (since, started_in) = (first.turn.time.as_second(), first.folders.at_prompt.clone());
    let finder = Finder::unwatched(&transcript.folder);
    let files = finder.files_below(&folder.join(&first.session), 1, &jsonl::is_named_so);
    for file in files.iter().filter(|it| it.modified.as_second() >= since) {
        // The run is recorded as one turn, of which only the work and the folders are kept.
        let mut recorder = Recorder::new(file);
        recorder.set_folder(&started_in);
        recorder.begin(recorder.turn("", ""));
        let read_line = |line: &[u8], _: &mut TurnFolders| {
            read_tools(&RawRecord(line).whole(), &mut recorder);
            recorder.take_work()
        };
        if let Ok(mut run) = SubagentRun::read(&file.path, read_line) {
            run.folders = recorder.folders().map(std::mem::take).unwrap_or_default();
            let during = turns.iter_mut().filter(|seen| run.overlaps(seen));
            during.for_each(|seen| run.add_to(seen));
        }
    }
}
