//! Orders that hold only until some day, such as "no merges until the 20th".
//!
//! History reads much the same ("the guide carried this until July"), and so does the term of a
//! contract. Neither runs out, so a sentence counts only if it shows signs of being in force.

use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::deadline::{Deadline, deadlines, is_weekday};
use super::fields::Note;
use super::markdown::{BlockKind, typed_blocks};
use crate::negation::has_negation;
use crate::{count_newlines, fold, is_stop_word, lexicon, one_line};

/// How far a sentence is read on either side of its deadline.
const SENTENCE_BYTES: usize = 240;
const QUOTED_BYTES: usize = 100;
/// "Is not yet released": how far above a participle its auxiliary may stand.
const AUXILIARY_REACH: usize = 3;

pub struct Expiry {
    pub line: u32,
    /// The order, up to and with its deadline.
    pub phrase: String,
    pub ended: Date,
}

impl Note {
    /// The first of [`Self::expiries`].
    pub fn expiry(&self, now: Timestamp) -> Option<Expiry> {
        self.expiries(now).into_iter().next()
    }

    /// The orders whose last day is before the day of `now`, with those of the description last.
    pub fn expiries(&self, now: Timestamp) -> Vec<Expiry> {
        let day_of = |time| TimeZone::UTC.to_datetime(time).date();
        let written = day_of(self.modified.unwrap_or(now));
        let mut found = Vec::new();
        let (mut counted_to, mut line) = (0, self.body_line);
        for block in typed_blocks(&self.body) {
            if block.kind.is_prose() || matches!(block.kind, BlockKind::Heading(_)) {
                line += count_newlines(&self.body[counted_to..block.span.start]);
                counted_to = block.span.start;
                found.extend(orders_in(&self.body[block.span], line, written));
            }
        }
        if let Some(description) = &self.description {
            found.extend(orders_in(description, self.description_line, written));
        }
        found.retain(|expiry| expiry.ended < day_of(now));
        found
    }
}

/// The orders with a deadline in a paragraph that starts on `line`.
fn orders_in(text: &str, mut line: u32, written: Date) -> Vec<Expiry> {
    let mut orders = Vec::new();
    let mut counted_to = 0;
    for deadline in deadlines(text) {
        if let Some(sentence) = Sentence::around(&deadline, text)
            && let Some(ended) = deadline.last_day(written)
            && sentence.is_limited_by(&deadline)
            && sentence.is_in_force(&deadline, written, ended)
        {
            line += count_newlines(&text[counted_to..deadline.span().start]);
            counted_to = deadline.span().start;
            orders.push(Expiry {
                line,
                phrase: sentence.phrase(&text[deadline.span()]),
                ended,
            });
        }
    }
    orders
}

/// One language's lists from the lexicon, where `en.txt` explains each.
struct Grammar {
    /// Only in English are the lists full enough to take "not past" for "present".
    is_english: bool,
    limits: Vec<&'static str>,
    weak_limits: Vec<&'static str>,
    fillers: Vec<&'static str>,
    orders: Vec<&'static str>,
    imperatives: Vec<&'static str>,
    present: Vec<&'static str>,
    past: Vec<&'static str>,
    past_endings: Vec<&'static str>,
    recurring: Vec<&'static str>,
    terms: Vec<&'static str>,
}

static GRAMMARS: LazyLock<Vec<Grammar>> = LazyLock::new(|| {
    let grammar = |(language, limits): (&str, _)| {
        let list = |name| {
            let own = lexicon::by_language(name).find(|(code, _)| *code == language);
            own.map(|(_, entries)| entries).unwrap_or_default()
        };
        Grammar {
            is_english: language == "en",
            limits,
            weak_limits: list("weak-limit"),
            fillers: list("limit-filler"),
            orders: list("order"),
            imperatives: list("imperative"),
            present: list("present-verb"),
            past: list("past-verb"),
            past_endings: list("past-ending"),
            recurring: list("recurring"),
            terms: list("has-a-term"),
        }
    };
    lexicon::by_language("limit").map(grammar).collect()
});

/// A sentence in which a word such as "until" leads up to a deadline.
struct Sentence<'a> {
    /// That of the word "until".
    grammar: &'static Grammar,
    is_weak: bool,
    before: &'a str,
    after: &'a str,
    /// The folded words that say what is limited.
    clause: Vec<String>,
}

impl<'a> Sentence<'a> {
    fn around(deadline: &Deadline<'_>, text: &'a str) -> Option<Self> {
        let span = deadline.span();
        let earliest = text.ceil_char_boundary(span.start.saturating_sub(SENTENCE_BYTES));
        let before = after_last(&text[earliest..span.start], &[". ", ".\n", "; ", "! "]);
        let after = text[span.end..text.floor_char_boundary(span.end + SENTENCE_BYTES)]
            .split([';', '.', '\n'])
            .next()?;
        let words_before = words(before);
        GRAMMARS.iter().find_map(|grammar| {
            let at = (words_before.iter()).rposition(|word| !is_in(&grammar.fillers, word))?;
            let is_weak = is_in(&grammar.weak_limits, &words_before[at]);
            if !is_weak && !is_in(&grammar.limits, &words_before[at]) {
                return None;
            }
            let mut clause = words_before[..at].to_vec();
            // In "CI was red, so no merges until Friday", only the end is the order.
            let mut end = words(after_last(before, &[", so ", ", ", ": ", ":** ", " — "]));
            end.truncate(end.len().saturating_sub(words_before.len() - at));
            if grammar.opens_with_order(&end) {
                clause = end;
            }
            // Other languages often put the verb after the date.
            if clause.is_empty() || !grammar.is_english {
                clause.extend(words(after));
            }
            Some(Self {
                grammar,
                is_weak,
                before,
                after,
                clause,
            })
        })
    }

    /// Whether the deadline is one day on which something ends.
    fn is_limited_by(&self, deadline: &Deadline<'_>) -> bool {
        let words_after = words(self.after);
        let recurs = !deadline.is_date()
            && (has(&self.clause, &self.grammar.recurring)
                || has(&words_after, &self.grammar.recurring)
                || self.clause.iter().any(|word| is_weekday(word)));
        let describes_next_word = deadline.may_be_a_word()
            && self.after.starts_with(' ')
            && words_after.first().is_some_and(|next| !is_stop_word(next));
        let is_in_code = self.before.trim_end_matches('`').matches('`').count() % 2 == 1;
        let is_struck_out = self.before.matches("~~").count() % 2 == 1;
        !recurs && !describes_next_word && !is_in_code && !is_struck_out
    }

    fn is_in_force(&self, deadline: &Deadline<'_>, written: Date, ended: Date) -> bool {
        let (grammar, clause) = (self.grammar, self.clause.as_slice());
        let next_word = words(self.after).into_iter().next();
        if grammar.is_past(clause) || next_word.is_some_and(|word| is_in(&grammar.past, &word)) {
            return false;
        }
        let is_present = has(clause, &grammar.present);
        let has_a_term = has(clause, &grammar.terms);
        let is_order = grammar.opens_with_order(clause)
            || has(clause, &grammar.orders)
            || is_present && !has_a_term && has_negation(&clause.join(" "));
        if self.is_weak {
            return is_order && !has_a_term && deadline.is_date() && ended >= written;
        }
        // A copied file has the day of the copy, so an order may seem to end before it was written.
        if is_order {
            return true;
        }
        let seems_present = grammar.is_english && clause.iter().all(|word| word.is_ascii());
        !has_a_term && (is_present && ended >= written || seems_present && ended > written)
    }

    fn phrase(&self, deadline: &str) -> String {
        let start = self.before.len().saturating_sub(QUOTED_BYTES);
        let before = &self.before[self.before.ceil_char_boundary(start)..];
        one_line(&format!("{before}{deadline}").replace(['*', '`'], ""))
            .trim_start_matches(['-', ' ', '>', '#'])
            .to_owned()
    }
}

impl Grammar {
    fn opens_with_order(&self, clause: &[String]) -> bool {
        (clause.first()).is_some_and(|first| is_in(&self.imperatives, first) || has_negation(first))
    }

    fn is_past(&self, clause: &[String]) -> bool {
        if has(clause, &self.past) {
            return true;
        }
        if (clause.first()).is_some_and(|first| is_in(&self.imperatives, first)) {
            return false;
        }
        let is_past_verb = |(at, word): (usize, &String)| {
            let has_ending = self.past_endings.iter().any(|ending| {
                let stem = word.strip_suffix(ending);
                // "Red" and "need" only look like verbs in the past.
                stem.is_some_and(|stem| stem.len() > 1 && !stem.ends_with('e'))
            });
            // "Is paused", "the shared host is down" and "no unsigned builds" have adjectives.
            let is_adjective = has(&clause[at.saturating_sub(AUXILIARY_REACH)..], &self.present)
                || self.is_english && at == 1 && clause[0] == "no"
                || is_in(&self.orders, word) && (at == 0 || at + 1 == clause.len());
            has_ending && !is_adjective
        };
        clause.iter().enumerate().any(is_past_verb)
    }
}

fn words(text: &str) -> Vec<String> {
    fold(text)
        .split(|c: char| !c.is_alphanumeric() && c != '\'')
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
        .collect()
}

fn is_in(list: &[&str], word: &str) -> bool {
    list.contains(&word)
}

fn has(words: &[String], list: &[&str]) -> bool {
    words.iter().any(|word| is_in(list, word))
}

/// What follows the last of any of `marks`, or all of `text`.
fn after_last<'a>(text: &'a str, marks: &[&str]) -> &'a str {
    let ends = marks
        .iter()
        .filter_map(|mark| Some(text.rfind(mark)? + mark.len()));
    &text[ends.max().unwrap_or(0)..]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ended(body: &str) -> Option<String> {
        let note = Note::parse(&format!("---\nmodified: 2026-03-01\n---\n{body}"), "note");
        note.expiries("2026-06-01T00:00:00Z".parse().unwrap())
            .first()
            .map(|expiry| expiry.ended.to_string())
    }

    #[test]
    fn reads_the_last_day_as_its_writer_meant_it() {
        for (body, day) in [
            ("no merges until the 20th", "2026-03-20"),
            ("Freeze until 2026-03-20.", "2026-03-20"),
            ("Freeze until **March 20th**, then ship", "2026-03-20"),
            ("Hold releases till Friday 20 March 2026", "2026-03-20"),
            ("Do not deploy through 20.03.2026", "2026-03-20"),
            ("The freeze expires on Mar 20, 2026", "2026-03-20"),
            ("Use the shared cluster until 2026-03-20", "2026-03-20"),
            ("Until 2026-03-20, deploys go through Kim", "2026-03-20"),
            ("The shared cluster is down until 2026-03-20", "2026-03-20"),
            ("CI was red, so no merges until 2026-03-20", "2026-03-20"),
            ("No unsigned builds until 2026-02-20", "2026-02-20"),
            ("Do not renew the contract until 2026-03-20", "2026-03-20"),
            ("Bis zum 20.03.2026 keine Merges", "2026-03-20"),
            ("Deploys sind bis 20.03.2026 gesperrt", "2026-03-20"),
            ("Pas de déploiement jusqu’au 2026-03-20", "2026-03-20"),
            ("No desplegar hasta el 20/03/2026", "2026-03-20"),
            ("Не деплоить до 20.03.2026", "2026-03-20"),
            (
                "Freeze until\n2026-03-20 because the release was delayed",
                "2026-03-20",
            ),
            ("Staging must not be used until 2026-03-20", "2026-03-20"),
            ("No deploys before 2026-03-20", "2026-03-20"),
            ("The freeze ends 2026-03-20", "2026-03-20"),
            ("Hold the upgrade until April", "2026-04-30"),
            ("Paused until Thursday", "2026-03-05"),
            ("No deploys until the end of the month", "2026-03-31"),
        ] {
            assert_eq!(ended(body).as_deref(), Some(day), "{body}");
        }
    }

    #[test]
    fn history_and_the_future_have_not_expired() {
        for body in [
            "decided on 2026-03-01",
            "The build was broken until 2026-03-20.",
            "Freeze until 2026-06-01",
            "Freeze until January 5",
            "The logs cover 2026-02-01 through 2026-03-20",
            "Retry until the 3rd attempt",
            "Never deploy from Friday until Monday",
            "The job only runs Monday through Friday",
            "Invoices stay editable until the 5th of each month",
            "We supported IE11 until 2026-03-05",
            "The guide carried this until 2026-03-30",
            "The guide never mentioned Redis until 2026-03-30",
            "The old script kept two copies until 2026-03-30",
            "Until 2026-03-30, the app shipped its own fonts",
            "Nobody noticed until 2026-03-30",
            "(until 2026-03-30) did not pass the flag",
            "Der Leitfaden enthielt das bis 2026-03-30 nicht",
            "Das ist bis 2026-03-30 gesperrt gewesen",
            "Le guide contenait ceci jusqu'au 2026-03-30",
            "La guía no lo decía hasta el 2026-03-30",
            "Не работал до 2026-03-30",
            "指南里有这条 until 2026-03-30",
            "The contract expires on 2026-03-20",
            "Our licence is valid until 2026-03-20",
            "The certificate does not expire until 2026-03-20",
            "Der Vertrag ist bis 20.03.2026 gültig",
            "Wait until may fail",
            "Run `git log --until 2026-03-05`",
            "~~Freeze until 2026-03-20~~",
            "```\nfreeze until 2026-03-20\n```",
        ] {
            assert_eq!(ended(body), None, "{body}");
        }
    }
}
