use anyhow::Result;
use bytesize::ByteSize;
use jiff::Timestamp;
use serde::Serialize;

use super::console::BOLD;
use super::{Context, Exit, Format, example};
use crate::daemon::{self, DaemonStatus};
use crate::engine::{self, Overview};
use crate::text::{age, counted};

/// Show the roots, the index, skipped files and the daemon's state
#[derive(clap::Args)]
#[command(after_help = example("whydex status"))]
pub struct Status {
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    overview: Overview,
    daemon: DaemonStatus,
}

impl Status {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        let report = Report {
            overview: cx.ask(engine::Status {})?,
            daemon: daemon::status(&cx.client.setup),
        };
        let console = &mut cx.console;
        if self.format.json {
            return console.json_lines([report]).map(|()| Exit::Done);
        }
        let Report { overview, daemon } = report;
        let mut rows = Vec::new();
        for root in &overview.roots {
            let label = root
                .label
                .as_ref()
                .map(|label| format!(" as {label}"))
                .unwrap_or_default();
            rows.push((
                "Root",
                format!(
                    "{}{label}{}",
                    console.path(&root.path),
                    if root.exists { "" } else { " (missing)" }
                ),
            ));
        }
        rows.push((
            "Config",
            format!(
                "{}{}",
                console.path(&overview.config),
                if overview.config.exists() {
                    ""
                } else {
                    " (none)"
                }
            ),
        ));
        let excluded = if overview.excluded_projects > 0 {
            format!(", and {} excluded", overview.excluded_projects)
        } else {
            String::new()
        };
        rows.push((
            "Notes",
            format!(
                "{} in {}{excluded}",
                overview.notes,
                counted(overview.projects, "project")
            ),
        ));
        rows.push((
            "Files",
            overview
                .files_by_source
                .iter()
                .map(|(source, count)| format!("{count} {source}"))
                .collect::<Vec<_>>()
                .join(", "),
        ));
        let usage = &overview.index.usage;
        let size = format!(
            "{} in {}",
            ByteSize(usage.bytes).display().si(),
            counted(overview.index.segments, "segment")
        );
        rows.push((
            "Index",
            match (&usage.path, usage.updated) {
                (Some(path), Some(updated)) => {
                    format!(
                        "{size}, last changed {}, at {}",
                        age(updated, Timestamp::now()),
                        console.path(path)
                    )
                }
                _ => format!("{size}, in memory"),
            },
        ));
        rows.push(("Meaning", super::semantic::describe(&overview.semantic)));
        rows.push(("Daemon", super::daemon::describe(&daemon)));
        rows.extend(
            overview
                .skipped
                .iter()
                .map(|skipped| ("Skipped", format!("{}: {}", skipped.path, skipped.reason))),
        );
        for (label, value) in rows {
            console.line(format!(
                "{}{}",
                console.paint(BOLD, format!("{label:9}")),
                console.plain(value)
            ));
        }
        Ok(Exit::Done)
    }
}
