//! One prompt and what came of it. Parts are stored and exported as they are serialised here.

use std::cmp::Reverse;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

use super::turn_secrets::TurnSecrets;
use super::work::Work;

const MAX_PROMPT_BYTES: usize = 32 << 10;
const MAX_ANSWER_BYTES: usize = 64 << 10;
const MAX_TURN_BYTES: usize = 1 << 20;
const MAX_PARTS: usize = 2000;
const MAX_TITLE_CHARS: usize = 40;
const ELISION: &str = "\n\n[…]\n\n";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PartKind {
    Prompt,
    /// What the person said while the agent was at work.
    Aside,
    /// A question that the agent asked, with the options and the person's choice.
    Choice,
    Plan,
    /// The first line of a plan that the person approved.
    Approval,
    Answer,
    /// What the agent said between tools.
    Narration,
    /// What a subagent reported when it was done.
    Report,
    /// One that a later release has stored.
    #[serde(untagged)]
    Other(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TurnPart {
    pub kind: PartKind,
    pub text: String,
}

/// How much of a turn had happened when it was read. Of two readings, the greater is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TurnExtent {
    /// The time of its last record.
    pub until: Timestamp,
    pub records: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turn {
    /// The agent's id for it. A fork's copy has the same one.
    #[serde(rename = "turn")]
    pub key: String,
    /// The name of its agent, which may be one that only a later release knows.
    pub agent: String,
    /// The key of the turn before it.
    pub previous: Option<String>,
    pub time: Timestamp,
    pub extent: TurnExtent,
    /// The prompt is first.
    pub parts: Vec<TurnPart>,
    /// The version of the reader that read it. The first release's is 0.
    #[serde(default)]
    pub reader: u32,
    /// Whether the person rewound the conversation to before it.
    #[serde(
        default,
        rename = "rewound",
        skip_serializing_if = "std::ops::Not::not"
    )]
    pub is_rewound: bool,
    #[serde(flatten)]
    pub work: Work,
}

impl PartKind {
    pub(super) fn is_persons(&self) -> bool {
        matches!(self, Self::Prompt | Self::Aside | Self::Choice)
    }

    /// Its name with a capital. An import may bring any name, so only letters and hyphens are kept.
    pub fn title(&self) -> String {
        let name = match self {
            Self::Prompt => "prompt",
            Self::Aside => "aside",
            Self::Choice => "choice",
            Self::Plan => "plan",
            Self::Approval => "approval",
            Self::Answer => "answer",
            Self::Narration => "narration",
            Self::Report => "report",
            Self::Other(name) => name,
        };
        let mut letters = name.chars().filter(|&c| c.is_alphanumeric() || c == '-');
        let capital = letters.next().map(|first| first.to_ascii_uppercase());
        let title = capital.into_iter().chain(letters);
        title.take(MAX_TITLE_CHARS).collect()
    }
}

impl TurnPart {
    /// Masks the text, and only then cuts it to its limit. Doing so twice changes nothing more.
    pub(super) fn new(kind: PartKind, text: &str, secrets: &mut TurnSecrets) -> Self {
        let limit = if kind.is_persons() {
            MAX_PROMPT_BYTES
        } else {
            MAX_ANSWER_BYTES
        };
        let text = text.trim().replace("\r\n", "\n");
        Self {
            kind,
            text: both_ends(&secrets.mask(&text), limit),
        }
    }
}

/// What is asked, or concluded, stands before or after what is pasted.
fn both_ends(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    let tail = limit / 4;
    let head = limit - tail - ELISION.len();
    [
        &text[..text.floor_char_boundary(head)],
        &text[text.ceil_char_boundary(text.len() - tail)..],
    ]
    .join(ELISION)
}

impl Turn {
    /// Agents record some things twice. Narration may well repeat itself, though not at once.
    pub(super) fn add(&mut self, mut part: TurnPart, secrets: &mut TurnSecrets) {
        part.text = secrets.mask_reply(self.question_for(&part.kind), &part.text);
        let is_repeat = match part.kind {
            PartKind::Narration => self.parts.last() == Some(&part),
            PartKind::Aside => {
                (self.parts.iter()).any(|it| it.kind.is_persons() && it.text == part.text)
            }
            _ => self.parts.contains(&part),
        };
        if part.text.is_empty() || is_repeat {
            return;
        }
        self.parts.push(part);
        while (self.parts.len() > MAX_PARTS || self.bytes() > MAX_TURN_BYTES)
            && let Some(at) = self.least_needed_part()
        {
            self.parts.remove(at);
        }
    }

    /// Among equals it is the latest but for the newest, so that the opening and the end both stay.
    fn least_needed_part(&self) -> Option<usize> {
        let outcome = (self.parts.iter()).rposition(|part| part.kind == PartKind::Answer);
        (1..self.parts.len()).min_by_key(|&at| {
            let need = match self.parts[at].kind {
                PartKind::Narration => 0,
                PartKind::Report => 1,
                _ if Some(at) == outcome => 4,
                PartKind::Answer | PartKind::Other(_) => 2,
                _ => 3,
            };
            (need, at + 1 == self.parts.len(), Reverse(at))
        })
    }

    /// What a next part of this kind replies to: the last thing that the other side said.
    pub fn question_for(&self, kind: &PartKind) -> &str {
        let mut parts = (self.parts.iter().rev()).filter(|part| part.kind != PartKind::Report);
        let others = parts.find(|part| part.kind.is_persons() != kind.is_persons());
        others.map_or("", |part| &part.text)
    }

    /// As today's masker would have stored it. `question` is what its prompt replies to.
    pub fn masked(mut self, question: &str) -> Self {
        let mut secrets = TurnSecrets::default();
        for mut part in std::mem::take(&mut self.parts) {
            let asked = if self.parts.is_empty() {
                question
            } else {
                self.question_for(&part.kind)
            };
            let masked = secrets.mask(&part.text);
            part.text = secrets.mask_reply(asked, &masked);
            self.parts.push(part);
        }
        secrets.mask_throughout(&mut self);
        self
    }

    /// Masks and cuts it as if it were read from a transcript, since an export may have been edited.
    pub fn enforce_limits(&mut self) {
        let mut secrets = TurnSecrets::default();
        for TurnPart { kind, text } in std::mem::take(&mut self.parts) {
            self.add(TurnPart::new(kind, &text, &mut secrets), &mut secrets);
        }
        let work = std::mem::take(&mut self.work);
        self.work.add(work);
        secrets.mask_throughout(self);
        for time in [&mut self.time, &mut self.extent.until] {
            *time = Timestamp::from_millisecond(time.as_millisecond()).unwrap_or(*time);
        }
    }

    /// Whether it has its key and its prompt.
    pub fn is_whole(&self) -> bool {
        let is_prompt = |it: &TurnPart| it.kind == PartKind::Prompt && !it.text.trim().is_empty();
        !self.key.is_empty() && self.parts.first().is_some_and(is_prompt)
    }

    pub fn is_within_limits(&self) -> bool {
        self.parts.len() <= MAX_PARTS && self.bytes() <= MAX_TURN_BYTES
    }

    pub fn prompt(&self) -> &str {
        self.parts.first().map_or("", |prompt| &prompt.text)
    }

    pub fn bytes(&self) -> usize {
        self.parts.iter().map(|part| part.text.len()).sum()
    }

    /// All parts of one kind, as paragraphs.
    pub fn text_of(&self, kind: PartKind) -> String {
        let parts = self.parts.iter().filter(|part| part.kind == kind);
        let texts: Vec<&str> = parts.map(|part| &*part.text).collect();
        texts.join("\n\n")
    }

    /// A hash of what was said.
    pub fn digest(&self) -> u64 {
        let mut hasher = Xxh3Default::new();
        for part in &self.parts {
            for field in [&part.kind.title(), &part.text] {
                hasher.update(field.as_bytes());
                hasher.update(&[0]);
            }
        }
        hasher.digest()
    }
}
