//! From a question to its hits: rank, read, judge, quote, and add the notes around the answer.

use anyhow::Result;

use super::candidate::Candidate;
use super::evidence::{self, Context};
use super::hits::HitMaker;
use super::judge::{Judged, choose};
use super::question::Question;
use super::reading::{Reader, read};
use super::reply::WhyReply;
use super::short::is_doubtful;
use super::terms::Terms;
use crate::catalog::{Catalog, Loaded, Selection};
use crate::search::{Intent, Meaning, Notes, Ranked, Ranking, Understood, rank};
use crate::weights::Example;

/// So many of the best notes are judged.
const CANDIDATES: usize = 8;

/// The models that are at hand.
#[derive(Clone, Copy, Default)]
pub struct Helpers<'a> {
    pub meaning: Option<&'a Meaning<'a>>,
    pub reader: Option<&'a dyn Reader>,
}

/// How much is quoted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Length {
    OneScreen,
    Full,
}

impl Length {
    fn characters(self) -> usize {
        match self {
            Self::OneScreen => 1300,
            Self::Full => 6000,
        }
    }
}

pub fn why(
    catalog: &Catalog,
    question: &Question,
    selection: &Selection,
    helpers: Helpers<'_>,
    length: Length,
) -> Result<WhyReply> {
    let notes = Notes {
        catalog,
        selection,
        steering: question.steering.clone(),
    };
    let Ranking {
        query,
        documents: mut best,
        ..
    } = ranking(&notes, question, helpers)?;
    let others = best.split_off(best.len().min(CANDIDATES));
    let judge = Judge::new(&notes, question, &query);
    let (mut judged, context) = judge.all(best, helpers)?;
    let has_answer = choose(&mut judged, &notes.steering, &catalog.snapshot);

    // The note that replaces the answer answers in its stead, even if it lacks the question's
    // words.
    if has_answer
        && let Some(newer) =
            catalog.replacement_of(&judged[0].candidate.ranked.document, selection)?
    {
        let known = judged
            .iter()
            .position(|other| other.candidate.ranked.document.doc == newer.doc);
        let mut newer = match known {
            Some(at) => judged.remove(at),
            None => {
                let candidate = judge.candidate(Ranked::unranked(newer, &query));
                Judged::new(candidate, &context, catalog.weights)
            }
        };
        newer.log_odds = newer.log_odds.max(judged[0].log_odds);
        judged.insert(0, newer);
    }
    let maker = HitMaker {
        notes: &notes,
        query: &query,
        hints: &question.hints,
    };
    let results = maker.results(&judged, &others, has_answer, length.characters())?;
    Ok(WhyReply {
        results,
        understood: question.hints.clone(),
    })
}

/// The candidates and their sentences with their features, from which `eval/` fits the judgement.
pub fn examples(
    catalog: &Catalog,
    question: &Question,
    selection: &Selection,
    helpers: Helpers<'_>,
) -> Result<Vec<Example>> {
    let notes = Notes {
        catalog,
        selection,
        steering: question.steering.clone(),
    };
    let Ranking {
        query,
        documents: mut best,
        ..
    } = ranking(&notes, question, helpers)?;
    best.truncate(CANDIDATES);
    let (judged, context) = Judge::new(&notes, question, &query).all(best, helpers)?;
    let example = |judged: Judged<'_>| {
        let (candidate, features) = (judged.candidate, judged.features);
        let sentences = evidence::of_sentences(&candidate).into_iter().enumerate();
        Example {
            mode: context.mode,
            parts: sentences
                .map(|(at, features)| Example::new(candidate.text(at), features))
                .collect(),
            ..Example::new(candidate.ranked.document.path.display(), features)
        }
    };
    Ok(judged.into_iter().map(example).collect())
}

fn ranking(
    notes: &Notes<'_>,
    question: &Question,
    helpers: Helpers<'_>,
) -> Result<Ranking<Loaded>> {
    rank(
        notes,
        &question.subject,
        Intent::Reason,
        helpers.meaning,
        notes.catalog.weights,
        CANDIDATES,
    )
}

struct Judge<'a> {
    catalog: &'a Catalog,
    subject: &'a str,
    query: &'a Understood,
    terms: Terms<'a>,
}

impl<'a> Judge<'a> {
    fn new(notes: &Notes<'a>, question: &'a Question, query: &'a Understood) -> Self {
        let subject = &question.subject.text;
        Self {
            catalog: notes.catalog,
            subject,
            query,
            terms: Terms::new(subject, query),
        }
    }

    fn candidate(&self, ranked: Ranked<Loaded>) -> Candidate<'a> {
        let project = &self.catalog.project(ranked.document.doc).name;
        Candidate::new(ranked, project, &self.terms, self.query)
    }

    fn all(
        &self,
        best: Vec<Ranked<Loaded>>,
        helpers: Helpers<'_>,
    ) -> Result<(Vec<Judged<'a>>, Context)> {
        let mut candidates: Vec<_> = best
            .into_iter()
            .map(|ranked| self.candidate(ranked))
            .collect();
        if let Some(reader) = helpers.reader {
            read(self.subject, &mut candidates, reader)?;
        }
        let context = Context::new(self.subject, &candidates, helpers.meaning);
        let judge = |candidate| {
            let mut judged = Judged::new(candidate, &context, self.catalog.weights);
            judged.is_convincing &= !is_doubtful(self.subject, &judged.candidate);
            judged
        };
        Ok((candidates.into_iter().map(judge).collect(), context))
    }
}
