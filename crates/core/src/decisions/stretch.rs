//! The turns of one session that a judge reads in one call, and the check of what it says of them.

use std::ops::Range;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::explicit::{plan_in_prompt, turn_of};
use super::verdicts::{Pointer, Quote, Reading, TurnVersion, Verdicts};
use crate::catalog::{Catalog, Loaded};
use whydex_sources::Setup;
use whydex_sources::agents::PartKind;
use whydex_text::sentences::around_quotation;
use whydex_text::{Folded, Passage, PassageRole, lexicon};

const STRETCH_BYTES: usize = 24_000;
/// Of a longer turn, the start and the end are sent.
const TURN_BYTES: usize = 5000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Stretch {
    pub session: String,
    pub excerpts: Vec<Excerpt>,
    turns: Vec<TurnVersion>,
}

/// Text that one side said without a break.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Excerpt {
    pub role: PassageRole,
    pub text: String,
    document: u64,
    /// Its offset in the body of the turn's document.
    start: usize,
}

/// A decision, as the judge reports it.
#[derive(Deserialize)]
pub struct Claim {
    /// Counted from 1.
    passage: Option<usize>,
    quote: String,
    why: Option<String>,
    status: Option<String>,
}

impl Stretch {
    /// `turns` are in order. A short reply is sent with the turn before it, which it may accept.
    pub(super) fn cut(
        session: &str,
        catalog: &Catalog,
        turns: &[(Loaded, Option<Loaded>)],
    ) -> Vec<Self> {
        let mut stretches: Vec<Self> = Vec::new();
        for (turn, before) in turns {
            if stretches
                .last()
                .is_none_or(|it| it.bytes() + TURN_BYTES > STRETCH_BYTES)
            {
                let session = session.to_owned();
                stretches.push(Self {
                    session,
                    ..Self::default()
                });
            }
            if let Some(stretch) = stretches.last_mut() {
                before
                    .iter()
                    .chain([turn])
                    .for_each(|it| stretch.add(catalog, it));
            }
        }
        stretches.retain(|it| !it.excerpts.is_empty());
        stretches
    }

    fn add(&mut self, catalog: &Catalog, turn: &Loaded) {
        let version = version_of(catalog, turn);
        if self.turns.contains(&version) {
            return;
        }
        self.turns.push(version);
        let excerpt = |(role, span): (PassageRole, Range<usize>)| Excerpt {
            role,
            start: span.start,
            text: turn.document.body[span].to_owned(),
            document: version.document,
        };
        self.excerpts
            .extend(spans_to_send(turn).into_iter().map(excerpt));
    }

    fn bytes(&self) -> usize {
        self.excerpts.iter().map(|it| it.text.len()).sum()
    }

    /// Keeps the claims whose words are here, and returns how many are not. If none is true, the
    /// stretch stays unread.
    pub fn record(&self, claims: &[Claim], setup: &Setup) -> Result<usize> {
        let pointer = |claim: &Claim| {
            let (at, decision) =
                self.find(&claim.quote, claim.passage.unwrap_or(1).saturating_sub(1))?;
            let why = claim.why.as_ref().and_then(|it| self.find(it, at));
            Some(Pointer {
                decision,
                why: why.map(|(_, quote)| quote),
                is_rejected: claim.status.as_deref() == Some("rejected"),
            })
        };
        let pointers = Vec::from_iter(claims.iter().filter_map(pointer));
        let invented = claims.len() - pointers.len();
        if invented == 0 || !pointers.is_empty() {
            let turns = self.turns.clone();
            Verdicts::update(setup, |it| it.readings.push(Reading { turns, pointers }))?;
        }
        Ok(invented)
    }

    /// A model may miscount the excerpts, so the words decide, and of several places the nearest.
    fn find(&self, words: &str, near: usize) -> Option<(usize, Quote)> {
        let mut places = Vec::from_iter(self.excerpts.iter().enumerate());
        places.sort_by_key(|(at, _)| at.abs_diff(near));
        places.into_iter().find_map(|(at, excerpt)| {
            let sentences = around_quotation(&excerpt.text, words)?;
            let offset = (excerpt.text.as_bytes()).element_offset(sentences.as_bytes().first()?)?;
            let (document, start) = (excerpt.document, excerpt.start + offset);
            let span = start..start + sentences.len();
            Some((at, Quote { document, span }))
        })
    }
}

fn version_of(catalog: &Catalog, turn: &Loaded) -> TurnVersion {
    TurnVersion {
        document: catalog.snapshot.row(turn.doc).id,
        identity: turn.document.identity(),
    }
}

/// Prose, without plans and choices, which need no judge, or subagents' reports, which settle nothing.
/// What the agent said while at work goes only if it gives a reason or turns something down.
fn spans_to_send(turn: &Loaded) -> Vec<(PassageRole, Range<usize>)> {
    let (document, body) = (&turn.document, &*turn.document.body);
    let is_left_out = |text: &str| {
        let mut parts = turn_of(turn).into_iter().flat_map(|it| &it.parts);
        let is_needless = |kind: &PartKind| {
            matches!(
                kind,
                PartKind::Plan | PartKind::Approval | PartKind::Choice | PartKind::Report
            )
        };
        plan_in_prompt(text).is_some() || parts.any(|it| is_needless(&it.kind) && it.text == text)
    };
    let messages = document.messages.iter().map(|it| it.span.clone());
    let left_out = Vec::from_iter(messages.filter(|span| is_left_out(&body[span.clone()])));
    let is_telling = |passage: &Passage| {
        let says = |list| lexicon::list(list).any_is_in(&Folded::new(&body[passage.span.clone()]));
        passage.kind.is_prose()
            && !left_out.iter().any(|it| it.contains(&passage.span.start))
            && (passage.role != PassageRole::Narration
                || ["cause", "decided", "deliberate", "alternative", "rejecting"]
                    .into_iter()
                    .any(says))
    };
    let mut passages = document.passages();
    passages.retain(is_telling);
    let mut spans: Vec<(PassageRole, Range<usize>)> = Vec::new();
    for Passage { role, span, .. } in within_budget(passages) {
        match spans.last_mut() {
            Some((its_role, last))
                if *its_role == role && body[last.end..span.start].trim().is_empty() =>
            {
                last.end = span.end;
            }
            _ => spans.push((role, span)),
        }
    }
    spans
}

/// The passages nearest to the start or the end of each side's words, so that a long paste does
/// not crowd out the answer.
fn within_budget(passages: Vec<Passage>) -> Vec<Passage> {
    let mut ranked = Vec::new();
    for run in passages.chunk_by(|a, b| a.role == b.role) {
        let depth = |at: usize| at.min(run.len() - 1 - at);
        ranked.extend(run.iter().enumerate().map(|(at, it)| (depth(at), it)));
    }
    ranked.sort_by_key(|(depth, _)| *depth);
    let mut bytes = 0;
    let fitting = ranked.into_iter().map(|(_, it)| it).take_while(|it| {
        bytes += it.span.len();
        bytes <= TURN_BYTES
    });
    let mut kept = Vec::from_iter(fitting.cloned());
    kept.sort_by_key(|it| it.span.start);
    kept
}
