//! Comparisons among a few notes that a search has found.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Relation;
use super::profile::Profiler;
use super::rules::Rule;
use super::similarity::{Comparison, score_of};
use crate::catalog::{Catalog, Loaded, Selection};
use crate::search::{self, Hit, Meaning, Query};
use crate::text::Stemmer;

const CANDIDATES: usize = 30;
/// Notes that one search found are all somewhat alike, and leaving out a different one would lose it.
const SURE_REPEAT: f32 = 0.65;
const MAX_HITS: usize = 10;
/// A sentence has fewer words to share than a note has.
const SHORT_TEXT_ALLOWANCE: f32 = 1.3;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LikeHit {
    #[serde(flatten)]
    pub hit: Hit,
    pub relation: Relation,
}

/// The notes that already state the query's text, or its opposite. Scores are those of `dupes`.
pub fn like(
    catalog: &Catalog,
    query: &Query,
    selection: &Selection,
    meaning: Option<&Meaning<'_>>,
    threshold: f32,
) -> Result<Vec<LikeHit>> {
    let found = search::hits_with_notes(catalog, query, selection, meaning, CANDIDATES)?;
    let mut profiler = Profiler::new(Stemmer::new());
    let (text, profile) = Rule::of_text(&query.text, &mut profiler);
    let (mut rules, mut profiles) = (
        vec![Rule {
            vector: meaning.map(|meaning| &meaning.query),
            ..text
        }],
        vec![profile],
    );
    let mut owners = Vec::new();
    for (nth, (_, loaded)) in found.iter().enumerate() {
        for (rule, profile) in Rule::of_note(catalog, loaded, &mut profiler) {
            let vector = meaning
                .filter(|_| rule.source.is_topic())
                .and_then(|meaning| {
                    meaning
                        .vectors
                        .note(catalog.snapshot.row(loaded.doc).identity)
                });
            rules.push(Rule { vector, ..rule });
            profiles.push(profile);
            owners.push(nth);
        }
    }
    let verdicts = Comparison::new(&rules, profiles, catalog.snapshot.note_count())
        .verdicts(0, 1..rules.len());
    let mut hits = Vec::new();
    for ((verdict, rule), nth) in verdicts.into_iter().zip(&rules[1..]).zip(owners) {
        let score = score_of(verdict.margin * SHORT_TEXT_ALLOWANCE);
        if score >= threshold {
            let mut hit = Hit {
                score,
                ..found[nth].0.clone()
            };
            if !rule.source.is_topic() {
                (hit.note.line, hit.snippet, hit.matches) =
                    (rule.members[0].1.line, rule.quote.clone(), Vec::new());
            }
            hits.push(LikeHit {
                hit,
                relation: verdict.relation,
            });
        }
    }
    hits.sort_by(|a, b| b.hit.score.total_cmp(&a.hit.score));
    hits.truncate(MAX_HITS);
    Ok(hits)
}

/// For each note, the first of `notes` that says the same, which is itself if no earlier one does.
pub fn repeats(catalog: &Catalog, notes: &[&Loaded]) -> Vec<usize> {
    let mut profiler = Profiler::new(Stemmer::new());
    let mut rule_of = |loaded: &&Loaded| {
        let whole = Rule::of_note(catalog, loaded, &mut profiler)
            .into_iter()
            .next();
        whole.unwrap_or_else(|| Rule::of_text(&loaded.note.body, &mut profiler))
    };
    let (rules, profiles): (Vec<_>, Vec<_>) = notes.iter().map(&mut rule_of).unzip();
    let comparison = Comparison::new(&rules, profiles, catalog.snapshot.note_count());
    let mut firsts: Vec<usize> = Vec::new();
    for at in 0..rules.len() {
        let same = comparison
            .verdicts(at, 0..at)
            .into_iter()
            .position(|verdict| {
                verdict.relation == Relation::Duplicate && score_of(verdict.margin) >= SURE_REPEAT
            });
        firsts.push(same.map_or(at, |earlier| firsts[earlier]));
    }
    firsts
}
