//! A file's text with the way back to its bytes, so that an edit leaves all other bytes alone.

use std::ops::Range;

use encoding_rs::{Encoding, UTF_8, UTF_16LE};

pub(super) struct ExactText<'a> {
    bytes: &'a [u8],
    encoding: &'static Encoding,
    /// With its line ends as they are, but a lone CR as LF. What cannot be decoded is `?`.
    pub text: String,
    /// For each byte of `text`, and for its end, the offset in the file.
    offsets: Vec<usize>,
}

impl<'a> ExactText<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        let (encoding, mut at) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
        let mut chars: Vec<(char, usize)> = Vec::new();
        if encoding == UTF_8 {
            for chunk in bytes[at..].utf8_chunks() {
                chars.extend(
                    chunk
                        .valid()
                        .chars()
                        .map(|c| (c, c.len_utf8()))
                        .chain(chunk.invalid().iter().map(|_| ('?', 1))),
                );
            }
        } else {
            let unit = if encoding == UTF_16LE {
                u16::from_le_bytes
            } else {
                u16::from_be_bytes
            };
            let decoded =
                char::decode_utf16(bytes[at..].as_chunks().0.iter().map(|&pair| unit(pair)));
            chars.extend(
                decoded
                    .map(|c| c.unwrap_or('?'))
                    .map(|c| (c, 2 * c.len_utf16())),
            );
        }
        let (mut text, mut offsets) = (String::new(), Vec::new());
        for (nth, &(c, length)) in chars.iter().enumerate() {
            text.push(
                if c == '\r' && chars.get(nth + 1).is_none_or(|next| next.0 != '\n') {
                    '\n'
                } else {
                    c
                },
            );
            offsets.resize(text.len(), at);
            at += length;
        }
        offsets.push(at);
        Self {
            bytes,
            encoding,
            text,
            offsets,
        }
    }

    /// Each line with its line end.
    pub fn lines(&self) -> Vec<Range<usize>> {
        let ends = crate::text::lines_with_offsets(&self.text)
            .map(|(start, line)| start..self.text.len().min(start + line.len() + 1));
        ends.collect()
    }

    /// The text of `span` as this file spells it, in the encoding of `other`.
    pub fn bytes_for(&self, span: Range<usize>, other: &Self) -> Vec<u8> {
        if self.encoding == other.encoding {
            self.bytes[self.offsets[span.start]..self.offsets[span.end]].to_vec()
        } else {
            other.encode(&self.text[span])
        }
    }

    pub fn encode(&self, text: &str) -> Vec<u8> {
        let unit = if self.encoding == UTF_16LE {
            u16::to_le_bytes
        } else {
            u16::to_be_bytes
        };
        if self.encoding == UTF_8 {
            text.into()
        } else {
            text.encode_utf16().flat_map(unit).collect()
        }
    }

    /// The file with each span of `text` replaced. Spans that overlap are cut together.
    pub fn spliced(&self, mut splices: Vec<(Range<usize>, Vec<u8>)>) -> Vec<u8> {
        splices.sort_by_key(|(span, _)| (span.start, span.end));
        let (mut bytes, mut copied) = (Vec::new(), 0);
        for (span, replacement) in splices {
            bytes.extend(&self.bytes[copied..self.offsets[span.start].max(copied)]);
            bytes.extend(replacement);
            copied = copied.max(self.offsets[span.end]);
        }
        bytes.extend(&self.bytes[copied..]);
        bytes
    }
}
