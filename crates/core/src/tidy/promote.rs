//! The plan that turns notes into one user rule.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::combined::combined;
use super::draft::Draft;
use super::entries::{Leads, entries};
use super::exact_text::{Splice, spliced};
use super::forget::remove_notes;
use super::named::{notes_named, summary};
use super::original::{Original, ensure_no_secret, to_bytes, warn_of_conflicts};
use super::plan::Plan;
use super::references::{References, Referrer, aliases};
use super::state::State;
use super::wording::{MAX_STEM_BYTES, Wording};
use crate::catalog::{Catalog, Loaded};
use whydex_sources::platform::real_path;
use whydex_text::note::{Frontmatter, Source, link_key, prose_lines};
use whydex_text::{counted, one_line};

const LOADS_EVERYWHERE: &str = "a rule loads in every project";
const MAX_NUMBERED_NAMES: u32 = 1000;

pub fn promote(catalog: &Catalog, names: &[String], wording: Wording<'_>) -> Result<Plan> {
    let notes = notes_named(catalog, names)?;
    let references = References::to(catalog, &notes)?;
    let mut draft = Draft::default();
    warn_of_conflicts(catalog, &notes, &mut draft);
    let mut originals = Vec::new();
    for note in &notes {
        if let Some(reason) = catalog.why_not_promoted(note.doc) {
            bail!("{} {reason}", note.path.display());
        }
        let mut original = Original::read(&mut draft, catalog, note)?;
        if wording.revise.is_none() {
            ensure_no_secret(&original.text, &note.path, LOADS_EVERYWHERE)?;
        }
        // A relative link would lead nowhere from rules/, so each gets its absolute path.
        original.mend_links(
            &references,
            &Referrer::note(catalog, note),
            Some,
            &mut draft,
        );
        originals.push(original);
    }
    add_summaries(&mut originals, &references, &mut draft)?;

    let paths = rule_paths(catalog, &notes, &references, wording.stem()?, &mut draft)?;
    let text = rule_text(&originals, wording, &mut draft)?;
    // The rule is as closed to other users as the first note was.
    let rule = draft.followed(&notes[0].path)?.with_bytes(to_bytes(&text));
    let sources: Vec<PathBuf> = notes.iter().map(|note| note.path.clone()).collect();
    for path in &paths {
        draft.put(path, rule.clone(), &sources)?;
    }
    warn_of_effects(catalog, &notes, &mut draft);
    remove_notes(&mut draft, catalog, &notes, &references, &paths)?;
    let lines = counted(text.lines().count(), "line");
    draft.remark(format!(
        "The rule adds {lines} to every session, in every project."
    ));
    Ok(draft.into_plan(summary("promote", &notes)))
}

/// An entry's summary is loaded in every conversation, and may say more than its note does.
fn add_summaries(
    originals: &mut [Original],
    references: &References<'_>,
    draft: &mut Draft,
) -> Result<()> {
    let shareable = references
        .linking()
        .filter(|from| from.is_index && !from.place.is_private());
    for from in shareable {
        let text = draft.text(&from.file.path)?.unwrap_or_default();
        for entry in entries(&text, |link| {
            references.leads(link, from) != Leads::Elsewhere
        }) {
            if let Some(note) = references.note_of(&entry.link, from) {
                originals[note]
                    .summaries
                    .push(one_line(&text[entry.summary]));
            }
        }
    }
    Ok(())
}

/// One in each Claude Code folder that had one of the notes, so that no account loses the rule.
fn rule_paths(
    catalog: &Catalog,
    notes: &[Loaded],
    references: &References<'_>,
    stem: Option<String>,
    draft: &mut Draft,
) -> Result<Vec<PathBuf>> {
    let own = notes.iter().map(|note| catalog.place(note.doc));
    let listing = references.linking().map(|from| from.place);
    let linking = aliases(catalog, notes).into_iter().map(|alias| alias.place);
    let mut folders: Vec<PathBuf> = Vec::new();
    let real = |folder: &Path| real_path(folder).unwrap_or_else(|_| folder.to_owned());
    for place in own.chain(listing).chain(linking) {
        let claude_dir = catalog.layout.project_of(place).claude_dir.as_ref();
        if let Some(rules) = claude_dir.map(|folder| folder.join("rules"))
            && folders.iter().all(|known| real(known) != real(&rules))
        {
            folders.push(rules);
        }
    }
    if folders.len() > 1 {
        draft.remark("The notes serve several Claude Code folders, and each gets the whole rule.");
    }

    let mut paths = Vec::new();
    for folder in folders {
        paths.push(match &stem {
            Some(stem) => {
                let path = folder.join(format!("{stem}.md"));
                let is_free = *draft.state(&path)? == State::Absent;
                ensure!(is_free, "{} exists; choose another name", path.display());
                path
            }
            None => free_path(&folder, &file_stem(&notes[0].path), draft)?,
        });
    }
    Ok(paths)
}

fn free_path(folder: &Path, stem: &str, draft: &mut Draft) -> Result<PathBuf> {
    let plain = folder.join(format!("{stem}.md"));
    if plain.symlink_metadata().is_err() {
        return Ok(plain);
    }
    draft.remark(format!("{} exists and is left as it is.", plain.display()));
    (2..MAX_NUMBERED_NAMES)
        .map(|nth| folder.join(format!("{stem}-{nth}.md")))
        .find(|path| path.symlink_metadata().is_err())
        .context("every name for the rule is taken; give one with --name")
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
fn rule_text(originals: &[Original], wording: Wording<'_>, draft: &mut Draft) -> Result<String> {
    let notes: Vec<_> = originals
        .iter()
        .map(|original| original.whole(&[], draft))
        .collect();
    let body = combined(&notes);
    ensure!(
        !body.is_empty() || wording.revise.is_some(),
        "{} is empty",
        originals[0].path.display()
    );
    let drafted = without_imports(&format!("{body}\n"));
    let Some(revised) = wording.revised(&drafted, &notes, draft)? else {
        ensure_no_secret(
            &drafted,
            Path::new("an entry of these notes"),
            LOADS_EVERYWHERE,
        )?;
        return Ok(drafted);
    };
    ensure_no_secret(&revised, Path::new("the text"), LOADS_EVERYWHERE)?;
    let fields = Frontmatter::find(&revised).fields();
    ensure!(
        fields.iter().all(|(key, _)| *key != "paths"),
        "the text has `paths:`, so the rule would not load wherever the notes did; take that out"
    );
    let quoted = without_imports(&revised);
    if quoted != revised {
        draft.remark("An @path in your text is put in backticks, or it would import that file.");
    }
    Ok(quoted)
}

fn warn_of_effects(catalog: &Catalog, notes: &[Loaded], draft: &mut Draft) {
    for note in notes {
        if catalog.is_about_own_project(note) {
            draft.remark(format!(
                "{} speaks of its own project, and as a rule it will load in all the others too.",
                note.path.display()
            ));
        }
        if catalog.snapshot.row(note.doc).source == Source::Agent {
            draft.remark(format!(
                "{} is a subagent's memory, and as a rule it will steer every conversation.",
                note.path.display()
            ));
        }
    }
    let docs: Vec<_> = notes.iter().map(|note| note.doc).collect();
    for opposite in crate::dupes::opposites(catalog, &docs) {
        draft.remark_on(
            &opposite.path,
            format!(
                "{} has the opposite rule, and this one will conflict with it there: {}:{}",
                opposite.project,
                opposite.path.display(),
                opposite.line
            ),
        );
    }
}

/// In an instruction file `@path` loads that file, unless it is in backticks. In the note it was
/// only text.
fn without_imports(text: &str) -> String {
    let mut splices = Vec::new();
    for (offset, line) in prose_lines(text) {
        let mut is_in_code = false;
        for (at, sign) in line.match_indices(['@', '`']) {
            if sign == "`" {
                is_in_code = !is_in_code;
                continue;
            }
            let starts_word = at == 0 || line[..at].ends_with(char::is_whitespace);
            if is_in_code || !starts_word {
                continue;
            }
            let word = line[at..]
                .split([' ', '\t', '`'])
                .next()
                .unwrap_or_default();
            let word = word.trim_end_matches(['.', ',', ')', ':', ';']);
            if word.len() > 1 {
                let start = offset + at;
                splices.push(Splice::new(start..start + word.len(), format!("`{word}`")));
            }
        }
    }
    spliced(text, splices)
}
