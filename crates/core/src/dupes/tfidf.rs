//! TF-IDF vectors, and each one's nearest at a cost that does not grow with their number.

use std::cmp::Ordering;

use foldhash::HashMap;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

/// The search for a vector's nearest follows this many of its heaviest terms.
const TERMS_FOLLOWED: usize = 24;
/// A term leads only to the vectors in which it weighs most: its champion list.
const CHAMPIONS: usize = 80;

/// The hash of a stem.
type Term = u32;

#[derive(Clone, Copy)]
struct WeightedTerm {
    term: Term,
    weight: f32,
}

/// Term frequencies, and after [`weigh`] a TF-IDF vector of length one, sorted by term.
#[derive(Default)]
pub(super) struct TermVector(Vec<WeightedTerm>);

impl TermVector {
    pub fn count(&mut self, stem: &str, weight: f32) {
        let term = xxh3_64(stem.as_bytes()) as Term;
        match self.0.binary_search_by_key(&term, |entry| entry.term) {
            Ok(at) => self.0[at].weight += weight,
            Err(at) => self.0.insert(at, WeightedTerm { term, weight }),
        }
    }

    /// Zero if all that the two share is one word among others, which is a subject and not a rule.
    pub fn cosine(&self, other: &Self) -> f32 {
        let (mut ours, mut theirs) = (0, 0);
        let (mut sum, mut shared) = (0.0, 0);
        while let (Some(a), Some(b)) = (self.0.get(ours), other.0.get(theirs)) {
            match a.term.cmp(&b.term) {
                Ordering::Less => ours += 1,
                Ordering::Greater => theirs += 1,
                Ordering::Equal => {
                    sum += a.weight * b.weight;
                    shared += 1;
                    ours += 1;
                    theirs += 1;
                }
            }
        }
        let has_other_words = self.0.len().max(other.0.len()) > 1;
        if shared == 1 && has_other_words {
            0.0
        } else {
            sum
        }
    }

    fn heaviest(&self) -> Vec<WeightedTerm> {
        let mut entries = self.0.clone();
        entries.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        entries.truncate(TERMS_FOLLOWED);
        entries
    }
}

/// Turns frequencies into weights. IDF is raised to `idf_power`, which is below one because rules
/// are made of common words, and the rare ones name a project's own things.
pub(super) fn weigh(mut vectors: Vec<&mut TermVector>, idf_power: f32) {
    let mut document_frequency = HashMap::<Term, f32>::default();
    for entry in vectors.iter().flat_map(|vector| &vector.0) {
        *document_frequency.entry(entry.term).or_default() += 1.0;
    }
    let count = vectors.len() as f32;
    vectors.par_iter_mut().with_min_len(256).for_each(|vector| {
        for entry in &mut vector.0 {
            let idf = (count / document_frequency[&entry.term]).ln_1p();
            entry.weight = entry.weight.ln_1p() * idf.powf(idf_power);
        }
        let squares: f32 = vector.0.iter().map(|entry| entry.weight.powi(2)).sum();
        for entry in &mut vector.0 {
            entry.weight /= squares.sqrt();
        }
    });
}

struct Champion {
    vector: usize,
    weight: f32,
}

/// For each vector, up to `count` others that are likely to be its nearest, among those that
/// `may_pair` with it.
pub(super) fn nearest(
    vectors: &[&TermVector],
    count: usize,
    may_pair: impl Fn(usize, usize) -> bool + Sync,
) -> Vec<Vec<usize>> {
    let heaviest: Vec<Vec<WeightedTerm>> =
        vectors.par_iter().map(|vector| vector.heaviest()).collect();
    let mut champions = HashMap::<Term, Vec<Champion>>::default();
    for (vector, entries) in heaviest.iter().enumerate() {
        for &WeightedTerm { term, weight } in entries {
            let postings = champions.entry(term).or_default();
            postings.push(Champion { vector, weight });
        }
    }
    for postings in champions.values_mut() {
        postings.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        postings.truncate(CHAMPIONS);
    }

    let search = |sums: &mut HashMap<usize, f32>, (at, entries): (usize, &Vec<WeightedTerm>)| {
        for entry in entries {
            for posting in &champions[&entry.term] {
                *sums.entry(posting.vector).or_default() += entry.weight * posting.weight;
            }
        }
        let mut found: Vec<(usize, f32)> = sums.drain().collect();
        found.retain(|&(other, _)| may_pair(at, other));
        highest(found, count)
    };
    heaviest
        .par_iter()
        .enumerate()
        .with_min_len(128)
        .map_init(HashMap::default, search)
        .collect()
}

/// The `count` items with the highest scores, in no order. Of equals, the lower item is taken.
pub(super) fn highest(mut scored: Vec<(usize, f32)>, count: usize) -> Vec<usize> {
    if scored.len() > count {
        scored.select_nth_unstable_by(count, |a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    }
    scored.iter().take(count).map(|&(item, _)| item).collect()
}
