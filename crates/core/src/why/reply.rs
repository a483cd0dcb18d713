//! What `why` reports.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::search::{Hit, Results};
use whydex_text::note::Source;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WhyReply {
    pub results: Results<WhyHit>,
    pub understood: Hints,
}

/// How the question's where and when were understood.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Hints {
    /// The project that the question names.
    pub project: Option<String>,
    /// The project that the asker is in, if the question names none.
    pub own_project: Option<String>,
    /// The words that were read as a time, and the period that they stand for.
    pub time: Option<String>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    Answer,
    Related,
    Weak,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Connection {
    /// The answer replaces it.
    Replaced,
    LinkedFromAnswer,
    LinksToAnswer,
    SameSubject,
    /// The turn that the answer's prompt replies to.
    TurnBefore,
    /// The turn whose prompt replies to the answer.
    TurnAfter,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WhyHit {
    #[serde(flatten)]
    pub hit: Hit,
    pub role: Role,
    pub connection: Option<Connection>,
    pub decision: Option<String>,
    pub how_to_apply: Option<String>,
    /// What is quoted from the note: the reason, the decision, how to apply it, and then the rest.
    pub passages: Vec<Passage>,
    /// The linked note, or the turn before, that `why` is quoted from, if it is not from this one.
    pub why_from: Option<Reference>,
    /// The question's rare words and names that the note lacks, rarest first.
    pub lacks: Vec<String>,
    /// The estimated probability that the note answers the question, if it was judged.
    pub confidence: Option<f32>,
    pub replaced_by: Option<Reference>,
    pub understood: Hints,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reference {
    pub id: String,
    pub name: String,
    pub path: PathBuf,
    pub line: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Passage {
    pub kind: PassageKind,
    pub text: String,
    pub line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PassageKind {
    Reason,
    Decision,
    HowToApply,
    Context,
}

impl WhyHit {
    /// In a turn, the sentence on the subject is as often a question or a complaint.
    pub fn label_of_decision(&self) -> &'static str {
        match self.hit.note.source {
            Source::Conversation => "About",
            _ => "Decision",
        }
    }

    /// What to say of an answer in which no reason was found. A reason may stand unmarked in any
    /// passage that says more than the decision, so only a bare decision is said to have none.
    pub fn remark_on_missing_reason(&self) -> Option<&'static str> {
        let is_bare = |passage: &Passage| {
            let text = passage.text.trim_end_matches(['.', '。']);
            passage.kind == PassageKind::Decision
                && !text.contains(['.', ',', ';', ':', '(', '—', '–', '|', '，', '。'])
        };
        match &self.hit.why {
            Some(_) => None,
            None if self.passages.iter().all(is_bare) => Some(match self.hit.note.turn {
                Some(_) => "The turn does not say.",
                None => "The note does not say.",
            }),
            None => {
                Some("No sentence is marked as the reason. These are the likeliest to hold it.")
            }
        }
    }
}

impl WhyReply {
    pub fn has_answer(&self) -> bool {
        (self.results.hits.first()).is_some_and(|best| best.role == Role::Answer)
    }

    /// Warns that the reason is that of a later decision than the one that was asked about.
    pub fn remark_on_replacement(&self) -> Option<String> {
        let mut hits = self.results.hits.iter();
        let replaced = hits.find(|hit| hit.connection == Some(Connection::Replaced))?;
        let name = &replaced.hit.note.name;
        Some(format!(
            "The decision in {name} no longer holds. This is the later one."
        ))
    }

    /// Names the words for want of which the best of the weak matches is no answer.
    pub fn remark_on_lacking_words(&self) -> Option<String> {
        let best = self.results.hits.first()?;
        let quoted = |words: &[&String]| {
            words
                .iter()
                .map(|word| format!("\"{word}\""))
                .collect::<Vec<_>>()
                .join(" or ")
        };
        let is_absent = |word: &&String| self.results.absent.contains(&whydex_text::fold(word));
        let (absent, lacking): (Vec<_>, Vec<_>) = best.lacks.iter().partition(is_absent);
        if !absent.is_empty() {
            Some(format!(
                "{} mentions {}.",
                self.results.no_document(),
                quoted(&absent)
            ))
        } else if !lacking.is_empty() {
            Some(format!(
                "The closest {} does not mention {}.",
                best.hit.note.noun(),
                quoted(&lacking)
            ))
        } else {
            None
        }
    }
}

impl Hints {
    /// A sentence on each hint that steered the answer, which is from `project`.
    pub fn sentences(&self, project: Option<&str>) -> Vec<String> {
        let mut sentences = Vec::new();
        if let Some(named) = &self.project {
            sentences.push(format!("Looked in the project {named}."));
        }
        if let Some(own) = self
            .own_project
            .as_deref()
            .filter(|own| Some(*own) == project)
        {
            sentences.push(format!("Preferred the current project, {own}."));
        }
        if let (Some(time), Some(since), Some(until)) = (&self.time, self.since, self.until) {
            let (since, until) = (whydex_text::day(since), whydex_text::day(until));
            sentences.push(format!("Took \"{time}\" as about {since} to {until}."));
        }
        sentences
    }
}
