//! The lists of words in `words.txt`, each of which is read when it is first used.

use std::sync::OnceLock;

use foldhash::HashSet;

pub(super) static OTHER_THINGS: WordList = WordList::new("[other things]");
pub(super) static NOT_SECRET: WordList = WordList::new("[not secret]");
pub(super) static SECRET_KEYS: WordList = WordList::new("[secret keys]");
pub(super) static OWNERS: WordList = WordList::new("[owners]");
pub(super) static ORDINALS: WordList = WordList::new("[ordinals]");
pub(super) static COMPANIONS: WordList = WordList::new("[companions]");
pub(super) static JOINERS: WordList = WordList::new("[joiners]");
pub(super) static PREPOSITIONS: WordList = WordList::new("[prepositions]");
pub(super) static DESCRIPTIONS: WordList = WordList::new("[descriptions]");
pub(super) static TECHNICAL: WordList = WordList::new("[technical]");
pub(super) static GRAMMAR: WordList = WordList::new("[grammar]");
pub(super) static PREDICATES: WordList = WordList::new("[predicates]");
pub(super) static ENDINGS: WordList = WordList::new("[endings]");
pub(super) static WORK: WordList = WordList::new("[work]");
pub(super) static ASKING: WordList = WordList::new("[asking]");
pub(super) static LEAD_INS: WordList = WordList::new("[lead-ins]");

pub(super) struct WordList {
    heading: &'static str,
    words: OnceLock<HashSet<&'static str>>,
}

impl WordList {
    const fn new(heading: &'static str) -> Self {
        let words = OnceLock::new();
        Self { heading, words }
    }

    pub fn words(&self) -> &HashSet<&'static str> {
        self.words.get_or_init(|| {
            let lines = include_str!("words.txt").lines();
            let section = lines.skip_while(|line| *line != self.heading).skip(1);
            let section = section.take_while(|line| !line.is_empty());
            section.flat_map(str::split_whitespace).collect()
        })
    }

    /// Whether `word` is in the list, in any case.
    pub fn has(&self, word: &str) -> bool {
        if word
            .bytes()
            .any(|byte| byte.is_ascii_uppercase() || !byte.is_ascii())
        {
            self.words().contains(&*word.to_lowercase())
        } else {
            self.words().contains(word)
        }
    }
}
