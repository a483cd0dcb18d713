//! Two rules that are worded almost alike, where the one word that differs decides everything.
//!
//! A cosine is at its highest for "enable strict mode" and "disable strict mode". So the lines in
//! which two notes state their rules are also compared word by word.

use super::profile::{Feature, are_alike, is_telling, term_feature};
use crate::text::{Role, Stemmer, tokenize};

/// In a longer line, one word is a detail.
const MAX_WORDS: usize = 40;
const MAX_WORDS_FOR_A_PARTICLE: usize = 12;
const MAX_WORDS_FOR_A_SWAP: usize = 7;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// Turns a rule round. Two of them cancel.
    Negative,
    /// A negative in a short line, and in a long one more likely part of a phrase.
    Particle,
    Filler,
    /// A filler that introduces a choice among alternatives.
    Choosing,
    /// A number, or "before" or "after": two different ones cannot both hold.
    Exclusive,
    /// A word of the project's own name.
    Own,
    Telling,
}

fn kind_of(word: &str, role: Role) -> Kind {
    match word {
        "instead" | "rather" | "never" | "not" | "no" | "dont" | "avoid" | "stop" | "skip"
        | "omit" | "disable" | "disabled" | "disallow" | "forbidden" | "prohibited" | "banned"
        | "exclude" | "without" | "unless" | "until" | "forget" | "nicht" | "nie" | "niemals"
        | "kein" | "keine" | "jamais" | "nunca" | "不" | "禁" | "勿" | "别" | "ない" | "않"
        | "금지" => Kind::Negative,
        "out" | "off" | "free" => Kind::Particle,
        "use" | "prefer" | "with" => Kind::Choosing,
        "enable" | "enabled" | "allow" | "allowed" | "include" | "always" | "only" | "every"
        | "leave" | "keep" | "turn" | "user" | "first" | "immer" | "toujours" => Kind::Filler,
        "before" | "after" => Kind::Exclusive,
        _ if word.bytes().all(|byte| byte.is_ascii_digit()) => Kind::Exclusive,
        _ if is_telling(word, role) => Kind::Telling,
        _ => Kind::Filler,
    }
}

#[derive(Default)]
pub(super) struct Line(Vec<(Feature, Kind)>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Twins {
    Opposite,
    /// The same form, about different things.
    Distinct,
}

impl Line {
    pub fn new(text: &str, project: &str, stemmer: &mut Stemmer) -> Self {
        let mut words = Vec::new();
        tokenize(text, |token| {
            let kind = match kind_of(token.text, token.role) {
                Kind::Telling
                    if token.role == Role::Bigram
                        && token.text.contains(['不', '禁', '勿', '别', '않']) =>
                {
                    Kind::Filler
                }
                Kind::Telling | Kind::Exclusive
                    if project
                        .split(['-', '_'])
                        .any(|own| own.eq_ignore_ascii_case(token.text)) =>
                {
                    Kind::Own
                }
                kind => kind,
            };
            if words.len() < MAX_WORDS
                && (matches!(token.role, Role::Word | Role::Bigram)
                    || kind == Kind::Negative && token.role == Role::Character)
            {
                words.push((term_feature(stemmer.stem(token.text)), kind));
            }
        });
        let particle = if words.len() <= MAX_WORDS_FOR_A_PARTICLE {
            Kind::Negative
        } else {
            Kind::Filler
        };
        words
            .iter_mut()
            .filter(|word| word.1 == Kind::Particle)
            .for_each(|word| word.1 = particle);
        Self(words)
    }

    fn of_kind(&self, kind: Kind) -> impl Iterator<Item = Feature> + Clone {
        self.0
            .iter()
            .filter(move |word| word.1 == kind)
            .map(|word| word.0)
    }

    /// Its words of one kind that `other` lacks, even as synonyms.
    fn own(&self, kind: Kind, other: &Self) -> Vec<Feature> {
        self.of_kind(kind)
            .filter(|&word| !other.of_kind(kind).any(|theirs| are_alike(word, theirs)))
            .collect()
    }

    /// The telling word after its first negative, if one follows.
    fn denied(&self) -> Option<Feature> {
        let after = self.0.iter().skip_while(|word| word.1 != Kind::Negative);
        after
            .filter(|word| word.1 == Kind::Telling)
            .map(|word| word.0)
            .next()
    }

    fn chooses(&self, word: Feature) -> bool {
        self.of_kind(Kind::Negative).next().is_none()
            && self
                .0
                .windows(2)
                .any(|pair| pair[0].1 == Kind::Choosing && pair[1].0 == word)
    }

    /// How many telling words the shorter line shares with the other, and how many it has.
    pub fn overlap(&self, other: &Self) -> (usize, usize) {
        let of = |line: &Self, other| {
            let distinct = |mut words: Vec<Feature>| {
                words.sort_unstable();
                words.dedup();
                words.len()
            };
            let all = distinct(line.of_kind(Kind::Telling).collect());
            (all, all - distinct(line.own(Kind::Telling, other)))
        };
        let (all, shared) = of(self, other).min(of(other, self));
        (shared, all)
    }

    pub fn twins(&self, other: &Self) -> Option<Twins> {
        let (ours, theirs) = (
            self.own(Kind::Telling, other),
            other.own(Kind::Telling, self),
        );
        let shared = self.of_kind(Kind::Telling).count() - ours.len();
        if shared == 0
            || ours.len() > 1
            || theirs.len() > 1
            || self.0.len().max(other.0.len()) == MAX_WORDS
        {
            return None;
        }
        let negatives = [self, other].map(|line| line.of_kind(Kind::Negative).count());
        let is_short = shared < MAX_WORDS_FOR_A_SWAP;
        match (&ours[..], &theirs[..]) {
            // With a word left over, as in "use pnpm, not npm" against "use pnpm", the negative may be about that.
            _ if negatives[0] % 2 != negatives[1] % 2 => {
                (ours.is_empty() && theirs.is_empty()).then_some(Twins::Opposite)
            }
            ([], []) if negatives == [1, 1] && self.is_reversal_of(other) => Some(Twins::Opposite),
            ([], [])
                if is_short
                    && [(self, other), (other, self)]
                        .iter()
                        .all(|(a, b)| a.own(Kind::Exclusive, b).len() == 1) =>
            {
                Some(Twins::Opposite)
            }
            (&[a], &[b]) if is_short && self.is_but_for(a, other, b) => {
                Some(if self.chooses(a) && other.chooses(b) {
                    Twins::Opposite
                } else {
                    Twins::Distinct
                })
            }
            _ => None,
        }
    }

    /// "Tabs, not spaces" against "spaces, not tabs": each wants, just before its negative, what the other denies.
    fn is_reversal_of(&self, other: &Self) -> bool {
        let wanted = |line: &Self| {
            line.0
                .iter()
                .take_while(|word| word.1 != Kind::Negative)
                .filter(|word| word.1 == Kind::Telling)
                .last()
                .map(|word| word.0)
        };
        wanted(self).and(wanted(other)).is_some()
            && wanted(self) == other.denied()
            && wanted(other) == self.denied()
            && self.denied() != other.denied()
    }

    /// Whether the two have their telling words in one order, apart from these two in one place.
    fn is_but_for(&self, ours: Feature, other: &Self, theirs: Feature) -> bool {
        self.of_kind(Kind::Telling)
            .map(|word| if word == ours { theirs } else { word })
            .eq(other.of_kind(Kind::Telling))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_word_that_differs_decides() {
        let line = |text| Line::new(text, "alpha-bravo", &mut Stemmer::new());
        for (a, b, expected) in [
            (
                "Enable strict mode in TypeScript",
                "Disable strict mode in TypeScript",
                Some(Twins::Opposite),
            ),
            (
                "Force pushing is allowed",
                "Force pushing is forbidden",
                Some(Twins::Opposite),
            ),
            (
                "Include the ticket number in titles",
                "Leave the ticket number out of titles",
                Some(Twins::Opposite),
            ),
            (
                "Indent with tabs, not spaces",
                "Indent with spaces, not tabs",
                Some(Twins::Opposite),
            ),
            (
                "Run migrations before deploying",
                "Run migrations after deploying",
                Some(Twins::Opposite),
            ),
            (
                "Lines end at 80 columns",
                "Lines end at 120 columns",
                Some(Twins::Opposite),
            ),
            (
                "Use pnpm to install packages",
                "Use yarn to install packages",
                Some(Twins::Opposite),
            ),
            (
                "Run the tests before committing",
                "Run the formatter before committing",
                Some(Twins::Distinct),
            ),
            (
                "Never use enums in TypeScript",
                "Never use decorators in TypeScript",
                Some(Twins::Distinct),
            ),
            (
                "Use pnpm for installs, not npm",
                "Use pnpm for installs",
                None,
            ),
            (
                "Never commit without running the tests",
                "Always run the tests before you commit",
                None,
            ),
            (
                "Don't forget to run the linter",
                "Always run the linter",
                None,
            ),
            (
                "No emojis in commit messages",
                "Keep commit messages emoji-free",
                None,
            ),
            ("Delete merged branches", "Remove merged branches", None),
            (
                "Lint alpha before a release",
                "Lint bravo before a release",
                None,
            ),
        ] {
            assert_eq!(
                [line(a).twins(&line(b)), line(b).twins(&line(a))],
                [expected; 2],
                "{a} / {b}"
            );
        }
    }
}
