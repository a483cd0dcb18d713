//! The records in one line of a transcript, however the line was damaged.

use std::fmt;

use memchr::memmem;
use serde::de::{self, DeserializeOwned, IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use whydex_text::without_lone_surrogates;

/// How each agent's records begin. A crash can leave half of one in front of the next.
const RECORD_OPENINGS: [&[u8]; 2] = [b"{\"parentUuid\":", b"{\"timestamp\":"];

/// A record's own bytes, for the few records of which more must be read.
#[derive(Clone, Copy)]
pub(super) struct RawRecord<'a>(pub &'a [u8]);

impl RawRecord<'_> {
    pub fn whole(self) -> Value {
        serde_json::from_str(&mended(self.0)).unwrap_or_default()
    }
}

/// Visits each record of the line that has the shape of `R`. Two may be glued together.
pub(super) fn for_each_record<R: DeserializeOwned>(
    line: &[u8],
    mut visit: impl FnMut(R, RawRecord<'_>),
) {
    let rest = visit_until_error(line, &mut visit);
    if rest.is_empty() {
        return;
    }
    let mended = mended(rest);
    let rest = visit_until_error(mended.as_bytes(), &mut visit);
    let openings = RECORD_OPENINGS.iter();
    if let Some(start @ 1..) = openings.filter_map(|it| memmem::rfind(rest, it)).max() {
        visit_until_error(&rest[start..], &mut visit);
    }
}

/// Returns what could not be read.
fn visit_until_error<'a, R: DeserializeOwned>(
    line: &'a [u8],
    visit: &mut impl FnMut(R, RawRecord<'_>),
) -> &'a [u8] {
    let mut records = serde_json::Deserializer::from_slice(line).into_iter();
    loop {
        let start = records.byte_offset();
        match records.next() {
            Some(Ok(record)) => visit(record, RawRecord(&line[start..records.byte_offset()])),
            Some(Err(_)) => return &line[start..],
            None => return &[],
        }
    }
}

fn mended(bytes: &[u8]) -> String {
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
pub(super) struct MessageContent(pub Vec<ContentBlock>);

/// A tool's input and output, which are nearly all of a transcript, are skipped and never copied.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ContentBlock {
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
pub(super) struct LenientText(pub String);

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
pub(super) struct LenientFlag(pub bool);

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
