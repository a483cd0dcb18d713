//! Turns the archive on and off, and reports on it.

use anyhow::{Result, bail};
use bytesize::ByteSize;

use crate::cli::consent::Consent;
use crate::cli::console::{BOLD, Console};
use crate::cli::context::{Context, Exit};
use crate::cli::progress::Bar;
use whydex_core::engine::{ArchiveStatus, Fresh};
use whydex_sources::archive::Archive;
use whydex_sources::transcript_files;
use whydex_text::counted;

pub const WHAT_IS_KEPT: &str = "whydex will keep each turn of your conversations: your prompt and the final answer, with plans, \
    answered questions and your asides. It keeps no tool output and no thinking, masks secrets, and leaves excluded \
    projects out. The turns stay on this machine after their transcripts expire, and agents that use whydex are given \
    those of projects that are not private.";
const UNREADABLE_LISTED: usize = 10;

pub fn enable(cx: &mut Context, backfills: bool, consent: &Consent, json: bool) -> Result<Exit> {
    if backfills {
        cx.viewer.ensure_owner("`--backfill`")?;
    }
    let mut fresh = catch_up(cx)?;
    let archive = Archive::open(&cx.client.setup)?;
    let before = archive.map(|it| it.consent()).transpose()?.flatten();
    if before != Some(true) || backfills {
        if !json {
            explain(cx, &fresh);
            if before == Some(false) && !backfills {
                let remark =
                    "What was said while it was disabled stays out; `--backfill` takes that too.";
                cx.console.wrapped("", remark);
            }
        }
        if !consent.agrees(cx, "Keep conversations?")? {
            if json {
                cx.console
                    .json_lines([cx.client.engine().archive_status(&fresh, &cx.access(&fresh.catalog.layout))])?;
            } else {
                cx.console.line("Nothing was changed.");
            }
            return Ok(Exit::found(consent.dry_run));
        }
        fresh = start_capturing(cx, backfills)?;
    }
    report(cx, &fresh, json)
}

pub fn start_capturing(cx: &Context, backfills: bool) -> Result<Fresh> {
    if let Some(archive) = Archive::open(&cx.client.setup)?
        && archive.consent()? == Some(false)
    {
        cx.viewer
            .ensure_owner("enabling an archive that was disabled")?;
    }
    let bar = Bar::percent("Archiving");
    cx.client
        .engine()
        .start_capturing(backfills, &bar.updater())
}

fn explain(cx: &mut Context, fresh: &Fresh) {
    let console = &mut cx.console;
    console.wrapped("", WHAT_IS_KEPT);
    console.line("");
    for folder in &fresh.catalog.layout.transcript_folders {
        let files = transcript_files(std::slice::from_ref(folder));
        if folder.path.is_dir() {
            let size = ByteSize(files.iter().map(|file| file.size).sum())
                .display()
                .si();
            let (path, count) = (
                console.path(&folder.path),
                counted(files.len(), "transcript"),
            );
            row(console, "From", &format!("{path} ({count}, {size})"));
        }
    }
    row(
        console,
        "Into",
        &console.path(&cx.client.setup.archive_file()),
    );
    console.line("");
}

pub fn disable(cx: &mut Context, json: bool) -> Result<Exit> {
    stop_capturing(cx)?;
    let fresh = catch_up(cx)?;
    report(cx, &fresh, json)
}

/// What has been said so far is archived first.
pub fn stop_capturing(cx: &Context) -> Result<()> {
    if let Some(archive) = Archive::open(&cx.client.setup)?
        && archive.is_capturing()?
    {
        // A config that cannot be read must not keep the archive on.
        let _ = catch_up(cx);
        archive.set_capturing(false)?;
    }
    Ok(())
}

pub fn status(cx: &mut Context, json: bool) -> Result<Exit> {
    let fresh = catch_up(cx)?;
    report(cx, &fresh, json)
}

pub(super) fn catch_up(cx: &Context) -> Result<Fresh> {
    let fresh = cx.refresh()?;
    fresh
        .warnings
        .iter()
        .for_each(|warning| cx.console.warn(warning));
    Ok(fresh)
}

/// It reads all of the archive, so that damage is known while a backup may still have the turns.
fn report(cx: &mut Context, fresh: &Fresh, json: bool) -> Result<Exit> {
    let mut status = cx.client.engine().archive_status(fresh, &cx.access(&fresh.catalog.layout));
    let archive = fresh
        .turns
        .as_ref()
        .and_then(|turns| turns.archive());
    if let Some(Err(damage)) = archive.map(|archive| archive.verify()) {
        status.problem = Some(damage.to_string());
    }
    let console = &mut cx.console;
    if json {
        console.json_lines([&status])?;
    } else {
        row(console, "Archive", &describe(&status, console));
        for unreadable in status.unreadable.iter().take(UNREADABLE_LISTED) {
            row(
                console,
                "Skipped",
                &format!("{}: {}", unreadable.path, unreadable.reason),
            );
        }
        if let Some(more @ 1..) = status.unreadable.len().checked_sub(UNREADABLE_LISTED) {
            row(
                console,
                "Skipped",
                &format!("{more} more, which --json lists"),
            );
        }
    }
    match status.problem {
        Some(problem) => bail!(problem),
        None => Ok(Exit::Done),
    }
}

fn row(console: &mut Console, label: &str, value: &str) {
    console.line(console.paint(BOLD, format!("{label:9}")) + &console.plain(value));
}

pub fn describe(status: &ArchiveStatus, console: &Console) -> String {
    if !status.exists {
        return "off; `whydex archive enable` keeps conversations".to_owned();
    }
    let path = console.path(&status.path);
    if status.problem.is_some() && status.bytes == 0 {
        return format!("cannot be read, at {path}");
    }
    let switch = if status.enabled { "on" } else { "off" };
    let size = ByteSize(status.bytes).display().si();
    let mut text = format!(
        "{switch}, {} in {size}, at {path}",
        counted(status.turns, "turn")
    );
    if status.hidden > 0 {
        text += &format!("; {} hidden in excluded projects", status.hidden);
    }
    if status.skipped > 0 {
        text += &format!("; {} left out from while it was off", status.skipped);
    }
    if status.of_other_accounts > 0 {
        text += &format!("; {} more of other accounts", status.of_other_accounts);
    }
    if !status.unreadable.is_empty() {
        let all = counted(status.transcripts, "transcript");
        text += &format!(
            "; {} of {all} gave no turn or could not be read",
            status.unreadable.len()
        );
    }
    text
}
