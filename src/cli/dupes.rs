use anyhow::{Result, ensure};

use super::console::{BAD, BOLD, Console, DIM, GOOD};
use super::context::{Context, Exit, Format, example};
use super::filters::Filters;
use whydex_core::catalog::Filter;
use whydex_core::dupes::{DEFAULT_THRESHOLD, DigestLine, Group, Relation};
use whydex_core::engine;
use whydex_core::search::Query;
use whydex_sources::Viewer;
use whydex_text::{counted, spans_of};

/// Find notes that state the same rule, and notes that contradict each other
#[derive(clap::Args)]
#[command(after_help = example("whydex dupes --type feedback\nwhydex dupes --like 'ask before pushing'"))]
pub struct DupesArgs {
    /// From 0 to 1. Lower finds more groups, and more wrong ones
    #[arg(long, value_name = "X", default_value_t = DEFAULT_THRESHOLD, value_parser = threshold)]
    threshold: f32,
    /// Show the notes that already say this, or its opposite
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    like: Option<String>,
    /// Also show the groups that you have kept
    #[arg(long, conflicts_with_all = ["like", "digest"])]
    all: bool,
    /// Only groups with a note in this project, compared with every other project
    #[arg(long, value_name = "PROJECT", conflicts_with_all = ["like", "digest"])]
    involving: Option<String>,
    /// Print every rule in one line, with like rules adjacent, for an agent to judge
    #[arg(long, conflicts_with_all = ["like", "threshold"])]
    digest: bool,
    /// Print only this page of the digest, counted from 1
    #[arg(long, value_name = "N", requires = "digest")]
    page: Option<usize>,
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

impl DupesArgs {
    pub fn run(mut self, cx: &mut Context) -> Result<Exit> {
        match self.like.take() {
            Some(text) => self.like(cx, &text),
            None if self.digest => self.digest(cx),
            None => self.groups(cx),
        }
    }

    fn like(self, cx: &mut Context, text: &str) -> Result<Exit> {
        ensure!(!text.trim().is_empty(), "the text after --like is empty");
        let found = cx.ask(engine::Like {
            query: Query {
                words_only: self.no_semantic,
                ..Query::plain(text, self.filters.into())?
            },
            threshold: self.threshold,
        })?;
        if self.format.json {
            cx.console.json_lines(&found)?;
        } else {
            for (nth, like) in found.iter().enumerate() {
                let verdict = match like.relation {
                    Relation::Conflict => "Says the opposite",
                    _ => "Says the same",
                };
                let gap = if nth > 0 { "\n" } else { "" };
                let verdict = cx.console.paint(BOLD, verdict);
                let score = cx.console.paint(DIM, format!("{:.2}", like.hit.score));
                cx.console.line(format!("{gap}{verdict}  {score}"));
                cx.console.hits(std::slice::from_ref(&like.hit));
            }
        }
        Ok(cx.found(!found.is_empty(), "No note says this yet."))
    }

    /// The digest is meant for an agent, so it holds only what one that works here may see.
    fn digest(self, cx: &mut Context) -> Result<Exit> {
        cx.viewer = Viewer::agent_here();
        let all = cx.ask(engine::Digest {
            filter: self.filters.into(),
            words_only: self.no_semantic,
        })?;
        let mut lines = &all[..];
        let mut footer = None;
        if let Some(page) = self.page {
            let (found, pages) = DigestLine::page(&all, page)?;
            lines = found;
            footer = Some(format!("Page {page} of {pages}."));
        }
        if self.format.json {
            cx.console.json_lines(lines)?;
        } else {
            for line in lines.iter().map(DigestLine::text).chain(footer) {
                cx.console.line(line);
            }
        }
        Ok(cx.found(!lines.is_empty(), "No rules were found."))
    }

    fn groups(self, cx: &mut Context) -> Result<Exit> {
        let mut involving = Filter {
            projects: Vec::from_iter(self.involving),
            ..Filter::default()
        };
        involving.anchor_projects();
        let mut groups = cx.ask(engine::Dupes {
            filter: self.filters.into(),
            threshold: self.threshold,
            words_only: self.no_semantic,
            all: true,
            with_verdicts: true,
            involving: involving.projects.pop(),
        })?;
        let with_kept = groups.len();
        groups.retain(|group| self.all || !group.kept);
        let hidden = match with_kept - groups.len() {
            0 => String::new(),
            count => format!(" `--all` also shows {}.", counted(count, "kept group")),
        };
        if self.format.json {
            cx.console.json_lines(&groups)?;
        } else if !groups.is_empty() {
            let conflicts = groups
                .iter()
                .filter(|group| group.relation == Relation::Conflict)
                .count();
            cx.console.line(format!(
                "{} of duplicates and {}.{hidden}",
                counted(groups.len() - conflicts, "group"),
                counted(conflicts, "conflict")
            ));
            for group in &groups {
                print_group(&mut cx.console, group);
                print_advice(&mut cx.console, group);
            }
        }
        Ok(cx.found(
            !groups.is_empty(),
            &format!("No duplicates were found.{hidden}"),
        ))
    }
}

pub(super) fn print_group(console: &mut Console, group: &Group) {
    let style = match group.relation {
        Relation::Conflict => BAD.bold(),
        _ => BOLD,
    };
    let judged = match group.judged_notes {
        _ if group.judged => "  judged".to_owned(),
        0 | 1 => String::new(),
        some => format!("  {some} of {} judged", group.notes.len()),
    };
    let kept = if group.kept { "  kept" } else { "" };
    console.line(format!(
        "\n{}  {}",
        console.paint(style, group.title()),
        console.paint(
            DIM,
            format!("{:.2}  {}{judged}{kept}", group.score, group.key)
        )
    ));
    let shared = group.shared.join(", ");
    if !shared.is_empty() {
        console.wrapped("  ", &console.paint(DIM, format!("shared: {shared}")));
    }
    let mut camp = None;
    for member in &group.notes {
        if let Some(side) = member.camp.filter(|&side| camp.replace(side) != Some(side)) {
            console.line(console.paint(BOLD, format!("  Side {side}")));
        }
        console.wrapped("  ", &console.heading(&member.note));
        let spans = spans_of(&shared, &member.quote);
        console.wrapped("    ", &console.marked(&member.quote, &spans));
        let location = console.location(&member.note.path, member.note.line);
        console.line(format!("    {location}"));
    }
}

fn print_advice(console: &mut Console, group: &Group) {
    if !group.kept {
        console.wrapped("  ", &console.plain(&group.advice.advice));
        for (nth, suggestion) in group.suggestions.iter().enumerate() {
            let style = if nth == 0 { GOOD } else { DIM };
            console.line(format!(
                "    {}",
                console.paint(style, suggestion.command())
            ));
        }
    }
}
