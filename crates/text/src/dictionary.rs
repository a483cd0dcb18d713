//! How common a word is in English, which no index of a few notes can tell.

use std::sync::LazyLock;

use super::stem;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rarity {
    /// "use", "test".
    Everyday,
    /// "receipt", "walrus".
    Ordinary,
    /// A name, jargon, a slip of the fingers or a word of another language.
    Unlisted,
}

/// Splitting them all into words would cost more than a query does.
static LINES: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let lines = include_str!("dictionary.txt").lines();
    lines.filter(|line| !line.starts_with('#')).collect()
});

fn words_from_line(line: usize) -> impl Iterator<Item = &'static str> {
    LINES[line..].iter().flat_map(|line| line.split(' '))
}

/// That of the commonest word whose stem is `term`.
pub fn rarity(term: &str) -> Rarity {
    // Stemming may change a word's last letter, and keeps what comes before.
    let start = term.get(..term.len().saturating_sub(1).max(2));
    let start = start.unwrap_or(term);
    let line = LINES
        .partition_point(|line| *line < start)
        .saturating_sub(1);
    let from_start = words_from_line(line).skip_while(|word| *word < start);
    let mut alike = from_start.take_while(|word| word.starts_with(start));
    match alike.find(|word| stem(word.trim_end_matches('*')) == term) {
        Some(word) if word.ends_with('*') => Rarity::Everyday,
        Some(_) => Rarity::Ordinary,
        None => Rarity::Unlisted,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_known_in_any_inflection() {
        assert!(words_from_line(0).is_sorted());
        for (words, expected) in [
            ("seven cents using stories dying", Rarity::Everyday),
            ("receipts walruses", Rarity::Ordinary),
            ("kafka secrtes overide счета x", Rarity::Unlisted),
        ] {
            for word in words.split(' ') {
                assert_eq!(rarity(&stem(word)), expected, "{word}");
            }
        }
    }
}
