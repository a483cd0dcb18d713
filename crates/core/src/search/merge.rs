//! One list of hits from all the corpora, which are ranked apart.

use anyhow::Result;
use rayon::prelude::*;

use super::collection::Collection;
use super::hit::{Results, search_in};
use super::query::Query;
use super::sessions::add_sessions;

/// Records and commits together take no more of the places, and at most half, unless they are asked for.
const MAX_TEAM_WRITING: usize = 3;

/// Does the work for each collection at once. Even one is worked on in the pool, where no stage has
/// to wait for another thread to wake.
pub fn in_each<T: Send>(
    collections: &[Collection<'_>],
    work: impl Fn(&Collection<'_>) -> Result<T> + Send + Sync,
) -> Result<Vec<T>> {
    rayon::scope(|_| collections.par_iter().map(work).collect())
}

pub fn search(
    collections: &[Collection<'_>],
    query: &Query,
    limit: usize,
    explain: bool,
) -> Result<Results> {
    let mut found = in_each(collections, |it| search_in(it, query, limit, explain))?;
    let (mut results, weight_in_notes) = found.remove(0);
    for (collection, (more, weight)) in collections[1..].iter().zip(found) {
        results.reconcile_with(&more);
        // Each score is taken as a share of all that the query weighs in its own collection.
        let share = collection.catalog.weights.section("merge").get("share");
        let scale = share * weight_in_notes / weight;
        for mut hit in more.hits {
            hit.score *= scale;
            for part in hit.explain.iter_mut().flatten() {
                part.points *= scale;
            }
            results.hits.push(hit);
        }
        // The sort is stable, so a note stays ahead of its equal.
        results.hits.sort_by(|a, b| b.score.total_cmp(&a.score));
        add_sessions(&mut results, collection, query, explain)?;
        if query.filter.sources.is_empty() {
            let mut places = 0..MAX_TEAM_WRITING.min(limit.div_ceil(2));
            (results.hits)
                .retain(|it| !it.note.source.is_team_writing() || places.next().is_some());
        }
        results.hits.truncate(limit);
    }
    results.has_searched_turns = collections.iter().any(|it| it.catalog.holds_turns());
    Ok(results)
}
