//! Imports the data export of claude.ai or ChatGPT.

use std::path::Path;

use anyhow::{Context as _, Result, bail};

use super::exchange::ImportReport;
use super::switch::catch_up;
use crate::cli::consent::Consent;
use crate::cli::context::Context;
use whydex_sources::archive::{Archive, StoreCounts};
use whydex_sources::platform::real_path;
use whydex_sources::{ChatExport, Layout, ProjectKind, Setup, Workplace, expand_home};
use whydex_text::counted;

pub(super) fn import(
    cx: &mut Context,
    export: &ChatExport,
    project: Option<&str>,
    consent: &Consent,
) -> Result<ImportReport> {
    let (setup, is_dry) = (&cx.client.setup.clone(), consent.dry_run);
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
    let excluded = cx
        .client
        .engine()
        .excluded_among(&Vec::from_iter(workplaces.iter().map(|it| it.1.clone())))?;
    workplaces.retain(|(_, workplace)| !excluded.contains(&workplace.id()));
    let archive = Archive::open_or_create(setup)?;
    let refiling = export.refiling(&archive, &workplaces)?;
    if refiling.moved > 0 {
        let moved = counted(refiling.moved, "turn");
        let change = format!("move {moved} from no project into one whose agents are given them");
        report.applied = (consent.agrees(cx, &format!("Go ahead and {change}?")))
            .with_context(|| format!("the import would {change}"))?;
        if !report.applied {
            return Ok(report);
        }
    }
    report.stored = export.store_in(&archive, &workplaces)?;
    drop(archive);
    report.excluded = export.turns.saturating_sub(report.stored.total());
    let layout = catch_up(cx)?.catalog.layout;
    if refiling.moved > 0 {
        let moved = counted(refiling.moved, "turn");
        cx.console
            .remark(&format!("Moved {moved} into the project."));
    }
    let mut subject = "They";
    if project.is_none() && refiling.staying > 0 {
        let staying = counted(refiling.staying, "turn");
        cx.console.remark(&format!(
            "An earlier import gave {staying} to a project, whose rules still hold."
        ));
        subject = "The others";
    }
    let has_unfiled =
        project.is_none() && report.stored.total() > report.stored.refused + refiling.staying;
    for (agent, workplace) in workplaces.iter().filter(|_| has_unfiled) {
        if layout
            .turn_place(workplace.id())
            .is_some_and(|it| it.is_private())
        {
            cx.console.remark(&format!(
                "{subject} belong to no project, so no agent is given them until `whydex projects --lift {agent}`."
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
