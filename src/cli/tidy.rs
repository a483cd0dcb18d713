//! `forget`, `promote` and `undo`: show the plan, ask, and only then act.

use std::io::{self, IsTerminal};

use anyhow::{Result, ensure};
use serde_json::json;

use super::console::{BAD, BOLD, Console, DIM, GOOD};
use super::progress::Bar;
use super::show::note_name;
use super::{Context, Exit, Format, example};
use crate::catalog::Catalog;
use crate::engine::Refresh;
use crate::text::counted;
use crate::tidy::{self, Journal, Plan};

#[derive(clap::Args)]
struct Consent {
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
    /// Show the plan and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    format: Format,
}

/// Remove notes, and their entries in MEMORY.md
#[derive(clap::Args)]
#[command(after_help = example("whydex forget 3fa9c1d207 --dry-run"))]
pub struct Forget {
    /// Paths, or the ids printed with hits
    #[arg(required = true, value_name = "NOTE")]
    notes: Vec<String>,
    #[command(flatten)]
    consent: Consent,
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
}

impl Forget {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        self.consent.change(cx, &self.notes, tidy::forget)
    }
}

impl Promote {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        self.consent.change(cx, &self.notes, tidy::promote)
    }
}

impl Undo {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        let journal = Journal::new(&cx.client.setup.data_dir, cx.client.setup.clock);
        if self.list {
            return list(cx, &journal, self.consent.format.json);
        }
        if self.purge {
            return self.purge(cx, &journal);
        }
        match tidy::undo(&journal, self.id)? {
            Some(plan) => self
                .consent
                .carry_out(cx, &plan, |id| format!("Change {id} is undone.")),
            None => Ok(cx.found(false, "There is nothing to undo.")),
        }
    }

    fn purge(&self, cx: &mut Context, journal: &Journal) -> Result<Exit> {
        let files = journal.saved_files(self.id);
        if files.is_empty() {
            return Ok(cx.found(false, "There are no saved originals to erase."));
        }
        if !self.consent.format.json {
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
        self.consent.conclude(
            cx,
            agreed,
            &json!({ "applied": agreed, "erased": files }),
            "Erased.",
        )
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

impl Consent {
    fn change(
        &self,
        cx: &mut Context,
        notes: &[String],
        plan: fn(&Catalog, &[String]) -> Result<Plan>,
    ) -> Result<Exit> {
        let names = notes
            .iter()
            .map(|typed| note_name(typed))
            .collect::<Result<Vec<_>>>()?;
        let fresh = cx
            .client
            .engine()
            .refresh(Refresh::Scan, &Bar::files("Indexing").updater())?;
        cx.report(&fresh.all_warnings(false), fresh.nothing_in().as_deref());
        self.carry_out(cx, &plan(&fresh.catalog, &names)?, |id| {
            format!("Done. `whydex undo {id}` takes it back.")
        })
    }

    fn carry_out(&self, cx: &mut Context, plan: &Plan, done: fn(u64) -> String) -> Result<Exit> {
        if !self.format.json {
            print_plan(&mut cx.console, plan);
        }
        cx.console.flush()?;
        plan.remarks
            .iter()
            .for_each(|remark| cx.console.remark(remark));
        let agreed = self.agrees(cx, &format!("Go ahead and {}?", plan.summary))?;
        let id = agreed
            .then(|| {
                plan.apply(&Journal::new(
                    &cx.client.setup.data_dir,
                    cx.client.setup.clock,
                ))
            })
            .transpose()?;
        let json =
            json!({ "id": id, "summary": plan.summary, "applied": agreed, "files": plan.diffs() });
        self.conclude(cx, agreed, &json, &id.map(done).unwrap_or_default())
    }

    fn agrees(&self, cx: &mut Context, question: &str) -> Result<bool> {
        cx.console.flush()?;
        if self.dry_run || self.yes {
            return Ok(!self.dry_run);
        }
        ensure!(
            io::stdin().is_terminal(),
            "there is no terminal to ask in, so nothing was changed; pass --yes to go ahead"
        );
        cx.console.prompt(&format!("{question} [y/N]"));
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        Ok(matches!(
            answer.trim().to_ascii_lowercase().as_str(),
            "y" | "yes"
        ))
    }

    fn conclude(
        &self,
        cx: &mut Context,
        agreed: bool,
        json: &serde_json::Value,
        done: &str,
    ) -> Result<Exit> {
        if self.format.json {
            cx.console.json_lines([json])?;
        } else {
            cx.console
                .line(if agreed { done } else { "Nothing was changed." });
        }
        Ok(Exit::found(agreed || self.dry_run))
    }
}

fn print_plan(console: &mut Console, plan: &Plan) {
    for file in plan.diffs() {
        console.line(console.paint(
            BOLD,
            format!("{} {}", file.change, console.path(&file.path)),
        ));
        for line in file.diff.lines() {
            let style = match line.as_bytes().first() {
                Some(b'+') => GOOD,
                Some(b'-') => BAD,
                _ => DIM,
            };
            console.line(console.paint(style, line));
        }
        console.line("");
    }
}
