//! Words that carry a sentence and say nothing of its subject. They are indexed like any other,
//! and left out of a query that has more to go on.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::lexicon::{self, Language};
use super::tokens::tokenize;

/// One shared word may be a name, such as "MIT", and does not make a text German.
const MIN_WORDS_OF_A_LANGUAGE: usize = 2;

static LANGUAGES_OF: LazyLock<HashMap<&str, Vec<Language>>> = LazyLock::new(|| {
    let mut languages = HashMap::<_, Vec<_>>::default();
    for &(language, word) in lexicon::list("stop").entries() {
        languages.entry(word).or_default().push(language);
    }
    languages
});

/// The languages in which `token` is a stop word.
pub(super) fn stop_word_languages(token: &str) -> &'static [Language] {
    LANGUAGES_OF.get(token).map_or(&[], Vec::as_slice)
}

/// Whether it is a stop word in any language.
pub fn is_stop_word(token: &str) -> bool {
    LANGUAGES_OF.contains_key(token)
}

/// The stop words that apply to one text: those of English, of the text's own language, and of
/// other scripts, which cannot be mistaken for names.
pub struct StopWords {
    language: Language,
}

impl StopWords {
    pub fn of(text: &str) -> Self {
        let mut votes: Vec<Language> = Vec::new();
        tokenize(text, |token| votes.extend(stop_word_languages(token.text)));
        let count = |language: &Language| votes.iter().filter(|vote| *vote == language).count();
        let likeliest = lexicon::languages().into_iter().rev().max_by_key(count);
        let language = likeliest.filter(|language| count(language) >= MIN_WORDS_OF_A_LANGUAGE);
        Self {
            language: language.unwrap_or("en"),
        }
    }

    pub fn language(&self) -> Language {
        self.language
    }

    pub fn contains(&self, token: &str) -> bool {
        let applies = |language| !token.is_ascii() || ["en", self.language].contains(language);
        stop_word_languages(token).iter().any(applies)
    }
}
