//! How the story of lines, a file or a commit looks in a terminal.

use anyhow::Result;

use crate::cli::console::{BOLD, Console, DIM, PATH};
use crate::cli::context::Context;
use whydex_core::lines::Trace;
use whydex_core::why::{Connection, QuotationKind, WhyHit, WhyReply};
use whydex_text::{day, shorten};

const LABEL_WIDTH: usize = 10;
const CODE_LINES: usize = 5;
const CODE_CHARS: usize = 100;

pub fn print(cx: &mut Context, trace: &Trace, reply: &WhyReply, json: bool) -> Result<()> {
    let (console, hits) = (&mut cx.console, &reply.results.hits);
    if json {
        trace.remarks.iter().for_each(|it| console.remark(it));
        return console.json_lines(hits);
    }
    console.line(console.paint(PATH, &trace.name));
    for line in textwrap::dedent(&trace.code).lines().take(CODE_LINES) {
        let line = line.replace('\t', "    ");
        console.line(console.paint(DIM, format!("  {}", shorten(&line, CODE_CHARS))));
    }
    let mut remarks = trace.remarks.clone();
    if let Some(judge) = reply.judge.as_ref().filter(|_| !reply.has_answer()) {
        remarks.push(format!(
            "Nothing here gives the reason, as far as {judge} has read."
        ));
    }
    if !remarks.is_empty() {
        console.wrapped("", &console.plain(remarks.join(" ")));
    }
    for hit in hits {
        console.line("");
        entry(console, hit, trace.is_story);
    }
    Ok(())
}

fn entry(console: &mut Console, hit: &WhyHit, is_brief: bool) {
    let (note, Some(link)) = (&hit.hit.note, &hit.link) else {
        return;
    };
    let (title, said) = match hit.connection {
        Some(Connection::Commit) => ("Commit", ""),
        Some(Connection::NamesFile) => ("Note", ""),
        Some(Connection::TurnBefore) => ("Before", "Said"),
        _ => ("Turn", "Said"),
    };
    let origin = console.provenance(note, &day(note.time()).to_string());
    console.wrapped(&label(console, title), &origin);
    if !is_brief && hit.connection != Some(Connection::TurnBefore) {
        console.wrapped(&label(console, ""), &console.paint(DIM, &link.basis));
    }
    if let Some(request) = &link.request {
        console.quotation(&label(console, "Asked"), request);
    }
    for passages in hit
        .passages
        .chunk_by(|a, b| is_reason(a.kind) == is_reason(b.kind))
    {
        let mut name = if is_reason(passages[0].kind) {
            "Why"
        } else {
            said
        };
        for passage in passages {
            console.quotation(&label(console, std::mem::take(&mut name)), &passage.text);
        }
    }
    if let Some(judge) = hit.judged_by.as_ref().filter(|_| hit.hit.why.is_some()) {
        console.wrapped(&label(console, "Judge"), &console.paint(DIM, judge));
    }
    match hit.connection {
        Some(Connection::Commit | Connection::TurnBefore) => {}
        Some(Connection::EditedFile) if note.resume.is_none() => {}
        _ => {
            let name = if note.turn.is_some() && note.resume.is_some() {
                "Resume"
            } else {
                ""
            };
            console.line(label(console, name) + &console.whereabouts(note));
        }
    }
}

fn is_reason(kind: QuotationKind) -> bool {
    kind == QuotationKind::Reason
}

fn label(console: &Console, name: &str) -> String {
    console.paint(BOLD, name) + &" ".repeat(LABEL_WIDTH - name.len())
}
