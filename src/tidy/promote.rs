//! The plan that turns notes into one user rule.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::draft::Draft;
use super::forget::remove_notes;
use super::named::{notes_named, summary};
use super::plan::Plan;
use super::references::References;
use super::state::State;
use crate::catalog::{Catalog, Loaded};
use crate::note::{link_key, prose_lines, without_marker};
use crate::sources::read_note;
use crate::text::{find_secrets, one_line};

const MAX_STEM_BYTES: usize = 100;

pub fn promote(catalog: &Catalog, names: &[String]) -> Result<Plan> {
    let notes = notes_named(catalog, names)?;
    let first = notes.first().context("no note is named")?;
    // Read before the rule is written from them, so that a later edit is refused and not lost.
    let mut remarks = Vec::new();
    let mut draft = Draft::default();
    remove_notes(
        &mut draft,
        catalog,
        &notes,
        &References::to(catalog, &notes)?,
    )?;
    ensure!(
        first.note.description.is_some() || !first.note.body.is_empty(),
        "{} is empty",
        first.path.display()
    );
    let without_reason = notes[1..]
        .iter()
        .filter(|other| other.note.reason().is_none() && other.note.body != first.note.body);
    remarks.extend(without_reason.map(|other| {
        format!(
            "{} has no Why, so none of its text goes into the rule.",
            other.path.display()
        )
    }));
    for note in &notes {
        let (path, now) = (note.path.display(), read_note(&note.path)?);
        ensure!(
            now.parse(&note.path).identity() == catalog.snapshot.row(note.doc).identity,
            "{path} has just changed; run the command again"
        );
        if let Some(reason) = catalog.why_not_promoted(note.doc) {
            anyhow::bail!("{path} {reason}");
        }
        ensure!(
            find_secrets(&now.text).is_empty(),
            "{path} holds a secret, and a rule loads in every project; take it out first"
        );
    }
    let claude_dir = catalog.project(first.doc).claude_dir.as_ref();
    let rules = claude_dir
        .with_context(|| {
            format!(
                "{} is in no Claude Code folder, so it has no rules/",
                first.path.display()
            )
        })?
        .join("rules");

    let stem = file_stem(&first.path);
    let named = |nth: u32| {
        rules.join(if nth == 1 {
            format!("{stem}.md")
        } else {
            format!("{stem}-{nth}.md")
        })
    };
    let path = (1..1000)
        .map(named)
        .find(|path| path.symlink_metadata().is_err())
        .context("every name for the rule is taken")?;
    remarks.extend(
        (path != named(1)).then(|| format!("{} exists and is left as it is.", named(1).display())),
    );
    // As private as the note was.
    let after = State::at(&first.path.canonicalize()?)?.with_bytes(rule_text(&notes).into());
    draft.put(&path, after, &[])?;
    for remark in remarks {
        draft.remark(remark);
    }
    Ok(draft.into_plan(summary("promote", &notes)))
}

fn file_stem(note: &Path) -> String {
    let key = link_key(&note.file_name().unwrap_or_default().to_string_lossy());
    if key.is_empty() {
        "rule".into()
    } else {
        key[..key.floor_char_boundary(MAX_STEM_BYTES)].into()
    }
}

/// With no frontmatter, since a rule that has `paths` may not load.
fn rule_text(notes: &[Loaded]) -> String {
    let first = &notes[0].note;
    let is_slug = !first.name.contains(' ') && first.name.contains(['_', '-']);
    let name = if is_slug {
        link_key(&first.name).replace('-', " ")
    } else {
        one_line(&first.name)
    };
    let title = (!first.body.starts_with("# ")).then(|| format!("# {name}"));
    let description = first
        .description
        .clone()
        .filter(|description| !first.body.contains(description));
    let (heading, body) = match title {
        Some(title) => (title, &*first.body),
        None => first
            .body
            .split_once('\n')
            .map_or((first.body.clone(), ""), |(heading, body)| {
                (heading.to_owned(), body.trim_start_matches('\n'))
            }),
    };
    let mut parts: Vec<String> = [Some(heading), description, Some(body.to_owned())]
        .into_iter()
        .flatten()
        .filter(|part| !part.is_empty())
        .collect();
    for reason in notes.iter().filter_map(|other| other.note.reason()) {
        if !parts.iter().any(|part| part.contains(reason)) {
            let is_list = without_marker(reason).len() < reason.len();
            parts.push(format!(
                "**Why:**{}{reason}",
                if is_list { "\n" } else { " " }
            ));
        }
    }
    without_imports(&(parts.join("\n\n") + "\n"))
}

/// In an instruction file `@path` loads that file, unless it is in backticks. In the note it was only text.
fn without_imports(text: &str) -> String {
    let mut imports = Vec::new();
    for (offset, line) in prose_lines(text) {
        for (at, _) in line.match_indices('@') {
            let word = line[at..]
                .split([' ', '\t', '`'])
                .next()
                .unwrap_or_default()
                .trim_end_matches(['.', ',', ')', ':', ';']);
            let starts_word = at == 0 || line[..at].ends_with(char::is_whitespace);
            if starts_word && word.len() > 1 && line[..at].matches('`').count() % 2 == 0 {
                imports.extend([offset + at, offset + at + word.len()]);
            }
        }
    }
    let mut quoted = text.to_owned();
    imports
        .into_iter()
        .rev()
        .for_each(|at| quoted.insert(at, '`'));
    quoted
}
