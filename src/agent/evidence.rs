//! How the evidence for a question is put before a model, be it an agent or a judge.

use jiff::Timestamp;

use super::quote;
use whydex_core::why::{Excerpt, PAGE_CHARS, ProjectLanguages};
use whydex_text::{PassageRole, day};

/// The excerpts by their numbers, under their documents. Only for an agent, which asks at the time
/// `now`, does each document have its age, its id and its place.
pub fn listing(excerpts: &[Excerpt], now: Option<Timestamp>) -> String {
    let mut text = format!("{}\n", quote::PREAMBLE);
    let is_of_one = |a: &Excerpt, b: &Excerpt| a.note.id == b.note.id && a.note.name == b.note.name;
    for (nth, first) in excerpts.iter().enumerate() {
        if excerpts[..nth].iter().any(|it| is_of_one(it, first)) {
            continue;
        }
        text += &header(first, now);
        for (number, excerpt) in (1..).zip(excerpts).filter(|(_, it)| is_of_one(it, first)) {
            let heading = excerpt
                .heading
                .as_ref()
                .map(|it| format!("under \"{}\", ", quote::inline(it, 80)));
            let voice = match excerpt.role {
                PassageRole::Reason => "marked as the reason",
                PassageRole::Text => "text",
                PassageRole::Prompt => "the user",
                PassageRole::Answer => "the agent",
                PassageRole::Narration => "the agent, while at work",
            };
            let quoted = quote::inline(&excerpt.text, 2 * PAGE_CHARS);
            text += &format!(
                "  [{number}] {}{voice}: \"{quoted}\"\n",
                heading.unwrap_or_default()
            );
        }
    }
    text
}

fn header(excerpt: &Excerpt, now: Option<Timestamp>) -> String {
    let note = &excerpt.note;
    let origin = match now {
        Some(now) => format!("{}, id {}", quote::origin(note, now), note.id),
        None if note.turn.is_some() => format!(
            "project {}, {}",
            quote::inline(&note.whose(), 100),
            note.time().strftime("%F %R")
        ),
        None => format!(
            "project {}, {}",
            quote::inline(&note.whose(), 100),
            day(note.time())
        ),
    };
    let mut header = format!(
        "\nThe {} \"{}\" ({origin})\n",
        note.noun(),
        quote::inline(&note.name, 100)
    );
    if let Some(description) = &note.description {
        header += &format!("  Description: \"{}\"\n", quote::inline(description, 160));
    }
    if let Some(basis) = &excerpt.basis {
        header += &format!("  Tie to the code: \"{}\"\n", quote::inline(basis, 160));
    }
    // The path of another machine's file opens nothing here, and a colleague may have worded it.
    if now.is_some() && note.source.has_files() && note.machine.is_none() {
        header += &format!("  {}:{}\n", quote::path(&note.path), note.line);
    }
    if let Some(newer) = &excerpt.replaced_by {
        header += &format!(
            "  It no longer holds. Replaced by \"{}\".\n",
            quote::inline(&newer.name, 100)
        );
    }
    if excerpt.later {
        header += "  Later: it has the last word on a subject of another passage here.\n";
    }
    header
}

pub fn projects(projects: &[ProjectLanguages]) -> String {
    let describe = |it: &ProjectLanguages| {
        format!(
            "\"{}\" ({})",
            quote::inline(&it.project, 60),
            Vec::from_iter(it.languages.iter().cloned()).join(" ")
        )
    };
    format!(
        "Projects, with their languages: {}",
        Vec::from_iter(projects.iter().map(describe)).join(", ")
    )
}
