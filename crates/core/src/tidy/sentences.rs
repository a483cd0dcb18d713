//! Whether one text says what another does, a sentence or a list item at a time.

use foldhash::HashSet;

use whydex_text::negation::has_negation;
use whydex_text::note::{BlockKind, typed_blocks, without_marker};
use whydex_text::{Stemmer, is_stop_word, one_line, tokenize};

/// Equal for texts that differ only in their bullet, wrapping, first capital or final stop.
/// Other capitals count, since `-d` and `-D` are different flags.
pub(super) fn key(text: &str) -> String {
    let words: Vec<&str> = without_marker(text).split_whitespace().collect();
    let text = words.join(" ");
    let mut rest = text.trim_end_matches(['.', '。']).chars();
    let first = rest.next().into_iter().flat_map(char::to_lowercase);
    first.chain(rest).collect()
}

/// Whether each sentence of `summary` is a whole sentence of `text`. A part of one would not do,
/// since "push to main" is a part of "never push to main".
pub(super) fn says(text: &str, summary: &str) -> bool {
    let said: HashSet<String> = sentences(text)
        .iter()
        .map(|sentence| key(sentence))
        .collect();
    let asked = sentences(summary);
    key(text) == key(summary)
        || !asked.is_empty() && asked.iter().all(|sentence| said.contains(&key(sentence)))
}

/// Whether a title or a summary has a word, or a negation, that the text which it sums up lacks.
pub(super) fn adds_words(summary: &str, text: &str) -> bool {
    !terms(summary).is_subset(&terms(text)) || has_negation(summary) && !has_negation(text)
}

/// The sentences of `source` of which no paragraph or item of `text` has even half of the words.
pub(super) fn missing_from(text: &str, source: &str) -> Vec<String> {
    let blocks = typed_blocks(text).into_iter();
    let blocks: Vec<_> = blocks.map(|block| terms(&text[block.span])).collect();
    let mut missing = sentences(source);
    missing.retain(|sentence| {
        let wanted = terms(sentence);
        let has_half =
            |block: &HashSet<String>| 2 * wanted.intersection(block).count() >= wanted.len();
        !wanted.is_empty() && !blocks.iter().any(has_half)
    });
    missing
}

/// Without headings, bullets and labels such as "**Why:**". A block of code is one sentence.
fn sentences(text: &str) -> Vec<String> {
    let mut sentences = Vec::new();
    for block in typed_blocks(text) {
        let written = &text[block.span];
        match block.kind {
            BlockKind::Heading(_) | BlockKind::Rule | BlockKind::Comment => {}
            BlockKind::Code => sentences.push(one_line(written)),
            _ => {
                let lines: Vec<&str> = without_marker(written).lines().map(without_label).collect();
                let joined = one_line(&lines.join(" ")).replace(". ", ".\n");
                let parts = joined
                    .split_inclusive(['\n', '。', '！', '？'])
                    .map(str::trim);
                sentences.extend(parts.filter(|part| !part.is_empty()).map(str::to_owned));
            }
        }
    }
    sentences
}

/// Only the labels that every note has are taken off, since "**Never:**" is part of what is said.
fn without_label(line: &str) -> &str {
    let labels = [
        "**Why:**",
        "**Why**:",
        "**How to apply:**",
        "**How to apply**:",
        SUMMARY_LABEL,
    ];
    let rest = labels.iter().find_map(|label| line.strip_prefix(label));
    rest.unwrap_or(line)
}

/// Introduces what an entry of MEMORY.md said of a note.
pub(super) const SUMMARY_LABEL: &str = "**In short:**";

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
