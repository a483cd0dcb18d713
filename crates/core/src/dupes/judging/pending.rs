//! Which batches a judge has yet to answer. A rule is compared once, when it is new: with the other
//! new rules of its topic, and with the nearest of those that were compared before.

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::batch::{Batch, Line, Task, topics};
use super::short_rule::line_of;
use super::verdicts::Verdicts;
use crate::catalog::{Catalog, Filter, Selection};
use crate::dupes::comparison::Comparison;
use crate::dupes::content::start_of;
use crate::dupes::digest::in_one_line;
use crate::dupes::group::Group;
use crate::dupes::rule::{Rule, is_users};
use crate::dupes::tfidf::highest;
use crate::index::{Row, kind_hash};
use whydex_text::note::Source;

/// So many rules fit one prompt, and one result of a tool. With no more than that, none is filed.
const MAX_RULES: usize = 150;
/// Small topics and groups share a prompt up to this size, to spare the instructions.
const SHARED_CHARS: usize = 12_000;
/// A rule's topic shows in its first words.
const FILED_BYTES: usize = 64;
const COMPARED_BYTES: usize = 220;
const EARLIER_PER_NEW_RULE: usize = 20;
/// Rules whose words are this alike are compared with each other, wherever each was filed.
const INSEPARABLE: f32 = 0.3;

/// Which rules are to be judged.
pub struct RuleScope<'a> {
    pub filter: &'a Filter,
    pub selection: &'a Selection,
    /// All that may be sent, whatever the filter.
    pub sendable: &'a Selection,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Pending {
    /// They do not depend on each other. Others may be due once all of them are answered.
    pub batches: Vec<Batch>,
    /// About how many characters these take, with the comparisons that follow a filing.
    pub chars: usize,
}

pub fn pending(catalog: &Catalog, scope: &RuleScope<'_>, verdicts: &Verdicts) -> Pending {
    let comparison = Comparison::of(catalog, None, |row| {
        scope.sendable.admits(row) && (row.source.holds_one_subject() || scope.asks(catalog, row))
    });
    let mut seen = HashSet::default();
    let is_wanted = |rule: &&Rule<'_>| {
        let mut rows = rule.copies.iter().map(|it| catalog.snapshot.row(it.doc));
        let is_due = rows.any(|row| scope.asks(catalog, row)) || !is_new(rule, verdicts);
        is_due && !rule.is_stub && !rule.headline.is_empty() && seen.insert(rule.key())
    };
    let order = comparison.clusters(0.0);
    let rules = order.iter().flat_map(|cluster| &cluster.items);
    let rules = Vec::from_iter(rules.map(|&at| &comparison.rules[at]).filter(is_wanted));
    if rules.len() < 2 || !rules.iter().any(|rule| is_new(rule, verdicts)) {
        return Pending::default();
    }
    if rules.len() <= MAX_RULES {
        return Pending::of(Task::Compare, comparisons(&rules, verdicts));
    }

    let mut unfiled = rules.clone();
    unfiled.retain(|rule| !verdicts.topics.contains_key(&rule.key()));
    if unfiled.is_empty() {
        let by_topic = by_topic(&comparison, &rules, verdicts);
        let paragraphs = by_topic.iter().flat_map(|it| comparisons(it, verdicts));
        return Pending::of(Task::Compare, paragraphs.collect());
    }
    let paragraphs = evenly(&unfiled).map(|rules| rules.iter().map(|it| filed(it)).collect());
    let mut pending = Pending::of(Task::File, paragraphs.collect());
    pending.chars += Pending::of(Task::Compare, comparisons(&rules, verdicts)).chars;
    pending
}

/// For those of the groups that could become one rule, and have no draft yet.
pub fn pending_drafts(catalog: &Catalog, groups: &[Group]) -> Pending {
    let lines = |group: &Group| {
        let notes = (group.undrafted.iter()).filter_map(|&doc| catalog.load_file(doc));
        let mut lines = Vec::from_iter(notes.filter_map(|note| line_of(&note)));
        lines.sort_by_key(|line| line.key);
        lines.dedup_by_key(|line| line.key);
        (!lines.is_empty()).then_some(lines)
    };
    Pending::of(Task::Draft, groups.iter().filter_map(lines).collect())
}

impl RuleScope<'_> {
    /// Notes of facts are no rules, and the user's own instructions bear on every project.
    fn asks(&self, catalog: &Catalog, row: &Row) -> bool {
        let is_fact = ["project", "reference"].map(kind_hash).contains(&row.kind);
        match row.source {
            _ if !self.filter.sources.is_empty() => self.selection.admits(row),
            Source::Instructions => is_users(catalog, row),
            source => {
                let is_rule = !is_fact || !self.filter.kinds.is_empty();
                source.holds_one_subject() && is_rule && self.selection.admits(row)
            }
        }
    }
}

impl Pending {
    fn of(task: Task, paragraphs: Vec<Vec<Line>>) -> Self {
        let mut batches: Vec<Batch> = Vec::new();
        for paragraph in paragraphs {
            let chars: usize = paragraph.iter().map(Line::chars).sum();
            match batches.last_mut() {
                Some(last) if last.chars() + chars <= SHARED_CHARS => {
                    last.paragraphs.push(paragraph);
                }
                _ => batches.push(Batch {
                    task,
                    paragraphs: vec![paragraph],
                }),
            }
        }
        let chars = batches.iter().map(Batch::chars).sum();
        Self { batches, chars }
    }
}

fn is_new(rule: &Rule<'_>, verdicts: &Verdicts) -> bool {
    verdicts.group_of(rule.key()).is_none()
}

fn by_topic<'r, 'a>(
    comparison: &Comparison<'_>,
    rules: &[&'r Rule<'a>],
    verdicts: &Verdicts,
) -> Vec<Vec<&'r Rule<'a>>> {
    let mut topic_of = HashMap::default();
    for cluster in comparison.clusters(INSEPARABLE).iter() {
        let keys = cluster.items.iter().map(|&at| comparison.rules[at].key());
        let topic = keys.clone().find_map(|key| verdicts.topics.get(&key));
        topic_of.extend(keys.map(|key| (key, topic.map(String::as_str))));
    }
    let under = |topic| {
        let rules = rules.iter().copied();
        Vec::from_iter(rules.filter(|rule| topic_of[&rule.key()] == Some(topic)))
    };
    topics().map(under).collect()
}

/// The paragraphs in which the new ones among the rules of one topic are compared.
fn comparisons(rules: &[&Rule<'_>], verdicts: &Verdicts) -> Vec<Vec<Line>> {
    let (new, mut earlier): (Vec<&Rule<'_>>, Vec<_>) =
        rules.iter().partition(|rule| is_new(rule, verdicts));
    // One rule speaks for its group.
    let mut groups = HashSet::default();
    earlier.retain(|rule| groups.insert(verdicts.group_of(rule.key())));
    let with_nearest = |new: &[&Rule<'_>]| {
        let nearness = |rule: &&Rule<'_>| {
            let cosines = new.iter().map(|it| it.words.cosine(&rule.words));
            cosines.fold(0.0, f32::max)
        };
        let scored = earlier.iter().map(nearness).enumerate().collect();
        let room = (EARLIER_PER_NEW_RULE * new.len()).min(MAX_RULES / 2);
        let mut nearest = highest(scored, room);
        nearest.sort_unstable();
        let rules = new.iter().chain(nearest.iter().map(|&at| &earlier[at]));
        Vec::from_iter(rules.map(|rule| Line {
            key: rule.key(),
            text: in_one_line(rule, COMPARED_BYTES),
            instructions: Vec::new(),
        }))
    };
    evenly(&new).map(with_nearest).collect()
}

/// Like rules are adjacent, so few of them are parted.
fn evenly<T>(rules: &[T]) -> impl Iterator<Item = &[T]> {
    let parts = rules.len().div_ceil(MAX_RULES).max(1);
    rules.chunks(rules.len().div_ceil(parts).max(1))
}

/// A name sums a rule up, and the headline fills the room that a short one leaves.
fn filed(rule: &Rule<'_>) -> Line {
    let kind = rule.copies[0].note.kind.as_deref().unwrap_or_default();
    let name = rule.name.strip_prefix(kind).unwrap_or(&rule.name);
    let text = format!("{name}: {}", in_one_line(rule, COMPARED_BYTES));
    Line {
        key: rule.key(),
        text: start_of(text.trim_start_matches([':', ' ']), FILED_BYTES).to_owned(),
        instructions: Vec::new(),
    }
}
