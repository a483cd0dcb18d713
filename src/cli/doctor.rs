use anyhow::Result;
use serde::Serialize;

use super::archive::ArchivePart;
use super::console::{BAD, BOLD, Console, DIM, GOOD};
use super::context::{Context, Exit, Format, example};
use super::daemon::DaemonPart;
use super::parts::{Check, PartState, SetupPart, all_parts};
use crate::clients::{CLIENTS, HOOK_RUNS_TWICE};
use crate::daemon::LoginService;
use whydex_core::engine::{self, RootInfo};
use whydex_text::counted;

const NOTHING_CATCHES_UP: &str = "the archive is on, but only catches up when you run whydex, and \
    Claude Code deletes transcripts after `cleanupPeriodDays`, 30 by default. Run `whydex setup \
    claude-code` for the plugin and its hooks, or `whydex setup daemon`.";

/// Check the notes and all that `setup` sets up, and say how to mend what is wrong
///
/// Exits 1 if there is a problem. A part that is off is no problem.
#[derive(clap::Args)]
#[command(after_help = example("whydex doctor"))]
pub struct DoctorArgs {
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct PartReport {
    part: &'static str,
    #[serde(flatten)]
    check: Check,
}

impl DoctorArgs {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        let notes = check_notes(cx);
        let mut is_well = self.report("notes", notes, &mut cx.console)?;
        let (mut is_archiving, mut is_caught_up) = (false, daemon_starts_at_login(cx));
        for part in all_parts() {
            let check = part.check(cx);
            if let Ok(check) = &check {
                if check.state == PartState::Unavailable && !part.is_listed_when_unavailable() {
                    continue;
                }
                is_archiving |= part.name() == ArchivePart.name() && check.state == PartState::Ok;
                is_caught_up |= catches_up(part, check);
            }
            is_well &= self.report(part.name(), check, &mut cx.console)?;
        }
        if let Some(check) = super::remote::check(&cx.client.setup).transpose() {
            is_well &= self.report("remote", check, &mut cx.console)?;
        }
        if is_archiving && !is_caught_up {
            cx.console.warn(NOTHING_CATCHES_UP);
        }
        Ok(Exit::found(is_well))
    }

    /// Prints at once, since the next client may be slow. Returns whether there is no problem.
    fn report(
        &self,
        part: &'static str,
        check: Result<Check>,
        console: &mut Console,
    ) -> Result<bool> {
        let failed = |error| Check::for_the_user(format!("It cannot be checked: {error:#}"));
        let check = check.unwrap_or_else(failed);
        let row = PartReport { part, check };
        if self.format.json {
            console.json_lines([&row])?;
        } else {
            print(&row, console);
        }
        console.flush()?;
        Ok(row.check.state != PartState::Problem)
    }
}

/// Whether the part archives new turns without being asked.
fn catches_up(part: &dyn SetupPart, check: &Check) -> bool {
    let is_plugin = CLIENTS.iter().any(|client| client.name() == part.name());
    let works = check.state == PartState::Ok || check.message == HOOK_RUNS_TWICE;
    works && (is_plugin || part.name() == DaemonPart.name())
}

fn daemon_starts_at_login(cx: &Context) -> bool {
    LoginService::of(&cx.client.setup).is_ok_and(|it| it.is_enabled() && it.runs_this_program())
}

fn check_notes(cx: &mut Context) -> Result<Check> {
    let overview = cx.client.ask(&cx.viewer, engine::Status {}, &|_, _| {})?;
    for warning in &overview.warnings {
        cx.console.warn(warning);
    }
    let overview = overview.reply;
    if let Some(root) = overview.roots.iter().find(|root| !root.exists) {
        let is_default = root.path == cx.client.setup.claude_dir;
        let message = format!("{} does not exist.", root.path.display());
        // Whoever uses only Codex, or has yet to start Claude Code, has no such folder.
        let state = if is_default {
            PartState::Off
        } else {
            PartState::Problem
        };
        return Ok(Check::new(state, message).mended_by(format!(
            "If the notes are elsewhere, set CLAUDE_CONFIG_DIR, or [roots] in {}.",
            overview.config.display()
        )));
    }
    let found = format!(
        "{} in {}",
        counted(overview.notes, "note"),
        counted(overview.projects, "project")
    );
    if overview.index.usage.path.is_none() {
        let message = format!("{found}, but each query must build the index anew.");
        let cache = cx.client.setup.cache_dir.display();
        return Ok(
            Check::new(PartState::Problem, message).mended_by(format!("Make {cache} writable."))
        );
    }
    if !overview.skipped.is_empty() {
        let skipped = counted(overview.skipped.len(), "file");
        let message = format!("{found}, and {skipped} skipped.");
        return Ok(Check::new(PartState::Problem, message).mended_by("`whydex status` says why."));
    }
    let message = format!("{found}.{}", about_cloud_memory(cx, &overview.roots)?);
    Ok(Check::new(PartState::Ok, message))
}

/// Claude Code sets a folder's notes aside once it has moved them to the user's account.
fn about_cloud_memory(cx: &Context, roots: &[RootInfo]) -> Result<String> {
    let are_visible = cx.visible_paths()?;
    let mut folders = Vec::new();
    for root in roots {
        // The deepest place for one is `projects/SLUG/memory/`.
        let entries = walkdir::WalkDir::new(&root.path).max_depth(4);
        for entry in entries.into_iter().flatten() {
            if entry.file_name() == ".cloud-memory-backups"
                && let Some(folder) = entry.path().parent()
                && are_visible(&[folder])
            {
                folders.push(folder.display().to_string());
            }
        }
    }
    folders.sort();
    Ok(match &folders[..] {
        [] => String::new(),
        folders => format!(
            " Notes have moved to cloud memory, where whydex cannot search them, from {}.",
            folders.join(", ")
        ),
    })
}

fn print(row: &PartReport, console: &mut Console) {
    let (style, word) = match row.check.state {
        PartState::Ok => (GOOD, "ok"),
        PartState::Off | PartState::Unavailable => (DIM, "off"),
        PartState::Problem => (BAD, "problem"),
    };
    let label = format!(
        "{}{}",
        console.paint(BOLD, format!("{:13}", row.part)),
        console.paint(style, format!("{word:9}"))
    );
    console.wrapped(&label, &console.plain(&row.check.message));
    if let Some(fix) = &row.check.fix {
        console.wrapped(&" ".repeat(22), &console.plain(fix));
    }
}
