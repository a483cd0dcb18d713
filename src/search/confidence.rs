//! Whether a note really answers, as opposed to being the best of a bad lot.

use super::bm25f::rarity;
use super::matches::{mass, presence};
use super::rank::{Ranked, Ranking};
use crate::index::Snapshot;

impl Ranking {
    pub(super) fn features(&self, ranked: &Ranked, snapshot: &Snapshot) -> Vec<f32> {
        let c = &self.concepts;
        let unknown: f32 =
            c.iter().filter(|x| x.is_word && x.rarity >= rarity(0, snapshot)).map(|x| x.weight * x.rarity).sum();
        let present = presence(ranked.found.all(), c);
        vec![
            snapshot.note_count() as f32,
            rarity(1, snapshot),
            self.query_mass,
            ranked.points.total() - ranked.points.meaning,
            mass(&present, c),
            mass(&presence(ranked.found.in_head(), c), c),
            ranked.found.passage_mass(c),
            ranked.points.nearness,
            unknown,
            ranked.cosine.unwrap_or(-1.0),
            c.iter().filter(|x| x.is_word).map(|x| x.weight).sum(),
            c.iter().zip(&present).filter(|(x, _)| x.is_word).map(|(x, p)| x.weight * p).sum(),
        ]
    }
}
