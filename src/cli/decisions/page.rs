//! The decisions as a page of Markdown. It has no ids, ages or paths of this machine, so the same
//! decisions give the same bytes.

use std::collections::BTreeMap;
use std::path::Path;

use crate::agent::decisions::Entry;
use whydex_core::catalog::DocumentInfo;
use whydex_core::decisions::{Basis, Status};
use whydex_sources::platform::with_forward_slashes;
use whydex_text::{day, markdown_text, mask_secrets, without_local_paths};

pub fn page(entries: &[Entry<'_>], home: &Path) -> String {
    let mut sections = BTreeMap::<String, [String; 3]>::new();
    for Entry { decision, details } in entries {
        let note = &decision.note;
        let text = |text: &str| {
            let text = without_local_paths(text, note.project_path.as_deref(), home);
            markdown_text(&mask_secrets(&text))
        };
        let item = &mut sections.entry(text(&note.project)).or_default()[decision.status as usize];
        *item += &format!("- **{}** {}\n", day(note.time()), text(&decision.decision));
        for (label, detail) in details {
            *item += &format!("  - {label}: {}\n", text(detail));
        }
        *item += &format!("  - Source: {}\n", text(&source(decision.basis, note)));
    }
    let mut page = String::from(
        "# Decisions\n\nQuoted by `whydex decisions` from notes, records and conversations.\n",
    );
    for (project, lists) in &sections {
        page += &format!("\n## {project}\n");
        for (status, items) in [Status::InForce, Status::Replaced, Status::Rejected]
            .iter()
            .zip(lists)
        {
            if !items.is_empty() {
                let (initial, rest) = status.label().split_at(1);
                page += &format!("\n### {}{rest}\n\n{items}", initial.to_uppercase());
            }
        }
    }
    page
}

fn source(basis: Basis, note: &DocumentInfo) -> String {
    let Some(turn) = &note.turn else {
        let top = note
            .project_path
            .as_ref()
            .filter(|_| basis == Basis::Record);
        let file = top.and_then(|it| note.path.strip_prefix(it).ok());
        let file = file.unwrap_or(Path::new(note.path.file_name().unwrap_or_default()));
        return format!(
            "the {} {}",
            note.noun(),
            with_forward_slashes(&file.to_string_lossy())
        );
    };
    let what = match basis {
        Basis::Choice => "an answered question",
        Basis::Plan => "an accepted plan",
        _ => "a sentence that a model picked",
    };
    format!("{what} in the {} session {}", turn.agent, turn.session)
}
