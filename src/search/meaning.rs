//! Adds closeness in meaning to the scores by words.
//!
//! Scores are added, not ranks fused: a rare word that matches is strong evidence, and a rank forgets it.

use crate::index::Snapshot;
use crate::models::{Vector, Vectors};

pub struct Meaning<'a> {
    pub query: Vector,
    pub vectors: &'a Vectors,
}

pub(super) struct Fused {
    /// By document.
    pub points: Vec<f32>,
    /// By document. `NAN` where the model has nothing to say.
    pub cosines: Vec<f32>,
}

/// How unrelated notes score, and how many notes that belief is worth. It steadies a small tree.
const USUAL: (f32, f32, f32) = (0.1, 0.1, 20.0);
/// A note that shares no word with the query needs this cosine to be shown at all.
const MIN_COSINE_ALONE: f32 = 0.25;

const POINTS_PER_DEVIATION: f32 = 2.4;
const USUAL_QUERY_MASS: f32 = 20.0;

impl Meaning<'_> {
    /// `query_mass` is what the query's words weigh, so that meaning keeps its share in a long one.
    pub(super) fn fuse(&self, by_words: &[f32], query_mass: f32, snapshot: &Snapshot) -> Fused {
        let mut cosines = vec![f32::NAN; by_words.len()];
        let (usual, spread, prior) = USUAL;
        let (mut count, mut sum, mut squares) = (
            f64::from(prior),
            f64::from(prior * usual),
            f64::from(prior * (spread * spread + usual * usual)),
        );
        let mut fluencies = vec![0.0; by_words.len()];
        for (doc, row) in snapshot.rows() {
            if let Some(vector) = self.vectors.note(row.identity) {
                let cosine = vector.cosine(&self.query);
                cosines[doc as usize] = cosine;
                fluencies[doc as usize] = ramp(vector.coverage, 0.3, 0.6);
                (count, sum, squares) = (
                    count + 1.0,
                    sum + f64::from(cosine),
                    squares + f64::from(cosine * cosine),
                );
            }
        }
        let mean = (sum / count) as f32;
        let deviation = ((squares / count) as f32 - mean * mean).sqrt();
        let weight = POINTS_PER_DEVIATION
            * ramp(self.query.coverage, 0.3, 0.9)
            * (query_mass / USUAL_QUERY_MASS).powf(0.3);
        let standing = |cosine: f32| ((cosine - mean) / deviation).max(0.0);

        // A note that the model cannot read, or has not read yet, is taken to be as close in meaning
        // as notes with its score by words tend to be. Otherwise it would lose to every other.
        let read = by_words
            .iter()
            .zip(&cosines)
            .zip(&fluencies)
            .filter(|(_, fluency)| **fluency > 0.0);
        let (product, norm) = read.fold((0.0, 1e-6), |(product, norm), ((&words, &cosine), _)| {
            let words = f64::from(words);
            (
                product + words.powi(3) * f64::from(standing(cosine)),
                norm + words.powi(4),
            )
        });
        let per_point = (product / norm) as f32;
        let points = |((&words, &cosine), &fluency): ((&f32, &f32), &f32)| {
            let is_related = words > 0.0 || cosine >= MIN_COSINE_ALONE;
            if is_related {
                weight
                    * (fluency * standing(cosine) + (1.0 - fluency) * (per_point * words).min(4.0))
            } else {
                0.0
            }
        };
        let points = by_words
            .iter()
            .zip(&cosines)
            .zip(&fluencies)
            .map(points)
            .collect();
        for (cosine, _) in cosines
            .iter_mut()
            .zip(fluencies)
            .filter(|(_, fluency)| *fluency < 0.5 || self.query.coverage < 0.6)
        {
            *cosine = f32::NAN;
        }
        Fused { points, cosines }
    }
}

/// Zero up to `low`, and one from `high`.
fn ramp(value: f32, low: f32, high: f32) -> f32 {
    ((value - low) / (high - low)).clamp(0.0, 1.0)
}
