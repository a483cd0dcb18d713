use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::console::{BOLD, Console, DIM};
use super::filters::Filters;
use super::{Context, Exit, Format, example};
use crate::engine;
use crate::search::{Connection, Query, Role, WhyHit};
use crate::text::{age, day};

/// Ask why something was decided, and read the reason
///
/// The answer is quoted from one note. Below it come the notes that it is linked with, and what
/// other repositories decided on the same subject.
#[derive(clap::Args)]
#[command(after_help = example("whydex why did we drop kafka\nwhydex why --project . are amounts integers"))]
pub struct Why {
    /// The question, in your own words
    #[arg(required = true)]
    question: Vec<String>,
    /// Rank by words alone, even if search by meaning is on
    #[arg(long)]
    no_semantic: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    filters: Filters,
}

impl Why {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        let text = self.question.join(" ");
        ensure!(!text.trim().is_empty(), "the question is empty");
        let query = Query {
            words_only: self.no_semantic,
            ..Query::plain(&text, self.filters.into())?
        };
        let results = cx.ask(engine::Why { query })?;
        cx.console.say_guesses(&results);
        match results.hits.split_first() {
            _ if self.format.json => cx.console.json_lines(&results.hits)?,
            Some((answer, related)) if answer.role == Role::Answer => {
                print_answer(&mut cx.console, answer);
                print_related(&mut cx.console, answer, related);
            }
            Some(_) => {
                cx.console
                    .line("No note answers this well. These are weak matches:\n");
                cx.console.hits(
                    &results
                        .hits
                        .iter()
                        .map(|weak| weak.hit.clone())
                        .collect::<Vec<_>>(),
                );
            }
            None => {}
        }
        Ok(cx.found(!results.hits.is_empty(), "No note matches."))
    }
}

fn print_answer(console: &mut Console, answer: &WhyHit) {
    let note = &answer.hit.note;
    let label = |console: &Console, name: &str| {
        format!(
            "{}{}",
            console.paint(BOLD, name),
            " ".repeat(10 - name.len())
        )
    };
    let decision = ("Decision", answer.decision.as_deref());
    let quoted = match answer.hit.why.as_deref() {
        Some(reason) => [("Why", Some(reason)), decision],
        None => [
            decision,
            (
                "Passage",
                Some(&*answer.hit.snippet).filter(|&passage| Some(passage) != decision.1),
            ),
        ],
    };
    for (name, text) in quoted
        .into_iter()
        .chain([("Apply", answer.how_to_apply.as_deref())])
    {
        console.quotation(&label(console, name), text.unwrap_or_default());
    }
    if answer.hit.why.is_none() {
        console.line(label(console, "Why") + &console.paint(DIM, "The note does not say."));
    }
    let when = format!(
        "{}, {}",
        day(note.modified),
        age(note.modified, Timestamp::now())
    );
    console.wrapped(
        &label(console, "From"),
        &format!(
            "{}  {}",
            console.plain(&note.name),
            console.provenance(note, &when)
        ),
    );
    console.line(label(console, "") + &console.location(&note.path, note.line));
    console.copies(&answer.hit, &label(console, ""));
    if let Some(command) = &answer.resume {
        console.line(label(console, "Resume") + &console.plain(command));
    }
}

fn print_related(console: &mut Console, answer: &WhyHit, related: &[WhyHit]) {
    let is_elsewhere = |hit: &WhyHit| hit.connection == Some(Connection::SameSubject);
    for group in related.chunk_by(|a, b| is_elsewhere(a) == is_elsewhere(b)) {
        console.line("");
        console.line(console.paint(
            BOLD,
            if is_elsewhere(&group[0]) {
                "On the same subject"
            } else {
                "Linked notes"
            },
        ));
        for other in group {
            let note = &other.hit.note;
            let is_later =
                is_elsewhere(other) && day(note.modified) > day(answer.hit.note.modified);
            let when = format!(
                "{}{}",
                day(note.modified),
                if is_later { ", later" } else { "" }
            );
            console.wrapped(
                "  ",
                &format!(
                    "{}  {}",
                    console.plain(&note.name),
                    console.provenance(note, &when)
                ),
            );
            console.wrapped(
                "    ",
                &console.plain(note.description.as_deref().unwrap_or(&other.hit.snippet)),
            );
            console.line(format!("    {}", console.location(&note.path, note.line)));
        }
    }
}
