//! The fourth stage: the texts of the best candidates. The index holds no positions, so phrases and
//! signs are checked here, on a bounded number of documents.

use rayon::prelude::*;

use super::collapse::Collapser;
use super::collection::Collection;
use super::understand::Understood;
use crate::catalog::Loaded;
use crate::index::Doc;
use whydex_text::{Document, Folded, Literal};

/// So many documents at most are read in search of a phrase or of signs.
pub const MAX_READ_FOR_PHRASES: usize = 5000;
/// So many more are read in search of an identifier's exact spelling.
const MAX_READ_FOR_IDENTIFIERS: usize = 600;
const MAX_BATCH: usize = 1024;

pub struct Documents {
    pub found: Vec<Loaded>,
    /// Whether candidates were left unread that might have held the required phrases.
    pub is_incomplete: bool,
}

/// The first `wanted` candidates that hold what the query requires.
pub fn load(
    candidates: &mut impl Iterator<Item = Doc>,
    collapser: &mut Collapser<'_>,
    collection: &Collection<'_>,
    query: &Understood,
    wanted: usize,
) -> Documents {
    if !query.required.is_empty() {
        let holds = |text: &Document| holds_all(text, &query.required);
        return load_holding(
            candidates,
            collapser,
            collection,
            holds,
            wanted,
            MAX_READ_FOR_PHRASES,
        );
    }
    let docs: Vec<Doc> = candidates
        .filter(|&doc| collapser.accept(doc))
        .take(wanted)
        .collect();
    let found = collection
        .catalog
        .load_all(&docs)
        .into_iter()
        .flatten()
        .collect();
    Documents {
        found,
        is_incomplete: false,
    }
}

/// Further candidates that spell one of the query's identifiers exactly. The index cannot tell
/// `--frozen-lockfile` from `frozen_lockfile`, so the exact one may be far down.
pub fn load_exact_spellings(
    candidates: &mut impl Iterator<Item = Doc>,
    collapser: &mut Collapser<'_>,
    collection: &Collection<'_>,
    literals: &[&Literal],
    wanted: usize,
) -> Vec<Loaded> {
    let holds = |text: &Document| {
        let folded = folded(text);
        literals.iter().any(|literal| literal.is_in(&folded))
    };
    load_holding(
        candidates,
        collapser,
        collection,
        holds,
        wanted,
        MAX_READ_FOR_IDENTIFIERS,
    )
    .found
}

/// Batches grow, so that a file of many sections is parsed only a few times.
fn load_holding(
    candidates: &mut impl Iterator<Item = Doc>,
    collapser: &mut Collapser<'_>,
    collection: &Collection<'_>,
    holds: impl Fn(&Document) -> bool + Sync,
    wanted: usize,
    max_read: usize,
) -> Documents {
    let (mut found, mut read, mut batch_size) = (Vec::new(), 0, 32);
    while found.len() < wanted && read < max_read {
        let uncovered = candidates.by_ref().filter(|&doc| !collapser.covers(doc));
        let batch: Vec<Doc> = uncovered.take(batch_size.min(max_read - read)).collect();
        if batch.is_empty() {
            break;
        }
        read += batch.len();
        batch_size = (4 * batch_size).min(MAX_BATCH);
        let loaded = collection
            .catalog
            .load_all(&batch)
            .into_par_iter()
            .with_min_len(16);
        let holding: Vec<Loaded> = loaded
            .flatten_iter()
            .filter(|it| holds(&it.document))
            .collect();
        found.extend(holding.into_iter().filter(|it| collapser.accept(it.doc)));
    }
    let is_incomplete = found.len() < wanted && candidates.next().is_some();
    Documents {
        found,
        is_incomplete,
    }
}

fn holds_all(text: &Document, literals: &[Literal]) -> bool {
    let folded = folded(text);
    literals.iter().all(|literal| literal.is_in(&folded))
}

/// No phrase can run from one field into the next.
pub fn folded(text: &Document) -> Folded {
    let description = text.description.as_deref().unwrap_or_default();
    Folded::new(&[&text.name, description, &text.extra, &text.body].join(" \0 "))
}
