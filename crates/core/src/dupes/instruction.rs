//! One sentence of a rule, and whether another text says it too: in its telling words, with its
//! polarity, and with its numbers and code. It errs towards "no", since a note is deleted on a "yes".

use std::sync::LazyLock;

use regex::Regex;

use super::content::subject_words;
use super::word::RuleWord;
use whydex_text::negation::{self, Clause, ClauseKind};
use whydex_text::note::{BlockKind, typed_blocks};
use whydex_text::sentences::sentences_of;
use whydex_text::{Document, Folded, Stemmer, lexicon, words};

/// A sentence may lack one word for every so many that it has beyond the first so many.
const WORDS_PER_LOSS: usize = 3;

pub(super) struct Instruction<'a> {
    pub text: &'a str,
    phrases: Vec<Phrase>,
}

/// What one clause says.
struct Phrase {
    words: Vec<RuleWord>,
    numbers: Vec<String>,
    is_condition: bool,
    /// For a ban, the word that it is chiefly against: the one next to its negation.
    banned: Option<RuleWord>,
    /// A word such as "before", if it is a condition that has one.
    sequence: Option<String>,
}

/// The sentences of a note that tell an agent what to do. A reason may end in one.
pub(super) fn instructions_in(note: &Document) -> Vec<String> {
    let mut found = sentences_in(note.description.as_deref().unwrap_or_default());
    found.extend(sentences_in(&note.without_reasons()));
    let reasons = sentences_in(note.reason().unwrap_or_default());
    found.extend(reasons.into_iter().filter(|sentence| {
        let opens_with = |list| lexicon::list(list).strip_from(&words(sentence)).is_some();
        opens_with("imperative") || opens_with("negation")
    }));
    found
}

/// Whether a sentence of `text` is `summary` again, but for words that tell nothing.
pub(crate) fn restates(text: &str, summary: &str) -> bool {
    let summary = Instruction::new(summary);
    let is_same = |(a, b): (&Phrase, &Phrase)| {
        a.words.len() == b.words.len()
            && a.words.iter().zip(&b.words).all(|(a, b)| a.is(b))
            && (&a.numbers, &a.sequence) == (&b.numbers, &b.sequence)
            && (a.is_condition, a.banned.is_some()) == (b.is_condition, b.banned.is_some())
    };
    sentences_in(text).iter().any(|sentence| {
        let said = [Instruction::new(sentence)];
        said[0].phrases.len() == summary.phrases.len()
            && said[0].phrases.iter().zip(&summary.phrases).all(is_same)
            && summary.words().next().is_some()
            && summary.has_its_code_in(&said)
    })
}

fn sentences_in(text: &str) -> Vec<String> {
    let blocks = typed_blocks(text).into_iter();
    let blocks = blocks.filter(|block| block.kind != BlockKind::Comment);
    blocks.flat_map(|it| sentences_of(&it, text)).collect()
}

impl<'a> Instruction<'a> {
    pub fn new(text: &'a str) -> Self {
        // The numbers of a list that runs on in a line, and examples in brackets, order nothing.
        static ASIDE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"[:,;] \d\) |\(e\.g\.[^)]*\)").expect("it is valid"));
        let (plain, mut stemmer) = (ASIDE.replace_all(text, "; "), Stemmer::new());
        let phrase = |clause: &Clause| Phrase::new(&plain, clause, &mut stemmer);
        let phrases = negation::clauses(&plain).iter().map(phrase).collect();
        Self { text, phrases }
    }

    pub fn all(sentences: &'a [String]) -> Vec<Self> {
        sentences.iter().map(|it| Self::new(it)).collect()
    }

    pub fn is_carried_by(&self, others: &[Self]) -> bool {
        let is_lost = |word: &&RuleWord| !phrases(others).any(|it| word.is_in(&it.words));
        let allowed = self.words().count().saturating_sub(WORDS_PER_LOSS) / WORDS_PER_LOSS;
        // An exception does not take back the rule that it limits.
        let grants = self.grants();
        let rivals = Vec::from_iter(phrases(others.iter().filter(|it| grants || !it.grants())));
        let is_upheld = |phrase: &Phrase| {
            let [agreeing, opposing] = phrase.nearest_in(rivals.iter().copied());
            let bans_it = |it: &Phrase| it.banned.is_some() && phrase.bans_a_word_of(it);
            agreeing >= opposing && (phrase.banned.is_none() || phrases(others).any(bans_it))
        };
        self.words().filter(is_lost).count() <= allowed
            && self.phrases.iter().all(is_upheld)
            && self.has_its_numbers_in(others)
            && self.has_its_code_in(others)
    }

    /// The first of its clauses that is more like one that says the opposite than like any other.
    pub fn reversed_clause(&self, others: &[Self]) -> Option<usize> {
        let mut nearest = self.phrases.iter().map(|it| it.nearest_in(phrases(others)));
        nearest.position(|[agreeing, opposing]| opposing > agreeing)
    }

    /// Whether its words allow something, or set a case apart.
    pub fn grants(&self) -> bool {
        let text = Folded::new(self.text);
        let is_ban_alone = self.phrases.len() == 1 && self.phrases[0].banned.is_some();
        lexicon::list("excepting").any_is_in(&text)
            || !is_ban_alone && lexicon::list("permitting").any_is_in(&text)
    }

    /// A number counts only beside a word of its own clause, so that two cannot change places.
    pub fn has_its_numbers_in(&self, others: &[Self]) -> bool {
        self.phrases.iter().all(|ours| {
            let beside =
                || phrases(others).filter(|it| ours.words.is_empty() || ours.shared(it) > 0);
            (ours.numbers.iter()).all(|number| beside().any(|it| it.numbers.contains(number)))
        })
    }

    /// In code, flags and addresses, one changed letter is another instruction.
    pub fn has_its_code_in(&self, others: &[Self]) -> bool {
        let is_literal = |word: &&str| word.starts_with('-') || word.contains("://");
        let quoted = self.text.split('`').skip(1).step_by(2);
        let mut literals = quoted.chain(exact_words(self.text).filter(is_literal));
        literals.all(|literal| {
            others.iter().any(|other| {
                let mut theirs = exact_words(other.text);
                exact_words(literal).all(|word| theirs.any(|it| it == word))
            })
        })
    }

    fn words(&self) -> impl Iterator<Item = &RuleWord> {
        self.phrases.iter().flat_map(|phrase| &phrase.words)
    }
}

fn phrases<'a, 'b: 'a>(
    all: impl IntoIterator<Item = &'a Instruction<'b>>,
) -> impl Iterator<Item = &'a Phrase> {
    all.into_iter().flat_map(|it| &it.phrases)
}

/// Without the punctuation of the prose around them.
fn exact_words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| c.is_whitespace() || "`\"“”()".contains(c));
    let words = words.map(|word| word.trim_end_matches(['.', ',', ';', ':', '!', '?']));
    words.filter(|word| word.contains(char::is_alphanumeric))
}

impl Phrase {
    fn new(text: &str, clause: &Clause, stemmer: &mut Stemmer) -> Self {
        static NUMBER: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\d+(?:[.,]\d+)*").expect("it is valid"));
        let (mut words, mut before_negation) = (Vec::new(), 0);
        subject_words(text, clause, |word, span| {
            if !lexicon::list("untelling").contains(word) && !word.chars().all(char::is_numeric) {
                before_negation += usize::from(Some(span.start) < clause.negation_end);
                words.push(RuleWord::new(word, stemmer));
            }
        });
        let (said, is_condition) = (
            &text[clause.span.clone()],
            clause.kind == ClauseKind::Condition,
        );
        let opening = whydex_text::words(said)
            .into_iter()
            .next()
            .map(|it| it.text);
        let sequence = opening.filter(|it| is_condition && lexicon::list("sequence").contains(it));
        let target = words.get(before_negation).or(words.last());
        Self {
            banned: target.filter(|_| clause.is_negated).cloned(),
            numbers: NUMBER
                .find_iter(said)
                .map(|it| it.as_str().into())
                .collect(),
            words,
            is_condition,
            sequence,
        }
    }

    fn shared(&self, other: &Self) -> usize {
        self.words
            .iter()
            .filter(|it| it.is_in(&other.words))
            .count()
    }

    fn bans_a_word_of(&self, other: &Self) -> bool {
        (self.banned.as_ref()).is_some_and(|it| it.is_in(&other.words))
    }

    /// How many words it shares with the nearest clause that agrees with it, and with the nearest that
    /// says the opposite.
    fn nearest_in<'a>(&self, others: impl Iterator<Item = &'a Self>) -> [usize; 2] {
        let [mut agreeing, mut opposing] = [0, 0];
        for other in others.filter(|it| it.is_condition == self.is_condition) {
            let shared = self.shared(other);
            let is_about_a_ban = self.bans_a_word_of(other) || other.bans_a_word_of(self);
            let sequences = self.sequence.as_ref().zip(other.sequence.as_ref());
            let is_opposed = match [&self.banned, &other.banned] {
                [None, None] => sequences.is_some_and(|(ours, theirs)| ours != theirs),
                _ if !is_about_a_ban => continue,
                [ours, theirs] => ours.is_some() != theirs.is_some(),
            };
            if !is_opposed {
                agreeing = agreeing.max(shared);
            } else if 2 * shared > self.words.len().min(other.words.len()) {
                opposing = opposing.max(shared);
            }
        }
        [agreeing, opposing]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each line holds a sentence, a bar and a text. Gives the lines for which `holds` is not `expected`.
    fn wrong(
        holds: fn(&Instruction<'_>, &[Instruction<'_>]) -> bool,
        expected: bool,
        lines: &str,
    ) -> Vec<String> {
        let is_wrong = |line: &&str| {
            let (sentence, text) = line.split_once(" | ").unwrap();
            let text = sentences_in(text);
            holds(&Instruction::new(sentence), &Instruction::all(&text)) != expected
        };
        lines
            .lines()
            .map(str::trim)
            .filter(is_wrong)
            .map(String::from)
            .collect()
    }

    #[test]
    fn a_sentence_is_carried_only_with_its_words_polarity_numbers_and_code() {
        let carried = "Do not mock the database in tests. | Tests use a real database, not mocks.
            Tests use a real database. | Never mock the database in tests. Use a real one.
            Ask the user before pushing. | Never push without asking first.
            Wait 2 min, then run `make`. | Wait 2 min. Run `make`.
            Commits niemals squashen. | Commits niemals squashen. Tags signieren.";
        let lost = "Never force-push. | Never push without asking first.
            Never force-push. | Force-push freely.
            Never force-push. | Never push unasked. Force a rebuild.
            Never delete main. | Never push to main. Delete merged branches.
            Run the linter and the formatter before a commit. | Run the linter before a commit.
            Push when told to. | Push.
            Set timeouts to 5 seconds. | Set timeouts to 30 seconds.
            Retry 3 times. | Retry 5 times. Wait 3 seconds.
            Delete with `git branch -d`. | Delete with `git branch -D`.
            Migrate before deploying. | Migrate after deploying.";
        assert_eq!(wrong(|a, b| a.is_carried_by(b), true, carried), [""; 0]);
        assert_eq!(wrong(|a, b| a.is_carried_by(b), false, lost), [""; 0]);
    }

    #[test]
    fn a_reversal_is_found_among_sentences_that_agree() {
        let reversed = "Always log request bodies. | Never log request bodies. Log request ids.
            Force-push freely. | Ask before any git push. Never force-push.
            Use npm, not pnpm. | Use pnpm, not npm.
            Push without asking. | Never push without asking.
            Never run the linter. | Run the linter before a commit.
            Migrate after deploying. | Migrate before deploying.";
        let faithful = "Never push without asking. | Ask before pushing.
            Unit tests may mock it. | Never mock the database. Unit tests may mock it.
            Tests use a real database. | Never mock the database in tests.";
        assert_eq!(
            wrong(|a, b| a.reversed_clause(b).is_some(), true, reversed),
            [""; 0]
        );
        assert_eq!(
            wrong(|a, b| a.reversed_clause(b).is_some(), false, faithful),
            [""; 0]
        );
    }
}
