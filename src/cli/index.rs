use std::time::Instant;

use anyhow::{Result, bail};
use serde::Serialize;

use super::context::{Context, Exit, Format, example};
use super::progress::Bar;
use super::semantic::{TURNS_EMBEDDED_AT_ONCE, embed_backlog, suggest_multilingual};
use whydex_core::engine::Refresh;
use whydex_text::counted;

/// Check the index and bring it up to date
///
/// Every query does this by itself. Run it to build ahead of time, or to embed all new notes at
/// once.
#[derive(clap::Args)]
#[command(after_help = example("whydex index --rebuild"))]
pub struct IndexArgs {
    /// Start from nothing. Vectors are kept
    #[arg(long)]
    rebuild: bool,
    /// Leave the terminal's session first
    #[arg(long, hide = true)]
    detached: bool,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct IndexReport {
    notes: usize,
    turns: u32,
    files: usize,
    files_read: usize,
    /// Read only to be sure, because they changed about when the index was last checked.
    files_compared: usize,
    files_skipped: usize,
    embedded: usize,
    rebuilt: bool,
    seconds: f64,
}

impl IndexArgs {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        if self.detached {
            whydex_sources::platform::leave_session();
        }
        let started = Instant::now();
        let fresh = cx.client.engine().refresh(
            if self.rebuild {
                Refresh::Rebuild
            } else {
                Refresh::Scan
            },
            &Bar::files("Indexing").updater(),
        )?;
        if let Some(failure) = fresh.cache_failure() {
            bail!("{failure}");
        }
        let (engine, bar) = (cx.client.engine(), Bar::files("Reading commits").updater());
        let all = engine.read_some_histories(&fresh.catalog.layout, self.rebuild)?;
        // Each step reads at least one, so a history that keeps changing cannot hold this up.
        for _ in 0..all {
            let left = engine.read_some_histories(&fresh.catalog.layout, false)?;
            bar(all.saturating_sub(left) as u64, all as u64);
            if left == 0 {
                break;
            }
        }
        drop(bar);
        let mut warnings = [
            fresh.general_warnings(),
            fresh.warnings_about_files(&cx.access(&fresh.catalog.layout)),
        ]
        .concat();
        let is_on = cx.client.engine().semantic.is_enabled(&mut warnings);
        cx.report(&warnings);
        let catalog = &fresh.catalog;
        let mut embedded = 0;
        if is_on {
            match embed_backlog(
                cx,
                &fresh,
                if self.detached {
                    TURNS_EMBEDDED_AT_ONCE
                } else {
                    usize::MAX
                },
            ) {
                Ok(count) => embedded = count,
                Err(error) => cx.console.warn(&format!("{error:#}")),
            }
        }
        let report = IndexReport {
            notes: catalog
                .files()
                .filter(|&doc| catalog.snapshot.row(doc).source.is_memory_note())
                .count(),
            turns: fresh
                .turns
                .as_ref()
                .map_or(0, |turns| turns.snapshot.document_count()),
            files: catalog.files().count(),
            files_read: fresh.report.files_read,
            files_compared: fresh.report.files_compared,
            files_skipped: fresh.skipped.len(),
            embedded,
            rebuilt: fresh.report.is_new_index,
            seconds: started.elapsed().as_secs_f64(),
        };
        if self.format.json {
            cx.console.json_lines([report])?;
        } else {
            let embedded = if report.embedded > 0 {
                format!(", embedded {}", report.embedded)
            } else {
                String::new()
            };
            let turns = (report.turns > 0)
                .then(|| format!(" and {}", counted(report.turns as usize, "turn")));
            let (notes, read) = (
                counted(report.notes, "note") + &turns.unwrap_or_default(),
                counted(report.files_read, "file"),
            );
            cx.console.line(format!(
                "The index holds {notes}. Read {read}{embedded} in {:.2} s.",
                report.seconds
            ));
            if is_on {
                suggest_multilingual(cx, catalog);
            }
        }
        Ok(Exit::Done)
    }
}
