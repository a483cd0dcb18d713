//! Whether two rules that are alike agree. A cosine cannot tell: it is at its highest for "always
//! squash" and "never squash", and for "run the tests first" and "run the linter first".

use super::content::{content_words, subject_words};
use super::word::{RuleWord, all_in};
use whydex_text::negation::{self, Clause, ClauseKind};
use whydex_text::{Stemmer, TokenRole, is_stop_word, lexicon, tokenize};

/// In a longer headline, the words that differ are details.
const SHORT_HEADLINE_WORDS: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Agreement {
    Agree,
    /// Short headlines, of which one bans what the other orders.
    Oppose,
    /// One seems to ban what the other orders, which is too little to call them either.
    MayOppose,
    /// The same form of words, about different things.
    Unrelated,
}

pub(super) struct Stance {
    claims: Vec<Claim>,
    /// The headline's subject words, in order.
    headline: Vec<RuleWord>,
    /// The subject words of the headline and the first paragraph.
    words: Vec<RuleWord>,
}

/// A clause that orders or bans something.
struct Claim {
    words: Vec<RuleWord>,
    is_ban: bool,
    /// The word that a ban is chiefly against: the one next to its negation.
    target: usize,
    /// What lifts a ban: "asking", in "never push without asking".
    unless: Vec<RuleWord>,
    /// Whether a condition or an exception follows.
    is_qualified: bool,
    is_in_statement: bool,
    /// Brackets, and the later sentences of a first paragraph, hold examples and details.
    is_leading: bool,
}

impl Stance {
    pub fn new(name: &str, headline: &str, statement: &str) -> Self {
        let mut stemmer = Stemmer::new();
        // A name without a negation may be a mere topic, and orders nothing.
        let mut claims = claims(name, false, &mut stemmer);
        claims.retain(|claim| claim.is_ban);
        claims.extend(self::claims(headline, false, &mut stemmer));
        claims.extend(self::claims(statement, true, &mut stemmer));
        let mut words = Vec::new();
        for text in [headline, statement] {
            content_words(text, |word, _| {
                words.push(RuleWord::new(word, &mut stemmer))
            });
        }
        Self {
            claims,
            headline: headline_words(headline, &mut stemmer),
            words,
        }
    }

    pub fn towards(&self, other: &Self) -> Agreement {
        match [self.bans_an_order_of(other), other.bans_an_order_of(self)] {
            [None, None] => self.by_headlines(other),
            both if both.contains(&Some(Agreement::Oppose)) => Agreement::Oppose,
            _ => Agreement::MayOppose,
        }
    }

    pub fn bans_anything(&self) -> bool {
        self.claims(true).next().is_some()
    }

    pub fn shares_a_ban_with(&self, other: &Self) -> bool {
        self.claims(true).any(|ban| other.bans_the_target_of(ban))
    }

    fn bans_the_target_of(&self, ban: &Claim) -> bool {
        let target = &ban.words[ban.target];
        self.claims(true)
            .any(|own| own.words[own.target].is(target))
    }

    fn bans_an_order_of(&self, other: &Self) -> Option<Agreement> {
        self.claims(true)
            .filter(|ban| ban.is_leading)
            .find_map(|ban| {
                // If the other note also bans it, or this one also orders it, they agree and only
                // tell two cases apart.
                let is_excused = other.claims(true).any(|theirs| ban.is_about(theirs))
                    || self.claims(false).any(|ours| ban.is_about(ours))
                    || ban.unless.iter().any(|word| word.is_in(&other.words));
                // "Never push without asking" has no quarrel with "push when told to".
                let is_outright = |order: &Claim| {
                    ban.unless.is_empty() || !order.is_qualified && all_in(&order.words, &ban.words)
                };
                let order = other
                    .claims(false)
                    .find(|order| order.is_leading && ban.is_about(order) && is_outright(order))?;
                let is_sure = !ban.is_in_statement
                    && !order.is_in_statement
                    && self.headline.len().max(other.headline.len()) <= SHORT_HEADLINE_WORDS
                    && !other.bans_the_target_of(ban);
                match (is_excused, is_sure) {
                    (true, _) => None,
                    (_, true) => Some(Agreement::Oppose),
                    _ => Some(Agreement::MayOppose),
                }
            })
    }

    fn claims(&self, is_ban: bool) -> impl Iterator<Item = &Claim> {
        let claims = self.claims.iter();
        claims.filter(move |claim| claim.is_ban == is_ban)
    }

    /// Judges short headlines that begin or end alike by the words in which they differ.
    fn by_headlines(&self, other: &Self) -> Agreement {
        let (ours, theirs) = (&self.headline[..], &other.headline[..]);
        let is_same = |(a, b): &(&RuleWord, &RuleWord)| a.is(b);
        let start = ours.iter().zip(theirs).take_while(is_same).count();
        let backwards = ours[start..].iter().rev().zip(theirs[start..].iter().rev());
        let end = backwards.take_while(is_same).count();
        if ours.len().min(theirs.len()) > SHORT_HEADLINE_WORDS {
            return Agreement::Agree;
        }
        let (ours, theirs) = (
            &ours[start..ours.len() - end],
            &theirs[start..theirs.len() - end],
        );
        let has_frame = start + end > 0;
        let is_foreign = |words: &[RuleWord], to: &Self| {
            !words.is_empty() && !words.iter().any(|word| word.is_in(&to.words))
        };
        match (ours, theirs) {
            ([a], [b]) if has_frame && a.is_sequence && b.is_sequence => Agreement::Oppose,
            // "Tabs over spaces" and "spaces over tabs".
            ([a, pivot, b], [c, same, d])
                if pivot.is_sequence && pivot.is(same) && a.is(d) && b.is(c) =>
            {
                Agreement::Oppose
            }
            _ if has_frame && is_foreign(ours, other) && is_foreign(theirs, self) => {
                Agreement::Unrelated
            }
            _ => Agreement::Agree,
        }
    }
}

impl Claim {
    /// Whether `other` speaks of what this ban is against, in the same words or in fewer or more.
    fn is_about(&self, other: &Self) -> bool {
        let is_within = all_in(&self.words, &other.words) && other.words[0].is_in(&self.words);
        let is_wider = other.words.len() > 1 && all_in(&other.words, &self.words);
        self.words[self.target].is_in(&other.words) && (is_within || is_wider)
    }
}

fn claims(text: &str, is_in_statement: bool, stemmer: &mut Stemmer) -> Vec<Claim> {
    let clauses = negation::clauses(text);
    let mut claims = Vec::new();
    for (at, clause) in clauses.iter().enumerate() {
        let (words, before_negation) = words_of(text, clause, stemmer);
        if clause.kind == ClauseKind::Condition || words.is_empty() {
            continue;
        }
        let next = clauses.get(at + 1);
        let exception = next.filter(|next| next.kind == ClauseKind::Exception);
        let before = &text[..clause.span.start];
        let is_in_brackets = before.matches('(').count() > before.matches(')').count();
        let is_detail = is_in_statement && ends_a_sentence(before);
        claims.push(Claim {
            is_ban: clause.is_negated,
            target: before_negation.min(words.len() - 1),
            unless: exception.map_or_else(Vec::new, |next| words_of(text, next, stemmer).0),
            is_qualified: next.is_some_and(|next| next.kind != ClauseKind::Main),
            is_in_statement,
            is_leading: !is_in_brackets && !is_detail,
            words,
        });
    }
    claims
}

fn ends_a_sentence(text: &str) -> bool {
    let ends = [". ", ".\n", ".** ", "。", "\n- ", "\n\n"];
    ends.iter().any(|end| text.contains(end))
}

/// A clause's subject words, and how many of them stand before its negation.
fn words_of(text: &str, clause: &Clause, stemmer: &mut Stemmer) -> (Vec<RuleWord>, usize) {
    let (mut words, mut before_negation) = (Vec::new(), 0);
    subject_words(text, clause, |word, span| {
        before_negation += usize::from(Some(span.start) < clause.negation_end);
        words.push(RuleWord::new(word, stemmer));
    });
    (words, before_negation)
}

/// The subject words, and with them the words of sequence such as "before".
fn headline_words(headline: &str, stemmer: &mut Stemmer) -> Vec<RuleWord> {
    let sequences = lexicon::list("sequence");
    let mut words = Vec::new();
    for clause in negation::clauses(headline) {
        let offset = clause.span.start;
        tokenize(&headline[clause.span.clone()], |token| {
            if !matches!(token.role, TokenRole::Word | TokenRole::Bigram) {
                return;
            }
            let is_sequence = sequences.contains(token.text);
            let span = offset + token.span.start..offset + token.span.end;
            if is_sequence || !is_stop_word(token.text) && !clause.is_cue(&span) {
                let mut word = RuleWord::new(token.text, stemmer);
                word.is_sequence = is_sequence;
                words.push(word);
            }
        });
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each line of `pairs` holds two headlines with a bar between them.
    fn check(expected: Agreement, pairs: &str) {
        let mut wrong = Vec::new();
        for pair in pairs.lines() {
            let (a, b) = pair.trim().split_once(" | ").unwrap();
            let (a, b) = (Stance::new("", a, ""), Stance::new("", b, ""));
            if [a.towards(&b), b.towards(&a)] != [expected; 2] {
                wrong.push((pair.trim(), a.towards(&b)));
            }
        }
        assert_eq!(wrong, []);
    }

    #[test]
    fn an_order_and_its_ban_are_opposed() {
        check(
            Agreement::Oppose,
            "Always squash commits when merging | Never squash commits when merging
            Agents can push | Agents can't push
            Agents may push to main | Agents cannot push to main without approval
            Use tabs, not spaces | Use spaces, not tabs
            Prefer tabs over spaces | Prefer spaces over tabs
            Ask before pushing | Push without asking
            Never push without approval | Don't ask before pushing
            Mock the database in tests | Do not mock the database in tests
            Enable strict mode in TypeScript | Disable strict mode in TypeScript
            Force pushing is allowed | Force pushing is forbidden
            Include the ticket number in titles | Leave the ticket number out of titles
            Run migrations before deploying | Run migrations after deploying
            Commits immer squashen | Commits niemals squashen
            Ejecuta siempre las migraciones | Nunca ejecutes las migraciones
            Toujours écraser les commits | Ne jamais écraser les commits
            Sempre faça squash no merge | Nunca faça squash no merge
            Всегда сжимай | Никогда не сжимай
            合并时总是压缩提交 | 合并时不要压缩提交
            コミットは必ずスカッシュする | コミットはスカッシュしない
            커밋은 항상 스쿼시한다 | 커밋은 절대 스쿼시하지 않는다",
        );
    }

    #[test]
    fn a_ban_is_sure_in_a_name_doubtful_in_a_first_sentence_and_nothing_in_a_detail() {
        let order = Stance::new("", "Rebase feature branches", "");
        for (name, statement, expected) in [
            ("no rebase", "", Agreement::Oppose),
            ("", "Never rebase them.", Agreement::MayOppose),
            ("", "Update them. Tags get no rebase.", Agreement::Agree),
        ] {
            let other = Stance::new(name, "Feature branches", statement);
            assert_eq!(other.towards(&order), expected, "{name}{statement}");
        }
    }

    #[test]
    fn one_rule_worded_for_and_against_agrees() {
        check(
            Agreement::Agree,
            "Ask before pushing | Never push without approval
            Pushing needs approval | Don't push unless approved
            Don't mock the database in integration tests | Integration tests hit a real database
            Always run tests before merging | Never merge without running tests
            Use pnpm, not npm | Never use npm; always pnpm
            Use pnpm for installs, not npm | Use pnpm for installs
            Never use npm, yarn or bun | Never use yarn, npm or bun
            Don't forget to run the linter | Always run the linter
            No emojis in commit messages | Keep commit messages emoji-free
            No co-author trailer | Strip the co-author trailer
            Delete merged branches | Remove merged branches",
        );
    }

    #[test]
    fn one_form_about_different_things_is_unrelated() {
        check(
            Agreement::Unrelated,
            "Run the tests before committing | Run the formatter before committing
            Phase 1 is done | Phase 2 is done
            Use pnpm to install packages | Use yarn to install packages
            Never use enums in TypeScript | Never use decorators in TypeScript
            Ask before any destructive command | Ask before DROP TABLE on staging",
        );
    }
}
