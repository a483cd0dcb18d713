//! The notes that already say something, or its opposite. A search finds them, and `dupes` judges.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::catalog::Loaded;
use crate::dupes::{self, Relation, Subject};
use crate::search::{self, Collection, Hit, Query};

const CANDIDATES: usize = 30;
const MAX_HITS: usize = 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LikeHit {
    #[serde(flatten)]
    pub hit: Hit,
    pub relation: Relation,
}

/// The notes that state the query's text, or its opposite. Scores are those of `dupes`.
pub fn like(notes: &Collection<'_>, query: &Query, threshold: f32) -> Result<Vec<LikeHit>> {
    let (catalog, meaning) = (notes.catalog, notes.meaning.as_ref());
    let found = search::hits_with_notes(notes, query, CANDIDATES)?;
    let candidates: Vec<&Loaded> = found.iter().map(|(_, loaded)| loaded).collect();
    let subject = Subject::Text(&query.text, meaning.map(|meaning| &meaning.query));
    let vectors = meaning.map(|meaning| &*meaning.vectors);
    let matches = dupes::matches(catalog, &subject, &candidates, vectors, threshold);

    let mut hits = Vec::new();
    for like in matches.into_iter().take(MAX_HITS) {
        let mut hit = found[like.candidate].0.clone();
        hit.score = like.score;
        // The search found a whole section, and the match is one paragraph of it.
        if !hit.note.source.holds_one_subject() {
            hit.note.line = like.member.note.line;
            hit.snippet = like.member.quote;
            hit.matches.clear();
        }
        hits.push(LikeHit {
            hit,
            relation: like.relation,
        });
    }
    Ok(hits)
}
