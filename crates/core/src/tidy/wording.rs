//! The user's say in the result of a merge or a promotion: its name and its text.

use anyhow::{Result, ensure};

use super::combined::NoteContent;
use super::draft::Draft;
use super::original::{to_bytes, to_text};
use super::sentences::missing_from;
use crate::dupes::Verdicts;
use whydex_sources::INDEX_FILE;
use whydex_text::{counted, mask_secrets, one_line, shorten};

pub(super) const MAX_STEM_BYTES: usize = 100;
const OMISSIONS_NAMED: usize = 10;
const OMISSION_CHARS: usize = 100;

/// Gets the text that whydex has drafted, and gives the text to write.
pub type Revise<'a> = &'a dyn Fn(&[u8]) -> Result<Vec<u8>>;

#[derive(Clone, Copy)]
pub struct Wording<'a> {
    pub name: Option<&'a str>,
    pub revise: Option<Revise<'a>>,
    /// A promotion takes the rule that a judge has drafted for its notes, if there is one.
    pub verdicts: &'a Verdicts,
}

impl Wording<'_> {
    /// The name as a file's name, without its extension.
    pub(super) fn stem(&self) -> Result<Option<String>> {
        let Some(name) = self.name else {
            return Ok(None);
        };
        let words: Vec<&str> = name.split_whitespace().collect();
        let stem = words.join("-");
        let stem = stem.strip_suffix(".md").unwrap_or(&stem);
        let is_allowed = |c: char| c.is_alphanumeric() || "-_.".contains(c);
        ensure!(
            stem.starts_with(char::is_alphanumeric)
                && stem.chars().all(is_allowed)
                && stem.len() <= MAX_STEM_BYTES,
            "a name starts with a letter or a digit, has only those and `-_.`, \
             and takes at most {MAX_STEM_BYTES} bytes"
        );
        ensure!(
            !format!("{stem}.md").eq_ignore_ascii_case(INDEX_FILE),
            "{INDEX_FILE} is the name of the index; choose another"
        );
        Ok(Some(stem.to_owned()))
    }

    /// The user's text, if there is one.
    pub(super) fn revised(&self, drafted: &str) -> Result<Option<String>> {
        let Some(revise) = self.revise else {
            return Ok(None);
        };
        let mut text = to_text(&revise(&to_bytes(drafted))?);
        ensure!(
            !text.trim().is_empty(),
            "the text is empty, so nothing was changed"
        );
        ensure!(
            !text.contains('\0'),
            "the text is binary, or UTF-16 with no byte order mark; save it as UTF-8"
        );
        if !text.ends_with('\n') {
            text.push('\n');
        }
        Ok(Some(text))
    }
}

/// Has the plan name what a text that is not the notes' own leaves out of them.
pub(super) fn remark_on_omissions(notes: &[NoteContent], text: &str, draft: &mut Draft) {
    let missing = omissions(notes, text);
    draft.omits = !missing.is_empty();
    for passage in missing.iter().take(OMISSIONS_NAMED) {
        let passage = one_line(&mask_secrets(passage));
        draft.remark(format!(
            "The text seems to leave out: {}",
            shorten(&passage, OMISSION_CHARS)
        ));
    }
    if missing.len() > OMISSIONS_NAMED {
        let more = counted(missing.len() - OMISSIONS_NAMED, "more sentence");
        draft.remark(format!("It lacks {more}, which the diff shows."));
    }
}

fn omissions(notes: &[NoteContent], text: &str) -> Vec<String> {
    let mut omissions = Vec::new();
    for note in notes {
        let mut missing = missing_from(text, &note.body);
        // A description or a summary mostly restates the body, and counts only where it does not.
        let outside = [&note.above[..], &note.below].concat().join("\n\n");
        let body = one_line(&note.body.replace(['#', '`'], ""));
        missing.extend(missing_from(&format!("{text}\n\n{body}"), &outside));
        for sentence in missing {
            if !omissions.contains(&sentence) {
                omissions.push(sentence);
            }
        }
    }
    omissions
}
