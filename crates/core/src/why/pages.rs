//! Fills a page, or a screen, with the passages that are likeliest for their length.

use std::ops::Range;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::candidate::Candidate;
use super::evidence::Evidence;
use super::reply::{Connection, Hints, Reference};
use crate::catalog::{DocumentInfo, Loaded};
use crate::lines::Trace;
use crate::search::Results;
use whydex_text::PassageRole;

/// A large model finds the reason for nine questions in ten within so much text.
pub const PAGE_CHARS: usize = 8000;
/// Above its passages on a screen, a name is cut to this, and has a date with some spaces.
pub const NAME_CHARS: usize = 40;
const DATE_CHARS: usize = 18;
/// What it costs a reader to start on another passage, in characters.
const ATTENTION: usize = 50;
/// Passages with no more than a label such as "**Why:**" between them are given as one.
const MAX_GAP_BYTES: usize = 24;
/// A passage that is less likely than this beside the best is not worth reading.
const MIN_RELATIVE_PROBABILITY: f32 = 1e-5;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pages {
    /// Each hit is a page, with its best excerpt first.
    pub results: Results<Vec<Excerpt>>,
    pub understood: Hints,
    pub trace: Option<Trace>,
}

/// Passages that adjoin, with their document.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Excerpt {
    #[serde(flatten)]
    pub note: DocumentInfo,
    pub text: String,
    pub heading: Option<String>,
    pub role: PassageRole,
    /// Whether it has the last word on what another excerpt says.
    pub later: bool,
    pub replaced_by: Option<Reference>,
    /// Whether it is of a private project that the user has not allowed a judge to read.
    pub private: bool,
    /// What it has to do with the code that was asked about, and what shows that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub connection: Option<Connection>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub basis: Option<String>,
}

/// A passage, by its own number and that of its candidate.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pick {
    pub candidate: usize,
    pub passage: usize,
}

pub struct Room {
    pub chars: usize,
    /// Whether a line that says which document a passage is from takes some of them.
    pub has_headings: bool,
}

impl Evidence<'_> {
    /// Every passage, the likeliest for its length first.
    pub fn by_worth(&self) -> Vec<Pick> {
        let mut all = Vec::new();
        for (at, candidate) in self.candidates.iter().enumerate() {
            for (passage, probability) in candidate.probabilities.iter().enumerate() {
                let worth = probability / (cost(candidate, passage) + ATTENTION) as f32;
                all.push((
                    worth,
                    Pick {
                        candidate: at,
                        passage,
                    },
                ));
            }
        }
        all.sort_by(|a, b| b.0.total_cmp(&a.0));
        let least = all
            .first()
            .map_or(0.0, |best| best.0 * MIN_RELATIVE_PROBABILITY);
        let worthwhile = all.into_iter().take_while(|it| it.0 >= least);
        self.leading()
            .into_iter()
            .chain(worthwhile.map(|it| it.1))
            .collect()
    }

    /// Adds to `picked` those of the `offered` that fit. What has been overtaken comes only with
    /// the best passage of what overtook it.
    pub fn fill(
        &mut self,
        picked: &mut Vec<Pick>,
        offered: &[Pick],
        room: &mut Room,
    ) -> Result<()> {
        for &pick in offered {
            if picked.contains(&pick)
                || cost(&self.candidates[pick.candidate], pick.passage) > room.chars
            {
                continue;
            }
            let is_new = |candidate: usize| picked.iter().all(|it| it.candidate != candidate);
            let mut picks = vec![pick];
            if is_new(pick.candidate)
                && let Some(candidate) = self.overtaker(pick.candidate)?.filter(|&it| is_new(it))
                && let Some(passage) = self.candidates[candidate].likeliest()
            {
                picks.push(Pick { candidate, passage });
            }
            let chars = |it: &Pick| {
                let candidate = &self.candidates[it.candidate];
                let has_heading = room.has_headings && is_new(it.candidate);
                cost(candidate, it.passage)
                    + usize::from(has_heading) * self.heading_chars(candidate)
            };
            if let Some(left) = room.chars.checked_sub(picks.iter().map(chars).sum()) {
                room.chars = left;
                picked.extend(picks);
            }
        }
        Ok(())
    }

    /// The picks as runs of adjoining passages, each where its first pick was.
    pub fn runs(&self, picked: &[Pick]) -> Vec<(Pick, Range<usize>)> {
        let mut sorted = picked.to_vec();
        sorted.sort();
        let adjoin = |a: &Pick, b: &Pick| {
            a.candidate == b.candidate
                && a.passage + 1 == b.passage
                && gap(&self.candidates[b.candidate], b.passage).is_some()
        };
        let mut runs: Vec<&[Pick]> = sorted.chunk_by(adjoin).collect();
        runs.sort_by_key(|run| picked.iter().position(|it| run.contains(it)));
        let span = |pick: &Pick| &self.candidates[pick.candidate].passages[pick.passage].span;
        let whole = |run: &[Pick]| (run[0], span(&run[0]).start..span(&run[run.len() - 1]).end);
        runs.into_iter().map(whole).collect()
    }

    /// A date, a project, and a note's name.
    fn heading_chars(&self, candidate: &Candidate) -> usize {
        let Loaded {
            doc,
            document,
            turn,
            ..
        } = &candidate.ranked.loaded;
        let name = if turn.is_some() {
            "conversation"
        } else {
            &document.name
        };
        let project = &self.catalog(candidate).project(*doc).name;
        DATE_CHARS + project.len() + name.chars().count().min(NAME_CHARS)
    }

    pub fn replacement(&self, candidate: &Candidate) -> Option<Reference> {
        let newer = &self.candidates[candidate.overtaken_by?].ranked.loaded;
        let catalog = self.catalog(candidate);
        (!catalog.holds_turns()).then(|| Reference::to(newer, newer.document.line, catalog))
    }

    pub fn is_kept_from_the_judge(&self, candidate: &Candidate) -> bool {
        let place = self.catalog(candidate).place(candidate.ranked.loaded.doc);
        place
            .private_to
            .iter()
            .any(|project| !self.question.allowed.contains(project))
            || self.traced.is_some_and(|it| it.trace.is_private)
    }

    fn excerpt(&self, first: Pick, span: Range<usize>, picked: &[Pick]) -> Excerpt {
        let candidate = &self.candidates[first.candidate];
        let (loaded, passage) = (&candidate.ranked.loaded, &candidate.passages[first.passage]);
        Excerpt {
            note: DocumentInfo {
                line: loaded.reported_line(loaded.document.line_at(span.start)),
                ..self.catalog(candidate).info(loaded)
            },
            text: candidate.body()[span].to_owned(),
            heading: candidate.heading_at(passage.span.start),
            role: passage.role,
            later: picked
                .iter()
                .any(|it| self.candidates[it.candidate].overtaken_by == Some(first.candidate)),
            replaced_by: self.replacement(candidate),
            private: self.is_kept_from_the_judge(candidate),
            connection: candidate.connection,
            basis: self.traced.map(|it| it.ties[first.candidate].basis.clone()),
        }
    }
}

/// The first so many pages of the evidence, or as many as it fills.
pub fn pages(mut evidence: Evidence<'_>, count: usize) -> Result<Pages> {
    let (mut pages, mut offered) = (Vec::new(), evidence.by_worth());
    let mut commits = evidence.commit_excerpts();
    while pages.len() < count && !(offered.is_empty() && commits.is_empty()) {
        let (mut picked, mut room) = (
            Vec::new(),
            Room {
                chars: PAGE_CHARS
                    - commits
                        .iter()
                        .map(|it| it.text.chars().count())
                        .sum::<usize>(),
                has_headings: false,
            },
        );
        evidence.fill(&mut picked, &offered, &mut room)?;
        offered.retain(|it| !picked.contains(it));
        let runs = evidence.runs(&picked).into_iter();
        pages.push(
            runs.map(|(first, span)| evidence.excerpt(first, span, &picked))
                .chain(commits.drain(..))
                .collect(),
        );
    }
    Ok(Pages {
        results: evidence.results(pages),
        understood: evidence.question.hints.clone(),
        trace: evidence.traced.map(|it| it.trace.clone()),
    })
}

/// What stands between a passage and the one before it, if they may be given as one.
fn gap(candidate: &Candidate, at: usize) -> Option<&str> {
    let (before, passage) = (
        &candidate.passages[at.checked_sub(1)?],
        &candidate.passages[at],
    );
    let between = candidate.body().get(before.span.end..passage.span.start)?;
    let is_one_voice = before.role == passage.role || passage.role == PassageRole::Reason;
    (is_one_voice && before.heading == passage.heading && between.len() <= MAX_GAP_BYTES)
        .then_some(between)
}

fn cost(candidate: &Candidate, passage: usize) -> usize {
    candidate.text(passage).chars().count() + gap(candidate, passage).map_or(0, str::len)
}
