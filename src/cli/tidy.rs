//! `forget`, `promote` and `undo`: show the plan, ask, and only then act.

use anyhow::Result;
use serde_json::json;

use super::consent::{Consent, fresh_catalog, journal, note_names};
use super::console::BOLD;
use super::progress::Bar;
use super::{Context, Exit, Format, example};
use crate::engine::Refresh;
use crate::text::counted;
use crate::tidy::{self, Journal};

/// Remove notes, and their entries in MEMORY.md
#[derive(clap::Args)]
#[command(after_help = example("whydex forget 3fa9c1d207 --dry-run"))]
pub struct Forget {
    /// Paths, or the ids printed with hits
    #[arg(required = true, value_name = "NOTE")]
    notes: Vec<String>,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    format: Format,
}

/// Turn notes into one rule that every project loads
///
/// The first note's text and the others' reasons are written to rules/ in the Claude Code folder,
/// and all the notes named are forgotten.
#[derive(clap::Args)]
#[command(after_help = example("whydex promote 3fa9c1d207 81be02c4aa"))]
pub struct Promote {
    /// Paths, or the ids printed with hits
    #[arg(required = true, value_name = "NOTE")]
    notes: Vec<String>,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    format: Format,
}

/// Take back the last forget or promote, or a named one
#[derive(clap::Args)]
#[command(after_help = example("whydex undo\nwhydex undo --list\nwhydex undo 4 --purge"))]
pub struct Undo {
    /// A change, as --list numbers them
    id: Option<u64>,
    /// Show the changes, newest first
    #[arg(long, conflicts_with_all = ["id", "purge"])]
    list: bool,
    /// Erase the saved originals of that change, or of all. They cannot be restored afterwards
    #[arg(long)]
    purge: bool,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    format: Format,
}

impl Forget {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        let plan = tidy::forget(&fresh_catalog(cx)?, &note_names(&self.notes)?)?;
        self.consent.carry_out(cx, &plan, self.format.json)
    }
}

impl Promote {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        let plan = tidy::promote(&fresh_catalog(cx)?, &note_names(&self.notes)?)?;
        self.consent.carry_out(cx, &plan, self.format.json)
    }
}

impl Undo {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        let journal = journal(cx);
        if self.list {
            return list(cx, &journal, self.format.json);
        }
        if self.purge {
            return self.purge(cx, &journal);
        }
        match tidy::undo(&journal, self.id)? {
            Some(plan) => self.consent.carry_out(cx, &plan, self.format.json),
            None => Ok(cx.found(false, "There is nothing to undo.")),
        }
    }

    fn purge(&self, cx: &mut Context, journal: &Journal) -> Result<Exit> {
        let files = journal.saved_files(self.id);
        if files.is_empty() {
            return Ok(cx.found(false, "There are no saved originals to erase."));
        }
        if !self.format.json {
            files.iter().for_each(|file| {
                cx.console.line(
                    cx.console
                        .paint(BOLD, format!("erase {}", cx.console.path(file))),
                )
            });
        }
        for other in self
            .id
            .map(|id| journal.sharing_notes_with(id))
            .unwrap_or_default()
        {
            cx.console.warn(&format!(
                "change {other} also holds one of these notes; `whydex undo {other} --purge` erases it"
            ));
        }
        let agreed = self.consent.agrees(
            cx,
            &format!(
                "Erase the originals of {} for good?",
                counted(files.len(), "change")
            ),
        )?;
        if agreed {
            journal.purge(&files)?;
            // The words of a deleted note stay in the index's files until they are merged.
            cx.client
                .engine()
                .refresh(Refresh::Rebuild, &Bar::files("Indexing").updater())?;
        }
        if self.format.json {
            cx.console
                .json_lines([json!({ "applied": agreed, "erased": files })])?;
        } else {
            cx.console.line(if agreed {
                "Erased."
            } else {
                "Nothing was changed."
            });
        }
        Ok(Exit::found(agreed || self.consent.dry_run))
    }
}

fn list(cx: &mut Context, journal: &Journal, json: bool) -> Result<Exit> {
    let changes = journal.changes();
    cx.report(&journal.take_warnings(), None);
    if json {
        cx.console.json_lines(changes.iter().map(|change| {
            let paths: Vec<_> = change.paths().collect();
            json!({ "id": change.id, "time": change.time, "summary": change.summary, "undone": change.undone, "paths": paths })
        }))?;
    } else if !changes.is_empty() {
        let rows = changes.iter().map(|change| {
            let state = if change.undone { "undone" } else { "done" };
            vec![
                change.id.to_string(),
                change.time.strftime("%F %R UTC").to_string(),
                state.into(),
                change.summary.clone(),
            ]
        });
        cx.console
            .table(&["ID", "TIME", "STATE", "CHANGE"], &[0], rows);
    }
    Ok(cx.found(!changes.is_empty(), "There are no changes."))
}
