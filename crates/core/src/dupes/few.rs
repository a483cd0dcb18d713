//! Comparisons among a few notes that a search has found.
//!
//! A score needs each rule's nearest neighbours, and the other hits stand in for those.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::comparison::{Comparison, DEFAULT_THRESHOLD};
use super::group::{Member, Relation};
use super::rule::Rule;
use crate::catalog::{Catalog, Loaded};
use whydex_models::{Vector, Vectors};
use whydex_text::Document;
use whydex_text::Stemmer;

/// A repeat is left out of the hook's answer, so it must score more than a duplicate does.
const SURE_REPEAT: f32 = 0.8;

/// What other notes are compared with.
pub enum Subject<'a> {
    /// A text that is not saved anywhere yet.
    Text(&'a str, Option<&'a Vector>),
    Note(&'a Loaded),
}

/// A note, or a paragraph of a longer file, that states the subject's rule or its opposite.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Match {
    /// Which of the candidates it is in.
    pub candidate: usize,
    pub member: Member,
    pub relation: Relation,
    pub score: f32,
}

/// The matches for `subject` among `candidates`, strongest first. Scores are those of groups.
pub fn matches(
    catalog: &Catalog,
    subject: &Subject<'_>,
    candidates: &[&Loaded],
    vectors: Option<&Vectors>,
    threshold: f32,
) -> Vec<Match> {
    let mut stemmer = Stemmer::new();
    let mut rules = match *subject {
        Subject::Text(text, vector) => {
            let note = Document::parse(text, "");
            let mut rule = Rule::new(&note.name, &note, &mut stemmer);
            rule.vector = vector;
            vec![rule]
        }
        Subject::Note(loaded) => Rule::all_in(catalog, loaded, vectors, &mut stemmer),
    };
    rules.truncate(1);
    if rules.is_empty() {
        return Vec::new();
    }
    let mut owners = Vec::new();
    for (candidate, loaded) in candidates.iter().enumerate() {
        for rule in Rule::all_in(catalog, loaded, vectors, &mut stemmer) {
            owners.push(candidate);
            rules.push(rule);
        }
    }
    let comparison = Comparison::new(rules, vectors, catalog.weights);
    let mut matches = Vec::new();
    for (rule, candidate) in (1..).zip(owners) {
        if comparison.may_pair(0, rule)
            && let Some((relation, score)) = comparison.judge(0, rule, threshold)
        {
            matches.push(Match {
                candidate,
                member: comparison.rules[rule].copies[0].clone(),
                relation,
                score,
            });
        }
    }
    matches.sort_by(|a, b| b.score.total_cmp(&a.score));
    matches
}

/// How each of a few notes stands to the others, which are given by their positions.
pub struct Overlaps {
    /// The first that says the same, which is the note itself if no earlier one does.
    pub firsts: Vec<usize>,
    /// The newest that is newer than the note and may say the opposite.
    pub newer_opposites: Vec<Option<usize>>,
}

pub fn overlaps(catalog: &Catalog, notes: &[&Loaded]) -> Overlaps {
    let comparison = compare_whole(catalog, notes);
    Overlaps {
        firsts: firsts(&comparison, notes),
        newer_opposites: newer_opposites(&comparison, notes),
    }
}

fn firsts(comparison: &Comparison<'_>, notes: &[&Loaded]) -> Vec<usize> {
    // Wording can hide a contradiction, so a newer ban never gives way to a note that bans nothing.
    let bans = |at: usize| comparison.rules[at].stance().bans_anything();
    let may_overrule = |at: usize, other: usize| {
        bans(at) && !bans(other) && notes[at].document.modified > notes[other].document.modified
    };
    let mut firsts: Vec<usize> = Vec::new();
    for at in 0..notes.len() {
        let same = (0..at).find(|&earlier| {
            firsts[earlier] == earlier
                && comparison.likeness(earlier, at) >= SURE_REPEAT
                && comparison.relation(earlier, at) == Some(Relation::Duplicate)
                && !may_overrule(at, earlier)
        });
        firsts.push(same.unwrap_or(at));
    }
    firsts
}

fn newer_opposites(comparison: &Comparison<'_>, notes: &[&Loaded]) -> Vec<Option<usize>> {
    let date = |at: usize| notes[at].document.modified;
    let newest_opposite = |at: usize| {
        let opposes = |&other: &usize| {
            date(other) > date(at)
                && comparison.likeness(at, other) >= DEFAULT_THRESHOLD
                && comparison.may_be_opposites(at, other)
        };
        (0..notes.len()).filter(opposes).max_by_key(|&at| date(at))
    };
    (0..notes.len()).map(newest_opposite).collect()
}

/// For each note that says the opposite of an earlier one, the earlier one and itself. They need
/// not be alike enough to be grouped, since whoever asks has said that they belong together.
pub fn conflicts_among<'a>(catalog: &Catalog, notes: &'a [Loaded]) -> Vec<[&'a Loaded; 2]> {
    let comparison = compare_whole(catalog, &Vec::from_iter(notes));
    let with_earlier = |at: usize| {
        let opposes =
            |&earlier: &usize| comparison.relation(earlier, at) == Some(Relation::Conflict);
        (0..at)
            .find(opposes)
            .map(|earlier| [&notes[earlier], &notes[at]])
    };
    (0..notes.len()).filter_map(with_earlier).collect()
}

/// Takes each note as one rule, even if it is a section of a longer file.
fn compare_whole(catalog: &Catalog, notes: &[&Loaded]) -> Comparison<'static> {
    let rules = notes.par_iter().map_init(Stemmer::new, |stemmer, loaded| {
        Rule::new(&loaded.document.name, &loaded.document, stemmer)
    });
    Comparison::new(rules.collect(), None, catalog.weights)
}
