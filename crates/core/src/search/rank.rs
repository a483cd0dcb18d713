//! The stages of a query, in order.

use anyhow::Result;
use foldhash::HashSet;
use rayon::prelude::*;

use super::collapse::Collapser;
use super::collection::Collection;
use super::load::{folded, load, load_exact_spellings};
use super::query::Query;
use super::rescore::{Ranked, first_score};
use super::retrieve::retrieve;
use super::understand::{Intent, Understood, understand};
use crate::catalog::Loaded;
use crate::index::Doc;
use whydex_text::Literal;

/// So many of the best documents are rescored, whatever the limit. No signal is negative, so they
/// stay ahead of the rest, and the order does not depend on the limit.
const RESCORED: usize = 24;
const MAX_EXACT_SPELLINGS: usize = 10;

pub struct Ranking {
    pub query: Understood,
    /// The best first. There are at least as many as the limit, if so many match.
    pub documents: Vec<Ranked>,
    /// Whether the search for a phrase stopped at its limit.
    pub is_incomplete: bool,
}

impl Ranking {
    pub fn best(&self, limit: usize) -> Vec<&Ranked> {
        self.documents.iter().take(limit).collect()
    }
}

impl Collection<'_> {
    pub fn understand(&self, query: &Query, intent: Intent) -> Result<Understood> {
        understand(query, intent, self, self.catalog.weights.section("query"))
    }

    pub fn rank(&self, query: &Query, intent: Intent, limit: usize) -> Result<Ranking> {
        let collection = self;
        let signal_weights = self.ranking_weights();
        let query = self.understand(query, intent)?;

        let retrieved = retrieve(&query, collection)?;
        let candidates = || retrieved.best_first(&query, first_score(signal_weights));

        let mut collapser = Collapser::new(collection);
        let loaded = load(
            &mut candidates()?,
            &mut collapser,
            collection,
            &query,
            limit.max(RESCORED),
        );
        let mut leading = loaded.found;
        let mut rest = leading.split_off(leading.len().min(RESCORED));
        if lacks_exact_spelling(&leading, &query) {
            let exact = exact_spellings(&mut candidates()?, &leading, collection, &query)?;
            let promoted: HashSet<Doc> = exact.iter().map(|it| it.doc).collect();
            rest.retain(|it| !promoted.contains(&it.doc));
            leading.extend(exact);
        }

        let scored = |document: Loaded| {
            let candidate = retrieved.candidate(document.doc);
            Ranked::retrieved(document, candidate, &query, signal_weights)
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
}

fn lacks_exact_spelling(leading: &[Loaded], query: &Understood) -> bool {
    let spells_one = |document: &Loaded| {
        let folded = folded(&document.document);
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

fn exact_spellings(
    candidates: &mut impl Iterator<Item = Doc>,
    leading: &[Loaded],
    collection: &Collection<'_>,
    query: &Understood,
) -> Result<Vec<Loaded>> {
    let mut collapser = Collapser::new(collection);
    for loaded in leading {
        collapser.accept(loaded.doc);
    }
    let mut possible = HashSet::default();
    for identifier in &query.identifiers {
        possible.extend(
            collection
                .index()
                .docs_holding_all(&identifier.terms)?
                .iter(),
        );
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
        collection,
        &literals,
        MAX_EXACT_SPELLINGS,
    ))
}
