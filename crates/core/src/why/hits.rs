//! The evidence as the hits of `why`: the answer if there is one, and a screen of passages.

use std::ops::Range;

use anyhow::Result;

use super::candidate::Candidate;
use super::evidence::Evidence;
use super::pages::{Pick, Room};
use super::parts::Parts;
use super::related::{borrowed_reason, connect};
use super::reply::{
    Choice, Connection, Quotation, QuotationKind, Reference, Role, Verdict, WhyHit, WhyReply,
};
use super::terms::terms;
use crate::catalog::Loaded;
use crate::search::{self, Results, presence};
use whydex_sources::agents::ClaudeCode;
use whydex_text::shorten;

const MAX_LACKING_NAMED: usize = 3;
const MAX_BORROWED_CHARS: usize = 600;
/// A passage that is less likely than this is not worth its lines on a screen.
const MIN_PROBABILITY: f32 = 0.004;
/// Beside an answer, a document that is less sure than this to answer is about something else.
const MIN_RIVAL_CONFIDENCE: f32 = 0.08;

/// How much is quoted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Length {
    OneScreen,
    Full,
}

pub(super) struct Answer {
    pub candidate: usize,
    pub parts: Parts,
    /// The reason and its document, if it does not stand in the body.
    pub borrowed: Option<(Loaded, String)>,
}

/// With no `verdict` of a judge's, the words decide.
pub fn why(
    mut evidence: Evidence<'_>,
    length: Length,
    verdict: Option<&Verdict>,
) -> Result<WhyReply> {
    if let Some(traced) = evidence.traced {
        return super::traced::why(evidence, traced, length, verdict);
    }
    let answer = answer(&mut evidence, verdict)?;
    let picked = quoted(&mut evidence, answer.as_ref(), length, verdict.is_some())?;
    let mut shown = Vec::from_iter(
        answer
            .iter()
            .map(|it| it.candidate)
            .chain(picked.iter().map(|it| it.candidate)),
    );
    if let Some(answer) = &answer {
        shown.extend(connect(&mut evidence, answer.candidate)?);
    }
    let mut hits: Vec<WhyHit> = Vec::new();
    for (nth, &at) in shown.iter().enumerate() {
        if shown[..nth].contains(&at) {
            continue;
        }
        evidence.overtaker(at)?;
        let candidate = &evidence.candidates[at];
        let mut hit = match &answer {
            Some(answer) if nth == 0 => answer_hit(&evidence, answer, &picked),
            _ => hit(&evidence, at, &Parts::of(candidate, None), &picked),
        };
        let overtakes = |&other: &usize| evidence.candidates[other].overtaken_by == Some(at);
        if hit.role != Role::Answer {
            let is_later = shown[..nth]
                .iter()
                .any(overtakes)
                .then_some(Connection::Later);
            let is_rival = answer.is_some().then_some(Connection::SameSubject);
            hit.connection = candidate.connection.or(is_later).or(is_rival);
            hit.role = if answer.is_some() {
                Role::Related
            } else {
                Role::Weak
            };
        }
        let judged = verdict.filter(|_| !evidence.is_kept_from_the_judge(candidate));
        hit.judged_by = judged.map(|verdict| verdict.judge.clone());
        hits.push(hit);
    }
    Ok(WhyReply {
        results: evidence.results(hits),
        understood: evidence.question.hints.clone(),
        judge: verdict.map(|it| it.judge.clone()),
        trace: None,
    })
}

pub(super) fn answer(
    evidence: &mut Evidence<'_>,
    verdict: Option<&Verdict>,
) -> Result<Option<Answer>> {
    let choice = verdict.and_then(|it| it.choice.as_ref());
    let pointed_at = choice.and_then(|Choice { id, text }| {
        let position = evidence.candidates.iter().position(|it| {
            let Loaded { doc, document, .. } = &it.ranked.loaded;
            let mut texts = document.description.iter().chain([&document.body]);
            evidence.catalog(it).id(*doc) == *id && texts.any(|it| it.contains(text))
        });
        Some((position?, Some(text)))
    });
    // A judge that finds nothing has not ruled out what it was not sent.
    let is_open = |&at: &usize| {
        verdict.is_none() || evidence.is_kept_from_the_judge(&evidence.candidates[at])
    };
    let sure = || Some((evidence.sure_answer().filter(is_open)?, None));
    let Some((mut candidate, mut reason)) = pointed_at.or_else(sure) else {
        return Ok(None);
    };
    // The note that replaces the answer answers in its stead, even if it lacks the question's words.
    if let Some(newer) = evidence.overtaker(candidate)?
        && evidence.candidates[candidate].ranked.loaded.turn.is_none()
    {
        evidence.candidates[candidate].connection = Some(Connection::Replaced);
        (candidate, reason) = (newer, None);
    }
    let chosen = &evidence.candidates[candidate];
    let span = reason.and_then(|text| {
        chosen
            .body()
            .find(text)
            .map(|start| start..start + text.len())
    });
    let in_description = reason.filter(|_| span.is_none());
    let parts = Parts::of(chosen, span);
    let borrowed = match in_description {
        Some(text) => Some((chosen.ranked.loaded.clone(), text.clone())),
        None => borrowed_reason(evidence, chosen, &parts)?,
    };
    Ok(Some(Answer {
        candidate,
        parts,
        borrowed,
    }))
}

/// The answer's own parts come before all else, and each may take a share of the room.
fn quoted(
    evidence: &mut Evidence<'_>,
    answer: Option<&Answer>,
    length: Length,
    is_judged: bool,
) -> Result<Vec<Pick>> {
    let chars = match length {
        Length::OneScreen => 1500,
        Length::Full => 6000,
    };
    let (mut picked, mut room) = (
        Vec::new(),
        Room {
            chars,
            has_headings: true,
        },
    );
    let mut offered = evidence.by_worth();
    let is_where_asked = |it: &Pick| evidence.is_where_asked(&evidence.candidates[it.candidate]);
    if offered.iter().any(is_where_asked) {
        offered.retain(is_where_asked);
    }
    if let Some(&Answer {
        candidate,
        ref parts,
        ..
    }) = answer
    {
        for (kind, part) in parts.with_kinds() {
            let passages = evidence.candidates[candidate].passages.iter().enumerate();
            let inside =
                passages.filter(|(_, it)| it.span.start < part.end && part.start < it.span.end);
            let picks = Vec::from_iter(inside.map(|(passage, _)| Pick { candidate, passage }));
            let spared = if kind == QuotationKind::HowToApply {
                room.chars / 2
            } else {
                room.chars / 4
            };
            room.chars -= spared;
            evidence.fill(&mut picked, &picks, &mut room)?;
            room.chars += spared;
        }
    }
    // After a judge has chosen, only what it has not read is still a rival.
    let is_settled = answer.is_some() && is_judged && length == Length::OneScreen;
    offered.retain(|it| {
        let rival = &evidence.candidates[it.candidate];
        rival.probabilities[it.passage] >= MIN_PROBABILITY
            && (answer.is_none() || rival.confidence.is_none_or(|it| it >= MIN_RIVAL_CONFIDENCE))
            && (!is_settled || evidence.is_kept_from_the_judge(rival))
    });
    evidence.fill(&mut picked, &offered, &mut room)?;
    Ok(picked)
}

pub(super) fn hit(evidence: &Evidence<'_>, at: usize, parts: &Parts, picked: &[Pick]) -> WhyHit {
    let candidate = &evidence.candidates[at];
    let (query, document) = (
        &evidence.queries[candidate.corpus],
        &candidate.ranked.loaded.document,
    );
    let text = |span: &Option<Range<usize>>| Some(document.body[span.clone()?].to_owned());
    let mut hit = search::hits(
        &evidence.collections[candidate.corpus],
        query,
        &[&candidate.ranked],
    )
    .remove(0);
    let passages = quotations(
        candidate,
        parts,
        picked.iter().filter(|it| it.candidate == at),
    );
    hit.why = text(&parts.reason);
    hit.note.line = passages.first().map_or(hit.note.line, |first| first.line);

    let subject = &evidence.question.subject.text;
    let held = presence(candidate.ranked.matches.all(), &query.concepts);
    let mut lacking = terms(subject, &hit.note.project, query);
    lacking.retain(|term| term.is_telling && held[term.concept] == 0.0);
    lacking.sort_by(|a, b| b.is_name.cmp(&a.is_name).then(b.idf.total_cmp(&a.idf)));
    let written = lacking
        .iter()
        .map(|term| subject[query.concepts[term.concept].span.clone()].to_owned());
    WhyHit {
        hit,
        role: Role::Weak,
        connection: None,
        decision: text(&parts.decision).or_else(|| document.description.clone()),
        how_to_apply: text(&parts.how_to_apply),
        passages,
        why_from: None,
        lacks: written.take(MAX_LACKING_NAMED).collect(),
        confidence: candidate.confidence,
        judged_by: None,
        replaced_by: evidence.replacement(candidate),
        understood: evidence.question.hints.clone(),
        link: None,
    }
}

pub(super) fn answer_hit(evidence: &Evidence<'_>, answer: &Answer, picked: &[Pick]) -> WhyHit {
    let candidate = &evidence.candidates[answer.candidate];
    let (loaded, catalog) = (&candidate.ranked.loaded, evidence.catalog(candidate));
    let mut hit = hit(evidence, answer.candidate, &answer.parts, picked);
    hit.role = Role::Answer;
    hit.passages.sort_by_key(|it| it.kind);
    hit.hit.note.line = hit
        .passages
        .first()
        .map_or(hit.hit.note.line, |first| first.line);
    if let Some(session) = &loaded.document.session {
        hit.hit.note.resume = ClaudeCode::resume_for_note(catalog.project(loaded.doc), session);
    }
    if let Some((source, reason)) = answer.borrowed.clone() {
        let start = source.document.body.find(&reason);
        let line = source
            .reported_line(start.map_or(source.document.line, |it| source.document.line_at(it)));
        let text = shorten(&reason, MAX_BORROWED_CHARS).into_owned();
        hit.passages.retain(|it| it.kind != QuotationKind::Reason);
        hit.passages.insert(
            0,
            Quotation {
                kind: QuotationKind::Reason,
                text,
                line,
                heading: None,
            },
        );
        hit.why_from = (source.doc != loaded.doc).then(|| Reference::to(&source, line, catalog));
        hit.hit.why = Some(reason);
    }
    hit
}

/// Pieces that adjoin and play one part are one quotation.
fn quotations<'a>(
    candidate: &Candidate,
    parts: &Parts,
    picks: impl Iterator<Item = &'a Pick>,
) -> Vec<Quotation> {
    let (loaded, body) = (&candidate.ranked.loaded, candidate.body());
    let mut pieces =
        Vec::from_iter(picks.flat_map(|it| parts.cut(candidate.passages[it.passage].span.clone())));
    pieces.retain(|(_, span)| body[span.clone()].contains(char::is_alphanumeric));
    pieces.sort_by_key(|(_, span)| span.start);
    let runs = pieces.chunk_by(|a, b| a.0 == b.0 && body[a.1.end..b.1.start].trim().is_empty());
    let quotation = |run: &[(QuotationKind, Range<usize>)]| Quotation {
        kind: run[0].0,
        text: body[run[0].1.start..run[run.len() - 1].1.end]
            .trim()
            .to_owned(),
        line: loaded.reported_line(loaded.document.line_at(run[0].1.start)),
        heading: (loaded.document.is_record && run[0].0 == QuotationKind::Context)
            .then(|| candidate.heading_at(run[0].1.start))
            .flatten(),
    };
    runs.map(quotation).collect()
}

impl Evidence<'_> {
    /// The hits, with what the searches learned of the question's words.
    pub fn results<H>(&self, hits: Vec<H>) -> Results<H> {
        let of_corpus = |corpus: usize, hits| {
            let found = self.candidates.iter().filter(|it| it.corpus == corpus);
            Results::new(
                hits,
                &self.queries[corpus],
                &Vec::from_iter(found.map(|it| &it.ranked)),
            )
        };
        let mut results = of_corpus(0, hits);
        for corpus in 1..self.queries.len() {
            results.reconcile_with(&of_corpus(corpus, Vec::new()));
        }
        results.has_searched_turns = self.collections.iter().any(|it| it.catalog.holds_turns());
        // Nobody wants to be told which of a line's words no note has.
        if self.traced.is_some() {
            (results.corrections, results.absent) = Default::default();
        }
        results
    }
}
