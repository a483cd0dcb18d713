//! One prompt and what came of it. Parts are stored and exported as they are serialised here.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

use whydex_text::{mask_reply, mask_secrets};

const MAX_PROMPT_BYTES: usize = 32 << 10;
const MAX_ANSWER_BYTES: usize = 64 << 10;
const MAX_TURN_BYTES: usize = 256 << 10;
const MAX_PARTS: usize = 200;
const ELISION: &str = "\n\n[…]\n\n";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Agent {
    ClaudeCode,
    Codex,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PartKind {
    Prompt,
    /// What the person said while the agent was at work.
    Aside,
    /// A question that the agent asked, with the options and the person's choice.
    Choice,
    Plan,
    Answer,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Part {
    pub kind: PartKind,
    pub text: String,
}

/// How much of a turn had happened when it was read. Of two readings, the greater is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Extent {
    /// The time of its last record.
    pub until: Timestamp,
    pub records: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turn {
    /// The prompt's `uuid`, or Codex's `turn_id`. A fork's copy has the same one.
    #[serde(rename = "turn")]
    pub key: String,
    pub agent: Agent,
    /// The key of the turn before it.
    pub previous: Option<String>,
    pub time: Timestamp,
    pub extent: Extent,
    /// The prompt is first.
    pub parts: Vec<Part>,
}

impl Agent {
    pub fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        [Self::ClaudeCode, Self::Codex]
            .into_iter()
            .find(|agent| agent.name() == name)
    }
}

impl PartKind {
    pub fn is_agents(self) -> bool {
        matches!(self, Self::Plan | Self::Answer)
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Prompt => "Prompt",
            Self::Aside => "Aside",
            Self::Choice => "Choice",
            Self::Plan => "Plan",
            Self::Answer => "Answer",
        }
    }
}

impl Part {
    /// Masks the text, and only then cuts it to its limit. Doing so twice changes nothing more.
    pub fn new(kind: PartKind, text: &str) -> Self {
        let limit = match kind {
            PartKind::Plan | PartKind::Answer => MAX_ANSWER_BYTES,
            PartKind::Prompt | PartKind::Aside | PartKind::Choice => MAX_PROMPT_BYTES,
        };
        let text = text.trim().replace("\r\n", "\n");
        Self {
            kind,
            text: both_ends(&mask_secrets(&text), limit),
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
    /// Clients record some things twice. In a full turn, the newest part replaces those just before
    /// it, so that the opening and the outcome both stay.
    pub fn add(&mut self, mut part: Part) {
        part.text = mask_reply(self.question_for(part.kind), &part.text).into_owned();
        let is_repeat = |known: &Part| {
            known.text == part.text && (known.kind == part.kind || part.kind == PartKind::Aside)
        };
        if part.text.is_empty() || self.parts.iter().any(is_repeat) {
            return;
        }
        while self.parts.len() > 1
            && (self.parts.len() >= MAX_PARTS || self.bytes() + part.text.len() > MAX_TURN_BYTES)
        {
            self.parts.pop();
        }
        self.parts.push(part);
    }

    /// What a next part of this kind replies to: the last thing that the other side said.
    pub fn question_for(&self, kind: PartKind) -> &str {
        let mut parts = self.parts.iter().rev();
        let others = parts.find(|part| part.kind.is_agents() != kind.is_agents());
        others.map_or("", |part| &part.text)
    }

    /// As today's masker would have stored it. `question` is what its prompt replies to.
    pub fn masked(mut self, question: &str) -> Self {
        for mut part in std::mem::take(&mut self.parts) {
            let asked = if self.parts.is_empty() {
                question
            } else {
                self.question_for(part.kind)
            };
            part.text = mask_reply(asked, &mask_secrets(&part.text)).into_owned();
            self.parts.push(part);
        }
        self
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
            for field in [part.kind.title(), &part.text] {
                hasher.update(field.as_bytes());
                hasher.update(&[0]);
            }
        }
        hasher.digest()
    }
}
