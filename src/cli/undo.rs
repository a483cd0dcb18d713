use anyhow::Result;
use serde_json::json;

use super::consent::{Consent, journal};
use super::console::BOLD;
use super::context::{Context, Exit, Format, example};
use super::filters::period;
use super::progress::Bar;
use whydex_core::dupes::Verdicts;
use whydex_core::engine::Refresh;
use whydex_core::tidy::{self, Journal, SavedChange};
use whydex_sources::Viewer;
use whydex_text::calendar::Period;
use whydex_text::{counted, local};

/// Take back the last change to your files, or a named one
#[derive(clap::Args)]
#[command(after_help = example("whydex undo\nwhydex undo --since 1h\nwhydex undo --list\nwhydex undo 4 --purge"))]
pub struct UndoArgs {
    /// A change, as --list numbers them
    id: Option<u64>,
    /// Take back every change and every `keep` from this time on, such as 2h or today
    #[arg(long, value_name = "DATE|AGE", value_parser = period, conflicts_with_all = ["id", "list", "purge"])]
    since: Option<Period>,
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

impl UndoArgs {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        let journal = journal(cx);
        if self.list {
            return self.list(cx, &journal);
        }
        if self.purge {
            return self.purge(cx, &journal);
        }
        if cx.viewer != Viewer::Owner {
            self.ensure_visible(cx, &journal)?;
        }
        let plan = match self.since {
            Some(period) => tidy::undo_since(&journal, period.since)?,
            None => tidy::undo(&journal, self.id)?,
        };
        match plan {
            Some(plan) => self.consent.carry_out(cx, &plan, self.format.json),
            None => Ok(cx.found(false, "There is nothing to undo.")),
        }
    }

    /// Comes before the plan, since even the reason why a change cannot be undone names its files.
    fn ensure_visible(&self, cx: &mut Context, journal: &Journal) -> Result<()> {
        let ((mut changes, _), are_visible) = (journal.changes(), cx.visible_paths()?);
        changes.retain(|change| self.id.map_or(!change.undone, |id| id == change.id));
        match self.since {
            Some(period) => changes.retain(|change| change.time >= period.since),
            None => changes.truncate(1),
        }
        if changes.iter().any(|change| !are_visible(&change.paths())) {
            cx.viewer
                .ensure_owner("a change to another project's private files")?;
        }
        Ok(())
    }

    fn list(&self, cx: &mut Context, journal: &Journal) -> Result<Exit> {
        let ((mut changes, warnings), are_visible) = (journal.changes(), cx.visible_paths()?);
        changes.retain(|change| are_visible(&change.paths()));
        warnings.iter().for_each(|it| cx.console.warn(it));
        if self.format.json {
            cx.console.json_lines(changes.iter().map(|change| {
                json!({
                    "id": change.id,
                    "time": change.time,
                    "summary": change.summary,
                    "undone": change.undone,
                    "paths": change.paths(),
                    "left": change.left,
                })
            }))?;
        } else if !changes.is_empty() {
            let headings = ["ID", "TIME", "STATE", "CHANGE"];
            cx.console.table(&headings, &[0], changes.iter().map(row));
        }
        Ok(cx.found(!changes.is_empty(), "There are no changes."))
    }

    fn purge(&self, cx: &mut Context, journal: &Journal) -> Result<Exit> {
        let files = journal.saved_files(self.id);
        if files.is_empty() {
            return Ok(cx.found(false, "There are no saved originals to erase."));
        }
        if !self.format.json {
            for file in &files {
                let line = format!("erase {}", cx.console.path(file));
                cx.console.line(cx.console.paint(BOLD, line));
            }
        }
        if let Some(id) = self.id {
            for other in journal.sharing_notes_with(id) {
                cx.console.warn(&format!(
                    "change {other} also holds one of these notes; \
                     `whydex undo {other} --purge` erases it"
                ));
            }
        }
        let changes = counted(files.len(), "change");
        let question = format!("Erase the originals of {changes} for good?");
        let agreed = self.consent.agrees(cx, &question)?;
        if agreed {
            journal.purge(&files)?;
            Verdicts::erase_drafts(&cx.client.setup.cache_dir)?;
            // The words of a deleted note stay in the index's files until they are merged.
            let bar = Bar::files("Indexing");
            cx.client
                .engine()
                .refresh(Refresh::Rebuild, &bar.updater())?;
        }
        if self.format.json {
            let report = json!({ "applied": agreed, "erased": files });
            cx.console.json_lines([report])?;
        } else if agreed {
            cx.console.line("Erased.");
        } else {
            cx.console.line("Nothing was changed.");
        }
        Ok(Exit::found(agreed || self.consent.dry_run))
    }
}

fn row(change: &SavedChange) -> Vec<String> {
    let state = if !change.undone {
        "done"
    } else if change.left.is_empty() {
        "undone"
    } else {
        "partly undone"
    };
    vec![
        change.id.to_string(),
        local(change.time).strftime("%F %R %Z").to_string(),
        state.into(),
        change.summary.clone(),
    ]
}
