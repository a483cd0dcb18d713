//! One list of hits from the notes and the turns, which are ranked apart. Turns outnumber notes a
//! hundredfold, and in one index they would decide which words are rare.

use anyhow::Result;

use super::collection::Collection;
use super::hit::{Results, search_in};
use super::query::Query;

pub fn search(
    notes: &Collection<'_>,
    turns: Option<&Collection<'_>>,
    query: &Query,
    limit: usize,
    explain: bool,
) -> Result<Results> {
    let search = |collection| search_in(collection, query, limit, explain);
    let Some(turns) = turns else {
        // On a thread of the pool, no stage has to wait for another thread to wake.
        return Ok(rayon::scope(|_| search(notes))?.0);
    };
    let (of_notes, of_turns) = rayon::join(|| search(notes), || search(turns));
    let ((mut results, weight_in_notes), (of_turns, weight_in_turns)) = (of_notes?, of_turns?);
    results.reconcile_with(&of_turns);

    // Each score is taken as a share of all that the query weighs in its own collection.
    let share = notes.catalog.weights.section("turns").get("share");
    let scale = share * weight_in_notes / weight_in_turns;
    for mut hit in of_turns.hits {
        hit.score *= scale;
        for part in hit.explain.iter_mut().flatten() {
            part.points *= scale;
        }
        results.hits.push(hit);
    }
    // The sort is stable, so a note stays ahead of its equal.
    results.hits.sort_by(|a, b| b.score.total_cmp(&a.score));
    results.hits.truncate(limit);
    Ok(results)
}
