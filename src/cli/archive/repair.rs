//! Recovers from damage to the archive.

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use serde::Serialize;

use super::switch::catch_up;
use crate::cli::consent::Consent;
use crate::cli::console::Console;
use crate::cli::context::{Context, Exit, example};
use whydex_sources::archive::{Archive, ArchiveError, Losses};
use whydex_text::counted;

/// Make a sound archive of all that can be read in a damaged one
///
/// The damaged file is kept beside it. Lost turns are read again if their transcripts are still there.
#[derive(clap::Args)]
#[command(after_help = example("whydex archive repair --dry-run"))]
pub struct RepairArgs {
    #[command(flatten)]
    consent: Consent,
}

#[derive(Serialize)]
struct RepairReport {
    applied: bool,
    damaged: bool,
    /// Turns, of all accounts.
    saved: usize,
    lost: usize,
    lost_titles: usize,
    sessionless: usize,
    /// Where the damaged file is now.
    kept: Option<PathBuf>,
}

impl RepairArgs {
    pub fn run(self, cx: &mut Context, json: bool) -> Result<Exit> {
        cx.viewer.ensure_owner("`archive repair`")?;
        let archive = Archive::open(&cx.client.setup)?.context("there is no archive")?;
        let damaged = match archive.verify() {
            Ok(()) => false,
            Err(ArchiveError::Damaged { .. }) if archive.damage().is_some() => true,
            Err(error) => return Err(error.into()),
        };
        let (saved, losses) = (archive.totals()?.turns, archive.losses());
        let turns = counted(saved, "turn");
        if damaged && !json {
            let plan = format!(
                "The archive is damaged. {turns} can be saved. {}",
                describe(losses)
            );
            cx.console.wrapped("", &plan);
        }
        let applied = damaged && self.consent.agrees(cx, "Repair it?")?;
        let kept = applied.then(|| archive.repair()).transpose()?;
        if applied && !catch_up(cx)?.is_capturing {
            cx.console
                .remark("The archive is off now. `whydex archive enable` turns it on.");
        }
        let console = &mut cx.console;
        if json {
            console.json_lines([RepairReport {
                applied,
                damaged,
                saved,
                lost: losses.turns,
                lost_titles: losses.titles,
                sessionless: losses.sessionless,
                kept,
            }])?;
        } else if let Some(kept) = kept {
            let kept = console.path(&kept);
            console.line(format!(
                "Saved {turns}. The damaged file is kept as {kept}."
            ));
        } else if damaged {
            console.line("Nothing was changed.");
        } else {
            console.line(format!("The archive is sound, with {turns}."));
        }
        Ok(Exit::found(applied || !damaged || self.consent.dry_run))
    }
}

fn describe(losses: Losses) -> String {
    let kinds = [
        ("", losses.turns, "turn"),
        ("any title of ", losses.titles, "session"),
        ("the session of ", losses.sessionless, "saved turn"),
    ];
    let lost = kinds.into_iter().filter(|&(_, count, _)| count > 0);
    let lost =
        Vec::from_iter(lost.map(|(what, count, noun)| what.to_owned() + &counted(count, noun)));
    if lost.is_empty() {
        return "What is left of it names nothing that is lost.".into();
    }
    format!("Known to be lost: {}.", lost.join(", "))
}

pub(super) fn tell_of_damaged_copies(console: &Console, archive: &Archive) {
    for copy in archive.damaged_copies() {
        let copy = console.path(&copy);
        console.remark(&format!(
            "{copy}, which a repair kept, may hold these turns, and is erased with them."
        ));
    }
}
