//! A file's text with the way back to its bytes, so that an edit leaves all other bytes alone.

use std::ops::Range;

use encoding_rs::{Encoding, UTF_8, UTF_16LE};

/// Replaces a span of a text. An empty span inserts, and an empty text cuts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Splice {
    pub span: Range<usize>,
    pub text: String,
}

impl Splice {
    pub fn new(span: Range<usize>, text: impl Into<String>) -> Self {
        Self {
            span,
            text: text.into(),
        }
    }

    pub fn cut(span: Range<usize>) -> Self {
        Self::new(span, "")
    }
}

/// `text` with each span replaced. Spans that overlap are cut together.
pub(super) fn spliced(text: &str, mut splices: Vec<Splice>) -> String {
    splices.sort_by_key(|splice| (splice.span.start, splice.span.end));
    let (mut result, mut copied) = (String::new(), 0);
    for splice in splices {
        result.push_str(&text[copied..splice.span.start.max(copied)]);
        result.push_str(&splice.text);
        copied = copied.max(splice.span.end);
    }
    result + &text[copied..]
}

pub(super) struct ExactText<'a> {
    bytes: &'a [u8],
    encoding: &'static Encoding,
    /// As `text::decode` gives it: line ends are `\n`, and what cannot be decoded is U+FFFD.
    pub text: String,
    /// For each byte of `text`, and for its end, the offset in the file.
    offsets: Vec<usize>,
    /// How the file's first line ends, if it does.
    line_end: Option<&'static str>,
}

impl<'a> ExactText<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        let (encoding, mut offset) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
        let (mut text, mut offsets, mut line_end) = (String::new(), Vec::new(), None);
        let mut decoded = decoded(&bytes[offset..], encoding).into_iter().peekable();
        while let Some((character, mut length)) = decoded.next() {
            let ending = match character {
                '\n' => Some("\n"),
                '\r' => match decoded.next_if(|(next, _)| *next == '\n') {
                    Some((_, line_feed_length)) => {
                        length += line_feed_length;
                        Some("\r\n")
                    }
                    None => Some("\r"),
                },
                _ => None,
            };
            line_end = line_end.or(ending);
            text.push(if ending.is_some() { '\n' } else { character });
            offsets.resize(text.len(), offset);
            offset += length;
        }
        offsets.push(offset);
        Self {
            bytes,
            encoding,
            text,
            offsets,
            line_end,
        }
    }

    /// For a file of one unended line: new lines will end as they did in an `earlier` version.
    pub fn or_line_end_of(mut self, earlier: &Self) -> Self {
        self.line_end = self.line_end.or(earlier.line_end);
        self
    }

    /// The text of `span` for insertion into `other`, with its stray bytes if it can keep them.
    pub fn bytes_for(&self, span: Range<usize>, other: &Self) -> Vec<u8> {
        let is_one_line = !self.text[span.clone()].contains('\n');
        if self.encoding == other.encoding && (is_one_line || self.line_end == other.line_end) {
            self.bytes[self.offsets[span.start]..self.offsets[span.end]].to_vec()
        } else {
            other.encode(&self.text[span])
        }
    }

    pub fn with_line_ends(&self, text: &str) -> String {
        text.replace('\n', self.line_end.unwrap_or("\n"))
    }

    /// In this file's encoding, and with its line ends.
    pub fn encode(&self, text: &str) -> Vec<u8> {
        let text = self.with_line_ends(text);
        if self.encoding == UTF_8 {
            text.into_bytes()
        } else if self.encoding == UTF_16LE {
            text.encode_utf16().flat_map(u16::to_le_bytes).collect()
        } else {
            text.encode_utf16().flat_map(u16::to_be_bytes).collect()
        }
    }

    /// The file with each span of `text` replaced. Spans that overlap are cut together.
    pub fn spliced(&self, splices: Vec<Splice>) -> Vec<u8> {
        let encoded = |splice: Splice| (splice.span, self.encode(&splice.text));
        self.spliced_with_bytes(splices.into_iter().map(encoded).collect())
    }

    pub fn spliced_with_bytes(&self, mut splices: Vec<(Range<usize>, Vec<u8>)>) -> Vec<u8> {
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

/// Each character, with how many bytes of the file it takes.
fn decoded(bytes: &[u8], encoding: &'static Encoding) -> Vec<(char, usize)> {
    if encoding == UTF_8 {
        let mut decoded = Vec::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            decoded.extend(chunk.valid().chars().map(|c| (c, c.len_utf8())));
            if !chunk.invalid().is_empty() {
                decoded.push((char::REPLACEMENT_CHARACTER, chunk.invalid().len()));
            }
        }
        return decoded;
    }
    let unit = if encoding == UTF_16LE {
        u16::from_le_bytes
    } else {
        u16::from_be_bytes
    };
    let (pairs, _) = bytes.as_chunks();
    char::decode_utf16(pairs.iter().map(|&pair| unit(pair)))
        .map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER))
        .map(|c| (c, 2 * c.len_utf16()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn replace_two(bytes: &[u8]) -> Vec<u8> {
        let file = ExactText::new(bytes);
        assert_eq!(file.text, whydex_text::decode(bytes));
        let start = file.text.find("two\n").unwrap();
        file.spliced(vec![Splice::new(start..start + 4, "2\n")])
    }

    #[test]
    fn an_edit_keeps_stray_bytes_line_ends_and_the_encoding() {
        assert_eq!(replace_two(b"caf\xe9\ntwo\n\xfe"), b"caf\xe9\n2\n\xfe");
        assert_eq!(replace_two(b"\xef\xbb\xbftwo\rend"), b"\xef\xbb\xbf2\rend");
        let utf16 =
            |text: &str| -> Vec<u8> { text.encode_utf16().flat_map(u16::to_le_bytes).collect() };
        assert_eq!(
            replace_two(&utf16("\u{feff}🦀\r\ntwo\r\nend")),
            utf16("\u{feff}🦀\r\n2\r\nend")
        );
    }
}
