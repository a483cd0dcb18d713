//! Whether one text says all that a note says.
//!
//! This decides whether a note may be deleted, so likeness is not enough: each sentence must stand
//! in the other text word for word. "Never push tags" does not say all that "never push" says.

use foldhash::HashSet;

use super::content::subject_words;
use crate::catalog::Masked;
use whydex_text::note::{BlockKind, Note, typed_blocks, without_marker};
use whydex_text::{negation, one_line, stem};

/// The sentences of a text that stays.
pub(super) struct Covering {
    sentences: HashSet<String>,
}

/// A stem, and whether it stands in a negated clause.
type SignedWord = (String, bool);

impl Covering {
    /// Only the body, which is what loads of an instruction file.
    pub fn of_instructions(file: &Note) -> Self {
        let blocks = typed_blocks(&file.body).into_iter();
        let loaded = blocks.filter(|block| block.kind != BlockKind::Comment);
        Self {
            sentences: loaded
                .flat_map(|block| sentences(&file.body[block.span]))
                .collect(),
        }
    }

    pub fn of_note(note: &Note) -> Self {
        let mut covering = Self::of_instructions(note);
        for text in note.description.as_deref().into_iter().chain(note.reason()) {
            covering.sentences.extend(sentences(text));
        }
        covering
    }

    pub fn covers(&self, note: &Masked) -> bool {
        let (mut summaries, mut said) = (Vec::new(), Vec::new());
        summaries.extend(note.description.as_deref());
        for block in typed_blocks(&note.body) {
            match block.kind {
                BlockKind::Heading(_) => summaries.push(&note.body[block.span]),
                _ => said.push(&note.body[block.span]),
            }
        }
        // A description with no body to sum up is the rule itself.
        if said.is_empty() {
            said = std::mem::take(&mut summaries);
        }
        said.extend(note.reason().filter(|reason| !note.body.contains(reason)));
        let stands = |text: &&str| {
            let sentences = sentences(text);
            sentences.iter().all(|said| self.sentences.contains(said))
        };
        // Two different secrets look the same once they are masked.
        note.secrets().is_empty()
            && !said.is_empty()
            && said.iter().all(stands)
            && summaries
                .iter()
                .all(|summary| stands(summary) || adds_nothing(summary, &said))
    }
}

/// Whether every word of `summary` is in the text that it sums up, with the same sign.
fn adds_nothing(summary: &str, said: &[&str]) -> bool {
    let known: HashSet<SignedWord> = said.iter().flat_map(|text| signed_words(text)).collect();
    signed_words(summary)
        .iter()
        .all(|word| known.contains(word))
}

fn signed_words(text: &str) -> Vec<SignedWord> {
    let mut words = Vec::new();
    for clause in negation::clauses(text) {
        subject_words(text, &clause, |word, _| {
            words.push((stem(word).into_owned(), clause.is_negated));
        });
    }
    words
}

/// The sentences of one block, without what differs between two savings of the same words: list
/// markers, emphasis, line breaks, the capital and the full stop.
fn sentences(block: &str) -> Vec<String> {
    let plain = one_line(without_marker(block))
        .replace("**", "")
        .replace('`', "");
    let mut sentences = Vec::new();
    for sentence in plain.split(". ").flat_map(|part| part.split('。')) {
        let mut letters = sentence.trim().trim_end_matches('.').chars();
        if let Some(first) = letters.next() {
            sentences.push(first.to_lowercase().chain(letters).collect());
        }
    }
    sentences
}
