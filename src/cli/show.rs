use std::path::Path;

use anyhow::Result;

use super::console::{BOLD, Console, DIM, MATCH, PATH, PROJECT};
use super::context::{Context, Exit, Format, example};
use super::render::time_of_day;
use crate::agent::quote;
use whydex_core::catalog::short_session_id;
use whydex_core::engine;
use whydex_core::inventory::{Exchange, Reading, Shown};
use whydex_text::{day, printable};

/// Print notes, archived turns or whole sessions, with secrets masked
#[derive(clap::Args)]
#[command(after_help = example("whydex show 3fa9c1d207\nwhydex show --context 2 3fa9c1d207"))]
pub struct ShowArgs {
    /// The id or the name printed with a hit, a path, or a session's id
    #[arg(required = true, value_name = "NOTE|TURN|SESSION")]
    names: Vec<String>,
    /// Print this many turns before and after a turn too
    #[arg(long, value_name = "N", default_value_t = 0)]
    context: usize,
    /// Print a note as it is, secrets and all
    #[arg(long)]
    raw: bool,
    #[command(flatten)]
    format: Format,
}

/// A path as an absolute one, and an id or a name as it is. A name may have a slash in it, so a
/// relative path counts as one only if the file is there.
pub fn note_name(typed: &str) -> Result<String> {
    let without_line = typed.rsplit_once(':').map_or(typed, |(path, _)| path);
    let is_file = [typed, without_line]
        .iter()
        .any(|path| Path::new(path).is_file());
    let is_id = typed.chars().all(|c| c.is_ascii_hexdigit());
    Ok(if is_file && !is_id {
        std::path::absolute(typed)?.display().to_string()
    } else {
        typed.to_owned()
    })
}

pub fn no_such_note(typed: &str) -> String {
    format!("{typed} is not the id, name or path of an indexed note.")
}

impl ShowArgs {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        let readings = cx.ask(engine::Read {
            names: self
                .names
                .iter()
                .map(|it| note_name(it))
                .collect::<Result<_>>()?,
            context: self.context,
            raw: self.raw,
        })?;
        let (console, is_agent) = (&mut cx.console, cx.viewer.is_agent());
        let found = readings.iter().filter(|it| !it.documents.is_empty());
        for (nth, reading) in found.enumerate() {
            if self.format.json {
                console.json_lines(&reading.documents)?;
                continue;
            }
            if nth > 0 {
                console.line("");
            }
            match &reading.documents[..] {
                [one] if readings.len() == 1 && reading.session.is_none() => {
                    print_alone(console, one, is_agent)
                }
                _ if is_agent => console.line(quote::reading(reading).trim_end()),
                _ => print_in_order(console, reading),
            }
        }
        if !self.format.json && !is_agent {
            console.page();
        }
        let mut exit = Exit::Done;
        for (name, reading) in self.names.iter().zip(&readings) {
            if reading.documents.is_empty() {
                exit = cx.found(false, &no_such_note(name));
            }
        }
        Ok(exit)
    }
}

fn print_alone(console: &mut Console, shown: &Shown, is_agent: bool) {
    // An answer could imitate the heading of a prompt.
    if is_agent && shown.exchange.is_some() {
        return console.line(quote::whole(shown).trim_end());
    }
    let note = &shown.note;
    if console.width.is_some() {
        console.line(format!(
            "{}\n{}\n",
            console.heading(note),
            console.whereabouts(note)
        ));
    }
    if note.is_rewound() {
        console.line(console.paint(MATCH, quote::REWOUND) + "\n");
    }
    print_text(console, &shown.text);
    (shown.exchange.iter()).for_each(|it| print_work(console, it));
    if let (Some(_), Some(exchange)) = (console.width, &shown.exchange) {
        for (side, id) in [("Before", &exchange.previous), ("After", &exchange.next)] {
            if let Some(id) = id {
                console.line(console.paint(DIM, format!("{side} it: whydex show {id}")));
            }
        }
        if let Some(turn) = &note.turn {
            let id = short_session_id(&turn.session);
            console.line(console.paint(DIM, format!("Its session: whydex show {id}")));
        }
    }
}

/// Each document has a heading, in a pipe too.
fn print_in_order(console: &mut Console, reading: &Reading) {
    if let Some(session) = &reading.session {
        console.wrapped("", &console.paint(BOLD, &session.title));
        console.wrapped("", &console.session_facts(session));
        if !session.edited.files.is_empty() {
            console.wrapped("", &console.paint(PATH, session.edited.first(usize::MAX)));
        }
        if let Some(command) = reading
            .documents
            .iter()
            .rev()
            .find_map(|it| it.note.resume.as_ref())
        {
            console.line(console.paint(PATH, command));
        }
    }
    for (
        nth,
        Shown {
            note,
            text,
            exchange,
            ..
        },
    ) in reading.documents.iter().enumerate()
    {
        if nth > 0 || reading.session.is_some() {
            console.line("");
        }
        let Some(exchange) = exchange else {
            console.line(format!(
                "{}\n{}\n",
                console.heading(note),
                console.whereabouts(note)
            ));
            print_text(console, text);
            continue;
        };
        let when = format!("{} {}", day(note.modified), time_of_day(note.modified));
        console.line(console.paint(PROJECT, format!("── {when} · {} ──", note.id)));
        if note.is_rewound() {
            console.line(console.paint(MATCH, quote::REWOUND));
        }
        for part in &exchange.parts {
            print_section(console, &part.kind.title(), &part.text);
        }
        print_work(console, exchange);
    }
}

fn print_work(console: &mut Console, exchange: &Exchange) {
    for (heading, list) in exchange.work() {
        print_section(console, heading, &list);
    }
}

fn print_section(console: &mut Console, heading: &str, text: &str) {
    let heading = console.paint(BOLD, format!("# {heading}"));
    console.line(format!("\n{heading}\n"));
    print_text(console, text);
}

fn print_text(console: &mut Console, text: &str) {
    console.line(printable(text.strip_suffix('\n').unwrap_or(text)));
}
