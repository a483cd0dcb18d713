//! Each rule's nearest in meaning, which may share no word with it.
//!
//! This is a random projection tree: the rules are halved along a line between two of them until a
//! part is small enough to compare in full. Most people's notes are one part.

use rayon::prelude::*;

use super::tfidf::highest;
use whydex_models::Vector;

const COMPARED_IN_FULL: usize = 2000;

#[derive(Clone, Copy)]
struct Point<'a> {
    rule: usize,
    vector: &'a Vector,
}

/// For each rule, up to `count` others among those that `may_pair` with it.
pub(super) fn nearest(
    vectors: &[Option<&Vector>],
    count: usize,
    may_pair: impl Fn(usize, usize) -> bool + Sync,
) -> Vec<Vec<usize>> {
    let points = vectors
        .iter()
        .enumerate()
        .filter_map(|(rule, vector)| vector.map(|vector| Point { rule, vector }));
    let mut nearest = vec![Vec::new(); vectors.len()];
    for part in parts(points.collect()) {
        let search = |point: &Point<'_>| {
            let others = part.iter().filter(|other| may_pair(point.rule, other.rule));
            let scored = others.map(|other| (other.rule, point.vector.cosine(other.vector)));
            highest(scored.collect(), count)
        };
        let found: Vec<Vec<usize>> = part.par_iter().map(search).collect();
        for (point, found) in part.iter().zip(found) {
            nearest[point.rule] = found;
        }
    }
    nearest
}

fn parts(mut points: Vec<Point<'_>>) -> Vec<Vec<Point<'_>>> {
    if points.len() <= COMPARED_IN_FULL {
        return vec![points];
    }
    let (from, to) = (points[0].vector, points[points.len() / 2].vector);
    let position = |point: &Point<'_>| point.vector.cosine(to) - point.vector.cosine(from);
    points.sort_by_cached_key(|point| (position(point) * 1e6) as i32);
    let upper = points.split_off(points.len() / 2);
    let mut all = parts(points);
    all.extend(parts(upper));
    all
}
