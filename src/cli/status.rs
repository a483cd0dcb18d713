use anyhow::Result;
use bytesize::ByteSize;
use jiff::Timestamp;
use serde::Serialize;

use super::console::{BOLD, Console};
use super::context::{Context, Exit, Format, example};
use super::remote::RemoteStatus;
use crate::daemon::{self, DaemonStatus};
use whydex_core::engine::{self, IndexInfo, Overview, RootInfo};
use whydex_text::{age, counted};

/// Show the roots, the index, skipped files and the daemon's state
#[derive(clap::Args)]
#[command(after_help = example("whydex status"))]
pub struct StatusArgs {
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct StatusReport {
    #[serde(flatten)]
    overview: Overview,
    daemon: DaemonStatus,
    remote: Option<RemoteStatus>,
}

impl StatusArgs {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        let report = StatusReport {
            overview: cx.ask(engine::Status {})?,
            daemon: daemon::status(&cx.client.setup),
            remote: RemoteStatus::of(&cx.client.setup).unwrap_or_else(|error| {
                cx.console.warn(&error);
                None
            }),
        };
        let now = cx.client.setup.clock.now();
        let console = &mut cx.console;
        if self.format.json {
            return console.json_lines([report]).map(|()| Exit::Done);
        }
        let StatusReport {
            overview,
            daemon,
            remote,
        } = report;
        let mut rows = Vec::new();
        for root in &overview.roots {
            rows.push(("Root", describe_root(root, console)));
        }
        let mut config = console.path(&overview.config);
        if !overview.config.exists() {
            config.push_str(" (none)");
        }
        rows.extend([
            ("Config", config),
            ("Notes", describe_notes(&overview)),
            ("Files", describe_files(&overview)),
            ("Index", describe_index(&overview.index, now, console)),
            (
                "Archive",
                super::archive::describe(&overview.archive, console),
            ),
            ("Meaning", super::semantic::describe(&overview.semantic)),
            ("Daemon", super::daemon::describe(&daemon)),
        ]);
        rows.extend(remote.map(|it| ("Remote", it.describe(now))));
        rows.extend(super::archive::remarks(&overview.archive, console));
        for skipped in &overview.skipped {
            rows.push(("Skipped", format!("{}: {}", skipped.path, skipped.reason)));
        }
        for (label, value) in rows {
            let label = console.paint(BOLD, format!("{label:9}"));
            console.line(format!("{label}{}", console.plain(value)));
        }
        Ok(Exit::Done)
    }
}

fn describe_root(root: &RootInfo, console: &Console) -> String {
    let mut text = console.path(&root.path);
    if let Some(label) = &root.label {
        text = format!("{text} as {label}");
    }
    if !root.exists {
        text.push_str(" (missing)");
    }
    text
}

fn describe_notes(overview: &Overview) -> String {
    let projects = counted(overview.projects, "project");
    match overview.excluded_projects {
        0 => format!("{} in {projects}", overview.notes),
        excluded => format!("{} in {projects}, and {excluded} excluded", overview.notes),
    }
}

fn describe_files(overview: &Overview) -> String {
    let sources = overview.files_by_source.iter();
    let counts: Vec<String> = sources
        .map(|(source, count)| format!("{count} {source}"))
        .collect();
    counts.join(", ")
}

fn describe_index(index: &IndexInfo, now: Timestamp, console: &Console) -> String {
    let bytes = ByteSize(index.usage.bytes).display().si();
    let size = format!("{bytes} in {}", counted(index.segments, "segment"));
    match (&index.usage.path, index.usage.updated) {
        (Some(path), Some(updated)) => {
            let (age, path) = (age(updated, now), console.path(path));
            format!("{size}, last changed {age}, at {path}")
        }
        _ => format!("{size}, in memory"),
    }
}
