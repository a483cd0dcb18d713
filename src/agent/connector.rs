//! A server's `search` and `fetch`, in the shapes that ChatGPT's connectors require.
//!
//! Claude Code reads only the structured content, so all that an agent needs is in it.

use anyhow::{Context, Result};
use rmcp::schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::call::ToolCall;
use super::host::Served;
use super::tools::{self, MAX_REMARK_CHARS, SearchInput};
use super::{lenient, quote};
use whydex_core::catalog::DocumentInfo;
use whydex_core::engine;
use whydex_core::search::Hit;
use whydex_text::day;

const NAME_CHARS: usize = 100;
const PASSAGE_CHARS: usize = 260;
/// In any script, this stays under the 25,000 tokens at which Claude Code stops.
const TEXT_BYTES: usize = 32_000;

#[derive(Deserialize, JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
#[serde(deny_unknown_fields)]
pub(super) struct FetchInput {
    /// The id of a note, a turn or a session.
    #[serde(deserialize_with = "lenient::text")]
    id: String,
}

#[derive(Serialize, JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
pub(super) struct Found {
    remarks: Vec<String>,
    results: Vec<SearchResult>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
struct SearchResult {
    id: String,
    title: String,
    url: String,
    /// The best passage.
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    why: Option<String>,
    #[serde(flatten)]
    origin: Origin,
}

#[derive(Serialize, JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
pub(super) struct Fetched {
    id: String,
    title: String,
    text: String,
    url: String,
    metadata: Origin,
}

#[derive(Serialize, JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
struct Origin {
    project: String,
    author: String,
    date: String,
    r#type: String,
    /// Such as rewound, for a turn that was taken back.
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<String>,
}

impl Origin {
    fn of(note: &DocumentInfo, served: &Served) -> Self {
        Self {
            project: quote::line(&note.project, NAME_CHARS),
            author: note.colleague().unwrap_or(&served.caller.user).to_owned(),
            date: day(note.time()),
            r#type: quote::line(quote::kind(note), NAME_CHARS),
            status: quote::status(note).map(|it| quote::line(it, NAME_CHARS)),
        }
    }
}

pub(super) fn search(call: &mut ToolCall, served: &Served, input: SearchInput) -> Result<Found> {
    let found = tools::find(call, input)?;
    let result = |Hit {
                      note, snippet, why, ..
                  }: &Hit| SearchResult {
        id: note.id.clone(),
        title: title(&note.name, note),
        url: url(served, &note.id, note),
        text: quote::line(snippet, PASSAGE_CHARS),
        why: why.as_deref().map(|it| quote::line(it, PASSAGE_CHARS)),
        origin: Origin::of(note, served),
    };
    let corrections = found.remarks_on_corrections().into_iter();
    let corrections = corrections.map(|it| quote::line(&it, MAX_REMARK_CHARS));
    let remarks = [quote::PREAMBLE.into()].into_iter().chain(corrections);
    Ok(Found {
        remarks: remarks.chain(call.warnings()).collect(),
        results: found.hits.iter().map(result).collect(),
    })
}

pub(super) fn fetch(call: &mut ToolCall, served: &Served, input: FetchInput) -> Result<Fetched> {
    let mut readings = call.ask(engine::Read {
        names: vec![input.id],
        context: 0,
        raw: false,
    })?;
    let reading = readings.pop().unwrap_or_default();
    let first = reading.documents.first();
    let note = &first.context("no note, turn or session has that id")?.note;
    let (id, name, pager) = match &reading.session {
        Some(session) => (&session.id, &session.title, "read_session"),
        None => (&note.id, &note.name, "read_note"),
    };
    let (origin, mut quoted) = match reading.session {
        Some(_) => (String::new(), quote::reading(&reading)),
        None => {
            let origin = format!(
                "The {} {id} ({}):\n",
                note.noun(),
                quote::origin(note, call.now)
            );
            (origin, quote::whole(&reading.documents[0]))
        }
    };
    if quoted.len() > TEXT_BYTES {
        quoted.truncate(quoted.floor_char_boundary(TEXT_BYTES));
        let offset = quoted.chars().count();
        quoted += &format!("\n\nIt goes on in `{pager}`, at offset {offset}.");
    }
    Ok(Fetched {
        id: id.clone(),
        title: title(name, note),
        text: format!("{}\n\n{origin}{quoted}", quote::PREAMBLE),
        url: url(served, id, note),
        metadata: Origin::of(note, served),
    })
}

/// A chat client may show nothing else of a result, so a colleague is named here too.
fn title(name: &str, note: &DocumentInfo) -> String {
    let name = quote::line(name, NAME_CHARS);
    match note.colleague() {
        Some(author) => format!("By {author}: {name}"),
        None => name,
    }
}

fn url(served: &Served, id: &str, note: &DocumentInfo) -> String {
    let pages = if note.turn.is_some() {
        "sessions"
    } else {
        "notes"
    };
    format!("{}/{pages}/{id}", served.site.url)
}
