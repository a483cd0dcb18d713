//! From pairs to groups: clusters of duplicates, and the conflicts between clusters.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashSet;
use rayon::prelude::*;

use super::comparison::Comparison;
use super::group::{Member, Relation};
use super::linkage::{self, Clusters, Edge};
use super::rule::{Rule, quoted};
use super::stance::Agreement;
use whydex_sources::store::kept::group_key;

/// The joins of duplicates and the conflicts that score at least some threshold, strongest first.
pub(super) struct Graph<'a> {
    rules: &'a [Rule<'a>],
    joins: Vec<Edge>,
    conflicts: Vec<Edge>,
}

/// A group before any filter.
pub(super) struct WholeGroup {
    score: f32,
    rules: Vec<usize>,
    /// The pairs of its rules that conflict. A group of duplicates has none.
    conflicts: Vec<Edge>,
}

/// What a filter leaves of a group.
pub(super) struct ShownGroup {
    pub key: String,
    pub relation: Relation,
    pub score: f32,
    pub copies: Vec<Member>,
}

impl<'a> Graph<'a> {
    pub fn new(comparison: &'a Comparison<'a>, threshold: f32) -> Self {
        let judge = |&(a, b): &(usize, usize)| {
            let (relation, score) = comparison.judge(a, b, threshold)?;
            let (ours, theirs) = (&comparison.rules[a], &comparison.rules[b]);
            let is_reference =
                relation == Relation::Duplicate && (ours.cites(theirs) || theirs.cites(ours));
            (!is_reference).then_some((Edge { a, b, score }, relation))
        };
        let judged: Vec<(Edge, Relation)> = comparison.pairs.par_iter().filter_map(judge).collect();
        let edges = |wanted: Relation| -> Vec<Edge> {
            let edges = judged.iter().filter(|(_, relation)| *relation == wanted);
            edges.map(|(edge, _)| *edge).collect()
        };
        let agreement = |a, b| match comparison.relation(a, b) {
            Some(Relation::Conflict) => None,
            Some(_) => Some(comparison.likeness(a, b)),
            None => Some(0.0),
        };
        let rules = &comparison.rules[..];
        let duplicates = edges(Relation::Duplicate);
        let mut conflicts = edges(Relation::Conflict);
        conflicts.sort_by(|a, b| b.score.total_cmp(&a.score));
        Self {
            rules,
            joins: linkage::joins(rules.len(), &duplicates, threshold, agreement),
            conflicts,
        }
    }

    pub fn groups_at(&self, threshold: f32) -> Vec<WholeGroup> {
        let passing = |edges: &[Edge]| edges.partition_point(|edge| edge.score >= threshold);
        let clusters = Clusters::after(self.rules.len(), &self.joins[..passing(&self.joins)]);
        let mut groups: Vec<WholeGroup> = clusters
            .iter()
            .filter(|cluster| {
                cluster.items.len() > 1 || self.rules[cluster.items[0]].copies.len() > 1
            })
            .map(|cluster| WholeGroup {
                score: cluster.score,
                rules: cluster.items.clone(),
                conflicts: Vec::new(),
            })
            .collect();

        // All the conflicts between two clusters are one group.
        let mut by_clusters = BTreeMap::<(usize, usize), Vec<Edge>>::new();
        for &edge in &self.conflicts[..passing(&self.conflicts)] {
            let (a, b) = (clusters.of(edge.a), clusters.of(edge.b));
            by_clusters
                .entry((a.min(b), a.max(b)))
                .or_default()
                .push(edge);
        }
        groups.extend(by_clusters.into_values().map(|conflicts| WholeGroup {
            score: conflicts[0].score,
            rules: ends(conflicts.iter()),
            conflicts,
        }));
        groups
    }
}

fn ends<'a>(edges: impl Iterator<Item = &'a Edge>) -> Vec<usize> {
    let mut rules: Vec<usize> = edges.flat_map(|edge| [edge.a, edge.b]).collect();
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
        let rules = &comparison.rules;
        let mut shown = self.rules.clone();
        shown.retain(|&rule| !rules[rule].is_stub && rules[rule].copies.iter().any(&is_shown));
        // The evidence of a conflict is where the two part ways, which a headline may not show.
        let mut quoted_by_statement = HashSet::default();
        let relation = if self.conflicts.is_empty() {
            match shown.len() {
                1 => Relation::Identical,
                _ => Relation::Duplicate,
            }
        } else {
            let mut conflicts = self.conflicts.clone();
            let is_left = |rule| shown.binary_search(&rule).is_ok();
            conflicts.retain(|edge| is_left(edge.a) && is_left(edge.b));
            for &Edge { a, b, .. } in &conflicts {
                if let Agreement::Oppose(in_statement) =
                    rules[a].stance().towards(rules[b].stance())
                {
                    let sides = [a, b].into_iter().zip(in_statement);
                    quoted_by_statement.extend(sides.filter(|side| side.1).map(|side| side.0));
                }
            }
            shown = ends(conflicts.iter());
            Relation::Conflict
        };

        let mut copies = Vec::new();
        for rule in shown {
            for copy in rules[rule].copies.iter().filter(|copy| is_shown(copy)) {
                let mut copy = copy.clone();
                if quoted_by_statement.contains(&rule) && !rules[rule].statement.is_empty() {
                    copy.quote = quoted(&rules[rule].statement);
                }
                copies.push(copy);
            }
        }
        copies.sort_by_key(|copy| {
            let note = &copy.note;
            (!note.source.holds_one_subject(), Reverse(note.modified))
        });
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
        })
    }
}
