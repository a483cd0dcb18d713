//! The text of a merged note: the first note's frontmatter, and all that any of the notes says.

use anyhow::Result;

use super::combined::combined;
use super::draft::Draft;
use super::exact_text::{Splice, spliced};
use super::original::Original;
use super::sentences::adds_words;
use super::wording::{Wording, remark_on_omissions};
use whydex_text::note::Frontmatter;
use whydex_text::sentences::sentences;
use whydex_text::{Document, lines_with_offsets, one_line};

pub(super) fn merged_text(
    originals: &[Original],
    name: Option<&str>,
    wording: Wording<'_>,
    draft: &mut Draft,
) -> Result<String> {
    let first = &originals[0];
    let mut frontmatter = first.frontmatter().to_owned();
    let mut known = Vec::from_iter(first.field("description"));
    known.push(first.name());
    if let Some(name) = name
        && !frontmatter.is_empty()
    {
        // YAML would read a name such as `2026` or `true` as something other than text.
        let is_text =
            name.starts_with(char::is_alphabetic) && !["true", "false", "null"].contains(&name);
        let value = if is_text {
            name.to_owned()
        } else {
            format!("\"{name}\"")
        };
        frontmatter = with_field(&frontmatter, "name", &value);
    }
    let is_pinned = |original: &Original| original.field("pinned").as_deref() == Some("true");
    if !is_pinned(first) && originals.iter().any(is_pinned) {
        frontmatter = with_field(&frontmatter, "pinned", "true");
    }

    let mut notes = vec![first.body_alone()];
    notes.extend(
        originals[1..]
            .iter()
            .map(|other| other.whole(&known, draft)),
    );
    if !frontmatter.is_empty() {
        let gap = first.text[first.frontmatter().len()..].starts_with('\n');
        frontmatter = format!(
            "{}\n{}",
            frontmatter.trim_end(),
            if gap { "\n" } else { "" }
        );
    }
    let drafted = format!("{frontmatter}{}\n", combined(&notes));
    let Some(revised) = wording.revised(&drafted)? else {
        return Ok(drafted);
    };
    remark_on_omissions(&notes, &revised, draft);
    if Frontmatter::find(&revised).body_start > 0 {
        return Ok(revised);
    }
    // The description is what makes an agent open the note, so it must be of the new text.
    let body = Document::parse(&revised, "");
    let statement = one_line(body.statement().unwrap_or(&revised));
    if let Some(opening) = sentences(&statement).first()
        && (first.field("description")).is_some_and(|old| adds_words(&old, &revised))
    {
        // A JSON string is a YAML one too.
        let quoted = serde_json::to_string(opening.trim())?;
        frontmatter = with_field(&frontmatter, "description", &quoted);
    }
    Ok(frontmatter + &revised)
}

/// Replaces a key with all the lines of its value, or adds it below the opening fence.
fn with_field(frontmatter: &str, key: &str, value: &str) -> String {
    let lines: Vec<(usize, &str)> = lines_with_offsets(frontmatter).collect();
    let Some(fence) = lines.iter().position(|(_, line)| line.starts_with("---")) else {
        return format!("---\n{key}: {value}\n---\n{frontmatter}");
    };
    let indent = |line: &str| line.len() - line.trim_start().len();
    let has_key = |(_, line): &(usize, &str)| {
        let found = line.split_once(':').map(|(found, _)| found.trim());
        found.is_some_and(|found| found.eq_ignore_ascii_case(key))
    };
    let start_of = |nth: usize| {
        lines
            .get(nth)
            .map_or(frontmatter.len(), |(start, _)| *start)
    };
    let span = match lines.iter().rposition(has_key) {
        Some(nth) => {
            let depth = indent(lines[nth].1);
            let below = lines[nth + 1..].iter();
            let wrapped = below.take_while(|(_, line)| indent(line) > depth).count();
            start_of(nth) + depth..start_of(nth + 1 + wrapped)
        }
        None => start_of(fence + 1)..start_of(fence + 1),
    };
    spliced(
        frontmatter,
        vec![Splice::new(span, format!("{key}: {value}\n"))],
    )
}
