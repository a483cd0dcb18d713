//! The stages of a query, in order.

use anyhow::Result;
use foldhash::HashSet;
use rayon::prelude::*;

use super::collapse::Collapser;
use super::corpus::{Corpus, Document};
use super::load::{folded, load, load_exact_spellings};
use super::meaning::Meaning;
use super::query::Query;
use super::rescore::{Ranked, first_score};
use super::retrieve::retrieve;
use super::understand::{Intent, Understood, understand};
use crate::index::Doc;
use crate::weights::Weights;
use whydex_text::Literal;

/// So many of the best documents are rescored, whatever the limit. No signal is negative, so they
/// stay ahead of the rest, and the order does not depend on the limit.
const RESCORED: usize = 24;
const MAX_EXACT_SPELLINGS: usize = 10;

pub struct Ranking<D> {
    pub query: Understood,
    /// The best first. There are at least as many as the limit, if so many match.
    pub documents: Vec<Ranked<D>>,
    /// Whether the search for a phrase stopped at its limit.
    pub is_incomplete: bool,
}

impl<D> Ranking<D> {
    pub fn best(&self, limit: usize) -> Vec<&Ranked<D>> {
        self.documents.iter().take(limit).collect()
    }
}

pub(super) fn rank<C: Corpus>(
    corpus: &C,
    query: &Query,
    intent: Intent,
    meaning: Option<&Meaning<'_>>,
    weights: &Weights,
    limit: usize,
) -> Result<Ranking<C::Document>> {
    let signal_weights = weights.section(&format!("ranking.{}", Meaning::mode(meaning)));
    let query = understand(query, intent, corpus, weights.section("query"))?;

    let retrieved = retrieve(&query, corpus, meaning, weights.section("bm25f"))?;
    let candidates = || retrieved.best_first(&query, first_score(signal_weights));

    let mut collapser = Collapser::new(corpus);
    let loaded = load(
        &mut candidates()?,
        &mut collapser,
        corpus,
        &query,
        limit.max(RESCORED),
    );
    let mut leading = loaded.found;
    let mut rest = leading.split_off(leading.len().min(RESCORED));
    if lacks_exact_spelling(&leading, &query) {
        let exact = exact_spellings(&mut candidates()?, &leading, corpus, &query)?;
        let promoted: HashSet<Doc> = exact.iter().map(|(doc, _)| *doc).collect();
        rest.retain(|(doc, _)| !promoted.contains(doc));
        leading.extend(exact);
    }

    let scored = |(doc, document)| {
        Ranked::retrieved(document, retrieved.candidate(doc), &query, signal_weights)
    };
    let rescored = |found| {
        let mut ranked = scored(found);
        ranked.rescore(&query, signal_weights);
        ranked
    };
    let mut documents: Vec<_> = leading
        .into_par_iter()
        .with_min_len(4)
        .map(rescored)
        .collect();
    // The sort is stable, so equal scores stay in order of path.
    documents.sort_by(|a, b| b.score.total_cmp(&a.score));
    documents.par_extend(rest.into_par_iter().with_min_len(16).map(scored));
    Ok(Ranking {
        query,
        documents,
        is_incomplete: loaded.is_incomplete,
    })
}

fn lacks_exact_spelling<D: Document>(leading: &[(Doc, D)], query: &Understood) -> bool {
    let spells_one = |(_, document): &(Doc, D)| {
        let folded = folded(document.text());
        query
            .identifiers
            .iter()
            .any(|identifier| identifier.literal.is_in(&folded))
    };
    leading.len() == RESCORED
        && query.required.is_empty()
        && query.is_about_identifiers()
        && !leading.iter().any(spells_one)
}

fn exact_spellings<C: Corpus>(
    candidates: &mut impl Iterator<Item = Doc>,
    leading: &[(Doc, C::Document)],
    corpus: &C,
    query: &Understood,
) -> Result<Vec<(Doc, C::Document)>> {
    let mut collapser = Collapser::new(corpus);
    for (doc, _) in leading {
        collapser.accept(*doc);
    }
    let mut possible = HashSet::default();
    for identifier in &query.identifiers {
        possible.extend(corpus.index().notes_holding_all(&identifier.terms)?.iter());
    }
    let literals: Vec<&Literal> = query
        .identifiers
        .iter()
        .map(|found| &found.literal)
        .collect();
    let mut candidates = candidates
        .filter(|doc| possible.contains(doc))
        .take(possible.len());
    Ok(load_exact_spellings(
        &mut candidates,
        &mut collapser,
        corpus,
        &literals,
        MAX_EXACT_SPELLINGS,
    ))
}
