//! Whether a note may be deleted, because a text that stays says all that it says.

use foldhash::HashSet;

use super::content::subject_words;
use crate::catalog::{Loaded, Masked};
use whydex_text::Document;
use whydex_text::note::{BlockKind, typed_blocks};
use whydex_text::sentences::SaidSentences;
use whydex_text::{negation, stem};

/// A stem, and whether it stands in a negated clause.
type SignedWord = (String, bool);

/// Whether `first` says all that the `others` say.
pub(crate) fn says_it_all<'a>(
    first: &Loaded,
    others: impl IntoIterator<Item = &'a Loaded>,
) -> bool {
    let said = said_by(&first.document);
    (others.into_iter()).all(|other| other.doc == first.doc || covers(&said, &other.document))
}

fn said_by(note: &Document) -> SaidSentences {
    let texts = [
        Some(&*note.body),
        note.description.as_deref(),
        note.reason(),
    ];
    SaidSentences::of(texts.into_iter().flatten())
}

pub(super) fn covers(staying: &SaidSentences, note: &Masked) -> bool {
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
    // Two different secrets look the same once they are masked.
    note.secrets().is_empty()
        && !said.is_empty()
        && said.iter().all(|text| staying.include(text))
        && summaries
            .iter()
            .all(|summary| staying.include(summary) || adds_nothing(summary, &said))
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
