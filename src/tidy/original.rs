//! A note as it goes into a merged note or a rule: unmasked, unshortened, and with its stray bytes.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use encoding_rs::{Encoding, UTF_8};
use foldhash::HashSet;

use super::draft::Draft;
use super::outline::{Outline, key};
use crate::catalog::{Catalog, Loaded};
use crate::note::{Frontmatter, Note};
use crate::text::negation::has_negation;
use crate::text::{Stemmer, decode, find_secrets, is_stop_word, one_line, tokenize};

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
}

impl Original {
    /// Reads it through the draft, so that a later edit is refused and not lost.
    pub fn read(draft: &mut Draft, catalog: &Catalog, note: &Loaded) -> Result<Self> {
        let path = note.path.display();
        let bytes = draft.followed(&note.path)?.bytes();
        let text = to_text(bytes.with_context(|| format!("{path} is gone"))?);
        if text.chars().any(|c| stray_byte(c).is_some()) {
            draft.remark(format!(
                "{path} has bytes that are not UTF-8. They are copied as they are."
            ));
        }
        Ok(Self {
            path: note.path.clone(),
            project: one_line(&catalog.project(note.doc).name),
            text,
            summaries: Vec::new(),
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
            .unwrap_or_else(|| Note::parse(&self.text, &stem).name)
    }

    /// The body alone, for a note whose frontmatter stays where it is.
    pub fn body_outline(&self) -> Outline {
        Outline::parse(self.body(), &self.project)
    }

    /// All that the note says: in its body, and in whatever else would be lost with its file.
    /// `known` are the name and description that the result has anyway.
    pub fn outline(&self, known: &[String], draft: &mut Draft) -> Outline {
        let body = self.body_outline();
        let frontmatter = Frontmatter::find(&self.text);
        let is_known = |text: &str| known.iter().any(|known| key(known) == key(text));
        let description = self.field("description").unwrap_or_default();
        let said = format!("{description}\n{}", body.text());

        let mut above = Vec::new();
        let title = body
            .title
            .as_deref()
            .map(|title| title.trim_start_matches(['#', ' ']));
        let name = self.name();
        let is_phrase = name.contains(' ') || said.trim().is_empty();
        for heading in [title, Some(&*name).filter(|_| is_phrase)]
            .into_iter()
            .flatten()
        {
            let heading = heading.lines().next().unwrap_or_default();
            let bold = format!("**{heading}**");
            if !is_known(heading) && adds_words(heading, &said) && !above.contains(&bold) {
                above.push(bold);
            }
        }
        above.push(frontmatter.preamble().trim().to_owned());
        if !is_known(&description) && !self.body().contains(&description) {
            above.push(description);
        }

        let mut below = Vec::new();
        for (key, value) in frontmatter.fields() {
            if value.is_empty()
                || BOOKKEEPING
                    .iter()
                    .any(|ours| ours.eq_ignore_ascii_case(key))
            {
                continue;
            }
            let passage = format!("**{key}:** {value}");
            let is_reason = Note::parse(&passage, "").reason().is_some();
            if is_reason || word_count(&value) >= MIN_PROSE_WORDS {
                below.push(passage);
            } else {
                let path = self.path.display();
                draft.remark(format!("The field `{key}` of {path} is not carried over."));
            }
        }
        let adds_something =
            |summary: &&String| word_count(summary) > 1 && adds_words(summary, &self.text);
        below.extend(self.summaries.iter().filter(adds_something).cloned());

        let mut outline = Outline::parse(&above.join("\n\n"), &self.project);
        outline.add(body);
        outline.add(Outline::parse(&below.join("\n\n"), &self.project));
        outline
    }
}

/// In a script with no spaces, each pair of characters counts as a word.
fn word_count(text: &str) -> usize {
    let unspaced = text
        .chars()
        .filter(|&c| crate::text::is_unspaced(c))
        .count();
    text.split_whitespace().count() + unspaced / 2
}

/// Whether a title or a summary has a word, or a negation, that the text which it sums up lacks.
pub(super) fn adds_words(summary: &str, text: &str) -> bool {
    let mut stemmer = Stemmer::new();
    let mut terms = |text: &str| {
        let mut terms = HashSet::default();
        tokenize(text, |token| {
            if !is_stop_word(token.text) {
                terms.insert(stemmer.stem(token.text).to_owned());
            }
        });
        terms
    };
    !terms(summary).is_subset(&terms(text)) || has_negation(summary) && !has_negation(text)
}

/// `because` says why this text must hold none.
pub(super) fn ensure_no_secret(text: &str, source: &Path, because: &str) -> Result<()> {
    ensure!(
        find_secrets(text).is_empty(),
        "{} holds a secret, and {because}; take it out first",
        source.display()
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
