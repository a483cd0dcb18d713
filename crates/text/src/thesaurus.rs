//! Words that developers use for one another. A line of `thesaurus.txt` is one sense.

use super::Stemmer;

const TEXT: &str = include_str!("thesaurus.txt");

/// Each sense, as its words with spaces between them.
pub fn senses() -> impl Iterator<Item = &'static str> {
    TEXT.lines().filter(|line| !line.starts_with('#'))
}

/// Each word that begins with `start`, with its sense. Sorting all the words, or stemming them,
/// would cost more than a query does.
fn words_beginning(start: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    memchr::memmem::find_iter(TEXT.as_bytes(), start).filter_map(|at| {
        let before = Some(&TEXT[..at]).filter(|it| it.ends_with([' ', '\n']))?;
        let sense = TEXT[before.rfind('\n')? + 1..].lines().next()?;
        let word = TEXT[at..].split_ascii_whitespace().next()?;
        (!sense.starts_with('#')).then_some((word, sense))
    })
}

/// The terms that share a sense with `term`, sorted.
pub fn synonyms(term: &str, stemmer: &mut Stemmer) -> Vec<String> {
    // Stemming may change a word's last letter, and keeps what comes before.
    let Some(start) = term.get(..term.len().saturating_sub(1).max(2)) else {
        return Vec::new();
    };
    let senses: Vec<&str> = words_beginning(start)
        .filter(|(word, _)| stemmer.stem(word) == term)
        .map(|(_, sense)| sense)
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
