//! How many turns each project has on each day. The index alone tells that.

use foldhash::HashMap;

use crate::catalog::{Catalog, Filter, Selection};
use whydex_sources::remote::ProjectActivity;

/// Days are counted from the filter's `since`.
pub fn activity(
    turns: Option<&Catalog>,
    selection: &Selection,
    filter: &Filter,
) -> Vec<ProjectActivity> {
    let (Some(turns), Some(since)) = (turns, filter.since) else {
        return Vec::new();
    };
    let mut counts = HashMap::<_, usize>::default();
    for (_, row) in (turns.snapshot.rows()).filter(|(_, row)| selection.admits(row)) {
        let day = (row.modified - since.as_second()) / ProjectActivity::DAY_IN_SECONDS;
        *counts.entry((row.place, day as u32)).or_default() += 1;
    }
    let mut all = HashMap::<_, ProjectActivity>::default();
    for ((workplace, day), count) in counts {
        if let Some(place) = turns.layout.turn_place(workplace) {
            let project = turns.layout.project_of(place);
            let own = all.entry(place.project).or_insert_with(|| ProjectActivity {
                project: project.name.clone(),
                project_id: project.id.clone(),
                ..ProjectActivity::default()
            });
            *own.turns.entry(day).or_default() += count;
        }
    }
    all.into_values().collect()
}
