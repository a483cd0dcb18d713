//! The lists of words in `words.txt`, each of which is read when it is first used.

use std::sync::OnceLock;

use foldhash::HashSet;

pub(super) static OTHER_THINGS: List = List::new("[other things]");
pub(super) static NOT_SECRET: List = List::new("[not secret]");
pub(super) static SECRET_KEYS: List = List::new("[secret keys]");
pub(super) static OWNERS: List = List::new("[owners]");
pub(super) static ORDINALS: List = List::new("[ordinals]");
pub(super) static COMPANIONS: List = List::new("[companions]");
pub(super) static JOINERS: List = List::new("[joiners]");
pub(super) static PREPOSITIONS: List = List::new("[prepositions]");
pub(super) static DESCRIPTIONS: List = List::new("[descriptions]");
pub(super) static TECHNICAL: List = List::new("[technical]");
pub(super) static GRAMMAR: List = List::new("[grammar]");
pub(super) static PREDICATES: List = List::new("[predicates]");
pub(super) static ENDINGS: List = List::new("[endings]");
pub(super) static WORK: List = List::new("[work]");
pub(super) static ASKING: List = List::new("[asking]");
pub(super) static LEAD_INS: List = List::new("[lead-ins]");

pub(super) struct List {
    heading: &'static str,
    words: OnceLock<HashSet<&'static str>>,
}

impl List {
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
        if word.contains(char::is_uppercase) {
            self.words().contains(&*word.to_lowercase())
        } else {
            self.words().contains(word)
        }
    }
}
