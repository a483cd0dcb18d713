//! One line of the list.

use serde::{Deserialize, Serialize, Serializer};
use xxhash_rust::xxh3::xxh3_64;

use crate::catalog::{Catalog, DocumentInfo, Loaded};
use crate::index::Row;
use whydex_text::note::{BlockKind, typed_blocks};
use whydex_text::sentences::sentences_of;
use whydex_text::{one_line, shorten};

const MAX_QUOTED_CHARS: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    InForce,
    Replaced,
    Rejected,
}

/// How a decision is known to be one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Basis {
    Note,
    Record,
    Choice,
    Plan,
    Judge,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Decision {
    #[serde(flatten, serialize_with = "without_status")]
    pub note: DocumentInfo,
    pub decision: String,
    pub why: Option<String>,
    pub status: Status,
    pub replaced_by: Option<Successor>,
    /// What the agent asked, if this is one of the options.
    pub question: Option<String>,
    pub basis: Basis,
    /// Whether its project is private.
    pub private: bool,
}

/// The decision that took the place of another.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Successor {
    pub id: String,
    pub name: String,
    pub path: std::path::PathBuf,
    pub line: u32,
    pub modified: jiff::Timestamp,
    pub decision: String,
}

/// A decision with what the index knows of its document.
#[derive(Clone)]
pub(super) struct Found {
    pub row: Row,
    pub decision: Decision,
    /// Its words may be a mere fact or idea, so it is listed only once a judge has let it stand.
    pub needs_a_judge: bool,
}

/// Names a decision in the verdicts without holding its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(super) struct DecisionKey {
    pub document: u64,
    text: u64,
}

impl Status {
    pub fn label(self) -> &'static str {
        match self {
            Self::InForce => "in force",
            Self::Replaced => "replaced",
            Self::Rejected => "rejected",
        }
    }
}

impl Decision {
    /// Each decision, with the options of the same question that were turned down.
    pub fn with_alternatives(all: &[Self]) -> impl Iterator<Item = (&Self, &[Self])> {
        let is_alternative = |above: &Self, below: &Self| {
            below.status == Status::Rejected
                && above.question.is_some()
                && (&above.note.id, &above.question) == (&below.note.id, &below.question)
        };
        all.chunk_by(is_alternative).filter_map(<[_]>::split_first)
    }

    /// The quotations that stand below the decision, each with its label.
    pub fn details(&self, alternatives: &[Self]) -> impl Iterator<Item = (&'static str, String)> {
        let turned_down = Vec::from_iter(alternatives.iter().map(|it| &*it.decision)).join("; ");
        // A sentence such as "We use Postgres because…" is its own reason.
        let why = self.why.clone().filter(|it| !self.decision.contains(it));
        let details = [
            ("Asked", self.question.clone()),
            ("Why", why),
            ("Turned down", Some(turned_down).filter(|it| !it.is_empty())),
            (
                "Replaced by",
                self.replaced_by.as_ref().map(|it| it.decision.clone()),
            ),
        ];
        details
            .into_iter()
            .filter_map(|(label, text)| Some((label, text?)))
    }
}

impl Successor {
    pub(super) fn new(note: &DocumentInfo, decision: String) -> Self {
        Self {
            id: note.id.clone(),
            name: note.name.clone(),
            path: note.path.clone(),
            line: note.line,
            modified: note.modified,
            decision,
        }
    }
}

impl Found {
    /// One that is in force. `decision` and `why` are Markdown from the document.
    pub fn new(
        catalog: &Catalog,
        loaded: &Loaded,
        basis: Basis,
        decision: &str,
        why: Option<&str>,
    ) -> Self {
        Self {
            row: *catalog.snapshot.row(loaded.doc),
            needs_a_judge: false,
            decision: Decision {
                note: catalog.info(loaded),
                decision: quotation(decision),
                why: why.map(quotation).filter(|it| !it.is_empty()),
                status: Status::InForce,
                replaced_by: None,
                question: None,
                basis,
                // A record is kept from other projects' agents even if its project is open.
                private: (catalog.place(loaded.doc).private_to.iter()).any(|&it| {
                    catalog.layout.projects[it].is_restricted() || loaded.turn.is_some()
                }),
            },
        }
    }

    pub fn with_status(mut self, status: Status) -> Self {
        self.decision.status = status;
        self
    }

    pub fn key(&self) -> DecisionKey {
        let said = [
            &self.decision.decision,
            self.decision.question.as_deref().unwrap_or_default(),
        ];
        DecisionKey {
            document: self.row.id,
            text: xxh3_64(said.join("\n").as_bytes()),
        }
    }
}

/// The opening sentences of a text, on one line. They end before a block of code.
pub(super) fn quotation(text: &str) -> String {
    let blocks = typed_blocks(text);
    let said = (blocks.iter())
        .filter(|it| !matches!(it.kind, BlockKind::Comment | BlockKind::Heading(_)))
        .take_while(|it| it.kind != BlockKind::Code || it.span.start == 0);
    let mut quoted = String::new();
    for sentence in said.flat_map(|block| sentences_of(block, text)) {
        let length = quoted.chars().count();
        // A few words, such as "Two reasons.", say too little to stop after.
        if length > MAX_QUOTED_CHARS / 4 && length + sentence.chars().count() >= MAX_QUOTED_CHARS {
            break;
        }
        quoted = format!("{quoted} {sentence}");
    }
    shorten(&one_line(&quoted), MAX_QUOTED_CHARS).into_owned()
}

/// A record has a `status` in its own words, and a line of JSON must not have the field twice.
fn without_status<S: Serializer>(note: &DocumentInfo, serializer: S) -> Result<S::Ok, S::Error> {
    let mut fields = serde_json::to_value(note).map_err(serde::ser::Error::custom)?;
    if let Some(fields) = fields.as_object_mut() {
        fields.remove("status");
    }
    fields.serialize(serializer)
}
