//! A set of one snapshot's documents, with a bit for each.

/// A document's number within one snapshot.
pub type Doc = u32;

#[derive(Default)]
pub struct DocSet {
    words: Vec<u64>,
}

impl DocSet {
    /// An empty set, for documents below `limit`.
    pub(super) fn with_limit(limit: usize) -> Self {
        Self {
            words: vec![0; limit.div_ceil(u64::BITS as usize)],
        }
    }

    #[inline]
    pub(super) fn insert(&mut self, doc: Doc) {
        self.words[(doc / u64::BITS) as usize] |= 1 << (doc % u64::BITS);
    }

    pub(super) fn intersect(&mut self, other: &Self) {
        for (word, other) in self.words.iter_mut().zip(&other.words) {
            *word &= other;
        }
    }

    pub fn len(&self) -> u32 {
        self.words.iter().map(|word| word.count_ones()).sum()
    }

    /// In order.
    pub fn iter(&self) -> impl Iterator<Item = Doc> {
        (0..).zip(&self.words).flat_map(|(nth, &word)| {
            let mut left = word;
            std::iter::from_fn(move || {
                let bit = (left != 0).then(|| left.trailing_zeros())?;
                left &= left - 1;
                Some(nth * u64::BITS + bit)
            })
        })
    }
}
