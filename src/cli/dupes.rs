use anyhow::{Result, ensure};

use super::console::{BAD, BOLD, Console, DIM, GOOD};
use super::filters::Filters;
use super::{Context, Exit, Format, example};
use crate::dupes::{DEFAULT_THRESHOLD, Group, Relation};
use crate::engine;
use crate::search::Query;
use crate::text::{counted, spans_of};

/// Find notes that state the same rule, and notes that contradict each other
#[derive(clap::Args)]
#[command(after_help = example("whydex dupes --type feedback\nwhydex dupes --like 'ask before pushing'"))]
pub struct Dupes {
    /// From 0 to 1. Lower finds more groups, and more wrong ones
    #[arg(long, value_name = "X", default_value_t = DEFAULT_THRESHOLD, value_parser = threshold)]
    threshold: f32,
    /// Show the notes that already say this, or its opposite
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    like: Option<String>,
    /// Compare by words alone, even if search by meaning is on
    #[arg(long)]
    no_semantic: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    filters: Filters,
}

fn threshold(text: &str) -> Result<f32, &'static str> {
    text.parse()
        .ok()
        .filter(|number| (0.0..=1.0).contains(number))
        .ok_or("give a number from 0 to 1")
}

impl Dupes {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        let (filter, threshold, words_only) =
            (self.filters.into(), self.threshold, self.no_semantic);
        if let Some(text) = self.like {
            ensure!(!text.trim().is_empty(), "the text after --like is empty");
            let found = cx.ask(engine::Like {
                query: Query {
                    words_only,
                    ..Query::plain(&text, filter)?
                },
                threshold,
            })?;
            if self.format.json {
                cx.console.json_lines(&found)?;
            }
            for (nth, like) in found.iter().enumerate().filter(|_| !self.format.json) {
                let verdict = if like.relation == Relation::Conflict {
                    "Says the opposite"
                } else {
                    "Says the same"
                };
                let heading = cx.console.paint(BOLD, verdict)
                    + &cx.console.paint(DIM, format!("  {:.2}", like.hit.score));
                cx.console
                    .line(format!("{}{heading}", if nth > 0 { "\n" } else { "" }));
                cx.console.hits(std::slice::from_ref(&like.hit));
            }
            return Ok(cx.found(!found.is_empty(), "No note says this yet."));
        }
        let groups = cx.ask(engine::Dupes {
            filter,
            threshold,
            words_only,
        })?;
        if self.format.json {
            cx.console.json_lines(&groups)?;
        } else if !groups.is_empty() {
            let conflicts = groups
                .iter()
                .filter(|group| group.relation == Relation::Conflict)
                .count();
            cx.console.line(format!(
                "{} of duplicates and {}.",
                counted(groups.len() - conflicts, "group"),
                counted(conflicts, "conflict")
            ));
            groups
                .iter()
                .for_each(|group| print_group(&mut cx.console, group));
        }
        Ok(cx.found(!groups.is_empty(), "No duplicates were found."))
    }
}

fn print_group(console: &mut Console, group: &Group) {
    let style = if group.relation == Relation::Conflict {
        BAD.bold()
    } else {
        BOLD
    };
    console.line(format!(
        "\n{}  {}",
        console.paint(style, group.title()),
        console.paint(DIM, format!("{:.2}", group.score))
    ));
    if !group.shared.is_empty() {
        console.wrapped(
            "  ",
            &console.paint(DIM, format!("shared: {}", group.shared.join(", "))),
        );
    }
    let mut previous = None;
    for member in &group.notes {
        console.wrapped("  ", &console.heading(&member.note));
        if previous.replace(&member.quote) != Some(&member.quote) {
            console.wrapped(
                "    ",
                &console.marked(
                    &member.quote,
                    &spans_of(&group.shared.join(", "), &member.quote),
                ),
            );
        }
        console.line(format!(
            "    {}",
            console.location(&member.note.path, member.note.line)
        ));
    }
    console.wrapped("  ", &console.plain(&group.advice.advice));
    if let Some(command) = &group.advice.command {
        console.line(format!("    {}", console.paint(GOOD, command)));
    }
}
