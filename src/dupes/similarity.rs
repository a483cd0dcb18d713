//! How surely two rules are one: their cosine, less what each has in common with its neighbours anyway.

use rayon::prelude::*;

use super::profile::{Probe, Profile, weigh};
use super::rules::Rule;
use super::twins::Twins;
use super::{Relation, neighbours};
use crate::note::Source;

/// How many neighbours tell what is ordinary for a rule.
const NEIGHBOURS: usize = 10;
const NEIGHBOURS_IN_PROJECT: usize = 5;
/// What is ordinary at the least, where there are few neighbours to tell. More rules are alike by chance.
const FLOOR_PER_LOG_RULE: f32 = 0.035;
const MAX_FLOOR: f32 = 0.18;
/// Keeps a rule that is saved twenty times from hiding its own copies.
const ORDINARY_CAP: f32 = 0.45;
const ORDINARY_SHARE: f32 = 0.7;
/// The margin that scores 0.5.
const EVEN_MARGIN: f32 = 0.13;
/// The cosine of two vectors that tells neither for nor against.
const EVEN_MEANING: f32 = 0.63;
const MEANING_WEIGHT: f32 = 0.3;
/// Up to this many rules, vectors propose pairs too. Beyond it they only weigh those that words propose.
const MAX_RULES_PAIRED_BY_MEANING: usize = 3000;

pub(super) struct Comparison<'a> {
    pub rules: &'a [Rule<'a>],
    profiles: Vec<Profile>,
    /// Each rule's neighbours with their cosine, nearest first.
    neighbours: Vec<Vec<(u32, f32)>>,
    ordinary: Vec<Ordinary>,
}

/// How alike a rule and its neighbours are.
struct Ordinary {
    anywhere: f32,
    /// Without the nearest, which may be its copy. The others show what the project's vocabulary accounts for.
    in_project: f32,
}

#[derive(Clone, Copy)]
pub(super) struct Verdict {
    pub relation: Relation,
    /// By how much they are more alike than is ordinary.
    pub margin: f32,
}

/// A margin as a score from 0 to 1.
pub(super) fn score_of(margin: f32) -> f32 {
    margin.max(0.0).powi(2) / (margin.max(0.0).powi(2) + EVEN_MARGIN.powi(2))
}

impl<'a> Comparison<'a> {
    /// `among` is how many notes the rules were picked from.
    pub fn new(rules: &'a [Rule<'a>], mut profiles: Vec<Profile>, among: u32) -> Self {
        weigh(&mut profiles);
        let mut neighbours = neighbours::nearest(&profiles);
        let floor = (FLOOR_PER_LOG_RULE * (among.max(1) as f32).ln()).min(MAX_FLOOR);
        let settle = |(at, found): (usize, &mut Vec<(u32, f32)>)| {
            let rule = &rules[at];
            let alike =
                |&(other, cosine): &(u32, f32)| discounted(rule, &rules[other as usize], cosine);
            found.retain(|&(other, _)| may_pair(rule, &rules[other as usize]));
            found.sort_unstable_by(|a, b| alike(b).total_cmp(&alike(a)).then(a.0.cmp(&b.0)));
            let mean = |cosines: &mut dyn Iterator<Item = f32>, count: usize| {
                let nearest = cosines.chain(std::iter::repeat(0.0)).take(count);
                nearest
                    .map(|cosine| cosine.clamp(floor, ORDINARY_CAP))
                    .sum::<f32>()
                    / count as f32
            };
            let in_project = found
                .iter()
                .filter(|(other, _)| is_one_project(rule, &rules[*other as usize]))
                .skip(1);
            let count_in_project = in_project.clone().count().clamp(3, NEIGHBOURS_IN_PROJECT);
            let ordinary = Ordinary {
                anywhere: mean(&mut found.iter().map(alike), NEIGHBOURS),
                in_project: mean(&mut in_project.map(|(_, cosine)| *cosine), count_in_project),
            };
            found.truncate(NEIGHBOURS);
            if rules.len() <= MAX_RULES_PAIRED_BY_MEANING {
                let mut probe = Probe::default();
                for other in nearest_in_meaning(at, rules) {
                    found.push((
                        other as u32,
                        probe.load(&profiles[at]).cosine(&profiles[other]),
                    ));
                }
            }
            ordinary
        };
        let ordinary = neighbours
            .par_iter_mut()
            .enumerate()
            .with_min_len(64)
            .map(settle)
            .collect();
        Self {
            rules,
            profiles,
            neighbours,
            ordinary,
        }
    }

    /// The pairs that are worth a verdict, each once, with their cosine.
    pub fn pairs(&self) -> Vec<(usize, usize, f32)> {
        let mut pairs = Vec::new();
        for (a, found) in self.neighbours.iter().enumerate() {
            pairs.extend(
                found
                    .iter()
                    .map(|&(b, cosine)| (a.min(b as usize), a.max(b as usize), cosine)),
            );
        }
        pairs.par_sort_unstable_by_key(|&(a, b, cosine)| (a, b, cosine.to_bits()));
        pairs.dedup_by_key(|&mut (a, b, _)| (a, b));
        pairs
    }

    /// Rule `a` against each of `others`.
    pub fn verdicts(&self, a: usize, others: impl Iterator<Item = usize>) -> Vec<Verdict> {
        let mut probe = Probe::default();
        probe.load(&self.profiles[a]);
        others
            .map(|b| self.verdict(a, b, probe.cosine(&self.profiles[b])))
            .collect()
    }

    pub fn verdict(&self, a: usize, b: usize, cosine: f32) -> Verdict {
        let (first, second) = (&self.rules[a], &self.rules[b]);
        let usual = |Ordinary {
                         anywhere,
                         in_project,
                     }: &Ordinary| {
            if is_one_project(first, second) {
                anywhere.max(*in_project)
            } else {
                *anywhere
            }
        };
        let ordinary =
            ORDINARY_SHARE * f32::midpoint(usual(&self.ordinary[a]), usual(&self.ordinary[b]));
        let by_meaning = closeness_in_meaning(first, second).map_or(0.0, |cosine| {
            MEANING_WEIGHT
                * (f32::midpoint(cosine, discounted(first, second, cosine)) - EVEN_MEANING)
        });
        let margin = discounted(first, second, cosine) - ordinary + by_meaning;
        if margin <= 0.0 {
            return Verdict {
                relation: Relation::Duplicate,
                margin,
            };
        }
        let (discord, contradiction) = (
            first.stance.discord(&second.stance),
            first.stance.contradiction(&second.stance),
        );
        let twins = first.line.twins(&second.line);
        // One word in common is a subject, and not yet a rule.
        let margin = match first.line.overlap(&second.line) {
            (..2, _) if twins.is_none() && first.subject.overlap(&second.subject).0 < 2 => {
                margin / 2.0
            }
            (shared, all) => {
                let most = if is_one_project(first, second) {
                    1.0
                } else {
                    f32::MAX
                };
                margin * (0.8 + 0.42 * shared as f32 / all.max(1) as f32).min(most)
            }
        };
        if twins == Some(Twins::Distinct) {
            Verdict {
                relation: Relation::Duplicate,
                margin: margin * 0.2,
            }
        } else if twins == Some(Twins::Opposite)
            || contradiction.is_flat
            || contradiction.closest >= 0.5 && discord >= 0.45
        {
            // Opposite rules give opposite reasons, and so share fewer words than copies do.
            Verdict {
                relation: Relation::Conflict,
                margin: margin * 1.5,
            }
        } else {
            Verdict {
                relation: Relation::Duplicate,
                margin: margin * (1.0 - 0.6 * discord),
            }
        }
    }
}

fn is_one_project(a: &Rule<'_>, b: &Rule<'_>) -> bool {
    a.project.is_some() && a.project == b.project && a.source.is_topic() && b.source.is_topic()
}

/// The notes of one project share its vocabulary.
fn discounted(a: &Rule<'_>, b: &Rule<'_>, cosine: f32) -> f32 {
    if is_one_project(a, b) {
        cosine * 0.8
    } else {
        cosine
    }
}

fn may_pair(a: &Rule<'_>, b: &Rule<'_>) -> bool {
    // A MEMORY.md is meant to repeat its notes, and a long file to come back to its subject.
    let is_own_summary =
        a.place == b.place && [a, b].iter().any(|rule| rule.source == Source::MemoryIndex);
    let is_one_file = a
        .members
        .first()
        .zip(b.members.first())
        .is_some_and(|(a, b)| a.1.id == b.1.id);
    (a.is_wanted || b.is_wanted) && !is_own_summary && !is_one_file
}

fn closeness_in_meaning(a: &Rule<'_>, b: &Rule<'_>) -> Option<f32> {
    let (a, b) = (a.vector?, b.vector?);
    (a.coverage.min(b.coverage) >= 0.7).then(|| a.cosine(b))
}

fn nearest_in_meaning(at: usize, rules: &[Rule<'_>]) -> Vec<usize> {
    let others = (0..rules.len()).filter(|&other| other != at && rules[at].vector.is_some());
    let mut close: Vec<_> = others
        .filter_map(|other| Some((closeness_in_meaning(&rules[at], &rules[other])?, other)))
        .collect();
    close.sort_by(|a, b| b.0.total_cmp(&a.0));
    close.into_iter().take(3).map(|(_, other)| other).collect()
}
