use std::path::PathBuf;

use anyhow::Result;
use jiff::civil::Date;
use textwrap::core::display_width;

use super::console::{BOLD, Console, DIM, PATH};
use super::context::{Context, Exit, Format, example};
use super::filters::Filters;
use super::render::{fitted, time_of_day};
use whydex_core::engine;
use whydex_core::inventory::Logged;
use whydex_text::day;

const FILES_NAMED: usize = 4;
/// As wide as the time of day that stands before a title.
const INDENT: &str = "         ";

/// List archived sessions by day, newest first
///
/// A session is listed if any of its turns passes the filters, under the day of the latest that does.
#[derive(clap::Args)]
#[command(after_help = example(
    "whydex log --since 1w\nwhydex log --project . --limit 5\nwhydex log --file src/main.rs"
))]
pub struct LogArgs {
    /// Only sessions that edited this file or folder, in any worktree of its repository
    #[arg(long, value_name = "PATH")]
    file: Option<PathBuf>,
    /// Show at most this many sessions
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    filters: Filters,
}

impl LogArgs {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        let log = cx.ask(engine::Log {
            filter: self.filters.into(),
            file: self.file,
            folder: std::env::current_dir().unwrap_or_default(),
            limit: self.limit as usize,
        })?;
        let console = &mut cx.console;
        let more = "There are more sessions. --limit shows them.";
        if self.format.json || console.width.is_none() {
            if self.format.json {
                console.json_lines(&log.sessions)?;
            } else {
                console.table(&[], &[], log.sessions.iter().map(cells));
            }
            console.flush()?;
            if log.has_more {
                console.remark(more);
            }
        } else if !log.sessions.is_empty() {
            by_day(console, &log.sessions);
            if log.has_more {
                console.wrapped("", &console.paint(DIM, more));
            }
            console.wrapped(
                "",
                &console.paint(DIM, "`whydex show ID` prints a session."),
            );
            if !cx.viewer.is_agent() {
                console.page();
            }
        }
        let otherwise = if cx.client.setup.archive_file().exists() {
            "No session matches."
        } else {
            "There is no archive. `whydex archive enable` starts one."
        };
        Ok(cx.found(!log.sessions.is_empty(), otherwise))
    }
}

fn cells(Logged { session, active }: &Logged) -> Vec<String> {
    vec![
        session.id.clone(),
        day(*active),
        session.whose(),
        session.agent.clone(),
        session.length(),
        session.title.clone(),
        session.edited.first(FILES_NAMED),
        session.outcome.clone().unwrap_or_default(),
    ]
}

fn by_day(console: &mut Console, sessions: &[Logged]) {
    let room = console.prose_width() - INDENT.len();
    for of_a_day in sessions.chunk_by(|a, b| day(a.active) == day(b.active)) {
        let heading = heading_of(&day(of_a_day[0].active), &day(console.clock.now()));
        console.line(console.paint(BOLD.underline(), heading));
        for Logged { session, active } in of_a_day {
            let time = console.paint(DIM, time_of_day(*active));
            let title = console.paint(BOLD, fitted(&session.title, room));
            console.line(format!("  {time}  {title}"));
            console.wrapped(INDENT, &console.session_facts(session));
            let mut fewer = (1..=FILES_NAMED).rev().map(|it| session.edited.first(it));
            let files = fewer.find(|it| display_width(it) <= room);
            let files = files.unwrap_or_else(|| session.edited.first(1));
            if !files.is_empty() {
                console.wrapped(INDENT, &console.paint(PATH, files));
            }
            if let Some(outcome) = &session.outcome {
                let prose = outcome.trim_start_matches(['#', ' ']).replace("**", "");
                console.line(format!("{INDENT}{}", console.plain(fitted(&prose, room))));
            }
            console.line("");
        }
    }
}

/// As "Monday 2026-05-04 (yesterday)".
fn heading_of(day: &str, today: &str) -> String {
    let Ok(date) = day.parse::<Date>() else {
        return day.to_owned();
    };
    let remark = match date.tomorrow() {
        _ if day == today => " (today)",
        Ok(next) if next.to_string() == today => " (yesterday)",
        _ => "",
    };
    format!("{} {day}{remark}", date.strftime("%A"))
}
