//! Erases turns for good.

use anyhow::{Context as _, Result, bail, ensure};
use serde_json::json;

use super::repair::tell_of_damaged_copies;
use super::switch::catch_up;
use crate::cli::consent::{Consent, note_names};
use crate::cli::console::Console;
use crate::cli::context::{Context, Exit, example};
use crate::cli::filters::Filters;
use crate::cli::forget::{reach_other_machines, tell_of_other_machines};
use whydex_core::catalog::{Catalog, Filter};
use whydex_core::engine::CatchUp;
use whydex_core::inventory::{NamedTurns, turns_named};
use whydex_text::counted;

const TURNS_LISTED: usize = 10;

/// Erase turns for good, from the archive and its indexes
///
/// No backfill or import brings them back, and `undo` does not either. The transcripts are left as
/// they are. `--source conversation` chooses every turn.
#[derive(clap::Args)]
#[command(after_help = example("whydex archive forget 3fa9c1d207\nwhydex archive forget --project old-client\nwhydex archive forget --until 1y"))]
pub struct ForgetArgs {
    /// The ids of turns, or of sessions
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    filters: Filters,
}

impl ForgetArgs {
    pub fn run(self, cx: &mut Context, json: bool) -> Result<Exit> {
        let filter = Filter::from(self.filters);
        ensure!(
            !self.ids.is_empty() || filter != Filter::default(),
            "give ids or a filter; `--source conversation` chooses every turn"
        );
        let fresh = catch_up(cx)?;
        // A turn that could not be archived yet would escape, and be archived later.
        if let Some(problem) = fresh.archive_problem {
            bail!("nothing was erased, since {problem}");
        }
        let turns = fresh.turns.context("there is no archive")?;
        let named = turns_named(
            &turns,
            &note_names(&self.ids)?,
            &filter,
            &cx.access(&turns.layout),
        )?;
        if named.keys.is_empty() {
            cx.console.remark("No turn matches.");
            return Ok(Exit::Negative);
        }
        if !json {
            print_plan(&mut cx.console, &named, &turns);
        }
        if let Some(archive) = turns.archive() {
            tell_of_damaged_copies(&cx.console, archive);
        }
        tell_of_other_machines(cx);
        let count = counted(named.keys.len(), "turn");
        let agreed = self
            .consent
            .agrees(cx, &format!("Erase {count} for good?"))?;
        // Its index is about to be removed, which a mapped file cannot be everywhere.
        let archive = turns.archive().cloned();
        drop(turns);
        if agreed && let Some(archive) = archive {
            cx.client
                .engine()
                .forget_turns(&archive, &named.keys, &[])?;
            // A daemon lets go of the erased index when it is next asked.
            cx.client.ask(&cx.viewer, CatchUp {}, &|_, _| {})?;
        }
        if json {
            let report =
                json!({ "applied": agreed, "turns": named.keys, "projects": named.projects });
            cx.console.json_lines([report])?;
        } else if agreed {
            cx.console
                .line(format!("Erased {count}. Transcripts are not changed."));
        } else {
            cx.console.line("Nothing was changed.");
        }
        if agreed {
            reach_other_machines(cx);
        }
        Ok(Exit::found(agreed || self.consent.dry_run))
    }
}

fn print_plan(console: &mut Console, named: &NamedTurns, turns: &Catalog) {
    for ((project, repository), &count) in &named.repositories {
        let turns = counted(count, "turn");
        console.line(console.plain(match repository.as_str() {
            "" => format!("{turns} of {project}"),
            _ => format!("{turns} of {project}, in {repository}"),
        }));
    }
    if named.docs.len() > TURNS_LISTED {
        return;
    }
    let is_shown = |&&doc: &&_| {
        turns
            .layout
            .turn_place(turns.snapshot.row(doc).place)
            .is_some()
    };
    for loaded in named
        .docs
        .iter()
        .filter(is_shown)
        .filter_map(|&doc| turns.load(doc))
    {
        console.wrapped("  ", &console.heading(&turns.info(&loaded)));
    }
}
