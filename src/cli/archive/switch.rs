//! Turns the archive on and off, and reports on it, for `whydex archive` and for `setup`.

use anyhow::{Result, bail};
use bytesize::ByteSize;

use crate::cli::consent::Consent;
use crate::cli::console::{BOLD, Console};
use crate::cli::context::{Context, Exit};
use crate::cli::parts::{Check, PartState, SetupPart};
use crate::cli::progress::Bar;
use whydex_core::engine::{ArchiveState, ArchiveStatus, FoundAgent, Fresh, Warning};
use whydex_sources::agents::{AGENTS, TranscriptFolder, is_read_by_default};
use whydex_sources::archive::Archive;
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

pub fn enable(
    cx: &mut Context,
    backfills: bool,
    agents: &[String],
    consent: &Consent,
    json: bool,
) -> Result<Exit> {
    if backfills {
        cx.viewer.ensure_owner("`--backfill`")?;
    }
    let mut offer = Offer::of(cx, &catch_up(cx)?)?;
    (offer.further)
        .retain(|it| agents.is_empty() || agents.iter().any(|name| name == it.agent.name()));
    let starts = offer.consent != Some(true) || backfills;
    if !starts && offer.further.is_empty() {
        return status(cx, json);
    }
    if !json {
        explain(cx, &offer, starts);
        if (offer.consent == Some(false) || offer.has_disabled(cx)?) && !backfills {
            let remark =
                "What was said while it was disabled stays out; `--backfill` takes that too.";
            cx.console.wrapped("", remark);
        }
    }
    let mut is_agreed = starts && consent.agrees(cx, "Keep conversations?")?;
    let mut folders = offer.usual;
    if is_agreed || !starts {
        for own in offer
            .further
            .chunk_by(|one, next| one.agent.name() == next.agent.name())
        {
            if consent.agrees(cx, &format!("Keep those of {} too?", own[0].agent.title()))? {
                folders.extend_from_slice(own);
                is_agreed = true;
            }
        }
    }
    if is_agreed {
        start_capturing(cx, &folders, backfills)?;
        return status(cx, json);
    }
    if json {
        cx.console.json_lines([state(cx)?])?;
    } else {
        cx.console.line("Nothing was changed.");
    }
    Ok(Exit::found(consent.dry_run))
}

/// The folders of transcripts that enabling the archive would read.
struct Offer {
    /// Whether the archive is on. It is `None` if this account has never enabled it.
    consent: Option<bool>,
    /// Those that are read whenever it is on.
    usual: Vec<TranscriptFolder>,
    /// Those that need a consent of their own.
    further: Vec<TranscriptFolder>,
}

impl Offer {
    fn of(cx: &Context, fresh: &Fresh) -> Result<Self> {
        let folders = &fresh.catalog.layout.transcript_folders;
        let archive = Archive::open(&cx.client.setup)?;
        let consent = archive
            .as_ref()
            .map(Archive::consent)
            .transpose()?
            .flatten();
        let (usual, further) = match archive.filter(|_| consent.is_some()) {
            Some(archive) => archive.split_by_consent(folders)?.into(),
            None => (folders.iter().cloned()).partition(|it| is_read_by_default(it.agent)),
        };
        Ok(Self {
            consent,
            usual,
            further,
        })
    }

    fn has_disabled(&self, cx: &Context) -> Result<bool> {
        Ok(match Archive::open(&cx.client.setup)? {
            Some(archive) => !archive.disabled_among(&self.further)?.is_empty(),
            None => false,
        })
    }

    /// A line for each account that would begin to be read.
    fn lines(&self, with_usual: bool, console: &Console) -> Vec<String> {
        let usual = FoundAgent::among(if with_usual { &self.usual } else { &[] });
        let usual = usual.filter(|(found, _)| found.path.exists());
        let all = usual.chain(FoundAgent::among(&self.further));
        all.map(|(found, _)| describe_found(&found, console))
            .collect()
    }
}

fn describe_found(found: &FoundAgent, console: &Console) -> String {
    let (count, size) = (
        counted(found.transcripts, "transcript"),
        ByteSize(found.bytes).display().si(),
    );
    format!(
        "{} ({count}, {size}) of {}",
        console.path(&found.path),
        found.title
    )
}

fn start_capturing(cx: &Context, folders: &[TranscriptFolder], backfills: bool) -> Result<()> {
    let bar = Bar::percent("Archiving");
    (cx.client.engine()).start_capturing(&cx.viewer, folders, backfills, &bar.updater())
}

fn explain(cx: &mut Context, offer: &Offer, with_usual: bool) {
    let console = &mut cx.console;
    console.wrapped("", WHAT_IS_KEPT);
    console.line("");
    for line in offer.lines(with_usual, console) {
        row(console, "From", &line);
    }
    let archive_file = console.path(&cx.client.setup.archive_file());
    row(console, "Into", &archive_file);
    console.line("");
}

/// What `status` adds about single agents, as rows with their labels.
pub fn remarks(status: &ArchiveStatus, console: &Console) -> Vec<(&'static str, String)> {
    let unread = status
        .unread_agents
        .iter()
        .map(|found| describe_found(found, console));
    let unread = unread.map(|it| ("Not read", format!("{it}; `whydex archive enable` asks")));
    unread
        .chain(status.drifts.iter().map(|it| ("Format", it.to_string())))
        .collect()
}

pub fn disable(cx: &mut Context, agents: &[String], json: bool) -> Result<Exit> {
    stop_capturing(cx, agents)?;
    status(cx, json)
}

/// Stops the `named` agents, or with none the whole archive. What has been said so far is archived first.
fn stop_capturing(cx: &Context, named: &[String]) -> Result<()> {
    let Some(archive) = Archive::open(&cx.client.setup)? else {
        return Ok(());
    };
    if archive.is_capturing()? {
        // A config that cannot be read must not keep the archive on.
        let _ = catch_up(cx);
        if named.is_empty() {
            archive.set_capturing(false)?;
        }
    }
    for &agent in AGENTS {
        // Enabling the archive again must ask anew about each agent that it does not cover by itself.
        let ends_with_archive = named.is_empty() && !is_read_by_default(agent);
        if ends_with_archive || named.iter().any(|name| name == agent.name()) {
            archive.withdraw_from(agent)?;
        }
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
        for (label, text) in remarks(&status, console) {
            row(console, label, &text);
        }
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

    fn offer(&self, cx: &Context) -> String {
        let offer = cx.refresh().and_then(|fresh| Offer::of(cx, &fresh));
        let lines = offer.map(|it| it.lines(it.consent != Some(true), &cx.console));
        let purpose =
            "Keep conversations, so that they can be searched after their transcripts expire";
        match lines.unwrap_or_default().join(", and ") {
            found if found.is_empty() => purpose.into(),
            found => format!("{purpose}, from {found}"),
        }
    }

    fn explanation(&self) -> Option<&'static str> {
        Some(WHAT_IS_KEPT)
    }

    fn turn_on(&self, cx: &mut Context) -> Result<String> {
        // What would fail, such as a bad config, does so before anything is turned on.
        let offer = Offer::of(cx, &cx.refresh()?)?;
        start_capturing(cx, &[offer.usual, offer.further].concat(), false)?;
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
        stop_capturing(cx, &[])?;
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
    let mut check = Check::new(PartState::Ok, format!("It is {description}."));
    for drift in &status.drifts {
        check.message += &format!(" {drift}.");
        check.state = PartState::Problem;
        let fix = match drift.unreadable {
            true => "`whydex archive status` names the file, and says why.",
            false => "A newer whydex may know it. Keep the transcripts until then.",
        };
        check.fix = Some(fix.into());
    }
    if !status.unread_agents.is_empty() {
        let titles = Vec::from_iter(status.unread_agents.iter().map(|it| &*it.title));
        check.message += &format!(" It does not read {}.", titles.join(" or "));
        check = check.mended_by_setup(&ArchivePart);
    }
    Ok(check)
}
