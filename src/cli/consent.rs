//! What the commands that change files share: show the plan, ask, and only then act.

use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use serde::Serialize;
use serde_json::{Value, json};

use super::console::Console;
use super::context::{Context, Exit};
use super::diffs::{print_diffs, print_screenful};
use super::show::{no_such_note, note_name};
use whydex_core::catalog::Catalog;
use whydex_core::tidy::{FileDiff, Journal, Plan};
use whydex_text::counted;

#[derive(clap::Args)]
pub(super) struct Consent {
    /// Do not ask
    #[arg(long, short)]
    pub yes: bool,
    /// Show the plan and change nothing
    #[arg(long)]
    pub dry_run: bool,
}

impl Consent {
    pub fn carry_out(&self, cx: &mut Context, plan: &Plan, json: bool) -> Result<Exit> {
        let remarks = visible_remarks(cx, plan)?;
        if !json {
            self.show(&mut cx.console, &plan.diffs());
        }
        cx.console.flush()?;
        for remark in &remarks {
            cx.console.remark(remark);
        }
        let agreed = self.agrees(cx, &format!("Go ahead and {}?", plan.summary))?;
        let id = agreed.then(|| plan.apply(&journal(cx))).transpose()?;
        if json {
            cx.console.json_lines([plan_as_json(plan, id, &remarks)])?;
        } else {
            cx.console.line(conclusion(plan, id));
        }
        Ok(Exit::found(agreed || self.dry_run))
    }

    /// Whoever is asked sees all of the diff, and whoever has said yes has seen what they wanted to.
    fn show(&self, console: &mut Console, files: &[FileDiff]) {
        match (self.dry_run, self.yes) {
            (true, _) => print_screenful(console, files),
            (false, false) => print_diffs(console, files),
            (false, true) => {}
        }
    }

    pub fn ensure_can_be_given(&self) -> Result<()> {
        ensure!(
            self.dry_run || self.yes || io::stdin().is_terminal(),
            "there is no terminal to ask in, so nothing was changed; pass --yes to go ahead"
        );
        Ok(())
    }

    pub fn agrees(&self, cx: &mut Context, question: &str) -> Result<bool> {
        cx.console.flush()?;
        if self.dry_run || self.yes {
            return Ok(!self.dry_run);
        }
        self.ensure_can_be_given()?;
        cx.console.prompt(&format!("{question} [y/N]"));
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        Ok(is_yes(&answer))
    }
}

pub(super) fn is_yes(answer: &str) -> bool {
    matches!(&*answer.trim().to_ascii_lowercase(), "y" | "yes")
}

/// Fails if the viewer may not be shown the plan: that of an undo, or the links to a note, may lead into
/// any project.
pub(super) fn visible_remarks<'a>(cx: &Context, plan: &'a Plan) -> Result<Vec<&'a String>> {
    let are_visible = cx.visible_paths()?;
    if !are_visible(&plan.paths()) {
        cx.viewer
            .ensure_owner("a change to another project's private files")?;
    }
    Ok(plan.remarks_on(|path| are_visible(&[path])))
}

/// A plan is made from a scan of the disk, never from what a daemon has heard. An agent can name only
/// the notes that it may see.
pub(super) fn named_notes(cx: &mut Context, typed: &[String]) -> Result<(Catalog, Vec<String>)> {
    let fresh = cx.refresh()?;
    cx.report(&fresh.general_warnings());
    let (catalog, mut names) = (fresh.catalog, note_names(typed)?);
    let access = cx.access(&catalog.layout);
    if access.is_owners() {
        return Ok((catalog, names));
    }
    for name in &mut names {
        let doc = catalog.find(name, |doc| access.admits(catalog.place(doc)))?;
        let doc = doc.with_context(|| no_such_note(name))?;
        if !Path::new(name).is_absolute() {
            *name = catalog.snapshot.path(doc)?;
        }
    }
    Ok((catalog, names))
}

pub(super) fn journal(cx: &Context) -> Journal {
    Journal::new(&cx.client.setup.data_dir, cx.client.setup.clock)
}

pub(super) fn note_names(typed: &[String]) -> Result<Vec<String>> {
    typed.iter().map(|typed| note_name(typed)).collect()
}

/// `applied` is the id of the change, if the plan was carried out.
pub(super) fn plan_as_json(plan: &Plan, applied: Option<u64>, remarks: impl Serialize) -> Value {
    json!({
        "id": applied,
        "summary": plan.summary,
        "applied": applied.is_some(),
        "files": plan.diffs(),
        "remarks": remarks,
        "left": plan.left,
    })
}

fn conclusion(plan: &Plan, applied: Option<u64>) -> String {
    match applied {
        None => "Nothing was changed.".to_owned(),
        Some(id) if plan.undoes.is_none() => format!(
            "Done. {} changed, and `whydex undo {id}` takes it back.",
            counted(plan.diffs().len(), "file")
        ),
        Some(_) if plan.undoes.as_ref().is_some_and(|ids| ids.len() != 1) => {
            format!("Done: {}.", plan.summary)
        }
        Some(id) if plan.left.is_empty() => format!("Change {id} is undone."),
        Some(id) => format!(
            "Change {id} is undone but for {}.",
            counted(plan.left.len(), "file")
        ),
    }
}
