//! The turns that `archive forget` is given. Erasing is for good, so a part of a project's name is
//! not enough. It also reaches the turns of excluded projects, which nothing else does.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use foldhash::HashSet;

use crate::catalog::{Access, Catalog, Filter, starts_session_id};
use crate::index::{Doc, agent_hash};
use whydex_sources::platform::real_path;
use whydex_sources::{Layout, Workplace, expand_home};
use whydex_text::fold;

#[derive(Default)]
pub struct NamedTurns {
    pub docs: Vec<Doc>,
    pub keys: Vec<String>,
    /// How many there are of each project, by its name.
    pub projects: BTreeMap<String, usize>,
    /// The same by name and repository, since several may have one name.
    pub repositories: BTreeMap<(String, String), usize>,
}

/// Those that pass the filter, among the turns and sessions that `ids` name, or else among all.
pub fn turns_named(
    turns: &Catalog,
    ids: &[String],
    filter: &Filter,
    access: &Access,
) -> Result<NamedTurns> {
    let (layout, snapshot) = (&turns.layout, &turns.snapshot);
    let is_within_reach = |id: u64| match layout.turn_place(id) {
        Some(place) => access.admits(place),
        None => access.is_owners() && layout.exported.contains_key(&id),
    };
    let within_reach = |mut docs: Vec<Doc>| {
        docs.retain(|&doc| is_within_reach(snapshot.row(doc).place));
        docs
    };
    let sessions = turns.archive().map(|it| it.session_ids()).transpose()?;
    let mut docs = Vec::new();
    for id in ids {
        let mut found = turns.turns_in_session(id)?;
        found.extend(turns.find(id, |_| true)?);
        found = within_reach(found);
        if found.is_empty() {
            for session in sessions
                .iter()
                .flatten()
                .filter(|it| starts_session_id(id, it))
            {
                let its_turns = within_reach(turns.turns_in_session(session)?);
                ensure!(
                    found.is_empty() || its_turns.is_empty(),
                    "more than one session's id starts with {id}; give more of it"
                );
                found.extend(its_turns);
            }
        }
        ensure!(
            !found.is_empty(),
            "{id} is not the id of an archived turn or session"
        );
        docs.extend(found);
    }
    if ids.is_empty() {
        docs.extend(snapshot.rows().map(|(doc, _)| doc));
    }
    docs.sort_unstable();
    docs.dedup();

    let mut places = HashSet::default();
    for name in &filter.projects {
        // An unset variable of the shell must not match every field that is empty.
        ensure!(!name.trim().is_empty(), "the project's name is empty");
        let is_it = |workplace: &&Workplace| is_called(workplace, name, layout);
        let workplaces = layout.workplaces.values().filter(is_it);
        let mut called: Vec<u64> = workplaces.map(Workplace::id).collect();
        called.extend(of_other_checkouts(&called, layout));
        called.retain(|&id| is_within_reach(id));
        ensure!(
            !called.is_empty(),
            "no project with turns has the name, id or path {name}; `whydex projects` lists them"
        );
        places.extend(called);
    }
    let mut named = NamedTurns::default();
    for doc in docs {
        let row = snapshot.row(doc);
        if filter.admits_turns()
            && (filter.agents.is_empty()
                || filter.agents.iter().any(|it| agent_hash(it) == row.agent))
            && is_within_reach(row.place)
            && (places.is_empty() || places.contains(&row.place))
            && filter.seconds().contains(&row.modified)
            && let Some(workplace) = layout.workplaces.get(&row.place)
        {
            let name = name_of(workplace, layout).to_owned();
            let repository = (name.clone(), workplace.repository.clone());
            *named.repositories.entry(repository).or_default() += 1;
            *named.projects.entry(name).or_default() += 1;
            named.keys.push(snapshot.path(doc)?);
            named.docs.push(doc);
        }
    }
    Ok(named)
}

/// The workplaces of the checkouts that are beyond doubt of the same repositories as these.
fn of_other_checkouts(workplaces: &[u64], layout: &Layout) -> Vec<u64> {
    let places = workplaces.iter().filter_map(|&id| layout.turn_place(id));
    let named: Vec<usize> = places.map(|place| place.project).collect();
    let all = layout.with_checkouts(&named, |a, b| a.has_folder_of(b) || a.is_checkout_of(b));
    let places = layout.turn_places.iter();
    places
        .filter(|it| all.contains(&it.project))
        .map(|it| it.id)
        .collect()
}

fn is_called(workplace: &Workplace, name: &str, layout: &Layout) -> bool {
    let project = layout
        .turn_place(workplace.id())
        .map(|place| layout.project_of(place));
    let path = expand_home(Path::new(name), &layout.home);
    let path = match real_path(&path) {
        Ok(real) if path.is_absolute() => real,
        _ => path,
    };
    fold(name_of(workplace, layout)) == fold(name)
        || workplace.slug == name
        || Path::new(&workplace.repository) == path
        || project.is_some_and(|it| it.id == name || it.repository.path() == Some(&path))
}

fn name_of<'a>(workplace: &'a Workplace, layout: &'a Layout) -> &'a str {
    match layout.turn_place(workplace.id()) {
        Some(place) => &layout.project_of(place).name,
        None => workplace
            .repository
            .rsplit(['/', '\\'])
            .next()
            .unwrap_or_default(),
    }
}
