mod judging;
mod lines;
mod screen;

use anyhow::Result;

use super::console::DIM;
use super::context::{Context, Exit, Format, example};
use super::filters::Filters;
pub use judging::verdict;
use screen::Screen;
pub use screen::why_screen;
use whydex_core::engine::{Evidence, Why};
use whydex_core::search::{Query, Results};
use whydex_core::why::{Hints, Inquiry, Length};

const ARCHIVE_OFFER: &str =
    "Many reasons are only in conversations. `whydex archive enable` keeps and searches those too.";
const JUDGE_OFFER: &str =
    "With `whydex judge enable`, your own model reads the evidence and finds far more answers.";

/// Ask why something was decided, or any other question, and read the answer
///
/// The answer is quoted from a note or an archived conversation, or whydex says that none gives it. A project or a time in
/// the question, such as "in shop-api" or "two weeks ago", says where to look. A question that begins with PATH:LINE,
/// PATH:FIRST-LAST, a file or a commit is answered from the conversations that wrote it.
#[derive(clap::Args)]
#[command(after_help = example("whydex why did we drop kafka\nwhydex ask what did we decide about retries last month\nwhydex why src/upload.py:12"))]
pub struct WhyArgs {
    /// The question in your own words, or PATH[:LINE[-LINE]] or a commit, and words that narrow it
    #[arg(required = true)]
    question: Vec<String>,
    /// Another wording of the question, or keywords that an answer would have
    #[arg(long, value_name = "QUERY")]
    also: Vec<String>,
    /// Print the best 8,000 characters of passages, and choose no answer
    #[arg(long, conflicts_with_all = ["full", "strict"])]
    evidence: bool,
    /// A later page of the evidence
    #[arg(long, value_name = "N", requires = "evidence", value_parser = clap::value_parser!(u8).range(1..=10))]
    page: Option<u8>,
    /// Do not ask the judge
    #[arg(long)]
    no_judge: bool,
    /// Quote more than one screen, and list every related note
    #[arg(long)]
    full: bool,
    /// Exit 1 unless a note answers the question
    #[arg(long)]
    strict: bool,
    /// Rank by words alone, even if search by meaning is on
    #[arg(long)]
    no_semantic: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    filters: Filters,
}

impl WhyArgs {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        let query = Query {
            words_only: self.no_semantic,
            ..Query::plain(&self.question.join(" "), self.filters.into())?
        };
        let (here, now) = (std::env::current_dir().ok(), cx.client.setup.clock.now());
        let mut inquiry = Inquiry::new(query, self.also, here, now)?.or_about_code()?;
        if self.evidence {
            return evidence(cx, inquiry, self.page.unwrap_or(1).into(), self.format.json);
        }
        // In an agent's shell, the agent is the judge.
        let may_judge = !self.no_judge && !cx.viewer.is_agent();
        let judge = if may_judge {
            crate::judge::Judge::configured(&cx.client.setup)?
        } else {
            None
        };
        let judged = judge.as_ref().map(|it| verdict(cx, it, &mut inquiry));
        let verdict = judged
            .transpose()?
            .unwrap_or(Ok(None))
            .unwrap_or_else(|error| {
                cx.console.warn(&format!("{error:#}; answering without it"));
                None
            });
        let length = if self.full {
            Length::Full
        } else {
            Length::OneScreen
        };
        let reply = cx.ask(Why {
            inquiry,
            length,
            verdict,
        })?;

        if let Some(trace) = &reply.trace {
            lines::print(cx, trace, &reply, self.format.json)?;
            return Ok(Exit::found(
                reply.has_answer() || !self.strict && !reply.results.hits.is_empty(),
            ));
        }
        cx.console.say_corrections(&reply.results);
        if self.format.json {
            cx.console.json_lines(&reply.results.hits)?;
        } else {
            Screen {
                console: &mut cx.console,
                length,
            }
            .print(&reply);
        }
        let offer = match cx.client.setup.archive_file().exists() {
            false => Some(ARCHIVE_OFFER),
            true => (may_judge && judge.is_none()).then_some(JUDGE_OFFER),
        };
        if reply.results.hits.is_empty() {
            nothing_matches(cx, &reply.results, &reply.understood);
            offer
                .filter(|&it| it == ARCHIVE_OFFER)
                .inspect(|it| cx.console.remark(it));
            return Ok(Exit::Negative);
        }
        if let (Some(offer), false) = (offer, reply.has_answer() || self.format.json) {
            cx.console.line("");
            cx.console.wrapped("", &cx.console.paint(DIM, offer));
        }
        Ok(Exit::found(!self.strict || reply.has_answer()))
    }
}

fn evidence(cx: &mut Context, inquiry: Inquiry, page: usize, json: bool) -> Result<Exit> {
    let pages = cx.ask(Evidence {
        inquiry,
        pages: page,
    })?;
    cx.console.say_corrections(&pages.results);
    (pages.trace.iter().flat_map(|it| &it.remarks)).for_each(|it| cx.console.remark(it));
    match pages.results.hits.get(page - 1) {
        Some(excerpts) if json => cx.console.json_lines(excerpts)?,
        Some(excerpts) => screen::evidence(&mut cx.console, excerpts),
        None if page > 1 => return Ok(cx.found(false, "The evidence has no such page.")),
        None => return Ok(nothing_matches(cx, &pages.results, &pages.understood)),
    }
    Ok(Exit::Done)
}

fn nothing_matches<H>(cx: &Context, results: &Results<H>, understood: &Hints) -> Exit {
    let hints = understood.sentences(None).join(" ");
    cx.found(
        false,
        format!("{} matches. {hints}", results.no_document()).trim_end(),
    )
}
