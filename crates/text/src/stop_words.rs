//! Words that carry a sentence and say nothing of its subject. They are indexed like any other,
//! and left out of a query that has more to go on.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::lexicon;
use super::tokens::tokenize;

/// One shared word may be a name, such as "MIT", and does not make a text German.
const MIN_WORDS_OF_A_LANGUAGE: usize = 2;

/// For each stop word, a bit for each language that has it.
static LANGUAGES_OF: LazyLock<HashMap<&str, u32>> = LazyLock::new(|| {
    let mut languages = HashMap::default();
    for (nth, (_, words)) in lexicon::by_language("stop").enumerate() {
        for word in words {
            *languages.entry(word).or_default() |= 1 << nth;
        }
    }
    languages
});

/// Whether it is a stop word in any language.
pub fn is_stop_word(token: &str) -> bool {
    LANGUAGES_OF.contains_key(token)
}

/// The stop words that apply to one text: those of English, of the text's own language, and of
/// other scripts, which cannot be mistaken for names.
pub struct StopWords {
    /// The language's place in the lexicon, where English is first.
    language: usize,
}

impl StopWords {
    pub fn of(text: &str) -> Self {
        let mut counts = [0; u32::BITS as usize];
        tokenize(text, |token| {
            let languages = LANGUAGES_OF.get(token.text).copied().unwrap_or(0);
            for (nth, count) in counts.iter_mut().enumerate() {
                *count += usize::from(languages >> nth & 1 == 1);
            }
        });
        let likeliest = (0..counts.len()).rev().max_by_key(|&nth| counts[nth]);
        let language = likeliest.filter(|&nth| counts[nth] >= MIN_WORDS_OF_A_LANGUAGE);
        Self {
            language: language.unwrap_or(0),
        }
    }

    /// The code of the text's language.
    pub fn language(&self) -> &'static str {
        lexicon::code(self.language)
    }

    pub fn contains(&self, token: &str) -> bool {
        let applies =
            |languages: &u32| !token.is_ascii() || languages & (1 | 1 << self.language) != 0;
        LANGUAGES_OF.get(token).is_some_and(applies)
    }
}
