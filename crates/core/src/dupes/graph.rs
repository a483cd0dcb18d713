//! From pairs to groups: clusters of duplicates, and the conflicts between clusters.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::comparison::{Comparison, HIGHEST_SCORE};
use super::group::{Member, Relation};
use super::judging::{RuleKey, Verdicts};
use super::linkage::{self, Clusters, Edge};
use super::rule::Rule;
use whydex_sources::store::kept::group_key;

/// The joins of duplicates and the conflicts that score at least some threshold, strongest first.
pub(super) struct Graph<'a> {
    rules: &'a [Rule<'a>],
    joins: Vec<Edge>,
    conflicts: Vec<Edge>,
    /// The camps of the conflicts that a judge has found.
    judged_conflicts: Vec<[Vec<usize>; 2]>,
}

/// A group before any filter.
pub(super) struct WholeGroup {
    score: f32,
    rules: Vec<usize>,
    /// How many of the rules are the first camp, if it is a conflict.
    first_camp: Option<usize>,
    /// Whether one of its rules is in a conflict.
    is_contested: bool,
}

/// What a filter leaves of a group.
pub(super) struct ShownGroup {
    pub key: String,
    pub relation: Relation,
    pub score: f32,
    pub copies: Vec<Member>,
    pub is_contested: bool,
}

impl<'a> Graph<'a> {
    pub fn new(comparison: &'a Comparison<'a>, threshold: f32, verdicts: &Verdicts) -> Self {
        let rules = &comparison.rules[..];
        let labels = Vec::from_iter(rules.iter().map(|rule| verdicts.group_of(rule.key())));
        let verdict = |a: usize, b: usize| Some([labels[a]?, labels[b]?]);
        let by_wording = |&(a, b): &(usize, usize)| {
            let (ours, theirs) = (&rules[a], &rules[b]);
            // The judge has the last word, unless it has overlooked a plain negation.
            let is_overlooked =
                || ours.is_negation_of(theirs) && !verdicts.are_opposed([ours.key(), theirs.key()]);
            if verdict(a, b).is_some() && !is_overlooked() {
                return None;
            }
            let (relation, score) = comparison.judge(a, b, threshold)?;
            let is_reference =
                relation == Relation::Duplicate && (ours.cites(theirs) || theirs.cites(ours));
            (!is_reference).then_some((Edge { a, b, score }, relation))
        };
        let found: Vec<(Edge, Relation)> =
            comparison.pairs.par_iter().filter_map(by_wording).collect();
        let edges = |wanted: Relation| -> Vec<Edge> {
            let edges = found.iter().filter(|(_, relation)| *relation == wanted);
            edges.map(|(edge, _)| *edge).collect()
        };
        let mut conflicts = edges(Relation::Conflict);
        conflicts.sort_by(|a, b| b.score.total_cmp(&a.score));

        let mut judged = HashMap::<RuleKey, Vec<usize>>::default();
        for (rule, label) in labels.iter().enumerate() {
            if let Some(label) = *label {
                judged.entry(label).or_default().push(rule);
            }
        }
        for both in conflicts.iter().filter_map(|edge| verdict(edge.a, edge.b)) {
            if both[0] == both[1] {
                judged.remove(&both[0]);
            }
        }
        let agreement = |a, b| match verdict(a, b) {
            Some([ours, theirs]) => {
                (ours == theirs && judged.contains_key(&ours)).then_some(HIGHEST_SCORE)
            }
            None if comparison.may_be_opposites(a, b) => None,
            None => Some(
                comparison
                    .relation(a, b)
                    .map_or(0.0, |_| comparison.likeness(a, b)),
            ),
        };
        let mut duplicates = edges(Relation::Duplicate);
        duplicates.extend(judged.values().flat_map(|group| {
            let (a, score) = (group[0], HIGHEST_SCORE);
            group[1..].iter().map(move |&b| Edge { a, b, score })
        }));
        let members = |camp: &Vec<RuleKey>| {
            let groups = camp
                .iter()
                .filter_map(|&key| judged.get(&verdicts.group_of(key)?));
            distinct(
                groups
                    .flatten()
                    .copied()
                    .filter(|&it| camp.contains(&rules[it].key())),
            )
        };
        let judged_conflicts = verdicts.conflicts().iter();
        Self {
            rules,
            joins: linkage::joins(rules.len(), &duplicates, threshold, agreement),
            conflicts,
            judged_conflicts: (judged_conflicts.map(|camps| camps.each_ref().map(members)))
                .filter(|camps| camps.iter().all(|camp| !camp.is_empty()))
                .collect(),
        }
    }

    pub fn groups_at(&self, threshold: f32) -> Vec<WholeGroup> {
        let passing = |edges: &[Edge]| edges.partition_point(|edge| edge.score >= threshold);
        let clusters = Clusters::after(self.rules.len(), &self.joins[..passing(&self.joins)]);

        // All the conflicts between two clusters are one group.
        let mut by_clusters = BTreeMap::<[usize; 2], (f32, Vec<[usize; 2]>)>::new();
        for edge in &self.conflicts[..passing(&self.conflicts)] {
            let mut ends = [edge.a, edge.b];
            ends.sort_by_key(|&rule| clusters.of(rule));
            let between = by_clusters.entry(ends.map(|rule| clusters.of(rule)));
            between.or_insert((edge.score, Vec::new())).1.push(ends);
        }
        let by_wording = by_clusters.into_values().map(|(score, pairs)| {
            (
                score,
                [0, 1].map(|side| distinct(pairs.iter().map(|it| it[side]))),
            )
        });
        let judged = (self.judged_conflicts.iter()).map(|camps| (HIGHEST_SCORE, camps.clone()));
        let conflicts = by_wording.chain(judged).filter(|it| it.0 >= threshold);
        let mut groups = Vec::from_iter(conflicts.map(|(score, camps)| WholeGroup {
            score,
            rules: camps.concat(),
            first_camp: Some(camps[0].len()),
            is_contested: true,
        }));

        let contested = HashSet::from_iter(groups.iter().flat_map(|it| it.rules.clone()));
        let duplicates = clusters.iter().filter(|cluster| {
            cluster.items.len() > 1 || self.rules[cluster.items[0]].copies.len() > 1
        });
        groups.extend(duplicates.map(|cluster| WholeGroup {
            score: cluster.score,
            rules: cluster.items.clone(),
            first_camp: None,
            is_contested: cluster.items.iter().any(|rule| contested.contains(rule)),
        }));
        groups
    }
}

fn distinct(rules: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut rules: Vec<usize> = rules.collect();
    rules.sort_unstable();
    rules.dedup();
    rules
}

pub(super) fn fingerprints<'a>(members: impl IntoIterator<Item = &'a Member>) -> Vec<String> {
    let members = members.into_iter();
    members.map(|member| member.fingerprint.clone()).collect()
}

impl WholeGroup {
    pub fn key(&self, comparison: &Comparison<'_>) -> String {
        let rules = self.rules.iter().map(|&rule| &comparison.rules[rule]);
        group_key(&fingerprints(rules.flat_map(|rule| &rule.copies)))
    }

    /// `None` if what `is_shown` is no longer a group.
    pub fn shown(
        &self,
        comparison: &Comparison<'_>,
        is_shown: impl Fn(&Member) -> bool,
    ) -> Option<ShownGroup> {
        let (mut copies, mut shown_rules) = (Vec::new(), 0);
        for (nth, rule) in self
            .rules
            .iter()
            .map(|&at| &comparison.rules[at])
            .enumerate()
        {
            let camp = self.first_camp.map(|first| if nth < first { 1 } else { 2 });
            let shown = rule
                .copies
                .iter()
                .filter(|it| !rule.is_stub && is_shown(it));
            let before = copies.len();
            copies.extend(shown.map(|copy| Member {
                camp,
                ..copy.clone()
            }));
            shown_rules += usize::from(copies.len() > before);
        }
        copies.sort_by_key(|copy| {
            let note = &copy.note;
            (
                copy.camp,
                !note.source.holds_one_subject(),
                Reverse(note.modified),
            )
        });
        let relation = match self.first_camp {
            Some(_) if copies.first()?.camp == copies.last()?.camp => return None,
            Some(_) => Relation::Conflict,
            None if shown_rules == 1 => Relation::Identical,
            None => Relation::Duplicate,
        };
        // Two paragraphs of one file may have been joined by a third that is not shown.
        let is_in_other_file = |copy: &Member| copy.note.path != copies[0].note.path;
        copies.iter().any(is_in_other_file).then(|| ShownGroup {
            key: self.key(comparison),
            relation,
            score: match relation {
                Relation::Identical => 1.0,
                _ => self.score,
            },
            copies,
            is_contested: self.is_contested,
        })
    }
}
