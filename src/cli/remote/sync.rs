//! `whydex sync`, and the syncs that other commands end with.

use anyhow::Result;
use serde::Serialize;

use super::say;
use super::status::ended_shares;
use crate::cli::consent::Consent;
use crate::cli::context::{Context, Exit, Format, example};
use crate::cli::progress::Bar;
use whydex_core::engine::{CatchUp, Counts, SyncReport, Warning};
use whydex_sources::platform;
use whydex_sources::remote::{LastSync, Remote};
use whydex_text::counted;

/// Exchange notes, turns, marks and what was forgotten with the server
///
/// It never asks, since `whydex remote add` has.
#[derive(clap::Args)]
#[command(after_help = example("whydex sync\nwhydex sync --dry-run"))]
pub struct SyncArgs {
    #[command(flatten)]
    consent: Consent,
    /// Leave the terminal's session first
    #[arg(long, hide = true)]
    detached: bool,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Synced {
    applied: bool,
    #[serde(flatten)]
    report: SyncReport,
    ended_shares: Vec<String>,
}

impl SyncArgs {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        if self.detached {
            platform::leave_session();
        }
        let (setup, is_dry) = (cx.client.setup.clone(), self.consent.dry_run);
        let report = sync(cx, is_dry)?;
        let ended = Vec::from_iter(LastSync::load(&setup).ended_shares);
        // One that runs in the background has told nobody.
        if !ended.is_empty() && !self.detached && !is_dry && !cx.viewer.is_agent() {
            cx.console.warn(&ended_shares(&ended));
            LastSync::update(&setup, |last| last.ended_shares.clear());
        }
        if self.format.json {
            let synced = Synced {
                applied: !is_dry,
                ended_shares: ended,
                report,
            };
            return cx.console.json_lines([synced]).map(|()| Exit::Done);
        }
        if report.refilled {
            say(
                cx,
                "The server had lost entries, as after a restore, and was refilled.",
            );
        }
        let (sent, received) = (describe(report.sent), describe(report.received));
        match is_dry {
            true => say(cx, &format!("It would send {sent}.")),
            false => say(cx, &format!("Sent {sent}. Received {received}.")),
        }
        Ok(Exit::Done)
    }
}

pub(super) fn sync(cx: &mut Context, is_dry: bool) -> Result<SyncReport> {
    Remote::required(&cx.client.setup)?;
    let indexing = Bar::files("Indexing").updater();
    for warning in cx.client.ask(&cx.viewer, CatchUp {}, &indexing)?.warnings {
        if matches!(warning, Warning::Archive(_) | Warning::DataFile(_)) {
            cx.console.warn(&warning);
        }
    }
    let bar = Bar::count("Syncing");
    let progress = |it: &SyncReport| {
        bar((it.sent.turns + it.sent.notes + it.received.turns + it.received.notes) as u64)
    };
    let report = cx.client.engine().sync(is_dry, &progress)?;
    drop(bar);
    report.warnings.iter().for_each(|it| cx.console.warn(it));
    // No prompt should have to wait for the index.
    if report.received != Counts::default() {
        cx.ask_quietly(CatchUp {})?;
    }
    Ok(report)
}

/// Does nothing without a remote. A failure is a warning, which begins with what is `at_stake`.
pub fn sync_at_once(cx: &mut Context, at_stake: &str) {
    if let Ok(None) = Remote::load(&cx.client.setup) {
        return;
    }
    if let Err(error) = cx.console.flush().and_then(|()| sync(cx, false)) {
        cx.console.warn(&format!("{at_stake}: {error:#}"));
    }
}

fn describe(counts: Counts) -> String {
    let parts = [
        (counts.turns, "turn"),
        (counts.notes, "note"),
        (counts.marks, "mark"),
        (counts.removed, "removal"),
    ];
    let parts = parts.iter().filter(|(count, _)| *count > 0);
    let parts = Vec::from_iter(parts.map(|&(count, noun)| counted(count, noun)));
    match parts.is_empty() {
        true => "nothing".into(),
        false => parts.join(", "),
    }
}
