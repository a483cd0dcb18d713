//! Documents from the best score down, with equal scores in order of path.
//!
//! Each document has a ceiling, which is cheap, and a score, which is not. Documents are scored in
//! bands from the highest ceiling down, and only as far as is needed to be sure of the next one.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::collection::Collection;
use crate::index::Doc;

/// The ceiling of a document that is no candidate.
pub const LEFT_OUT: f32 = -1.0;
/// Each band reaches down to this share of the one before.
const BAND: f32 = 0.75;
/// Below this share of the highest ceiling, one band takes all the rest.
const LAST_BAND: f32 = 0.02;
/// So many ceilings are compared at once, which the compiler does in vector registers.
const LANES: usize = 16;

pub struct BestFirst<'a, F> {
    collection: &'a Collection<'a>,
    ceilings: Vec<f32>,
    highest: f32,
    /// `None` for a document that is not wanted after all.
    score: F,
    /// Every document with a ceiling of at least this has been scored.
    floor: f32,
    /// Scores are not negative, so their bits are in the same order as they are.
    heap: BinaryHeap<(u32, Doc)>,
    /// The documents that share the best remaining score, sorted by folder only, since a path costs
    /// a look at the index. The next one is last.
    tied: Vec<(&'a [u8], Doc)>,
    /// The tied documents of one folder, sorted by path. The next one is last.
    ready: Vec<Doc>,
}

impl<'a, F: Fn(Doc) -> Option<f32>> BestFirst<'a, F> {
    pub fn new(collection: &'a Collection<'a>, ceilings: Vec<f32>, score: F) -> Self {
        // As signed integers, the bits put what is left out below all else.
        let bits = ceilings
            .iter()
            .map(|ceiling| ceiling.to_bits().cast_signed());
        Self {
            collection,
            highest: f32::from_bits(bits.fold(0, i32::max).cast_unsigned()),
            ceilings,
            score,
            floor: f32::INFINITY,
            heap: BinaryHeap::new(),
            tied: Vec::new(),
            ready: Vec::new(),
        }
    }

    fn score_next_band(&mut self) {
        let mut floor = BAND * self.floor.min(self.highest);
        if floor < LAST_BAND * self.highest {
            floor = 0.0;
        }
        let band = floor..self.floor;
        for (first, ceilings) in (0..).step_by(LANES).zip(self.ceilings.chunks(LANES)) {
            if !ceilings
                .iter()
                .fold(false, |any, &ceiling| any | (ceiling >= floor))
            {
                continue;
            }
            for (doc, ceiling) in (first..).zip(ceilings) {
                if band.contains(ceiling)
                    && let Some(score) = (self.score)(doc)
                {
                    debug_assert!(score <= *ceiling, "{score} is above its ceiling {ceiling}");
                    self.heap.push((score.to_bits(), doc));
                }
            }
        }
        self.floor = floor;
    }

    fn best_score(&self) -> Option<f32> {
        self.heap.peek().map(|&(bits, _)| f32::from_bits(bits))
    }

    fn take_next_tie(&mut self) {
        while self.floor > 0.0 && self.best_score().is_none_or(|best| best < self.floor) {
            self.score_next_band();
        }
        let best = self.heap.peek().map(|&(score, _)| score);
        while let Some(&(score, doc)) = self.heap.peek()
            && Some(score) == best
        {
            self.tied.push((self.collection.folder(doc), doc));
            self.heap.pop();
        }
        self.tied.sort_unstable_by_key(|&tied| Reverse(tied));
    }

    fn take_next_folder(&mut self) {
        let first = self.tied.last().map(|&(folder, _)| folder);
        while let Some((_, doc)) = self.tied.pop_if(|(folder, _)| Some(*folder) == first) {
            self.ready.push(doc);
        }
        let index = self.collection.index();
        (self.ready)
            .sort_by_cached_key(|&doc| Reverse((index.path(doc).ok(), index.row(doc).line)));
    }
}

impl<F: Fn(Doc) -> Option<f32>> Iterator for BestFirst<'_, F> {
    type Item = Doc;

    fn next(&mut self) -> Option<Doc> {
        if self.ready.is_empty() {
            if self.tied.is_empty() {
                self.take_next_tie();
            }
            self.take_next_folder();
        }
        self.ready.pop()
    }
}
