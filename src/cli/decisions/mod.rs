//! `decisions`: what was decided, why, and whether it still holds.

mod judging;
mod page;

use anyhow::Result;

use super::consent::Consent;
use super::console::{BAD, BOLD, Console, DIM, GOOD, MATCH};
use super::context::{Context, Exit, Format, example};
use super::filters::Filters;
use crate::agent::decisions::Entry;
use crate::judge::Judge;
use whydex_core::catalog::Filter;
use whydex_core::decisions::Status;
use whydex_core::engine::Decisions;
use whydex_text::day;

const JUDGE_OFFER: &str =
    "With `whydex judge enable`, your own model finds the decisions in conversations too.";

/// List what was decided, newest first, and whether it still holds
///
/// Each decision is quoted from a project note that states it, a decision record, an answered
/// question or an accepted plan. A judge also reads the sessions that it has not read yet, after
/// whydex has said how much that sends.
#[derive(clap::Args)]
#[command(
    after_help = example(
        "whydex decisions --project .\nwhydex decisions --status replaced --since 3m\n\
         whydex decisions --project . --markdown > DECISIONS.md"
    ),
    mut_arg("yes", |yes| yes.help("Send to the judge without asking")),
    mut_arg("dry_run", |dry_run| dry_run.help("Say how much the judge would be sent, and send nothing"))
)]
pub struct DecisionsArgs {
    /// Only decisions with this status
    #[arg(long, ignore_case = true)]
    status: Option<Status>,
    /// Print a page for a team to review and commit
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    /// Do not ask the judge, and leave out what it has said before
    #[arg(long)]
    no_judge: bool,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    filters: Filters,
}

impl DecisionsArgs {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        let filter = Filter::from(self.filters);
        let may_judge = !self.no_judge && !cx.viewer.is_agent();
        let judge = may_judge.then(|| Judge::configured(&cx.client.setup));
        let judge = judge.transpose()?.flatten();
        if let Some(judge) = &judge {
            judging::catch_up(cx, judge, &filter, &self.consent)?;
        }
        let names_projects = !filter.projects.is_empty();
        let decisions = cx.ask(Decisions {
            at_least: None,
            filter,
            status: Entry::status_to_ask_for(self.status),
            with_verdicts: !self.no_judge,
        })?;
        let mut entries = Entry::all(&decisions, self.status);
        if self.markdown {
            if !names_projects && entries.iter().any(|it| it.decision.private) {
                entries.retain(|it| !it.decision.private);
                cx.console
                    .remark("A private project is left off the page unless --project names it.");
            }
            cx.console.raw(&page::page(&entries, &cx.client.setup.home));
        } else if self.format.json {
            let is_shown = |status| self.status.is_none_or(|shown| shown == status);
            cx.console
                .json_lines(decisions.iter().filter(|it| is_shown(it.status)))?;
        } else {
            print_list(&mut cx.console, &entries);
            if may_judge && judge.is_none() && cx.console.width.is_some() {
                cx.console.wrapped("", &cx.console.paint(DIM, JUDGE_OFFER));
            }
            if !cx.viewer.is_agent() {
                cx.console.page();
            }
        }
        Ok(cx.found(!entries.is_empty(), "No decision matches."))
    }
}

fn print_list(console: &mut Console, entries: &[Entry<'_>]) {
    for Entry { decision, details } in entries {
        let style = match decision.status {
            Status::InForce => GOOD,
            Status::Replaced => MATCH,
            Status::Rejected => BAD,
        };
        let note = &decision.note;
        let status = console.paint(style, format!("{:8}", decision.status.label()));
        console.wrapped(
            &format!("{status}  "),
            &console.paint(BOLD, &decision.decision),
        );
        let indent = " ".repeat(10);
        for (label, text) in details {
            let label = console.paint(DIM, format!("{label}:"));
            console.wrapped(&indent, &format!("{label} {}", console.plain(text)));
        }
        console.wrapped(&indent, &console.provenance(note, &day(note.time())));
        if note.turn.is_none() {
            console.line(format!("{indent}{}", console.whereabouts(note)));
        }
        console.line("");
    }
}
