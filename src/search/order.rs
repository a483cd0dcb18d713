//! Documents from the best score down, with equal scores in order of path. Only as many are sorted
//! as are asked for.

use std::collections::BinaryHeap;

use crate::catalog::Catalog;
use crate::index::Doc;

pub(super) struct BestFirst<'a> {
    catalog: &'a Catalog,
    /// Scores are not negative, so their bits order as they do.
    heap: BinaryHeap<(u32, Doc)>,
    /// The rest of one tie, last first, by place only.
    tied: Vec<(&'a [u8], Doc)>,
    /// The rest of that tie within one place, last first.
    ready: Vec<Doc>,
}

impl<'a> BestFirst<'a> {
    pub fn new(catalog: &'a Catalog, scored: impl Iterator<Item = (Doc, f32)>) -> Self {
        Self {
            catalog,
            heap: scored.map(|(doc, score)| (score.to_bits(), doc)).collect(),
            tied: Vec::new(),
            ready: Vec::new(),
        }
    }
}

impl Iterator for BestFirst<'_> {
    type Item = Doc;

    fn next(&mut self) -> Option<Doc> {
        let catalog = self.catalog;
        if self.ready.is_empty() && self.tied.is_empty() {
            let &(score, _) = self.heap.peek()?;
            while let Some(&(_, doc)) = self.heap.peek().filter(|(next, _)| *next == score) {
                self.tied
                    .push((catalog.place(doc).path.as_os_str().as_encoded_bytes(), doc));
                self.heap.pop();
            }
            self.tied.sort_unstable_by(|a, b| b.cmp(a));
        }
        if self.ready.is_empty() {
            let &(place, _) = self.tied.last()?;
            self.ready.extend(
                std::iter::from_fn(|| self.tied.pop_if(|(next, _)| *next == place))
                    .map(|(_, doc)| doc),
            );
            self.ready.sort_by_cached_key(|&doc| {
                std::cmp::Reverse((
                    catalog.snapshot.path(doc).ok(),
                    catalog.snapshot.row(doc).line,
                ))
            });
        }
        self.ready.pop()
    }
}
