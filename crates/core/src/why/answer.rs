//! From a question to its hits: rank, read, judge, quote, and add the notes around the answer.

use anyhow::Result;

use super::candidate::Candidate;
use super::evidence::{self, Context};
use super::hits::HitMaker;
use super::judge::{Judged, choose};
use super::merge::merge;
use super::question::Question;
use super::reading::{Reader, read};
use super::reply::{WhyHit, WhyReply};
use super::short::is_doubtful;
use super::terms::Terms;
use crate::catalog::{Catalog, Loaded};
use crate::search::{Collection, Intent, Meaning, Ranked, Results, Understood};
use crate::weights::Example;

/// So many of the best notes are judged.
const CANDIDATES: usize = 8;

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
    collections: &[Collection<'_>],
    question: &Question,
    reader: Option<&dyn Reader>,
    length: Length,
) -> Result<WhyReply> {
    let mut results = answer_from(&collections[0], question, reader, length)?;
    for other in &collections[1..] {
        let margin = other.catalog.weights.section("merge").get("margin");
        results = merge(
            results,
            answer_from(other, question, reader, length)?,
            margin,
        );
    }
    Ok(WhyReply {
        results,
        understood: question.hints.clone(),
    })
}

fn answer_from(
    collection: &Collection<'_>,
    question: &Question,
    reader: Option<&dyn Reader>,
    length: Length,
) -> Result<Results<WhyHit>> {
    let (catalog, selection) = (collection.catalog, collection.selection);
    let (query, mut best) = ranked(collection, question)?;
    let others = best.split_off(best.len().min(CANDIDATES));
    let judge = Judge::new(collection, question, &query);
    let (mut judged, context) = judge.all(best, reader)?;
    let has_answer = choose(&mut judged, &question.steering, &catalog.snapshot);

    if has_answer {
        let answer = judged[0].candidate.ranked.loaded.clone();
        // The note that replaces the answer answers in its stead, even if it lacks the question's
        // words.
        if let Some(newer) = catalog.replacement_of(&answer, selection)? {
            judge.put_at(0, newer, &mut judged, &context);
        }
        // The reason for "yes, do 2" is in the turn before it.
        if answer.is_a_reply()
            && let Some(before) = catalog.turn_before(&answer, selection)?
        {
            judge.put_at(1, before, &mut judged, &context);
        }
    }
    let maker = HitMaker {
        notes: collection,
        query: &query,
        hints: &question.hints,
    };
    maker.results(&judged, &others, has_answer, length.characters())
}

/// The candidates and their sentences with their features, from which `eval/` fits the judgement.
pub fn examples(
    collection: &Collection<'_>,
    question: &Question,
    reader: Option<&dyn Reader>,
) -> Result<Vec<Example>> {
    let (query, mut best) = ranked(collection, question)?;
    best.truncate(CANDIDATES);
    let (judged, context) = Judge::new(collection, question, &query).all(best, reader)?;
    let example = |judged: Judged<'_>| {
        let (candidate, features) = (judged.candidate, judged.features);
        let sentences = evidence::of_sentences(&candidate).into_iter().enumerate();
        Example {
            mode: context.mode,
            parts: sentences
                .map(|(at, features)| Example::new(candidate.text(at), features))
                .collect(),
            ..Example::new(candidate.ranked.loaded.label(), features)
        }
    };
    Ok(judged.into_iter().map(example).collect())
}

fn ranked(collection: &Collection<'_>, question: &Question) -> Result<(Understood, Vec<Ranked>)> {
    let mut steered = collection.clone();
    steered.steering = question.steering.clone();
    let ranking = steered.rank(&question.subject, Intent::Reason, CANDIDATES)?;
    Ok((ranking.query, ranking.documents))
}

struct Judge<'a> {
    catalog: &'a Catalog,
    meaning: Option<&'a Meaning>,
    subject: &'a str,
    query: &'a Understood,
    terms: Terms<'a>,
}

impl<'a> Judge<'a> {
    fn new(notes: &'a Collection<'a>, question: &'a Question, query: &'a Understood) -> Self {
        let subject = &question.subject.text;
        Self {
            catalog: notes.catalog,
            meaning: notes.meaning.as_ref(),
            subject,
            query,
            terms: Terms::new(subject, query),
        }
    }

    fn candidate(&self, ranked: Ranked) -> Candidate<'a> {
        let project = &self.catalog.project(ranked.loaded.doc).name;
        Candidate::new(ranked, project, &self.terms, self.query)
    }

    /// Gives a document this place among the judged, and the odds of the first of them.
    fn put_at(&self, at: usize, document: Loaded, all: &mut Vec<Judged<'a>>, context: &Context) {
        let best_log_odds = all[0].log_odds;
        let is_it = |other: &Judged<'_>| other.candidate.ranked.loaded.doc == document.doc;
        let mut judged = match all.iter().position(is_it) {
            Some(known) => all.remove(known),
            None => {
                let candidate = self.candidate(Ranked::unranked(document, self.query));
                Judged::new(candidate, context, self.catalog.weights)
            }
        };
        judged.log_odds = judged.log_odds.max(best_log_odds);
        all.insert(at.min(all.len()), judged);
    }

    fn all(
        &self,
        best: Vec<Ranked>,
        reader: Option<&dyn Reader>,
    ) -> Result<(Vec<Judged<'a>>, Context)> {
        let mut candidates: Vec<_> = best
            .into_iter()
            .map(|ranked| self.candidate(ranked))
            .collect();
        if let Some(reader) = reader {
            read(self.subject, &mut candidates, reader)?;
        }
        let context = Context::new(self.subject, &candidates, self.meaning);
        let judge = |candidate| {
            let mut judged = Judged::new(candidate, &context, self.catalog.weights);
            judged.is_convincing &= !is_doubtful(self.subject, &judged.candidate);
            judged
        };
        Ok((candidates.into_iter().map(judge).collect(), context))
    }
}
