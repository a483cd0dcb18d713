//! What a subagent did, which counts for the turns during which it ran.

use std::io::{self, BufReader};
use std::ops::RangeInclusive;
use std::path::Path;

use jiff::Timestamp;

use super::folders::TurnFolders;
use super::json::strings_at;
use super::jsonl::BUFFER_BYTES;
use super::lines::Lines;
use super::recorder::SeenTurn;
use super::work::Work;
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

    pub fn overlaps(&self, seen: &SeenTurn) -> bool {
        seen.turn.time <= *self.time.end() && seen.ended.is_none_or(|end| *self.time.start() <= end)
    }

    /// It reports what it has read, so the turn has worked wherever it did. Of its edits, the turn gets
    /// those that were made in its time.
    pub fn add_to(&self, seen: &mut SeenTurn) {
        let folders = &self.folders;
        (seen.folders.given).extend(folders.given.iter().chain(&folders.visited).cloned());
        seen.folders.mentioned.extend(folders.mentioned.clone());
        for (time, work) in &self.work {
            if seen.turn.time <= *time && seen.ended.is_none_or(|end| *time < end) {
                seen.add_work(work.clone());
            }
        }
        seen.mask_throughout();
    }
}
