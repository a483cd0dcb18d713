//! Splits a transcript into lines, in bounded memory however long a line is.

use std::io::{self, BufRead};

use memchr::{memchr, memchr2};

/// A longer line has its strings cut as it is read. It most likely holds an image or a tool's
/// output, and what stands around that still counts.
const MAX_WHOLE_LINE_BYTES: usize = 4 << 20;
/// So much is kept of the start and of the end of each string.
const HEAD_BYTES: usize = 192 << 10;
const TAIL_BYTES: usize = 64 << 10;
/// A line that is longer than this even then is cut short, as if it were damaged.
const MAX_LINE_BYTES: usize = 8 << 20;

pub(super) struct Lines<R> {
    input: R,
    /// Holds a line that spans more than one of the input's buffers.
    spanning: Vec<u8>,
    /// How much of the input's buffer the last line took.
    to_consume: usize,
}

pub(super) struct TranscriptLine<'a> {
    pub bytes: &'a [u8],
    /// How many bytes of the input it took, with its line end.
    pub length: u64,
    pub has_line_end: bool,
}

impl<R: BufRead> Lines<R> {
    pub fn new(input: R) -> Self {
        Self {
            input,
            spanning: Vec::new(),
            to_consume: 0,
        }
    }

    pub fn next_line(&mut self) -> io::Result<Option<TranscriptLine<'_>>> {
        self.input.consume(std::mem::take(&mut self.to_consume));
        let Some(end) = memchr(b'\n', self.input.fill_buf()?) else {
            return self.next_spanning_line();
        };
        self.to_consume = end + 1;
        Ok(Some(TranscriptLine {
            bytes: &self.input.fill_buf()?[..end],
            length: end as u64 + 1,
            has_line_end: true,
        }))
    }

    fn next_spanning_line(&mut self) -> io::Result<Option<TranscriptLine<'_>>> {
        self.spanning.clear();
        let mut cutter: Option<StringCutter> = None;
        let (mut length, mut has_line_end) = (0, false);
        while !has_line_end {
            let buffer = self.input.fill_buf()?;
            if buffer.is_empty() {
                break;
            }
            let end = memchr(b'\n', buffer);
            let piece = &buffer[..end.unwrap_or(buffer.len())];
            if cutter.is_none() && self.spanning.len() + piece.len() > MAX_WHOLE_LINE_BYTES {
                let start = std::mem::take(&mut self.spanning);
                let cutter = cutter.insert(StringCutter::default());
                cutter.copy(&start, &mut self.spanning);
            }
            match &mut cutter {
                Some(_) if self.spanning.len() > MAX_LINE_BYTES => {}
                Some(cutter) => cutter.copy(piece, &mut self.spanning),
                None => self.spanning.extend_from_slice(piece),
            }
            has_line_end = end.is_some();
            let taken = piece.len() + usize::from(has_line_end);
            self.input.consume(taken);
            length += taken as u64;
        }
        if self.spanning.len() > MAX_LINE_BYTES {
            self.spanning.truncate(HEAD_BYTES);
        }
        Ok((length > 0).then_some(TranscriptLine {
            bytes: &self.spanning,
            length,
            has_line_end,
        }))
    }
}

/// Copies JSON that arrives in pieces, leaving out the middle of each overlong string.
#[derive(Default)]
struct StringCutter {
    /// Where the open string begins in the output.
    string_start: Option<usize>,
    is_escaped: bool,
}

impl StringCutter {
    fn copy(&mut self, mut input: &[u8], output: &mut Vec<u8>) {
        while !input.is_empty() {
            let special = match self.string_start {
                Some(_) if self.is_escaped => Some(0),
                Some(_) => memchr2(b'"', b'\\', input),
                None => memchr(b'"', input),
            };
            let (piece, rest) = input.split_at(special.map_or(input.len(), |at| at + 1));
            input = rest;
            let is_quote = !self.is_escaped && piece.ends_with(b"\"");
            let Some(start) = self.string_start else {
                output.extend_from_slice(piece);
                self.string_start = is_quote.then_some(output.len());
                continue;
            };
            self.is_escaped = !self.is_escaped && piece.ends_with(b"\\");
            let text = &piece[..piece.len() - usize::from(is_quote)];
            output.extend_from_slice(text);
            let head_end = start + HEAD_BYTES;
            let excess = output.len().saturating_sub(head_end + TAIL_BYTES);
            if is_quote {
                if excess > 0 {
                    leave_out_middle(output, start);
                }
                output.push(b'"');
                self.string_start = None;
            } else if excess > TAIL_BYTES {
                // One byte too many stays, by which the string's end knows that it is overlong.
                output.drain(head_end..head_end + excess - 1);
            }
        }
    }
}

/// No character, escape or token is left in half. A string with no place to cut it is no prose.
fn leave_out_middle(output: &mut Vec<u8>, start: usize) {
    let tail = output.split_off(output.len() - TAIL_BYTES);
    let space = memchr::memrchr(b' ', &output[start..start + HEAD_BYTES]);
    output.truncate(start + space.unwrap_or(0));
    output.extend_from_slice(" […] ".as_bytes());
    let begins_a_word = |&at: &usize| {
        tail[at] >= 0xc0 || tail[..at].ends_with(b" ") || tail[..at].ends_with(br"\n")
    };
    output.extend_from_slice(&tail[(0..TAIL_BYTES).find(begins_a_word).unwrap_or(TAIL_BYTES)..]);
}
