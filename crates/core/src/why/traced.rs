//! The evidence for a question about code. Its documents are known, and the words only choose among
//! their passages.

use anyhow::Result;

use super::candidate::Candidate;
use super::evidence::{Evidence, odds};
use super::hits::{Length, answer, answer_hit, hit};
use super::pages::{Excerpt, Pick};
use super::parts::Parts;
use super::question::{Inquiry, Question};
use super::reply::{
    Connection, Hints, Link, Quotation, QuotationKind, Role, Verdict, WhyHit, WhyReply,
};
use crate::catalog::Catalog;
use crate::lines::{Message, Target, Tie, Traced};
use crate::search::{Collection, Hit, Intent, Query, Ranked, Understood};
use whydex_text::{PassageRole, shorten};

const MAX_REQUEST_CHARS: usize = 400;
/// What each other wording counts for beside the first.
const OTHER_WORDING: f32 = 0.5;
/// What a passage with none of the words counts for beside the one with the most.
const OFF_THE_SUBJECT: f32 = 0.05;

impl Question {
    /// The asker's own words lead, if there are any, and the code's are then another wording.
    pub fn about(self, inquiry: &Inquiry, target: &Target, traced: &Traced) -> Self {
        let wordings = [&target.words, &traced.subject]
            .into_iter()
            .filter(|it| !it.is_empty());
        let mut queries = wordings.map(|text| Query {
            text: text.clone(),
            ..inquiry.query.clone()
        });
        Self {
            subject: queries.next().unwrap_or_default(),
            also: queries.chain(self.also).collect(),
            steering: Default::default(),
            hints: Hints::default(),
            allowed: self.allowed,
        }
    }
}

impl<'a> Evidence<'a> {
    /// There is a candidate for each tie, in their order.
    pub fn of_traced(
        collections: &'a [Collection<'a>],
        question: &'a Question,
        traced: &'a Traced,
    ) -> Result<Self> {
        let understood = |query: &Query| -> Result<Vec<_>> {
            collections
                .iter()
                .map(|it| it.understand(query, Intent::Reason))
                .collect()
        };
        let mut evidence = Self {
            collections,
            question,
            queries: understood(&question.subject)?,
            candidates: Vec::new(),
            traced: Some(traced),
        };
        let others: Vec<_> = question
            .also
            .iter()
            .map(understood)
            .collect::<Result<_>>()?;
        for (rank, tie) in traced.ties.iter().enumerate() {
            let is_its_own =
                |it: &Collection<'_>| it.catalog.holds_turns() == tie.loaded.turn.is_some();
            let corpus = collections.iter().position(is_its_own).unwrap_or_default();
            let weighed = |query, weight: f32| {
                let mut candidate =
                    Candidate::new(corpus, Ranked::unranked(tie.loaded.clone(), query), query);
                let odds = bearing(&candidate, query, collections[corpus].catalog);
                let scale = weight / odds.iter().sum::<f32>() / (rank + 1) as f32;
                candidate.probabilities = odds.iter().map(|it| it * scale).collect();
                candidate
            };
            let mut candidate = weighed(&evidence.queries[corpus], 1.0);
            for other in others.iter().map(|it| weighed(&it[corpus], OTHER_WORDING)) {
                let sums = candidate.probabilities.iter_mut().zip(other.probabilities);
                sums.for_each(|(sum, more)| *sum += more);
            }
            candidate.connection = Some(tie.connection);
            evidence.candidates.push(candidate);
        }
        Ok(evidence)
    }

    /// Each request, and the likeliest passage after it, come before all else on a page.
    pub(super) fn leading(&self) -> Vec<Pick> {
        let ties = self.traced.iter().flat_map(|it| it.ties.iter().enumerate());
        let of_tie = |(candidate, tie): (usize, &Tie)| {
            let has_request =
                tie.loaded.turn.is_some() && !self.candidates[candidate].passages.is_empty();
            let request = has_request.then_some(Pick {
                candidate,
                passage: 0,
            });
            request.into_iter().chain(self.likeliest_said(candidate, 1))
        };
        ties.flat_map(of_tie).collect()
    }

    pub(super) fn commit_excerpts(&self) -> Vec<Excerpt> {
        let excerpt = |message: &Message| Excerpt {
            note: message.note.clone(),
            text: message.text.clone(),
            heading: None,
            role: PassageRole::Text,
            later: false,
            replaced_by: None,
            private: self.traced.is_some_and(|it| it.trace.is_private),
            connection: Some(Connection::Commit),
            basis: Some(basis_of(message)),
        };
        self.traced
            .iter()
            .flat_map(|it| &it.messages)
            .map(excerpt)
            .collect()
    }

    /// The likeliest passages, but for those that a hit's `request` holds.
    fn likeliest_said(&self, candidate: usize, count: usize) -> Vec<Pick> {
        let Candidate {
            passages,
            probabilities,
            ranked,
            ..
        } = &self.candidates[candidate];
        let prompt = ranked.loaded.document.prompt();
        let quoted = prompt.floor_char_boundary(MAX_REQUEST_CHARS);
        let mut said =
            Vec::from_iter((0..passages.len()).filter(|&at| passages[at].span.end > quoted));
        said.sort_by(|&a, &b| probabilities[b].total_cmp(&probabilities[a]));
        said.into_iter()
            .take(count)
            .map(|passage| Pick { candidate, passage })
            .collect()
    }

    /// A turn that did much may give a reason for something else.
    fn is_about_the_code(&self, candidate: usize) -> bool {
        let candidate = &self.candidates[candidate];
        let mut turn = candidate.ranked.loaded.turn.iter();
        candidate
            .likeliest()
            .is_some_and(|at| candidate.signs[at].matched > 0.0)
            || turn.all(|it| it.record.turn.work.files.len() <= 1)
    }
}

/// A hit for each tie and each commit, with the answer first.
pub(super) fn why(
    mut evidence: Evidence<'_>,
    traced: &Traced,
    length: Length,
    verdict: Option<&Verdict>,
) -> Result<WhyReply> {
    let mut answer = answer(&mut evidence, verdict)?;
    let choice = verdict.and_then(|it| it.choice.as_ref());
    if let Some(answer) = answer
        .as_mut()
        .filter(|it| choice.is_none() && !evidence.is_about_the_code(it.candidate))
    {
        (answer.parts, answer.borrowed) = Default::default();
    }
    let judge = verdict.map(|it| it.judge.clone());
    let mut hits = Vec::new();
    for (at, tie) in traced.ties.iter().enumerate() {
        let (candidate, answer) = (
            &evidence.candidates[at],
            answer.as_ref().filter(|it| it.candidate == at),
        );
        let count = match length {
            Length::Full => 8,
            Length::OneScreen if at == 0 && !traced.trace.is_story => 3,
            Length::OneScreen => 1,
        };
        let mut picked = evidence.likeliest_said(at, count);
        let reason = answer
            .and_then(|it| it.parts.reason.clone())
            .unwrap_or_default();
        let passages = candidate.passages.iter().enumerate();
        let of_reason =
            passages.filter(|(_, it)| it.span.start < reason.end && reason.start < it.span.end);
        picked.extend(of_reason.map(|(passage, _)| Pick {
            candidate: at,
            passage,
        }));
        picked.sort();
        picked.dedup();
        let found = match answer {
            Some(answer) => answer_hit(&evidence, answer, &picked),
            None => hit(&evidence, at, &Parts::default(), &picked),
        };
        let request = shorten(tie.loaded.document.prompt(), MAX_REQUEST_CHARS);
        hits.push(WhyHit {
            connection: Some(tie.connection),
            lacks: Vec::new(),
            judged_by: judge
                .clone()
                .filter(|_| !evidence.is_kept_from_the_judge(candidate)),
            link: Some(Link {
                basis: tie.basis.clone(),
                request: tie.loaded.turn.as_ref().map(|_| request.into_owned()),
                lines: tie.lines.clone(),
            }),
            ..found
        });
    }
    let notes = hits.split_off(hits.partition_point(|it| it.hit.note.turn.is_some()));
    for message in &traced.messages {
        let reason =
            choice.filter(|it| it.id == message.note.id && message.text.contains(&it.text));
        let judge = judge.clone().filter(|_| !traced.trace.is_private);
        hits.push(commit_hit(message, reason.map(|it| it.text.clone()), judge));
    }
    if traced.trace.is_story {
        hits.sort_by_key(|it| std::cmp::Reverse(it.hit.note.modified));
    }
    hits.extend(notes);
    hits.sort_by_key(|it| it.role != Role::Answer);
    if let [first, rest @ ..] = &mut hits[..]
        && first.role == Role::Answer
    {
        rest.iter_mut().for_each(|it| it.role = Role::Related);
    }
    Ok(WhyReply {
        results: evidence.results(hits),
        understood: Hints::default(),
        judge: judge.filter(|_| !traced.trace.is_private),
        trace: Some(traced.trace.clone()),
    })
}

/// The odds of each passage. The fitted ones assume that the whole document is on the subject, while
/// a turn that wrote a line may speak of much else. Its request is shown anyway.
fn bearing(candidate: &Candidate, query: &Understood, catalog: &Catalog) -> Vec<f32> {
    let mut odds = odds(candidate, query, 0, 1.0, catalog);
    let most = candidate
        .signs
        .iter()
        .map(|it| it.matched)
        .fold(f32::EPSILON, f32::max);
    for ((odds, signs), passage) in odds
        .iter_mut()
        .zip(&candidate.signs)
        .zip(&candidate.passages)
    {
        let is_bare_request = passage.role == PassageRole::Prompt && !signs.has_cause;
        *odds *= OFF_THE_SUBJECT
            + if is_bare_request {
                0.0
            } else {
                signs.matched / most
            };
    }
    odds
}

fn basis_of(message: &Message) -> String {
    let author = message.note.author.iter();
    author.map(|it| format!("Its author is {it}.")).collect()
}

/// `reason` is what a judge has pointed at in it.
fn commit_hit(message: &Message, reason: Option<String>, judged_by: Option<String>) -> WhyHit {
    let quoted = [
        (QuotationKind::Reason, reason.clone()),
        (QuotationKind::Context, Some(message.text.clone())),
    ];
    let quotation = |(kind, text): (_, Option<String>)| {
        Some(Quotation {
            kind,
            text: text?,
            line: 1,
            heading: None,
        })
    };
    WhyHit {
        role: if reason.is_some() {
            Role::Answer
        } else {
            Role::Weak
        },
        hit: Hit {
            note: message.note.clone(),
            score: 0.0,
            snippet: message.note.name.clone(),
            matches: Vec::new(),
            why: reason,
            also_in: Vec::new(),
            explain: None,
        },
        connection: Some(Connection::Commit),
        decision: None,
        how_to_apply: None,
        passages: quoted.into_iter().filter_map(quotation).collect(),
        why_from: None,
        lacks: Vec::new(),
        confidence: None,
        judged_by,
        replaced_by: None,
        understood: Hints::default(),
        link: Some(Link {
            basis: basis_of(message),
            request: None,
            lines: Vec::new(),
        }),
    }
}
