//! Whether a note really answers, as opposed to being the best of a bad lot.
//!
//! A raw score grows with the tree and with the query. So evidence is counted in units of one very
//! rare word, and weighed by logistic models that `docs/ranking.md` describes.

use super::bm25f::rarity;
use super::concepts::Concept;
use super::matches::{mass, presence};
use super::rank::{Ranked, Ranking};
use crate::index::Snapshot;
use crate::text::is_unspaced;

/// The largest tree that the weights were fitted on. A larger one is not extrapolated to.
const FITTED_NOTES: f32 = 1500.0;
const LARGEST_UNIT: f32 = 7.5;

struct Evidence {
    /// Logarithms of the note's points, of the query's weight, and of the part of it in the note's head.
    points: f32,
    asked: f32,
    in_head: f32,
    /// Shares of the query's weight: in the note's head, anywhere in the note, and in no note at all.
    head_share: f32,
    covered: f32,
    unknown: f32,
    /// Zero for a tree of the fitted size, and less for a smaller one.
    size: f32,
}

impl Ranking {
    /// For a prompt that asked for no note, where a wrong one costs attention.
    pub(super) fn would_help(&self, ranked: &Ranked, snapshot: &Snapshot) -> bool {
        let Evidence {
            points,
            asked,
            in_head,
            unknown,
            size,
            ..
        } = self.evidence(ranked, snapshot);
        let log_odds = match ranked.cosine {
            None => 7.1 * points - 2.4 * asked + 0.47 * in_head - 1.45 * unknown - 5.1,
            Some(cosine) => {
                5.4 * points - 1.3 * asked + 0.2 * in_head - 1.3 * unknown + 12.8 * cosine - 7.6
            }
        };
        // A small tree has fewer notes to match by chance.
        log_odds > 0.2 * size
    }

    pub(super) fn answers(&self, ranked: &Ranked, snapshot: &Snapshot) -> bool {
        let Evidence {
            points,
            asked,
            head_share,
            covered,
            size,
            ..
        } = self.evidence(ranked, snapshot);
        let log_odds = match ranked.cosine {
            None => 6.0 * points - 2.1 * asked + 4.3 * head_share + 0.2 * size - 4.3,
            Some(cosine) => {
                4.7 * points - 1.45 * asked + 2.7 * head_share + 0.2 * size + 8.8 * cosine - 5.8
            }
        };
        // In a small tree every word is common, and even a note that has them all earns little.
        log_odds > 0.0 || covered > 0.9 && size < -2.0
    }

    fn evidence(&self, ranked: &Ranked, snapshot: &Snapshot) -> Evidence {
        let (concepts, unit) = (&self.concepts, rarity(1, snapshot).min(LARGEST_UNIT));
        let in_head = mass(&presence(ranked.found.in_head(), concepts), concepts);
        let weight_of = |test: &dyn Fn(&Concept) -> bool| {
            concepts
                .iter()
                .filter(|concept| concept.is_word && test(concept))
                .map(|concept| concept.weight * concept.rarity)
                .sum::<f32>()
        };
        // Without spaces, every second pair of characters straddles two words, and asks for nothing.
        let is_pair = |concept: &Concept| concept.typed.starts_with(is_unspaced);
        let asked = (self.query_mass - weight_of(&is_pair) / 2.0).max(f32::MIN_POSITIVE);
        let unknown =
            weight_of(&|concept| !is_pair(concept) && concept.rarity >= rarity(0, snapshot));
        Evidence {
            points: (0.3 + (ranked.points.total() - ranked.points.meaning) / unit).ln(),
            asked: (0.3 + asked / unit).ln(),
            in_head: (0.1 + in_head / unit).ln(),
            head_share: in_head / self.query_mass,
            covered: mass(&presence(ranked.found.all(), concepts), concepts) / self.query_mass,
            unknown: unknown / asked,
            size: (snapshot.note_count() as f32 / FITTED_NOTES).ln().min(0.0),
        }
    }
}
