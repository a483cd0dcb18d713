//! Documents from the best score down, with equal scores in order of path. Only as many are sorted
//! as are asked for.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::corpus::Corpus;
use crate::index::Doc;

pub struct BestFirst<'a, C> {
    corpus: &'a C,
    /// Scores are not negative, so their bits are in the same order as they are.
    heap: BinaryHeap<(u32, Doc)>,
    /// The documents that share the best remaining score, sorted by folder only, since a path costs
    /// a look at the index. The next one is last.
    tied: Vec<(&'a [u8], Doc)>,
    /// The tied documents of one folder, sorted by path. The next one is last.
    ready: Vec<Doc>,
}

impl<'a, C: Corpus> BestFirst<'a, C> {
    pub fn new(corpus: &'a C, scored: impl Iterator<Item = (Doc, f32)>) -> Self {
        let heap = scored.map(|(doc, score)| (score.to_bits(), doc)).collect();
        Self {
            corpus,
            heap,
            tied: Vec::new(),
            ready: Vec::new(),
        }
    }

    fn take_next_tie(&mut self) {
        let best = self.heap.peek().map(|&(score, _)| score);
        while let Some(&(score, doc)) = self.heap.peek()
            && Some(score) == best
        {
            self.tied.push((self.corpus.folder(doc), doc));
            self.heap.pop();
        }
        self.tied.sort_unstable_by_key(|&tied| Reverse(tied));
    }

    fn take_next_folder(&mut self) {
        let first = self.tied.last().map(|&(folder, _)| folder);
        while let Some((_, doc)) = self.tied.pop_if(|(folder, _)| Some(*folder) == first) {
            self.ready.push(doc);
        }
        self.ready
            .sort_by_cached_key(|&doc| Reverse(self.corpus.position(doc)));
    }
}

impl<C: Corpus> Iterator for BestFirst<'_, C> {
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
