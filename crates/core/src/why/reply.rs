//! What `why` reports.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::catalog::{Catalog, Loaded};
use crate::lines::Trace;
use crate::search::{Hit, Results};
use whydex_text::note::Source;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WhyReply {
    pub results: Results<WhyHit>,
    pub understood: Hints,
    /// Who read the evidence, if anyone did.
    pub judge: Option<String>,
    pub trace: Option<Trace>,
}

/// What a judge made of the evidence.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Verdict {
    pub judge: String,
    pub choice: Option<Choice>,
}

/// The words of a document that a judge has pointed at.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Choice {
    pub id: String,
    pub text: String,
}

/// How the question was understood.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Hints {
    /// Whether it asks what, when, which or how, and not for a reason.
    pub asks_for_a_fact: bool,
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
    /// It has the last word on what an earlier hit says.
    Later,
    /// It is shown to have written a line that was asked about.
    WroteLine,
    /// It wrote lines of the commit, or of the change that the line came with.
    WroteCommit,
    MadeCommit,
    EditedFile,
    NamesFile,
    /// It is the commit that added the line, or changed the file.
    Commit,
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
    pub passages: Vec<Quotation>,
    /// The linked note, or the turn before, that `why` is quoted from, if it is not from this one.
    pub why_from: Option<Reference>,
    /// The question's rare words and names that the note lacks, rarest first.
    pub lacks: Vec<String>,
    /// The probability, going by its own words, that it answers the question.
    pub confidence: Option<f32>,
    /// The judge that read the evidence, unless this was kept from it.
    pub judged_by: Option<String>,
    pub replaced_by: Option<Reference>,
    pub understood: Hints,
    #[serde(flatten)]
    pub link: Option<Link>,
}

/// What a hit has to do with the code that was asked about.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Link {
    /// What shows that, as a sentence.
    pub basis: String,
    /// The start of a turn's prompt.
    pub request: Option<String>,
    /// Those of the lines that it wrote.
    pub lines: Vec<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reference {
    pub id: String,
    pub name: String,
    pub path: PathBuf,
    pub line: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Quotation {
    pub kind: QuotationKind,
    pub text: String,
    pub line: u32,
    /// In a decision record, whose options each have pros and cons, the heading above a context.
    pub heading: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum QuotationKind {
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
}

impl Reference {
    pub(super) fn to(loaded: &Loaded, line: u32, catalog: &Catalog) -> Self {
        Self {
            id: catalog.id(loaded.doc),
            name: loaded.document.name.clone(),
            path: loaded.path.clone(),
            line,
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

    /// Names the telling words of the question that no document has.
    pub fn remark_on_absent_words(&self) -> Option<String> {
        let lacking = self.results.hits.first()?.lacks.iter();
        let absent = lacking.filter(|word| self.results.absent.contains(&whydex_text::fold(word)));
        let quoted = Vec::from_iter(absent.map(|word| format!("\"{word}\""))).join(" or ");
        (!quoted.is_empty()).then(|| format!("{} mentions {quoted}.", self.results.no_document()))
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
