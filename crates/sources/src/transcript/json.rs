//! The records in one line of a transcript, however the line was damaged.

use std::fmt;

use memchr::memmem;
use serde::de::{self, DeserializeOwned, IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use whydex_text::without_lone_surrogates;

/// How each client's records begin. A crash can leave half of one in front of the next.
const RECORD_OPENINGS: [&[u8]; 2] = [b"{\"parentUuid\":", b"{\"timestamp\":"];

/// A record's own bytes, for the few records of which more must be read.
#[derive(Clone, Copy)]
pub(super) struct Raw<'a>(pub &'a [u8]);

impl Raw<'_> {
    pub fn whole(self) -> Value {
        serde_json::from_str(&mended(self.0)).unwrap_or_default()
    }

    /// The strings that follow `key` anywhere in it, without parsing the rest. Give the key with its
    /// quotes, which inside a string would be escaped.
    pub fn strings_at(self, key: &str) -> Vec<String> {
        let value = |at: usize| {
            let rest = self.0[at + key.len()..]
                .trim_ascii_start()
                .strip_prefix(b":")?;
            let mut values = serde_json::Deserializer::from_slice(rest).into_iter();
            values.next()?.ok()
        };
        memmem::find_iter(self.0, key).filter_map(value).collect()
    }
}

/// Visits each record of the line that has the shape of `R`. Two may be glued together.
pub(super) fn for_each_record<R: DeserializeOwned>(line: &[u8], mut visit: impl FnMut(R, Raw<'_>)) {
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
    visit: &mut impl FnMut(R, Raw<'_>),
) -> &'a [u8] {
    let mut records = serde_json::Deserializer::from_slice(line).into_iter();
    loop {
        let start = records.byte_offset();
        match records.next() {
            Some(Ok(record)) => visit(record, Raw(&line[start..records.byte_offset()])),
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
pub(super) struct Content(pub Vec<Block>);

/// A tool's input and output, which are nearly all of a transcript, are skipped and never copied.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Block {
    #[serde(rename = "type")]
    pub kind: Text,
    pub text: Text,
    pub name: Text,
    pub id: Text,
    pub tool_use_id: Text,
    pub is_error: Flag,
}

impl Content {
    pub fn has(&self, kind: &str) -> bool {
        self.0.iter().any(|block| block.kind.0 == kind)
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        let blocks = self.0.iter();
        let texts = blocks.filter(|block| block.kind.0.eq_ignore_ascii_case("text"));
        texts.map(|block| &*block.text.0)
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(ContentVisitor)
    }
}

struct ContentVisitor;

impl<'de> Visitor<'de> for ContentVisitor {
    type Value = Content;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a string or a list of blocks")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Content, E> {
        Ok(Content::default())
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Content, E> {
        Ok(Content(vec![Block {
            kind: Text("text".into()),
            text: Text(text.into()),
            ..Block::default()
        }]))
    }

    fn visit_seq<S: SeqAccess<'de>>(self, mut list: S) -> Result<Content, S::Error> {
        let mut blocks = Vec::new();
        while let Some(block) = list.next_element::<Option<Block>>()? {
            blocks.extend(block);
        }
        Ok(Content(blocks))
    }
}

/// A string, or an empty one where a client has put anything else.
#[derive(Default, Deserialize)]
#[serde(from = "Value")]
pub(super) struct Text(pub String);

impl From<Value> for Text {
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
pub(super) struct Flag(pub bool);

impl From<Value> for Flag {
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
