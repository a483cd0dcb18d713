//! Where each hit's score came from.

use anyhow::Result;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::bm25f::Scorer;
use super::collection::Collection;
use super::rescore::Ranked;
use super::retrieve::in_projects_named;
use super::understand::Understood;
use crate::index::Doc;

/// One part of a score. A hit's parts add up to it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Contribution {
    pub signal: String,
    pub word: Option<String>,
    pub points: f32,
}

/// The parts by word are scored afresh, so that they add up only if the score is what it claims.
pub(super) fn explanations(
    collection: &Collection<'_>,
    query: &Understood,
    found: &[&Ranked],
) -> Result<Vec<Vec<Contribution>>> {
    let hit_of: HashMap<Doc, usize> = found
        .iter()
        .enumerate()
        .map(|(at, ranked)| (ranked.loaded.doc, at))
        .collect();
    let mut parts = vec![Vec::new(); found.len()];
    let mut scorer = Scorer::new(collection);
    let weights = collection.ranking_weights();
    for concept in &query.concepts {
        let (docs, idf) = in_projects_named(concept, collection)?;
        let by_word = scorer
            .score(concept)?
            .map(|(doc, score)| ("word", doc, score));
        let by_project = docs.into_iter().map(|doc| ("project", doc, idf));
        for (signal, doc, value) in by_word.chain(by_project) {
            if let Some(&at) = hit_of.get(&doc)
                && found[at].candidate.bm25f > 0.0
            {
                parts[at].push(Contribution {
                    signal: signal.into(),
                    word: Some(concept.typed.clone()),
                    points: weights.get(signal) * found[at].candidate.prior * value,
                });
            }
        }
    }
    for (parts, ranked) in parts.iter_mut().zip(found) {
        for &(name, value) in &ranked.signals {
            // A variant such as `exact_query` is reported under its first word.
            let signal = name.split('_').next().unwrap_or(name);
            let points = weights.get(name) * value;
            match parts.last_mut() {
                _ if points <= 0.0 || ["word", "project"].contains(&signal) => {}
                Some(last) if last.signal == signal => last.points += points,
                _ => parts.push(Contribution {
                    signal: signal.into(),
                    word: None,
                    points,
                }),
            }
        }
    }
    Ok(parts)
}
