//! How many turns each project has on each day. The index alone tells that.

use foldhash::HashMap;

use crate::catalog::{Catalog, Filter, Selection};
use whydex_sources::remote::DailyTurns;

/// Days are counted from the filter's `since`.
pub fn activity(turns: Option<&Catalog>, selection: &Selection, filter: &Filter) -> DailyTurns {
    let (Some(turns), Some(since)) = (turns, filter.since) else {
        return DailyTurns::default();
    };
    let mut counts = HashMap::<_, usize>::default();
    for (_, row) in (turns.snapshot.rows()).filter(|(_, row)| selection.admits(row)) {
        let day = (row.modified - since.as_second()) / DailyTurns::DAY_IN_SECONDS;
        *counts.entry((row.place, day)).or_default() += 1;
    }
    let mut all = DailyTurns::default();
    for ((workplace, day), count) in counts {
        if let Some(place) = turns.layout.turn_place(workplace) {
            all.add(&turns.layout.project_of(place).name, day, count);
        }
    }
    all
}
