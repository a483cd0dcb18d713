//! How close each document is to the query in meaning.
//!
//! It is added to the score by words. Fusing ranks would forget how strong a rare word's match was.

use std::sync::Arc;

use anyhow::Result;

use super::language::english_documents;
use super::understand::Understood;
use crate::index::{Doc, Snapshot};
use whydex_models::{Vector, Vectors};

/// The model's usual cosines count as so many documents, which steadies a small tree.
const PRIOR_DOCUMENTS: f64 = 20.0;
/// A document that shares no word with the query needs this z-score to be shown at all.
const MIN_Z_SCORE_ALONE: f32 = 1.5;
/// A text is beyond the model if it knows fewer of its words than the first share, and wholly
/// within it from the second.
const DOCUMENT_COVERAGE: [f32; 2] = [0.3, 0.6];
const QUERY_COVERAGE: [f32; 2] = [0.3, 0.9];
const WORDS_IN_A_SENTENCE: f32 = 8.0;
const MAX_IMPUTED_Z_SCORE: f32 = 4.0;

#[derive(Clone)]
pub struct Meaning {
    pub query: Vector,
    pub vectors: Arc<Vectors>,
}

pub struct Similarities {
    z_scores: Vec<Option<f32>>,
    evidence: Vec<f32>,
    /// Empty unless the model reads across languages.
    in_other_language: Vec<bool>,
}

impl Similarities {
    pub fn z_score(&self, doc: Doc) -> Option<f32> {
        self.z_scores[doc as usize]
    }

    pub fn evidence(&self, doc: Doc) -> f32 {
        self.evidence[doc as usize]
    }

    /// Whether one of the query and the document is in English, and the other is not.
    pub fn is_in_other_language(&self, doc: Doc) -> bool {
        self.in_other_language.get(doc as usize) == Some(&true)
    }
}

impl Meaning {
    /// Names the sections of the weights that were fitted with this kind of model.
    pub fn mode(meaning: Option<&Self>) -> &'static str {
        match meaning {
            None => "words",
            Some(meaning) if meaning.vectors.model().is_multilingual() => "multilingual",
            Some(_) => "english",
        }
    }

    pub(super) fn compare(
        &self,
        bm25f: &[f32],
        query: &Understood,
        index: &Snapshot,
    ) -> Result<Similarities> {
        let mut cosines = vec![None; bm25f.len()];
        let mut trust = vec![0.0; bm25f.len()];
        for (doc, row) in index.rows().filter(|(_, row)| row.is_searchable()) {
            if let Some(vector) = self.vectors.note(row.identity) {
                cosines[doc as usize] = Some(vector.cosine(&self.query));
                trust[doc as usize] = ramp(vector.coverage, DOCUMENT_COVERAGE);
            }
        }
        let (mean, deviation) = self.mean_and_deviation(cosines.iter().flatten());
        let above_mean =
            |doc: usize| cosines[doc].map_or(0.0, |cosine| ((cosine - mean) / deviation).max(0.0));

        // A document that the model cannot read, or has not read yet, would lose to every other.
        // So it gets the z-score that is usual for its score by words, by a regression through the
        // origin in which the best documents count most.
        let (mut covariance, mut variance) = (0.0, 1e-6);
        for doc in (0..bm25f.len()).filter(|&doc| trust[doc] > 0.0) {
            let score = f64::from(bm25f[doc]);
            covariance += score.powi(3) * f64::from(above_mean(doc));
            variance += score.powi(4);
        }
        let slope = (covariance / variance) as f32;

        let query_trust = ramp(self.query.coverage, QUERY_COVERAGE);
        // A longer query earns more by its words, and meaning must keep its share. A keyword or an
        // identifier is mostly wanted for its spelling, whatever it seems to mean.
        let sentence_share = (query.word_count as f32 / WORDS_IN_A_SENTENCE).min(1.0);
        let scale = query_trust * sentence_share * query.total_idf.cbrt();
        let calibration = self.vectors.model().query_to_note;
        let calibrated = |doc: usize| cosines[doc].map(|cosine| calibration.z_score(cosine));
        let evidence = |doc: usize| {
            if bm25f[doc] == 0.0
                && calibrated(doc).is_none_or(|z_score| z_score < MIN_Z_SCORE_ALONE)
            {
                return 0.0;
            }
            let imputed = (slope * bm25f[doc]).min(MAX_IMPUTED_Z_SCORE);
            scale * (trust[doc] * above_mean(doc) + (1.0 - trust[doc]) * imputed)
        };
        let z_score = |doc: usize| {
            if trust[doc].min(query_trust) >= 0.5 {
                calibrated(doc)
            } else {
                None
            }
        };
        let mut in_other_language = Vec::new();
        if self.vectors.model().is_multilingual() {
            let documents = english_documents(index)?.into_iter();
            in_other_language.extend(documents.map(|is_english| is_english != query.is_english));
        }
        Ok(Similarities {
            in_other_language,
            z_scores: (0..bm25f.len()).map(z_score).collect(),
            evidence: (0..bm25f.len()).map(evidence).collect(),
        })
    }

    fn mean_and_deviation<'c>(&self, cosines: impl Iterator<Item = &'c f32>) -> (f32, f32) {
        let usual = self.vectors.model().query_to_note;
        let mut count = PRIOR_DOCUMENTS;
        let mut sum = count * f64::from(usual.mean);
        let mut squares = count * f64::from(usual.deviation.powi(2) + usual.mean.powi(2));
        for &cosine in cosines {
            count += 1.0;
            sum += f64::from(cosine);
            squares += f64::from(cosine * cosine);
        }
        let mean = sum / count;
        (mean as f32, (squares / count - mean * mean).sqrt() as f32)
    }
}

/// Zero up to `low`, and one from `high`.
fn ramp(value: f32, [low, high]: [f32; 2]) -> f32 {
    ((value - low) / (high - low)).clamp(0.0, 1.0)
}
