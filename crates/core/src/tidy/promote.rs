//! The plan that turns notes into one user rule.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::combined::combined;
use super::draft::Draft;
use super::exact_text::{Splice, spliced};
use super::forget::remove_notes;
use super::named::NamedNotes;
use super::original::{Original, ensure_no_secret, to_bytes, warn_of_conflicts, warn_of_mentions};
use super::plan::Plan;
use super::state::PathState;
use super::wording::{MAX_STEM_BYTES, Wording, remark_on_omissions};
use crate::catalog::Catalog;
use crate::dupes::{Verdicts, bearing_on, says_it_all};
use whydex_sources::platform::real_path;
use whydex_text::note::{Frontmatter, Source, link_key, prose_lines};
use whydex_text::{Document, counted, one_line};

const LOADS_EVERYWHERE: &str = "a rule loads in every project";
const MAX_NUMBERED_NAMES: u32 = 1000;
const OWNER_ONLY: u32 = 0o600;

pub fn promote(catalog: &Catalog, names: &[String], wording: Wording<'_>) -> Result<Plan> {
    let named = NamedNotes::find(catalog, names)?;
    let notes = &named.notes;
    let mut draft = Draft::default();
    warn_of_conflicts(&named, &mut draft);
    let mut originals = Vec::new();
    for note in notes {
        if let Some(reason) = catalog.why_not_promoted(note.doc) {
            bail!("{} {reason}", note.path.display());
        }
        if wording.revise.is_none() {
            let text = draft.text(&note.path)?.unwrap_or_default();
            ensure_no_secret(&text, note.path.display(), LOADS_EVERYWHERE)?;
        }
        // A relative link would lead nowhere from rules/, so each gets its absolute path.
        originals.push(Original::read(&named, note, Some, &mut draft)?);
    }
    // An entry's summary is loaded in every conversation, and may say more than its note does.
    for from in &named.linking {
        if catalog.place(from.doc).is_private() {
            continue;
        }
        let text = draft.text(&from.path)?.unwrap_or_default();
        for entry in named.entries_in(&text, from) {
            if let Some(note) = named.note_of(&entry.link, from) {
                let summary = one_line(&text[entry.summary]);
                originals[note].summaries.push(summary);
            }
        }
    }

    let (drafted_name, drafted_text) = wording.verdicts.rule_for(notes).unzip();
    let usual_name = drafted_name.filter(|name| !name.is_empty());
    let usual_name = file_stem(usual_name.map_or(&notes[0].path, Path::new));
    let paths = rule_paths(&named, wording.stem()?, &usual_name, &mut draft)?;
    let text = rule_text(&named, &originals, drafted_text, wording, &mut draft)?;
    warn_of_mentions(&originals, &text, &mut draft);
    // The rule gets the permissions of the first note.
    let rule = draft.followed(&notes[0].path)?.with_bytes(to_bytes(&text));
    let sources: Vec<PathBuf> = notes.iter().map(|note| note.path.clone()).collect();
    for path in &paths {
        draft.put(path, rule.clone(), &sources)?;
    }
    warn_of_effects(&named, wording.verdicts, &mut draft);
    keep_copies(&named, &mut draft)?;
    remove_notes(&named, &paths, &mut draft)?;
    let lines = counted(text.lines().count(), "line");
    draft.remark(format!(
        "The rule adds {lines} to every session, in every project. `whydex why` will still find the \
         notes' reasons."
    ));
    Ok(draft.into_plan(named.summary("promote")))
}

/// One in each Claude Code folder that had one of the notes, so that no account loses the rule.
fn rule_paths(
    named: &NamedNotes,
    stem: Option<String>,
    usual_stem: &str,
    draft: &mut Draft,
) -> Result<Vec<PathBuf>> {
    let (catalog, notes) = (named.catalog, &named.notes);
    let files = notes.iter().chain(&named.linking);
    let places = files.map(|file| catalog.place(file.doc));
    let mut folders: Vec<PathBuf> = Vec::new();
    let real = |folder: &Path| real_path(folder).unwrap_or_else(|_| folder.to_owned());
    for place in places.chain(named.aliases.iter().map(|alias| alias.place)) {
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
                let is_free = *draft.state(&path)? == PathState::Absent;
                ensure!(is_free, "{} exists; choose another name", path.display());
                path
            }
            None => {
                let path = free_path(&folder, usual_stem, draft)?;
                let taken = folder.join(format!("{usual_stem}.md"));
                if path != taken {
                    draft.remark(format!("{} exists and is left as it is.", taken.display()));
                }
                path
            }
        });
    }
    Ok(paths)
}

fn free_path(folder: &Path, stem: &str, draft: &mut Draft) -> Result<PathBuf> {
    let numbered = (2..MAX_NUMBERED_NAMES).map(|nth| format!("{stem}-{nth}.md"));
    let names = std::iter::once(format!("{stem}.md")).chain(numbered);
    names
        .map(|name| folder.join(name))
        .find(|path| matches!(draft.state(path), Ok(PathState::Absent)))
        .context("every name for the rule is taken; give one with --name")
}

/// A short rule has no room for the notes' reasons, so the notes are kept where `why` finds them. They
/// outlast `undo --purge`, and so are kept without their secrets.
fn keep_copies(named: &NamedNotes, draft: &mut Draft) -> Result<()> {
    let catalog = named.catalog;
    for note in &named.notes {
        let folder = catalog.layout.promoted_folder(catalog.project(note.doc));
        let folder = folder.context("the note is in no Claude Code folder")?;
        let mut copy = draft.followed(&note.path)?.clone();
        if let PathState::File { bytes, mode, .. } = &mut copy {
            (*bytes, *mode) = (note.document.file_text().into(), OWNER_ONLY);
        }
        let path = free_path(&folder, &file_stem(&note.path), draft)?;
        draft.put_copy(&path, copy, &note.path)?;
    }
    Ok(())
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
fn rule_text(
    named: &NamedNotes,
    originals: &[Original],
    by_judge: Option<&str>,
    wording: Wording<'_>,
    draft: &mut Draft,
) -> Result<String> {
    let mut notes = Vec::from_iter(originals.iter().map(|original| original.whole(&[], draft)));
    // "This repo" needs the heading that names each project.
    if says_it_all(&named.notes[0], &named.notes) && !Catalog::speaks_of_own_project(&notes[0].body)
    {
        for other in notes.split_off(1) {
            let unsaid = other
                .below
                .into_iter()
                .filter(|it| !notes[0].below.contains(it));
            let unsaid = Vec::from_iter(unsaid);
            notes[0].below.extend(unsaid);
        }
    }
    let body = by_judge.map_or_else(|| combined(&notes), |text| text.trim_end().to_owned());
    ensure!(
        !body.is_empty() || wording.revise.is_some(),
        "{} is empty",
        originals[0].path.display()
    );
    let drafted = without_imports(&format!("{body}\n"));
    let Some(revised) = wording
        .revised(&drafted)?
        .or(by_judge.map(|_| drafted.clone()))
    else {
        ensure_no_secret(&drafted, "an entry of these notes", LOADS_EVERYWHERE)?;
        return Ok(drafted);
    };
    for note in &mut notes {
        let body = std::mem::take(&mut note.body);
        note.body = Document {
            body,
            ..Document::default()
        }
        .without_reasons();
    }
    remark_on_omissions(&notes, &revised, draft);
    ensure_no_secret(&revised, "the text", LOADS_EVERYWHERE)?;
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

fn warn_of_effects(named: &NamedNotes, verdicts: &Verdicts, draft: &mut Draft) {
    let catalog = named.catalog;
    for note in &named.notes {
        let path = note.path.display();
        if catalog.is_about_own_project(note) {
            draft.remark(format!(
                "{path} speaks of its own project, and as a rule it will load in all the others too."
            ));
        }
        if catalog.snapshot.row(note.doc).source == Source::Agent {
            draft.remark(format!(
                "{path} is a subagent's memory, and as a rule it will steer every conversation."
            ));
        }
    }
    let docs: Vec<_> = named.notes.iter().map(|note| note.doc).collect();
    let bearing = bearing_on(catalog, &docs, verdicts);
    for opposite in bearing.opposite.iter().map(|member| &member.note) {
        let remark = format!(
            "{} has the opposite rule, and this one will conflict with it there: {}:{}",
            opposite.project,
            opposite.path.display(),
            opposite.line
        );
        draft.remark_on(&opposite.path, remark);
    }
    for rule in &bearing.standing {
        let (path, line) = (&rule.note.path, rule.note.line);
        let remark = format!(
            "A standing rule on this subject, at {}:{line}: {}",
            path.display(),
            rule.quote
        );
        draft.remark_on(path, remark);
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
