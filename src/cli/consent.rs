//! What the commands that change files share: show the plan, ask, and only then act.

use std::io::{self, IsTerminal};

use anyhow::{Result, ensure};
use serde_json::json;

use super::console::{BAD, BOLD, Console, DIM, GOOD};
use super::context::{Context, Exit};
use super::show::note_name;
use crate::catalog::Catalog;
use crate::text::counted;
use crate::tidy::{Journal, Plan};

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
        if !json {
            print_plan(&mut cx.console, plan);
        }
        cx.console.flush()?;
        for remark in &plan.remarks {
            cx.console.remark(remark);
        }
        let agreed = self.agrees(cx, &format!("Go ahead and {}?", plan.summary))?;
        let id = if agreed {
            Some(plan.apply(&journal(cx))?)
        } else {
            None
        };
        if json {
            cx.console.json_lines([json!({
                "id": id,
                "summary": plan.summary,
                "applied": agreed,
                "files": plan.diffs(),
                "remarks": plan.remarks,
                "left": plan.left(),
            })])?;
        } else {
            cx.console.line(conclusion(plan, id));
        }
        Ok(Exit::found(agreed || self.dry_run))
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
        let answer = answer.trim().to_ascii_lowercase();
        Ok(answer == "y" || answer == "yes")
    }
}

/// A plan is made from a scan of the disk, never from what a daemon has heard.
pub(super) fn fresh_catalog(cx: &mut Context) -> Result<Catalog> {
    let fresh = cx.refresh()?;
    cx.report(&fresh.general_warnings(), fresh.nothing_in().as_deref());
    Ok(fresh.catalog)
}

pub(super) fn journal(cx: &Context) -> Journal {
    Journal::new(&cx.client.setup.data_dir, cx.client.setup.clock)
}

pub(super) fn note_names(typed: &[String]) -> Result<Vec<String>> {
    typed.iter().map(|typed| note_name(typed)).collect()
}

fn conclusion(plan: &Plan, applied: Option<u64>) -> String {
    match applied {
        None => "Nothing was changed.".to_owned(),
        Some(id) if !plan.is_undo() => format!("Done. `whydex undo {id}` takes it back."),
        Some(id) if plan.left().is_empty() => format!("Change {id} is undone."),
        Some(id) => format!(
            "Change {id} is undone but for {}.",
            counted(plan.left().len(), "file")
        ),
    }
}

fn print_plan(console: &mut Console, plan: &Plan) {
    for file in plan.diffs() {
        let heading = format!("{} {}", file.change, console.path(&file.path));
        console.line(console.paint(BOLD, heading));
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
