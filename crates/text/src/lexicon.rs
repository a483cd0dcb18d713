//! The words that whydex knows the use of. Each language has one file in `lexicon/`.
//!
//! A file is a series of `[lists]`. Entries are folded, and are separated by commas or line ends.
//! In some lists each entry has a value, as in `two = 2`.

use std::sync::{LazyLock, OnceLock};

use aho_corasick::AhoCorasick;
use foldhash::HashMap;

use super::literal::Folded;
use super::tokens::{Word, words};

/// A code such as "en".
pub type Language = &'static str;

const LANGUAGES: [(Language, &str); 9] = [
    ("en", include_str!("lexicon/en.txt")),
    ("de", include_str!("lexicon/de.txt")),
    ("es", include_str!("lexicon/es.txt")),
    ("fr", include_str!("lexicon/fr.txt")),
    ("pt", include_str!("lexicon/pt.txt")),
    ("ru", include_str!("lexicon/ru.txt")),
    ("zh", include_str!("lexicon/zh.txt")),
    ("ja", include_str!("lexicon/ja.txt")),
    ("ko", include_str!("lexicon/ko.txt")),
];

/// English comes first.
pub(super) fn languages() -> [Language; 9] {
    LANGUAGES.map(|(language, _)| language)
}

/// One of the lexicon's lists, in every language.
pub struct PhraseList {
    entries: Vec<(Language, &'static str)>,
    phrases: OnceLock<Vec<Phrase>>,
    finder: OnceLock<AhoCorasick>,
}

/// An entry, cut into words as any text is.
pub struct Phrase {
    pub words: Vec<String>,
    /// What follows its ` = `, or nothing.
    pub value: &'static str,
    pub language: Language,
}

/// A list is parsed when it is first asked for. It is a bug to ask for one that `en.txt` lacks.
pub fn list(name: &str) -> &'static PhraseList {
    static LISTS: LazyLock<HashMap<&str, OnceLock<PhraseList>>> = LazyLock::new(|| {
        let lines = LANGUAGES[0].1.lines();
        let names = lines.filter_map(|line| line.strip_prefix('[')?.strip_suffix(']'));
        names.map(|name| (name, OnceLock::new())).collect()
    });
    let Some(list) = LISTS.get(name) else {
        panic!("the lexicon has no list {name}");
    };
    let entries_in = |(language, file)| entries(file, name).map(move |entry| (language, entry));
    list.get_or_init(|| PhraseList {
        entries: LANGUAGES.into_iter().flat_map(entries_in).collect(),
        phrases: OnceLock::new(),
        finder: OnceLock::new(),
    })
}

impl PhraseList {
    pub fn entries(&self) -> &[(Language, &'static str)] {
        &self.entries
    }

    pub fn iter(&self) -> impl Iterator<Item = &'static str> {
        self.entries.iter().map(|&(_, entry)| entry)
    }

    pub fn contains(&self, folded: &str) -> bool {
        self.iter().any(|entry| entry == folded)
    }

    pub fn contains_in(&self, language: &str, folded: &str) -> bool {
        self.entries.contains(&(language, folded))
    }

    pub fn any_is_in(&self, text: &Folded) -> bool {
        let build = || AhoCorasick::new(self.iter()).expect("a list is far below the limits");
        let mut found = self
            .finder
            .get_or_init(build)
            .find_overlapping_iter(text.as_str());
        found.any(|it| text.has_whole_words_at(it.range()))
    }

    /// The longest come first.
    pub fn phrases(&self) -> &[Phrase] {
        let phrase = |&(language, entry): &(Language, &'static str)| {
            let (text, value) = entry.split_once(" = ").unwrap_or((entry, ""));
            Phrase {
                words: words(text).into_iter().map(|word| word.text).collect(),
                value,
                language,
            }
        };
        self.phrases.get_or_init(|| {
            let mut phrases: Vec<Phrase> = self.entries.iter().map(phrase).collect();
            phrases.sort_by_key(|phrase| std::cmp::Reverse(phrase.words.len()));
            phrases
        })
    }

    /// The value of the longest phrase with which `words` begin, and the words after it.
    pub fn strip_from<'a>(&self, words: &'a [Word]) -> Option<(&'static str, &'a [Word])> {
        let mut phrases = self.phrases().iter();
        phrases.find_map(|phrase| Some((phrase.value, strip_words(&phrase.words, words)?)))
    }
}

/// What follows `prefix`, if `words` begin with it.
pub fn strip_words<'a>(prefix: &[String], words: &'a [Word]) -> Option<&'a [Word]> {
    let (start, rest) = words.split_at_checked(prefix.len())?;
    let is_same = start.iter().map(|word| &word.text).eq(prefix);
    is_same.then_some(rest)
}

fn entries(file: &'static str, name: &str) -> impl Iterator<Item = &'static str> {
    let heading = format!("[{name}]\n");
    let start = memchr::memmem::find(file.as_bytes(), heading.as_bytes());
    file[start.unwrap_or(file.len())..]
        .lines()
        .skip(1)
        .take_while(|line| !line.starts_with('['))
        .filter(|line| !line.starts_with('#'))
        .flat_map(|line| line.split(','))
        .map(str::trim)
        .filter(|entry| !entry.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_entry_is_folded_and_every_list_is_explained_in_english() {
        for (language, file) in LANGUAGES {
            for heading in file.lines().filter(|line| line.starts_with('[')) {
                assert!(
                    LANGUAGES[0].1.contains(&format!("{heading}\n#")),
                    "{language} {heading}"
                );
                assert_eq!(file.lines().filter(|line| *line == heading).count(), 1);
                for entry in entries(file, heading.trim_matches(['[', ']'])) {
                    assert_eq!(
                        crate::Literal::new(entry).as_str(),
                        entry,
                        "in {language} {heading}"
                    );
                }
            }
        }
    }
}
