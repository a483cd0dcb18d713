//! Tells English from other languages, with no model.

use std::sync::LazyLock;

use foldhash::HashMap;

use whydex_text::{fold, is_unspaced, lexicon};

const MAX_BYTES: usize = 2000;
/// A name or a quoted phrase in another language stays below this share of the words.
const MIN_FOREIGN_SHARE: f32 = 0.1;

/// Each stop word, and whether English has it.
static STOP_WORDS: LazyLock<HashMap<&str, bool>> = LazyLock::new(|| {
    let mut words = HashMap::default();
    for &(language, word) in lexicon::list("stop").entries() {
        *words.entry(word).or_default() |= language == "en";
    }
    words
});

/// A text is English unless other languages' stop words and letters outweigh English stop words.
/// Technical terms are English in every language, so they count for neither.
pub fn is_english(text: &str) -> bool {
    let text = &text[..text.floor_char_boundary(MAX_BYTES)];
    let (mut english, mut foreign, mut all) = (0, 0, 0);
    for word in text.split_whitespace() {
        let word = word.trim_matches(|c: char| !c.is_alphanumeric());
        if !word.contains(char::is_alphabetic) {
            continue;
        }
        // In a script without spaces, a word has about two characters.
        let words = (word.chars().filter(|&c| is_unspaced(c)).count() / 2).max(1);
        all += words;
        if word.contains(|c: char| c.is_alphabetic() && !c.is_ascii()) {
            foreign += words;
            continue;
        }
        let is_acronym = word.len() > 1 && !word.contains(char::is_lowercase);
        match STOP_WORDS.get(fold(word).as_str()) {
            Some(true) => english += 1,
            Some(false) if !is_acronym => foreign += 1,
            _ => {}
        }
    }
    foreign <= english || (foreign as f32) < MIN_FOREIGN_SHARE * all as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn english_may_hold_code_names_and_quotations() {
        for text in [
            "",
            "kafka retention",
            "MIT licence",
            "why did we drop the Zürich office",
            "The user said \"всегда сжимай\", so we compress all of the logs before they are sent.",
            "Run `cargo test` in src/lib.rs → never with --release.",
        ] {
            assert!(is_english(text), "{text}");
        }
    }

    #[test]
    fn other_languages_may_hold_english_terms() {
        for text in [
            "warum nutzen wir Postgres",
            "por qué dejamos kafka",
            "Le cache est invalidé après chaque deploy pour les feature flags.",
            "Não fazer push direto na main, sempre abrir um pull request.",
            "Перед deploy всегда запускай cargo test",
            "なぜ Kafka をやめたのか",
            "deploy 前必须运行 cargo test",
            "배포 전에 cargo test 실행",
        ] {
            assert!(!is_english(text), "{text}");
        }
    }
}
