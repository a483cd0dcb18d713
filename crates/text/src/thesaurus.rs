//! Words that developers use for one another. A line of `thesaurus.txt` is one sense.

use std::sync::LazyLock;

use super::Stemmer;

/// Each sense, as its words with spaces between them.
pub fn senses() -> impl Iterator<Item = &'static str> {
    include_str!("thesaurus.txt")
        .lines()
        .filter(|line| !line.starts_with('#'))
}

/// Each word with its line, sorted. Stemming them all would cost more than a query does.
static WORDS: LazyLock<Vec<(&str, &str)>> = LazyLock::new(|| {
    let mut words: Vec<_> = senses()
        .flat_map(|sense| {
            sense
                .split_ascii_whitespace()
                .map(move |word| (word, sense))
        })
        .collect();
    words.sort_unstable_by_key(|(word, _)| *word);
    words
});

/// The terms that share a sense with `term`, sorted.
pub fn synonyms(term: &str, stemmer: &mut Stemmer) -> Vec<String> {
    // Stemming may change a word's last letter, and keeps what comes before.
    let Some(start) = term.get(..term.len().saturating_sub(1).max(2)) else {
        return Vec::new();
    };
    let alike = WORDS[WORDS.partition_point(|(word, _)| *word < start)..]
        .iter()
        .take_while(|(word, _)| word.starts_with(start));
    let senses: Vec<&str> = alike
        .filter(|(word, _)| stemmer.stem(word) == term)
        .map(|(_, sense)| *sense)
        .collect();
    let mut synonyms: Vec<String> = senses
        .iter()
        .flat_map(|sense| sense.split_ascii_whitespace())
        .map(|word| stemmer.stem(word).to_owned())
        .collect();
    synonyms.retain(|synonym| synonym != term);
    synonyms.sort_unstable();
    synonyms.dedup();
    synonyms
}
