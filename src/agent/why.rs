//! What the MCP tool `why` takes, asks and says. The agent is the judge, so it is given the evidence.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use rmcp::schemars;
use serde::Deserialize;

use super::call::{ToolCall, by_agent};
use super::scope::of_agent;
use super::{evidence, lenient, quote};
use whydex_core::engine::{Evidence, Languages};
use whydex_core::lines::Target;
use whydex_core::search::Query;
use whydex_core::why::Inquiry;

const MAX_PAGES: usize = 10;
const MAX_REMARK_CHARS: usize = 1300;

#[derive(Deserialize, schemars::JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
#[serde(deny_unknown_fields)]
pub(super) struct WhyInput {
    /// The question in plain words, or PATH:LINE, PATH:FIRST-LAST, PATH or a commit's hash, which words may follow.
    question: String,
    /// Three other wordings: keywords that a text with the answer would have, in the notes' languages too.
    #[serde(default, deserialize_with = "lenient::texts")]
    also: Vec<String>,
    /// 2 for the next page of evidence, with the same question and wordings.
    #[serde(default, deserialize_with = "lenient::count")]
    page: Option<usize>,
    /// Only this project: a name, or "." for the current one.
    project: Option<String>,
    /// Only this agent's conversations and notes, such as claude-code or codex.
    agent: Option<String>,
    /// Only from this time on: 2026-03-01, yesterday, monday, march, last week, or an age such as 2w.
    since: Option<String>,
    /// Only up to the end of this time, given like `since`.
    until: Option<String>,
}

pub(super) fn why(call: &mut ToolCall, input: WhyInput) -> Result<String> {
    let page = input.page.unwrap_or(1).max(1);
    ensure!(
        page <= MAX_PAGES,
        "the evidence has at most {MAX_PAGES} pages"
    );
    let filter = by_agent(call.filter(input.project, None)?, input.agent)?;
    let filter = call.dated(filter, input.since, input.until)?;
    let query = of_agent(Query::plain(&input.question, filter)?);
    if Target::is_meant_by(&input.question) {
        call.machine_for("a question about a file or a line")?;
    }
    let inquiry = match &call.machine {
        Some(machine) => Inquiry::new(query, input.also, Some(machine.folder.clone()), call.now)?
            .or_about_code_unless(&|path| machine.hides(path))?,
        None => Inquiry::new(query, input.also, None, call.now)?,
    };
    let found = call.ask(Evidence {
        inquiry: inquiry.clone(),
        pages: page + 1,
    })?;
    let (pages, nothing) = (&found.results.hits, found.results.no_document());

    let mut remarks = found.results.remarks_on_corrections();
    remarks.extend(found.trace.iter().flat_map(|it| it.remarks.clone()));
    let excerpts = pages.get(page - 1);
    remarks.extend(
        found
            .understood
            .sentences(excerpts.map(|it| &*it[0].note.project)),
    );
    remarks.extend(
        found
            .results
            .absent
            .iter()
            .take(3)
            .map(|it| format!("{nothing} has \"{it}\".")),
    );
    remarks.push(match excerpts {
        Some(_) => {
            "Quote the sentence that answers, with its source, or say that nothing does.".into()
        }
        None if page > 1 => "The evidence has no such page.".into(),
        None => format!("{nothing} matches."),
    });
    if inquiry.also.is_empty() && found.trace.is_none() {
        remarks.push("`also` finds more.".into());
        // A server would have to read a part of every project.
        if call.machine.is_some() {
            let projects = call.ask(Languages { inquiry })?;
            let languages = BTreeSet::from_iter(projects.into_iter().flat_map(|it| it.languages));
            let languages = Vec::from_iter(languages).join(", ");
            remarks.push(format!("The notes' languages are: {languages}."));
        }
    }
    if pages.len() > page {
        remarks.push(format!("There is a page {}.", page + 1));
    }
    if found.trace.is_none() && call.lacks_archive() {
        remarks.push("Conversations were not searched; the user can turn that on with `whydex archive enable`.".into());
    }
    let listing = excerpts.map(|it| evidence::listing(it, Some(call.now)));
    let remarks = quote::line(&remarks.join(" "), MAX_REMARK_CHARS);
    Ok(format!("{remarks}\n\n{}", listing.unwrap_or_default())
        .trim_end()
        .to_owned())
}
