//! Whether one text says what another does, a sentence or a list item at a time.

use foldhash::HashSet;

use whydex_text::negation::has_negation;
use whydex_text::note::{BlockKind, typed_blocks};
pub(super) use whydex_text::sentences::{SUMMARY_LABEL, key};
use whydex_text::sentences::{SaidSentences, sentences_of};
use whydex_text::{Stemmer, is_stop_word, tokenize};

/// Whether each sentence of `summary` is a whole sentence of `text`.
pub(super) fn says(text: &str, summary: &str) -> bool {
    key(text) == key(summary)
        || !summary.trim().is_empty() && SaidSentences::of([text]).include(summary)
}

/// Whether a title or a summary has a word, or a negation, that the text which it sums up lacks.
pub(super) fn adds_words(summary: &str, text: &str) -> bool {
    !terms(summary).is_subset(&terms(text)) || has_negation(summary) && !has_negation(text)
}

/// The sentences of `source` of which no paragraph or item of `text` has even half of the words.
pub(super) fn missing_from(text: &str, source: &str) -> Vec<String> {
    let blocks = typed_blocks(text).into_iter();
    let blocks: Vec<_> = blocks.map(|block| terms(&text[block.span])).collect();
    let mut missing = Vec::new();
    for block in typed_blocks(source) {
        if !matches!(block.kind, BlockKind::Heading(_) | BlockKind::Comment) {
            missing.extend(sentences_of(&block, source));
        }
    }
    missing.retain(|sentence| {
        let wanted = terms(sentence);
        let has_half =
            |block: &HashSet<String>| 2 * wanted.intersection(block).count() >= wanted.len();
        !wanted.is_empty() && !blocks.iter().any(has_half)
    });
    missing
}

fn terms(text: &str) -> HashSet<String> {
    let mut stemmer = Stemmer::new();
    let mut terms = HashSet::default();
    tokenize(text, |token| {
        if !is_stop_word(token.text) {
            terms.insert(stemmer.stem(token.text).to_owned());
        }
    });
    terms
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_sentence_is_said() {
        let text = "Never push to main. Use npm in the CLI.";
        assert!(says(text, "use npm in the CLI"));
        assert!(!says(text, "push to main"));
    }

    #[test]
    fn only_a_sentence_that_is_largely_absent_is_missing() {
        let source = "## Releases\nRun the tests first. Back up the database.\n\n\
                      **How to apply:**\n- Tag the commit\n- Deploy to staging\n- Tell Ann";
        let text =
            "In shop-api, run the tests first.\n- Tag the commit\n- Deploy it to stage, or staging";
        assert_eq!(
            missing_from(text, source),
            ["Back up the database.", "Tell Ann"]
        );
    }
}
