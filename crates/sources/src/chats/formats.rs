//! What the two exports say of a conversation. Neither format is documented.

use std::collections::BTreeMap;
use std::fmt;

use jiff::Timestamp;
use serde::de::{self, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::tree::{Chat, Message, Said};
use crate::agents::json::{LenientText, MessageContent, mended};

pub(crate) const CHATGPT: &str = "chatgpt";
pub(crate) const CLAUDE_AI: &str = "claude-ai";

/// The fields of both, since only they tell which export it is from.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Conversation {
    id: LenientText,
    conversation_id: LenientText,
    title: LenientText,
    create_time: Option<f64>,
    current_node: LenientText,
    mapping: Option<BTreeMap<String, GptNode>>,

    uuid: LenientText,
    name: LenientText,
    created_at: LenientText,
    current_leaf_message_uuid: LenientText,
    chat_messages: Option<Vec<ClaudeMessage>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct GptNode {
    parent: LenientText,
    message: Option<Box<GptMessage>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct GptMessage {
    author: GptAuthor,
    create_time: Option<f64>,
    /// A tool's name, or `all`.
    recipient: LenientText,
    content: Option<GptContent>,
    metadata: Option<GptMetadata>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct GptAuthor {
    role: LenientText,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct GptContent {
    content_type: LenientText,
    parts: Option<Vec<GptPart>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct GptMetadata {
    is_visually_hidden_from_conversation: Option<bool>,
}

/// A string, or an object such as an image. That of a spoken message has its `text`.
struct GptPart(String);

#[derive(Default, Deserialize)]
#[serde(default)]
struct ClaudeMessage {
    uuid: LenientText,
    parent_message_uuid: LenientText,
    sender: LenientText,
    created_at: LenientText,
    text: LenientText,
    content: Option<MessageContent>,
}

pub(super) fn parse(json: &[u8]) -> Option<Chat> {
    let parsed = serde_json::from_slice(json).or_else(|_| serde_json::from_str(&mended(json)));
    let mut it: Conversation = parsed.ok()?;
    let chat = match (it.mapping.take(), it.chat_messages.take()) {
        (Some(mapping), _) => Chat {
            agent: CHATGPT,
            id: if it.conversation_id.0.is_empty() {
                it.id.0
            } else {
                it.conversation_id.0
            },
            title: it.title.0,
            began: time_of(it.create_time).unwrap_or_default(),
            current: it.current_node.0,
            messages: mapping.into_iter().map(from_chatgpt).collect(),
        },
        (_, Some(messages)) => Chat {
            agent: CLAUDE_AI,
            id: it.uuid.0,
            title: it.name.0,
            began: it.created_at.0.parse().unwrap_or_default(),
            current: it.current_leaf_message_uuid.0,
            messages: from_claude(messages),
        },
        _ => return None,
    };
    chat.has_usable_id().then_some(chat)
}

fn time_of(seconds: Option<f64>) -> Option<Timestamp> {
    Timestamp::from_millisecond((seconds? * 1000.0) as i64).ok()
}

fn from_chatgpt((id, node): (String, GptNode)) -> Message {
    let message = node.message.unwrap_or_default();
    let (content, metadata) = (
        message.content.unwrap_or_default(),
        message.metadata.unwrap_or_default(),
    );
    let is_shown = matches!(&*content.content_type.0, "text" | "multimodal_text")
        && metadata.is_visually_hidden_from_conversation != Some(true);
    let parts = content.parts.into_iter().flatten().map(|part| part.0);
    let text = Vec::from_iter(parts).join("\n");
    let said = match (&*message.author.role.0, &*message.recipient.0) {
        ("user", _) if is_shown => vec![Said::prompt(text)],
        ("assistant", "" | "all") if is_shown => vec![Said::Answer(without_citations(&text))],
        ("tool", _) => vec![Said::Tool],
        _ => Vec::new(),
    };
    Message {
        id,
        parent: node.parent.0,
        time: time_of(message.create_time),
        said,
    }
}

/// ChatGPT puts its references to search results between two characters of private use.
fn without_citations(text: &str) -> String {
    let pieces = text.split('\u{e200}');
    (pieces.map(|piece| {
        piece
            .split_once('\u{e201}')
            .map_or(piece, |(_, after)| after)
    }))
    .collect()
}

/// An older export names no parents, and may have the messages out of order.
fn from_claude(mut messages: Vec<ClaudeMessage>) -> Vec<Message> {
    let time = |it: &ClaudeMessage| it.created_at.0.parse::<Timestamp>().ok();
    if messages.iter().all(|it| time(it).is_some()) {
        messages.sort_by_cached_key(time);
    }
    let mut last = String::new();
    let convert = |(nth, it): (usize, ClaudeMessage)| {
        let time = time(&it);
        let id = if it.uuid.0.is_empty() {
            nth.to_string()
        } else {
            it.uuid.0
        };
        let before = std::mem::replace(&mut last, id.clone());
        let blocks = it.content.unwrap_or_default();
        let said =
            match &*it.sender.0 {
                "human" if blocks.has("text") => {
                    vec![Said::prompt(Vec::from_iter(blocks.texts()).join("\n"))]
                }
                "human" => vec![Said::prompt(it.text.0)],
                _ if blocks.0.is_empty() => vec![Said::Answer(it.text.0)],
                _ => Vec::from_iter(blocks.0.into_iter().filter_map(
                    |block| match &*block.kind.0 {
                        "text" => Some(Said::Answer(block.text.0)),
                        "tool_use" => Some(Said::Tool),
                        _ => None,
                    },
                )),
            };
        let parent = Some(it.parent_message_uuid.0).filter(|it| !it.is_empty());
        Message {
            id,
            parent: parent.unwrap_or(before),
            time,
            said,
        }
    };
    messages.into_iter().enumerate().map(convert).collect()
}

impl<'de> Deserialize<'de> for GptPart {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(PartVisitor).map(Self)
    }
}

struct PartVisitor;

impl<'de> Visitor<'de> for PartVisitor {
    type Value = String;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a part of a message")
    }

    fn visit_unit<E: de::Error>(self) -> Result<String, E> {
        Ok(String::new())
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<String, E> {
        Ok(text.to_owned())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<String, A::Error> {
        let mut text = String::new();
        while let Some(key) = fields.next_key::<String>()? {
            if key == "text" {
                text = fields.next_value::<LenientText>()?.0;
            } else {
                fields.next_value::<IgnoredAny>()?;
            }
        }
        Ok(text)
    }
}
