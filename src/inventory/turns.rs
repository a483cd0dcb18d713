//! The turns that `archive forget` is given. Erasing is for good, so a part of a project's name is
//! not enough. It also reaches the turns of excluded projects, which nothing else does.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use foldhash::HashSet;

use crate::catalog::{Catalog, Filter};
use crate::index::Doc;
use crate::note::Source;
use crate::platform::real_path;
use crate::sources::{Layout, Workplace, expand_home};
use crate::text::fold;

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
pub fn turns_named(turns: &Catalog, ids: &[String], filter: &Filter) -> Result<NamedTurns> {
    let (layout, snapshot) = (&turns.layout, &turns.snapshot);
    let mut docs = Vec::new();
    for id in ids {
        let mut found = turns.turns_in_session(id)?;
        found.extend(turns.find(id, |_| true)?);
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
        let called: Vec<u64> = layout
            .workplaces
            .values()
            .filter(is_it)
            .map(Workplace::id)
            .collect();
        ensure!(
            !called.is_empty(),
            "no project with turns has the name, id or path {name}; `whydex projects` lists them"
        );
        places.extend(called);
    }
    let admits_turns = filter.kinds.is_empty()
        && (filter.sources.is_empty() || filter.sources.contains(&Source::Conversation));
    let mut named = NamedTurns::default();
    for doc in docs.into_iter().filter(|_| admits_turns) {
        let row = snapshot.row(doc);
        if (places.is_empty() || places.contains(&row.place))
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

fn is_called(workplace: &Workplace, name: &str, layout: &Layout) -> bool {
    let project = layout
        .turn_place(workplace.id())
        .map(|place| layout.project_of(place));
    let path = expand_home(Path::new(name), &layout.home);
    let path = real_path(&path)
        .ok()
        .filter(|_| path.is_absolute())
        .unwrap_or(path);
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
