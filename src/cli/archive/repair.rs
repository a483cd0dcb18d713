//! Recovers from damage to the archive.

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use serde::Serialize;

use super::switch::catch_up;
use crate::cli::consent::Consent;
use crate::cli::console::Console;
use crate::cli::context::{Context, Exit, example};
use whydex_sources::archive::{Archive, ArchiveError};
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
    lost: u32,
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
        let (saved, lost) = (archive.totals()?.turns, archive.lost_turns());
        let turns = counted(saved, "turn");
        if damaged && !json {
            let plan = format!(
                "The archive is damaged. {turns} can be saved, and {lost} are known to be lost."
            );
            cx.console.wrapped("", &plan);
        }
        let applied = damaged && self.consent.agrees(cx, "Repair it?")?;
        let kept = applied.then(|| archive.repair()).transpose()?;
        if applied {
            catch_up(cx)?;
        }
        let console = &mut cx.console;
        if json {
            console.json_lines([RepairReport {
                applied,
                damaged,
                saved,
                lost,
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

pub(super) fn tell_of_damaged_copies(console: &Console, archive: &Archive) {
    for copy in archive.damaged_copies() {
        let copy = console.path(&copy);
        console.remark(&format!(
            "{copy}, which a repair kept, may hold these turns, and is erased with them."
        ));
    }
}
