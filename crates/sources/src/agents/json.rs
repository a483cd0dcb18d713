//! The records in one line of a transcript, however the line was damaged.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fmt, io};

use memchr::memmem;
use serde::de::{self, DeserializeOwned, IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::platform;
use whydex_text::without_lone_surrogates;

/// Each agent's records have one of these keys, which the objects within them lack.
const RECORD_KEYS: [&str; 4] = ["parentUuid", "parentId", "sessionId", "payload"];
/// Each costs a reading of the rest of the line.
const MAX_FALSE_STARTS: usize = 64;
const MAX_WHOLE_FILE_BYTES: u64 = 128 << 20;

pub(super) enum Piece<'a, R> {
    Record(R, RawRecord<'a>),
    /// What is left of a record.
    Damage(&'a [u8]),
}

/// A record's own bytes, for the few records of which more must be read.
#[derive(Clone, Copy)]
pub(super) struct RawRecord<'a>(pub &'a [u8]);

impl RawRecord<'_> {
    pub fn whole(self) -> Value {
        serde_json::from_str(&mended(self.0)).unwrap_or_default()
    }
}

/// Visits what the line holds, in order. Records may be glued together, and a crash can leave half
/// of one in front of the next.
pub(super) fn for_each_piece<R: DeserializeOwned>(
    line: &[u8],
    mut visit: impl FnMut(Piece<'_, R>),
) {
    let rest = visit_until_error(line, &mut visit);
    if rest.is_empty() {
        return;
    }
    let mended = mended(rest);
    let mut rest = visit_until_error(mended.as_bytes(), &mut visit);
    let mut false_starts = 0;
    while !rest.is_empty() && !rest.trim_ascii_start().starts_with(b"//") {
        let start = next_record(rest, &mut false_starts).unwrap_or(rest.len());
        let (damage, next) = rest.split_at(start);
        // A whole record of a shape that we do not know is no loss, unless it is the person's.
        if !is_whole(damage) || holds_any(damage, &[r#""user""#, "user_message", "UserMessage"]) {
            visit(Piece::Damage(damage));
        }
        rest = visit_until_error(next, &mut visit);
    }
}

/// Where the first whole record begins, after the one that `bytes` begin with.
fn next_record(bytes: &[u8], false_starts: &mut usize) -> Option<usize> {
    let mut start = 1;
    while *false_starts < MAX_FALSE_STARTS {
        start += memmem::find(&bytes[start..], b"{\"")?;
        let mut objects = serde_json::Deserializer::from_slice(&bytes[start..])
            .into_iter::<BTreeMap<String, IgnoredAny>>();
        match objects.next()? {
            Ok(keys) if RECORD_KEYS.iter().any(|key| keys.contains_key(*key)) => {
                return Some(start);
            }
            Ok(_) => start += objects.byte_offset(),
            Err(_) => (start, *false_starts) = (start + 1, *false_starts + 1),
        }
    }
    None
}

pub(super) fn holds_any(bytes: &[u8], marks: &[&str]) -> bool {
    let mut marks = marks.iter();
    marks.any(|mark| memmem::find(bytes, mark.as_bytes()).is_some())
}

/// The strings that follow `key` anywhere in a line, without parsing the rest. Give the key with its
/// quotes, which inside a string would be escaped.
pub(super) fn strings_at<'a>(line: &'a [u8], key: &'a str) -> impl Iterator<Item = String> {
    memmem::find_iter(line, key).filter_map(|at| {
        let rest = line[at + key.len()..].trim_ascii_start();
        let values = serde_json::Deserializer::from_slice(rest.strip_prefix(b":")?);
        values.into_iter().next()?.ok()
    })
}

/// Returns what could not be read.
fn visit_until_error<'a, R: DeserializeOwned>(
    line: &'a [u8],
    visit: &mut impl FnMut(Piece<'_, R>),
) -> &'a [u8] {
    let mut records = serde_json::Deserializer::from_slice(line).into_iter();
    loop {
        let start = records.byte_offset();
        match records.next() {
            Some(Ok(record)) => visit(Piece::Record(
                record,
                RawRecord(&line[start..records.byte_offset()]),
            )),
            Some(Err(_)) => return &line[start..],
            None => return &[],
        }
    }
}

/// A transcript that can only be read whole.
pub(super) fn whole_text(file: &str) -> io::Result<String> {
    let (bytes, _) = platform::read_bytes(Path::new(file), MAX_WHOLE_FILE_BYTES)?;
    Ok(mended(&bytes))
}

pub(crate) fn mended(bytes: &[u8]) -> String {
    let (text, _) = encoding_rs::UTF_8.decode_with_bom_removal(bytes);
    without_lone_surrogates(&text)
}

/// Whether a last line with no line end is finished, and not still being written.
pub(super) fn is_whole(line: &[u8]) -> bool {
    let mended = mended(line);
    let mut records = serde_json::Deserializer::from_str(&mended).into_iter::<IgnoredAny>();
    mended.trim_end().ends_with('}') && records.all(|record| record.is_ok())
}

/// A message's content. A plain string is read as one block of text.
#[derive(Default)]
pub(crate) struct MessageContent(pub Vec<ContentBlock>);

/// A tool's input and output, which are nearly all of a transcript, are skipped and never copied.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct ContentBlock {
    #[serde(rename = "type")]
    pub kind: LenientText,
    pub text: LenientText,
    pub name: LenientText,
    pub id: LenientText,
    pub tool_use_id: LenientText,
    pub is_error: LenientFlag,
}

impl MessageContent {
    pub fn has(&self, kind: &str) -> bool {
        self.0.iter().any(|block| block.kind.0 == kind)
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        let blocks = self.0.iter();
        let texts = blocks.filter(|block| block.kind.0.eq_ignore_ascii_case("text"));
        texts.map(|block| &*block.text.0)
    }
}

impl<'de> Deserialize<'de> for MessageContent {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(ContentVisitor)
    }
}

struct ContentVisitor;

impl<'de> Visitor<'de> for ContentVisitor {
    type Value = MessageContent;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a string or a list of blocks")
    }

    fn visit_unit<E: de::Error>(self) -> Result<MessageContent, E> {
        Ok(MessageContent::default())
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<MessageContent, E> {
        Ok(MessageContent(vec![ContentBlock {
            kind: LenientText("text".into()),
            text: LenientText(text.into()),
            ..ContentBlock::default()
        }]))
    }

    fn visit_seq<S: SeqAccess<'de>>(self, mut list: S) -> Result<MessageContent, S::Error> {
        let mut blocks = Vec::new();
        while let Some(block) = list.next_element::<Option<ContentBlock>>()? {
            blocks.extend(block);
        }
        Ok(MessageContent(blocks))
    }
}

/// A string, or an empty one where an agent has put anything else.
#[derive(Default, Deserialize)]
#[serde(from = "Value")]
pub(crate) struct LenientText(pub String);

impl From<Value> for LenientText {
    fn from(value: Value) -> Self {
        match value {
            Value::String(text) => Self(text),
            _ => Self::default(),
        }
    }
}

/// Set only by `true`.
#[derive(Default, Deserialize)]
#[serde(from = "Value")]
pub(crate) struct LenientFlag(pub bool);

impl From<Value> for LenientFlag {
    fn from(value: Value) -> Self {
        Self(value == true)
    }
}

pub(super) fn text_at(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn list_at(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
