//! The best documents of all corpora, for all wordings of a question, with one probability for each
//! of their passages.

use anyhow::Result;
use rayon::prelude::*;

use super::candidate::Candidate;
use super::confidence;
use super::question::Question;
use crate::catalog::{Catalog, Loaded};
use crate::lines::Traced;
use crate::search::{Collection, Intent, Query, Ranked, Steering, Understood, in_each, last_word};
use crate::weights::{Example, Features};

/// So many of the best documents of each corpus are cut into passages.
const DOCUMENTS: usize = 24;
/// A project or a time that the question names chooses among corpora as strongly as within one.
const STEERING_POWER: i32 = 4;
/// A document that is less likely than this is not worth cutting again for the question's own words.
const MIN_PROBABILITY: f32 = 0.001;

pub struct Evidence<'a> {
    pub collections: &'a [Collection<'a>],
    pub question: &'a Question,
    /// The question as each collection understood it.
    pub queries: Vec<Understood>,
    pub candidates: Vec<Candidate>,
    /// What is known of the code, if the question is about some.
    pub traced: Option<&'a Traced>,
}

/// What one wording finds in one collection.
struct Found {
    query: Understood,
    /// In the order of the search. Their probabilities add up to one.
    candidates: Vec<Candidate>,
    /// How much the collection counts beside the others.
    weight: f32,
}

impl<'a> Evidence<'a> {
    pub fn gather(collections: &'a [Collection<'a>], question: &'a Question) -> Result<Self> {
        let mut evidence = Self {
            collections,
            question,
            queries: Vec::new(),
            candidates: Vec::new(),
            traced: None,
        };
        for found in evidence.search(&question.subject)? {
            evidence.queries.push(found.query);
            evidence.candidates.extend(found.candidates);
        }
        for wording in &question.also {
            let found = evidence.search(wording)?.into_iter();
            let others = found.flat_map(|it| it.candidates);
            for other in others.filter(|it| it.probability() >= MIN_PROBABILITY) {
                let at = evidence.include(other.corpus, other.ranked.loaded);
                let known = evidence.candidates[at].probabilities.iter_mut();
                known
                    .zip(other.probabilities)
                    .for_each(|(sum, more)| *sum += more);
            }
        }
        Ok(evidence)
    }

    pub fn catalog(&self, candidate: &Candidate) -> &'a Catalog {
        self.collections[candidate.corpus].catalog
    }

    /// The numbers of the candidates, likeliest first.
    pub fn in_order(&self) -> Vec<usize> {
        let mut order = Vec::from_iter(0..self.candidates.len());
        let probability = |&at: &usize| self.candidates[at].probability();
        order.sort_by(|a, b| probability(b).total_cmp(&probability(a)));
        order
    }

    /// Whether the question names no project, or that of the candidate.
    pub fn is_where_asked(&self, candidate: &Candidate) -> bool {
        let named = &self.question.steering.named;
        named.is_empty()
            || named.contains(
                &self
                    .catalog(candidate)
                    .place(candidate.ranked.loaded.doc)
                    .id,
            )
    }

    /// The likeliest candidate whose words make it nearly sure to answer.
    pub fn sure_answer(&self) -> Option<usize> {
        if let Some(traced) = self.traced {
            return traced.author;
        }
        self.in_order().into_iter().find(|&at| {
            let candidate = &self.candidates[at];
            let threshold = self
                .catalog(candidate)
                .weights
                .section("why.answer")
                .get("threshold");
            let row = self
                .catalog(candidate)
                .snapshot
                .row(candidate.ranked.loaded.doc);
            let steering = &self.question.steering;
            let is_when_asked = steering.period.is_none() || steering.nearness_in_time(row) == 1.0;
            candidate.confidence >= Some(threshold)
                && self.is_where_asked(candidate)
                && is_when_asked
        })
    }

    /// The number of a document among the candidates, to which it is added if no search found it.
    pub fn include(&mut self, corpus: usize, loaded: Loaded) -> usize {
        let is_it = |it: &Candidate| it.corpus == corpus && it.ranked.loaded.doc == loaded.doc;
        self.candidates.iter().position(is_it).unwrap_or_else(|| {
            self.candidates.push(self.unranked(corpus, loaded));
            self.candidates.len() - 1
        })
    }

    /// Its passages are far less likely than any that were found, and in order among themselves.
    pub fn unranked(&self, corpus: usize, loaded: Loaded) -> Candidate {
        let query = &self.queries[corpus];
        let mut candidate = Candidate::new(corpus, Ranked::unranked(loaded, query), query);
        candidate.probabilities = odds(&candidate, query, DOCUMENTS, 1.0, self.catalog(&candidate));
        candidate
    }

    /// The note that replaces a candidate, or the turn that has the last word on its subject.
    pub fn overtaker(&mut self, at: usize) -> Result<Option<usize>> {
        // Nothing that was said later changes who wrote a line.
        if self.traced.is_some() {
            return Ok(None);
        }
        let Candidate { corpus, ranked, .. } = &self.candidates[at];
        let Collection {
            catalog, selection, ..
        } = &self.collections[*corpus];
        let later = if catalog.holds_turns() {
            let turns = self.candidates.iter().filter(|it| it.corpus == *corpus);
            last_word(ranked, turns.map(|it| &it.ranked), catalog).map(|it| it.loaded.clone())
        } else {
            catalog.replacement_of(&ranked.loaded, selection)?
        };
        let corpus = *corpus;
        self.candidates[at].overtaken_by = later.map(|it| self.include(corpus, it));
        Ok(self.candidates[at].overtaken_by)
    }

    /// The probabilities of all that one wording finds add up to one.
    fn search(&self, wording: &Query) -> Result<Vec<Found>> {
        let mut all = in_each(self.collections, |it| {
            search_in(it, wording, &self.question.steering)
        })?;
        let total: f32 = all.iter().map(|found| found.weight).sum();
        for (corpus, found) in all.iter_mut().enumerate() {
            for candidate in &mut found.candidates {
                candidate.corpus = corpus;
                candidate
                    .probabilities
                    .iter_mut()
                    .for_each(|it| *it *= found.weight / total);
            }
        }
        Ok(all)
    }
}

fn search_in(collection: &Collection<'_>, wording: &Query, steering: &Steering) -> Result<Found> {
    let catalog = collection.catalog;
    let mut steered = collection.clone();
    steered.steering = steering.clone();
    steered.meaning.take_if(|_| wording.words_only);
    let mut ranking = steered.rank(wording, Intent::Reason, DOCUMENTS)?;
    ranking.documents.truncate(DOCUMENTS);
    let (query, best_score) = (ranking.query, ranking.documents.first().map(|it| it.score));
    let weighed = |(rank, ranked)| {
        let mut candidate = Candidate::new(0, ranked, &query);
        candidate.probabilities =
            odds(&candidate, &query, rank, best_score.unwrap_or(1.0), catalog);
        candidate
    };
    let documents = ranking
        .documents
        .into_par_iter()
        .enumerate()
        .with_min_len(4);
    let mut candidates: Vec<Candidate> = documents.map(weighed).collect();

    let total: f32 = candidates.iter().map(Candidate::probability).sum();
    let mut weight = 0.0_f32;
    for candidate in &mut candidates {
        candidate
            .probabilities
            .iter_mut()
            .for_each(|it| *it /= total);
        let features = answer_features(candidate, &wording.text, &query, catalog);
        let confidence = catalog.weights.section("why.answer").probability(&features);
        let factor = steering.factor(catalog.snapshot.row(candidate.ranked.loaded.doc));
        weight += confidence * candidate.probability() * factor.powi(STEERING_POWER);
        candidate.confidence = Some(confidence);
    }
    Ok(Found {
        query,
        candidates,
        weight: weight * catalog.weights.section("merge").get("share"),
    })
}

/// What `eval/` fits the weights on: the documents of one collection, likeliest first, with
/// their features and those of their passages.
pub fn examples(
    collection: &Collection<'_>,
    question: &Question,
    with_passages: bool,
) -> Result<Vec<Example>> {
    let subject = &question.subject;
    let Found {
        query, candidates, ..
    } = search_in(collection, subject, &question.steering)?;
    let mut examples = Vec::new();
    for (rank, candidate) in candidates.iter().enumerate() {
        let features = answer_features(candidate, &subject.text, &query, collection.catalog);
        let mut example = Example::new(candidate.ranked.loaded.label(), features);
        if with_passages {
            let passages = candidate
                .features(&query, rank, candidates[0].ranked.score)
                .into_iter();
            let part = |(at, features)| Example::new(candidate.text(at), features);
            example.parts = passages.enumerate().map(part).collect();
        }
        examples.push((candidate.probability(), example));
    }
    examples.sort_by(|a, b| b.0.total_cmp(&a.0));
    Ok(examples.into_iter().map(|(_, example)| example).collect())
}

pub(super) fn odds(
    candidate: &Candidate,
    query: &Understood,
    rank: usize,
    best_score: f32,
    catalog: &Catalog,
) -> Vec<f32> {
    let weights = catalog.weights.section("why.passage");
    let features = candidate.features(query, rank, best_score.max(f32::MIN_POSITIVE));
    features.iter().map(|it| weights.sum(it).exp()).collect()
}

fn answer_features(
    candidate: &Candidate,
    subject: &str,
    query: &Understood,
    catalog: &Catalog,
) -> Features {
    let project = &catalog.project(candidate.ranked.loaded.doc).name;
    confidence::features(candidate, project, subject, query)
}
