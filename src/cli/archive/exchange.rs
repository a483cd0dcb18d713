//! Carries turns from one machine to another.

use std::fs::File;
use std::io::{self, BufWriter};
use std::path::PathBuf;

use anyhow::{Context as _, Result, bail};
use serde::Serialize;

use super::switch::catch_up;
use crate::archive::{self, Archive, Stored};
use crate::catalog::Catalog;
use crate::cli::consent::Consent;
use crate::cli::context::{Context, Exit, example};
use crate::platform;
use crate::text::counted;

pub fn export(cx: &mut Context) -> Result<Exit> {
    let Some(archive) = Archive::open(&cx.client.setup.archive_file())? else {
        cx.console
            .remark("There is no archive. `whydex archive enable` starts one.");
        return Ok(Exit::Negative);
    };
    let fresh = catch_up(cx)?;
    if let Some(problem) = &fresh.archive_problem {
        cx.console.warn(problem);
    }
    let mut output = BufWriter::new(io::stdout().lock());
    let exported = match cx.client.engine().export(&archive, &mut output) {
        Err(error) if is_broken_pipe(&error) => return Ok(Exit::Done),
        exported => exported?,
    };
    if exported.excluded > 0 {
        let turns = counted(exported.excluded, "turn");
        cx.console
            .remark(&format!("Left out {turns} of excluded projects."));
    }
    if let Some(private @ 1..) = fresh.turns.as_ref().map(count_private) {
        cx.console.remark(&format!(
            "It holds {} of private projects, which are private only where the config says so.",
            counted(private, "turn")
        ));
    }
    if let Some(damage) = exported.damage {
        let saved = counted(exported.turns, "turn");
        bail!(
            "exported {saved}, but {} could not be read: {damage}",
            exported.damaged
        );
    }
    Ok(Exit::Done)
}

fn count_private(turns: &Catalog) -> usize {
    let places = (turns.snapshot.rows()).filter_map(|(_, row)| turns.layout.turn_place(row.place));
    places.filter(|place| place.is_private).count()
}

fn is_broken_pipe(error: &anyhow::Error) -> bool {
    let error = error.downcast_ref::<io::Error>();
    error.is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// Merge an export into the archive. The order and any repeats make no difference
///
/// It only adds, and needs no consent, unless the export says that some of the turns here were
/// forgotten.
#[derive(clap::Args)]
#[command(after_help = example("whydex archive import laptop.jsonl\nssh laptop whydex archive export | whydex archive import -"))]
pub struct Import {
    /// What `whydex archive export` printed, or - for stdin
    file: PathBuf,
    #[command(flatten)]
    consent: Consent,
}

#[derive(Serialize)]
struct Report {
    applied: bool,
    /// In the file.
    turns: usize,
    #[serde(flatten)]
    stored: Stored,
    excluded: usize,
    erased: usize,
}

impl Import {
    pub fn run(self, cx: &mut Context, json: bool) -> Result<Exit> {
        let import = (self.open().and_then(archive::Import::check))
            .with_context(|| format!("nothing was imported from {}", self.file.display()))?;
        let path = cx.client.setup.archive_file();
        catch_up(cx)?;
        let known = Archive::open(&path)?;
        let doomed = known.map_or(Ok(Vec::new()), |archive| import.keys_to_forget(&archive))?;
        let question = format!(
            "{} here were forgotten where this was exported. Erase them for good, and import?",
            counted(doomed.len(), "turn")
        );
        let mut report = Report {
            applied: !self.consent.dry_run
                && (doomed.is_empty()
                    || self.consent.agrees(cx, &question).with_context(|| {
                        format!(
                            "the import would erase {}, forgotten elsewhere",
                            counted(doomed.len(), "turn")
                        )
                    })?),
            turns: import.turns,
            stored: Stored::default(),
            excluded: 0,
            erased: doomed.len(),
        };
        if report.applied {
            let (engine, archive) = (cx.client.engine(), Archive::open_or_create(&path)?);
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
        if json {
            cx.console.json_lines([&report])?;
        } else {
            cx.console.wrapped("", &describe(&report));
        }
        Ok(Exit::found(report.applied || self.consent.dry_run))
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

fn describe(report: &Report) -> String {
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
