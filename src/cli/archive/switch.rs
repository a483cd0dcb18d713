//! Turns the archive on and off, and reports on it, for `whydex archive` and for `setup`.

use anyhow::{Result, bail};
use bytesize::ByteSize;

use crate::cli::consent::Consent;
use crate::cli::console::{BOLD, Console};
use crate::cli::context::{Context, Exit};
use crate::cli::parts::{Check, PartState, SetupPart};
use crate::cli::progress::Bar;
use whydex_core::engine::{ArchiveState, ArchiveStatus, Fresh, Warning};
use whydex_sources::archive::Archive;
use whydex_sources::transcript_files;
use whydex_text::counted;

const WHAT_IS_KEPT: &str = "whydex will keep each turn of your conversations: your prompt and the final answer, with plans, \
    answered questions, your asides, what the agent said between tools, and subagents' reports. With those go the \
    sessions' titles and branches, the paths of edited files, the commits, and a short hash of each written line. \
    It keeps no tool output, file contents or thinking, masks secrets, and leaves excluded \
    projects out. The turns stay on this machine after their transcripts expire, and agents that use whydex are given \
    those of projects that are not private.";
const WHAT_IS_KEPT_TOO: &str = "The archive now also keeps what the agent said between tools, subagents' reports, sessions' \
    titles and branches, the paths of edited files, commits, and a short hash of each written line. \
    `whydex archive disable` stops it, and `whydex archive forget` erases.";
const UNREADABLE_LISTED: usize = 10;

/// For an owner who agreed to what an earlier release kept.
pub fn tell_once_what_is_kept(cx: &Context) {
    if !cx.viewer.is_agent() && Archive::take_notice(&cx.client.setup) {
        cx.console.remark(WHAT_IS_KEPT_TOO);
    }
}

pub fn enable(cx: &mut Context, backfills: bool, consent: &Consent, json: bool) -> Result<Exit> {
    if backfills {
        cx.viewer.ensure_owner("`--backfill`")?;
    }
    let fresh = catch_up(cx)?;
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
                cx.console.json_lines([state(cx)?])?;
            } else {
                cx.console.line("Nothing was changed.");
            }
            return Ok(Exit::found(consent.dry_run));
        }
        start_capturing(cx, backfills)?;
    }
    status(cx, json)
}

fn start_capturing(cx: &Context, backfills: bool) -> Result<()> {
    let bar = Bar::percent("Archiving");
    (cx.client.engine()).start_capturing(&cx.viewer, backfills, &bar.updater())
}

fn explain(cx: &mut Context, fresh: &Fresh) {
    let console = &mut cx.console;
    console.wrapped("", WHAT_IS_KEPT);
    console.line("");
    for folder in &fresh.catalog.layout.transcript_folders {
        let files = transcript_files(std::slice::from_ref(folder));
        if folder.path.is_dir() {
            let bytes = ByteSize(files.iter().map(|file| file.size).sum());
            let (count, size) = (counted(files.len(), "transcript"), bytes.display().si());
            let path = console.path(&folder.path);
            row(console, "From", &format!("{path} ({count}, {size})"));
        }
    }
    let archive_file = console.path(&cx.client.setup.archive_file());
    row(console, "Into", &archive_file);
    console.line("");
}

pub fn disable(cx: &mut Context, json: bool) -> Result<Exit> {
    stop_capturing(cx)?;
    status(cx, json)
}

/// What has been said so far is archived first.
fn stop_capturing(cx: &Context) -> Result<()> {
    if let Some(archive) = Archive::open(&cx.client.setup)?
        && archive.is_capturing()?
    {
        // A config that cannot be read must not keep the archive on.
        let _ = catch_up(cx);
        archive.set_capturing(false)?;
    }
    Ok(())
}

/// The state has its own account of what is wrong with the archive, or of there being no memory.
fn state(cx: &Context) -> Result<ArchiveStatus> {
    let answer = (cx.client).ask(
        &cx.viewer,
        ArchiveState {},
        &Bar::files("Indexing").updater(),
    )?;
    for warning in &answer.warnings {
        if matches!(
            warning,
            Warning::DataFile(_) | Warning::IndexRebuilt(_) | Warning::IndexInMemory(_)
        ) {
            cx.console.warn(warning);
        }
    }
    Ok(answer.reply)
}

pub(super) fn catch_up(cx: &Context) -> Result<Fresh> {
    let fresh = cx.refresh()?;
    for warning in &fresh.warnings {
        cx.console.warn(warning);
    }
    Ok(fresh)
}

pub fn status(cx: &mut Context, json: bool) -> Result<Exit> {
    let status = state(cx)?;
    let console = &mut cx.console;
    if json {
        console.json_lines([&status])?;
    } else {
        row(console, "Archive", &describe(&status, console));
        for unreadable in status.unreadable.iter().take(UNREADABLE_LISTED) {
            let text = format!("{}: {}", unreadable.path, unreadable.reason);
            row(console, "Skipped", &text);
        }
        if let Some(more @ 1..) = status.unreadable.len().checked_sub(UNREADABLE_LISTED) {
            let text = format!("{more} more, which --json lists");
            row(console, "Skipped", &text);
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
    let turns = counted(status.turns, "turn");
    let mut text = format!("{switch}, {turns} in {size}, at {path}");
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
        let some = status.unreadable.len();
        text += &format!("; {some} of {all} gave no turn or could not be read");
    }
    text
}

pub struct ArchivePart;

impl SetupPart for ArchivePart {
    fn name(&self) -> &'static str {
        "archive"
    }

    fn check(&self, cx: &mut Context) -> Result<Check> {
        // A failure is a problem and no error, so that `setup --remove` can still turn it off.
        Ok(check_health(cx)
            .unwrap_or_else(|error| Check::for_the_user(format!("It is not working: {error:#}."))))
    }

    fn offer(&self, _: &Context) -> String {
        "Keep conversations, so that they can be searched after their transcripts expire".into()
    }

    fn explanation(&self) -> Option<&'static str> {
        Some(WHAT_IS_KEPT)
    }

    fn turn_on(&self, cx: &mut Context) -> Result<String> {
        // What would fail, such as a bad config, does so before anything is turned on.
        cx.refresh()?;
        start_capturing(cx, false)?;
        let status = state(cx)?;
        if let Some(problem) = status.problem {
            bail!(problem);
        }
        let turns = counted(status.turns, "turn");
        Ok(format!("Turned the archive on. It holds {turns}."))
    }

    fn offer_removal(&self) -> String {
        "Stop archiving conversations".into()
    }

    fn turn_off(&self, cx: &mut Context) -> Result<String> {
        stop_capturing(cx)?;
        Ok("Turned the archive off. Its turns stay until `whydex archive forget`.".into())
    }
}

/// Like `archive status`, it reads all of the archive.
fn check_health(cx: &Context) -> Result<Check> {
    let is_on = match Archive::open(&cx.client.setup)? {
        Some(archive) => archive.verify().and_then(|()| archive.is_capturing())?,
        None => false,
    };
    if !is_on {
        let off = Check::new(PartState::Off, "New conversations are not archived.");
        return Ok(off.mended_by_setup(&ArchivePart));
    }
    let status = state(cx)?;
    if let Some(problem) = status.problem {
        bail!(problem);
    }
    let description = describe(&status, &cx.console);
    Ok(Check::new(PartState::Ok, format!("It is {description}.")))
}
