//! Average-linkage clustering over a sparse graph. Two clusters join only if their members are
//! alike on average, so a chain of items that each resemble the next does not become one cluster.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashSet;

/// Two large clusters are judged by this many members of each.
const SAMPLE: usize = 4;

#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub a: usize,
    pub b: usize,
    /// From 0 to 1.
    pub score: f32,
}

/// Items in the order in which they joined, which keeps like ones adjacent.
pub(super) struct Cluster {
    pub items: Vec<usize>,
    /// That of its weakest join.
    pub score: f32,
}

pub(super) struct Clusters {
    /// A cluster that has joined another is left empty.
    clusters: Vec<Cluster>,
    cluster_of: Vec<usize>,
}

impl Clusters {
    /// The clusters of `count` items after `joins`.
    pub fn after(count: usize, joins: &[Edge]) -> Self {
        let alone = |item| Cluster {
            items: vec![item],
            score: 1.0,
        };
        let mut clusters = Self {
            clusters: (0..count).map(alone).collect(),
            cluster_of: (0..count).collect(),
        };
        for &edge in joins {
            clusters.join(edge);
        }
        clusters
    }

    /// A number that is the same for the items of one cluster.
    pub fn of(&self, item: usize) -> usize {
        self.cluster_of[item]
    }

    pub fn iter(&self) -> impl Iterator<Item = &Cluster> {
        let clusters = self.clusters.iter();
        clusters.filter(|cluster| !cluster.items.is_empty())
    }

    fn sample(&self, item: usize) -> &[usize] {
        let items = &self.clusters[self.of(item)].items;
        &items[..items.len().min(SAMPLE)]
    }

    fn join(&mut self, edge: Edge) {
        let mut both = [self.of(edge.a), self.of(edge.b)];
        both.sort_by_key(|&cluster| Reverse(self.clusters[cluster].items.len()));
        let [larger, smaller] = both;
        let moved = std::mem::take(&mut self.clusters[smaller].items);
        for &item in &moved {
            self.cluster_of[item] = larger;
        }
        self.clusters[larger].items.extend(moved);
        self.clusters[larger].score = edge.score;
    }
}

/// The joins that score at least `threshold`, strongest first. Those for a higher threshold are the
/// start of this list. `score` gives `None` for two items that must stay apart.
pub(super) fn joins(
    count: usize,
    edges: &[Edge],
    threshold: f32,
    score: impl Fn(usize, usize) -> Option<f32>,
) -> Vec<Edge> {
    // The bits of a float that is not negative sort as the float does.
    let queued = |edge: Edge| (edge.score.to_bits(), Reverse((edge.a, edge.b)));
    let mut queue: BinaryHeap<_> = edges.iter().copied().map(queued).collect();
    let mut clusters = Clusters::after(count, &[]);
    let mut joins = Vec::new();
    let mut refused = HashSet::default();
    while let Some((bits, Reverse((a, b)))) = queue.pop() {
        let edge = Edge {
            a,
            b,
            score: f32::from_bits(bits),
        };
        let (ours, theirs) = (clusters.sample(a), clusters.sample(b));
        let samples = (ours[0], ours.len(), theirs[0], theirs.len());
        if clusters.of(a) == clusters.of(b) || refused.contains(&samples) {
            continue;
        }
        match mean_score(ours, theirs, &score).filter(|&mean| mean >= threshold) {
            // The clusters are less alike than this edge, so stronger joins go first.
            Some(mean) if mean < edge.score => queue.push(queued(Edge {
                score: mean,
                ..edge
            })),
            Some(_) => {
                clusters.join(edge);
                joins.push(edge);
            }
            None => {
                refused.insert(samples);
            }
        }
    }
    joins
}

fn mean_score(
    ours: &[usize],
    theirs: &[usize],
    score: impl Fn(usize, usize) -> Option<f32>,
) -> Option<f32> {
    let mut sum = 0.0;
    for &a in ours {
        for &b in theirs {
            sum += score(a, b)?;
        }
    }
    Some(sum / (ours.len() * theirs.len()) as f32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_higher_threshold_gives_the_first_joins_of_a_lower_one() {
        let mut random = fastrand::Rng::with_seed(7);
        let points: Vec<f32> = (0..60).map(|_| random.f32()).collect();
        let score = |a: usize, b: usize| 1.0 - (points[a] - points[b]).abs();
        let joins_at = |threshold: f32| -> Vec<(usize, usize, f32)> {
            let pairs = (0..60).flat_map(|b| (0..b).map(move |a| (a, b)));
            let mut edges: Vec<Edge> = pairs
                .map(|(a, b)| Edge {
                    a,
                    b,
                    score: score(a, b),
                })
                .collect();
            edges.retain(|edge| edge.score >= threshold);
            let joins = joins(60, &edges, threshold, |a, b| Some(score(a, b)));
            joins
                .iter()
                .map(|join| (join.a, join.b, join.score))
                .collect()
        };
        let all = joins_at(0.0);
        assert_eq!(all.len(), 59);
        for threshold in [0.7, 0.9, 0.98] {
            let count = all.partition_point(|join| join.2 >= threshold);
            assert_eq!(joins_at(threshold), all[..count]);
        }
    }
}
