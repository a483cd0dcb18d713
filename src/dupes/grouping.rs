//! From pairs to groups. Two groups join only if their members are alike on average, so none chains.

use foldhash::HashSet;
use rayon::prelude::*;

use super::Relation;
use super::similarity::{Comparison, Verdict, score_of};

/// Two large groups are judged by this many members of each.
const SAMPLE: usize = 4;

pub(super) struct Cluster {
    pub relation: Relation,
    pub score: f32,
    pub rules: Vec<usize>,
}

pub(super) fn group(comparison: &Comparison<'_>, threshold: f32) -> Vec<Cluster> {
    let judge = |(a, b, cosine)| {
        Some((comparison.verdict(a, b, cosine), a, b))
            .filter(|(verdict, ..)| score_of(verdict.margin) >= threshold)
    };
    let mut pairs: Vec<(Verdict, usize, usize)> = comparison
        .pairs()
        .into_par_iter()
        .with_min_len(256)
        .filter_map(judge)
        .collect();
    pairs.par_sort_by(|x, y| y.0.margin.total_cmp(&x.0.margin));

    let count = comparison.rules.len();
    let mut group_of: Vec<usize> = (0..count).collect();
    let mut members: Vec<Vec<usize>> = (0..count).map(|rule| vec![rule]).collect();
    // A group is as strong as its weakest join.
    let mut scores = vec![1.0_f32; count];
    let mut refused = HashSet::default();
    for &(verdict, a, b) in pairs
        .iter()
        .filter(|(verdict, ..)| verdict.relation == Relation::Duplicate)
    {
        let (mut kept, mut joined) = (group_of[a], group_of[b]);
        if (members[kept].len(), kept) < (members[joined].len(), joined) {
            std::mem::swap(&mut kept, &mut joined);
        }
        let meeting = [kept, joined].map(|group| (group, members[group].len().min(SAMPLE)));
        if kept == joined || refused.contains(&meeting) {
            continue;
        }
        let margin = if members[kept].len() == 1 {
            Some(verdict.margin)
        } else {
            mean_margin(comparison, &members[joined], &members[kept])
        };
        match margin.map(score_of).filter(|&score| score >= threshold) {
            Some(score) => {
                scores[kept] = scores[kept].min(scores[joined]).min(score);
                let moved = std::mem::take(&mut members[joined]);
                moved.iter().for_each(|&rule| group_of[rule] = kept);
                members[kept].extend(moved);
            }
            None => drop(refused.insert(meeting)),
        }
    }

    // One conflict stands for all between the same two groups.
    let mut opposed = HashSet::default();
    let is_new = |&&(verdict, a, b): &&(Verdict, usize, usize)| {
        let (a, b) = (group_of[a], group_of[b]);
        verdict.relation == Relation::Conflict && a != b && opposed.insert((a.min(b), a.max(b)))
    };
    let conflict = |&(verdict, a, b): &(Verdict, usize, usize)| Cluster {
        relation: Relation::Conflict,
        score: score_of(verdict.margin),
        rules: vec![a, b],
    };
    let mut clusters: Vec<Cluster> = pairs.iter().filter(is_new).map(conflict).collect();
    for (mut rules, score) in members.into_iter().zip(scores) {
        rules.sort_unstable();
        match rules[..] {
            [only] if comparison.rules[only].members.len() > 1 => clusters.push(Cluster {
                relation: Relation::Identical,
                score,
                rules,
            }),
            [_, _, ..] => clusters.push(Cluster {
                relation: Relation::Duplicate,
                score,
                rules,
            }),
            _ => {}
        }
    }
    clusters
}

/// `None` if any two conflict.
fn mean_margin(comparison: &Comparison<'_>, these: &[usize], those: &[usize]) -> Option<f32> {
    let verdicts: Vec<Verdict> = these
        .iter()
        .take(SAMPLE)
        .flat_map(|&rule| comparison.verdicts(rule, those.iter().copied().take(SAMPLE)))
        .collect();
    let agree = verdicts
        .iter()
        .all(|verdict| verdict.relation != Relation::Conflict);
    agree
        .then(|| verdicts.iter().map(|verdict| verdict.margin).sum::<f32>() / verdicts.len() as f32)
}
