//! Carries turns from one machine to another.

use std::fs::File;
use std::io::{self, BufWriter};
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use serde::Serialize;

use super::repair::tell_of_damaged_copies;
use super::switch::catch_up;
use crate::cli::consent::Consent;
use crate::cli::context::{Context, Exit, example};
use crate::cli::filters::Filters;
use whydex_core::engine;
use whydex_sources::archive::{self, Archive, LeftOut, StoreCounts};
use whydex_sources::{ChatExport, platform};
use whydex_text::counted;

/// Print the archive as JSON Lines, to import on another machine
///
/// Private and excluded projects are left out. Their marks are not, so the other machine keeps its own
/// checkouts of them private.
#[derive(clap::Args)]
#[command(after_help = example("whydex archive export > laptop.jsonl\nwhydex archive export --project shop --since 1w\nwhydex archive export --private > backup.jsonl"))]
pub struct ExportArgs {
    /// Make a whole backup, with the turns of private and excluded projects under their marks
    #[arg(long)]
    private: bool,
    #[command(flatten)]
    filters: Filters,
}

impl ExportArgs {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        if self.private {
            cx.viewer.ensure_owner("`--private`")?;
        }
        let fresh = catch_up(cx)?;
        let Some(archive) = Archive::open(&cx.client.setup)? else {
            cx.console
                .remark("There is no archive. `whydex archive enable` starts one.");
            return Ok(Exit::Negative);
        };
        if let Some(problem) = &fresh.archive_problem {
            cx.console.warn(problem);
        }
        let (filter, output) = (
            self.filters.into(),
            &mut BufWriter::new(io::stdout().lock()),
        );
        let engine = cx.client.engine();
        let exported = match engine.export(&archive, &cx.viewer, &filter, self.private, output) {
            Err(error) if is_broken_pipe(&error) => return Ok(Exit::Done),
            exported => exported?,
        };
        for (reason, &count) in &exported.left_out {
            let whose = match reason {
                LeftOut::Private => "private projects; `--private` takes them too",
                LeftOut::MaybePrivate => {
                    "projects whose folders are gone, since their marks cannot be read or saved; `--private` takes them too"
                }
                LeftOut::Excluded => "excluded projects; `--private` takes them too",
                LeftOut::OtherAccount => {
                    "other accounts; export under each CLAUDE_CONFIG_DIR or CODEX_HOME"
                }
                LeftOut::Filtered => continue,
            };
            let turns = counted(count, "turn");
            cx.console.remark(&format!("Left out {turns} of {whose}."));
        }
        if let Some(damage) = archive.damage() {
            let (saved, lost) = (counted(exported.turns, "turn"), archive.losses().turns);
            ensure!(
                lost == 0,
                "exported {saved}, but {lost} or more could not be read: {damage}"
            );
            ensure!(
                archive.totals()?.turns > 0,
                "no turn could be read: {damage}"
            );
            if fresh.archive_problem.is_none() {
                cx.console.warn(damage);
            }
        }
        Ok(Exit::Done)
    }
}

fn is_broken_pipe(error: &anyhow::Error) -> bool {
    let error = error.downcast_ref::<io::Error>();
    error.is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// Merge an export of whydex, claude.ai or ChatGPT into the archive. The order and any repeats make no difference
///
/// It only adds, and needs no consent, unless the export says that some of the turns here were
/// forgotten.
#[derive(clap::Args)]
#[command(after_help = example("whydex archive import laptop.jsonl\nssh laptop whydex archive export | whydex archive import -\nwhydex archive import chatgpt-export.zip --project shop"))]
pub struct ImportArgs {
    /// What `whydex archive export` printed, a data export as its zip or its JSON, or - for stdin
    file: PathBuf,
    /// The project of a data export's chats. Without one, no agent is given them
    #[arg(long, value_name = "NAME|PATH", allow_hyphen_values = true)]
    project: Option<String>,
    #[command(flatten)]
    consent: Consent,
}

#[derive(Serialize)]
pub(super) struct ImportReport {
    pub applied: bool,
    /// In the file.
    pub turns: usize,
    #[serde(flatten)]
    pub stored: StoreCounts,
    pub excluded: usize,
    pub erased: usize,
}

impl ImportArgs {
    pub fn run(self, cx: &mut Context, json: bool) -> Result<Exit> {
        let refused = || format!("nothing was imported from {}", self.file.display());
        let (file, project) = (self.open().with_context(refused)?, self.project.as_deref());
        let report = if ChatExport::is_one(&file).with_context(refused)? {
            if project.is_some() {
                cx.viewer.ensure_owner("`--project`")?;
            }
            let export = ChatExport::check(file).with_context(refused)?;
            super::chats::import(cx, &export, project, &self.consent)?
        } else {
            ensure!(
                project.is_none(),
                "`--project` is only for the zip or the conversations.json of claude.ai or ChatGPT"
            );
            let import = archive::Import::check(file, cx.client.setup.account());
            self.merge(cx, &import.with_context(refused)?)?
        };
        if json {
            cx.console.json_lines([&report])?;
        } else {
            cx.console.wrapped("", &describe(&report));
        }
        Ok(Exit::found(report.applied || self.consent.dry_run))
    }

    fn merge(&self, cx: &mut Context, import: &archive::Import) -> Result<ImportReport> {
        // Release 0.2.0 exports an empty archive so, which makes it no error.
        if import.is_empty {
            cx.console.warn(
                "the input is empty, so nothing is imported; check that the export succeeded",
            );
        }
        catch_up(cx)?;
        let known = Archive::open(&cx.client.setup)?;
        let doomed = known
            .as_ref()
            .map_or(Ok(Vec::new()), |it| it.keys_to_forget(&import.tombstones))?;
        if let Some(archive) = known.filter(|_| !doomed.is_empty()) {
            tell_of_damaged_copies(&cx.console, &archive);
        }
        let question = format!(
            "{} here were forgotten where this was exported. Erase them for good, and import?",
            counted(doomed.len(), "turn")
        );
        let mut report = ImportReport {
            applied: !self.consent.dry_run
                && (doomed.is_empty()
                    || self.consent.agrees(cx, &question).with_context(|| {
                        format!(
                            "the import would erase {}, forgotten elsewhere",
                            counted(doomed.len(), "turn")
                        )
                    })?),
            turns: import.turns,
            stored: StoreCounts::default(),
            excluded: 0,
            erased: doomed.len(),
        };
        if report.applied && !import.is_empty {
            let (engine, setup) = (cx.client.engine(), &cx.client.setup);
            if !import.private.is_empty() {
                let private = import.private.iter().cloned();
                engine::change_privacy_records(setup, |it| it.imported.extend(private))?;
            }
            let archive = Archive::open_or_create(setup)?;
            engine.forget_turns(&archive, &doomed, &import.tombstones)?;
            let excluded = engine.excluded_among(&import.workplaces)?;
            report.stored = import.store_in(&archive, &excluded)?;
            report.excluded = import.turns - report.stored.total();
            if !catch_up(cx)?.is_capturing {
                cx.console.remark(
                    "This machine's own conversations are not archived; `whydex archive enable` keeps them.",
                );
            }
        }
        Ok(report)
    }

    /// It is read twice, so a stream is copied first.
    fn open(&self) -> Result<File> {
        if self.file.is_file() {
            return Ok(platform::open_regular(&self.file)?.0);
        }
        let mut copy = tempfile::tempfile()?;
        if self.file.as_os_str() == "-" {
            io::copy(&mut io::stdin(), &mut copy)?;
        } else {
            io::copy(&mut File::open(&self.file)?, &mut copy)?;
        }
        Ok(copy)
    }
}

fn describe(report: &ImportReport) -> String {
    let turns = counted(report.turns, "turn");
    if !report.applied {
        let erased = counted(report.erased, "turn");
        return format!("It holds {turns}, and would erase {erased} here. Nothing was changed.");
    }
    let counts = [
        (report.stored.added, "added"),
        (report.stored.updated, "updated"),
        (report.stored.unchanged, "already here"),
        (report.stored.refused, "forgotten here"),
        (report.excluded, "of excluded projects"),
        (report.erased, "erased here, as they were there"),
    ];
    let counts = counts.iter().filter(|(count, _)| *count > 0);
    let counts: String = counts
        .map(|(count, what)| format!(", {count} {what}"))
        .collect();
    format!("Read {turns}{counts}.")
}
