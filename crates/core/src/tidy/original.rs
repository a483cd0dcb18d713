//! A note as it goes into a merged note or a rule: unmasked, unshortened, and with its stray bytes.

use std::fmt::Display;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use encoding_rs::{Encoding, UTF_8};

use super::combined::NoteContent;
use super::draft::Draft;
use super::exact_text::{Splice, spliced};
use super::named::NamedNotes;
use super::relink::{plain_words, relinked};
use super::sentences::{SUMMARY_LABEL, adds_words, says};
use crate::catalog::Loaded;
use crate::dupes::restates;
use whydex_text::Document;
use whydex_text::note::{BlockKind, Frontmatter, LinkKind, links, typed_blocks};
use whydex_text::{decode, find_secrets, mask_secrets, one_line};

/// Keys that say nothing to an agent.
const BOOKKEEPING: [&str; 8] = [
    "name",
    "description",
    "type",
    "modified",
    "originSessionId",
    "node_type",
    "metadata",
    "pinned",
];
/// A value of so many words may be an instruction, and is carried into the text.
const MIN_PROSE_WORDS: usize = 3;
/// A byte that is no UTF-8 is held as this private-use character plus its value.
const STRAY_BYTES: u32 = 0x10_ff00;

pub(super) struct Original {
    pub path: PathBuf,
    pub project: String,
    /// The whole file. [`to_bytes`] gives its stray bytes back.
    pub text: String,
    /// What its entries in MEMORY.md say of it.
    pub summaries: Vec<String>,
    /// The file names in its prose that are those of the notes which are made one.
    mentions: Vec<String>,
}

impl Original {
    /// Reads it through the draft, so that a later edit is refused and not lost, and makes its links
    /// fit the result. `moved` spells the way from the result to another file, if that changes.
    pub fn read(
        named: &NamedNotes,
        note: &Loaded,
        moved: impl Fn(PathBuf) -> Option<PathBuf>,
        draft: &mut Draft,
    ) -> Result<Self> {
        let path = note.path.display();
        let bytes = draft.followed(&note.path)?.bytes();
        let text = to_text(bytes.with_context(|| format!("{path} is gone"))?);
        if text.chars().any(|c| stray_byte(c).is_some()) {
            draft.remark(format!(
                "{path} has bytes that are not UTF-8. They are copied as they are."
            ));
        }
        let (mut splices, mut mentions) = (Vec::new(), Vec::new());
        for link in links(&text) {
            let target = link.path_from(&note.path);
            if named.note_of(&link, note).is_some() {
                // The link would lead to the result itself, so only its words stay.
                match plain_words(&text, &link) {
                    Some(words) => splices.push(Splice::new(link.span, words)),
                    None => mentions.push(link.target),
                }
            } else if link.kind == LinkKind::Markdown
                && target.is_file()
                && let Some(path) = moved(target)
            {
                splices.extend(relinked(&text, &link, &path, None));
            }
        }
        Ok(Self {
            path: note.path.clone(),
            project: one_line(&named.catalog.project(note.doc).name),
            text: spliced(&text, splices),
            summaries: Vec::new(),
            mentions,
        })
    }

    pub fn frontmatter(&self) -> &str {
        &self.text[..Frontmatter::find(&self.text).body_start]
    }

    pub fn body(&self) -> &str {
        self.text[self.frontmatter().len()..]
            .trim_start_matches('\n')
            .trim_end()
    }

    pub fn field(&self, wanted: &str) -> Option<String> {
        let fields = Frontmatter::find(&self.text).fields();
        let mut fields = fields.into_iter().rev();
        let (_, value) = fields.find(|(key, value)| {
            key.eq_ignore_ascii_case(wanted) && !matches!(&**value, "" | "~" | "null")
        })?;
        Some(value)
    }

    pub fn name(&self) -> String {
        let stem = self.path.file_stem().unwrap_or_default().to_string_lossy();
        self.field("name")
            .unwrap_or_else(|| Document::parse(&self.text, &stem).name)
    }

    /// The body alone, for a note whose frontmatter stays where it is.
    pub fn body_alone(&self) -> NoteContent {
        let body = self.body();
        let blocks = typed_blocks(body);
        let title = blocks.first().filter(|block| {
            block.kind == BlockKind::Heading(1) && body[block.span.clone()].lines().count() <= 2
        });
        NoteContent {
            name: one_line(&self.name()),
            title: title.and_then(|block| block.title(body)).map(str::to_owned),
            project: self.project.clone(),
            above: Vec::new(),
            below: Vec::new(),
            body: body[title.map_or(0, |block| block.span.end)..]
                .trim_start_matches('\n')
                .to_owned(),
        }
    }

    /// All that the note says: in its body, and in whatever else would be lost with its file.
    /// `known` are the name and description that the result has anyway.
    pub fn whole(&self, known: &[String], draft: &mut Draft) -> NoteContent {
        let mut whole = self.body_alone();
        let frontmatter = Frontmatter::find(&self.text);
        let description = self.field("description").unwrap_or_default();
        let is_known = |text: &str| known.iter().any(|known| says(known, text));

        // A name of one word, or a slug, only identifies the note.
        if whole.name.contains(' ') && !is_known(&whole.name) {
            match &whole.title {
                None => whole.title = Some(whole.name.clone()),
                Some(title) if says(title, &whole.name) => {}
                Some(_) => whole.above.push(format!("**{}**", whole.name)),
            }
        }
        let title = whole.title.as_deref().unwrap_or_default();
        whole.above.push(frontmatter.preamble().trim().to_owned());
        let is_said = |text: &str| {
            says(&whole.body, text) || says(title, text) || restates(&whole.body, text)
        };
        if !is_known(&description) && !is_said(&description) {
            whole.above.push(description.clone());
        }
        whole.above.retain(|text| !text.is_empty());

        let mut below = self.fields_to_carry(draft);
        for summary in &self.summaries {
            if summary.is_empty() || is_said(summary) || says(&description, summary) {
                continue;
            }
            let passage = format!("{SUMMARY_LABEL} {summary}");
            if word_count(summary) <= 1 || !adds_words(summary, &self.text) {
                // The same words in another order may be another rule, which only the user can
                // tell.
                draft.remark(format!(
                    "MEMORY.md says \"{}\" of {}. That is not carried over, so check that the rule says it.",
                    mask_secrets(summary),
                    self.path.display()
                ));
            } else if !below.contains(&passage) {
                below.push(passage);
            }
        }
        whole.below = below;
        whole
    }

    /// The frontmatter fields that may be instructions, each as a paragraph.
    fn fields_to_carry(&self, draft: &mut Draft) -> Vec<String> {
        let mut carried = Vec::new();
        for (key, value) in Frontmatter::find(&self.text).fields() {
            if value.is_empty() || BOOKKEEPING.iter().any(|it| it.eq_ignore_ascii_case(key)) {
                continue;
            }
            let passage = format!("**{key}:** {value}");
            let is_reason = Document::parse(&passage, "").reason().is_some();
            if is_reason || word_count(&value) >= MIN_PROSE_WORDS {
                carried.push(passage);
            } else {
                let path = self.path.display();
                draft.remark(format!("The field `{key}` of {path} is not carried over."));
            }
        }
        carried
    }
}

pub(super) fn warn_of_mentions(originals: &[Original], text: &str, draft: &mut Draft) {
    let mentions = originals.iter().flat_map(|original| &original.mentions);
    for file in mentions.filter(|file| text.contains(*file)) {
        draft.remark(format!(
            "The text speaks of {file}, which is now a part of it. `--edit` lets you reword that."
        ));
    }
}

/// The user has said that the notes belong together, and may not have seen that they disagree.
pub(super) fn warn_of_conflicts(named: &NamedNotes, draft: &mut Draft) {
    for [a, b] in crate::dupes::conflicts_among(named.catalog, &named.notes) {
        draft.remark(format!(
            "These notes conflict: {} says the opposite of {}. Leave one out, or settle it with `--edit`.",
            b.path.display(),
            a.path.display()
        ));
    }
}

/// In a script with no spaces, each pair of characters counts as a word.
fn word_count(text: &str) -> usize {
    let unspaced = text
        .chars()
        .filter(|&c| whydex_text::is_unspaced(c))
        .count();
    text.split_whitespace().count() + unspaced / 2
}

/// `what` names the text, and `because` says why it must hold none.
pub(super) fn ensure_no_secret(text: &str, what: impl Display, because: &str) -> Result<()> {
    ensure!(
        find_secrets(text).is_empty(),
        "{what} holds a secret, and {because}; take it out first"
    );
    Ok(())
}

/// As `text::decode`, but [`to_bytes`] can restore the bytes that are not UTF-8.
pub(super) fn to_text(bytes: &[u8]) -> String {
    if Encoding::for_bom(bytes).is_some_and(|(encoding, _)| encoding != UTF_8) {
        return decode(bytes).into_owned();
    }
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        let held = |&byte: &u8| char::from_u32(STRAY_BYTES + u32::from(byte));
        text.extend(chunk.invalid().iter().filter_map(held));
    }
    decode(text.as_bytes()).into_owned()
}

pub(super) fn to_bytes(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    for c in text.chars() {
        match stray_byte(c) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(c.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    bytes
}

fn stray_byte(c: char) -> Option<u8> {
    let byte = u8::try_from(u32::from(c).checked_sub(STRAY_BYTES)?).ok()?;
    (!byte.is_ascii()).then_some(byte)
}
