//! Reads one transcript from its cursor on.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::ControlFlow;
use std::path::Path;

use xxhash_rust::xxh3::xxh3_64;

use super::cursors::{Advance, Cursor};
use crate::TranscriptFile;
use crate::platform;
use crate::transcript::{Lines, Reader, SeenTurn};

const BUFFER_BYTES: usize = 256 << 10;
const FINGERPRINT_BYTES: u64 = 1024;
/// Turns are handed over when there is this much of them, or this much has been read.
const MAX_WAITING_BYTES: usize = 1 << 20;
const MAX_UNREPORTED_BYTES: u64 = 64 << 20;

/// Some of a transcript's turns, with the cursor that is right once they are stored.
pub(super) struct Piece<'a> {
    pub file: &'a TranscriptFile,
    pub turns: Vec<SeenTurn>,
    pub advance: Advance,
    /// How much of the file this piece stands for.
    pub bytes: u64,
}

struct Tail<'a, F> {
    file: &'a TranscriptFile,
    cursor: Cursor,
    /// The offset up to which pieces have been handed over.
    reported: u64,
    hand_over: F,
}

/// Stops early if `hand_over` says so.
pub(super) fn read_tail<'a>(
    file: &'a TranscriptFile,
    cursor: Option<Cursor>,
    hand_over: impl FnMut(Piece<'a>) -> ControlFlow<()>,
) {
    let mut tail = Tail {
        file,
        cursor: at_start(file),
        reported: 0,
        hand_over,
    };
    let error = match tail.read(cursor) {
        Ok(ControlFlow::Break(())) => return,
        Ok(ControlFlow::Continue(())) => None,
        Err(error) => Some(error),
    };
    let mut piece = tail.piece();
    piece.bytes = file.size.saturating_sub(tail.reported.min(file.size));
    // No stamp tells when such an error is over.
    if !error.as_ref().is_some_and(platform::is_transient) {
        piece.advance.stamp = Some(file.stamp);
        piece.advance.cursor.size = Some(file.size);
    }
    piece.advance.error = error.map(|error| error.to_string());
    let _ = (tail.hand_over)(piece);
}

fn at_start(file: &TranscriptFile) -> Cursor {
    Cursor {
        offset: 0,
        fingerprint: 0,
        size: None,
        has_turns: false,
        reader: Reader::new(file.agent, file.modified),
    }
}

impl<'a, F: FnMut(Piece<'a>) -> ControlFlow<()>> Tail<'a, F> {
    fn read(&mut self, saved: Option<Cursor>) -> io::Result<ControlFlow<()>> {
        let (file, _) = platform::open_regular(Path::new(&self.file.path))?;
        if self.file.is_compressed() {
            let decoder = zstd::Decoder::new(file)?;
            return self.read_lines(BufReader::with_capacity(BUFFER_BYTES, decoder), None);
        }
        // A file that has changed without growing was edited, perhaps far from either end.
        if let Some(saved) = saved.filter(|saved| saved.size != Some(self.file.size))
            && fingerprint(&file, saved.offset).is_ok_and(|found| found == saved.fingerprint)
        {
            self.cursor = saved;
        }
        (&file).seek(SeekFrom::Start(self.cursor.offset))?;
        self.read_lines(BufReader::with_capacity(BUFFER_BYTES, &file), Some(&file))
    }

    /// `plain` is the file that `input` reads, unless that is compressed and cannot be resumed.
    fn read_lines(
        &mut self,
        input: impl BufRead,
        plain: Option<&File>,
    ) -> io::Result<ControlFlow<()>> {
        let mut lines = Lines::new(input);
        let mut unreported = 0;
        loop {
            let line = lines.next_line()?;
            let line = line.filter(|line| self.cursor.reader.read(line));
            let length = line.as_ref().map_or(0, |line| line.length);
            self.cursor.offset += length;
            unreported += length;
            let is_due = self.cursor.reader.waiting_bytes() > MAX_WAITING_BYTES
                || unreported > MAX_UNREPORTED_BYTES;
            if let Some(file) = plain.filter(|_| is_due || line.is_none()) {
                self.cursor.fingerprint = fingerprint(file, self.cursor.offset)?;
            }
            if line.is_none() {
                return Ok(ControlFlow::Continue(()));
            }
            if is_due {
                unreported = 0;
                let mut piece = self.piece();
                let reached = self.cursor.offset.min(self.file.size);
                piece.bytes = reached - std::mem::replace(&mut self.reported, reached);
                if (self.hand_over)(piece).is_break() {
                    return Ok(ControlFlow::Break(()));
                }
            }
        }
    }

    fn piece(&mut self) -> Piece<'a> {
        let turns = self.cursor.reader.take_news();
        self.cursor.has_turns |= !turns.is_empty();
        self.cursor.size = None;
        Piece {
            file: self.file,
            turns,
            bytes: 0,
            advance: Advance {
                path: self.file.path.clone(),
                stamp: None,
                cursor: self.cursor.clone(),
                error: None,
                withheld: Vec::new(),
            },
        }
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
