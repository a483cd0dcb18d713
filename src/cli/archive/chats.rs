//! Imports the data export of claude.ai or ChatGPT.

use std::path::Path;

use anyhow::{Result, bail};

use super::exchange::ImportReport;
use super::switch::catch_up;
use crate::cli::context::Context;
use whydex_sources::archive::{Archive, StoreCounts};
use whydex_sources::platform::real_path;
use whydex_sources::{ChatExport, Layout, ProjectKind, Setup, Workplace, expand_home};
use whydex_text::counted;

pub(super) fn import(
    cx: &Context,
    export: &ChatExport,
    project: Option<&str>,
    is_dry: bool,
) -> Result<ImportReport> {
    let (engine, setup) = (cx.client.engine(), &cx.client.setup);
    let layout = catch_up(cx)?.catalog.layout;
    let project = project
        .map(|name| workplace_called(name, &layout, setup))
        .transpose()?;
    if export.unreadable > 0 {
        let some = counted(export.unreadable, "conversation");
        cx.console
            .warn(&format!("passed over {some}, too large or not understood"));
    }
    let mut report = ImportReport {
        applied: !is_dry,
        turns: export.turns,
        stored: StoreCounts::default(),
        excluded: 0,
        erased: 0,
    };
    if is_dry || export.turns == 0 {
        return Ok(report);
    }
    let mut workplaces = export.workplaces(project.as_ref(), &setup.account());
    let excluded =
        engine.excluded_among(&Vec::from_iter(workplaces.iter().map(|it| it.1.clone())))?;
    workplaces.retain(|(_, workplace)| !excluded.contains(&workplace.id()));
    report.stored = export.store_in(&Archive::open_or_create(setup)?, &workplaces)?;
    report.excluded = export.turns.saturating_sub(report.stored.total());
    let layout = catch_up(cx)?.catalog.layout;
    for (agent, workplace) in workplaces.iter().filter(|_| project.is_none()) {
        if layout
            .turn_place(workplace.id())
            .is_some_and(|it| it.is_private())
        {
            cx.console.remark(&format!(
                "They belong to no project, so no agent is given them until `whydex projects --lift {agent}`."
            ));
        }
    }
    Ok(report)
}

/// A project's agents are given the chats, so a part of its name is not enough.
fn workplace_called(name: &str, layout: &Layout, setup: &Setup) -> Result<Workplace> {
    let named = layout
        .projects_called_exactly(name)
        .into_iter()
        .map(|at| &layout.projects[at]);
    let mut named = Vec::from_iter(named.filter(|it| it.kind == ProjectKind::Repository));
    if named.len() > 1 {
        named.retain(|it| {
            it.checkout.as_deref() == it.repository.path() && it.repository.is_resolved()
        });
    }
    let folder = real_path(expand_home(Path::new(name), &layout.home));
    match (&named[..], folder.ok().filter(|it| it.is_dir())) {
        ([project], _) => Ok(match project.repository.path() {
            Some(path) => Workplace::of_folder(path, setup),
            None => Workplace {
                slug: project.slug.clone(),
                ..Workplace::default()
            },
        }),
        ([], Some(folder)) => Ok(Workplace::of_folder(&folder, setup)),
        ([], None) => {
            bail!("no project has the name, id or path {name}; `whydex projects` lists them")
        }
        _ => bail!("several projects are called {name}; give the path of one"),
    }
}
