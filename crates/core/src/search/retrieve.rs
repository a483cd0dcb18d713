//! The second stage: a first score for the documents that match, from the index and the vectors alone.

use anyhow::Result;

use super::bm25f::{Scorer, idf};
use super::collection::Collection;
use super::concept::Concept;
use super::meaning::Similarities;
use super::order::{BestFirst, LEFT_OUT};
use super::understand::{Intent, Understood};
use crate::index::{Doc, Zone};

/// What retrieval knows of one document.
#[derive(Clone, Copy, Default)]
pub struct Candidate {
    pub prior: f32,
    pub bm25f: f32,
    /// One for an empty document, a half for one of the mean length, and less for longer ones.
    pub brevity: f32,
    /// The IDF of the query's words that are in its project's name.
    pub project: f32,
    /// How far it is above the usual in meaning, on the scale of the query's words.
    pub meaning: f32,
    /// Its cosine with the query, as a z-score. `None` if the model cannot read one of them.
    pub similarity: Option<f32>,
    pub is_in_other_language: bool,
}

pub struct Retrieved<'a> {
    collection: &'a Collection<'a>,
    bm25f: Vec<f32>,
    project: foldhash::HashMap<Doc, f32>,
    similarities: Option<Similarities>,
    /// `None` where short documents are not preferred.
    mean_length: Option<f32>,
}

pub fn retrieve<'a>(query: &Understood, collection: &'a Collection<'a>) -> Result<Retrieved<'a>> {
    let mut bm25f = vec![0.0; collection.index().doc_limit()];
    let mut project = foldhash::HashMap::<Doc, f32>::default();
    let mut scorer = Scorer::new(collection);
    for concept in &query.concepts {
        for (doc, score) in scorer.score(concept)? {
            bm25f[doc as usize] += score;
        }
        let (docs, idf) = in_projects_named(concept, collection)?;
        for doc in docs {
            *project.entry(doc).or_default() += idf;
        }
    }
    let similarities = match &collection.meaning {
        Some(meaning) if !query.concepts.is_empty() => {
            Some(meaning.compare(&bm25f, query, collection.index())?)
        }
        _ => None,
    };
    Ok(Retrieved {
        collection,
        bm25f,
        project,
        similarities,
        // A decision is as likely to be one of many in a long document.
        mean_length: (query.intent == Intent::Lookup)
            .then(|| collection.index().mean_length(Zone::Body)),
    })
}

/// People name the repository in their question, and its notes seldom do.
pub fn in_projects_named(
    concept: &Concept,
    collection: &Collection<'_>,
) -> Result<(Vec<Doc>, f32)> {
    let docs = collection.in_projects_named(&concept.typed)?;
    let idf = idf(docs.len() as u32, collection.index()).min(concept.idf);
    Ok((docs, concept.weight * idf))
}

impl Retrieved<'_> {
    pub fn candidate(&self, doc: Doc) -> Candidate {
        let bm25f = self.bm25f[doc as usize];
        let similarities = self.similarities.as_ref();
        // The project's name helps a document that matches, and is no match by itself.
        let project = if bm25f > 0.0 {
            self.project.get(&doc)
        } else {
            None
        };
        let row = self.collection.index().row(doc);
        let length = row.lengths[Zone::Body as usize] as f32;
        Candidate {
            prior: self.collection.prior(row),
            bm25f,
            brevity: self.mean_length.map_or(0.0, |mean| mean / (mean + length)),
            project: project.copied().unwrap_or(0.0),
            meaning: similarities.map_or(0.0, |all| all.evidence(doc)),
            similarity: similarities.and_then(|all| all.z_score(doc)),
            is_in_other_language: similarities.is_some_and(|all| all.is_in_other_language(doc)),
        }
    }

    /// The documents that match and are allowed, in the order of their `first_score`.
    pub fn best_first(
        &self,
        query: &Understood,
        first_score: impl Fn(&Candidate) -> f32,
    ) -> Result<impl Iterator<Item = Doc>> {
        let index = self.collection.index();
        let mut ceilings = self.ceilings(&first_score);
        if !query.required_terms.is_empty() {
            let holding = index.docs_holding_all(&query.required_terms)?;
            ceilings = only(holding.iter(), &ceilings);
        } else if query.concepts.is_empty() && !query.required.is_empty() {
            ceilings = only(index.rows().map(|(doc, _)| doc), &ceilings);
        }
        for terms in &query.excluded_terms {
            for doc in index.docs_holding_all(terms)?.iter() {
                ceilings[doc as usize] = LEFT_OUT;
            }
        }
        let score = move |doc| {
            let is_admitted = self.collection.admits(index.row(doc));
            is_admitted.then(|| first_score(&self.candidate(doc)))
        };
        Ok(BestFirst::new(self.collection, ceilings, score))
    }

    /// The most that each matching document can score, whatever its row says. The first score is
    /// linear in the evidence of words, of the project and of meaning.
    fn ceilings(&self, first_score: impl Fn(&Candidate) -> f32) -> Vec<f32> {
        let at_best = Candidate {
            // The excess covers rounding.
            prior: 1.001 * self.collection.steering.max_factor(),
            brevity: self.mean_length.map_or(0.0, |_| 1.0),
            is_in_other_language: true,
            ..Candidate::default()
        };
        let per_word = first_score(&Candidate {
            bm25f: 1.0,
            ..at_best
        });
        let per_project = first_score(&Candidate {
            project: 1.0,
            ..at_best
        });
        let per_meaning = first_score(&Candidate {
            meaning: 1.0,
            ..at_best
        });

        let by_words = |&bm25f: &f32| {
            if bm25f > 0.0 {
                per_word * bm25f
            } else {
                LEFT_OUT
            }
        };
        let mut ceilings: Vec<f32> = self.bm25f.iter().map(by_words).collect();
        for (&doc, project) in &self.project {
            if self.bm25f[doc as usize] > 0.0 {
                ceilings[doc as usize] += per_project * project;
            }
        }
        if let Some(similarities) = &self.similarities {
            for (doc, ceiling) in (0..).zip(&mut ceilings) {
                let evidence = similarities.evidence(doc);
                if evidence > 0.0 {
                    *ceiling = ceiling.max(0.0) + per_meaning * evidence;
                }
            }
        }
        ceilings
    }
}

/// Makes candidates of `docs`, even of those that match no concept, and of no others.
fn only(docs: impl Iterator<Item = Doc>, ceilings: &[f32]) -> Vec<f32> {
    let mut kept = vec![LEFT_OUT; ceilings.len()];
    for doc in docs {
        kept[doc as usize] = ceilings[doc as usize].max(0.0);
    }
    kept
}
